//! Objects that are too large to be worth copying. Each has pages of its own and never moves.
//!
//! They are born young, so a young collection frees those that it does not reach. The space fills from its top down,
//! towards the old space with which it shares its addresses.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use heap::{Form, HUGE_PAGE_SIZE, Mapping, PAGE_SIZE, SideTable};
use parking_lot::Mutex;

use crate::arena::Arena;

/// Objects of this size and more are large.
pub(crate) const LARGE_OBJECT: usize = 64 * crate::KB;

// The states of a page. Only an object's first page is ever `YOUNG` or `REACHED`.
const ZERO: u8 = 0;
const WRITTEN: u8 = 1;
const YOUNG: u8 = 2;
const REACHED: u8 = 3;

struct Object {
    extent: Range<usize>,
    age: u8,
}

struct Lists {
    objects: Vec<Object>,
    /// The free runs above the lowest object, highest first.
    holes: Vec<Range<usize>>,
    /// The start of the lowest object.
    floor: usize,
    /// Pages below this are zero.
    touched: usize,
}

pub(crate) struct LargeSpace {
    mapping: Arc<Mapping>,
    end: usize,
    pages: SideTable<AtomicU8, { PAGE_SIZE.ilog2() }>,
    lists: Mutex<Lists>,
    used: AtomicUsize,
    /// The bytes of pages that are not `ZERO`, free ones included.
    resident: AtomicUsize,
}

fn page_bytes(size: usize) -> usize {
    size.next_multiple_of(PAGE_SIZE)
}

impl LargeSpace {
    pub(crate) fn new(arena: &Arena, reserved: Range<usize>) -> io::Result<LargeSpace> {
        let end = reserved.end;
        // Many programs have only a buffer or two here.
        arena.mapping.avoid_huge_pages(end - HUGE_PAGE_SIZE..end);
        Ok(LargeSpace {
            mapping: Arc::clone(&arena.mapping),
            end,
            pages: SideTable::new(reserved)?,
            lists: Mutex::new(Lists { objects: Vec::new(), holes: Vec::new(), floor: end, touched: end }),
            used: 0.into(),
            resident: 0.into(),
        })
    }

    pub(crate) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// The addresses from the lowest object up.
    pub(crate) fn extent(&self) -> Range<usize> {
        self.lists.lock().floor..self.end
    }

    /// Takes zeroed pages for a young object, none of them below `lowest`.
    pub(crate) fn claim(&self, size: usize, lowest: usize) -> Option<Range<usize>> {
        let bytes = page_bytes(size);
        let mut lists = self.lists.lock();
        let start = if let Some(hole) = lists.holes.iter_mut().find(|hole| hole.len() >= bytes) {
            hole.end -= bytes;
            hole.end
        } else {
            lists.floor = lists.floor.checked_sub(bytes).filter(|&floor| floor >= lowest)?;
            lists.touched = lists.touched.min(lists.floor);
            lists.floor
        };
        lists.objects.push(Object { extent: start..start + size, age: 0 });
        drop(lists);
        self.used.fetch_add(bytes, Relaxed);
        let mut address = start;
        for run in self.pages.slice(start..start + bytes).chunk_by(|a, b| a.load(Relaxed) == b.load(Relaxed)) {
            let run_bytes = run.len() * PAGE_SIZE;
            if run[0].load(Relaxed) == ZERO {
                run.iter().for_each(|page| page.store(WRITTEN, Relaxed));
                self.resident.fetch_add(run_bytes, Relaxed);
            } else {
                // SAFETY: the pages were free, and are this thread's now.
                unsafe { (address as *mut u8).write_bytes(0, run_bytes) };
            }
            address += run_bytes;
        }
        self.pages.at(start).store(YOUNG, Relaxed);
        Some(start..start + size)
    }

    pub(crate) fn lowest_young(&self) -> Option<usize> {
        let lists = self.lists.lock();
        lists.objects.iter().map(|object| object.extent.start).filter(|&start| self.is_young(start)).min()
    }

    pub(crate) fn is_young(&self, object: usize) -> bool {
        self.pages.at(object).load(Relaxed) >= YOUNG
    }

    /// Whether the object is young and this young collection has not reached it.
    pub(crate) fn is_unreached(&self, object: usize) -> bool {
        self.pages.at(object).load(Relaxed) == YOUNG
    }

    /// Notes that a young collection reached the object. Returns true the first time for a young one.
    pub(crate) fn reach(&self, object: usize) -> bool {
        self.is_unreached(object) && self.pages.at(object).compare_exchange(YOUNG, REACHED, Relaxed, Relaxed).is_ok()
    }

