//! Classes, members, attributes and method bodies that own their contents.

use alloc::vec::Vec;

use super::{CodeBuilder, Encode, PoolBuf, Text, too_large};
use crate::{
    Attribute, AttributeKind, AttributeValue, Attributes, ClassFile, ClassFlags, Code, CpIndex, ExceptionHandler,
    FieldFlags, Member, MethodFlags, Result, Version, class::MAGIC,
};

/// A class that can be changed and written. Its indices refer to its own [`pool`](Self::pool).
///
/// ```
/// # use rjvm_classfile::{ClassFlags, FieldFlags, Version, build::ClassBuf};
/// # let mut old = ClassBuf::new(Version::java(17), ClassFlags::SUPER, "Point", "java/lang/Object");
/// # old.add_field(FieldFlags::PRIVATE, "x", "I");
/// # let bytes = old.to_bytes()?;
/// let mut class = ClassBuf::parse(&bytes)?;
/// assert_eq!(class.to_bytes()?, bytes);
/// for field in &mut class.fields {
///     field.flags.remove(FieldFlags::PRIVATE);
/// }
/// assert_ne!(class.to_bytes()?, bytes);
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ClassBuf {
    /// The file's version.
    pub version: Version,
    /// The constants.
    pub pool: PoolBuf,
    /// The access flags.
    pub flags: ClassFlags,
    /// The `Class` constant that names this class.
    pub this_class: CpIndex,
    /// The `Class` constant that names the superclass. `Object` and modules have none.
    pub super_class: Option<CpIndex>,
    /// The `Class` constants that name the direct superinterfaces.
    pub interfaces: Vec<CpIndex>,
    /// The fields.
    pub fields: Vec<FieldBuf>,
    /// The methods.
    pub methods: Vec<MethodBuf>,
    /// The attributes of the class itself.
    pub attributes: Vec<AttributeBuf>,
}

/// A field or a method of a [`ClassBuf`], according to the type of its flags.
///
/// ```
/// # use rjvm_classfile::{ClassFlags, FieldFlags, Version, build::ClassBuf};
/// let mut class = ClassBuf::new(Version::java(17), ClassFlags::SUPER, "Point", "java/lang/Object");
/// let name = class.add_field(FieldFlags::FINAL, "x", "I").name_index;
/// assert_eq!(class.pool.view().utf8(name)?, b"x");
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct MemberBuf<F> {
    /// The access flags.
    pub flags: F,
    /// The `Utf8` constant of the name.
    pub name_index: CpIndex,
    /// The `Utf8` constant of the descriptor.
    pub descriptor_index: CpIndex,
    /// The member's attributes, among them a method's `Code`.
    pub attributes: Vec<AttributeBuf>,
}

/// A field of a [`ClassBuf`].
pub type FieldBuf = MemberBuf<FieldFlags>;
/// A method of a [`ClassBuf`].
pub type MethodBuf = MemberBuf<MethodFlags>;

/// An attribute of any name, with its contents as bytes.
///
/// ```
/// # use rjvm_classfile::{AttributeValue, build::{AttributeBuf, PoolBuf}};
/// let mut pool = PoolBuf::default();
/// let file = pool.utf8("Point.java");
/// let attribute = AttributeBuf::new(&mut pool, "SourceFile", file)?;
/// assert!(matches!(attribute.view().decode(&pool.view())?, AttributeValue::SourceFile(index) if index == file));
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct AttributeBuf {
    /// The `Utf8` constant of the attribute's name.
    pub name_index: CpIndex,
    /// The contents, without the name and length.
    pub data: Vec<u8>,
}

/// The contents of a `Code` attribute, with the bytecode as bytes. [`CodeBuilder`] makes one from instructions.
///
/// ```
/// # use rjvm_classfile::build::{AttributeBuf, CodeBuf, PoolBuf};
/// let code = CodeBuf { bytes: vec![0xb1], max_locals: 1, ..CodeBuf::default() };
/// let attribute = AttributeBuf::new(&mut PoolBuf::default(), "Code", &code)?;
/// assert_eq!(CodeBuf::from(&attribute.view().code()?), code);
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CodeBuf {
    /// The greatest depth of the operand stack, in slots.
    pub max_stack: u16,
    /// The number of local variable slots, parameters included.
    pub max_locals: u16,
    /// The bytecode: 1 to 65535 bytes.
    pub bytes: Vec<u8>,
    /// The exception table, in the order in which it is searched.
    pub exception_table: Vec<ExceptionHandler>,
    /// The attributes of the body.
    pub attributes: Vec<AttributeBuf>,
}

impl ClassBuf {
    /// Makes a class with no members.
    pub fn new(version: Version, flags: ClassFlags, name: impl Text, super_name: impl Text) -> Self {
        let mut pool = PoolBuf::default();
        let (this_class, super_class) = (pool.class(name), Some(pool.class(super_name)));
        let (interfaces, fields, methods, attributes) = Default::default();
        Self { version, pool, flags, this_class, super_class, interfaces, fields, methods, attributes }
    }

