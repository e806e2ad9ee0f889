//! A method at run time. Its name, descriptor and annotations are read from the class file on first use.

use std::fmt;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8, AtomicU16, AtomicUsize, Ordering};

use classfile::{Bci, Code, MethodFlags};
use memoffset::offset_of;
use smallvec::SmallVec;

use crate::annotation::{Annotations, LazyAnnotations};
use crate::kind::{kind_of, method_name, types};
use crate::memory::{Key, Low};
use crate::symbol::LazySymbol;
use crate::{Class, ClassRef, Kind, MethodRef, Symbol};

pub(crate) const NO_VTABLE_INDEX: u16 = u16::MAX;

/// What the layers above keep for each method. All but `entry` start as zero.
#[repr(C)]
#[derive(Default)]
pub struct MethodSlots {
    /// The interpreter's code.
    pub interpreted: AtomicPtr<()>,
    /// What compiled callers call. It starts as [`Config::initial_entry`](crate::Config::initial_entry).
    pub entry: AtomicUsize,
    /// The compiler's code, while there is some to enter.
    pub compiled: AtomicPtr<()>,
    /// The bound native function.
    pub native: AtomicPtr<()>,
    /// The interpreter's counter.
    pub counter: AtomicI32,
    /// Which intrinsic the method is.
    pub intrinsic: AtomicU16,
    /// Zero while a call that resolves to this method selects it for every receiver. It is set before the first
    /// class that selects otherwise can have an instance, and from the start for abstract methods of interfaces.
    pub overridden: AtomicU8,
}

/// A method that a class declares, or an instance of a signature-polymorphic one.
#[repr(C)]
pub struct Method {
    /// State of the layers above.
    pub slots: MethodSlots,
    pub(crate) class: Option<Low<Class>>,
    /// Where the `method_info` is in the class file.
    pub(crate) position: u32,
    pub(crate) descriptor: LazySymbol,
    /// The kinds of the arguments and then of the result, as bytes. Methods of like shape share them.
    pub(crate) kinds: LazySymbol,
    pub(crate) flags: MethodFlags,
    pub(crate) name_index: u16,
    pub(crate) vtable_index: u16,
    pub(crate) annotations: LazyAnnotations,
    pub(crate) is_instance: bool,
}

const _: () = assert!(size_of::<Method>() == 64);

identified_by_address!(Method);

impl Key for MethodRef {
    #[inline(always)]
    fn bits(self) -> u32 {
        self.address()
    }

    /// An interface's methods lie side by side, so they get neighbouring entries.
    #[inline(always)]
    fn probe(address: u32) -> u32 {
        address >> Method::INTERFACE_PROBE_SHIFT
    }
}

/// A name and descriptor to search for.
#[derive(Clone, Copy)]
pub(crate) struct Signature<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    /// A hash that is cheap enough to take of every method.
    pub key: u16,
}

impl<'a> Signature<'a> {
    #[inline]
    pub fn new(name: &'a [u8], descriptor: &'a [u8]) -> Signature<'a> {
        Signature { name, descriptor, key: name_hash(name).wrapping_add(descriptor.len() as u16) }
    }
}

/// Hashes the length and both ends of a name, the same way in every run.
#[inline]
pub(crate) fn name_hash(name: &[u8]) -> u16 {
    let bits = match (name.first_chunk(), name.last_chunk()) {
        (Some(&first), Some(&last)) => u64::from_le_bytes(first).rotate_left(29) ^ u64::from_le_bytes(last),
        _ => name.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    };
    let product = u128::from(bits ^ name.len() as u64) * 0x9e37_79b9_7f4a_7c15;
    ((product as u64 ^ (product >> 64) as u64) >> 40) as u16
}

impl Method {
    /// Where [`MethodSlots::interpreted`] is.
    pub const INTERPRETED_OFFSET: usize = offset_of!(MethodSlots, interpreted);
    /// Where [`MethodSlots::entry`] is.
    pub const ENTRY_OFFSET: usize = offset_of!(MethodSlots, entry);
    /// Where [`MethodSlots::compiled`] is.
    pub const COMPILED_OFFSET: usize = offset_of!(MethodSlots, compiled);
    /// Where [`MethodSlots::overridden`] is.
    pub const OVERRIDDEN_OFFSET: usize = offset_of!(MethodSlots, overridden);
    /// Where the `u32` address of the class is.
    pub const CLASS_OFFSET: usize = offset_of!(Method, class);
    /// [`interface_probe`](Self::interface_probe) is the method's address shifted right by this.
    pub const INTERFACE_PROBE_SHIFT: u32 = 3;

