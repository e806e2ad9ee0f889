//! A class, interface, array type or primitive type at run time.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::*};

use classfile::{ClassFile, ClassFlags};
use heap::{Root, Shape};
use memoffset::offset_of;

use crate::derive::Gaps;
use crate::memory::{AtomicLow, Low, LowSlice, Table};
use crate::method::Signature;
use crate::subtype::Supertypes;
use crate::{ClassRef, ConstantPool, Field, FieldRef, Kind, LoaderData, LoaderRef, Method, MethodRef, ModuleRef};
use crate::{Package, Symbol};

/// How far a class has come (JVMS 5.5).
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// It is not verified yet.
    Loaded,
    /// It is verified and prepared.
    Linked,
    /// Some thread is running its initialiser.
    Initializing,
    /// Its initialiser threw.
    Failed,
    /// It is ready for use. Array and primitive types start here.
    Initialized,
}

bitflags::bitflags! {
    /// What is known of a class beyond its access flags.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Traits: u8 {
        const HIDDEN = 1;
        const TRUSTED = 1 << 1;
        const FINALIZER = 1 << 2;
        const DEFAULT_METHODS = 1 << 3;
        /// A subclass of `MagicAccessorImpl`, which reflection generates up to JDK 21.
        const ACCESSOR = 1 << 4;
        const VM_ANNOTATIONS = 1 << 5;
        const RECORD = 1 << 6;
        const SEALED = 1 << 7;
    }
}

/// A class. Its virtual method table follows it in memory.
#[repr(C)]
pub struct Class {
    pub(crate) shape: Shape,
    pub(crate) supertypes: Supertypes,
    pub(crate) interface_table: Table<MethodRef, Method>,
    pub(crate) mirror: Root,
    pub(crate) component: Option<Low<Class>>,
    pub(crate) array_class: AtomicLow<Class>,
    pub(crate) superclass: Option<Low<Class>>,
    pub(crate) flags: ClassFlags,
    pub(crate) state: AtomicU8,
    pub(crate) kind: Kind,
    pub(crate) traits: Traits,
    pub(crate) recorded: AtomicBool,
    pub(crate) vtable_len: u16,
    pub(crate) name: Symbol,
    pub(crate) loader: Low<LoaderData>,
    pub(crate) holder: Low<LoaderData>,
    pub(crate) package: Low<Package>,
    pub(crate) pool: Option<Low<ConstantPool>>,
    pub(crate) nest_host: AtomicLow<Class>,
    /// The next class in the holder's list.
    pub(crate) older: AtomicLow<Class>,
    pub(crate) interfaces: LowSlice<ClassRef>,
    /// The declared fields, then the injected ones.
    pub(crate) fields: LowSlice<Field>,
    pub(crate) methods: LowSlice<Method>,
    /// [`Signature::key`] of each method, so that a search touches little memory.
    pub(crate) method_keys: LowSlice<u16>,
    pub(crate) gaps: Gaps,
    pub(crate) statics_shape: OnceLock<Shape>,
}

identified_by_address!(Class);

impl Class {
    /// Where the table of `u32` method addresses starts.
    pub const VTABLE_OFFSET: usize = size_of::<Class>();
    /// Where the mirror's [`Root`] is.
    pub const MIRROR_OFFSET: usize = offset_of!(Class, mirror);
    /// Where the [`State`] byte is.
    pub const STATE_OFFSET: usize = offset_of!(Class, state);
    /// Where the `u32` address of the component type is; zero unless this is an array.
    pub const COMPONENT_OFFSET: usize = offset_of!(Class, component);
    /// Where the `u32` address of the array class is; zero until that is made.
    pub const ARRAY_CLASS_OFFSET: usize = offset_of!(Class, array_class);
    /// Where the `u32` address of [`superclass`](Self::superclass) is, or zero.
    pub const SUPERCLASS_OFFSET: usize = offset_of!(Class, superclass);
    /// Where the `u16` access flags are.
    pub const FLAGS_OFFSET: usize = offset_of!(Class, flags);
    /// Where the [`Kind`] byte is.
    pub const KIND_OFFSET: usize = offset_of!(Class, kind);
    /// Where the interface table's `u64` is, which must be read in one load: an address in the low half and a mask in
    /// the high half. The first entry to try is the `u64` at `address + (resolved.interface_probe() & mask)`. If its
    /// low half is the resolved method's address, its high half is the selected one's.
    pub const INTERFACE_TABLE_OFFSET: usize = offset_of!(Class, interface_table);

    /// The shape of instances. It has the same address as the class.
    #[inline(always)]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The real size and references of the mirror, which holds the static fields after those of `Class`.
    ///
    /// # Panics
    /// If `java/lang/Class` has not been derived yet.
    pub fn statics_shape(&self) -> &Shape {
        self.statics_shape.get().expect("java/lang/Class is derived before any mirror is made")
    }

    /// The internal name: `java/lang/String`, `[I` or `int`. That of a hidden class ends in `+0x` and a number.
    #[inline]
    pub fn name(&self) -> Symbol {
        self.name
    }

