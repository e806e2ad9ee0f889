//! Tracing by marking: every object reached gets its bits set, and nothing moves.
//!
//! A task is a reference. It waits in a short queue between the stack and its turn, while its object is prefetched.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use heap::{ALIGNMENT, Bitmap, Layout, ObjRef, REFERENCE_SHIFT, SideTable, object_size, prefetch, shape_of};

use super::slots::for_each_element;
use super::work::{Findings, Task};
use super::{Cycle, Tracer};
use crate::Extent;

const CHUNK_SHIFT: u32 = 16;
/// The unit in which compaction is planned and shared out.
pub(super) const CHUNK_SIZE: usize = 1 << CHUNK_SHIFT;
const QUEUE: usize = 8;

/// What marking learned. It lives for one collection, so its tables take no memory in between.
pub(crate) struct Marks {
    pub(crate) bits: Bitmap,
    /// For each chunk, the scaled end of the live object that reaches into it from below, or zero.
    overhang: SideTable<AtomicU32, CHUNK_SHIFT>,
    /// For each chunk, a bound on the references in the live objects that start in it.
    highest_reference: SideTable<AtomicU32, CHUNK_SHIFT>,
    /// Objects here only have their first word marked.
    pub(super) large: Range<usize>,
}

impl Marks {
    /// Marks everything that is alive. Objects lie in `spaces`, or in `large` if they are never moved.
    ///
    /// # Safety
    /// That of [`Heap::collect`](crate::Heap::collect).
    pub(crate) unsafe fn trace<L: Layout>(
        cycle: &mut Cycle<'_>,
        spaces: &[Range<usize>],
        large: Range<usize>,
    ) -> Marks {
        const NO_TABLE: &str = "address space for a marking table";
        let objects = || cycle.arena.objects.clone();
        let marks = Marks {
            bits: Bitmap::new(objects()).expect(NO_TABLE),
            overhang: SideTable::new(objects()).expect(NO_TABLE),
            highest_reference: SideTable::new(objects()).expect(NO_TABLE),
            large,
        };
        spaces.iter().for_each(|space| marks.bits.populate(space.clone()));
        let marker = Marker::<L> { marks: &marks, findings: Findings::default(), layout: PhantomData };
        // SAFETY: the contracts are the same.
        unsafe { cycle.trace(Extent::Full, marker) };
        marks
    }

    /// The first address at or above the start of a chunk that is not inside a live object.
    pub(super) fn first_boundary(&self, chunk: usize) -> usize {
        chunk.max((self.overhang.at(chunk).load(Relaxed) as usize) << REFERENCE_SHIFT)
    }

    /// Whether an object that starts in the chunk may refer to one at or above `address`.
    pub(super) fn may_refer_above(&self, chunk: usize, address: usize) -> bool {
        (self.highest_reference.at(chunk).load(Relaxed) as usize) << REFERENCE_SHIFT >= address
    }

    #[cold]
    fn note_overhang(&self, object: Range<usize>) {
        for chunk in ((object.start | (CHUNK_SIZE - 1)) + 1..object.end).step_by(CHUNK_SIZE) {
            self.overhang.at(chunk).store((object.end >> REFERENCE_SHIFT) as u32, Relaxed);
        }
    }
}

struct Marker<'a, L> {
    marks: &'a Marks,
    findings: Findings,
    layout: PhantomData<fn() -> L>,
}

impl<L: Layout> Marker<'_, L> {
    #[inline(always)]
    unsafe fn consider(marks: &Marks, stack: &mut Vec<Task>, raw: u32) {
        // SAFETY: `raw` was read from a root or a live object.
        let is_new = |reference| !marks.bits.is_marked(unsafe { L::address(reference) } as usize);
        if ObjRef::from_raw(raw).is_some_and(is_new) {
            stack.push(Task(raw as usize));
        }
    }

    #[inline(always)]
    unsafe fn mark<const SHARED: bool>(&mut self, reference: ObjRef) {
        let marks = self.marks;
        // SAFETY: the reference is valid, and nothing writes to the heap while tracers run.
        unsafe {
            let object = L::address(reference);
            let (address, shape) = (object as usize, shape_of(object));
            let size = if marks.large.contains(&address) { ALIGNMENT } else { object_size(object) };
            if !marks.bits.mark::<SHARED>(address, size) {
                return;
            }
            if address % CHUNK_SIZE + size > CHUNK_SIZE {
                marks.note_overhang(address..address + size);
            }
            self.findings.note_owner(shape);
            let mut highest = 0;
            let complete = self.findings.scan(reference, address, shape, |stack, slot| {
                highest = highest.max(*slot);
                Self::consider(marks, stack, *slot);
            });
            // Rounding up keeps the bound from changing with every object.
            let highest = if complete { highest | (CHUNK_SIZE as u32 / 8 - 1) } else { u32::MAX };
            let bound = marks.highest_reference.at(address);
            if highest > bound.load(Relaxed) {
                bound.fetch_max(highest, Relaxed);
            }
        }
    }
}

impl<L: Layout> Tracer for Marker<'_, L> {
    type Layout = L;

    fn findings(&mut self) -> &mut Findings {
        &mut self.findings
    }

    fn fork(&self) -> Self {
        Marker { marks: self.marks, findings: self.findings.fork(), layout: PhantomData }
    }

    unsafe fn keep(&mut self, slot: *mut u32) {
        // SAFETY: the slot is valid.
        unsafe { Self::consider(self.marks, &mut self.findings.stack, *slot) }
    }

    unsafe fn work<const SHARED: bool>(&mut self, mut quota: usize) -> bool {
        let mut queue = [0u32; QUEUE];
        let (mut head, mut tail) = (0usize, 0usize);
        // SAFETY: tasks are valid references, or elements of live arrays.
        unsafe {
            loop {
                while tail - head < QUEUE
                    && quota > 0
                    && let Some(task) = self.findings.stack.pop()
                {
                    quota -= 1;
                    if let Some(slots) = task.as_elements() {
                        for_each_element(slots, |slot| Self::consider(self.marks, &mut self.findings.stack, *slot));
                        continue;
                    }
                    prefetch(L::address(ObjRef::from_raw(task.0 as u32).unwrap_unchecked()) as usize);
                    queue[tail % QUEUE] = task.0 as u32;
                    tail += 1;
                }
                if head == tail {
                    return !self.findings.stack.is_empty();
                }
                self.mark::<SHARED>(ObjRef::from_raw(queue[head % QUEUE]).unwrap_unchecked());
                head += 1;
            }
        }
    }

    unsafe fn survivor(&self, reference: ObjRef) -> Option<ObjRef> {
        // SAFETY: nothing has moved or been freed yet.
        self.marks.bits.is_marked(unsafe { L::address(reference) } as usize).then_some(reference)
    }
}
