//! A constant pool that can grow, and that shares equal constants.

use alloc::{borrow::Cow, string::String, vec, vec::Vec};
use core::{fmt, hash::BuildHasher};

use foldhash::fast::RandomState;
use hashbrown::{HashTable, hash_table::Entry};

use super::{Encode, too_large};
use crate::{ClassFile, Constant, ConstantPool, CpIndex, ReferenceKind, Result, Tag, mutf8, pool::entry_at};

/// Text for a constant: a Rust string, or bytes that are in modified UTF-8 already.
///
/// ```
/// # use rjvm_classfile::build::Text;
/// assert_eq!(*"a\0".to_modified_utf8(), *b"a\xc0\x80");
/// ```
pub trait Text {
    /// The text as a class file stores it.
    fn to_modified_utf8(&self) -> Cow<'_, [u8]>;
}

macro_rules! texts {
    ($([$($generics:tt)*] $ty:ty: |$text:ident| $bytes:expr;)*) => {$(
        impl<$($generics)*> Text for $ty {
            fn to_modified_utf8(&self) -> Cow<'_, [u8]> {
                let $text = self;
                $bytes
            }
        }
    )*};
}

texts! {
    [] str: |text| mutf8::from_str(text);
    [] String: |text| mutf8::from_str(text);
    [] [u8]: |text| Cow::Borrowed(text);
    [] Vec<u8>: |text| Cow::Borrowed(text);
    [const N: usize] [u8; N]: |text| Cow::Borrowed(text);
    [T: Text + ?Sized] &T: |text| (**text).to_modified_utf8();
}

/// What a [`ConstantPool`] expects in front of its constants: no tag at offset 0, and a version that has every attribute.
const HEADER: [u8; 10] = [0xFF; 10];
/// What it expects after them.
const PADDING: [u8; 2] = [0; 2];

/// The constants of a [`ClassBuf`](super::ClassBuf). Adding one that is there already gives its index, and no index
/// ever changes.
///
/// Adding cannot fail. If the pool fills up or text is too long, it is writing the class that fails.
///
/// ```
/// # use rjvm_classfile::build::PoolBuf;
/// let mut pool = PoolBuf::default();
/// let index = pool.method("java/lang/Math", "abs", "(I)I");
/// assert_eq!(pool.method("java/lang/Math", "abs", "(I)I"), index);
/// assert_eq!(pool.view().member_ref(index)?.name, b"abs");
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone)]
pub struct PoolBuf {
    /// The constants as they stand in a file, between `HEADER` and `PADDING`.
    bytes: Vec<u8>,
    offsets: Vec<u32>,
    /// The indices below `indexed`, by their bytes. A pool that is only copied never pays for this.
    table: HashTable<u16>,
    indexed: usize,
    hasher: RandomState,
    /// The limit that has been passed.
    excess: Option<&'static str>,
}

impl Default for PoolBuf {
    fn default() -> Self {
        Self::with_parts(&[], vec![0])
    }
}

/// Appends a constant as it stands in a file, but for the length of text that is too long.
fn write(constant: Constant<'_>, out: &mut Vec<u8>) {
    use Constant::*;
    out.push(constant.tag() as u8);
    let mut put = |bytes: &[u8]| out.extend_from_slice(bytes);
    match constant {
        Utf8(text) => [&(text.len() as u16).to_be_bytes(), text].into_iter().for_each(put),
        Integer(value) => put(&value.to_be_bytes()),
        Float(value) => put(&value.to_be_bytes()),
        Long(value) => put(&value.to_be_bytes()),
        Double(value) => put(&value.to_be_bytes()),
        Class(text) | String(text) | MethodType(text) | Module(text) | Package(text) => put(&text.0.to_be_bytes()),
        Fieldref { class: CpIndex(first), name_and_type: second }
        | Methodref { class: CpIndex(first), name_and_type: second }
        | InterfaceMethodref { class: CpIndex(first), name_and_type: second }
        | NameAndType { name: CpIndex(first), descriptor: second }
        | Dynamic { bootstrap: first, name_and_type: second }
        | InvokeDynamic { bootstrap: first, name_and_type: second } => {
            put([first, second.0].map(u16::to_be_bytes).as_flattened());
        }
        MethodHandle { kind, reference } => put(&[kind as u8, (reference.0 >> 8) as u8, reference.0 as u8]),
    }
}

