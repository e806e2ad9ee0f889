//! A set of small numbers.

use smallvec::{SmallVec, smallvec};

/// Sets that are combined must have been made with the same capacity.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct BitSet(SmallVec<[u64; 2]>);

impl BitSet {
    pub fn new(capacity: usize) -> BitSet {
        BitSet(smallvec![0; capacity.div_ceil(64)])
    }

    pub fn contains(&self, bit: usize) -> bool {
        self.0[bit / 64] >> (bit % 64) & 1 != 0
    }

    /// Whether the number is new.
    pub fn insert(&mut self, bit: usize) -> bool {
        let is_new = !self.contains(bit);
        self.0[bit / 64] |= 1 << (bit % 64);
        is_new
    }

    pub fn remove(&mut self, bit: usize) {
        self.0[bit / 64] &= !(1 << (bit % 64));
    }

    pub fn union(&mut self, other: &BitSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn intersect(&mut self, other: &BitSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    pub fn subtract(&mut self, other: &BitSet) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let non_zero = |word: u64| (word != 0).then_some(word);
            std::iter::successors(non_zero(word), move |word| non_zero(word & (word - 1)))
                .map(move |word| index * 64 + word.trailing_zeros() as usize)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iterates_in_order_across_words() {
        let mut set = BitSet::new(200);
        for bit in [199, 0, 64, 63, 5] {
            assert!(set.insert(bit));
        }
        assert!(!set.insert(64));
        set.remove(5);
        assert_eq!(set.iter().collect::<Vec<_>>(), [0, 63, 64, 199]);
    }
}
