//! Interned names and descriptors. Symbols are shared by all loaders.
//!
//! A symbol that only one loader has interned is freed with that loader, so a program can generate classes with new
//! names without end. Any other symbol is kept for good.

use std::alloc::Layout;
use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering::*};

use classfile::mutf8;
use foldhash::{HashMap, HashSet, HashSetExt};
use heap::Owner;
use parking_lot::Mutex;

use crate::memory::{Arena, Key, Space};

const FIRST_CAPACITY: usize = 7000;

/// Interned modified UTF-8. Two symbols of one method area are equal if their text is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Symbol(NonZeroU32);

/// What precedes a symbol's text.
#[repr(C)]
struct Header {
    /// The only loader that has interned it. It changes under the table's lock.
    owner: AtomicU32,
    len: u32,
}

impl Symbol {
    /// The text.
    #[inline(always)]
    pub fn as_bytes(self) -> &'static [u8] {
        let text = self.address() as usize + size_of::<Header>();
        // SAFETY: `SymbolTable::intern` wrote that many bytes after the header.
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

    fn owner(self) -> Owner {
        Owner(self.header().owner.load(Relaxed))
    }

    #[inline(always)]
    fn header(self) -> &'static Header {
        // SAFETY: a symbol is the address of a header in an arena that is never freed.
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

/// A symbol as a member of the table, where it is found by its text.
#[derive(PartialEq, Eq)]
struct ByText(Symbol);

impl Hash for ByText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_bytes().hash(state);
    }
}

impl Borrow<[u8]> for ByText {
    fn borrow(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

pub(crate) struct SymbolTable {
    state: Mutex<State>,
    arena: Arena,
}

struct State {
    symbols: HashSet<ByText>,
    /// The addresses of freed symbols, by their [room](room_for).
    free: HashMap<usize, Vec<u32>>,
}

/// The bytes that a symbol takes. Long ones are rounded up further, so that freed ones come in few sizes.
fn room_for(len: usize) -> usize {
    let size = size_of::<Header>() + len;
    size.next_multiple_of((size.next_power_of_two() / 16).max(align_of::<Header>()))
}

impl SymbolTable {
    pub fn new(space: &'static Space) -> SymbolTable {
        let state = State { symbols: HashSet::with_capacity(FIRST_CAPACITY), free: HashMap::default() };
        SymbolTable { state: Mutex::new(state), arena: Arena::new(space) }
    }

    pub fn lookup(&self, text: &[u8]) -> Option<Symbol> {
        self.state.lock().symbols.get(text).map(|found| found.0)
    }

    /// The symbol lasts as long as `owner` at least. `outliving` is an owner that is sure to last as long as that one.
    pub fn intern(&self, text: &[u8], owner: Owner, outliving: Owner) -> Symbol {
        let mut state = self.state.lock();
        if let Some(&ByText(symbol)) = state.symbols.get(text) {
            if ![owner, outliving, Owner::NONE].contains(&symbol.owner()) {
                symbol.header().owner.store(Owner::NONE.0, Relaxed);
            }
            return symbol;
        }
        let room = room_for(text.len());
        let address = state.free.get_mut(&room).and_then(Vec::pop).unwrap_or_else(|| {
            let layout = Layout::from_size_align(room, align_of::<Header>()).expect("the text is in memory");
            self.arena.alloc(layout).as_ptr() as u32
        });
        let header = address as usize as *mut Header;
        // SAFETY: nothing else uses the memory, which has room for the header and the text.
        unsafe {
            header.write(Header { owner: owner.0.into(), len: text.len() as u32 });
            header.add(1).cast::<u8>().copy_from_nonoverlapping(text.as_ptr(), text.len());
        }
        let symbol = Symbol(NonZeroU32::new(address).expect("no arena lies at address zero"));
        state.symbols.insert(ByText(symbol));
        symbol
    }

    /// # Safety
    /// Nothing uses a symbol again that only dead owners have interned.
    pub unsafe fn purge(&self, is_dead: impl Fn(Owner) -> bool) {
        let State { symbols, free } = &mut *self.state.lock();
        for ByText(symbol) in symbols.extract_if(|it| it.0.owner() != Owner::NONE && is_dead(it.0.owner())) {
            free.entry(room_for(symbol.as_bytes().len())).or_default().push(symbol.address());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table() -> SymbolTable {
        SymbolTable::new(Box::leak(Box::new(Space::new(None).unwrap())))
    }

    #[test]
    fn racing_threads_agree_while_the_table_grows() {
        let table = table();
        let intern = |n| table.intern(format!("name{n}").as_bytes(), Owner::NONE, Owner::NONE);
        let intern_all = || (0..40_000).map(intern).collect::<Vec<_>>();
        let (first, second) = std::thread::scope(|scope| {
            let other = scope.spawn(intern_all);
            (intern_all(), other.join().unwrap())
        });
        assert_eq!(first, second);
        assert_eq!(first[39_999], "name39999");
        assert_eq!(table.lookup(b"name7"), Some(first[7]));
        assert_eq!(table.lookup(b"other"), None);
    }

    #[test]
    fn a_symbol_goes_with_its_only_owner() {
        let (table, [plugin, other, hidden]) = (table(), [1, 2, 3].map(Owner));
        let [own, shared] = [b"mine", b"ours"].map(|text| table.intern(text, plugin, plugin));
        table.intern(b"mine", hidden, plugin);
        table.intern(b"ours", other, other);
        // SAFETY: only the address of `own` is used from here on.
        unsafe { table.purge(|owner| owner != other) };
        assert_eq!((table.lookup(b"mine"), table.lookup(b"ours")), (None, Some(shared)));
        assert_eq!(table.intern(b"next", other, other).address(), own.address());
    }
}
