//! The entries of attributes that are plain tables.

use core::convert::identity;

use crate::{
    Attributes, Bci, CpIndex, InnerClassFlags, ParameterFlags, Result, Table,
    reader::{Item, Reader, record},
};

record! {
    /// An entry of `LineNumberTable`.
    LineNumber {
        /// The first instruction of the line.
        start: Bci = Bci,
        /// The line in the source file.
        line: u16 = identity,
    }
}

record! {
    /// An entry of `LocalVariableTable` or `LocalVariableTypeTable`.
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
    EnclosingMethod {
        /// The `Class` constant of the innermost enclosing class.
        class: CpIndex = CpIndex,
        /// The `NameAndType` constant of the enclosing method. `None` inside an initialiser.
        method: Option<CpIndex> = CpIndex::optional,
    }
}

record! {
    /// An entry of `MethodParameters`.
    MethodParameter {
        /// The `Utf8` constant of the name, if the parameter has one.
        name: Option<CpIndex> = CpIndex::optional,
        /// The parameter's flags.
        flags: ParameterFlags = ParameterFlags::from_bits_retain,
    }
}

/// An entry of `Record`.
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