fn is_wide(tag: Tag) -> bool {
    matches!(tag, Tag::Long | Tag::Double)
}

const LONG_TEXT: &str = "a constant with more than 65535 bytes of text";

fn is_too_long(constant: Constant<'_>) -> bool {
    matches!(constant, Constant::Utf8(text) if text.len() > u16::MAX.into())
}

impl PoolBuf {
    fn with_parts(constants: &[u8], offsets: Vec<u32>) -> Self {
        let bytes = [&HEADER, constants, &PADDING].concat();
        Self { bytes, offsets, table: HashTable::new(), indexed: 1, hasher: RandomState::default(), excess: None }
    }

    pub(super) fn of(class: &ClassFile<'_>) -> Self {
        Self::with_parts(&class.bytes()[HEADER.len()..class.header_offset()], class.pool().offsets().to_vec())
    }

    pub(super) fn constants(&self) -> &[u8] {
        &self.bytes[HEADER.len()..self.bytes.len() - PADDING.len()]
    }

    /// The pool for reading, at no cost.
    pub fn view(&self) -> ConstantPool<'_> {
        ConstantPool::borrowed(&self.bytes, &self.offsets)
    }

    /// The index of a constant, which is added unless it is there. Numbers are equal if their bits are.
    pub fn add(&mut self, constant: Constant<'_>) -> CpIndex {
        let Self { bytes, offsets, table, hasher, .. } = self;
        if is_too_long(constant) {
            self.excess = Some(LONG_TEXT);
            return CpIndex(0);
        }
        let (start, next) = (bytes.len() - PADDING.len(), offsets.len());
        bytes.truncate(start);
        write(constant, bytes);

        let stored = |index: &u16| entry_at(bytes, offsets[usize::from(*index)] as usize);
        let rehash = |index: &u16| hasher.hash_one(stored(index));
        table.reserve((next - self.indexed).max(48_usize.saturating_sub(next)), rehash);
        for index in (self.indexed as u16..next as u16).filter(|&index| offsets[usize::from(index)] != 0) {
            table.entry(rehash(&index), |other| stored(other) == stored(&index), rehash).or_insert(index);
        }
        let (new, end) = (&bytes[start..], next + 1 + usize::from(is_wide(constant.tag())));
        let index = match table.entry(hasher.hash_one(new), |other| stored(other) == new, rehash) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) if end <= u16::MAX.into() => *entry.insert(next as u16).get(),
            Entry::Vacant(_) => {
                self.excess = Some("a pool of more than 65534 constants");
                0
            }
        };
        if usize::from(index) == next {
            offsets.push(start as u32);
            offsets.resize(end, 0);
        } else {
            bytes.truncate(start);
        }
        bytes.extend_from_slice(&PADDING);
        self.indexed = offsets.len();
        CpIndex(index)
    }

    /// Changes the constant at `index`, and so everything that refers to it, to another of the same kind.
    ///
    /// ```
    /// # use rjvm_classfile::{Constant, build::PoolBuf};
    /// let mut pool = PoolBuf::default();
    /// let (name, class) = (pool.utf8("Old"), pool.class("Old"));
    /// pool.replace(name, Constant::Utf8(b"Renamed"))?;
    /// assert_eq!(pool.view().class_name(class)?, b"Renamed");
    /// # Ok::<(), rjvm_classfile::Error>(())
    /// ```
    pub fn replace(&mut self, index: CpIndex, constant: Constant<'_>) -> Result<()> {
        if self.view().tag(index) != Some(constant.tag()) {
            return Err(self.view().mismatch(index, "a constant of the same kind as its replacement"));
        }
        if is_too_long(constant) {
            return Err(too_large(LONG_TEXT));
        }
        let (start, mut new) = (self.view().offset(index), Vec::new());
        write(constant, &mut new);
        let (old_len, new_len) = (entry_at(&self.bytes, start).len(), new.len());
        self.bytes.splice(start..start + old_len, new);
        for offset in self.offsets.iter_mut().filter(|offset| **offset as usize > start) {
            *offset = (*offset as usize + new_len - old_len) as u32;
        }
        self.table.clear();
        self.indexed = 1;
        Ok(())
    }

    /// A `Utf8` constant.
    pub fn utf8(&mut self, text: impl Text) -> CpIndex {
        self.add(Constant::Utf8(&text.to_modified_utf8()))
    }

    /// A `Class` constant, for a name such as `java/lang/String` or `[I`.
    pub fn class(&mut self, name: impl Text) -> CpIndex {
        let name = self.utf8(name);
        self.add(Constant::Class(name))
    }

    /// A `String` constant.
    pub fn string(&mut self, text: impl Text) -> CpIndex {
        let text = self.utf8(text);
        self.add(Constant::String(text))
    }

    /// A `MethodType` constant.
    pub fn method_type(&mut self, descriptor: impl Text) -> CpIndex {
        let descriptor = self.utf8(descriptor);
        self.add(Constant::MethodType(descriptor))
    }

    /// A `NameAndType` constant.
    pub fn name_and_type(&mut self, name: impl Text, descriptor: impl Text) -> CpIndex {
        let constant = Constant::NameAndType { name: self.utf8(name), descriptor: self.utf8(descriptor) };
        self.add(constant)
    }

    /// A `Fieldref` constant.
    pub fn field(&mut self, class: impl Text, name: impl Text, descriptor: impl Text) -> CpIndex {
        let (class, name_and_type) = (self.class(class), self.name_and_type(name, descriptor));
        self.add(Constant::Fieldref { class, name_and_type })
    }

    /// A `Methodref` constant.
    pub fn method(&mut self, class: impl Text, name: impl Text, descriptor: impl Text) -> CpIndex {
        let (class, name_and_type) = (self.class(class), self.name_and_type(name, descriptor));
        self.add(Constant::Methodref { class, name_and_type })
    }

    /// An `InterfaceMethodref` constant.
    pub fn interface_method(&mut self, interface: impl Text, name: impl Text, descriptor: impl Text) -> CpIndex {
        let (class, name_and_type) = (self.class(interface), self.name_and_type(name, descriptor));
        self.add(Constant::InterfaceMethodref { class, name_and_type })
    }

    /// A `MethodHandle` constant, for the field or method `reference`.
    pub fn method_handle(&mut self, kind: ReferenceKind, reference: CpIndex) -> CpIndex {
        self.add(Constant::MethodHandle { kind, reference })
    }

    /// An `InvokeDynamic` constant, for a position from [`ClassBuf::bootstrap_method`](super::ClassBuf::bootstrap_method).
    pub fn call_site(&mut self, bootstrap: u16, name: impl Text, descriptor: impl Text) -> CpIndex {
        let name_and_type = self.name_and_type(name, descriptor);
        self.add(Constant::InvokeDynamic { bootstrap, name_and_type })
    }
}

/// Writes the count and the constants.
impl Encode for PoolBuf {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        if let Some(excess) = self.excess {
            return Err(too_large(excess));
        }
        (self.offsets.len() as u16).encode(out)?;
        out.extend_from_slice(self.constants());
        Ok(())
    }
}

impl PartialEq for PoolBuf {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.excess == other.excess
    }
}

impl Eq for PoolBuf {}

impl fmt::Debug for PoolBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

/// The pool is stored as the bytes that it has in a file, since no other form is exact for every file.
#[cfg(feature = "serde")]
impl serde::Serialize for PoolBuf {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        self.encode(&mut bytes).map_err(serde::ser::Error::custom)?;
        bytes.serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de> serde::Deserialize<'de> for PoolBuf {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = [&HEADER[2..], &Vec::<u8>::deserialize(deserializer)?].concat();
        let mut reader = crate::reader::Reader::at(&file, HEADER.len() - 2);
        let pool = ConstantPool::scan(&file, &mut reader).and_then(|pool| reader.finish("the pool").map(|()| pool));
        let offsets = pool.map_err(serde::de::Error::custom)?.offsets().to_vec();
        Ok(Self::with_parts(&file[HEADER.len()..], offsets))
    }
}
