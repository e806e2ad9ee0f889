//! The run-time constant pool (JVMS 5.1): a class file, and one lazily filled 32-bit cell for each of its constants.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering::*};

use classfile::{ClassFile, Constant, CpIndex};
use heap::Root;

use crate::memory::{Low, LowSlice};
use crate::{ClassRef, FieldRef, LoaderData, LoaderRef, Method, MethodRef, Symbol};

/// A cell holds an address, which is even and below 2 GB, shifted left by one, over a tag.
const TAG_MASK: u32 = 7;
const SYMBOL: u32 = 0;
const CLASS: u32 = 1;
const FIELD: u32 = 2;
const METHOD: u32 = 3;
const OBJECT: u32 = 4;
const LINKED: u32 = 5;
const FAILED: u32 = 6;
const SITES: u32 = 7;

/// The outcome of resolving a constant. Roots must come from [`LoaderData::new_root`] or [`crate::Class::mirror`].
#[derive(Clone, Copy, Debug)]
pub enum Resolved {
    /// A class.
    Class(ClassRef),
    /// A field.
    Field(FieldRef),
    /// A method.
    Method(MethodRef),
    /// A string, method type, method handle or dynamic constant.
    Object(&'static Root),
    /// The adapter of a signature-polymorphic call, and its extra argument.
    Linked(MethodRef, Option<&'static Root>),
    /// The error that every further attempt must throw.
    Failed(&'static Root),
}

/// A symbolic reference to a field or method.
#[derive(Clone, Copy, Debug)]
pub struct MemberRef {
    /// The constant of the class in which the search starts.
    pub class_index: u16,
    /// The member's name.
    pub name: &'static [u8],
    /// Its descriptor.
    pub descriptor: &'static [u8],
    /// Whether the constant is an `InterfaceMethodref`.
    pub is_interface: bool,
}

struct Link {
    adapter: Low<Method>,
    appendix: Option<Low<Root>>,
}

/// What one `invokedynamic` instruction resolved to. The cell of its constant holds the address of the newest.
struct Site {
    method: Low<Method>,
    bci: u16,
    /// As a cell would hold it.
    outcome: u32,
    older: u32,
}

/// A class file together with the bytes that it borrows.
pub(crate) struct Contents {
    file: ClassFile<'static>,
    bytes: Cow<'static, [u8]>,
}

impl Contents {
    pub fn new(
        bytes: Cow<'static, [u8]>,
        parse: impl FnOnce(&[u8]) -> classfile::Result<ClassFile<'_>>,
    ) -> classfile::Result<Contents> {
        // SAFETY: the bytes neither move nor change until they are dropped, after the file.
        let file = parse(unsafe { std::slice::from_raw_parts(bytes.as_ptr(), bytes.len()) })?;
        Ok(Contents { file, bytes })
    }

    pub fn file(&self) -> &ClassFile<'_> {
        &self.file
    }

    /// The memory that this takes outside the method area.
    pub fn size(&self) -> usize {
        let owned = if let Cow::Owned(bytes) = &self.bytes { bytes.len() } else { 0 };
        owned + size_of::<u32>() * usize::from(self.file.pool().count())
    }
}

/// The constants of one class.
///
/// Methods that take an index panic if it leads to the wrong kind of constant, which verification rules out.
pub struct ConstantPool {
    contents: Contents,
    cells: LowSlice<AtomicU32>,
    holder: Low<LoaderData>,
}

impl ConstantPool {
    pub(crate) fn create(holder: LoaderRef, contents: Contents) -> &'static ConstantPool {
        holder.arena.charge(contents.size());
        // SAFETY: zero is a valid atomic.
        let cells = LowSlice::new(unsafe { holder.arena.zeroed(contents.file.pool().count().into()) });
        holder.arena.put(ConstantPool { contents, cells, holder: Low::new(holder) })
    }

    /// The class file.
    #[inline]
    pub fn file(&self) -> &ClassFile<'static> {
        &self.contents.file
    }

