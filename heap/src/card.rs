//! The write barrier: one byte for each 512 bytes of heap records that a reference was stored there.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// The base-two logarithm of [`CARD_SIZE`].
pub const CARD_SHIFT: u32 = 9;
/// The bytes of heap that one card covers.
pub const CARD_SIZE: usize = 1 << CARD_SHIFT;
/// A card that no store has touched. It is zero so that a table's untouched pages take no memory.
pub const CARD_CLEAN: u8 = 0;
/// What the barrier writes.
pub const CARD_DIRTY: u8 = 1;

/// Records a reference store. It follows every store into the heap, but for those that fill in an object just taken
/// from a [`Tlab`](crate::Tlab).
///
/// # Safety
/// `card_base` is that of the heap that holds `slot_address`.
#[inline(always)]
pub unsafe fn mark_card(card_base: usize, slot_address: usize) {
    // SAFETY: the table covers the whole heap. The store is atomic because threads share cards.
    unsafe { AtomicU8::from_ptr(card_base.wrapping_add(slot_address >> CARD_SHIFT) as *mut u8) }
        .store(CARD_DIRTY, Relaxed);
}

/// Records reference stores to all of `start..start + bytes`.
///
/// # Safety
/// `card_base` is that of the heap that holds the range.
#[inline]
pub unsafe fn mark_cards(card_base: usize, start: usize, bytes: usize) {
    if bytes == 0 {
        return;
    }
    for card in start >> CARD_SHIFT..=(start + bytes - 1) >> CARD_SHIFT {
        // SAFETY: the card covers part of the range.
        unsafe { mark_card(card_base, card << CARD_SHIFT) };
    }
}