    /// The name as `Class.getName` gives it.
    pub fn external_name(&self) -> String {
        classfile::mutf8::to_str_lossy(&self.external_name_bytes()).into_owned()
    }

    /// [`external_name`](Self::external_name) in modified UTF-8, which keeps lone surrogates.
    pub fn external_name_bytes(&self) -> Vec<u8> {
        let mut name: Vec<u8> =
            self.name.as_bytes().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        if self.element().is_hidden()
            && let Some(plus) = memchr::memrchr(b'+', &name)
        {
            name[plus] = b'/';
        }
        name
    }

    /// The type as a descriptor writes it.
    pub fn descriptor(&self) -> Vec<u8> {
        match self.name.as_bytes() {
            _ if self.is_primitive() => vec![self.kind.letter()],
            name if self.is_array() => name.to_vec(),
            name => [b"L", name, b";"].concat(),
        }
    }

    /// The access flags in the class file. An array has those that reflection reports, from its element's flags.
    #[inline]
    pub fn flags(&self) -> ClassFlags {
        self.flags
    }

    /// The defining loader.
    #[inline]
    pub fn loader(&self) -> LoaderRef {
        self.loader.get()
    }

    /// The owner of the class's memory and roots: its loader, unless it is a weak hidden class.
    #[inline]
    pub fn holder(&self) -> LoaderRef {
        self.holder.get()
    }

    /// The module; for an array, that of its element type.
    #[inline]
    pub fn module(&self) -> ModuleRef {
        self.runtime_package().module()
    }

