//! A field at run time.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use classfile::FieldFlags;

use crate::annotation::{Annotations, LazyAnnotations};
use crate::memory::Low;
use crate::{Class, ClassRef, InjectedField, Kind, Symbol};

/// A field that a class declares, or that the VM injected into it.
pub struct Field {
    pub(crate) class: Option<Low<Class>>,
    /// Set once. The few static fields that precede `java/lang/Class` get theirs when that is derived.
    pub(crate) offset: AtomicU32,
    /// Where the `field_info` is in the class file; zero for an injected field.
    pub(crate) position: u32,
    pub(crate) flags: FieldFlags,
    /// The constant of the name or, for an injected field, its place in the configuration.
    pub(crate) name_index: u16,
    pub(crate) descriptor_index: u16,
    pub(crate) kind: Kind,
    pub(crate) annotations: LazyAnnotations,
}

identified_by_address!(Field);

impl Field {
    /// The declaring class.
    #[inline]
    pub fn class(&self) -> ClassRef {
        self.class.expect("a field is published with its class").get()
    }

    /// The name.
    pub fn name(&self) -> Symbol {
        match self.injected() {
            Some(injected) => self.class().holder().area().intern(injected.name.as_bytes()),
            None => self.class().pool().symbol(self.name_index),
        }
    }

    /// The descriptor.
    pub fn descriptor(&self) -> Symbol {
        match self.kind {
            _ if !self.is_injected() => self.class().pool().symbol(self.descriptor_index),
            Kind::Reference => self.class().holder().area().intern(b"Ljava/lang/Object;"),
            primitive => self.class().holder().area().intern(&[primitive.letter()]),
        }
    }

    /// The text of the name, without interning it.
    #[inline]
    pub fn name_bytes(&self) -> &'static [u8] {
        self.injected().map_or_else(|| self.class().pool().text(self.name_index), |injected| injected.name.as_bytes())
    }

    #[inline]
    fn injected(&self) -> Option<&'static InjectedField> {
        self.is_injected().then(|| &self.class().holder().area().config.injected[usize::from(self.name_index)])
    }

    /// The access flags.
    #[inline]
    pub fn flags(&self) -> FieldFlags {
        self.flags
    }

    /// The basic type.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The offset in bytes: in an instance or, for a static field, in the mirror of its class.
    #[inline]
    pub fn offset(&self) -> u32 {
        self.offset.load(Relaxed)
    }

    /// The place in [`Class::all_fields`].
    pub fn index(&self) -> u16 {
        ((self.address() as usize - self.class().all_fields().as_ptr() as usize) / size_of::<Field>()) as u16
    }

    /// Whether `ACC_STATIC` is set.
    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags.contains(FieldFlags::STATIC)
    }

    /// Whether `ACC_PRIVATE` is set.
    #[inline]
    pub fn is_private(&self) -> bool {
        self.flags.contains(FieldFlags::PRIVATE)
    }

    /// Whether `ACC_FINAL` is set.
    #[inline]
    pub fn is_final(&self) -> bool {
        self.flags.contains(FieldFlags::FINAL)
    }

    /// Whether `ACC_VOLATILE` is set.
    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.flags.contains(FieldFlags::VOLATILE)
    }

    /// Whether the field is `@Stable`: once it has a value other than the default, that does not change.
    pub fn is_stable(&self) -> bool {
        self.annotations.get(self.class(), || self.info().map(|info| info.attributes)).contains(Annotations::STABLE)
    }

    /// Whether the field is final and reflection may not write it: it is static, or in a record or hidden class.
    pub fn is_trusted_final(&self) -> bool {
        self.is_final() && (self.is_static() || self.class().is_hidden() || self.class().is_record())
    }

    /// Whether the VM added the field.
    #[inline]
    pub fn is_injected(&self) -> bool {
        self.position == 0
    }

    /// The constant that a static field starts with.
    pub fn constant_value(&self) -> Option<u16> {
        let info = self.is_static().then(|| self.info()).flatten()?;
        info.attributes.constant_value(self.class().file()?.pool()).ok()?.map(|index| index.0)
    }

    /// The field in the class file. An injected one is not there.
    pub fn info(&self) -> Option<classfile::Field<'static>> {
        self.class().file().filter(|_| !self.is_injected())?.field_at(self.position).ok()
    }
}

/// Prints `a.B.c`.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class(), self.name())
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
