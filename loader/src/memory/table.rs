//! A hash table from 32-bit keys to method-area data, read without a lock.
//!
//! Entries are never removed or changed. A table that fills up is copied to a larger one, and the old one stays in
//! the arena for readers that are still in it.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use parking_lot::Mutex;

use super::{Arena, Low};

const ENTRY_SIZE: u32 = size_of::<AtomicU64>() as u32;
const FIRST_CAPACITY: usize = 4;

pub(crate) trait Key: Copy {
    /// Identifies the key. It is never zero.
    fn bits(self) -> u32;

    /// The offset in bytes of the first entry to probe, before masking.
    #[inline(always)]
    fn probe(bits: u32) -> u32 {
        (u64::from(bits).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }
}

#[repr(C)]
pub(crate) struct Table<K, V: 'static> {
    /// The address of the entries in the low half; in the high half, the mask for offsets into them. An entry has its
    /// key in the low half and its value in the high half.
    entries: AtomicU64,
    len: AtomicU32,
    writer: Mutex<()>,
    types: PhantomData<(K, &'static V)>,
}

impl<K: Key, V> Table<K, V> {
    /// `zero` stands in for the entries until there are some, so that no reader needs to test for that.
    pub fn new(zero: Low<AtomicU64>) -> Self {
        let entries = AtomicU64::new(zero.address().into());
        Table { entries, len: AtomicU32::new(0), writer: Mutex::new(()), types: PhantomData }
    }

    #[inline(always)]
    pub fn get(&self, key: K) -> Option<&'static V> {
        Self::value(Self::find(self.entries.load(Acquire), key.bits()).1)
    }

    /// Adds the entry unless the key has one, and returns the key's value.
    pub fn insert(&self, arena: &Arena, key: K, value: &'static V) -> &'static V {
        let _writer = self.writer.lock();
        if let Some(existing) = self.get(key) {
            return existing;
        }
        let len = self.len.fetch_add(1, Relaxed) as usize + 1;
        let old = Self::slots(self.entries.load(Relaxed));
        if 3 * len > 2 * old.len() {
            // SAFETY: zero is a valid atomic.
            let new: &[AtomicU64] = unsafe { arena.zeroed((2 * old.len()).max(FIRST_CAPACITY)) };
            let entries = new.as_ptr() as u64 | ((new.len() as u64 - 1) * u64::from(ENTRY_SIZE)) << 32;
            for entry in old.iter().map(|slot| slot.load(Relaxed)).filter(|&entry| entry != 0) {
                Self::find(entries, entry as u32).0.store(entry, Relaxed);
            }
            self.entries.store(entries, Release);
        }
        let entry = u64::from(key.bits()) | u64::from(Low::new(value).address()) << 32;
        Self::find(self.entries.load(Relaxed), key.bits()).0.store(entry, Release);
        value
    }

    pub fn values(&self) -> impl Iterator<Item = &'static V> + use<K, V> {
        Self::slots(self.entries.load(Acquire)).iter().filter_map(|slot| Self::value(slot.load(Acquire)))
    }

    /// The slot that has `key` or else the free one where it belongs, and what that slot holds.
    #[inline(always)]
    fn find(entries: u64, key: u32) -> (&'static AtomicU64, u64) {
        let (start, mask) = (entries as u32 as usize, (entries >> 32) as u32);
        let mut offset = K::probe(key);
        loop {
            // SAFETY: the mask keeps the offset aligned and within the entries.
            let slot = unsafe { &*((start + (offset & mask) as usize) as *const AtomicU64) };
            let entry = slot.load(Acquire);
            if entry as u32 == key || entry == 0 {
                return (slot, entry);
            }
            offset = offset.wrapping_add(ENTRY_SIZE);
        }
    }

    fn slots(entries: u64) -> &'static [AtomicU64] {
        let len = (entries >> 32) as usize / ENTRY_SIZE as usize + 1;
        // SAFETY: `new` and `insert` store the address and mask of that many slots.
        unsafe { std::slice::from_raw_parts(entries as u32 as usize as *const AtomicU64, len) }
    }

    #[inline(always)]
    fn value(entry: u64) -> Option<&'static V> {
        // SAFETY: `insert` puts the address of a `&'static V` in the high half.
        unsafe { Low::at((entry >> 32) as u32) }.map(Low::get)
    }
}
