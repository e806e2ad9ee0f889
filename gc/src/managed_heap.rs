//! The heap as its user sees it: the slow path of allocation, and the call that collects.
//!
//! One budget decides when to collect. Buffers, single objects and handle entries all draw on it, and each collection
//! sets it anew, so the maximum holds whichever space the memory comes from.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use heap::{ALIGNMENT, Direct, HANDLE_SIZE, Handles, LENGTH_OFFSET, LayoutKind, ObjRef, Shape, Tlab};
use parking_lot::Mutex;

use crate::collectors::{self, Collector, OVERDRAFT};
use crate::stress::{Pace, check_heap};
use crate::trace::{Cycle, walk};
use crate::{Cause, CollectorKind, Config, Extent, HeapError, Host, KB, Report, Totals, Usage};

/// A thread's first buffer is small, since many threads allocate next to nothing.
const FIRST_BUFFER: usize = KB;
const LARGEST_BUFFER: usize = 128 * KB;
/// Enough for an error with a deep stack trace.
const LOAN: usize = 32 * KB;
/// Objects of this size and more do not go into buffers.
const OWN_CLAIM: usize = 8 * KB;

/// A heap and its collector.
pub struct Heap {
    collector: Box<dyn Collector>,
    kind: CollectorKind,
    layout: LayoutKind,
    /// The bytes that may be handed out before the next collection.
    budget: AtomicUsize,
    /// Whether the last full collection left so little room that the next should clear soft references.
    is_cramped: AtomicBool,
    totals: Mutex<[Totals; 2]>,
    pace: Option<Mutex<Pace>>,
}

impl Heap {
    /// Reserves the address space of a heap. It takes memory only as it fills.
    pub fn new(config: &Config) -> Result<Heap, HeapError> {
        let collector = match config.layout {
            LayoutKind::Direct => collectors::new::<Direct>(config)?,
            LayoutKind::Handle => collectors::new::<Handles>(config)?,
        };
        Ok(Heap {
            budget: AtomicUsize::new(if config.stress { Pace::FIRST_BUDGET } else { collector.budget(0) }),
            collector,
            kind: config.collector,
            layout: config.layout,
            is_cramped: false.into(),
            totals: Mutex::default(),
            pace: config.stress.then(|| Mutex::new(Pace::new())),
        })
    }

    /// What [`heap::mark_card`] takes.
    pub fn card_base(&self) -> usize {
        self.collector.arena().cards.base()
    }

    /// How references lead to objects.
    pub fn layout(&self) -> LayoutKind {
        self.layout
    }

    /// The algorithm.
    pub fn collector(&self) -> CollectorKind {
        self.kind
    }

    /// The limit of the heap's size.
    pub fn maximum(&self) -> usize {
        self.collector.arena().limits.maximum
    }

    /// The most bytes that can be alive.
    fn capacity(&self) -> usize {
        if self.kind == CollectorKind::Copying { self.maximum() / 2 } else { self.maximum() }
    }

    /// Makes a zeroed object with its shape and, if given, its length, refilling `tlab` if need be. `None` means that
    /// it is time to collect. Any thread may call this.
    ///
    /// # Safety
    /// No collection is running. `tlab` has been used with no other heap. `shape` is below 4 GB and outlives the
    /// object, `size` is the size that it gives the object, and an array has a `length`.
    pub unsafe fn allocate(
        &self,
        tlab: &mut Tlab,
        shape: *const Shape,
        size: usize,
        length: Option<u32>,
    ) -> Option<ObjRef> {
        if self.layout == LayoutKind::Handle && tlab.handle_top == tlab.handle_end {
            let handles = &self.collector.arena().handles;
            let run = self.draw(HANDLE_SIZE, tlab.refill_size / 8, |_, bytes| handles.lock().claim(bytes))?;
            (tlab.handle_top, tlab.handle_end) = (run.start, run.end);
        }
        let left = tlab.limit - tlab.top;
        let address = if size > left && (size >= OWN_CLAIM || left > OWN_CLAIM / 2) {
            let run = self.draw(size, size, |_, _| self.collector.claim_object(size))?;
            tlab.handed_out += size as u64;
            run.start
        } else {
            if size > left {
                self.refill(tlab, size)?;
            }
            // SAFETY: the run came from this heap, and is long enough now.
            unsafe { tlab.extend(size) };
            tlab.top += size;
            tlab.top - size
        };
        // SAFETY: `size` zeroed bytes at `address` are this thread's, and so is an entry if the layout needs one.
        unsafe {
            if let Some(length) = length {
                ((address + LENGTH_OFFSET) as *mut u32).write(length);
            }
            Some(match self.layout {
                LayoutKind::Direct => tlab.initialize::<Direct>(address, shape),
                LayoutKind::Handle => tlab.initialize::<Handles>(address, shape),
            })
        }
    }

    fn refill(&self, tlab: &mut Tlab, size: usize) -> Option<()> {
        self.retire_run(tlab);
        tlab.refill_size = (tlab.refill_size * 2).clamp(FIRST_BUFFER, LARGEST_BUFFER);
        let run = self.draw(size, tlab.refill_size, |least, most| self.collector.claim_buffer(least, most))?;
        tlab.fill(run);
        Some(())
    }

