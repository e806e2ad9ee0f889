//! One bit for each eight bytes of heap.
//!
//! Marking sets the bits of an object's whole extent. So the gaps between live objects can be read off the bitmap,
//! and a count of bits says how far an object slides, without a look at the heap.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{ALIGNMENT, SideTable};

/// The base-two logarithm of [`BLOCK_SIZE`].
pub const BLOCK_SHIFT: u32 = 9;
/// The bytes of heap that one word of a [`Bitmap`] covers.
pub const BLOCK_SIZE: usize = 1 << BLOCK_SHIFT;

/// The marks of a range of addresses, all clear at first.
pub struct Bitmap {
    words: SideTable<AtomicU64, BLOCK_SHIFT>,
}

#[inline(always)]
fn bit_index(address: usize) -> usize {
    address % BLOCK_SIZE / ALIGNMENT
}

impl Bitmap {
    /// A bitmap for `covered`.
    pub fn new(covered: Range<usize>) -> io::Result<Bitmap> {
        Ok(Bitmap { words: SideTable::new(covered)? })
    }

    /// Faults in the bits of `range` at once.
    pub fn populate(&self, range: Range<usize>) {
        self.words.populate(range);
    }

    /// Whether the word at `address` is marked.
    #[inline(always)]
    pub fn is_marked(&self, address: usize) -> bool {
        self.words.at(address).load(Relaxed) >> bit_index(address) & 1 != 0
    }

    /// Marks `size` bytes, and returns false if the first word was marked already.
    /// `SHARED` says that other threads are marking too.
    #[inline(always)]
    pub fn mark<const SHARED: bool>(&self, address: usize, size: usize) -> bool {
        let first = bit_index(address);
        let end = first + size / ALIGNMENT;
        let bits = (u64::MAX << first) & (u64::MAX >> 64usize.saturating_sub(end));
        if Self::set::<SHARED>(self.words.at(address), bits) >> first & 1 != 0 {
            return false;
        }
        if end > 64 {
            let next_block = (address | (BLOCK_SIZE - 1)) + 1;
            if let [whole @ .., last] = self.words.slice(next_block..address + size) {
                whole.iter().for_each(|word| word.store(u64::MAX, Relaxed));
                Self::set::<SHARED>(last, u64::MAX >> (end.wrapping_neg() % 64));
            }
        }
        true
    }

    #[inline(always)]
    fn set<const SHARED: bool>(word: &AtomicU64, bits: u64) -> u64 {
        if SHARED {
            return word.fetch_or(bits, Relaxed);
        }
        let before = word.load(Relaxed);
        word.store(before | bits, Relaxed);
        before
    }

    /// The marked bytes of the blocks that `range` touches.
    #[inline]
    pub fn marked_in_blocks(&self, range: Range<usize>) -> usize {
        self.words.slice(range).iter().map(|word| word.load(Relaxed).count_ones() as usize).sum::<usize>() * ALIGNMENT
    }

    /// The marked bytes between the start of its block and `address`.
    #[inline(always)]
    pub fn marked_before(&self, address: usize) -> usize {
        (self.words.at(address).load(Relaxed) & !(u64::MAX << bit_index(address))).count_ones() as usize * ALIGNMENT
    }

    /// The first marked address of `range`, or its end.
    #[inline]
    pub fn next_marked(&self, range: Range<usize>) -> usize {
        self.find(range, 0)
    }

    /// The first unmarked address of `range`, or its end.
    #[inline]
    pub fn next_unmarked(&self, range: Range<usize>) -> usize {
        self.find(range, u64::MAX)
    }

    #[inline(always)]
    fn find(&self, range: Range<usize>, invert: u64) -> usize {
        let mut address = range.start;
        while address < range.end {
            let bits = (self.words.at(address).load(Relaxed) ^ invert) >> bit_index(address);
            if bits != 0 {
                return range.end.min(address + bits.trailing_zeros() as usize * ALIGNMENT);
            }
            address = (address | (BLOCK_SIZE - 1)) + 1;
        }
        range.end
    }

    /// The stretches of `range` that are marked, in order.
    pub fn marked_runs(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.runs(range, 0)
    }

    /// The stretches of `range` that are not marked, in order.
    pub fn gaps(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.runs(range, u64::MAX)
    }

    fn runs(&self, mut range: Range<usize>, invert: u64) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.find(range.clone(), invert);
            range.start = self.find(start..range.end, !invert);
            (start < range.end).then_some(start..range.start)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_extent_is_marked_exactly() {
        for start in [0, 8, 496, 504, 512] {
            for size in [8, 16, 504, 512, 520, 1024, 1544] {
                let bitmap = Bitmap::new(0..4096).unwrap();
                assert!(bitmap.mark::<false>(start, size));
                assert!(!bitmap.mark::<true>(start, size));
                assert_eq!(bitmap.marked_runs(0..4096).collect::<Vec<_>>(), vec![start..start + size; 1]);
                assert_eq!(bitmap.marked_in_blocks(0..4096), size);
                assert_eq!(bitmap.gaps(0..4096).last(), Some(start + size..4096));
            }
        }
    }
}
