//! All that the compiler asks of the VM. No question loads or initialises a class, or reaches a safepoint.
//!
//! Each answer that can change while a program runs goes through the compilation's [`Tape`].

use std::cell::RefCell;

use foldhash::HashMap;
use loader::Resolved;
use runtime::HandleOffsets;
use runtime::prelude::*;

use crate::Jit;
use crate::cache::{Event, Tape};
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
    tape: &'m RefCell<Tape>,
    /// The loaders that the answers so far refer to, apart from the boot loader.
    pub holders: Vec<LoaderRef>,
    /// By the address of a root that has been given out, a loader that keeps its object alive. What is read from the
    /// object gets its root there, where it keeps nothing alive for longer.
    keepers: RefCell<HashMap<usize, LoaderRef>>,
}

impl<'m> Query<'m> {
    pub fn new(m: &'m mut Mutator, jit: &'static Jit, method: MethodRef, tape: &'m RefCell<Tape>) -> Query<'m> {
        let mut query = Query { m, jit, tape, holders: Vec::new(), keepers: RefCell::default() };
        query.depend_on(method.class());
        query
    }

    /// Notes that the code will refer to a class.
    pub fn depend_on(&mut self, class: ClassRef) {
        self.hold(class.holder());
    }

    fn note_keeper(&self, root: Option<&Root>, keeper: LoaderRef) {
        self.keepers.borrow_mut().extend(root.map(|root| (root.as_ptr().addr(), keeper)));
    }

    /// A loader that keeps alive the `object` that `root` holds.
    fn keeper_of(&self, root: &Root, object: Ref<'_>) -> LoaderRef {
        if object.class() == vm().known.class {
            return object.as_class().holder();
        }
        self.keepers.borrow().get(&root.as_ptr().addr()).expect("each root that is not a mirror's has been noted")
    }

    fn hold(&mut self, holder: LoaderRef) {
        let is_known = |known: LoaderRef| std::ptr::eq(known, holder);
        if !is_known(vm().area.boot_loader()) && !self.holders.iter().copied().any(is_known) {
            self.holders.push(holder);
        }
    }

    /// Whether the compilation was to repeat a stored one, and cannot.
    pub fn is_lost(&self) -> bool {
        self.tape.borrow().is_lost()
    }

    /// An answer that the VM has only once the event that `need` names has happened.
    fn once<T>(&self, question: u16, answer: Option<T>, need: impl FnOnce(&T) -> (ClassRef, Event)) -> Option<T> {
        let mut tape = self.tape.borrow_mut();
        let may_use = tape.fact(question, answer.is_some());
        answer.filter(|_| may_use).inspect(|answer| {
            let (class, event) = need(answer);
            tape.need(class, event);
        })
    }

    pub fn profile(&self, method: MethodRef) -> Option<Profile> {
        let live = || vm().interpreter().profile(method).filter(|it| it.invocations != 0 || !it.sites.is_empty());
        self.tape.borrow_mut().profile(method, live)
    }

    pub fn has_failed(&self, trap: Trap) -> bool {
        self.jit.has_failed(trap, self.tape)
    }

    /// How many nodes a method's own compilation had, if there has been one.
    pub fn compiled_size(&self, method: MethodRef) -> Option<usize> {
        let nodes = Code::of(method).map_or(0, |code| code.nodes as u32 + 1);
        (self.tape.borrow_mut().hint(nodes) as usize).checked_sub(1)
    }

    pub fn can_round(&self) -> bool {
        is_x86_feature_detected!("sse4.1")
    }

    pub fn can_fuse(&self) -> bool {
        is_x86_feature_detected!("fma")
    }

    pub fn class(&mut self, from: MethodRef, index: u16) -> Option<ClassRef> {
        self.once(index, peek::class(from.class(), index), |&class| (class, Event::Loaded))
    }

    pub fn field(&self, from: MethodRef, index: u16, is_static: bool, is_write: bool) -> Option<FieldRef> {
        self.once(index, peek::field(from, index, is_static, is_write), |field| (field.class(), Event::Loaded))
    }

    pub fn call(&self, from: MethodRef, index: u16, kind: Invoke) -> Option<Call> {
        self.once(index, peek::call(from, index, kind), |call| match from.class().pool().get(index) {
            Some(Resolved::Linked(_, Some(_))) => (from.class(), Event::Resolved(index)),
            _ => (call.named, Event::Loaded),
        })
        .inspect(|call| self.note_keeper(call.appendix, from.class().holder()))
    }

    pub fn dynamic_call(&self, from: MethodRef, bci: u16) -> Option<Call> {
        self.once(bci, peek::dynamic_call(from, bci), |_| (from.class(), Event::Linked { method: from.index(), bci }))
            .inspect(|call| self.note_keeper(call.appendix, from.class().holder()))
    }

    pub fn constant(&mut self, from: MethodRef, index: u16) -> Option<Constant> {
        let constant = peek::constant(from.class(), index).or_else(|| {
            // What is left of those that have been resolved only has to be unboxed.
            let is_resolved = matches!(from.class().pool().get(index), Some(Resolved::Object(root)) if !root.is_null());
            self.tape.borrow_mut().version.holds_data |= is_resolved;
            is_resolved.then(|| self.m.resolve_constant(from.class(), index).ok()).flatten()
        });
        if let Some(Constant::Object(root)) = constant {
            self.note_keeper(Some(root), from.class().holder());
        }
        self.once(index, constant, |_| match from.class().pool().get(index) {
            Some(Resolved::Class(class)) => (class, Event::Loaded),
            Some(_) => (from.class(), Event::Resolved(index)),
            None => (from.class(), Event::Loaded),
        })
    }

    /// The method that a call runs on an instance of `class`, unless it throws.
    pub fn select(&self, class: ClassRef, call: &Call) -> Option<MethodRef> {
        let is_receiver = class.is_subtype_of(call.named) && class.is_subtype_of(call.method.class());
        is_receiver.then(|| vm().area.select(class, call.method).ok()).flatten()
    }

    pub fn is_never_overridden(&self, method: MethodRef) -> bool {
        self.tape.borrow_mut().fact(method.index(), !method.is_abstract() && !method.is_overridden())
    }

    pub fn is_initialized(&self, class: ClassRef) -> bool {
        self.once(1, class.is_initialized().then_some(()), |()| (class, Event::Initialized)).is_some()
    }

    pub fn is_object(&self, class: ClassRef) -> bool {
        class == vm().known.object
    }

    /// Whether an instance is made just by giving it memory.
    pub fn is_plainly_allocated(&self, class: ClassRef) -> bool {
        !class.is_abstract() && !class.is_interface() && !class.has_finalizer() && class != vm().known.class
    }

    pub fn is_plainly_cloned(&self, class: ClassRef) -> bool {
        let known = &vm().known;
        self.is_plainly_allocated(class)
            && class.is_subtype_of(known.cloneable)
            && !class.is_subtype_of(known.reference)
    }

    pub fn primitive_array(&self, element: Kind) -> ClassRef {
        vm().known.primitive_array(element)
    }

    pub fn mirror(&self, class: ClassRef) -> Option<&'static Root> {
        self.once(2, Some(class.mirror()).filter(|mirror| !mirror.is_null()), |_| (class, Event::Loaded))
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
        let class = named_class(from, descriptor).filter(|&it| !it.element().is_interface() && !self.is_object(it));
        self.once(3, class, |&class| (class, Event::Loaded)).map_or(Facts::default(), |class| self.instances_of(class))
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
            return self.is_initialized(class) && class.name() != "java/lang/System" && !is_written_again(field);
        }
        let is_updater = || class.name().as_bytes().ends_with(b"FieldUpdaterImpl");
        field.is_trusted_final()
            || class.loader().is_boot() && (TRUSTED_PACKAGES.contains(&class.package()) || is_updater())
    }

    /// Whether code must see a change that was made to the field while it was stopped: the clearing of a referent, or
    /// the closing of a shared arena.
    pub fn changes_at_safepoints(&self, field: FieldRef) -> bool {
        match field.name_bytes() {
            b"referent" => field.class() == vm().known.reference,
            b"state" => field.class().package() == b"jdk/internal/foreign",
            _ => false,
        }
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

    /// What a field or an element of a constant object holds for good. Null is given as a primitive. Zero and null
    /// count only if `is_final`.
    pub fn read(&mut self, root: &'static Root, offset: u32, kind: Kind, is_final: bool) -> Option<Constant> {
        let (value, mut tape) = (self.read_now(root, offset, kind), self.tape.borrow_mut());
        if !is_final && !tape.fact(offset as u16, !matches!(value, Constant::Primitive(_, 0))) {
            return None;
        }
        if let (Constant::Primitive(kind, bits), Some(object)) = (value, self.m.read_root(root)) {
            tape.version.holds_data |= is_data(object, kind, bits);
        }
        Some(value)
    }

    fn read_now(&mut self, root: &'static Root, offset: u32, kind: Kind) -> Constant {
        let Some(object) = self.m.read_root(root) else { return Constant::Primitive(kind, 0) };
        // SAFETY: it is the address of an object.
        if (offset + kind.size()) as usize > unsafe { heap::object_size(object.address()) } {
            return Constant::Primitive(kind, 0);
        }
        let bits = match kind {
            Kind::Reference if let Some(value) = object.object(offset) => {
                let (root, holder) = self.jit.root_for(root, offset, value.raw(), self.keeper_of(root, object));
                self.note_keeper(Some(root), holder);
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

/// Before version 53 any method of a class may write its static finals. This looks for the instruction's bytes, and
/// may find them among operands.
fn is_written_again(field: FieldRef) -> bool {
    const PUTSTATIC: u8 = 0xb3;
    let Some(file) = field.class().file().filter(|file| file.version().major < 53) else { return false };
    let methods = field.class().methods().iter().filter(|method| method.name_bytes() != b"<clinit>");
    methods.filter_map(Method::code).any(|code| {
        memchr::memchr_iter(PUTSTATIC, code.bytes).any(|at| {
            let index = code.bytes[at + 1..].first_chunk().map(|&bytes| classfile::CpIndex(u16::from_be_bytes(bytes)));
            index.and_then(|index| file.pool().member_ref(index).ok()).is_some_and(|it| it.name == field.name_bytes())
        })
    })
}

/// Whether a number that `object` holds may be the program's own, and not a flag or one of the library's offsets,
/// sizes and links.
fn is_data(object: Ref<'_>, kind: Kind, bits: Slot) -> bool {
    let is_static = object.class() == vm().known.class;
    let class = if is_static { object.as_class() } else { object.class() };
    let is_named = |class: ClassRef, name: &str| class.name().as_bytes().starts_with(name.as_bytes());
    let is_small = (bits as i32).unsigned_abs() < 1 << 12 && (kind != Kind::Long || bits < 1 << 12);
    match kind {
        Kind::Reference | Kind::Boolean => false,
        _ if is_named(class, "java/lang/invoke/MemberName") => false,
        _ if !is_small => true,
        _ if is_static => !class.loader().is_boot(),
        _ if is_named(class, "java/lang/invoke/") => is_named(class, "java/lang/invoke/BoundMethodHandle"),
        _ => class != vm().known.string && class.superclass().is_none_or(|it| it.name() != "java/lang/Enum"),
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
