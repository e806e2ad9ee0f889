//! The entries of attributes that are plain tables.

use core::convert::identity;

use crate::{
    Bci, CpIndex, Result, Table,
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
