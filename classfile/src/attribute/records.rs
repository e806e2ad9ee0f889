//! The entries of attributes that are plain tables.

use core::convert::identity;

use crate::{
    Attributes, Bci, CpIndex, InnerClassFlags, ParameterFlags, Result, Table,
    reader::{Item, Reader, record},
};

record! {
    /// An entry of `LineNumberTable`.
    #[doc = example!(r##"let second = pick.code(pool)?.unwrap().line_numbers(pool).nth(1);
assert_eq!(second, Some(LineNumber { start: Bci(28), line: 16 }));"##)]
    LineNumber {
        /// The first instruction of the line.
        start: Bci = Bci,
        /// The line in the source file.
        line: u16 = identity,
    }
}

record! {
    /// An entry of `LocalVariableTable` or `LocalVariableTypeTable`.
    #[doc = example!(r##"let variable = pick.code(pool)?.unwrap().local_variables(pool).next().unwrap();
assert_eq!((variable.slot, pool.utf8(variable.name)?), (0, &b"key"[..]));"##)]
    LocalVariable {
        /// Where the variable's scope starts.
        start: Bci = Bci,
        /// The length of the scope in bytes of code.
        length: u16 = identity,
        /// The `Utf8` constant of the name.
        name: CpIndex = CpIndex,
        /// The `Utf8` constant of the descriptor, or of the signature in a `LocalVariableTypeTable`.
        descriptor: CpIndex = CpIndex,
        /// The local that holds the variable.
        slot: u16 = identity,
    }
}

/// An entry of `BootstrapMethods`.
#[doc = example!(r##"let lambda = class.bootstrap_methods()?.next().unwrap();
assert_eq!(pool.method_type(lambda.arguments.get(0).unwrap())?, b"()V");"##)]
#[derive(Clone, Debug)]
pub struct BootstrapMethod<'a> {
    /// The `MethodHandle` constant to call.
    pub method: CpIndex,
    /// The constants to pass to it.
    pub arguments: Table<'a, CpIndex>,
}

impl<'a> Item<'a> for BootstrapMethod<'a> {
    #[inline]
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        Ok(Self { method: reader.index("a bootstrap method")?, arguments: reader.table("bootstrap arguments")? })
    }
}

record! {
    /// An entry of `InnerClasses`.
    #[doc = example!(r##"let members = class.inner_classes()?.filter(|entry| entry.outer == Some(class.this_class()));
assert_eq!(members.filter(|entry| entry.flags.contains(InnerClassFlags::ANNOTATION)).count(), 2);"##)]
    InnerClass {
        /// The `Class` constant of the nested class.
        inner: CpIndex = CpIndex,
        /// The `Class` constant of the class that it is a member of. `None` for a local or anonymous class.
        outer: Option<CpIndex> = CpIndex::optional,
        /// The `Utf8` constant of its simple name. `None` for an anonymous class.
        name: Option<CpIndex> = CpIndex::optional,
        /// Its flags in the source.
        flags: InnerClassFlags = InnerClassFlags::from_bits_retain,
    }
}

record! {
    /// The contents of `EnclosingMethod`.
    #[doc = example!(r##"let local = open("Sample$Child$1Local.class")?;
let enclosing = local.enclosing_method()?.unwrap();
assert_eq!(local.pool().name_and_type(enclosing.method.unwrap())?.name, b"<init>");"##)]
    EnclosingMethod {
        /// The `Class` constant of the innermost enclosing class.
        class: CpIndex = CpIndex,
        /// The `NameAndType` constant of the enclosing method. `None` inside an initialiser.
        method: Option<CpIndex> = CpIndex::optional,
    }
}

record! {
    /// An entry of `MethodParameters`.
    #[doc = example!(r##"let parameter = pick.attributes.method_parameters(pool)?.unwrap().next().unwrap();
assert_eq!((pool.utf8(parameter.name.unwrap())?, parameter.flags), (&b"key"[..], ParameterFlags::empty()));"##)]
    MethodParameter {
        /// The `Utf8` constant of the name, if the parameter has one.
        name: Option<CpIndex> = CpIndex::optional,
        /// The parameter's flags.
        flags: ParameterFlags = ParameterFlags::from_bits_retain,
    }
}

/// An entry of `Record`.
#[doc = example!(r##"let point = open("Sample$Point.class")?;
let first = point.record_components()?.unwrap().next().unwrap();
assert_eq!(point.pool().utf8(first.name)?, b"x");"##)]
#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    /// The `Utf8` constant of the name.
    pub name: CpIndex,
    /// The `Utf8` constant of the descriptor.
    pub descriptor: CpIndex,
    /// The component's signature and annotations.
    pub attributes: Attributes<'a>,
}

impl<'a> Item<'a> for RecordComponent<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let (name, descriptor) = (reader.index("a record component")?, reader.index("a record component")?);
        Ok(Self { name, descriptor, attributes: Attributes::read(reader)? })
    }
}
