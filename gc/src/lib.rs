//! Exact, stop-the-world garbage collectors for the objects of `rjvm-heap`.
//!
//! A [`Heap`] hands out memory until its budget is spent. Its user then stops its threads, retires their buffers and
//! calls [`Heap::collect`] with a [`Host`] that reports the roots. The crate knows nothing of Java and keeps no global
//! state; `examples/lists.rs` is a whole user.

// The collectors share their parts, so a build without some of them leaves parts unused.
#![cfg_attr(
    not(all(feature = "generational", feature = "copying", feature = "mark-compact", feature = "mark-sweep")),
    allow(dead_code, unused_imports, unused_variables)
)]

mod arena;
mod collectors;
mod config;
mod gang;
mod host;
mod large_space;
mod machine;
mod managed_heap;
mod report;
mod sizing;
mod stress;
mod trace;

pub use config::{CollectorKind, Config, HeapError};
pub use host::{Host, ReferenceFields};
pub use machine::available_memory;
pub use managed_heap::Heap;
pub use report::{Cause, Extent, Pool, Report, Totals, Usage};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
