//! Attributes (JVMS 4.7): raw, and as typed views.

mod annotation;
mod known;
mod lookup;
mod module;
mod records;
mod stack_map;

pub use annotation::*;
pub use known::*;
pub use module::*;
pub use records::*;
pub use stack_map::*;

use crate::{
    Code, ConstantPool, CpIndex, List, Result,
    reader::{Item, Reader, be16},
};

/// One attribute, not yet decoded.
#[doc = example!(r##"let attribute = pick.attributes.iter().next().unwrap();
assert_eq!((attribute.name(pool)?, attribute.kind(pool)?), (&b"Code"[..], Some(AttributeKind::Code)));
assert_eq!(attribute.code()?.bytes.len(), 42);"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// The `Utf8` constant of the attribute's name.
    pub name_index: CpIndex,
    /// The file offset of `data`.
    pub offset: u32,
    /// The contents, without the name and length.
    pub data: &'a [u8],
}

impl<'a> Attribute<'a> {
    /// The attribute's name.
    #[inline]
    pub fn name<'p>(&self, pool: &ConstantPool<'p>) -> Result<&'p [u8]> {
        pool.utf8(self.name_index)
    }

    /// Reads the contents as a `Code` attribute.
    #[inline]
    pub fn code(&self) -> Result<Code<'a>> {
        self.whole(Code::read)
    }

    /// A cursor over the contents.
    #[inline]
    pub(crate) fn reader(&self) -> Reader<'a> {
        Reader::new(self.data, self.offset as usize)
    }

    /// Runs `read`, which must use up the contents.
    #[inline]
    pub(crate) fn whole<T>(&self, read: impl FnOnce(&mut Reader<'a>) -> Result<T>) -> Result<T> {
        let mut reader = self.reader();
        let value = read(&mut reader)?;
        reader.finish("the attribute")?;
        Ok(value)
    }
}

impl<'a> Item<'a> for Attribute<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let head: [u8; 6] = reader.array("an attribute")?;
        let len = u32::from_be_bytes([head[2], head[3], head[4], head[5]]);
        let offset = reader.offset() as u32;
        let data = reader.take(len as usize, "the contents of an attribute")?;
        Ok(Self { name_index: CpIndex(be16(&head, 0)), offset, data })
    }
}

/// The attributes of a class, member, method body or record component.
#[doc = example!(r##"assert!(class.attributes().find(pool, b"SourceFile").is_some());
assert!(class.attributes().signature(pool)?.unwrap().starts_with(b"<T:"));
assert_eq!(pool.class_name(pick.attributes.exceptions(pool)?.next().unwrap())?, b"java/io/IOException");
let limit = class.find_field(b"LIMIT", b"J").unwrap().attributes.constant_value(pool)?;
assert_eq!(pool.get(limit.unwrap())?, Constant::Long(1 << 40));"##)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes<'a> {
    /// The count and the attributes, or nothing.
    bytes: &'a [u8],
    offset: u32,
}

impl<'a> Attributes<'a> {
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let start = *reader;
        reader.list::<Attribute>("the attributes")?;
        Ok(Self { bytes: &start.rest()[..start.rest().len() - reader.rest().len()], offset: start.offset() as u32 })
    }

    /// The attributes that make up the rest of `reader`, which [`read`](Self::read) has accepted before.
    #[inline]
    pub(crate) fn counted(reader: Reader<'a>) -> Self {
        Self { bytes: reader.rest(), offset: reader.offset() as u32 }
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.offset as usize
    }

    /// The attributes in file order.
    #[inline]
    pub fn iter(&self) -> List<'a, Attribute<'a>> {
        match self.bytes {
            [high, low, rest @ ..] => {
                List::new(Reader::new(rest, self.offset() + 2), u16::from_be_bytes([*high, *low]))
            }
            _ => List::default(),
        }
    }

    /// The first attribute called `name`.
    #[inline]
    pub fn find(&self, pool: &ConstantPool<'_>, name: &[u8]) -> Option<Attribute<'a>> {
        self.iter().find(|attribute| attribute.name(pool).is_ok_and(|found| found == name))
    }

    /// Every attribute called `name`.
    #[inline]
    pub fn find_all<'p>(
        &self,
        pool: &'p ConstantPool<'a>,
        name: &'p [u8],
    ) -> impl Iterator<Item = Attribute<'a>> + use<'a, 'p> {
        self.iter().filter(move |attribute| attribute.name(pool).is_ok_and(|found| found == name))
    }
}

impl<'a> IntoIterator for Attributes<'a> {
    type Item = Attribute<'a>;
    type IntoIter = List<'a, Attribute<'a>>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
