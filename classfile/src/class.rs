//! The class file as a whole (JVMS 4.1), and its fields and methods.

use core::fmt;

use nom::number::complete::be_u16;

use crate::{
    Attribute, Attributes, ClassFlags, Code, ConstantPool, CpIndex, Error, ErrorKind, FieldFlags, List, MethodFlags,
    Result, Table,
    reader::{Item, Reader, be16},
};

pub(crate) const MAGIC: u32 = 0xCAFE_BABE;

/// The version of a class file. Java *n* has major version 44 + *n*.
#[doc = example!(r##"assert_eq!(Version::java(21).to_string(), "65.0");
assert!(class.version() < Version::java(21));"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Version {
    /// The major version.
    pub major: u16,
    /// The minor version; 65535 marks a class that uses preview features.
    pub minor: u16,
}

impl Version {
    /// The version that `javac --release` writes for a Java release.
    pub const fn java(release: u8) -> Self {
        Self { major: 44 + release as u16, minor: 0 }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A class file, borrowed from its bytes.
///
/// [`parse`](Self::parse) finds the constants and checks that every member and attribute lies within the file, with
/// one allocation. All else is decoded when asked for.
#[doc = example!(r##"let class = ClassFile::parse(&bytes)?;
class.check_format(&FormatOptions::default())?;
assert_eq!(class.version(), Version::java(17));
assert!(class.flags().contains(ClassFlags::PUBLIC));
assert_eq!(class.name()?, b"sample/Sample");
assert_eq!(class.super_name()?.unwrap(), b"java/lang/Object");
assert_eq!(class.pool().class_name(class.interfaces().get(0).unwrap())?, b"java/lang/Runnable");
assert_eq!((class.fields().len(), class.methods().len()), (2, 5));
assert_eq!(class.source_file()?.unwrap(), b"Sample.java");
assert_eq!(class.permitted_subclasses()?.unwrap().len(), 1);
assert_eq!((class.nest_host()?, class.nest_members()?.len()), (None, 5));"##)]
#[derive(Clone)]
pub struct ClassFile<'a> {
    pool: ConstantPool<'a>,
    /// The offset of `access_flags`. The others are the offsets of their sections' counts.
    header: u32,
    fields: u32,
    methods: u32,
    attributes: u32,
}

impl<'a> ClassFile<'a> {
    /// Reads the outline of a class file of any version.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if u32::try_from(bytes.len()).is_err() {
            return Err(Error::new(0, ErrorKind::TooLarge("a class file of 4 GB")));
        }
        let mut reader = Reader::at(bytes, 0);
        let magic = reader.u32("the magic number")?;
        if magic != MAGIC {
            return Err(Error::new(0, ErrorKind::BadMagic(magic)));
        }
        reader.parse("the version", (be_u16, be_u16))?;
        let pool = ConstantPool::scan(bytes, &mut reader)?;
        let header = reader.offset() as u32;
        reader.take(6, "the access flags, this class and its superclass")?;
        reader.table::<CpIndex>("the interfaces")?;
        let fields = reader.offset() as u32;
        reader.list::<Field>("the fields")?;
        let methods = reader.offset() as u32;
        reader.list::<Method>("the methods")?;
        let attributes = reader.offset() as u32;
        Attributes::read(&mut reader)?;
        reader.finish("the class file")?;
        Ok(Self { pool, header, fields, methods, attributes })
    }

    /// The bytes that were parsed.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.pool.file()
    }

    /// The constant pool.
    #[inline]
    pub fn pool(&self) -> &ConstantPool<'a> {
        &self.pool
    }

    /// The file's version.
    #[inline]
    pub fn version(&self) -> Version {
        Version { minor: be16(self.bytes(), 4), major: be16(self.bytes(), 6) }
    }

    /// The access flags, exactly as stored.
    #[inline]
    pub fn flags(&self) -> ClassFlags {
        ClassFlags::from_bits_retain(be16(self.bytes(), self.header as usize))
    }

    /// The `Class` constant that names this class.
    #[inline]
    pub fn this_class(&self) -> CpIndex {
        CpIndex(be16(self.bytes(), self.header as usize + 2))
    }

    /// The `Class` constant that names the superclass. `Object` and modules have none.
    #[inline]
    pub fn super_class(&self) -> Option<CpIndex> {
        CpIndex::optional(be16(self.bytes(), self.header as usize + 4))
    }

    /// The name of this class, such as `java/lang/String`.
    #[inline]
    pub fn name(&self) -> Result<&'a [u8]> {
        self.pool.class_name(self.this_class())
    }

    /// The name of the superclass.
    #[inline]
    pub fn super_name(&self) -> Result<Option<&'a [u8]>> {
        self.super_class().map(|index| self.pool.class_name(index)).transpose()
    }

    /// The `Class` constants that name the direct superinterfaces.
    #[inline]
    pub fn interfaces(&self) -> Table<'a, CpIndex> {
        Table::new(&self.bytes()[self.header as usize + 8..self.fields as usize])
    }

    /// The fields, in file order.
    #[inline]
    pub fn fields(&self) -> Members<'a, FieldFlags> {
        self.section(self.fields)
    }

    /// The methods, in file order.
    #[inline]
    pub fn methods(&self) -> Members<'a, MethodFlags> {
        self.section(self.methods)
    }

    /// The attributes of the class itself.
    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        Attributes::counted(Reader::at(self.bytes(), self.attributes as usize))
    }

    /// The field whose [`Member::offset`] is `offset`.
    #[inline]
    pub fn field_at(&self, offset: u32) -> Result<Field<'a>> {
        Field::read(&mut Reader::at(self.bytes(), offset as usize))
    }

    /// The method whose [`Member::offset`] is `offset`.
    #[inline]
    pub fn method_at(&self, offset: u32) -> Result<Method<'a>> {
        Method::read(&mut Reader::at(self.bytes(), offset as usize))
    }

    /// The field with this name and descriptor, by linear search.
    pub fn find_field(&self, name: &[u8], descriptor: &[u8]) -> Option<Field<'a>> {
        self.fields().find(|field| field.is(&self.pool, name, descriptor))
    }

    /// The method with this name and descriptor, by linear search.
    pub fn find_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Method<'a>> {
        self.methods().find(|method| method.is(&self.pool, name, descriptor))
    }

    /// The file offset of the access flags, which is where the constant pool ends.
    #[inline]
    pub(crate) fn header_offset(&self) -> usize {
        self.header as usize
    }

    #[inline]
    fn section<T>(&self, offset: u32) -> List<'a, T> {
        List::new(Reader::at(self.bytes(), offset as usize + 2), be16(self.bytes(), offset as usize))
    }
}