    /// Copies a class file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ClassFile::parse(bytes).map(|class| Self::from(&class))
    }

    /// Writes the class file. This fails only if something has outgrown the format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let members = self.fields.iter().map(|it| &it.attributes).chain(self.methods.iter().map(|it| &it.attributes));
        let size = |attributes: &Vec<AttributeBuf>| 8 + attributes.iter().map(|it| 6 + it.data.len()).sum::<usize>();
        let size = members.chain([&self.attributes]).map(size).sum::<usize>();
        let mut out = Vec::with_capacity(16 + self.pool.constants().len() + 2 * self.interfaces.len() + size);
        (MAGIC, self.version.minor, self.version.major, &self.pool).encode(&mut out)?;
        (self.flags, self.this_class, self.super_class, &self.interfaces).encode(&mut out)?;
        (&self.fields, &self.methods, &self.attributes).encode(&mut out)?;
        Ok(out)
    }

    /// Adds a direct superinterface.
    pub fn add_interface(&mut self, name: impl Text) {
        self.interfaces.push(self.pool.class(name));
    }

    /// Adds a field.
    pub fn add_field(&mut self, flags: FieldFlags, name: impl Text, descriptor: impl Text) -> &mut FieldBuf {
        self.fields.push_mut(MemberBuf::new(&mut self.pool, flags, name, descriptor))
    }

    /// Adds a method that has no body.
    pub fn add_method(&mut self, flags: MethodFlags, name: impl Text, descriptor: impl Text) -> &mut MethodBuf {
        self.methods.push_mut(MemberBuf::new(&mut self.pool, flags, name, descriptor))
    }

    /// Adds a method with the code that `body` emits.
    pub fn define_method(
        &mut self,
        flags: MethodFlags,
        name: impl Text,
        descriptor: impl Text,
        body: impl FnOnce(&mut CodeBuilder<'_>),
    ) -> Result<&mut MethodBuf> {
        let mut builder = CodeBuilder::new(&mut self.pool);
        body(&mut builder);
        let code = builder.finish()?;
        let mut method = MemberBuf::new(&mut self.pool, flags, name, descriptor);
        method.set_code(&mut self.pool, &code)?;
        Ok(self.methods.push_mut(method))
    }

    /// Gives each method that has a body the code that `body` emits, which can [`copy`](CodeBuilder::copy) the old.
    /// A method for which it emits nothing is left as it is.
    ///
    /// ```
    /// # use rjvm_classfile::{ClassFlags, Instruction::*, MethodFlags, Version, build::ClassBuf};
    /// # let mut class = ClassBuf::new(Version::java(17), ClassFlags::SUPER, "Job", "java/lang/Object");
    /// # class.define_method(MethodFlags::STATIC, "run", "()V", |code| _ = code.emit(Return(None)))?;
    /// class.rewrite_methods(|code, _method, old| {
    ///     code.copy(old, |code, _bci, instruction| {
    ///         if let Return(_) = instruction {
    ///             code.invoke_static("Counter", "returned", "()V");
    ///         }
    ///         code.emit(instruction);
    ///     });
    /// })?;
    /// assert_eq!(class.methods[0].code(&class.pool)?.unwrap().instructions().count(), 2);
    /// # Ok::<(), rjvm_classfile::Error>(())
    /// ```
    pub fn rewrite_methods(&mut self, mut body: impl FnMut(&mut CodeBuilder<'_>, &MethodBuf, &Code<'_>)) -> Result<()> {
        for method in &mut self.methods {
            let Some(old) = method.code(&self.pool)? else { continue };
            let mut builder = CodeBuilder::new(&mut self.pool);
            body(&mut builder, method, &old);
            if !builder.is_empty() {
                let code = builder.finish()?;
                method.set_code(&mut self.pool, &code)?;
            }
        }
        Ok(())
    }

    /// The position in the `BootstrapMethods` attribute of the entry that calls the `MethodHandle` constant `method`
    /// with these constants. The entry is added unless it is there.
    ///
    /// ```
    /// # use rjvm_classfile::{ClassFlags, ReferenceKind, Version, build::ClassBuf};
    /// # let mut class = ClassBuf::new(Version::java(17), ClassFlags::SUPER, "Job", "java/lang/Object");
    /// # let method = class.pool.method("Linker", "link", "([Ljava/lang/Object;)Ljava/lang/invoke/CallSite;");
    /// let handle = class.pool.method_handle(ReferenceKind::InvokeStatic, method);
    /// let bootstrap = class.bootstrap_method(handle, &[])?;
    /// assert_eq!(class.bootstrap_method(handle, &[])?, bootstrap);
    /// let site = class.pool.call_site(bootstrap, "run", "()V"); // The operand of `InvokeDynamic`.
    /// # Ok::<(), rjvm_classfile::Error>(())
    /// ```
    pub fn bootstrap_method(&mut self, method: CpIndex, arguments: &[CpIndex]) -> Result<u16> {
        const KIND: AttributeKind = AttributeKind::BootstrapMethods;
        let attribute = match self.attributes.iter().position(|attribute| attribute.is(&self.pool, KIND)) {
            Some(position) => &mut self.attributes[position],
            None => self.attributes.push_mut(AttributeBuf::new(&mut self.pool, KIND.name(), 0u16)?),
        };
        let mut count = 0;
        if let AttributeValue::BootstrapMethods(entries) = attribute.view().decode_as(KIND)? {
            for entry in entries {
                if entry.method == method && entry.arguments.eq(arguments.iter().copied()) {
                    return Ok(count);
                }
                count += 1;
            }
        }
        let total = count.checked_add(1).ok_or_else(|| too_large("more than 65535 bootstrap methods"))?;
        let mut entry = Vec::new();
        (method, arguments).encode(&mut entry)?;
        attribute.data.extend(entry);
        attribute.data[..2].copy_from_slice(&total.to_be_bytes());
        Ok(count)
    }
}

