//! The constant pool (JVMS 4.4): one offset per constant, with everything else decoded on demand.

use alloc::{borrow::Cow, vec};
use core::fmt;

use crate::{Error, ErrorKind, Result, reader::Reader};

/// An index into the constant pool. Zero stands for "none" where the format allows that.
#[doc = example!(r##"assert_eq!(CpIndex(7).to_string(), "#7");
assert_eq!(CpIndex(0).nonzero(), None);"##)]
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CpIndex(pub u16);

impl CpIndex {
    /// `None` for zero, otherwise the index.
    #[inline]
    pub fn nonzero(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    #[inline]
    pub(crate) fn optional(index: u16) -> Option<Self> {
        Self(index).nonzero()
    }
}

impl From<CpIndex> for usize {
    #[inline]
    fn from(index: CpIndex) -> usize {
        index.0.into()
    }
}

impl fmt::Display for CpIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

impl fmt::Debug for CpIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! tags {
    ($($name:ident = $tag:literal, $size:literal;)*) => {
        /// The kind of a constant.
        #[doc = example!(r##"assert_eq!(pool.tag(class.this_class()), Some(Tag::Class));
assert_eq!(Tag::from_byte(1), Some(Constant::Utf8(b"").tag()));"##)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub enum Tag { $(#[doc = concat!("`CONSTANT_", stringify!($name), "`.")] $name = $tag,)* }

        impl Tag {
            /// The kind that a tag byte stands for.
            #[inline]
            pub const fn from_byte(byte: u8) -> Option<Self> {
                match byte { $($tag => Some(Self::$name),)* _ => None }
            }
        }

        impl Constant<'_> {
            /// The kind of this constant.
            pub const fn tag(&self) -> Tag {
                match self { $(Self::$name { .. } => Tag::$name,)* }
            }
        }

        /// The size of a constant with its tag, but without the text of a `Utf8`. Zero for an undefined tag.
        static SIZES: [u8; 256] = {
            let mut sizes = [0; 256];
            $(sizes[$tag] = $size;)*
            sizes
        };
    };
}

tags! {
    Utf8 = 1, 3; Integer = 3, 5; Float = 4, 5; Long = 5, 9; Double = 6, 9; Class = 7, 3; String = 8, 3;
    Fieldref = 9, 5; Methodref = 10, 5; InterfaceMethodref = 11, 5; NameAndType = 12, 5; MethodHandle = 15, 4;
    MethodType = 16, 3; Dynamic = 17, 5; InvokeDynamic = 18, 5; Module = 19, 3; Package = 20, 3;
}

/// The bytes of the constant whose tag is at `offset`.
pub(crate) fn entry_at(file: &[u8], offset: usize) -> &[u8] {
    let text = if file[offset] == Tag::Utf8 as u8 { crate::reader::be16(file, offset + 1) } else { 0 };
    &file[offset..][..usize::from(SIZES[usize::from(file[offset])]) + usize::from(text)]
}

/// What a method handle constant does with its member (JVMS 5.4.3.5).
#[doc = example!(r##"let (kind, member) = pool.method_handle(class.bootstrap_methods()?.next().unwrap().method)?;
assert_eq!(Some(kind), ReferenceKind::from_byte(6));
assert_eq!((kind, pool.member_ref(member)?.name), (ReferenceKind::InvokeStatic, &b"metafactory"[..]));"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ReferenceKind {
    /// Reads an instance field.
    GetField = 1,
    /// Reads a static field.
    GetStatic,
    /// Writes an instance field.
    PutField,
    /// Writes a static field.
    PutStatic,
    /// Calls as `invokevirtual` does.
    InvokeVirtual,
    /// Calls as `invokestatic` does.
    InvokeStatic,
    /// Calls as `invokespecial` does.
    InvokeSpecial,
    /// Allocates an object and calls its constructor.
    NewInvokeSpecial,
    /// Calls as `invokeinterface` does.
    InvokeInterface,
}

impl ReferenceKind {
    /// The kind that a `reference_kind` byte stands for.
    pub fn from_byte(byte: u8) -> Option<Self> {
        use ReferenceKind::*;
        let fields = [GetField, GetStatic, PutField, PutStatic];
        let methods = [InvokeVirtual, InvokeStatic, InvokeSpecial, NewInvokeSpecial, InvokeInterface];
        fields.into_iter().chain(methods).nth(usize::from(byte).checked_sub(1)?)
    }
}

