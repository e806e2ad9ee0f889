//! Why a collection runs, what it did, and how full the heap is.

use std::time::Duration;

/// Why the host asks for a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An allocation failed. The heap grows so that `bytes` fit, if it can.
    Allocation { bytes: usize },
    /// The program asked. The whole heap is collected.
    Explicit,
    /// An allocation failed even after a collection. The whole heap is collected and soft references are cleared.
    LastResort { bytes: usize },
    /// Memory outside the heap is short. The whole heap is collected, to find the owners that have died.
    Owners,
    /// The program has gone quiet. The whole heap is collected, and spare memory is given back.
    Idle,
}

impl Cause {
    /// The size of the allocation that is waiting.
    pub fn bytes(self) -> usize {
        match self {
            Cause::Allocation { bytes } | Cause::LastResort { bytes } => bytes,
            Cause::Explicit | Cause::Owners | Cause::Idle => 0,
        }
    }

    /// Whether all spare memory goes back to the system.
    pub(crate) fn shrinks(self) -> bool {
        matches!(self, Cause::Explicit | Cause::Idle)
    }
}

/// How much of the heap a collection covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Only the young generation.
    Young,
    /// All of it.
    Full,
}

/// What a collection did.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// Why it ran.
    pub cause: Cause,
    /// How much of the heap it covered.
    pub extent: Extent,
    /// The bytes in use before.
    pub before: usize,
    /// The bytes in use after.
    pub after: usize,
    /// The size of the heap after.
    pub committed: usize,
    /// How long it took.
    pub duration: Duration,
    /// Whether it cleared soft references, which it does when the heap is nearly full.
    pub cleared_soft: bool,
    /// How many references it added to the pending list.
    pub pending_references: usize,
}

/// The bytes in one part of the heap.
#[derive(Clone, Copy, Debug)]
pub struct Pool {
    /// Such as `Eden Space`.
    pub name: &'static str,
    /// In objects and allocation buffers.
    pub used: usize,
    /// What can be used without a collection or growth.
    pub committed: usize,
    /// The most that it can hold.
    pub maximum: usize,
}

/// The bytes in the heap.
#[derive(Clone, Debug)]
pub struct Usage {
    /// In objects and allocation buffers.
    pub used: usize,
    /// What can be used without a collection or growth.
    pub committed: usize,
    /// The limit.
    pub maximum: usize,
    /// The same for each space.
    pub pools: Vec<Pool>,
}

/// The collections of one extent so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// How many there were.
    pub count: u64,
    /// How long they took together.
    pub time: Duration,
}