impl fmt::Debug for ClassFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name().map(crate::mutf8::to_str_lossy);
        f.debug_struct("ClassFile").field("name", &name).field("version", &self.version()).finish_non_exhaustive()
    }
}

/// A field or a method, according to the type of its flags.
#[doc = example!(r##"let field = class.find_field(b"names", b"Ljava/util/List;").unwrap();
assert_eq!(class.field_at(field.offset())?.name(pool)?, b"names");
let method = class.methods().find(|method| method.flags.contains(MethodFlags::STATIC)).unwrap();
assert_eq!((method.name(pool)?, method.descriptor(pool)?), (&b"pick"[..], &b"(I)I"[..]));
assert_eq!(method.code(pool)?.unwrap().max_locals, 1);"##)]
#[derive(Clone, Copy, Debug)]
pub struct Member<'a, F> {
    /// The access flags, exactly as stored.
    pub flags: F,
    /// The `Utf8` constant of the name.
    pub name_index: CpIndex,
    /// The `Utf8` constant of the descriptor.
    pub descriptor_index: CpIndex,
    /// The member's attributes.
    pub attributes: Attributes<'a>,
}

/// A field (JVMS 4.5).
pub type Field<'a> = Member<'a, FieldFlags>;
/// A method (JVMS 4.6).
pub type Method<'a> = Member<'a, MethodFlags>;
/// An iterator over fields or methods.
pub type Members<'a, F> = List<'a, Member<'a, F>>;

impl<'a, F> Member<'a, F> {
    /// Where the member starts in the file: a four-byte key for [`ClassFile::field_at`] or [`ClassFile::method_at`].
    #[inline]
    pub fn offset(&self) -> u32 {
        self.attributes.offset().saturating_sub(6) as u32
    }

    /// The member's name.
    #[inline]
    pub fn name(&self, pool: &ConstantPool<'a>) -> Result<&'a [u8]> {
        pool.utf8(self.name_index)
    }

    /// The member's descriptor.
    #[inline]
    pub fn descriptor(&self, pool: &ConstantPool<'a>) -> Result<&'a [u8]> {
        pool.utf8(self.descriptor_index)
    }

    fn is(&self, pool: &ConstantPool<'a>, name: &[u8], descriptor: &[u8]) -> bool {
        self.name(pool) == Ok(name) && self.descriptor(pool) == Ok(descriptor)
    }
}

impl<'a> Method<'a> {
    /// The method's body. Abstract and native methods have none.
    #[inline]
    pub fn code(&self, pool: &ConstantPool<'_>) -> Result<Option<Code<'a>>> {
        self.attributes.find(pool, b"Code").as_ref().map(Attribute::code).transpose()
    }
}

impl<'a, F: bitflags::Flags<Bits = u16>> Item<'a> for Member<'a, F> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let head: [u8; 6] = reader.array("a field or method")?;
        Ok(Self {
            flags: F::from_bits_retain(be16(&head, 0)),
            name_index: CpIndex(be16(&head, 2)),
            descriptor_index: CpIndex(be16(&head, 4)),
            attributes: Attributes::read(reader)?,
        })
    }
}
