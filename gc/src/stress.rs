//! The stress mode: how often it collects, and the check of the heap that precedes each collection.

use std::time::{Duration, Instant};

use heap::{ALIGNMENT, Bitmap, HANDLE_SIZE, LayoutKind, ObjRef, SHAPE_OFFSET, object_size, shape_of};

use crate::collectors::Collector;
use crate::trace::{all_roots, for_each_slot};
use crate::{Host, KB};

/// What freed memory is overwritten with. As a shape or a reference it is odd and far outside any small heap.
pub(crate) const POISON: u8 = 0xdb;

/// Collections may take this long, plus twice the time of the program itself.
const ALLOWANCE: Duration = Duration::from_millis(1500);

/// Collects as often as a bounded slow-down allows.
pub(crate) struct Pace {
    started: Instant,
    paused: Duration,
    budget: usize,
    random: u32,
}

impl Pace {
    pub(crate) const FIRST_BUDGET: usize = 2 * KB;

    pub(crate) fn new() -> Pace {
        Pace { started: Instant::now(), paused: Duration::ZERO, budget: Pace::FIRST_BUDGET, random: 1 }
    }

    /// The bytes to allocate before the next collection. They vary, so that a loop is stopped at each of its sites.
    pub(crate) fn next_budget(&mut self, pause: Duration, live: usize) -> usize {
        self.paused += pause;
        let running = self.started.elapsed().saturating_sub(self.paused);
        let budget = if self.paused > ALLOWANCE + 2 * running { self.budget * 2 } else { self.budget * 3 / 4 };
        self.budget = budget.clamp(Pace::FIRST_BUDGET.max(live / 256), 1 << 30);
        self.random = self.random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (self.budget / 2 + self.budget * (self.random >> 22) as usize / 1024).next_multiple_of(ALIGNMENT)
    }
}

/// Follows every reference from the roots, and panics at the first that leads to no object or that the write barrier
/// missed.
///
/// # Safety
/// The world is stopped. A fault that makes garbage look like a shape can crash the check itself.
pub(crate) unsafe fn check_heap(collector: &dyn Collector, layout: LayoutKind, host: &mut dyn Host) {
    let arena = collector.arena();
    let entries = arena.handles.lock().extent();
    let seen = Bitmap::new(arena.objects.clone()).expect("address space for the heap check");
    let object_of = |reference: ObjRef| {
        if layout == LayoutKind::Handle && !(entries.start..=entries.end - HANDLE_SIZE).contains(&reference.target()) {
            return Err("which is outside the handle pool");
        }
        // SAFETY: an entry is read only inside the pool, and a header only inside a space.
        unsafe {
            let address = layout.address(reference);
            if !arena.objects.contains(&(address as usize)) || !collector.holds(address as usize) {
                return Err("which is not in a space");
            }
            let shape = address.add(SHAPE_OFFSET).cast::<u32>().read();
            if (shape as usize) < 64 * KB || !shape.is_multiple_of(4) || shape != reference.shape_address() {
                return Err("which has no valid header");
            }
            Ok(address as usize)
        }
    };
    let mut stack = Vec::new();
    let mut roots = Vec::new();
    // SAFETY: the host reports valid slots.
    let mut note = |slot: *mut u32| roots.extend(ObjRef::from_raw(unsafe { *slot }).map(|root| (slot, root)));
    all_roots(host, None, &mut note);
    host.weak_roots(&mut note);
    for (slot, root) in roots {
        let object = object_of(root);
        stack.push(object.unwrap_or_else(|why| panic!("heap check: the root at {slot:p} holds {root:?}, {why}")));
    }
    while let Some(holder) = stack.pop() {
        if !seen.mark::<false>(holder, ALIGNMENT) {
            continue;
        }
        let check = |slot: *mut u32| {
            // SAFETY: the slot is in an object whose header was checked.
            let Some(reference) = ObjRef::from_raw(unsafe { *slot }) else { return };
            let why = match object_of(reference) {
                Ok(object) if collector.barrier_held(holder, slot as usize, object) => return stack.push(object),
                Ok(_) => "but its card is clean",
                Err(why) => why,
            };
            // SAFETY: as above.
            let name = host.describe(unsafe { *((holder + SHAPE_OFFSET) as *const u32) });
            panic!(
                "heap check: offset {} of the {name} at {holder:#x} holds {reference:?}, {why}",
                slot as usize - holder
            );
        };
        // SAFETY: the holder's header was checked before it was pushed.
        unsafe {
            let end = holder + object_size(holder as *const u8);
            assert!(end <= arena.objects.end, "heap check: the object at {holder:#x} ends outside the heap");
            for_each_slot(holder, shape_of(holder as *const u8), check);
        }
    }
}