    /// The text of a `Utf8` constant.
    #[inline]
    pub fn text(&self, index: u16) -> &'static [u8] {
        self.file().pool().utf8(CpIndex(index)).expect("the constant is text")
    }

    /// A `Utf8`, the name of a `Class`, the text of a `String` or the descriptor of a `MethodType`.
    #[inline]
    pub fn symbol(&self, index: u16) -> Symbol {
        let cell = self.cell(index).load(Acquire);
        // SAFETY: `intern` stores only symbols under this tag.
        let cached = unsafe { Symbol::from_address(if cell & TAG_MASK == SYMBOL { cell >> 1 } else { 0 }) };
        cached.unwrap_or_else(|| self.intern(index))
    }

    fn intern(&self, index: u16) -> Symbol {
        match self.constant(index) {
            Constant::Utf8(text) => {
                let symbol = self.holder.get().intern(text);
                self.cell(index).store(symbol.address() << 1 | SYMBOL, Release);
                symbol
            }
            Constant::Class(text) | Constant::String(text) | Constant::MethodType(text) => self.symbol(text.0),
            other => panic!("constant #{index} has no text: {other:?}"),
        }
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref`.
    pub fn member(&self, index: u16) -> MemberRef {
        let (class, name_and_type, is_interface) = match self.constant(index) {
            Constant::Fieldref { class, name_and_type } | Constant::Methodref { class, name_and_type } => {
                (class, name_and_type, false)
            }
            Constant::InterfaceMethodref { class, name_and_type } => (class, name_and_type, true),
            other => panic!("constant #{index} is no member: {other:?}"),
        };
        let member = self.file().pool().name_and_type(name_and_type).expect("a member has a name and a type");
        MemberRef { class_index: class.0, name: member.name, descriptor: member.descriptor, is_interface }
    }

    /// [`MemberRef::class_index`] alone.
    #[inline]
    pub fn member_class(&self, index: u16) -> u16 {
        match self.constant(index) {
            Constant::Fieldref { class, .. }
            | Constant::Methodref { class, .. }
            | Constant::InterfaceMethodref { class, .. } => class.0,
            other => panic!("constant #{index} is no member: {other:?}"),
        }
    }

    /// The name and descriptor of a `NameAndType`, or of a member reference or dynamic constant that has one.
    pub fn name_and_type(&self, index: u16) -> (Symbol, Symbol) {
        match self.constant(index) {
            Constant::NameAndType { name, descriptor } => (self.symbol(name.0), self.symbol(descriptor.0)),
            Constant::Fieldref { name_and_type, .. }
            | Constant::Methodref { name_and_type, .. }
            | Constant::InterfaceMethodref { name_and_type, .. }
            | Constant::Dynamic { name_and_type, .. }
            | Constant::InvokeDynamic { name_and_type, .. } => self.name_and_type(name_and_type.0),
            other => panic!("constant #{index} has no name and type: {other:?}"),
        }
    }

    /// What the constant resolved to. The class's own `Class` constant is resolved from the start.
    #[inline]
    pub fn get(&self, index: u16) -> Option<Resolved> {
        decode(self.cell(index).load(Acquire))
    }

    /// Remembers an outcome unless there is one, and returns the one that counts. No collection may run meanwhile.
    pub fn set(&self, index: u16, value: Resolved) -> Resolved {
        match self.cell(index).compare_exchange(0, self.encode(value), AcqRel, Acquire) {
            Ok(_) => value,
            Err(first) => decode(first).expect("text is never resolved"),
        }
    }

    /// What the `invokedynamic` at `bci` of `method`, whose constant is `index`, resolved to.
    pub fn site(&self, index: u16, method: MethodRef, bci: u16) -> Option<Resolved> {
        find_site(self.cell(index).load(Acquire), method, bci)
    }

    /// [`set`](Self::set) for one `invokedynamic` instruction.
    pub fn set_site(&self, index: u16, method: MethodRef, bci: u16, value: Resolved) -> Resolved {
        let (cell, outcome) = (self.cell(index), self.encode(value));
        loop {
            let older = cell.load(Acquire);
            if let Some(first) = find_site(older, method, bci) {
                return first;
            }
            let site = self.holder.get().arena.put(Site { method: Low::new(method), bci, outcome, older });
            if cell.compare_exchange(older, Low::new(site).address() << 1 | SITES, AcqRel, Acquire).is_ok() {
                return value;
            }
        }
    }

    #[inline]
    fn encode(&self, value: Resolved) -> u32 {
        let (tag, address) = match value {
            Resolved::Class(class) => (CLASS, class.address()),
            Resolved::Field(field) => (FIELD, field.address()),
            Resolved::Method(method) => (METHOD, method.address()),
            Resolved::Object(root) => (OBJECT, Low::new(root).address()),
            Resolved::Failed(root) => (FAILED, Low::new(root).address()),
            Resolved::Linked(adapter, appendix) => {
                let holder = self.holder.get();
                holder.keep_alive(adapter.class());
                let link = holder.arena.put(Link { adapter: Low::new(adapter), appendix: appendix.map(Low::new) });
                (LINKED, Low::new(link).address())
            }
        };
        address << 1 | tag
    }

    #[inline]
    fn cell(&self, index: u16) -> &AtomicU32 {
        &self.cells.get()[usize::from(index)]
    }

    #[inline]
    fn constant(&self, index: u16) -> Constant<'static> {
        self.file().pool().get(CpIndex(index)).expect("the constant exists")
    }
}

fn find_site(newest: u32, method: MethodRef, bci: u16) -> Option<Resolved> {
    let at = |cell: u32| {
        // SAFETY: `set_site` stores only the address of a `Site` under this tag.
        (cell & TAG_MASK == SITES).then(|| unsafe { Low::<Site>::at((cell & !TAG_MASK) >> 1) })?.map(Low::get)
    };
    let mut sites = std::iter::successors(at(newest), |site| at(site.older));
    decode(sites.find(|site| site.bci == bci && site.method.get() == method)?.outcome)
}

#[inline]
fn decode(cell: u32) -> Option<Resolved> {
    let address = (cell & !TAG_MASK) >> 1;
    // SAFETY: `set` stored the tag with the address of that type, whose alignment leaves room for it.
    unsafe {
        Some(match cell & TAG_MASK {
            CLASS => Resolved::Class(Low::at(address)?.get()),
            FIELD => Resolved::Field(Low::at(address)?.get()),
            METHOD => Resolved::Method(Low::at(address)?.get()),
            OBJECT => Resolved::Object(Low::at(address)?.get()),
            FAILED => Resolved::Failed(Low::at(address)?.get()),
            LINKED => {
                let link: &Link = Low::at(address)?.get();
                Resolved::Linked(link.adapter.get(), link.appendix.map(Low::get))
            }
            _ => return None,
        })
    }
}
