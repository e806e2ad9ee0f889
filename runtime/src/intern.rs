//! The table of interned strings. It does not keep them alive.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use heap::Root;
use loader::Symbol;
use parking_lot::Mutex;

use crate::string::Text;
use crate::{Handle, Mutator, Ref, Result, vm};

/// Unused while its hash is 0. Once its string has died it is skipped, until the table is next rebuilt.
#[derive(Default)]
struct Entry {
    hash: u32,
    string: Root,
}

/// An open-addressed table, locked only by running threads and never across a safepoint.
#[derive(Default)]
struct Entries {
    slots: Vec<Entry>,
    used: usize,
}

impl Entries {
    fn probe(&self, hash: u32) -> impl Iterator<Item = usize> + use<> {
        let size = self.slots.len();
        (0..size).map(move |step| (hash as usize + step) & (size - 1))
    }

    fn find<'gc>(&self, m: &'gc Mutator, hash: u32, text: &Text<'_>) -> Option<Ref<'gc>> {
        let run = self.probe(hash).map(|index| &self.slots[index]).take_while(|entry| entry.hash != 0);
        run.filter(|entry| entry.hash == hash)
            .filter_map(|entry| m.read_root(&entry.string))
            .find(|string| string.text() == *text)
    }

    fn insert(&mut self, entry: Entry) {
        if 4 * self.used >= 3 * self.slots.len() {
            self.rebuild();
        }
        let index = self.probe(entry.hash).find(|&index| self.slots[index].hash == 0).expect("the table is never full");
        self.slots[index] = entry;
        self.used += 1;
    }

    fn rebuild(&mut self) {
        let mut live = std::mem::take(&mut self.slots);
        live.retain(|entry| !entry.string.is_null());
        self.slots.resize_with((2 * live.len()).max(2048).next_power_of_two(), Entry::default);
        self.used = 0;
        live.into_iter().for_each(|entry| self.insert(entry));
    }
}

#[derive(Default)]
pub(crate) struct StringTable(Mutex<Entries>);

impl StringTable {
    pub(crate) fn for_each_root(&self, visit: &mut dyn FnMut(*mut u32)) {
        self.0
            .lock()
            .slots
            .iter()
            .filter(|entry| !entry.string.is_null())
            .for_each(|entry| visit(entry.string.as_ptr()));
    }
}

fn hash_of(text: &Text<'_>) -> u32 {
    FixedState::default().hash_one(text) as u32 | 1 << 31
}

impl Mutator {
    /// `String.intern`.
    pub fn intern(&mut self, string: Handle) -> Result<Handle> {
        let object = self.get(string);
        let text = object.text();
        let hash = hash_of(&text);
        let mut entries = vm().strings.0.lock();
        if let Some(found) = entries.find(self, hash, &text) {
            return Ok(self.root(found));
        }
        entries.insert(Entry { hash, string: Root::new(Some(object.raw())) });
        Ok(string)
    }

    /// Whether this very string is in the table.
    pub(crate) fn is_interned(&self, string: Ref<'_>) -> bool {
        let text = string.text();
        vm().strings.0.lock().find(self, hash_of(&text), &text) == Some(string)
    }

    /// The interned string with a symbol's text.
    pub fn intern_symbol(&mut self, symbol: Symbol) -> Result<Handle> {
        self.intern_modified_utf8(symbol.as_bytes())
    }

    /// The interned string with this text.
    pub fn intern_modified_utf8(&mut self, bytes: &[u8]) -> Result<Handle> {
        let text = Text::from_modified_utf8(bytes);
        if let Some(found) = vm().strings.0.lock().find(self, hash_of(&text), &text) {
            return Ok(self.root(found));
        }
        let string = self.new_string_from(&text)?;
        self.intern(string)
    }
}
