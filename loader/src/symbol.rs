//! Interned names and descriptors. Symbols are shared by all loaders and never freed.

use std::alloc::Layout;
use std::fmt;
use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering::*};

use classfile::mutf8;
use foldhash::fast::RandomState;
use parking_lot::Mutex;

use crate::memory::{Arena, AtomicLow, Key, LowSlice, Space};

const FIRST_CAPACITY: usize = 1 << 13;

/// Interned modified UTF-8. Two symbols of one method area are equal if their text is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Symbol(NonZeroU32);

/// What precedes a symbol's text.
#[repr(C)]
struct Header {
    hash: u32,
    len: u32,
}

impl Symbol {
    /// The text.
    #[inline(always)]
    pub fn as_bytes(self) -> &'static [u8] {
        let text = self.address() as usize + size_of::<Header>();
        // SAFETY: `SymbolTable::add` wrote that many bytes after the header.
        unsafe { std::slice::from_raw_parts(text as *const u8, self.header().len as usize) }
    }

    /// The text, with lone surrogates replaced.
    pub fn to_str(self) -> std::borrow::Cow<'static, str> {
        mutf8::to_str_lossy(self.as_bytes())
    }

    /// The text with dots for slashes, as messages name classes and packages.
    pub fn dotted(self) -> String {
        self.to_str().replace('/', ".")
    }

    /// Where the symbol lies in the method area.
    #[inline(always)]
    pub fn address(self) -> u32 {
        self.0.get()
    }

    /// The inverse of [`address`](Self::address); zero gives `None`.
    ///
    /// # Safety
    /// `address` is zero or came from that method.
    #[inline(always)]
    pub unsafe fn from_address(address: u32) -> Option<Symbol> {
        NonZeroU32::new(address).map(Symbol)
    }

    #[inline(always)]
    fn header(self) -> &'static Header {
        // SAFETY: a symbol is the address of a header that is never freed.
        unsafe { &*(self.address() as usize as *const Header) }
    }
}

impl Key for Symbol {
    #[inline(always)]
    fn bits(self) -> u32 {
        self.address()
    }
}

impl AsRef<[u8]> for Symbol {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl PartialEq<&str> for Symbol {
    #[inline]
    fn eq(&self, text: &&str) -> bool {
        self.as_bytes() == text.as_bytes()
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_str())
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str().fmt(f)
    }
}

/// A symbol that is worked out on first use.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct LazySymbol(AtomicU32);

impl LazySymbol {
    pub fn new(symbol: Symbol) -> LazySymbol {
        LazySymbol(AtomicU32::new(symbol.address()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Symbol> {
        NonZeroU32::new(self.0.load(Acquire)).map(Symbol)
    }

    /// Threads may race here, so `make` must always give the same symbol.
    #[inline(always)]
    pub fn get_or(&self, make: impl FnOnce() -> Symbol) -> Symbol {
        self.get().unwrap_or_else(|| self.fill(make))
    }

    #[cold]
    fn fill(&self, make: impl FnOnce() -> Symbol) -> Symbol {
        let symbol = make();
        self.0.store(symbol.address(), Release);
        symbol
    }
}

/// An open-addressed set of symbols, read without a lock.
pub(crate) struct SymbolTable {
    slots: AtomicLow<LowSlice<LazySymbol>>,
    hasher: RandomState,
    /// The number of symbols. Writers hold this lock.
    len: Mutex<usize>,
    arena: Arena,
}

impl SymbolTable {
    pub fn new(space: &'static Space) -> SymbolTable {
        let (slots, hasher, len) = Default::default();
        let table = SymbolTable { slots, hasher, len, arena: Arena::new(space) };
        table.grow();
        table
    }

    pub fn lookup(&self, text: &[u8]) -> Option<Symbol> {
        self.find(text, self.hash(text)).ok()
    }

    pub fn intern(&self, text: &[u8]) -> Symbol {
        let hash = self.hash(text);
        self.find(text, hash).unwrap_or_else(|_| self.add(text, hash))
    }

    #[inline]
    fn hash(&self, text: &[u8]) -> u32 {
        self.hasher.hash_one(text) as u32
    }

    #[inline]
    fn slots(&self) -> &'static [LazySymbol] {
        self.slots.get().map_or(&[], |slots| slots.get())
    }

    /// The symbol, or else the free slot where it belongs.
    #[inline]
    fn find(&self, text: &[u8], hash: u32) -> Result<Symbol, &'static LazySymbol> {
        probe(self.slots(), hash, |symbol| symbol.header().hash == hash && symbol.as_bytes() == text)
    }

    fn add(&self, text: &[u8], hash: u32) -> Symbol {
        let mut len = self.len.lock();
        if 2 * *len >= self.slots().len() {
            self.grow();
        }
        self.find(text, hash).unwrap_or_else(|slot| {
            let layout = Layout::from_size_align(size_of::<Header>() + text.len(), align_of::<Header>());
            let header = self.arena.alloc(layout.expect("the text is in memory")).cast::<Header>();
            // SAFETY: the memory is fresh, with room for the header and the text.
            unsafe {
                header.write(Header { hash, len: text.len() as u32 });
                header.add(1).cast::<u8>().as_ptr().copy_from_nonoverlapping(text.as_ptr(), text.len());
            }
            *len += 1;
            let symbol = Symbol(NonZeroU32::new(header.as_ptr() as u32).expect("arenas lie below 2 GB"));
            slot.0.store(symbol.address(), Release);
            symbol
        })
    }

    #[cold]
    fn grow(&self) {
        let old = self.slots();
        // SAFETY: a zero slot is an empty one.
        let new = unsafe { self.arena.zeroed((4 * old.len()).max(FIRST_CAPACITY)) };
        for symbol in old.iter().filter_map(LazySymbol::get) {
            if let Err(slot) = probe(new, symbol.header().hash, |_| false) {
                slot.0.store(symbol.address(), Relaxed);
            }
        }
        self.slots.set(self.arena.put(LowSlice::new(new)));
    }
}

#[inline(always)]
fn probe(slots: &[LazySymbol], hash: u32, matches: impl Fn(Symbol) -> bool) -> Result<Symbol, &LazySymbol> {
    let mut index = hash as usize;
    loop {
        let slot = &slots[index & (slots.len() - 1)];
        match slot.get() {
            None => return Err(slot),
            Some(symbol) if matches(symbol) => return Ok(symbol),
            Some(_) => index += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_threads_agree_while_the_table_grows() {
        let table = SymbolTable::new(Box::leak(Box::new(Space::new(None).unwrap())));
        let intern_all = || (0..40_000).map(|n| table.intern(format!("name{n}").as_bytes())).collect::<Vec<_>>();
        let (first, second) = std::thread::scope(|scope| {
            let other = scope.spawn(intern_all);
            (intern_all(), other.join().unwrap())
        });
        assert_eq!(first, second);
        assert_eq!(first[39_999], "name39999");
        assert_eq!(table.lookup(b"name7"), Some(first[7]));
        assert_eq!(table.lookup(b"other"), None);
    }
}