/// One constant, with its references to other constants left as indices.
#[doc = example!(r##"let Constant::Class(name) = pool.get(class.this_class())? else { panic!("not a class") };
assert_eq!(pool.get(name)?, Constant::Utf8(b"sample/Sample"));"##)]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are described with their variants")]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Constant<'a> {
    /// Text in modified UTF-8; see [`mutf8`](crate::mutf8).
    Utf8(&'a [u8]),
    /// An `int`.
    Integer(i32),
    /// A `float`.
    Float(f32),
    /// A `long`, which takes two indices.
    Long(i64),
    /// A `double`, which takes two indices.
    Double(f64),
    /// A class, interface or array type: the index of its name.
    Class(CpIndex),
    /// A string literal: the index of its text.
    String(CpIndex),
    /// A field of `class`.
    Fieldref { class: CpIndex, name_and_type: CpIndex },
    /// A method of `class`, which is not an interface.
    Methodref { class: CpIndex, name_and_type: CpIndex },
    /// A method of the interface `class`.
    InterfaceMethodref { class: CpIndex, name_and_type: CpIndex },
    /// The name and descriptor of a member.
    NameAndType { name: CpIndex, descriptor: CpIndex },
    /// A method handle that does `kind` with the field or method `reference`.
    MethodHandle { kind: ReferenceKind, reference: CpIndex },
    /// A method type: the index of its descriptor.
    MethodType(CpIndex),
    /// A constant computed by entry `bootstrap` of the `BootstrapMethods` attribute.
    Dynamic { bootstrap: u16, name_and_type: CpIndex },
    /// A call site linked by entry `bootstrap` of the `BootstrapMethods` attribute.
    InvokeDynamic { bootstrap: u16, name_and_type: CpIndex },
    /// A module: the index of its name.
    Module(CpIndex),
    /// A package: the index of its name.
    Package(CpIndex),
}

/// A `NameAndType` constant with its text looked up.
#[doc = example!(r##"let (index, _) = pool.tags().find(|&(_, tag)| tag == Tag::NameAndType).unwrap();
assert_eq!(pool.name_and_type(index)?, NameAndType { name: b"<init>", descriptor: b"()V" });"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameAndType<'a> {
    /// The member's name.
    pub name: &'a [u8],
    /// The member's descriptor.
    pub descriptor: &'a [u8],
}

/// A `Fieldref`, `Methodref` or `InterfaceMethodref` with its text looked up.
#[doc = example!(r##"let (call, _) = decode(pick.code(pool)?.unwrap().bytes, Bci(38))?;
let callee = pool.member_ref(call.constant().unwrap())?;
assert_eq!([callee.class, callee.name, callee.descriptor].join(&b' '), b"java/lang/Math abs (I)I");"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberRef<'a> {
    /// Which of the three it is.
    pub tag: Tag,
    /// The `Class` constant of the owner.
    pub class_index: CpIndex,
    /// The owner's name, such as `java/lang/String`.
    pub class: &'a [u8],
    /// The member's name.
    pub name: &'a [u8],
    /// The member's descriptor.
    pub descriptor: &'a [u8],
}

/// A `Dynamic` or `InvokeDynamic` constant with its text looked up.
#[doc = example!(r##"let (index, _) = pool.tags().find(|&(_, tag)| tag == Tag::InvokeDynamic).unwrap();
let site = pool.dynamic(index)?;
assert_eq!((site.bootstrap, site.name), (0, &b"run"[..]));"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DynamicRef<'a> {
    /// Which of the two it is.
    pub tag: Tag,
    /// The position of its entry in the `BootstrapMethods` attribute.
    pub bootstrap: u16,
    /// The name passed to the bootstrap method.
    pub name: &'a [u8],
    /// A field descriptor for a constant, a method descriptor for a call site.
    pub descriptor: &'a [u8],
}

/// The constants of one class. Every accessor checks the index and the tag.
#[doc = example!(r##"let pool = class.pool();
let strings = pool.tags().filter(|&(_, tag)| tag == Tag::String).map(|(index, _)| pool.string(index));
assert_eq!(strings.collect::<Result<Vec<_>>>()?, [&b"some"[..], b"later"]);
assert_eq!(pool.utf8(CpIndex(1)).unwrap_err().to_string(), "byte 0xa: constant #1 is Methodref, expected Utf8");
assert_eq!((pool.offset(CpIndex(1)), pool.tag(CpIndex(pool.count()))), (10, None));"##)]
#[derive(Clone)]
pub struct ConstantPool<'a> {
    /// The whole class file.
    file: &'a [u8],
    /// The offset of each constant's tag. An unusable index has offset 0, where the magic number reads as no tag.
    offsets: Cow<'a, [u32]>,
}

