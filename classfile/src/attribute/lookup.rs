//! Shortcuts from a class to the contents of one attribute.

use alloc::vec::Vec;

use super::{
    Annotation, Attribute, AttributeKind, AttributeValue, Attributes, BootstrapMethod, EnclosingMethod, InnerClass,
    MethodParameter, RecordComponent, StackMapFrames,
};
use crate::{ClassFile, ConstantPool, CpIndex, List, Result, Table};

/// The contents of the attribute `$kind` among `$attributes`, as a `Result<Option<_>>`.
macro_rules! contents {
    ($attributes:expr, $pool:expr, $kind:ident) => {
        match $attributes.get($pool, AttributeKind::$kind).map(|found| found.decode_as(AttributeKind::$kind)) {
            Some(Ok(AttributeValue::$kind(value))) => Ok(Some(value)),
            Some(Err(error)) => Err(error),
            _ => Ok(None),
        }
    };
}

/// Each of these ignores an attribute that is newer than its class file, as a JVM does.
impl<'a> Attributes<'a> {
    /// The first attribute of this kind. Its `data` is what reflection calls the raw annotations, for example.
    #[inline]
    pub fn get(&self, pool: &ConstantPool<'_>, kind: AttributeKind) -> Option<Attribute<'a>> {
        self.find(pool, kind.name().as_bytes()).filter(|_| kind.since() <= pool.major())
    }

    /// The text of the `Signature` attribute.
    pub fn signature(&self, pool: &ConstantPool<'a>) -> Result<Option<&'a [u8]>> {
        contents!(self, pool, Signature)?.map(|index| pool.utf8(index)).transpose()
    }

    /// The constant of a field's `ConstantValue` attribute. It counts only if the field is static.
    pub fn constant_value(&self, pool: &ConstantPool<'_>) -> Result<Option<CpIndex>> {
        contents!(self, pool, ConstantValue)
    }

    /// The `Class` constants of a method's `Exceptions` attribute, or none.
    pub fn exceptions(&self, pool: &ConstantPool<'_>) -> Result<Table<'a, CpIndex>> {
        contents!(self, pool, Exceptions).map(Option::unwrap_or_default)
    }

    /// The entries of a method's `MethodParameters` attribute.
    pub fn method_parameters(&self, pool: &ConstantPool<'_>) -> Result<Option<Table<'a, MethodParameter>>> {
        contents!(self, pool, MethodParameters)
    }

    /// The contents of `RuntimeVisibleAnnotations`, or none.
    pub fn annotations(&self, pool: &ConstantPool<'_>) -> Result<Vec<Annotation>> {
        contents!(self, pool, RuntimeVisibleAnnotations).map(Option::unwrap_or_default)
    }

    /// The frames of a method body's `StackMapTable`, or none.
    #[inline]
    pub fn stack_map(&self, pool: &ConstantPool<'_>) -> Result<StackMapFrames<'a>> {
        contents!(self, pool, StackMapTable).map(Option::unwrap_or_default)
    }
}

/// Each of these ignores an attribute that is newer than the class file, as a JVM does.
impl<'a> ClassFile<'a> {
    /// The name in the `SourceFile` attribute.
    pub fn source_file(&self) -> Result<Option<&'a [u8]>> {
        contents!(self.attributes(), self.pool(), SourceFile)?.map(|index| self.pool().utf8(index)).transpose()
    }

    /// The entries of the `BootstrapMethods` attribute, or none. Use `nth` to reach one of them.
    pub fn bootstrap_methods(&self) -> Result<List<'a, BootstrapMethod<'a>>> {
        contents!(self.attributes(), self.pool(), BootstrapMethods).map(Option::unwrap_or_default)
    }

    /// The entries of the `InnerClasses` attribute, or none.
    pub fn inner_classes(&self) -> Result<Table<'a, InnerClass>> {
        // Before version 49 the attribute may be longer than its table.
        let attribute = self.attributes().get(self.pool(), AttributeKind::InnerClasses);
        attribute.map_or(Ok(Table::default()), |attribute| attribute.reader().table("the inner classes"))
    }

    /// The contents of the `EnclosingMethod` attribute.
    pub fn enclosing_method(&self) -> Result<Option<EnclosingMethod>> {
        contents!(self.attributes(), self.pool(), EnclosingMethod)
    }

    /// The `Class` constant of the `NestHost` attribute.
    pub fn nest_host(&self) -> Result<Option<CpIndex>> {
        contents!(self.attributes(), self.pool(), NestHost)
    }

    /// The `Class` constants of the `NestMembers` attribute, or none.
    pub fn nest_members(&self) -> Result<Table<'a, CpIndex>> {
        contents!(self.attributes(), self.pool(), NestMembers).map(Option::unwrap_or_default)
    }

    /// The `Class` constants of the `PermittedSubclasses` attribute. `None` unless the class is sealed.
    pub fn permitted_subclasses(&self) -> Result<Option<Table<'a, CpIndex>>> {
        contents!(self.attributes(), self.pool(), PermittedSubclasses)
    }

    /// The entries of the `Record` attribute. `None` unless the class is a record.
    pub fn record_components(&self) -> Result<Option<List<'a, RecordComponent<'a>>>> {
        contents!(self.attributes(), self.pool(), Record)
    }
}
