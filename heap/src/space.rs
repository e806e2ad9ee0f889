//! A contiguous part of the heap that is filled by bumping a pointer.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::{HUGE_PAGE_SIZE, Mapping, PAGE_SIZE};

/// Objects lie between `bottom` and `top`. Memory above both `top` and `touched` is known to be zero.
///
/// Any thread may claim memory. Everything else that changes the space is for a collector that has stopped them.
pub struct Space {
    mapping: Arc<Mapping>,
    reserved: Range<usize>,
    bottom: AtomicUsize,
    top: AtomicUsize,
    limit: AtomicUsize,
    touched: AtomicUsize,
    /// Pages below this may have memory although nothing was written there.
    populated: AtomicUsize,
}

impl Space {
    /// An empty space in the untouched, page-aligned `reserved` part of `mapping`. Its first `small_pages` bytes do
    /// without huge pages, so that a space that is barely used stays small.
    pub fn new(mapping: &Arc<Mapping>, reserved: Range<usize>, small_pages: usize) -> Space {
        mapping.avoid_huge_pages(reserved.start..reserved.start + small_pages);
        mapping.prefer_huge_pages(reserved.start + small_pages..reserved.end);
        Space {
            mapping: Arc::clone(mapping),
            bottom: reserved.start.into(),
            top: reserved.start.into(),
            limit: reserved.end.into(),
            touched: reserved.start.into(),
            populated: reserved.start.into(),
            reserved,
        }
    }

    /// All of the space's addresses.
    #[inline]
    pub fn reserved(&self) -> Range<usize> {
        self.reserved.clone()
    }

    /// The part that has been claimed.
    #[inline]
    pub fn used(&self) -> Range<usize> {
        self.bottom.load(Relaxed)..self.top.load(Relaxed)
    }

    /// Refuses claims that would pass `limit`, or the end of the space.
    pub fn set_limit(&self, limit: usize) {
        self.limit.store(limit.min(self.reserved.end), Relaxed);
    }

    /// Takes `preferred` bytes, or what is left if that is at least `least`. They may hold anything.
    #[inline]
    pub fn claim(&self, least: usize, preferred: usize) -> Option<Range<usize>> {
        let limit = self.limit.load(Relaxed);
        let end = |top: usize| limit.min(top + preferred);
        // Acquire pairs with `give_back`, whose caller may have zeroed these bytes.
        let start = self.top.fetch_update(Acquire, Relaxed, |top| (top + least <= limit).then(|| end(top))).ok()?;
        Some(start..end(start))
    }

    /// Takes `size` bytes that are zero.
    #[inline]
    pub fn claim_zeroed(&self, size: usize) -> Option<Range<usize>> {
        let run = self.claim(size, size)?;
        let stale = run.start..run.end.min(self.touched.load(Relaxed));
        // SAFETY: the run is inside the mapping, and the claim gave it to this thread alone.
        unsafe { (stale.start as *mut u8).write_bytes(0, stale.len()) };
        Some(run)
    }

    /// Takes back the end of a claim if nothing was claimed after it.
    ///
    /// # Safety
    /// The caller claimed `rest`, gives it up, and has not written to it.
    #[inline]
    pub unsafe fn give_back(&self, rest: Range<usize>) -> bool {
        self.top.compare_exchange(rest.end, rest.start, Release, Relaxed).is_ok()
    }

    /// Declares that the objects now lie in `used`.
    ///
    /// # Safety
    /// `used` is inside the space, nothing above it is needed, and no thread is claiming.
    pub unsafe fn set_used(&self, used: Range<usize>) {
        self.touched.fetch_max(self.top.swap(used.end, Relaxed).max(used.end), Relaxed);
        self.bottom.store(used.start, Relaxed);
    }

    /// The pages of the next `bytes` above the top that have no memory yet. The caller is going to fault them in.
    pub fn pages_ahead(&self, bytes: usize) -> Range<usize> {
        let top = self.top.load(Relaxed);
        let end = self.limit.load(Relaxed).min(top + bytes);
        self.populated.fetch_max(end, Relaxed).max(self.touched.load(Relaxed)).max(top)..end
    }

    /// Gives memory back to the system, but for what is used and the `spare` bytes above that.
    ///
    /// # Safety
    /// No thread is claiming.
    pub unsafe fn trim(&self, spare: usize) {
        let keep = self.top.load(Relaxed) + spare;
        // Splitting a huge page would free nothing at once, and lose its speed.
        let grain = if keep - self.reserved.start > HUGE_PAGE_SIZE { HUGE_PAGE_SIZE } else { PAGE_SIZE };
        let (keep, end) = (keep.next_multiple_of(grain), self.touched.load(Relaxed).max(self.populated.load(Relaxed)));
        if keep < end {
            // SAFETY: there are no objects above the top.
            unsafe { self.mapping.release(keep..end.next_multiple_of(HUGE_PAGE_SIZE).min(self.reserved.end)) };
            self.touched.fetch_min(keep, Relaxed);
            self.populated.fetch_min(keep, Relaxed);
        }
    }
}
