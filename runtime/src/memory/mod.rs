//! Allocation, and the VM's side of collection.

mod allocation;
mod collection;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use heap::Root;
use parking_lot::{Condvar, Mutex};

/// What the VM keeps between collections.
#[derive(Default)]
pub struct Memory {
    /// The references that collections have cleared, until the library's reference handler takes them.
    pending_references: Root,
    pending_lock: Mutex<()>,
    pending_arrived: Condvar,
    /// How many collections have run.
    collections: AtomicU64,
    /// How many threads are in a JNI critical section, during which nothing may move.
    critical_threads: AtomicUsize,
    /// The error for when there is no room to make one.
    out_of_memory: OnceLock<crate::Global>,
}
