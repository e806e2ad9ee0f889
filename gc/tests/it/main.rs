//! Tests of the collectors through their public interface. Each runs on every collector that is built in, in both
//! layouts.

mod graphs;
mod limits;
mod model;
mod shapes;
mod world;

use heap::LayoutKind;
use rjvm_gc::{CollectorKind, Config};

const MB: usize = 1 << 20;

/// A configuration for each collector and layout.
fn combinations(maximum: usize) -> impl Iterator<Item = Config> {
    CollectorKind::ALL.into_iter().filter(|collector| collector.is_built_in()).flat_map(move |collector| {
        let base = Config { collector, maximum: Some(maximum), threads: Some(3), ..Config::default() };
        LayoutKind::ALL.map(|layout| Config { layout, ..base.clone() })
    })
}
