//! The collectors. Each arranges its spaces, picks a tracer, and says how much may be allocated next.

#[cfg(feature = "copying")]
mod copying;
#[cfg(feature = "generational")]
mod generational;
#[cfg(feature = "mark-compact")]
mod mark_compact;
#[cfg(feature = "mark-sweep")]
mod mark_sweep;

use std::ops::Range;

use heap::Layout;

use crate::arena::{Arena, Limits};
use crate::trace::Cycle;
use crate::{CollectorKind, Config, Extent, HeapError, MB, Pool};

/// What a collector of the whole heap lets a program allocate before its first collection.
const FIRST_ROOM: usize = 8 * MB;

/// How far past its budget every collector can hand out buffers: see [`Heap::lend`](crate::Heap::lend).
pub(crate) const OVERDRAFT: usize = MB / 4;

pub(crate) trait Collector: Send + Sync {
    fn arena(&self) -> &Arena;

    /// Takes between `least` and `most` bytes for a thread's buffer. They may hold anything.
    fn claim_buffer(&self, least: usize, most: usize) -> Option<Range<usize>>;

    /// Takes zeroed memory for one object.
    fn claim_object(&self, size: usize) -> Option<Range<usize>>;

    /// Ends a buffer, and returns whether its `rest` can be claimed again.
    ///
    /// # Safety
    /// The two ranges make up a buffer. `filled` holds whole objects, and `rest` is unwritten and given up.
    unsafe fn retire(&self, filled: Range<usize>, rest: Range<usize>) -> bool;

    /// # Safety
    /// That of [`Heap::collect`](crate::Heap::collect).
    unsafe fn collect(&self, cycle: &mut Cycle<'_>) -> Extent;

    /// Right after a collection: the bytes that may be allocated before the next, `waiting` more if there is room.
    fn budget(&self, waiting: usize) -> usize;

    /// The bytes that count against the maximum.
    fn used(&self) -> usize;

    /// The spaces, given that `free` bytes can be allocated without a collection.
    fn pools(&self, free: usize) -> Vec<Pool> {
        let used = self.used() + self.arena().handle_bytes();
        let maximum = self.arena().limits.maximum;
        vec![Pool { name: "Heap Space", used: used.min(maximum), committed: (used + free).min(maximum), maximum }]
    }

    /// Whether a young collection would move or free the object at `address`.
    fn is_young(&self, _address: usize) -> bool {
        false
    }

    /// For the heap check: whether an object may start at `address`.
    fn holds(&self, address: usize) -> bool;

    /// For the heap check: whether the store of `target` to a slot of `holder` is recorded, if it has to be.
    fn barrier_held(&self, _holder: usize, _slot: usize, _target: usize) -> bool {
        true
    }
}

pub(crate) fn new<L: Layout>(config: &Config) -> Result<Box<dyn Collector>, HeapError> {
    let limits = Limits::new(config)?;
    match config.collector {
        #[cfg(feature = "generational")]
        CollectorKind::Generational => Ok(Box::new(generational::Generational::<L>::new(config, limits)?)),
        #[cfg(feature = "copying")]
        CollectorKind::Copying => Ok(Box::new(copying::Copying::<L>::new(config, limits)?)),
        #[cfg(feature = "mark-compact")]
        CollectorKind::MarkCompact => Ok(Box::new(mark_compact::MarkCompact::<L>::new(config, limits)?)),
        #[cfg(feature = "mark-sweep")]
        CollectorKind::MarkSweep => Ok(Box::new(mark_sweep::MarkSweep::<L>::new(config, limits)?)),
        #[allow(unreachable_patterns, reason = "it is reachable in a build without every collector")]
        missing => Err(HeapError::NotBuiltIn(missing)),
    }
}

/// The budget of a collector that has `used` bytes, and is next due at `threshold` but can hold `capacity`.
fn budget_within(used: usize, waiting: usize, threshold: usize, capacity: usize) -> usize {
    let room = capacity.saturating_sub(used);
    let wanted = threshold.saturating_sub(used);
    // An allocation that can never fit must not make the heap grow.
    if waiting <= room { wanted + waiting } else { wanted }.min(room)
}
