//! The memory of continuations' stacks.
//!
//! Each has one block of address space: an OS stack that grows down, its [`Mutator`], and a Java stack that grows up.
//! What a shallow thread touches is therefore two neighbouring pages. There are no guard pages, of which Linux allows
//! too few; the limits in the mutator do their job. Blocks are never unmapped, so a stale pointer to a mutator can
//! still be used to raise its poll flag.

use std::ptr::NonNull;

use heap::PAGE_SIZE;
use parking_lot::Mutex;

use crate::stack::{java_extent, native_size};
use crate::{Mutator, WeakGlobal, vm};

/// How many blocks are mapped at a time.
const BATCH: usize = 64;
/// How many unused blocks keep their pages.
const MOST_WARM: usize = 256;
/// How much of the two busy pages is OS stack.
const NATIVE_SHARE: usize = 3840;

/// The place of a mutator, between its two stacks.
#[derive(Clone, Copy)]
pub(super) struct Block(pub(super) NonNull<Mutator>);

// SAFETY: a block in the pool is unused memory, and one in the register is touched only under the pool's lock.
unsafe impl Send for Block {}

impl Block {
    /// The bytes below and above the start of the mutator.
    fn extent() -> (usize, usize) {
        let size = vm().options.default_stack_size();
        let below = native_size(size).next_multiple_of(PAGE_SIZE) + NATIVE_SHARE;
        (below, (below + size_of::<Mutator>() + java_extent(size)).next_multiple_of(PAGE_SIZE) - below)
    }

    /// The lowest address of the OS stack.
    pub(super) fn start(self) -> *mut u8 {
        self.native_top().wrapping_sub(Block::extent().0)
    }

    pub(super) fn native_top(self) -> *mut u8 {
        self.0.as_ptr().cast()
    }

    pub(super) fn java_base(self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }
}

struct Pool {
    warm: Vec<Block>,
    cold: Vec<Block>,
    /// The stacks that have yielded and not yet ended, each with the `StackChunk` that keeps it alive.
    register: Vec<(Block, WeakGlobal)>,
    /// How long the register may grow before it is searched for stacks that nothing can resume.
    next_sweep: usize,
}

static POOL: Mutex<Pool> =
    Mutex::new(Pool { warm: Vec::new(), cold: Vec::new(), register: Vec::new(), next_sweep: BATCH });

impl Pool {
    fn map_batch(&mut self) -> Option<()> {
        let (below, above) = Block::extent();
        let length = BATCH * (below + above);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: this maps new memory, and changes none.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        // SAFETY: it is the mapping just made. A huge page for each stack would be nearly all waste.
        unsafe { libc::madvise(start, length, libc::MADV_NOHUGEPAGE) };
        let places = (0..BATCH).map(|index| start.wrapping_byte_add(index * (below + above) + below));
        self.cold.extend(places.filter_map(|place| NonNull::new(place.cast())).map(Block));
        Some(())
    }

    /// Takes a block out of the register, if it is there, and drops its mutator.
    unsafe fn forget(&mut self, block: Block) {
        // SAFETY: the caller owns the block. The positions in other mutators are used only under the pool's lock.
        unsafe {
            if let Some(position) = (*block.0.as_ptr()).link.position {
                self.register.swap_remove(position);
                if let Some((moved, _)) = self.register.get(position) {
                    (*moved.0.as_ptr()).link.position = Some(position);
                }
            }
            block.0.drop_in_place();
        }
    }

    fn sweep(&mut self, m: &Mutator) {
        for position in (0..self.register.len()).rev() {
            let (block, chunk) = &self.register[position];
            if chunk.get(m).is_none() {
                let block = *block;
                // SAFETY: only its continuation could resume the stack, and that has been collected.
                unsafe { self.forget(block) };
                self.warm.push(block);
            }
        }
        self.next_sweep = (2 * self.register.len()).max(BATCH);
    }
}

/// An unused block, unless the system has no more address space.
pub(super) fn acquire(m: &Mutator) -> Option<Block> {
    let mut pool = POOL.lock();
    if pool.warm.is_empty() && pool.register.len() >= pool.next_sweep {
        pool.sweep(m);
    }
    if pool.warm.is_empty() && pool.cold.is_empty() {
        pool.map_batch()?;
    }
    pool.warm.pop().or_else(|| pool.cold.pop())
}

/// Gives back the block of a continuation that has ended.
///
/// # Safety
///
/// It holds a mutator, which nothing will use again.
pub(super) unsafe fn release(block: Block) {
    let mut pool = POOL.lock();
    // SAFETY: the caller's promise is the same.
    unsafe { pool.forget(block) };
    if pool.warm.len() < MOST_WARM {
        return pool.warm.push(block);
    }
    drop(pool);
    let (below, above) = Block::extent();
    // SAFETY: the block is this thread's until it is pushed below, and its contents are dead.
    unsafe { libc::madvise(block.start().cast(), below + above, libc::MADV_DONTNEED) };
    POOL.lock().cold.push(block);
}

/// Notes that the running stack `m` lasts no longer than `chunk`.
pub(super) fn register(m: &mut Mutator, chunk: WeakGlobal) {
    let mut pool = POOL.lock();
    m.link.position = Some(pool.register.len());
    pool.register.push((Block(NonNull::from(m)), chunk));
}

/// Reports the stacks that have yielded and are not mounted.
///
/// # Safety
///
/// The world is stopped.
pub(crate) unsafe fn for_each_parked(visit: &mut dyn FnMut(&Mutator)) {
    // SAFETY: a registered block holds a mutator, and no thread is running it.
    let stacks = |pool: &Pool| pool.register.iter().map(|(block, _)| unsafe { block.0.as_ref() }).collect::<Vec<_>>();
    let stacks = stacks(&POOL.lock());
    stacks.into_iter().filter(|stack| stack.link.parent.is_null()).for_each(visit);
}
