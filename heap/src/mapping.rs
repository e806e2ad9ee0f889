//! Reserved address space. This is the only module that talks to the operating system.
//!
//! A mapping is readable and writable from the start but takes memory only where it is touched, so growing a space
//! costs no system call, and a page that is given back reads as zero.

use std::io;
use std::ops::Range;

/// The size of a page.
pub const PAGE_SIZE: usize = 4096;
/// The size of a transparent huge page.
pub const HUGE_PAGE_SIZE: usize = 2 << 20;
/// The lowest address of a heap. What lies below is left for shapes and other data addressed in 32 bits.
pub const HEAP_FLOOR: usize = 2 << 30;
/// The end of the addresses that a 32-bit reference reaches.
pub const HEAP_CEILING: usize = 32 << 30;

/// A range of private, zeroed address space, unmapped when dropped.
#[derive(Debug)]
pub struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    /// Reserves `len` bytes wherever the system likes.
    pub fn anywhere(len: usize) -> io::Result<Mapping> {
        Mapping::map(0, len, 0)
    }

    /// Reserves `len` bytes inside `window`, at a multiple of [`HUGE_PAGE_SIZE`].
    pub fn within(window: Range<usize>, len: usize) -> io::Result<Mapping> {
        let step = (len / 8).next_multiple_of(HUGE_PAGE_SIZE).max(HUGE_PAGE_SIZE);
        let first = window.start.next_multiple_of(HUGE_PAGE_SIZE);
        for start in (first..window.end).step_by(step).take_while(|start| start + len <= window.end) {
            match Mapping::map(start, len, libc::MAP_FIXED_NOREPLACE) {
                // A kernel that does not know the flag takes the address as a hint.
                Ok(mapping) if mapping.start == start => return Ok(mapping),
                Err(error) if error.raw_os_error() != Some(libc::EEXIST) => return Err(error),
                _ => {}
            }
        }
        Err(io::Error::new(io::ErrorKind::OutOfMemory, "no free range of addresses is large enough"))
    }

    fn map(hint: usize, len: usize, flags: libc::c_int) -> io::Result<Mapping> {
        let len = len.max(1).next_multiple_of(PAGE_SIZE);
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without `MAP_FIXED` a new mapping replaces nothing.
        let start = unsafe { libc::mmap(hint as *mut _, len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Mapping { start: start as usize, len })
    }

    /// The first address.
    #[inline(always)]
    pub fn start(&self) -> usize {
        self.start
    }

    /// The address after the last.
    #[inline(always)]
    pub fn end(&self) -> usize {
        self.start + self.len
    }

    /// Gives the whole pages of `range` back to the system. They read as zero afterwards.
    ///
    /// # Safety
    /// Nothing relies on what the range holds.
    pub unsafe fn release(&self, range: Range<usize>) {
        // SAFETY: the caller gives up the contents.
        unsafe { self.advise(range, libc::MADV_DONTNEED) }
    }

    /// Asks for `range` to be backed by huge pages where the system has them.
    pub fn prefer_huge_pages(&self, range: Range<usize>) {
        // SAFETY: this advice changes no contents.
        unsafe { self.advise(range, libc::MADV_HUGEPAGE) }
    }

    /// Asks for `range` to take memory only a small page at a time.
    pub fn avoid_huge_pages(&self, range: Range<usize>) {
        // SAFETY: this advice changes no contents.
        unsafe { self.advise(range, libc::MADV_NOHUGEPAGE) }
    }

    /// Faults in the pages of `range` with one call, which is cheaper than touching each.
    pub fn populate(&self, range: Range<usize>) {
        // SAFETY: this advice changes no contents.
        unsafe { self.advise(range, libc::MADV_POPULATE_WRITE) }
    }

    /// # Safety
    /// The caller allows what `advice` does to the contents.
    unsafe fn advise(&self, range: Range<usize>, advice: libc::c_int) {
        let (start, end) = (range.start.next_multiple_of(PAGE_SIZE), range.end & !(PAGE_SIZE - 1));
        if start < end {
            assert!(self.start <= start && end <= self.end(), "{range:x?} is outside {self:x?}");
            // SAFETY: the pages are this mapping's. Only hints can fail, and nothing depends on them.
            unsafe { libc::madvise(start as *mut _, end - start, advice) };
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping's own.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_heaps_do_not_overlap() {
        let a = Mapping::within(HEAP_FLOOR..HEAP_CEILING, 64 << 20).unwrap();
        let b = Mapping::within(HEAP_FLOOR..HEAP_CEILING, 64 << 20).unwrap();
        assert!(a.end() <= b.start() || b.end() <= a.start());
        assert!(a.start() >= HEAP_FLOOR && b.end() <= HEAP_CEILING);
    }

    #[test]
    fn released_pages_read_as_zero() {
        let mapping = Mapping::anywhere(2 * PAGE_SIZE).unwrap();
        let byte = (mapping.start() + PAGE_SIZE) as *mut u8;
        // SAFETY: the byte is inside the mapping, which nothing else uses.
        unsafe {
            byte.write_volatile(7);
            mapping.release(mapping.start() + 1..mapping.end());
            assert_eq!(byte.read_volatile(), 0);
        }
    }
}
