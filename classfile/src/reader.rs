//! A cursor that knows its place in the whole file, and the two kinds of sequence that class files have.

use core::{fmt, marker::PhantomData};

use nom::{Parser, number::complete as number};

use crate::{CpIndex, Error, ErrorKind, Result};

/// A cursor over part of a class file. Each read names what it expects, for the error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reader<'a> {
    rest: &'a [u8],
    /// The file offset just past `rest`.
    end: usize,
}

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], offset: usize) -> Self {
        Self { rest: bytes, end: offset + bytes.len() }
    }

    /// A cursor at `offset` of a whole file.
    #[inline]
    pub(crate) fn at(file: &'a [u8], offset: usize) -> Self {
        Self { rest: file.get(offset..).unwrap_or_default(), end: file.len() }
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Runs a nom parser, which may fail only by running out of bytes.
    #[inline]
    pub(crate) fn parse<P: Parser<&'a [u8], Error = ()>>(&mut self, what: &'static str, mut p: P) -> Result<P::Output> {
        let (rest, value) = p.parse(self.rest).map_err(|_| Error::truncated(self.offset(), what))?;
        self.rest = rest;
        Ok(value)
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self, what: &'static str) -> Result<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk().ok_or_else(|| Error::truncated(self.offset(), what))?;
        self.rest = rest;
        Ok(*head)
    }

    #[inline]
    pub(crate) fn u8(&mut self, what: &'static str) -> Result<u8> {
        self.parse(what, number::u8)
    }

    #[inline]
    pub(crate) fn u16(&mut self, what: &'static str) -> Result<u16> {
        self.array(what).map(u16::from_be_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self, what: &'static str) -> Result<u32> {
        self.array(what).map(u32::from_be_bytes)
    }

    #[inline]
    pub(crate) fn index(&mut self, what: &'static str) -> Result<CpIndex> {
        self.u16(what).map(CpIndex)
    }

    #[inline]
    pub(crate) fn take(&mut self, len: usize, what: &'static str) -> Result<&'a [u8]> {
        let (head, rest) = self.rest.split_at_checked(len).ok_or_else(|| Error::truncated(self.offset(), what))?;
        self.rest = rest;
        Ok(head)
    }

    #[inline]
    pub(crate) fn record<T: Record>(&mut self, what: &'static str) -> Result<T> {
        self.take(T::SIZE, what).map(T::decode)
    }

    /// Reads a 16-bit count and that many records.
    #[inline]
    pub(crate) fn table<T: Record>(&mut self, what: &'static str) -> Result<Table<'a, T>> {
        let count = self.u16(what)?;
        self.records(count.into(), what)
    }

    #[inline]
    pub(crate) fn records<T: Record>(&mut self, count: usize, what: &'static str) -> Result<Table<'a, T>> {
        self.take(count * T::SIZE, what).map(|bytes| Table { bytes, record: PhantomData })
    }

    /// Reads a 16-bit count and steps over that many items, so that iterating over them cannot fail.
    #[inline]
    pub(crate) fn list<T: Item<'a>>(&mut self, what: &'static str) -> Result<List<'a, T>> {
        let count = self.u16(what)?;
        self.items(count)
    }

    #[inline]
    pub(crate) fn items<T: Item<'a>>(&mut self, count: u16) -> Result<List<'a, T>> {
        let list = List::new(*self, count);
        for _ in 0..count {
            T::read(self)?;
        }
        Ok(list)
    }

    #[inline]
    pub(crate) fn finish(self, what: &'static str) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(Error::new(self.offset(), ErrorKind::TrailingBytes(what))) }
    }
}

/// The big-endian `u16` at `at`, which the caller knows to be in bounds.
#[inline]
pub(crate) fn be16(bytes: &[u8], at: usize) -> u16 {
    u16::from_be_bytes([bytes[at], bytes[at + 1]])
}

/// An entry of fixed size in a [`Table`].
#[doc = example!(r##"assert_eq!(LineNumber::decode(&[0, 4, 0, 9]), LineNumber { start: Bci(4), line: 9 });"##)]
pub trait Record: Copy {
    /// Its size in bytes.
    const SIZE: usize;
    /// Decodes it from exactly [`SIZE`](Self::SIZE) bytes.
    fn decode(bytes: &[u8]) -> Self;
}

impl Record for CpIndex {
    const SIZE: usize = 2;
    #[inline]
    fn decode(bytes: &[u8]) -> Self {
        Self(be16(bytes, 0))
    }
}

/// Declares a [`Record`] whose fields are all 16 bits wide, each with the function that makes it from a `u16`.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty = $make:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name { $($(#[$field_doc])* pub $field: $ty,)* }

        impl $crate::build::Encode for $name {
            fn encode(&self, out: &mut alloc::vec::Vec<u8>) -> $crate::Result<()> {
                $(self.$field.encode(out)?;)*
                Ok(())
            }
        }

        impl $crate::Record for $name {
            const SIZE: usize = 2 * [$(stringify!($field)),*].len();
            #[inline]
            fn decode(bytes: &[u8]) -> Self {
                let mut at = 0;
                Self { $($field: { at += 2; $make($crate::reader::be16(bytes, at - 2)) },)* }
            }
        }
    };
}
pub(crate) use record;

