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

    fn granules(&self, code: &Code) -> &[AtomicPtr<Code>] {
        &self.owners[(code.start - self.executable) / GRANULE..][..code.size.div_ceil(GRANULE)]
    }

    /// Gives `bytes` a place, which `describe` is told. `None` if the space is full.
    pub fn install(
        &self,
        mut bytes: Vec<u8>,
        relocations: &[(u32, Stub)],
        describe: impl FnOnce(usize) -> Code,
    ) -> Option<&'static Code> {
        let (mut free, size) = (self.free.lock(), bytes.len().next_multiple_of(GRANULE));
        let gap = free.iter_mut().find(|gap| gap.len() >= size)?;
        let offset = gap.start;
        gap.start += size;
        for &(place, stub) in relocations {
            let (place, veneer) = (place as usize, stub as usize * size_of_val(&stub.veneer()));
            let distance = veneer as i32 - (offset + place + 4) as i32;
            bytes[place..place + 4].copy_from_slice(&distance.to_le_bytes());
        }
        self.write(offset, &bytes);
        let code = Box::into_raw(Box::new(describe(self.executable + offset)));
        // SAFETY: it was just made, and lives until it is released.
        let shared = unsafe { &*code };
        self.granules(shared).iter().for_each(|owner| owner.store(code, Release));
        Some(shared)
    }

    /// Frees code, and its description.
    ///
    /// # Safety
    ///
    /// It came from [`Space::install`], is on no stack, and is not used again.
    pub unsafe fn release(&self, code: *const Code) {
        // SAFETY: by the caller's promise this is the box that `install` made.
        let code = unsafe { Box::from_raw(code.cast_mut()) };
        self.granules(&code).iter().for_each(|owner| owner.store(null_mut(), Release));
        let offset = code.start - self.executable;
        let mut free = self.free.lock();
        let index = free.partition_point(|gap| gap.start < offset);
        free.insert(index, offset..offset + code.size.next_multiple_of(GRANULE));
        free.retain(|gap| !gap.is_empty());
        free.dedup_by(|later, earlier| {
            let touches = earlier.end == later.start;
            earlier.end = if touches { later.end } else { earlier.end };
            touches
        });
    }

    /// The code that a call with this return address is in.
    #[inline]
    pub fn find(return_address: usize) -> Option<&'static Code> {
        let space = SPACE.get()?.as_ref()?;
        let owner = space.owners.get(return_address.wrapping_sub(space.executable + 1) / GRANULE)?;
        // SAFETY: code is not released while it is on a stack, which is where return addresses come from.
        unsafe { owner.load(Acquire).as_ref() }
    }
}
