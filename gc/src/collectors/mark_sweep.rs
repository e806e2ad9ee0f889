//! One space in which nothing moves: every collection marks what is alive, and lists the gaps for reuse.
//!
//! The gaps are read off the bitmap, so sweeping touches no dead object. Threads get gaps as their buffers.
//!
//! A small survivor between two larger objects would leave gaps that only shrink. So buffers are short and are cut from
//! the low end of a gap, while larger objects are cut from its high end.

use std::marker::PhantomData;
use std::ops::Range;

use heap::{Fate, Layout, Space};
use parking_lot::Mutex;

use super::{Collector, FIRST_ROOM, budget_within};
use crate::arena::{Arena, Limits};
use crate::sizing::Sizing;
use crate::trace::Cycle;
use crate::trace::mark::Marks;
use crate::{Config, Extent, HeapError, KB};

/// Smaller gaps are not worth a trip through the slow path. They lie unused until their neighbours die.
const SMALLEST_GAP: usize = 32;
/// Smaller gaps are not worth a system call to give back.
const RELEASED_GAP: usize = 64 * KB;
/// The longest buffer. An object of more than half of this gets memory of its own.
const BUFFER: usize = KB;
/// How much the space grows by when no gap fits.
const GROWTH: usize = 128 * KB;

/// Free runs by size: list `n` holds those of `2^n` bytes up to twice that, the next to use last.
struct FreeLists {
    lists: [Vec<Range<usize>>; 36],
    bytes: usize,
}

impl FreeLists {
    fn new() -> FreeLists {
        FreeLists { lists: std::array::from_fn(|_| Vec::new()), bytes: 0 }
    }

    fn add(&mut self, run: Range<usize>) {
        self.bytes += run.len();
        if run.len() >= SMALLEST_GAP {
            self.lists[run.len().ilog2() as usize].push(run);
        }
    }

    /// Takes from the smallest runs that are sure to fit, which saves the large ones for large objects.
    fn take(&mut self, least: usize, most: usize) -> Option<Range<usize>> {
        let sure = self.lists.iter_mut().skip(least.next_power_of_two().ilog2() as usize).find_map(Vec::pop);
        let run = sure.or_else(|| {
            let list = self.lists.get_mut(least.ilog2() as usize)?;
            let from_end = list.iter().rev().take(64).position(|run| run.len() >= least)?;
            Some(list.swap_remove(list.len() - 1 - from_end))
        })?;
        self.bytes -= run.len();
        if least > BUFFER / 2 {
            self.add(run.start..run.end - least);
            return Some(run.end - least..run.end);
        }
        let end = run.end.min(run.start + most.min(BUFFER));
        self.add(end..run.end);
        Some(run.start..end)
    }
}

pub(super) struct MarkSweep<L> {
    arena: Arena,
    space: Space,
    free: Mutex<FreeLists>,
    sizing: Mutex<Sizing>,
    layout: PhantomData<fn() -> L>,
}

impl<L: Layout> MarkSweep<L> {
    pub(super) fn new(config: &Config, limits: Limits) -> Result<Self, HeapError> {
        // With addresses to spare, a large object finds a place even when the free memory is in small pieces.
        let (arena, [range]) = Arena::new(config, limits, [limits.addresses.min(3 * limits.maximum)])?;
        let sizing = Mutex::new(Sizing::new(limits.initial, FIRST_ROOM));
        Ok(MarkSweep {
            space: arena.space(range),
            arena,
            free: Mutex::new(FreeLists::new()),
            sizing,
            layout: PhantomData,
        })
    }

    unsafe fn sweep(&self, marks: &Marks) {
        let used = self.space.used();
        let mut free = FreeLists::new();
        for gap in marks.bits.gaps(used.clone()) {
            // SAFETY: a gap holds no live object, and is zeroed when it is claimed.
            unsafe {
                self.arena.poison(gap.clone());
                if gap.end == used.end {
                    self.space.set_used(used.start..gap.start);
                } else {
                    free.add(gap);
                }
            }
        }
        // Low addresses are used first, so that the top of the space can empty.
        free.lists.iter_mut().for_each(|list| list.reverse());
        *self.free.lock() = free;
    }

    /// Gives back the free memory that the next `spare` bytes of allocation will not reach.
    unsafe fn trim(&self, mut spare: usize) {
        for run in self.free.lock().lists.iter().flat_map(|list| list.iter().rev()) {
            let kept = spare.min(run.len());
            spare -= kept;
            if run.len() - kept >= RELEASED_GAP {
                // SAFETY: the run is free.
                unsafe { self.arena.mapping.release(run.start + kept..run.end) };
            }
        }
        // SAFETY: the world is stopped.
        unsafe { self.space.trim(spare) };
    }
}

impl<L: Layout> Collector for MarkSweep<L> {
    fn arena(&self) -> &Arena {
        &self.arena
    }

    fn claim_buffer(&self, least: usize, most: usize) -> Option<Range<usize>> {
        let free = &mut *self.free.lock();
        free.take(least, most).or_else(|| {
            free.add(self.space.claim(least, GROWTH.max(least))?);
            free.take(least, most)
        })
    }

    fn claim_object(&self, size: usize) -> Option<Range<usize>> {
        let Some(run) = self.free.lock().take(size, size) else { return self.space.claim_zeroed(size) };
        // SAFETY: the run was free, and is this thread's now.
        unsafe { (run.start as *mut u8).write_bytes(0, run.len()) };
        Some(run)
    }

    unsafe fn retire(&self, _filled: Range<usize>, rest: Range<usize>) -> bool {
        self.free.lock().add(rest);
        true
    }

    unsafe fn collect(&self, cycle: &mut Cycle<'_>) -> Extent {
        let occupied = || self.used() + self.arena.handle_bytes();
        let before = occupied();
        // SAFETY: the world is stopped, and what is not marked is dead.
        unsafe {
            let marks = Marks::trace::<L>(cycle, &[self.space.used()], 0..0);
            self.arena.sweep_handles(|at| if marks.bits.is_marked(at) { Fate::Old(at) } else { Fate::Dead });
            self.sweep(&marks);
            self.sizing.lock().collected(cycle.cause, cycle.start, before, occupied());
            self.trim(if cycle.cause.shrinks() { 0 } else { self.budget(0) });
        }
        Extent::Full
    }

    fn budget(&self, waiting: usize) -> usize {
        let used = self.used() + self.arena.handle_bytes();
        budget_within(used, waiting, self.sizing.lock().threshold(), self.arena.limits.maximum)
    }

    fn used(&self) -> usize {
        let free = self.free.lock();
        self.space.used().len() - free.bytes
    }

    fn holds(&self, address: usize) -> bool {
        self.space.used().contains(&address)
    }
}
