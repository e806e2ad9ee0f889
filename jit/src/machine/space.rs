//! The memory that holds machine code. It is mapped twice: once to be run, and once to be written.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use super::{Code, Stub};

const SIZE: usize = 256 << 20;
/// Code takes whole granules, so that an address leads straight to its [`Code`].
const GRANULE: usize = 128;
const PAGE: usize = 4096;

static SPACE: OnceLock<Option<Space>> = OnceLock::new();

pub struct Space {
    executable: usize,
    writable: usize,
    owners: &'static [AtomicPtr<Code>],
    /// Offsets, with the untouched rest of the space last.
    free: Mutex<Vec<Range<usize>>>,
}

/// A part of the space, which is given back when it is dropped.
pub struct Extent {
    space: &'static Space,
    offsets: Range<usize>,
}

impl Extent {
    #[inline]
    pub fn start(&self) -> usize {
        self.space.executable + self.offsets.start
    }

    /// Writes code, with the distance to a stub at each of the `relocations`.
    pub fn fill(&mut self, mut bytes: Vec<u8>, relocations: &[(u32, Stub)]) {
        assert!(bytes.len() <= self.offsets.len());
        for &(place, stub) in relocations {
            let (place, veneer) = (place as usize, stub as usize * size_of_val(&stub.veneer()));
            let distance = veneer as i32 - (self.offsets.start + place + 4) as i32;
            bytes[place..place + 4].copy_from_slice(&distance.to_le_bytes());
        }
        self.space.write(self.offsets.start, &bytes);
    }

    /// Makes [`Space::find`] give `code` for the addresses in this extent, which it owns.
    pub fn assign(&self, code: &'static Code) {
        self.set_owner(std::ptr::from_ref(code).cast_mut());
    }

    fn set_owner(&self, code: *mut Code) {
        let granules = self.offsets.start / GRANULE..self.offsets.end / GRANULE;
        self.space.owners[granules].iter().for_each(|owner| owner.store(code, Release));
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        self.set_owner(null_mut());
        let mut free = self.space.free.lock();
        let index = free.partition_point(|gap| gap.start < self.offsets.start);
        free.insert(index, self.offsets.clone());
        free.retain(|gap| !gap.is_empty());
        free.dedup_by(|later, earlier| {
            let touches = earlier.end == later.start;
            earlier.end = if touches { later.end } else { earlier.end };
            touches
        });
    }
}

impl Space {
    /// The process's space, unless the system refuses it.
    pub fn get() -> Option<&'static Space> {
        SPACE.get_or_init(Space::map).as_ref()
    }

    fn map() -> Option<Space> {
        let mapped = |address: *mut libc::c_void| (address != libc::MAP_FAILED).then_some(address);
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
        let granules = SIZE / GRANULE;
        // SAFETY: these are new mappings, which are never unmapped. Remapping no bytes of a shared mapping makes a
        // second view of it. Zeroed memory is a table of null pointers.
        let space = unsafe {
            let writable = mapped(libc::mmap(null_mut(), SIZE, access, flags | libc::MAP_SHARED, -1, 0))?;
            let executable = mapped(libc::mremap(writable, 0, SIZE, libc::MREMAP_MAYMOVE))?;
            (libc::mprotect(executable, SIZE, libc::PROT_READ | libc::PROT_EXEC) == 0).then_some(())?;
            let table = mapped(libc::mmap(null_mut(), 8 * granules, access, flags | libc::MAP_PRIVATE, -1, 0))?;
            let owners = std::slice::from_raw_parts(table.cast(), granules);
            let free = Mutex::new(Vec::from_iter(std::iter::once(GRANULE..SIZE)));
            Space { executable: executable as usize, writable: writable as usize, owners, free }
        };
        space.write(0, Stub::ALL.map(Stub::veneer).as_flattened());
        Some(space)
    }

    fn write(&self, offset: usize, bytes: &[u8]) {
        let (start, end) = (offset / PAGE * PAGE, (offset + bytes.len()) / PAGE * PAGE);
        // SAFETY: the range is in the space, and no code runs there. Dropping a shared page from one view keeps its
        // contents, and keeps it from counting twice as resident.
        unsafe {
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), (self.writable + offset) as *mut u8, bytes.len());
            if end > start {
                libc::madvise((self.writable + start) as *mut libc::c_void, end - start, libc::MADV_DONTNEED);
            }
        }
    }

    /// Takes room for `size` bytes, unless the space is full.
    pub fn take(&'static self, size: usize) -> Option<Extent> {
        let (mut free, size) = (self.free.lock(), size.next_multiple_of(GRANULE));
        let gap = free.iter_mut().find(|gap| gap.len() >= size)?;
        gap.start += size;
        Some(Extent { space: self, offsets: gap.start - size..gap.start })
    }

    /// The code that a call with this return address is in.
    #[inline]
    pub fn find(return_address: usize) -> Option<&'static Code> {
        let space = SPACE.get()?.as_ref()?;
        let owner = space.owners.get(return_address.wrapping_sub(space.executable + 1) / GRANULE)?;
        // SAFETY: code is not freed while it is on a stack, which is where return addresses come from.
        unsafe { owner.load(Acquire).as_ref() }
    }
}