impl<F> MemberBuf<F> {
    /// Makes a member with no attributes.
    pub fn new(pool: &mut PoolBuf, flags: F, name: impl Text, descriptor: impl Text) -> Self {
        Self { flags, name_index: pool.utf8(name), descriptor_index: pool.utf8(descriptor), attributes: Vec::new() }
    }
}

impl MethodBuf {
    /// The method's body. Abstract and native methods have none.
    pub fn code(&self, pool: &PoolBuf) -> Result<Option<Code<'_>>> {
        let attribute = self.attributes.iter().find(|attribute| attribute.is(pool, AttributeKind::Code));
        attribute.map(|attribute| attribute.view().code()).transpose()
    }

    /// Gives the method a body, in place of any that it has.
    pub fn set_code(&mut self, pool: &mut PoolBuf, code: &CodeBuf) -> Result<()> {
        let new = AttributeBuf::new(pool, AttributeKind::Code.name(), code)?;
        match self.attributes.iter_mut().find(|attribute| attribute.is(pool, AttributeKind::Code)) {
            Some(old) => old.data = new.data,
            None => self.attributes.push(new),
        }
        Ok(())
    }
}

impl AttributeBuf {
    /// Makes an attribute with these contents.
    pub fn new(pool: &mut PoolBuf, name: impl Text, contents: impl Encode) -> Result<Self> {
        let mut data = Vec::with_capacity(64);
        contents.encode(&mut data)?;
        Ok(Self { name_index: pool.utf8(name), data })
    }

    /// The attribute for reading. Offsets in its errors count from the start of `data`.
    pub fn view(&self) -> Attribute<'_> {
        Attribute { name_index: self.name_index, offset: 0, data: &self.data }
    }

    /// Whether the attribute has the name of `kind`.
    pub fn is(&self, pool: &PoolBuf, kind: AttributeKind) -> bool {
        pool.view().utf8(self.name_index).is_ok_and(|name| name == kind.name().as_bytes())
    }
}

fn copy_attributes(attributes: Attributes<'_>) -> Vec<AttributeBuf> {
    let mut copies = Vec::with_capacity(attributes.iter().len());
    copies.extend(attributes.iter().map(|it| AttributeBuf { name_index: it.name_index, data: it.data.to_vec() }));
    copies
}

impl From<&ClassFile<'_>> for ClassBuf {
    fn from(class: &ClassFile<'_>) -> Self {
        Self {
            version: class.version(),
            pool: PoolBuf::of(class),
            flags: class.flags(),
            this_class: class.this_class(),
            super_class: class.super_class(),
            interfaces: class.interfaces().collect(),
            fields: class.fields().map(MemberBuf::from).collect(),
            methods: class.methods().map(MemberBuf::from).collect(),
            attributes: copy_attributes(class.attributes()),
        }
    }
}

impl<F> From<Member<'_, F>> for MemberBuf<F> {
    fn from(Member { flags, name_index, descriptor_index, attributes }: Member<'_, F>) -> Self {
        Self { flags, name_index, descriptor_index, attributes: copy_attributes(attributes) }
    }
}

impl From<&Code<'_>> for CodeBuf {
    fn from(code: &Code<'_>) -> Self {
        Self {
            max_stack: code.max_stack,
            max_locals: code.max_locals,
            bytes: code.bytes.to_vec(),
            exception_table: code.exception_table().collect(),
            attributes: copy_attributes(code.attributes),
        }
    }
}

impl<F: Encode> Encode for MemberBuf<F> {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        (&self.flags, self.name_index, self.descriptor_index, &self.attributes).encode(out)
    }
}

impl Encode for AttributeBuf {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let len = u32::try_from(self.data.len()).map_err(|_| too_large("an attribute of 4 GB"))?;
        (self.name_index, len).encode(out)?;
        out.extend_from_slice(&self.data);
        Ok(())
    }
}

impl Encode for CodeBuf {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let len = u16::try_from(self.bytes.len()).map_err(|_| too_large(super::layout::LONG_METHOD))?;
        (self.max_stack, self.max_locals, u32::from(len)).encode(out)?;
        out.extend_from_slice(&self.bytes);
        (&self.exception_table, &self.attributes).encode(out)
    }
}
