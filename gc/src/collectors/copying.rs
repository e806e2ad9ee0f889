//! Two halves: every collection copies what is alive from the one in use to the other.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use heap::{Fate, Layout, Space};
use parking_lot::Mutex;

use super::{Collector, FIRST_ROOM, budget_within};
use crate::arena::{Arena, Limits};
use crate::sizing::Sizing;
use crate::trace::Cycle;
use crate::trace::evacuate::{Evacuation, Evacuator};
use crate::{Config, Extent, HeapError, MB};

pub(super) struct Copying<L> {
    arena: Arena,
    halves: [Space; 2],
    current: AtomicUsize,
    sizing: Mutex<Sizing>,
    layout: PhantomData<fn() -> L>,
}

impl<L: Layout> Copying<L> {
    pub(super) fn new(config: &Config, limits: Limits) -> Result<Self, HeapError> {
        // Copying leaves gaps at the ends of buffers, so a half has addresses to spare.
        let half = limits.maximum / 16 * 9 + 8 * MB;
        let (arena, ranges) = Arena::new(config, limits, [half; 2])?;
        let sizing = Mutex::new(Sizing::new(limits.initial / 2, FIRST_ROOM));
        Ok(Copying {
            halves: ranges.map(|range| arena.space(range)),
            arena,
            current: 0.into(),
            sizing,
            layout: PhantomData,
        })
    }

    fn space(&self) -> &Space {
        &self.halves[self.current.load(Relaxed)]
    }
}

impl<L: Layout> Collector for Copying<L> {
    fn arena(&self) -> &Arena {
        &self.arena
    }

    fn claim_buffer(&self, least: usize, most: usize) -> Option<Range<usize>> {
        self.space().claim(least, most)
    }

    fn claim_object(&self, size: usize) -> Option<Range<usize>> {
        self.space().claim_zeroed(size)
    }

    unsafe fn retire(&self, _filled: Range<usize>, rest: Range<usize>) -> bool {
        // SAFETY: the rest is unwritten and given up.
        unsafe { self.space().give_back(rest) }
    }

    unsafe fn collect(&self, cycle: &mut Cycle<'_>) -> Extent {
        let (from, before) = (self.space(), self.used() + self.arena.handle_bytes());
        self.current.fetch_xor(1, Relaxed);
        let to = self.space();
        let plan = Evacuation { condemned: from.reserved(), survivors: to, elders: None };
        // SAFETY: the world is stopped. After the trace, whatever is still in the old half is dead.
        unsafe {
            Evacuator::finish(cycle.trace(Extent::Full, Evacuator::<L>::new(&plan)));
            self.arena.sweep_handles(|at| if plan.condemned.contains(&at) { Fate::Dead } else { Fate::Old(at) });
            self.arena.empty(from);
            let live = self.used() + self.arena.handle_bytes();
            self.sizing.lock().collected(cycle.cause, cycle.start, before, live);
            let spare = if cycle.cause.shrinks() { 0 } else { self.budget(0) };
            to.trim(spare);
            from.trim(if cycle.cause.shrinks() { 0 } else { live + spare });
        }
        Extent::Full
    }

    fn budget(&self, waiting: usize) -> usize {
        let used = self.used() + self.arena.handle_bytes();
        budget_within(used, waiting, self.sizing.lock().threshold(), self.arena.limits.maximum / 2)
    }

    fn used(&self) -> usize {
        self.space().used().len()
    }

    fn holds(&self, address: usize) -> bool {
        self.space().used().contains(&address)
    }
}