impl<'a> ConstantPool<'a> {
    /// Finds the constants of `file`, which starts with the magic number, and leaves `reader` after them.
    pub(crate) fn scan(file: &'a [u8], reader: &mut Reader<'a>) -> Result<Self> {
        let count = usize::from(reader.u16("the constant pool count")?);
        let mut at = reader.offset();
        if count == 0 {
            return Err(Error::expected(at - 2, "a constant pool count of at least 1"));
        }
        // A constant takes at least three bytes, so a false count cannot cost more memory than the file does.
        let mut offsets = vec![0; count.min(file.len() / 3)];
        let (mut index, mut last) = (1, at);
        while let Some(slot) = offsets.get_mut(index) {
            let Some(&[tag, high, low]) = file.get(at..at + 3) else {
                return Err(Error::truncated(if at > file.len() { last } else { at }, "a constant"));
            };
            *slot = at as u32;
            last = at;
            index += 1;
            if tag == Tag::Utf8 as u8 {
                at += 3 + usize::from(u16::from_be_bytes([high, low]));
                continue;
            }
            let size = SIZES[usize::from(tag)];
            if size == 0 {
                return Err(Error::new(at, ErrorKind::UnknownTag(tag)));
            }
            index += usize::from(size == 9);
            at += usize::from(size);
        }
        if at > file.len() || index < count {
            return Err(Error::truncated(last, "a constant"));
        }
        if index > count {
            return Err(Error::expected(last, "room in the pool for both halves of a long or double"));
        }
        *reader = Reader::at(file, at);
        Ok(Self { file, offsets: offsets.into() })
    }

    /// A pool whose `offsets` lead to whole constants in `file`, with at least two bytes after the last.
    pub(crate) fn borrowed(file: &'a [u8], offsets: &'a [u32]) -> Self {
        Self { file, offsets: offsets.into() }
    }

    pub(crate) fn offsets(&self) -> &[u32] {
        &self.offsets
    }

