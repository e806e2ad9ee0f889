//! Hands out zeroed chunks of the address space below 2 GB, and takes them back when a loader dies.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use heap::{HEAP_FLOOR, HUGE_PAGE_SIZE, Mapping, PAGE_SIZE};
use parking_lot::Mutex;

const WINDOW: Range<usize> = 256 << 20..HEAP_FLOOR;
const REGION_SIZE: usize = 64 << 20;
/// Fresh pages are faulted in this many bytes at a time, which costs far less than a fault for each.
const POPULATE_STEP: usize = 128 << 10;
/// Definitions are refused past this point, which leaves room for what loaded classes still allocate.
const CAPACITY: usize = 1280 << 20;

/// How much memory the method area takes, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct MemoryUsage {
    /// What live loaders hold.
    pub used: usize,
    /// That, and the chunks that wait to be used again.
    pub committed: usize,
    /// The configured limit.
    pub maximum: Option<usize>,
}

pub(crate) struct Space {
    chunks: Mutex<Chunks>,
    used: AtomicUsize,
    limit: Option<usize>,
}

struct Chunks {
    regions: Vec<Mapping>,
    /// The part of the last region that was never handed out.
    fresh: Range<usize>,
    populated: usize,
    /// Free chunks, by the logarithm of their size.
    free: [Vec<u32>; 32],
}

impl Space {
    pub fn new(limit: Option<usize>) -> io::Result<Space> {
        let mut chunks = Chunks { regions: Vec::new(), fresh: 0..0, populated: 0, free: Default::default() };
        chunks.add_region(REGION_SIZE)?;
        // Every VM fills most of this as it starts, and one huge page costs far less than that many small ones.
        chunks.populated += HUGE_PAGE_SIZE;
        chunks.regions[0].prefer_huge_pages(chunks.fresh.start..chunks.populated);
        Ok(Space { chunks: Mutex::new(chunks), used: AtomicUsize::new(0), limit })
    }

    /// A zeroed chunk, aligned to 64 bytes. `size` is a power of two and at least that.
    pub fn take(&self, size: usize) -> usize {
        self.charge(size);
        let mut chunks = self.chunks.lock();
        match chunks.free[size.ilog2() as usize].pop() {
            Some(chunk) => chunk as usize,
            None => chunks.take_fresh(size),
        }
    }

    /// # Safety
    /// The chunk came from [`take`](Self::take) with this size, and nothing uses it any more.
    pub unsafe fn give_back(&self, start: usize, size: usize) {
        self.refund(size);
        let mut chunks = self.chunks.lock();
        let end = start + size;
        let pages =
            if size < 4 * PAGE_SIZE { end..end } else { start.next_multiple_of(PAGE_SIZE)..end & !(PAGE_SIZE - 1) };
        let region = chunks.regions.iter().find(|region| (region.start()..region.end()).contains(&start));
        // SAFETY: the caller gives up the chunk, and all three ranges lie in it.
        unsafe {
            (start as *mut u8).write_bytes(0, pages.start - start);
            (pages.end as *mut u8).write_bytes(0, end - pages.end);
            region.expect("every chunk lies in a region").release(pages);
        }
        chunks.free[size.ilog2() as usize].push(start as u32);
    }

    /// Counts memory against the limit.
    pub fn charge(&self, bytes: usize) {
        self.used.fetch_add(bytes, Relaxed);
    }

    pub fn refund(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.used() + bytes <= self.limit.map_or(CAPACITY, |limit| limit.min(CAPACITY))
    }

    pub fn usage(&self) -> MemoryUsage {
        let free: usize = self.chunks.lock().free.iter().enumerate().map(|(log, list)| list.len() << log).sum();
        let used = self.used();
        MemoryUsage { used, committed: used + free, maximum: self.limit }
    }
}

impl Chunks {
    fn add_region(&mut self, size: usize) -> io::Result<()> {
        let region = Mapping::within(WINDOW, size)?;
        self.fresh = region.start()..region.end();
        self.populated = region.start();
        self.regions.push(region);
        Ok(())
    }

    fn take_fresh(&mut self, size: usize) -> usize {
        if self.fresh.len() < size && self.add_region(size.max(REGION_SIZE)).is_err() {
            std::alloc::handle_alloc_error(std::alloc::Layout::array::<u8>(size).expect("a chunk is below 2 GB"));
        }
        let start = self.fresh.start;
        self.fresh.start += size;
        if self.fresh.start > self.populated && size <= POPULATE_STEP {
            let from = self.populated.max(start);
            self.populated = (from + POPULATE_STEP).min(self.fresh.end);
            self.regions[self.regions.len() - 1].populate(from..self.populated);
        }
        start
    }
}
