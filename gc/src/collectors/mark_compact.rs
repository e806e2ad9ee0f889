//! One space: every collection marks what is alive and slides it to the bottom, keeping its order.

use std::marker::PhantomData;
use std::ops::Range;

use heap::{Layout, Space};
use parking_lot::Mutex;

use super::{Collector, FIRST_ROOM, OVERDRAFT, budget_within};
use crate::arena::{Arena, Limits};
use crate::sizing::Sizing;
use crate::trace::Cycle;
use crate::trace::compact::compact;
use crate::trace::mark::Marks;
use crate::{Config, Extent, HeapError};

pub(super) struct MarkCompact<L> {
    arena: Arena,
    space: Space,
    sizing: Mutex<Sizing>,
    layout: PhantomData<fn() -> L>,
}

impl<L: Layout> MarkCompact<L> {
    pub(super) fn new(config: &Config, limits: Limits) -> Result<Self, HeapError> {
        let (arena, [range]) = Arena::new(config, limits, [limits.maximum + OVERDRAFT])?;
        let sizing = Mutex::new(Sizing::new(limits.initial, FIRST_ROOM));
        Ok(MarkCompact { space: arena.space(range), arena, sizing, layout: PhantomData })
    }
}

impl<L: Layout> Collector for MarkCompact<L> {
    fn arena(&self) -> &Arena {
        &self.arena
    }

    fn claim_buffer(&self, least: usize, most: usize) -> Option<Range<usize>> {
        self.space.claim(least, most)
    }

    fn claim_object(&self, size: usize) -> Option<Range<usize>> {
        self.space.claim_zeroed(size)
    }

    unsafe fn retire(&self, _filled: Range<usize>, rest: Range<usize>) -> bool {
        // SAFETY: the rest is unwritten and given up.
        unsafe { self.space.give_back(rest) }
    }

    unsafe fn collect(&self, cycle: &mut Cycle<'_>) -> Extent {
        let occupied = || self.used() + self.arena.handle_bytes();
        let before = occupied();
        // SAFETY: the world is stopped, and objects only slide down.
        unsafe {
            let marks = Marks::trace::<L>(cycle, &[self.space.used()], 0..0);
            compact::<L>(cycle, &marks, &self.space, &[], &[], None);
            self.sizing.lock().collected(cycle.cause, cycle.start, before, occupied());
            self.space.trim(if cycle.cause.shrinks() { 0 } else { self.budget(0) });
        }
        Extent::Full
    }

    fn budget(&self, waiting: usize) -> usize {
        let used = self.used() + self.arena.handle_bytes();
        budget_within(used, waiting, self.sizing.lock().threshold(), self.arena.limits.maximum)
    }

    fn used(&self) -> usize {
        self.space.used().len()
    }

    fn holds(&self, address: usize) -> bool {
        self.space.used().contains(&address)
    }
}
