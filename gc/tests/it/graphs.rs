//! Seeded random programs, run on a heap and on the model.

use heap::Strength;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use rjvm_gc::{Cause, Config};

use crate::model::{ROOTS, SLOTS};
use crate::shapes::{Kind, OWNERS};
use crate::world::World;
use crate::{MB, combinations};

/// The root that steps use for themselves.
const SCRATCH: usize = ROOTS - 1;

#[derive(Clone, Debug)]
enum Step {
    Allocate(usize, Kind),
    Assign(usize, Option<usize>),
    Store(usize, usize, usize),
    Load(usize, usize, usize),
    /// Puts a chain of this many pairs in front of a root's object.
    Chain(usize, usize),
    /// Stores this many new objects all over a root's object. Each also refers to another of its slots.
    Scatter(usize, usize, Kind),
    Garbage(usize, Kind),
    Collect(Cause),
}

fn small_kind() -> impl Strategy<Value = Kind> {
    let strength = prop::sample::select(&[Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom][..]);
    prop_oneof![
        6 => Just(Kind::Pair),
        1 => (0..OWNERS).prop_map(Kind::Owned),
        1 => Just(Kind::Extended),
        4 => strength.prop_map(Kind::Reference),
        2 => (0..20u32).prop_map(Kind::Array),
        2 => (0..100u32).prop_map(Kind::Bytes),
    ]
}

fn step(bulk: usize) -> impl Strategy<Value = Step> {
    let root = || 0..SCRATCH;
    let kind = prop_oneof![
        6 => small_kind(),
        2 => (200..30_000u32).prop_map(Kind::Array),
        1 => (1000..200_000u32).prop_map(Kind::Bytes),
    ];
    let cause = prop_oneof![
        5 => Just(Cause::Allocation { bytes: 24 }),
        1 => Just(Cause::Explicit),
        1 => Just(Cause::LastResort { bytes: 24 }),
    ];
    prop_oneof![
        20 => (root(), kind).prop_map(|(root, kind)| Step::Allocate(root, kind)),
        8 => (0..SLOTS, prop::option::of(0..SLOTS)).prop_map(|(to, from)| Step::Assign(to, from)),
        20 => (root(), 0..30_000usize, root()).prop_map(|(holder, index, value)| Step::Store(holder, index, value)),
        6 => (root(), root(), 0..30_000usize).prop_map(|(to, holder, index)| Step::Load(to, holder, index)),
        2 => (root(), 0..bulk).prop_map(|(root, count)| Step::Chain(root, count)),
        4 => (root(), 0..bulk, small_kind()).prop_map(|(root, count, kind)| Step::Scatter(root, count, kind)),
        2 => (0..bulk, small_kind()).prop_map(|(count, kind)| Step::Garbage(count, kind)),
        5 => cause.prop_map(Step::Collect),
    ]
}

fn perform(world: &mut World, step: &Step) {
    match *step {
        Step::Allocate(root, kind) => _ = world.allocate(root, kind),
        Step::Assign(to, from) => world.assign(to, from),
        Step::Store(holder, index, value) => world.store(holder, index, value),
        Step::Load(to, holder, index) => world.load(to, holder, index),
        Step::Chain(root, count) => {
            for index in 0..count {
                if !world.allocate(SCRATCH, Kind::Pair) {
                    return world.assign(root, None);
                }
                world.store(SCRATCH, index, root);
                world.assign(root, Some(SCRATCH));
            }
        }
        Step::Scatter(root, count, kind) => {
            for index in 0..count {
                world.load(0, root, index * 31);
                world.load(SCRATCH, root, index * 7);
                if !world.allocate(SCRATCH, kind) {
                    return world.assign(root, None);
                }
                world.store(SCRATCH, index, 0);
                world.store(root, index * 7919, SCRATCH);
            }
        }
        Step::Garbage(count, kind) => {
            for _ in 0..count {
                world.assign(SCRATCH, None);
                if !world.allocate(SCRATCH, kind) {
                    break;
                }
            }
        }
        Step::Collect(cause) => _ = world.collect(cause),
    }
}

fn check(config: &Config, cases: u32, steps: usize, bulk: usize) {
    let rng_seed = RngSeed::Fixed(bulk as u64);
    let settings =
        ProptestConfig { cases, rng_seed, failure_persistence: None, max_shrink_iters: 200, ..Default::default() };
    let result = TestRunner::new(settings).run(&prop::collection::vec(step(bulk), steps / 2..steps), |steps| {
        let mut world = World::new(config);
        steps.iter().for_each(|step| perform(&mut world, step));
        world.check_walk();
        world.collect(Cause::Explicit);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}\nwith {config:?}"));
}

#[test]
fn small_graphs_match_the_model() {
    combinations(16 * MB).for_each(|config| check(&config, 24, 200, 20));
}

#[test]
fn graphs_large_enough_for_several_threads_match_the_model() {
    combinations(64 * MB).for_each(|config| check(&config, 2, 150, 100_000));
}

#[test]
fn graphs_in_a_heap_that_runs_out_match_the_model() {
    combinations(2 * MB).for_each(|config| check(&config, 4, 150, 30_000));
}

#[test]
fn graphs_under_stress_match_the_model() {
    combinations(16 * MB).for_each(|config| check(&Config { stress: true, ..config }, 3, 150, 300));
}
