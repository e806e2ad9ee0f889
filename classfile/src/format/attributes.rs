//! Format checks of the attributes of a class, and of those that any declaration may have (JVMS 4.7).

use alloc::vec::Vec;

use super::{Checker, duplicate, ensure};
use crate::{
    Attribute, AttributeKind as K, AttributeValue as V, ClassFlags, CpIndex, InnerClassFlags, List, Result, Table, Tag,
    attribute::{BootstrapMethod, InnerClass, RecordComponent},
};

/// The kinds of attribute met so far in one list.
#[derive(Default)]
pub(super) struct Seen(u64);

impl Seen {
    pub(super) fn has(&self, kind: K) -> bool {
        self.0 & 1 << kind as u8 != 0
    }
}

impl<'a> Checker<'_, 'a> {
    /// The attribute's kind, or `None` if this version of class file gives it no meaning.
    #[inline]
    pub(super) fn kind(&self, attribute: &Attribute<'a>) -> Result<Option<K>> {
        let Ok(kind) = attribute.kind(self.pool) else {
            let (at, index) = (attribute.offset as usize - 6, attribute.name_index.0);
            return Err(self.fail(at, format_args!("Attribute name has bad constant pool index {index}")));
        };
        Ok(kind.filter(|kind| kind.since() <= self.major))
    }

    /// Checks that no attribute of this kind came before.
    pub(super) fn first(&self, attribute: &Attribute<'a>, kind: K, seen: &mut Seen) -> Result<()> {
        ensure!(self, !seen.has(kind), attribute.offset, "Multiple '{}' attributes", kind.name());
        seen.0 |= 1 << kind as u8;
        Ok(())
    }

    #[inline]
    pub(super) fn value(&self, attribute: &Attribute<'a>, kind: K) -> Result<V<'a>> {
        attribute.decode_as(kind).map_err(|error| {
            self.fail(error.offset(), format_args!("Wrong {} attribute length {}", kind.name(), attribute.data.len()))
        })
    }

    pub(super) fn once(&self, attribute: &Attribute<'a>, kind: K, seen: &mut Seen) -> Result<V<'a>> {
        self.first(attribute, kind, seen)?;
        self.value(attribute, kind)
    }

    pub(super) fn classes(&self, classes: Table<'_, CpIndex>, message: &str, attribute: &Attribute<'_>) -> Result<()> {
        for index in classes {
            ensure!(self, self.is(index, Tag::Class), attribute.offset, "{message} {}", index.0);
        }
        Ok(())
    }

    /// Checks an attribute that classes, fields and methods may all have, and ignores any other.
    pub(super) fn declaration_attribute(&self, attribute: &Attribute<'a>, kind: K, seen: &mut Seen) -> Result<()> {
        match kind {
            K::Synthetic | K::Deprecated => self.value(attribute, kind).map(drop),
            K::Signature => {
                if let V::Signature(index) = self.once(attribute, kind, seen)? {
                    let (fits, at) = (self.is(index, Tag::Utf8), attribute.offset);
                    ensure!(self, fits, at, "Invalid Signature attribute at constant pool index {}", index.0);
                }
                Ok(())
            }
            K::RuntimeVisibleAnnotations
            | K::RuntimeInvisibleAnnotations
            | K::RuntimeVisibleTypeAnnotations
            | K::RuntimeInvisibleTypeAnnotations => self.first(attribute, kind, seen),
            _ => Ok(()),
        }
    }

    pub(super) fn class_attributes(&mut self, bootstrap_count: usize) -> Result<()> {
        let mut seen = Seen::default();
        for attribute in self.class.attributes() {
            let at = attribute.offset as usize;
            let value = match self.kind(&attribute)? {
                Some(K::InnerClasses) if self.major < 49 => {
                    self.first(&attribute, K::InnerClasses, &mut seen)?;
                    V::InnerClasses(self.class.inner_classes().map_err(|error| super::reword(&error, &self.name))?)
                }
                Some(
                    kind @ (K::SourceFile
                    | K::SourceDebugExtension
                    | K::InnerClasses
                    | K::EnclosingMethod
                    | K::BootstrapMethods
                    | K::NestHost
                    | K::NestMembers
                    | K::Record
                    | K::PermittedSubclasses),
                ) => self.once(&attribute, kind, &mut seen)?,
                Some(kind) => {
                    self.declaration_attribute(&attribute, kind, &mut seen)?;
                    continue;
                }
                None => continue,
            };
            match value {
                V::SourceFile(index) => {
                    let fits = self.is(index, Tag::Utf8);
                    ensure!(self, fits, at, "Invalid SourceFile attribute at constant pool index {}", index.0);
                }
                V::InnerClasses(entries) => self.inner_classes(entries, at)?,
                V::EnclosingMethod(enclosing) => {
                    let fits = self.is(enclosing.class, Tag::Class);
                    ensure!(self, fits, at, "Invalid or out-of-range class index in EnclosingMethod attribute");
                    let fits = enclosing.method.is_none_or(|index| self.is(index, Tag::NameAndType));
                    ensure!(self, fits, at, "Invalid or out-of-range method index in EnclosingMethod attribute");
                }
                V::BootstrapMethods(methods) => self.bootstrap_methods(methods, bootstrap_count, at)?,
                V::NestHost(index) => {
                    let fits = self.is(index, Tag::Class);
                    ensure!(self, fits, at, "Nest-host class_info_index {} has bad constant type", index.0);
                }
                V::NestMembers(classes) => {
                    self.classes(classes, "Nest member has bad constant pool index", &attribute)?
                }
                V::PermittedSubclasses(classes) => {
                    let is_final = self.class.flags().contains(ClassFlags::FINAL);
                    ensure!(self, !is_final, at, "PermittedSubclasses attribute in final class");
                    self.classes(classes, "Permitted subclass has bad constant pool index", &attribute)?;
                }
                V::Record(components) => self.record(components, at)?,
                _ => {}
            }
        }
        let at = self.class.attributes().offset();
        let conflict = seen.has(K::NestHost) && seen.has(K::NestMembers);
        ensure!(self, !conflict, at, "Conflicting NestMembers and NestHost attributes");
        ensure!(self, bootstrap_count == 0 || seen.has(K::BootstrapMethods), at, "Missing BootstrapMethods attribute");
        Ok(())
    }

    fn inner_classes(&self, entries: Table<'_, InnerClass>, at: usize) -> Result<()> {
        let mut keys = Vec::with_capacity(entries.len());
        for InnerClass { inner, outer, name, flags } in entries {
            ensure!(self, self.is(inner, Tag::Class), at, "inner_class_info_index {} has bad constant type", inner.0);
            if let Some(outer) = outer {
                let Ok(outer_name) = self.pool.class_name(outer) else {
                    return Err(self.fail(at, format_args!("outer_class_info_index {} has bad constant type", outer.0)));
                };
                ensure!(
                    self,
                    !outer_name.starts_with(b"["),
                    at,
                    "Outer class is an array class in InnerClasses attribute"
                );
                ensure!(self, inner != outer, at, "Class is both outer and inner class");
            }
            if let Some(name) = name {
                ensure!(self, self.is(name, Tag::Utf8), at, "inner_name_index {} has bad constant type", name.0);
            }
            self.class_flags(flags.bits(), at)?;
            keys.push((inner, outer, name, flags.bits() & (InnerClassFlags::all().bits() | ClassFlags::SUPER.bits())));
        }
        ensure!(
            self,
            self.major < 49 || duplicate(&mut keys).is_none(),
            at,
            "Duplicate entry in InnerClasses attribute"
        );
        Ok(())
    }

    fn bootstrap_methods(&self, methods: List<'a, BootstrapMethod<'a>>, needed: usize, at: usize) -> Result<()> {
        use Tag::*;
        ensure!(self, methods.len() >= needed, at, "Short length on BootstrapMethods");
        for BootstrapMethod { method, arguments } in methods {
            ensure!(
                self,
                self.is(method, MethodHandle),
                at,
                "bootstrap_method_index {} has bad constant type",
                method.0
            );
            for argument in arguments {
                let loadable = matches!(
                    self.pool.tag(argument),
                    Some(Integer | Float | Long | Double | Class | String | MethodHandle | MethodType | Dynamic)
                );
                ensure!(self, loadable, at, "argument_index {} has bad constant type", argument.0);
            }
        }
        Ok(())
    }

    fn record(&mut self, components: List<'a, RecordComponent<'a>>, at: usize) -> Result<()> {
        for component in components {
            self.field_like(component.name, component.descriptor, at)?;
            let mut seen = Seen::default();
            for attribute in component.attributes {
                match self.kind(&attribute)? {
                    Some(K::Synthetic | K::Deprecated) | None => {}
                    Some(kind) => self.declaration_attribute(&attribute, kind, &mut seen)?,
                }
            }
        }
        Ok(())
    }
}
