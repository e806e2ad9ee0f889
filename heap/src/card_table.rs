//! The collector's side of the write barrier: finding dirty cards, and the objects on them.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use crate::{CARD_CLEAN, CARD_DIRTY, CARD_SHIFT, CARD_SIZE, REFERENCE_SHIFT, SideTable};

/// For each card, whether it is dirty and which object covers its first byte.
pub struct CardTable {
    cards: SideTable<AtomicU8, CARD_SHIFT>,
    starts: SideTable<AtomicU32, CARD_SHIFT>,
}

impl CardTable {
    /// A clean table for `covered`.
    pub fn new(covered: Range<usize>) -> io::Result<CardTable> {
        Ok(CardTable { cards: SideTable::new(covered.clone())?, starts: SideTable::new(covered)? })
    }

    /// What [`mark_card`](crate::mark_card) takes.
    pub fn base(&self) -> usize {
        self.cards.biased_base()
    }

    /// Dirties the card of `address`.
    #[inline(always)]
    pub fn dirty(&self, address: usize) {
        self.cards.at(address).store(CARD_DIRTY, Relaxed);
    }

    /// Whether the card of `address` is dirty.
    pub fn is_dirty(&self, address: usize) -> bool {
        self.cards.at(address).load(Relaxed) == CARD_DIRTY
    }

    /// Cleans the dirty cards that `range` touches, and passes on the first address of each.
    ///
    /// # Safety
    /// No other thread uses these cards meanwhile.
    #[inline]
    pub unsafe fn take_dirty(&self, range: Range<usize>, mut found: impl FnMut(usize)) {
        let first = range.start & !(CARD_SIZE - 1);
        let cards = self.cards.slice(range);
        let mut next = 0;
        loop {
            let rest = &cards[next..];
            // SAFETY: the caller has the cards to itself, so they can be read as plain bytes.
            let bytes = unsafe { std::slice::from_raw_parts(rest.as_ptr().cast::<u8>(), rest.len()) };
            let Some(distance) = memchr::memchr(CARD_DIRTY, bytes) else { return };
            cards[next + distance].store(CARD_CLEAN, Relaxed);
            found(first + (next + distance) * CARD_SIZE);
            next += distance + 1;
        }
    }

    /// Cleans the cards that `range` touches.
    ///
    /// # Safety
    /// No other thread uses these cards meanwhile.
    pub unsafe fn clean(&self, range: Range<usize>) {
        let cards = self.cards.slice(range);
        // SAFETY: atomics may be written through a shared reference, and the caller has these to itself.
        unsafe { cards.as_ptr().cast::<u8>().cast_mut().write_bytes(CARD_CLEAN, cards.len()) };
    }

    /// Notes an object or filler, so that [`CardTable::object_at`] finds it.
    #[inline(always)]
    pub fn record(&self, address: usize, size: usize) {
        let mut card = address.next_multiple_of(CARD_SIZE);
        while card < address + size {
            self.starts.at(card).store((address >> REFERENCE_SHIFT) as u32, Relaxed);
            card += CARD_SIZE;
        }
    }

    /// The recorded object or filler that covers the first byte of a card.
    #[inline(always)]
    pub fn object_at(&self, card: usize) -> usize {
        (self.starts.at(card).load(Relaxed) as usize) << REFERENCE_SHIFT
    }

    /// Covers a gap with a filler, and records it.
    ///
    /// # Safety
    /// `gap` is aligned heap memory that holds no object.
    pub unsafe fn fill(&self, gap: Range<usize>) {
        self.record(gap.start, gap.len());
        // SAFETY: the contracts are the same.
        unsafe { crate::write_filler(gap) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_barrier_dirties_what_the_collector_takes() {
        let table = CardTable::new(1 << 32..(1 << 32) + 8192).unwrap();
        let mut dirty = Vec::new();
        // SAFETY: the range is covered by the table, which only this thread has.
        unsafe {
            crate::mark_cards(table.base(), (1 << 32) + 1020, 8);
            table.take_dirty(1 << 32..(1 << 32) + 8192, |card| dirty.push(card - (1 << 32)));
        }
        assert_eq!(dirty, [512, 1024]);
        assert!(!table.is_dirty((1 << 32) + 512));
    }
}