    #[inline]
    pub(crate) fn file(&self) -> &'a [u8] {
        self.file
    }

    /// The major version of the class file.
    #[inline]
    pub(crate) fn major(&self) -> u16 {
        crate::reader::be16(self.file, 6)
    }

    /// The `constant_pool_count`: one more than the last index.
    #[inline]
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// The file offset of a constant's tag byte, or 0 if there is no such constant.
    #[inline]
    pub fn offset(&self, index: CpIndex) -> usize {
        self.offsets.get(usize::from(index)).map_or(0, |&offset| offset as usize)
    }

    /// The kind of a constant. `None` for index 0, past the end, and the second half of a `long` or `double`.
    #[inline]
    pub fn tag(&self, index: CpIndex) -> Option<Tag> {
        Tag::from_byte(*self.file.get(self.offset(index))?)
    }

    /// The index and kind of every constant.
    pub fn tags(&self) -> impl Iterator<Item = (CpIndex, Tag)> + '_ {
        (1..self.count()).map(CpIndex).filter_map(|index| Some((index, self.tag(index)?)))
    }

    /// A constant's tag byte and the four bytes after it. At least two bytes follow the pool, so they exist.
    #[inline]
    fn head(&self, index: CpIndex) -> (u8, u16, u16) {
        let at = self.offset(index);
        match self.file.get(at..at + 5) {
            Some(&[tag, a, b, c, d]) => (tag, u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d])),
            _ => (0, 0, 0),
        }
    }

    /// The error for finding something other than `expected` at `index`.
    #[cold]
    #[inline(never)]
    pub fn mismatch(&self, index: CpIndex, expected: &'static str) -> Error {
        // For a missing constant, blame the pool's count.
        let offset = self.offset(index).max(8);
        Error::new(offset, ErrorKind::BadConstant { index, found: self.tag(index), expected })
    }

    /// The constant at `index`.
    #[inline]
    pub fn get(&self, index: CpIndex) -> Result<Constant<'a>> {
        let (tag, high, low) = self.head(index);
        let (first, second) = (CpIndex(high), CpIndex(low));
        let word = u32::from(high) << 16 | u32::from(low);
        let wide = || Reader::at(self.file, self.offset(index) + 1).array("a constant").map(u64::from_be_bytes);
        Ok(match Tag::from_byte(tag).ok_or_else(|| self.mismatch(index, "a constant"))? {
            Tag::Utf8 => Constant::Utf8(self.utf8(index)?),
            Tag::Integer => Constant::Integer(word as i32),
            Tag::Float => Constant::Float(f32::from_bits(word)),
            Tag::Long => Constant::Long(wide()? as i64),
            Tag::Double => Constant::Double(f64::from_bits(wide()?)),
            Tag::Class => Constant::Class(first),
            Tag::String => Constant::String(first),
            Tag::Fieldref => Constant::Fieldref { class: first, name_and_type: second },
            Tag::Methodref => Constant::Methodref { class: first, name_and_type: second },
            Tag::InterfaceMethodref => Constant::InterfaceMethodref { class: first, name_and_type: second },
            Tag::NameAndType => Constant::NameAndType { name: first, descriptor: second },
            Tag::MethodHandle => {
                let (kind, reference) = self.method_handle(index)?;
                Constant::MethodHandle { kind, reference }
            }
            Tag::MethodType => Constant::MethodType(first),
            Tag::Dynamic => Constant::Dynamic { bootstrap: high, name_and_type: second },
            Tag::InvokeDynamic => Constant::InvokeDynamic { bootstrap: high, name_and_type: second },
            Tag::Module => Constant::Module(first),
            Tag::Package => Constant::Package(first),
        })
    }

    /// The bytes of a `Utf8` constant, in modified UTF-8.
    #[inline]
    pub fn utf8(&self, index: CpIndex) -> Result<&'a [u8]> {
        let at = self.offset(index);
        if let Some(&[1, high, low]) = self.file.get(at..at + 3)
            && let Some(text) = self.file.get(at + 3..at + 3 + usize::from(u16::from_be_bytes([high, low])))
        {
            return Ok(text);
        }
        Err(self.mismatch(index, "Utf8"))
    }

    /// The text that a constant of kind `tag` points to.
    #[inline]
    fn text_of(&self, index: CpIndex, tag: Tag, expected: &'static str) -> Result<&'a [u8]> {
        let (found, text, _) = self.head(index);
        if found == tag as u8 { self.utf8(CpIndex(text)) } else { Err(self.mismatch(index, expected)) }
    }

    /// The name in a `Class` constant, such as `java/lang/String` or `[I`.
    #[inline]
    pub fn class_name(&self, index: CpIndex) -> Result<&'a [u8]> {
        self.text_of(index, Tag::Class, "Class")
    }

    /// The text of a `String` constant.
    #[inline]
    pub fn string(&self, index: CpIndex) -> Result<&'a [u8]> {
        self.text_of(index, Tag::String, "String")
    }

    /// The descriptor in a `MethodType` constant.
    #[inline]
    pub fn method_type(&self, index: CpIndex) -> Result<&'a [u8]> {
        self.text_of(index, Tag::MethodType, "MethodType")
    }

    /// The name in a `Module` constant.
    pub fn module_name(&self, index: CpIndex) -> Result<&'a [u8]> {
        self.text_of(index, Tag::Module, "Module")
    }

    /// The name in a `Package` constant.
    pub fn package_name(&self, index: CpIndex) -> Result<&'a [u8]> {
        self.text_of(index, Tag::Package, "Package")
    }

    /// A `NameAndType` constant.
    #[inline]
    pub fn name_and_type(&self, index: CpIndex) -> Result<NameAndType<'a>> {
        let (tag, name, descriptor) = self.head(index);
        if tag != Tag::NameAndType as u8 {
            return Err(self.mismatch(index, "NameAndType"));
        }
        Ok(NameAndType { name: self.utf8(CpIndex(name))?, descriptor: self.utf8(CpIndex(descriptor))? })
    }

    /// A `Fieldref`, `Methodref` or `InterfaceMethodref` constant.
    #[inline]
    pub fn member_ref(&self, index: CpIndex) -> Result<MemberRef<'a>> {
        let (tag, class, name_and_type) = self.head(index);
        let Some(tag @ (Tag::Fieldref | Tag::Methodref | Tag::InterfaceMethodref)) = Tag::from_byte(tag) else {
            return Err(self.mismatch(index, "a field or method reference"));
        };
        let NameAndType { name, descriptor } = self.name_and_type(CpIndex(name_and_type))?;
        let class_index = CpIndex(class);
        Ok(MemberRef { tag, class_index, class: self.class_name(class_index)?, name, descriptor })
    }

    /// A `MethodHandle` constant: its kind, and the index to pass to [`member_ref`](Self::member_ref).
    pub fn method_handle(&self, index: CpIndex) -> Result<(ReferenceKind, CpIndex)> {
        let (tag, high, low) = self.head(index);
        if tag != Tag::MethodHandle as u8 {
            return Err(self.mismatch(index, "MethodHandle"));
        }
        let kind = ReferenceKind::from_byte((high >> 8) as u8)
            .ok_or_else(|| Error::expected(self.offset(index) + 1, "a reference kind from 1 to 9"))?;
        Ok((kind, CpIndex(high << 8 | low >> 8)))
    }

    /// A `Dynamic` or `InvokeDynamic` constant.
    #[inline]
    pub fn dynamic(&self, index: CpIndex) -> Result<DynamicRef<'a>> {
        let (tag, bootstrap, name_and_type) = self.head(index);
        let Some(tag @ (Tag::Dynamic | Tag::InvokeDynamic)) = Tag::from_byte(tag) else {
            return Err(self.mismatch(index, "Dynamic or InvokeDynamic"));
        };
        let NameAndType { name, descriptor } = self.name_and_type(CpIndex(name_and_type))?;
        Ok(DynamicRef { tag, bootstrap, name, descriptor })
    }
}

impl fmt::Debug for ConstantPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.tags().map(|(index, _)| (index, self.get(index)))).finish()
    }
}
