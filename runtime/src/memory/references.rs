//! The hand-over of cleared references to the library's reference handler.
//!
//! That thread waits nearly all the time, so it also watches for the program to go idle.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use gc::Cause;
use heap::Root;
use parking_lot::{Condvar, Mutex};

use crate::{Handle, Mutator, vm};

/// A program is idle if it goes this long with no collection, and uses the processor for a fiftieth of it at most.
const IDLE_PERIOD: Duration = Duration::from_secs(5);
/// A smaller heap has too little to give back.
const IDLE_HEAP: usize = 24 << 20;
/// Collections of an idle program are this many times their own length apart.
const IDLE_SPACING: u32 = 1000;

/// The references that collections have cleared, linked through `discovered`.
#[derive(Default)]
pub(super) struct PendingList {
    pub(super) head: Root,
    /// When the heap was last shrunk. Its lock also guards waiting for `arrived`.
    idle: Mutex<Option<Shrunk>>,
    arrived: Condvar,
}

#[derive(Clone, Copy)]
struct Shrunk {
    collections: u64,
    not_again_before: Instant,
}

impl PendingList {
    pub(super) fn announce(&self) {
        let _guard = self.idle.lock();
        self.arrived.notify_all();
    }
}

fn processor_time() -> Duration {
    super::report::processor_times().iter().sum()
}

impl Mutator {
    /// Whether any cleared references wait for the library.
    pub fn has_pending_references(&self) -> bool {
        !vm().memory.pending.head.is_null()
    }

    /// Takes the list of cleared references.
    pub fn take_pending_references(&mut self) -> Option<Handle> {
        let head = &vm().memory.pending.head;
        head.get().inspect(|_| head.set(None)).map(|list| self.push_local(list))
    }

    /// Waits until there are cleared references, and meanwhile gives an idle program's spare memory back.
    pub fn wait_for_pending_references(&mut self) {
        let (memory, list) = (&vm().memory, &vm().memory.pending);
        while !self.has_pending_references() {
            let (collections, busy) = (memory.collections.load(Relaxed), processor_time());
            let wait = self
                .blocked(|| list.arrived.wait_while_for(&mut list.idle.lock(), |_| list.head.is_null(), IDLE_PERIOD));
            if wait.timed_out()
                && collections == memory.collections.load(Relaxed)
                && processor_time() - busy < IDLE_PERIOD / 50
            {
                self.shrink_idle_heap(collections);
            }
        }
    }

    fn shrink_idle_heap(&mut self, collections: u64) {
        let (last, start) = (*vm().memory.pending.idle.lock(), Instant::now());
        let is_due = last.is_none_or(|last| last.collections != collections && last.not_again_before <= start);
        if is_due && vm().heap.usage().committed > IDLE_HEAP.max(vm().options.heap.initial.unwrap_or(0)) {
            self.collect_for(Cause::Idle);
            let not_again_before = start + start.elapsed() * IDLE_SPACING;
            *vm().memory.pending.idle.lock() = Some(Shrunk { collections: collections + 1, not_again_before });
            // SAFETY: this only hands free pages of the C heap back to the system.
            unsafe { libc::malloc_trim(0) };
        }
    }
}
