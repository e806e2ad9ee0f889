//! Tests of the public API.

mod building;
mod damage;
mod limits;
mod properties;
mod tolerance;

use proptest::test_runner::{Config, RngSeed};

/// The classes of `tests/fixtures`.
const FIXTURES: [&[u8]; 6] = [
    include_bytes!("../fixtures/Sample.class"),
    include_bytes!("../fixtures/Sample$Point.class"),
    include_bytes!("../fixtures/Sample$Note.class"),
    include_bytes!("../fixtures/Sample$Child.class"),
    include_bytes!("../fixtures/Sample$Child$1Local.class"),
    include_bytes!("../fixtures/module-info.class"),
];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
