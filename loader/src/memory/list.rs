//! A loader's roots: slots that never move, in blocks of growing size.

use heap::Root;
use parking_lot::Mutex;

use super::{Arena, Low, LowSlice};

const FIRST_BLOCK: usize = 4;
const LARGEST_BLOCK: usize = 1024;

#[derive(Default)]
pub(crate) struct RootList(Mutex<Head>);

#[derive(Clone, Copy, Default)]
struct Head {
    newest: Option<Low<Block>>,
    /// How many slots of the newest block are taken.
    taken: u32,
}

struct Block {
    roots: LowSlice<Root>,
    older: Option<Low<Block>>,
}

impl RootList {
    /// A slot that holds null.
    pub fn add(&self, arena: &Arena) -> &'static Root {
        let mut head = self.0.lock();
        let mut roots = head.newest.map_or(&[][..], |block| block.get().roots.get());
        if head.taken as usize == roots.len() {
            // SAFETY: a zero root is a null one.
            roots = unsafe { arena.zeroed((2 * roots.len()).clamp(FIRST_BLOCK, LARGEST_BLOCK)) };
            let block = arena.put(Block { roots: LowSlice::new(roots), older: head.newest });
            *head = Head { newest: Some(Low::new(block)), taken: 0 };
        }
        head.taken += 1;
        &roots[head.taken as usize - 1]
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Root> + use<> {
        let newest = self.0.lock().newest;
        std::iter::successors(newest, |block| block.get().older).flat_map(|block| block.get().roots.get())
    }
}