    /// The internal name of the package, which is empty for the unnamed one.
    pub fn package(&self) -> &'static [u8] {
        self.runtime_package().name().as_bytes()
    }

    /// The run-time package (JVMS 5.3).
    #[inline]
    pub fn runtime_package(&self) -> &'static Package {
        self.package.get()
    }

    /// The superclass as the JVM sees it: `Object` for interfaces and arrays, none for `Object` and primitives.
    #[inline]
    pub fn superclass(&self) -> Option<ClassRef> {
        self.superclass.map(Low::get)
    }

    /// This class, then its superclasses.
    #[inline]
    pub fn ancestry(&self) -> impl Iterator<Item = ClassRef> + use<> {
        std::iter::successors(Some(self.to_ref()), |class| class.superclass())
    }

    /// The direct superinterfaces.
    #[inline]
    pub fn interfaces(&self) -> &'static [ClassRef] {
        self.interfaces.get()
    }

    /// The fields that the class file declares, in its order.
    #[inline]
    pub fn fields(&self) -> &'static [Field] {
        let fields = self.all_fields();
        &fields[..fields.iter().rposition(|field| !field.is_injected()).map_or(0, |last| last + 1)]
    }

    /// The declared fields, then the injected ones.
    #[inline]
    pub fn all_fields(&self) -> &'static [Field] {
        self.fields.get()
    }

    /// The methods that the class file declares, in its order.
    #[inline]
    pub fn methods(&self) -> &'static [Method] {
        self.methods.get()
    }

    /// The field of this name that is declared in or injected into this class.
    pub fn find_field(&self, name: &str) -> Option<FieldRef> {
        self.all_fields().iter().find(|field| field.name_bytes() == name.as_bytes())
    }

    /// The method that this class declares.
    pub fn find_method(&self, name: &str, descriptor: &str) -> Option<MethodRef> {
        self.declared_method(name.as_bytes(), descriptor.as_bytes())
    }

    /// [`find_method`](Self::find_method) for modified UTF-8.
    pub fn declared_method(&self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        self.declared(Signature::new(name, descriptor))
    }

    pub(crate) fn declared(&self, signature: Signature<'_>) -> Option<MethodRef> {
        const STRIDE: usize = 16;
        let keys = self.method_keys.get();
        // The test without an early exit compiles to vector comparisons.
        let has_key = |keys: &[u16]| keys.iter().fold(false, |found, &key| found | (key == signature.key));
        keys.chunks(STRIDE).zip(self.methods().chunks(STRIDE)).filter(|(keys, _)| has_key(keys)).find_map(
            |(keys, methods)| {
                let mut candidates = keys.iter().zip(methods).filter(|&(&key, _)| key == signature.key);
                candidates.find(|(_, method)| method.has(signature)).map(|(_, method)| method)
            },
        )
    }

    /// The class file. Arrays and primitives have none.
    #[inline]
    pub fn file(&self) -> Option<&'static ClassFile<'static>> {
        self.pool.map(|pool| pool.get().file())
    }

    /// The run-time constant pool.
    ///
    /// # Panics
    /// If this is an array or primitive type.
    #[inline]
    pub fn pool(&self) -> &'static ConstantPool {
        self.pool.expect("the class has a class file").get()
    }

    /// Whether `ACC_INTERFACE` is set.
    #[inline]
    pub fn is_interface(&self) -> bool {
        self.flags.contains(ClassFlags::INTERFACE)
    }

    /// Whether `ACC_PUBLIC` is set.
    #[inline]
    pub fn is_public(&self) -> bool {
        self.flags.contains(ClassFlags::PUBLIC)
    }

    /// Whether `ACC_ABSTRACT` is set, as it is for arrays and primitives.
    #[inline]
    pub fn is_abstract(&self) -> bool {
        self.flags.contains(ClassFlags::ABSTRACT)
    }

    /// Whether `ACC_FINAL` is set, as it is for all arrays: see [`is_exact`](Self::is_exact).
    #[inline]
    pub fn is_final(&self) -> bool {
        self.flags.contains(ClassFlags::FINAL)
    }

    /// Whether the type can have no subtype but itself.
    pub fn is_exact(&self) -> bool {
        self.element().is_final()
    }

    /// Whether this is an array type.
    #[inline]
    pub fn is_array(&self) -> bool {
        self.component.is_some()
    }

    /// Whether this is a primitive type or `void`.
    #[inline]
    pub fn is_primitive(&self) -> bool {
        self.kind != Kind::Reference
    }

    /// Whether this is a hidden class. An array of one is not.
    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.traits.contains(Traits::HIDDEN)
    }

    /// Whether this is a final subclass of `Record` with a `Record` attribute.
    #[inline]
    pub fn is_record(&self) -> bool {
        self.traits.contains(Traits::RECORD)
    }

    /// Whether the class needs no verification: it was defined as trusted, or is one of reflection's accessors.
    #[inline]
    pub fn is_trusted(&self) -> bool {
        self.traits.intersects(Traits::TRUSTED | Traits::ACCESSOR)
    }

    /// Whether the class declares or inherits a `finalize` method that does something.
    #[inline]
    pub fn has_finalizer(&self) -> bool {
        self.traits.contains(Traits::FINALIZER)
    }

    /// Whether this is an interface with an instance method that is not abstract.
    #[inline]
    pub fn declares_default_methods(&self) -> bool {
        self.traits.contains(Traits::DEFAULT_METHODS)
    }

    /// [`Kind::Reference`], unless the type is primitive.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// An array's component type.
    #[inline]
    pub fn component(&self) -> Option<ClassRef> {
        self.component.map(Low::get)
    }

    /// The innermost component of an array; any other type itself.
    pub fn element(&self) -> ClassRef {
        let mut element = self.to_ref();
        while let Some(component) = element.component() {
            element = component;
        }
        element
    }

    /// The array type with this component, if it has been made.
    #[inline]
    pub fn array_class(&self) -> Option<ClassRef> {
        self.array_class.get()
    }

    /// The size of an instance in bytes, header included. For `java/lang/Class` it leaves out static fields.
    #[inline]
    pub fn instance_size(&self) -> u32 {
        self.gaps.end()
    }

    /// The virtual method table. It has no entries for methods of interfaces: see
    /// [`interface_method`](Self::interface_method).
    #[inline(always)]
    pub(crate) fn vtable(&self) -> &'static [Low<Method>] {
        let start = (self.address() as usize + Self::VTABLE_OFFSET) as *const Low<Method>;
        // SAFETY: `Blueprint::build` wrote that many entries after the class.
        unsafe { std::slice::from_raw_parts(start, self.vtable_len.into()) }
    }

    /// The method that a virtual call selects. It may be abstract.
    #[inline(always)]
    pub fn virtual_method(&self, index: u16) -> MethodRef {
        self.vtable()[usize::from(index)].get()
    }

    /// The method that [`MethodArea::select`](crate::MethodArea::select) chose earlier for an interface's method.
    #[inline(always)]
    pub fn interface_method(&self, resolved: MethodRef) -> Option<MethodRef> {
        self.interface_table.get(resolved)
    }

    /// The `Class` object.
    #[inline(always)]
    pub fn mirror(&self) -> &'static Root {
        &self.to_ref().mirror
    }

    /// How far initialisation has come.
    #[inline(always)]
    pub fn state(&self) -> State {
        // SAFETY: only `State`s are stored.
        unsafe { std::mem::transmute::<u8, State>(self.state.load(Acquire)) }
    }

    /// Changes the state, and publishes the writes before it.
    pub fn set_state(&self, state: State) {
        self.state.store(state as u8, Release);
    }

    /// Whether the state is [`State::Initialized`].
    #[inline(always)]
    pub fn is_initialized(&self) -> bool {
        self.state() == State::Initialized
    }

    /// The nest host, once it is known.
    #[inline]
    pub fn cached_nest_host(&self) -> Option<ClassRef> {
        self.nest_host.get()
    }

    /// Remembers the nest host.
    pub fn set_nest_host(&self, host: ClassRef) {
        self.nest_host.set(host);
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.recorded.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn to_ref(&self) -> ClassRef {
        // SAFETY: classes exist only in the method area.
        unsafe { Class::from_address(self.address()) }
    }

    /// Frees what the class owns outside its arena.
    ///
    /// # Safety
    /// Nothing uses the class again.
    pub(crate) unsafe fn drop_contents(&self) {
        if let Some(pool) = self.pool {
            // SAFETY: the pool belongs to this class alone.
            unsafe { (pool.address() as usize as *mut ConstantPool).drop_in_place() };
        }
    }
}

/// Prints the [external name](Class::external_name).
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.external_name())
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
