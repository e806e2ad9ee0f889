//! Thread-local allocation buffers: the fast path of every allocation.

use std::ops::Range;

use crate::{HANDLE_SIZE, Layout, LayoutKind, ObjRef, REFERENCE_SHIFT, SHAPE_OFFSET, Shape};

/// The bytes that are zeroed at a time. They are still in the first-level cache when objects are made in them.
const ZEROING_STEP: usize = 16 << 10;
const CACHE_LINE: usize = 64;

/// A run of memory that one thread allocates from, and in the handle layout a run of free entries. The default one is
/// empty.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Tlab {
    /// Where the next object goes.
    pub top: usize,
    /// The end of the part that has been zeroed.
    pub end: usize,
    /// The next free handle entry.
    pub handle_top: usize,
    /// The end of the run of entries.
    pub handle_end: usize,
    /// The start of the run.
    pub start: usize,
    /// The end of the run.
    pub limit: usize,
    /// The size of the last run, from which the collector chooses that of the next.
    pub refill_size: usize,
    /// The bytes handed to this thread so far, the unused part of the present run included.
    pub handed_out: u64,
}

impl Tlab {
    /// The offset of `top`, for generated code.
    pub const TOP_OFFSET: usize = memoffset::offset_of!(Tlab, top);
    /// The offset of `end`, for generated code.
    pub const END_OFFSET: usize = memoffset::offset_of!(Tlab, end);
    /// The offset of `handle_top`, for generated code.
    pub const HANDLE_TOP_OFFSET: usize = memoffset::offset_of!(Tlab, handle_top);
    /// The offset of `handle_end`, for generated code.
    pub const HANDLE_END_OFFSET: usize = memoffset::offset_of!(Tlab, handle_end);

    /// Each allocation prefetches this far ahead, so that the next step is in the cache by the time that it is zeroed.
    pub const PREFETCH_DISTANCE: usize = ZEROING_STEP;

    /// Makes a zeroed object, or returns `None` if too little is [zeroed](Tlab::extend). The caller writes an array's length.
    ///
    /// # Safety
    /// The buffer is empty or was filled by a heap of layout `L` since its last collection. `shape` is below 4 GB,
    /// and `size` is the size that it gives the object.
    #[inline(always)]
    pub unsafe fn allocate<L: Layout>(&mut self, shape: *const Shape, size: usize) -> Option<ObjRef> {
        let address = self.top;
        if address + size > self.end || (L::KIND == LayoutKind::Handle && self.handle_top == self.handle_end) {
            return None;
        }
        self.top = address + size;
        crate::prefetch(self.top + Tlab::PREFETCH_DISTANCE);
        // SAFETY: the memory was just taken from the buffer, and there is a free entry if one is needed.
        Some(unsafe { self.initialize::<L>(address, shape) })
    }

    /// Turns zeroed memory into an object: writes its shape and, in the handle layout, gives it an entry.
    ///
    /// # Safety
    /// `address` is the caller's own memory in the heap. In the handle layout the buffer has a free entry.
    #[inline(always)]
    pub unsafe fn initialize<L: Layout>(&mut self, address: usize, shape: *const Shape) -> ObjRef {
        let shape = shape as usize as u32;
        // SAFETY: the caller owns the object's memory and the entry.
        unsafe {
            *((address + SHAPE_OFFSET) as *mut u32) = shape;
            if L::KIND == LayoutKind::Direct {
                return ObjRef::from_target(address);
            }
            let entry = self.handle_top;
            self.handle_top = entry + HANDLE_SIZE;
            *(entry as *mut [u32; 2]) = [(address >> REFERENCE_SHIFT) as u32, shape];
            ObjRef::from_target(entry)
        }
    }

    /// Gives an empty buffer a run of memory, which may hold anything.
    pub fn fill(&mut self, run: Range<usize>) {
        self.handed_out += run.len() as u64;
        (self.start, self.top, self.end, self.limit) = (run.start, run.start, run.start, run.end);
    }

    /// Zeroes enough of the run for an object of `size` bytes and some more, or returns false if it is too short.
    ///
    /// # Safety
    /// The run is this thread's own memory.
    #[inline]
    pub unsafe fn extend(&mut self, size: usize) -> bool {
        if self.top + size > self.limit {
            return false;
        } else if self.top + size > self.end {
            let end = (self.top + size + ZEROING_STEP).next_multiple_of(CACHE_LINE).min(self.limit);
            // SAFETY: the bytes are in the run, above every object.
            unsafe { (self.end as *mut u8).write_bytes(0, end - self.end) };
            self.end = end;
        }
        true
    }

    /// The bytes that the thread has allocated in its life. The answer is rough while it is allocating.
    pub fn allocated(&self) -> u64 {
        self.handed_out.saturating_sub(self.limit.saturating_sub(self.top) as u64)
    }
}