    /// The declaring class.
    #[inline]
    pub fn class(&self) -> ClassRef {
        self.class.expect("a method is published with its class").get()
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> Symbol {
        self.class().pool().symbol(self.name_index)
    }

    /// The descriptor.
    #[inline]
    pub fn descriptor(&self) -> Symbol {
        self.descriptor.get_or(|| self.class().pool().symbol(self.descriptor_index()))
    }

    /// The text of the name, without interning it.
    #[inline]
    pub fn name_bytes(&self) -> &'static [u8] {
        self.class().pool().text(self.name_index)
    }

    /// The text of the descriptor, without interning it.
    #[inline]
    pub fn descriptor_bytes(&self) -> &'static [u8] {
        self.descriptor.get().map_or_else(|| self.class().pool().text(self.descriptor_index()), Symbol::as_bytes)
    }

    fn descriptor_index(&self) -> u16 {
        let info = &self.class().pool().file().bytes()[self.position as usize..];
        u16::from_be_bytes([info[4], info[5]])
    }

    pub(crate) fn signature(&self) -> Signature<'static> {
        Signature::new(self.name_bytes(), self.descriptor_bytes())
    }

    pub(crate) fn has(&self, signature: Signature<'_>) -> bool {
        self.name_bytes() == signature.name && self.descriptor_bytes() == signature.descriptor
    }

    /// The access flags.
    #[inline]
    pub fn flags(&self) -> MethodFlags {
        self.flags
    }

    /// The place in [`Class::methods`]. A polymorphic instance has that of its generic method.
    pub fn index(&self) -> u16 {
        self.class().methods().partition_point(|method| method.position < self.position) as u16
    }

    /// Whether `ACC_PUBLIC` is set.
    #[inline]
    pub fn is_public(&self) -> bool {
        self.flags.contains(MethodFlags::PUBLIC)
    }

    /// Whether `ACC_PRIVATE` is set.
    #[inline]
    pub fn is_private(&self) -> bool {
        self.flags.contains(MethodFlags::PRIVATE)
    }

    /// Whether `ACC_STATIC` is set.
    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags.contains(MethodFlags::STATIC)
    }

    /// Whether `ACC_NATIVE` is set.
    #[inline]
    pub fn is_native(&self) -> bool {
        self.flags.contains(MethodFlags::NATIVE)
    }

    /// Whether `ACC_ABSTRACT` is set.
    #[inline]
    pub fn is_abstract(&self) -> bool {
        self.flags.contains(MethodFlags::ABSTRACT)
    }

    /// Whether `ACC_FINAL` is set.
    #[inline]
    pub fn is_final(&self) -> bool {
        self.flags.contains(MethodFlags::FINAL)
    }

    /// Whether `ACC_SYNCHRONIZED` is set.
    #[inline]
    pub fn is_synchronized(&self) -> bool {
        self.flags.contains(MethodFlags::SYNCHRONIZED)
    }

    /// Whether the name is `<init>`.
    pub fn is_constructor(&self) -> bool {
        self.name_bytes() == b"<init>"
    }

    /// Whether the method is neither static nor private, so that subtypes may inherit it.
    #[inline]
    pub(crate) fn is_inheritable(&self) -> bool {
        !self.flags.intersects(MethodFlags::STATIC | MethodFlags::PRIVATE)
    }

    /// Whether the method is signature polymorphic (JVMS 2.9.3), or an instance of one that is.
    #[inline]
    pub fn is_signature_polymorphic(&self) -> bool {
        self.flags.contains(MethodFlags::NATIVE | MethodFlags::VARARGS) && self.class().has_polymorphic_methods()
    }

    /// Whether [`MethodArea::polymorphic_instance`](crate::MethodArea::polymorphic_instance) made the method.
    #[inline]
    pub fn is_polymorphic_instance(&self) -> bool {
        self.is_instance
    }

    /// Whether [`MethodSlots::overridden`] is set.
    #[inline]
    pub fn is_overridden(&self) -> bool {
        self.slots.overridden.load(Ordering::Acquire) != 0
    }

    pub(crate) fn set_overridden(&self) {
        if !self.is_overridden() {
            self.slots.overridden.store(1, Ordering::SeqCst);
        }
    }

    /// The kinds of the arguments, the receiver first.
    #[inline]
    pub fn argument_kinds(&self) -> &'static [Kind] {
        self.kinds().split_last().map_or(&[], |(_, arguments)| arguments)
    }

    /// The kind of the result.
    #[inline]
    pub fn return_kind(&self) -> Kind {
        self.kinds().last().copied().unwrap_or(Kind::Void)
    }

    #[inline]
    fn kinds(&self) -> &'static [Kind] {
        let bytes = self.kinds.get_or(|| {
            let receiver = (!self.is_static()).then_some(Kind::Reference);
            let kinds = receiver.into_iter().chain(types(self.descriptor_bytes()).map(kind_of));
            self.class().holder().area().intern(&kinds.map(|kind| kind as u8).collect::<SmallVec<[u8; 32]>>())
        });
        let bytes = bytes.as_bytes();
        // SAFETY: each byte was made from a `Kind` just above.
        unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) }
    }

    /// The index for [`Class::virtual_method`]. A method that cannot be overridden has none. Nor has a method of an
    /// interface, which goes through [`Class::interface_method`] even when `invokevirtual` resolves to it.
    #[inline]
    pub fn vtable_index(&self) -> Option<u16> {
        (self.vtable_index != NO_VTABLE_INDEX).then_some(self.vtable_index)
    }

    /// Whether a call that resolves to this method always selects it.
    #[inline]
    pub fn is_statically_bound(&self) -> bool {
        self.vtable_index().is_none() && !(self.is_inheritable() && self.class().is_interface())
    }

    /// Where a search of an interface table starts: see [`Class::INTERFACE_TABLE_OFFSET`].
    #[inline]
    pub fn interface_probe(&self) -> u32 {
        <MethodRef as Key>::probe(self.address())
    }

    /// The method in the class file; for a polymorphic instance, its generic method.
    pub fn info(&self) -> classfile::Method<'static> {
        self.class().pool().file().method_at(self.position).expect("the method was read when its class was derived")
    }

    /// The body, unless the method is abstract or native.
    pub fn code(&self) -> Option<Code<'static>> {
        // A method that the VM has replaced still has its code in the class file.
        self.info().code(self.class().pool().file().pool()).ok().flatten().filter(|_| !self.is_native())
    }

    /// The size of the bytecode.
    pub fn code_length(&self) -> u32 {
        self.code().map_or(0, |code| code.bytes.len() as u32)
    }

    /// The source line of an instruction.
    pub fn line_number(&self, bci: u16) -> Option<u16> {
        self.code()?.line_at(self.class().pool().file().pool(), Bci(bci))
    }

    /// Whether stack traces leave the method out: it is `@Hidden`, a polymorphic instance, or in a hidden class.
    pub fn is_hidden(&self) -> bool {
        self.is_instance || self.class().is_hidden() || self.is_annotated(Annotations::HIDDEN)
    }

    /// Whether it is `@CallerSensitive`.
    pub fn is_caller_sensitive(&self) -> bool {
        self.is_annotated(Annotations::CALLER_SENSITIVE)
    }

    /// Whether it is `@ForceInline`.
    pub fn is_force_inline(&self) -> bool {
        self.is_annotated(Annotations::FORCE_INLINE)
    }

    /// Whether it is `@DontInline`.
    pub fn is_dont_inline(&self) -> bool {
        self.is_annotated(Annotations::DONT_INLINE)
    }

    /// Whether it is a `@LambdaForm.Compiled`.
    pub fn is_lambda_form(&self) -> bool {
        self.is_annotated(Annotations::LAMBDA_FORM)
    }

    /// Whether it has `@ReservedStackAccess`.
    pub fn has_reserved_stack_access(&self) -> bool {
        self.is_annotated(Annotations::RESERVED_STACK_ACCESS)
    }

    #[inline]
    fn is_annotated(&self, annotation: Annotations) -> bool {
        self.annotations.get(self.class(), || Some(self.info().attributes)).contains(annotation)
    }
}

/// Prints `void a.B.c(int)`.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&method_name(format_args!("{}.{}", self.class(), self.name()), self.descriptor_bytes()))
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