    /// Takes between `least` and `preferred` bytes from the budget, and then from `claim`.
    #[inline]
    fn draw(
        &self,
        least: usize,
        preferred: usize,
        claim: impl FnOnce(usize, usize) -> Option<Range<usize>>,
    ) -> Option<Range<usize>> {
        // The last of the budget goes in small parts, so that entries and buffers do not starve each other.
        let part = |budget: usize| (preferred.min(budget / 2) & !(ALIGNMENT - 1)).max(least);
        let granted = part(self.budget.fetch_update(Relaxed, Relaxed, |budget| budget.checked_sub(part(budget))).ok()?);
        let run = claim(least, granted);
        let unused = granted - run.as_ref().map_or(0, Range::len);
        if unused > 0 {
            self.budget.fetch_add(unused, Relaxed);
        }
        run
    }

    /// Fills `tlab` although the budget is spent, so that its thread can report that the heap is full. Such loans
    /// take the heap a few hundred kilobytes past its maximum at most, and are refused after that.
    ///
    /// # Safety
    /// No collection is running, and `tlab` has been used with no other heap.
    pub unsafe fn lend(&self, tlab: &mut Tlab) -> bool {
        self.retire(tlab);
        if self.used() + 2 * LOAN > self.capacity() + OVERDRAFT {
            return false;
        }
        if self.layout == LayoutKind::Handle {
            let Some(run) = self.collector.arena().handles.lock().claim(LOAN / 8) else { return false };
            (tlab.handle_top, tlab.handle_end) = (run.start, run.end);
        }
        self.collector.claim_buffer(LOAN, LOAN).map(|run| tlab.fill(run)).is_some()
    }

    fn retire_run(&self, tlab: &mut Tlab) {
        let rest = tlab.top..tlab.limit;
        tlab.handed_out -= rest.len() as u64;
        // SAFETY: the run came from this collector, and holds whole objects up to `top`.
        if tlab.start != 0 && unsafe { self.collector.retire(tlab.start..tlab.top, rest.clone()) } {
            self.budget.fetch_add(rest.len(), Relaxed);
        }
        tlab.fill(0..0);
    }

    /// Empties a buffer of this heap. Every buffer must be retired before a collection, and when its thread ends.
    pub fn retire(&self, tlab: &mut Tlab) {
        self.retire_run(tlab);
        // The entries that are left have no instance, so the next sweep frees them.
        (tlab.handle_top, tlab.handle_end) = (0, 0);
        tlab.refill_size /= 4;
    }

    /// Collects, and grows the heap so that the allocation in `cause` fits if it can.
    ///
    /// # Safety
    /// No other thread uses the heap, every buffer is retired, and `host` reports every reference that will be used
    /// again. Every reference store since the last collection has marked its card.
    pub unsafe fn collect(&self, cause: Cause, host: &mut dyn Host) -> Report {
        let start = Instant::now();
        let before = self.used();
        if self.pace.is_some() {
            // SAFETY: the world is stopped.
            unsafe { check_heap(&*self.collector, self.layout, host) };
        }
        let clears_soft =
            !cause.shrinks() && (matches!(cause, Cause::LastResort { .. }) || self.is_cramped.load(Relaxed));
        let mut cycle = Cycle::new(self.collector.arena(), host, cause, clears_soft);
        // SAFETY: the contracts are the same.
        let extent = unsafe { self.collector.collect(&mut cycle) };
        let pending_references = cycle.finish();
        let after = self.used();
        if extent == Extent::Full {
            self.is_cramped.store(after > self.capacity() / 8 * 7, Relaxed);
        }
        let needed = cause.bytes() + 2 * FIRST_BUFFER;
        let mut budget = self.collector.budget(cause.bytes());
        let duration = start.elapsed();
        if let Some(pace) = &self.pace {
            budget = budget.min(needed + pace.lock().next_budget(duration, after));
        }
        self.budget.store(budget, Relaxed);
        let totals = &mut self.totals.lock()[extent as usize];
        totals.count += 1;
        totals.time += duration;
        Report {
            cause,
            extent,
            before,
            after,
            committed: self.committed(after),
            duration,
            cleared_soft: clears_soft && extent == Extent::Full,
            pending_references,
        }
    }

    /// Visits every object that the roots lead to, through references of any strength, once.
    ///
    /// # Safety
    /// No other thread uses the heap.
    pub unsafe fn for_each_object(&self, host: &mut dyn Host, visit: &mut dyn FnMut(ObjRef)) {
        // SAFETY: the contracts are the same.
        unsafe { walk(self.collector.arena(), self.layout, host, visit) }
    }

    /// Whether a young collection has to know of the roots that hold this object. Once false, it stays so.
    ///
    /// # Safety
    /// The reference is valid.
    pub unsafe fn is_young(&self, object: ObjRef) -> bool {
        // SAFETY: the contracts are the same.
        self.collector.is_young(unsafe { self.layout.address(object) } as usize)
    }

    fn used(&self) -> usize {
        self.collector.used() + self.collector.arena().handle_bytes()
    }

    fn committed(&self, used: usize) -> usize {
        (used + self.budget.load(Relaxed)).max(self.collector.arena().limits.initial).min(self.maximum()).max(used)
    }

    /// How full the heap is. Any thread may ask while no collection is running.
    pub fn usage(&self) -> Usage {
        let used = self.used().min(self.maximum());
        let committed = self.committed(used);
        Usage { used, committed, maximum: self.maximum(), pools: self.collector.pools(committed - used) }
    }

    /// The collections of one extent so far.
    pub fn totals(&self, extent: Extent) -> Totals {
        self.totals.lock()[extent as usize]
    }
}
