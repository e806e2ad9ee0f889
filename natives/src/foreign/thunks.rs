//! Small C functions made at run time, each of which carries one pointer.
//!
//! A page of identical code is written once, before it becomes executable. Each thunk finds its pointer at the same
//! offset in the page after, which is never executable.

use heap::PAGE_SIZE;
use parking_lot::Mutex;

use super::registers;

/// The addresses of the thunks that are not in use.
static FREE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn data(thunk: usize) -> *mut [usize; 2] {
    (thunk + PAGE_SIZE) as *mut _
}

fn map_page(free: &mut Vec<usize>) -> Option<()> {
    let code = registers::thunk(PAGE_SIZE as u32);
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: only the new mapping is written and protected.
    unsafe {
        let start = Some(libc::mmap(std::ptr::null_mut(), 2 * PAGE_SIZE, access, flags, -1, 0))
            .filter(|&start| start != libc::MAP_FAILED)?;
        std::slice::from_raw_parts_mut(start.cast(), PAGE_SIZE / code.len()).fill(code);
        if libc::mprotect(start, PAGE_SIZE, libc::PROT_READ | libc::PROT_EXEC) != 0 {
            libc::munmap(start, 2 * PAGE_SIZE);
            return None;
        }
        free.extend((start as usize..).step_by(code.len()).take(PAGE_SIZE / code.len()));
    }
    Some(())
}

/// A function that goes to [`registers::receive`] with `pointer`, unless the system refuses the memory.
pub(super) fn allocate(pointer: usize) -> Option<usize> {
    let mut free = FREE.lock();
    if free.is_empty() {
        map_page(&mut free)?;
    }
    // SAFETY: an unused thunk's data is writable, and nothing reads it.
    free.pop().inspect(|&thunk| unsafe { data(thunk).write([pointer, registers::receive as *const () as usize]) })
}

/// Frees a thunk, and returns its pointer.
///
/// # Safety
/// `thunk` came from [`allocate`], and is not used again.
pub(super) unsafe fn free(thunk: usize) -> usize {
    // SAFETY: the caller owns the thunk.
    let [pointer, _] = unsafe { data(thunk).replace([0; 2]) };
    FREE.lock().push(thunk);
    pointer
}
