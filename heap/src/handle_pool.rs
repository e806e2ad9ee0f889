//! The entries through which the handle layout reaches objects.
//!
//! An entry never moves, and lives exactly as long as its object. A free entry has no instance. Threads take runs of free
//! entries into their [`Tlab`](crate::Tlab)s, and a collector sweeps them once it knows where each object went.

use std::ops::Range;

use crate::{HANDLE_SIZE, REFERENCE_SHIFT};

/// What a collection did with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Its entry is freed.
    Dead,
    /// It is at this address, and the next [`HandlePool::sweep_young`] asks again.
    Young(usize),
    /// It is at this address, and only [`HandlePool::sweep_all`] asks again.
    Old(usize),
}

/// The bookkeeping of a range of entries.
#[derive(Debug)]
pub struct HandlePool {
    reserved: Range<usize>,
    /// Entries from here on have never been handed out, or were free at the last full sweep.
    top: usize,
    /// Runs of free entries, the next to use last.
    free: Vec<Range<usize>>,
    young: Vec<Range<usize>>,
    used: usize,
}

fn append(runs: &mut Vec<Range<usize>>, run: Range<usize>) {
    match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    }
}

impl HandlePool {
    /// A pool in the zeroed memory of `reserved`.
    pub fn new(reserved: Range<usize>) -> HandlePool {
        HandlePool { top: reserved.start, reserved, free: Vec::new(), young: Vec::new(), used: 0 }
    }

    /// The addresses of all entries that may be in use.
    pub fn extent(&self) -> Range<usize> {
        self.reserved.start..self.top
    }

    /// The bytes of the entries that are in use or in buffers.
    pub fn used(&self) -> usize {
        self.used
    }

    /// Takes a run of at least one free entry and at most `bytes`.
    pub fn claim(&mut self, bytes: usize) -> Option<Range<usize>> {
        let source = self.free.pop();
        let available = source.clone().unwrap_or(self.top..self.reserved.end);
        let run = available.start..available.end.min(available.start + bytes);
        if run.is_empty() {
            return None;
        } else if source.is_none() {
            self.top = run.end;
        } else if run.end < available.end {
            self.free.push(run.end..available.end);
        }
        self.used += run.len();
        append(&mut self.young, run.clone());
        Some(run)
    }

    /// Frees or updates the entries that were claimed, or found young, since the last sweep.
    ///
    /// # Safety
    /// No buffer holds entries, and no other thread uses the pool's memory.
    pub unsafe fn sweep_young(&mut self, mut fate: impl FnMut(usize) -> Fate) {
        let mut runs = std::mem::take(&mut self.young);
        runs.sort_unstable_by_key(|run| run.start);
        let mut freed = Vec::new();
        for run in runs {
            for entry in run.step_by(HANDLE_SIZE) {
                // SAFETY: the entry is in the pool's memory, which the caller has to itself.
                let instance = unsafe { &mut *(entry as *mut u32) };
                let fate = if *instance == 0 { Fate::Dead } else { fate((*instance as usize) << REFERENCE_SHIFT) };
                match fate {
                    Fate::Dead => append(&mut freed, entry..entry + HANDLE_SIZE),
                    Fate::Young(_) => append(&mut self.young, entry..entry + HANDLE_SIZE),
                    Fate::Old(_) => {}
                }
                *instance = match fate {
                    Fate::Dead => 0,
                    Fate::Young(address) | Fate::Old(address) => (address >> REFERENCE_SHIFT) as u32,
                };
            }
        }
        self.used -= freed.iter().map(Range::len).sum::<usize>();
        self.free.extend(freed.into_iter().rev());
    }

    /// Frees or updates every entry, and returns the addresses that the pool has stopped using.
    ///
    /// # Safety
    /// As for [`HandlePool::sweep_young`].
    pub unsafe fn sweep_all(&mut self, fate: impl FnMut(usize) -> Fate) -> Range<usize> {
        let before = self.extent();
        self.free.clear();
        self.used = before.len();
        self.young = vec![before.clone(); 1];
        // SAFETY: the contracts are the same.
        unsafe { self.sweep_young(fate) };
        if self.free.first().is_some_and(|highest| highest.end == self.top) {
            self.top = self.free.remove(0).start;
        }
        self.top..before.end
    }

    /// Declares every object old, without a look at the entries.
    pub fn forget_young(&mut self) {
        self.young.clear();
    }
}
