//! Bump allocation for one loader. Chunks start small, because a program may have thousands of loaders.

use std::alloc::Layout;
use std::ptr::NonNull;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Space;

const FIRST_CHUNK: usize = 1 << 10;
const LARGEST_CHUNK: usize = 64 << 10;
const CHUNK_ALIGNMENT: usize = 64;

pub(crate) struct Arena {
    space: &'static Space,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next: u32,
    end: u32,
    /// The total size of the chunks.
    size: u32,
    /// Bytes outside the arena that count against the limit for as long as it lives.
    charged: u32,
    /// Each chunk's address, with the logarithm of its size in the low bits.
    chunks: SmallVec<[u32; 4]>,
}

impl Arena {
    pub fn new(space: &'static Space) -> Arena {
        Arena { space, state: Mutex::default() }
    }

    /// Zeroed memory below 2 GB.
    pub fn alloc(&self, layout: Layout) -> NonNull<u8> {
        assert!(layout.align() <= CHUNK_ALIGNMENT);
        let mut state = self.state.lock();
        let mut start = (state.next as usize).next_multiple_of(layout.align());
        if start + layout.size() < state.end as usize {
            state.next = (start + layout.size()) as u32;
        } else {
            start = self.alloc_chunk(&mut state, layout.size());
        }
        NonNull::new(start as *mut u8).expect("no chunk lies at address zero")
    }

    #[cold]
    fn alloc_chunk(&self, state: &mut State, bytes: usize) -> usize {
        let size = (state.size as usize / 4).clamp(FIRST_CHUNK, LARGEST_CHUNK).max(bytes).next_power_of_two();
        let start = self.space.take(size);
        state.size += size as u32;
        state.chunks.push(start as u32 | size.ilog2());
        if size - bytes > (state.end - state.next) as usize {
            (state.next, state.end) = ((start + bytes) as u32, (start + size) as u32);
        }
        start
    }

    /// Moves `value` into the arena. It is not dropped with it.
    #[allow(clippy::mut_from_ref, reason = "each call returns fresh memory")]
    pub fn put<T>(&self, value: T) -> &'static mut T {
        let mut place = self.alloc(Layout::new::<T>()).cast::<T>();
        // SAFETY: the memory is fresh, and fits a `T`.
        unsafe {
            place.write(value);
            place.as_mut()
        }
    }

    /// Moves up to `capacity` items into the arena.
    #[allow(clippy::mut_from_ref, reason = "each call returns fresh memory")]
    pub fn collect<T>(&self, capacity: usize, items: impl IntoIterator<Item = T>) -> &'static mut [T] {
        if capacity == 0 {
            return &mut [];
        }
        let start = self.alloc(array::<T>(capacity)).cast::<T>();
        let mut len = 0;
        for item in items.into_iter().take(capacity) {
            // SAFETY: `len` is below the capacity.
            unsafe { start.add(len).write(item) };
            len += 1;
        }
        // SAFETY: the first `len` items were just written.
        unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), len) }
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> &'static [T] {
        self.collect(items.len(), items.iter().copied())
    }

    /// # Safety
    /// Zero bytes are a valid `T`.
    pub unsafe fn zeroed<T>(&self, len: usize) -> &'static [T] {
        // SAFETY: the memory is fresh and zeroed, which the caller says makes valid items.
        unsafe { std::slice::from_raw_parts(self.alloc(array::<T>(len)).cast().as_ptr(), len) }
    }

    /// Counts memory that lies elsewhere against the limit, until the arena is freed.
    pub fn charge(&self, bytes: usize) {
        self.state.lock().charged += bytes as u32;
        self.space.charge(bytes);
    }

    /// # Safety
    /// Nothing uses the arena's memory any more.
    pub unsafe fn free(self) {
        let state = self.state.into_inner();
        self.space.refund(state.charged as usize);
        for chunk in state.chunks.iter().map(|&chunk| chunk as usize) {
            // SAFETY: `alloc_chunk` took this chunk, and the caller gives it up.
            unsafe { self.space.give_back(chunk & !(CHUNK_ALIGNMENT - 1), 1 << (chunk % CHUNK_ALIGNMENT)) };
        }
    }
}

fn array<T>(len: usize) -> Layout {
    Layout::array::<T>(len).expect("class files limit the lengths of tables")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_memory_comes_back_zeroed_and_uncounted() {
        let space = Box::leak(Box::new(Space::new(None).unwrap()));
        for _ in 0..2 {
            let arena = Arena::new(space);
            for len in [0, 1, 700, 5000, 300_000] {
                let start = arena.alloc(array::<u8>(len));
                assert!(start.as_ptr() as usize + len < heap::HEAP_FLOOR);
                // SAFETY: the memory was just allocated.
                let bytes = unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), len) };
                assert!(bytes.iter().all(|&byte| byte == 0));
                bytes.fill(0xff);
            }
            arena.charge(10);
            assert!(space.used() > 305_000);
            // SAFETY: the slices above are gone.
            unsafe { arena.free() };
            assert_eq!(space.used(), 0);
        }
    }
}
