//! All that the compiler asks of the VM. No question loads or initialises a class, or reaches a safepoint.

use loader::Resolved;
use runtime::HandleOffsets;
use runtime::prelude::*;

use crate::Jit;
use crate::ir::{Facts, Trap};
use crate::machine::Code;

/// Packages whose final fields no program changes through reflection, and on whose folding the library relies.
const TRUSTED_PACKAGES: [&[u8]; 7] = [
    b"java/lang",
    b"java/lang/invoke",
    b"sun/invoke/util",
    b"java/lang/reflect",
    b"jdk/internal/reflect",
    b"jdk/internal/foreign",
    b"jdk/internal/foreign/layout",
];

pub struct Query<'m> {
    m: &'m mut Mutator,
    jit: &'static Jit,
    /// The loaders that the answers so far refer to, apart from the boot loader.
    pub holders: Vec<LoaderRef>,
    /// Where new roots go: with the latest class that is not the library's, so that they keep no such class alive.
    owner: LoaderRef,
}

impl<'m> Query<'m> {
    pub fn new(m: &'m mut Mutator, jit: &'static Jit, method: MethodRef) -> Query<'m> {
        let mut query = Query { m, jit, holders: Vec::new(), owner: method.class().holder() };
        query.depend_on(method.class());
        query
    }

    /// Notes that the code will refer to a class.
    pub fn depend_on(&mut self, class: ClassRef) {
        if !class.loader().is_boot() {
            self.owner = class.holder();
        }
        self.hold(class.holder());
    }

    fn hold(&mut self, holder: LoaderRef) {
        let is_known = |known: LoaderRef| std::ptr::eq(known, holder);
        if !is_known(vm().area.boot_loader()) && !self.holders.iter().copied().any(is_known) {
            self.holders.push(holder);
        }
    }

    pub fn profile(&self, method: MethodRef) -> Option<Profile> {
        vm().interpreter().profile(method).filter(|profile| profile.invocations != 0 || !profile.sites.is_empty())
    }

    pub fn has_failed(&self, trap: Trap) -> bool {
        self.jit.has_failed(trap)
    }

    /// How many nodes a method's own compilation had, if there has been one.
    pub fn compiled_size(&self, method: MethodRef) -> Option<usize> {
        Code::of(method).map(|code| code.nodes)
    }

    pub fn can_round(&self) -> bool {
        is_x86_feature_detected!("sse4.1")
    }

    pub fn can_fuse(&self) -> bool {
        is_x86_feature_detected!("fma")
    }

    pub fn class(&mut self, from: MethodRef, index: u16) -> Option<ClassRef> {
        peek::class(from.class(), index)
    }

    pub fn field(&self, from: MethodRef, index: u16, is_static: bool, is_write: bool) -> Option<FieldRef> {
        peek::field(from, index, is_static, is_write)
    }

    pub fn call(&self, from: MethodRef, index: u16, kind: Invoke) -> Option<Call> {
        peek::call(from, index, kind)
    }

    pub fn dynamic_call(&self, from: MethodRef, bci: u16) -> Option<Call> {
        peek::dynamic_call(from, bci)
    }

    pub fn constant(&mut self, from: MethodRef, index: u16) -> Option<Constant> {
        peek::constant(from.class(), index).or_else(|| {
            // What is left of those that have been resolved only has to be unboxed.
            let is_resolved = matches!(from.class().pool().get(index), Some(Resolved::Object(root)) if !root.is_null());
            is_resolved.then(|| self.m.resolve_constant(from.class(), index).ok()).flatten()
        })
    }

    /// The method that a call runs on an instance of `class`, unless it throws.
    pub fn select(&self, class: ClassRef, call: &Call) -> Option<MethodRef> {
        let is_receiver = class.is_subtype_of(call.named) && class.is_subtype_of(call.method.class());
        is_receiver.then(|| vm().area.select(class, call.method).ok()).flatten()
    }

    pub fn is_never_overridden(&self, method: MethodRef) -> bool {
        !method.is_abstract() && !method.is_overridden()
    }

    pub fn is_initialized(&self, class: ClassRef) -> bool {
        class.is_initialized()
    }

    pub fn is_object(&self, class: ClassRef) -> bool {
        class == vm().known.object
    }

    /// Whether an instance is made just by giving it memory.
    pub fn is_plainly_allocated(&self, class: ClassRef) -> bool {
        !class.is_abstract() && !class.is_interface() && !class.has_finalizer() && class != vm().known.class
    }

    pub fn primitive_array(&self, element: Kind) -> ClassRef {
        vm().known.primitive_array(element)
    }

    pub fn mirror(&self, class: ClassRef) -> Option<&'static Root> {
        Some(class.mirror()).filter(|mirror| !mirror.is_null())
    }

    /// The offset of the field of a `Class` object that holds its class's address.
    pub fn class_link(&self) -> u32 {
        vm().known.class_vm_class
    }

    pub fn handle_offsets(&self) -> Option<&'static HandleOffsets> {
        HandleOffsets::get()
    }

    /// The method whose address was read from a `MemberName`.
    pub fn method_at(&self, address: u32) -> MethodRef {
        // SAFETY: the VM stores only methods' addresses there, and the name keeps its class alive.
        unsafe { Method::from_address(address) }
    }

    /// Whether `getCallerClass` in `sensitive` gives the class of `caller`, which has called it.
    pub fn is_plain_caller(&self, caller: MethodRef, sensitive: MethodRef) -> bool {
        let is_reflection = matches!(caller.class().package(), b"java/lang/reflect" | b"jdk/internal/reflect");
        sensitive.is_caller_sensitive() && !caller.is_hidden() && !is_reflection && !caller.class().is_trusted()
    }

    /// What is known of a reference that has passed a test against `class`.
    pub fn instances_of(&self, class: ClassRef) -> Facts {
        Facts { class: Some(class), exact: class.is_exact(), non_null: false }
    }

    /// What verification guarantees of a reference with this descriptor, which for an interface is nothing.
    fn declared(&self, from: ClassRef, descriptor: &[u8]) -> Facts {
        let class = named_class(from, descriptor).filter(|class| !class.element().is_interface());
        class.filter(|&class| !self.is_object(class)).map_or(Facts::default(), |class| self.instances_of(class))
    }

    pub fn type_of(&self, field: FieldRef) -> Facts {
        self.declared(field.class(), field.descriptor().as_bytes())
    }

    pub fn result_of(&self, method: MethodRef) -> Facts {
        types(method.descriptor_bytes()).last().map_or(Facts::default(), |it| self.declared(method.class(), it))
    }

    /// The receiver is the first argument.
    pub fn argument_of(&self, method: MethodRef, index: usize) -> Facts {
        let Some(index) = index.checked_sub(usize::from(!method.is_static())) else {
            return self.instances_of(method.class());
        };
        types(method.descriptor_bytes()).nth(index).map_or(Facts::default(), |it| self.declared(method.class(), it))
    }

    /// The field that instances of `class` have at this offset.
    pub fn field_at(&self, class: ClassRef, offset: i64, kind: Kind) -> Option<FieldRef> {
        let mut fields = class.ancestry().flat_map(|class| class.all_fields());
        fields.find(|field| !field.is_static() && i64::from(field.offset()) == offset && field.kind() == kind)
    }

    /// Whether a field keeps its value from now on, or from the end of its object's construction.
    pub fn is_constant(&self, field: FieldRef) -> bool {
        let class = field.class();
        if !field.is_final() || self.is_call_site_target(field) {
            return false;
        }
        if field.is_static() {
            // JLS 17.5.4: the streams of `System` change although they are final.
            return class.is_initialized() && class.name() != "java/lang/System";
        }
        let is_updater = || class.name().as_bytes().ends_with(b"FieldUpdaterImpl");
        field.is_trusted_final()
            || class.loader().is_boot() && (TRUSTED_PACKAGES.contains(&class.package()) || is_updater())
    }

    pub fn is_call_site_target(&self, field: FieldRef) -> bool {
        field.class().name() == "java/lang/invoke/CallSite" && field.name_bytes() == b"target" && !field.is_static()
    }

    /// A number that only this object has until the next safepoint, and its class. `None` for null.
    pub fn identify(&mut self, root: &Root) -> Option<(u32, ClassRef)> {
        let (identity, class) = self.m.read_root(root).map(|object| (object.raw().raw(), object.class()))?;
        self.hold(class.holder());
        Some((identity, class))
    }

    pub fn length(&self, root: &Root) -> Option<i32> {
        self.m.read_root(root).filter(|object| object.class().is_array()).map(Ref::length)
    }

    pub fn class_behind(&mut self, root: &Root) -> Option<ClassRef> {
        let class = self.m.read_root(root).filter(|object| object.class() == vm().known.class).map(Ref::as_class)?;
        self.hold(class.holder());
        Some(class)
    }

    /// What a field or an element of a constant object holds now. Null is given as a primitive.
    pub fn read(&mut self, root: &'static Root, offset: u32, kind: Kind) -> Constant {
        let Some(object) = self.m.read_root(root) else { return Constant::Primitive(kind, 0) };
        // SAFETY: it is the address of an object.
        if (offset + kind.size()) as usize > unsafe { heap::object_size(object.address()) } {
            return Constant::Primitive(kind, 0);
        }
        let bits = match kind {
            Kind::Reference if let Some(value) = object.object(offset) => {
                let (root, holder) = self.jit.root_for(root, offset, value.raw(), self.owner);
                self.hold(holder);
                return Constant::Object(root);
            }
            Kind::Reference | Kind::Void => 0,
            Kind::Boolean => object.get::<u8>(offset).into(),
            Kind::Byte => object.get::<i8>(offset) as Slot,
            Kind::Char => object.get::<u16>(offset).into(),
            Kind::Short => object.get::<i16>(offset) as Slot,
            Kind::Int | Kind::Float => object.get::<u32>(offset).into(),
            Kind::Long | Kind::Double => object.get::<u64>(offset),
        };
        Constant::Primitive(kind, bits)
    }
}

/// The descriptors of a method's parameters, and last that of its result.
fn types(mut descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        descriptor = &descriptor[descriptor.iter().position(|byte| !b"()".contains(byte))?..];
        let element = descriptor.iter().position(|&byte| byte != b'[')?;
        let last =
            if descriptor[element] == b'L' { descriptor.iter().position(|&byte| byte == b';')? } else { element };
        descriptor.split_off(..=last)
    })
}

/// The class that `from`'s loader has for a reference type's descriptor, if it has one yet.
fn named_class(from: ClassRef, descriptor: &[u8]) -> Option<ClassRef> {
    let area = vm().area;
    match descriptor {
        [b'L', name @ .., b';'] => {
            let loader = if name.starts_with(b"java/lang/") { area.boot_loader() } else { from.loader() };
            loader.find(area.existing_symbol(name)?)
        }
        &[b'[', letter] => area.primitive(Kind::from_letter(letter)?).array_class(),
        [b'[', component @ ..] => named_class(from, component)?.array_class(),
        _ => None,
    }
}
