//! The monitors that one stack holds.

use heap::ObjRef;

/// One entry for each time that a monitor was entered, oldest first.
///
/// An entry has the object in its low half, and [`LockList::NESTED`] if an older entry has the same object. There is
/// a zero entry below the first, so `top[-1]` can always be read.
#[repr(C)]
pub struct LockList {
    /// The first free entry.
    pub top: *mut u64,
    /// The end of the room for entries.
    pub end: *mut u64,
    storage: Vec<u64>,
}

impl LockList {
    /// Marks an entry whose removal leaves the monitor held.
    pub const NESTED: u64 = 1 << 32;

    pub(crate) fn new() -> LockList {
        LockList::holding(&[], 8)
    }

    fn holding(entries: &[u64], capacity: usize) -> LockList {
        let mut storage = vec![0; 1 + capacity];
        storage[1..=entries.len()].copy_from_slice(entries);
        let first = storage.as_mut_ptr().wrapping_add(1);
        LockList { top: first.wrapping_add(entries.len()), end: first.wrapping_add(capacity), storage }
    }

    fn first(&self) -> *mut u64 {
        self.end.wrapping_sub(self.storage.len() - 1)
    }

    fn entries(&self) -> &[u64] {
        // SAFETY: `top` stays between the first entry and `end`, all in `storage`.
        unsafe { std::slice::from_raw_parts(self.first(), self.top.offset_from_unsigned(self.first())) }
    }

    /// The objects whose monitors are held, oldest first, each once.
    pub fn objects(&self) -> impl DoubleEndedIterator<Item = ObjRef> {
        self.entries()
            .iter()
            .filter(|&&entry| entry & Self::NESTED == 0)
            .filter_map(|&entry| ObjRef::from_raw(entry as u32))
    }

    /// The object of each entry, oldest first.
    pub fn entered(&self) -> impl Iterator<Item = ObjRef> {
        self.entries().iter().filter_map(|&entry| ObjRef::from_raw(entry as u32))
    }

    /// Whether `object`'s monitor is held.
    pub fn contains(&self, object: ObjRef) -> bool {
        self.entries().iter().rev().any(|&entry| entry as u32 == object.raw())
    }

    #[inline(always)]
    pub(crate) fn newest(&self) -> u64 {
        // SAFETY: there is a zero entry below the first.
        unsafe { self.top.sub(1).read() }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, entry: u64) {
        if self.top == self.end {
            self.grow();
        }
        // SAFETY: `top` is now below `end`.
        unsafe { self.top.write(entry) };
        self.top = self.top.wrapping_add(1);
    }

    #[cold]
    fn grow(&mut self) {
        *self = LockList::holding(self.entries(), 2 * self.entries().len());
    }

    /// Removes the newest entry for `object`.
    pub(super) fn remove(&mut self, object: ObjRef) -> Option<u64> {
        let entries = self.entries();
        let index = entries.iter().rposition(|&entry| entry as u32 == object.raw())?;
        let (entry, newer) = (entries[index], entries.len() - index - 1);
        // SAFETY: `index` and the `newer` entries after it are below `top`.
        unsafe { self.first().add(index).copy_from(self.first().add(index + 1), newer) };
        self.top = self.top.wrapping_sub(1);
        Some(entry)
    }

    pub(crate) fn for_each_root(&self, visit: &mut dyn FnMut(*mut u32)) {
        (0..self.entries().len()).for_each(|index| visit(self.first().wrapping_add(index).cast()));
    }
}