    /// Visits every object.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Range<usize>)) {
        self.lists.lock().objects.iter().for_each(|object| visit(object.extent.clone()));
    }

    /// Frees the young objects that were not reached, and promotes those that have come of age, or all if `promote`.
    ///
    /// # Safety
    /// A young trace is over, and the world is still stopped.
    pub(crate) unsafe fn sweep_young(&self, arena: &Arena, promote: bool) {
        let keep = |object: &mut Object| {
            let state = self.pages.at(object.extent.start);
            if state.load(Relaxed) != REACHED {
                return state.load(Relaxed) != YOUNG;
            }
            object.age += 1;
            // SAFETY: the object is alive.
            let flat = unsafe { heap::shape_of(object.extent.start as *const u8) }.form() == Form::PrimitiveArray;
            // A young object is scanned whole by every collection, which costs nothing if it has no references.
            if promote || object.age >= if flat { 15 } else { 2 } {
                self.promote(arena, object);
            } else {
                state.store(YOUNG, Relaxed);
            }
            true
        };
        // SAFETY: what the trace did not reach is dead.
        unsafe { self.sweep(arena, keep) }
    }

    /// Frees the objects that are not `alive`, and makes the rest old.
    ///
    /// # Safety
    /// The world is stopped, `alive` is right, and no old object will refer to a young one.
    pub(crate) unsafe fn sweep_all(&self, arena: &Arena, alive: impl Fn(usize) -> bool) {
        let keep = |object: &mut Object| {
            let is_alive = alive(object.extent.start);
            if is_alive && self.is_young(object.extent.start) {
                self.promote(arena, object);
            }
            // SAFETY: the world is stopped.
            unsafe { arena.cards.clean(object.extent.clone()) };
            is_alive
        };
        // SAFETY: the caller vouches for `alive`.
        unsafe { self.sweep(arena, keep) }
    }

    fn promote(&self, arena: &Arena, object: &Object) {
        self.pages.at(object.extent.start).store(WRITTEN, Relaxed);
        // SAFETY: the object is alive.
        if unsafe { heap::shape_of(object.extent.start as *const u8) }.form() != Form::PrimitiveArray {
            arena.cards.record(object.extent.start, object.extent.len());
        }
    }

    unsafe fn sweep(&self, arena: &Arena, mut keep: impl FnMut(&mut Object) -> bool) {
        let lists = &mut *self.lists.lock();
        lists.objects.retain_mut(|object| {
            let kept = keep(object);
            if !kept {
                self.pages.at(object.extent.start).store(WRITTEN, Relaxed);
                self.used.fetch_sub(page_bytes(object.extent.len()), Relaxed);
                // SAFETY: the object is dead, and written pages are zeroed when they are claimed.
                unsafe { arena.poison(object.extent.start..object.extent.start + PAGE_SIZE) };
            }
            kept
        });
        lists.objects.sort_by_key(|object| std::cmp::Reverse(object.extent.start));
        lists.holes.clear();
        lists.floor = self.end;
        for object in &lists.objects {
            let hole = page_bytes(object.extent.end)..lists.floor;
            lists.holes.extend((hole.len() >= PAGE_SIZE).then_some(hole));
            lists.floor = object.extent.start;
        }
    }

    /// Gives free pages back to the system, lowest first, until at most `spare` bytes of them are left. Those below
    /// `lowest` all go, so that the old space finds them zero.
    ///
    /// # Safety
    /// The world is stopped.
    pub(crate) unsafe fn trim(&self, spare: usize, lowest: usize) {
        let lists = &mut *self.lists.lock();
        let excess = || (self.resident.load(Relaxed) - self.used()).saturating_sub(spare);
        let release = |run: Range<usize>| {
            let written = self.pages.slice(run.clone()).iter().filter(|page| page.swap(ZERO, Relaxed) != ZERO).count();
            if written > 0 {
                self.resident.fetch_sub(written * PAGE_SIZE, Relaxed);
                // SAFETY: the run is free.
                unsafe { self.mapping.release(run) };
            }
        };
        let touched = (lists.touched + page_bytes(excess())).max(page_bytes(lowest)).min(lists.floor);
        release(lists.touched..touched);
        lists.touched = lists.touched.max(touched.min(lists.floor));
        lists.holes.iter().rev().take_while(|_| excess() > 0).for_each(|hole| release(hole.clone()));
    }
}