/// A borrowed array of fixed-size records, decoded on demand. It is its own iterator; clone it to go twice.
#[doc = example!(r##"let interfaces = class.interfaces();
assert_eq!((interfaces.len(), interfaces.as_bytes().len()), (1, 2));
assert_eq!(interfaces.get(0), interfaces.clone().next());"##)]
#[derive(Clone)]
pub struct Table<'a, T> {
    bytes: &'a [u8],
    record: PhantomData<T>,
}

impl<'a, T: Record> Table<'a, T> {
    /// The record at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<T> {
        self.bytes.get(index.checked_mul(T::SIZE)?..)?.get(..T::SIZE).map(T::decode)
    }

    /// Whether there are no records.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The records as they stand in the file.
    #[inline]
    pub fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, record: PhantomData }
    }
}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Self { bytes: &[], record: PhantomData }
    }
}

impl<T: Record> Iterator for Table<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        let (head, rest) = self.bytes.split_at_checked(T::SIZE)?;
        self.bytes = rest;
        Some(T::decode(head))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.bytes.len() / T::SIZE;
        (len, Some(len))
    }
}

impl<T: Record> ExactSizeIterator for Table<'_, T> {}

impl<T: Record + fmt::Debug> fmt::Debug for Table<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

/// An entry of variable size in a [`List`].
pub trait Item<'a>: Sized {
    /// Reads one entry.
    fn read(reader: &mut Reader<'a>) -> Result<Self>;
}

/// An iterator over entries of variable size, whose bounds have been checked.
#[doc = example!(r##"let methods = class.methods();
assert!(!methods.is_empty());
assert_eq!(methods.filter(|method| method.flags.contains(MethodFlags::SYNTHETIC)).count(), 1);"##)]
#[derive(Clone)]
pub struct List<'a, T> {
    reader: Reader<'a>,
    count: u16,
    item: PhantomData<T>,
}

impl<'a, T> List<'a, T> {
    #[inline]
    pub(crate) fn new(reader: Reader<'a>, count: u16) -> Self {
        Self { reader, count, item: PhantomData }
    }

    /// Whether no entries are left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self::new(Reader::default(), 0)
    }
}

impl<'a, T: Item<'a>> Iterator for List<'a, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.count = self.count.checked_sub(1)?;
        T::read(&mut self.reader).ok()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count.into(), Some(self.count.into()))
    }
}

impl<'a, T: Item<'a>> ExactSizeIterator for List<'a, T> {}

impl<'a, T: Item<'a> + Clone + fmt::Debug> fmt::Debug for List<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
