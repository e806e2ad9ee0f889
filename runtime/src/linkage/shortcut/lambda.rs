//! Lambdas and method references: the class that `LambdaMetafactory` would define.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use classfile::{Constant as Entry, CpIndex, FieldFlags, MethodFlags, Opcode, ReferenceKind};
use smallvec::SmallVec;

use super::assembler::{Assembler, ClassWriter, Member, member, parameter_slots};
use super::conversion::adapts;
use super::{Attempt, Link, Miss, Site, require};
use crate::MemberRequest;
use crate::prelude::*;

/// The flags of `altMetafactory`.
const SERIALIZABLE: i32 = 1;
const MARKERS: i32 = 2;
const BRIDGES: i32 = 4;

/// The adapter of a lambda that captures values. Reflection leaves out methods with such a name.
const FACTORY: &[u8] = b"<new>";

/// A method descriptor with its classes.
struct Signature {
    descriptor: &'static [u8],
    parameters: SmallVec<[ClassRef; 8]>,
    result: ClassRef,
}

impl Signature {
    fn load(m: &mut Mutator, site: &Site, descriptor: &'static [u8]) -> Attempt<Signature> {
        let caller = site.from.class();
        let (parameters, result) = m.descriptor_classes(caller.loader(), descriptor)?;
        parameters.iter().chain([&result]).try_for_each(|&class| vm().area.check_class_access(caller, class))?;
        Ok(Signature { descriptor, parameters, result })
    }

    fn of_constant(m: &mut Mutator, site: &Site, index: CpIndex) -> Attempt<Signature> {
        Signature::load(m, site, site.pool.method_type(index)?)
    }
}

/// The method that does a lambda's work.
struct Implementation {
    kind: ReferenceKind,
    named: ClassRef,
    method: MethodRef,
    /// The type of its method handle: a receiver is the first parameter, and a constructor returns its object.
    signature: Signature,
}

impl Implementation {
    fn resolve(m: &mut Mutator, site: &Site, index: CpIndex) -> Attempt<Implementation> {
        use ReferenceKind::*;
        let (caller, (kind, reference)) = (site.from.class(), site.pool.method_handle(index)?);
        let request = MemberRequest::of_constant(m, caller, kind, reference)?;
        require(request.descriptor.as_bytes().starts_with(b"("))?;
        let (named, mut signature) = (request.named, Signature::load(m, site, request.descriptor.as_bytes())?);
        let crate::Member::Method(method) = request.resolve(m)?? else { return Err(Miss::Declined) };
        // The lambda's class is a nestmate of the caller, but not a subclass of anything that the caller extends.
        let is_inherited = method.flags().contains(MethodFlags::PROTECTED)
            && method.class().runtime_package() != caller.runtime_package();
        require(!is_inherited && !named.is_array() && !method.is_signature_polymorphic())?;
        require(method.is_constructor() == (kind == NewInvokeSpecial))?;
        match kind {
            InvokeStatic => {}
            NewInvokeSpecial => signature.result = named,
            _ => signature.parameters.insert(0, named),
        }
        require(kind != InvokeSpecial || method.is_private() && method.class() == caller && named == caller)?;
        Ok(Implementation { kind, named, method, signature })
    }

    fn has_receiver(&self) -> bool {
        !matches!(self.kind, ReferenceKind::InvokeStatic | ReferenceKind::NewInvokeSpecial)
    }

    fn call(&self, code: &mut Assembler<'_>) {
        let (class, name) = (self.named.name().as_bytes(), self.method.name_bytes());
        let method = Member { class, name, descriptor: self.signature.descriptor };
        match (self.kind, self.named.is_interface()) {
            (ReferenceKind::NewInvokeSpecial, _) => code.call(Opcode::Invokespecial, method),
            (ReferenceKind::InvokeStatic, false) => code.call(Opcode::Invokestatic, method),
            (ReferenceKind::InvokeStatic, true) => code.call_interface(Opcode::Invokestatic, method),
            (_, false) => code.call(Opcode::Invokevirtual, method),
            (_, true) => code.call_interface(Opcode::Invokeinterface, method),
        }
    }

    /// The reference kind and the class that `MethodHandleInfo` reports.
    fn revealed(&self) -> (ReferenceKind, ClassRef) {
        let declaring = self.method.class();
        match self.kind {
            ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface => {
                match (declaring.is_interface(), self.named.is_interface()) {
                    (true, true) => (ReferenceKind::InvokeInterface, declaring),
                    (true, false) => (ReferenceKind::InvokeVirtual, self.named),
                    (false, _) => (ReferenceKind::InvokeVirtual, declaring),
                }
            }
            kind => (kind, declaring),
        }
    }
}

struct Lambda<'s> {
    site: &'s Site,
    /// From the captured values to the functional interface.
    factory: Signature,
    /// The interface's method, then its bridges.
    methods: Vec<Signature>,
    implementation: Implementation,
    /// The type of the interface's method with its type variables filled in.
    dynamic: Signature,
    interfaces: Vec<ClassRef>,
    is_serializable: bool,
}

pub(super) fn link(m: &mut Mutator, site: &Site, has_options: bool) -> Attempt<Link> {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let suffix = if vm().jdk.release < 21 {
        format!("$$Lambda${}", COUNT.fetch_add(1, Relaxed) + 1)
    } else {
        "$$Lambda".to_owned()
    };
    let name = site.helper_name(&suffix)?;
    let lambda = Lambda::read(m, site, has_options)?;
    lambda.validate(m)?;
    let class = site.define_helper(m, lambda.write(&name))?;
    if let Some(factory) = class.declared_method(FACTORY, site.descriptor) {
        return Ok((factory, None));
    }
    // The only instance is the appendix, and any method that returns its argument will do as the adapter.
    let identity = known_method!(m, "java/util/Objects", "requireNonNull", "(Ljava/lang/Object;)Ljava/lang/Object;")?;
    m.initialize(identity.class())?;
    let instance = m.new_object(class)?;
    Ok((identity, Some(site.from.class().holder().new_root(Some(m.get(instance).raw())))))
}

impl<'s> Lambda<'s> {
    fn read(m: &mut Mutator, site: &'s Site, has_options: bool) -> Attempt<Lambda<'s>> {
        let mut arguments = site.arguments.iter().copied();
        let mut next = || arguments.next().ok_or(Miss::Declined);
        let number = |index| match site.pool.get(index)? {
            Entry::Integer(value) if value >= 0 => Ok(value),
            _ => Err(Miss::Declined),
        };
        let factory = Signature::load(m, site, site.descriptor)?;
        let mut methods = vec![Signature::of_constant(m, site, next()?)?];
        let implementation = Implementation::resolve(m, site, next()?)?;
        let dynamic = Signature::of_constant(m, site, next()?)?;
        let flags = if has_options { number(next()?)? } else { 0 };
        let mut interfaces = vec![factory.result];
        for _ in 0..if flags & MARKERS != 0 { number(next()?)? } else { 0 } {
            let index = next()?;
            site.pool.class_name(index)?;
            let marker = m.resolve_class(site.from.class(), index.0)?;
            interfaces.extend((!interfaces.contains(&marker)).then_some(marker));
        }
        for _ in 0..if flags & BRIDGES != 0 { number(next()?)? } else { 0 } {
            let bridge = Signature::of_constant(m, site, next()?)?;
            require(methods.iter().all(|method| method.descriptor != bridge.descriptor))?;
            methods.push(bridge);
        }
        require(next().is_err())?;
        let (is_serializable, serializable) = (flags & SERIALIZABLE != 0, vm().known.serializable);
        let inherits_serializable = interfaces.iter().any(|interface| interface.is_subtype_of(serializable));
        require(is_serializable || !inherits_serializable)?;
        interfaces.extend((is_serializable && !inherits_serializable).then_some(serializable));
        Ok(Lambda { site, factory, methods, implementation, dynamic, interfaces, is_serializable })
    }

    /// The linkage invariants in the documentation of `LambdaMetafactory`.
    fn validate(&self, m: &mut Mutator) -> Attempt<()> {
        let Lambda { factory, dynamic, implementation, .. } = self;
        let (target, captured) = (&implementation.signature, factory.parameters.len());
        require(self.interfaces.iter().all(|interface| interface.is_interface()))?;
        require(!self.site.name.iter().any(|byte| b".;[/<>".contains(byte)) && self.site.name != b"writeReplace")?;
        require(target.parameters.len() == captured + dynamic.parameters.len())?;
        let given = factory.parameters.iter().chain(&dynamic.parameters);
        for (position, (&from, &to)) in given.zip(&target.parameters).enumerate() {
            require(match position {
                0 if implementation.has_receiver() => from.is_subtype_of(to),
                _ if position < captured => from == to,
                _ => adapts(m, from, to, false)?,
            })?;
        }
        require(dynamic.result.kind() == Kind::Void || adapts(m, target.result, dynamic.result, true)?)?;
        for method in &self.methods {
            require(method.parameters.len() == dynamic.parameters.len())?;
            require(dynamic.parameters.iter().zip(&method.parameters).all(|(from, to)| from.is_subtype_of(to)))?;
            require(adapts(m, dynamic.result, method.result, false)?)?;
        }
        Ok(())
    }

    fn write(&self, name: &[u8]) -> ClassWriter {
        let texts: Vec<(String, Vec<u8>)> = (1..)
            .zip(&self.factory.parameters)
            .map(|(number, class)| (format!("arg${number}"), class.descriptor()))
            .collect();
        let fields = texts.iter().map(|(field, descriptor)| Member { class: name, name: field.as_bytes(), descriptor });
        let fields: Vec<(Kind, Member<'_>)> =
            self.factory.parameters.iter().map(|class| class.kind()).zip(fields).collect();
        let mut class = ClassWriter::new(name, &self.interfaces);
        fields.iter().for_each(|&(_, field)| class.field(FieldFlags::PRIVATE | FieldFlags::FINAL, field));

        let capture = |code: &mut Assembler<'_>, mut local: usize| {
            for &(kind, field) in &fields {
                code.op(Opcode::Dup);
                local = code.load(kind, local);
                code.with_field(Opcode::Putfield, field);
            }
        };
        let parameters: Vec<&[u8]> = fields.iter().map(|(_, field)| field.descriptor).collect();
        class.method(MethodFlags::PRIVATE, b"<init>", &[b"(", &*parameters.concat(), b")V"].concat(), 4, |code| {
            code.op(Opcode::Aload0);
            code.op(Opcode::Dup);
            code.call(Opcode::Invokespecial, member("java/lang/Object", "<init>", "()V"));
            capture(code, 1);
            code.op(Opcode::Return);
        });
        if !fields.is_empty() {
            class.method(MethodFlags::STATIC | MethodFlags::SYNTHETIC, FACTORY, self.site.descriptor, 4, |code| {
                code.with_class(Opcode::New, name);
                capture(code, 0);
                code.op(Opcode::Areturn);
            });
        }
        let stack = parameter_slots(self.implementation.signature.descriptor) + 4;
        for (index, method) in self.methods.iter().enumerate() {
            let mut flags = MethodFlags::PUBLIC;
            flags.set(MethodFlags::BRIDGE, index > 0 && vm().jdk.release >= 24);
            class.method(flags, self.site.name, method.descriptor, stack, |code| self.forward(code, method, &fields));
        }
        if self.is_serializable {
            let flags = MethodFlags::PRIVATE | MethodFlags::FINAL;
            class.method(flags, b"writeReplace", b"()Ljava/lang/Object;", 16, |code| self.replace(code, &fields));
        }
        class
    }

    /// The body of the interface's method, or of a bridge.
    fn forward(&self, code: &mut Assembler<'_>, method: &Signature, fields: &[(Kind, Member<'_>)]) {
        let target = &self.implementation.signature;
        if self.implementation.kind == ReferenceKind::NewInvokeSpecial {
            code.with_class(Opcode::New, target.result.name().as_bytes());
            code.op(Opcode::Dup);
        }
        for &(_, field) in fields {
            code.op(Opcode::Aload0);
            code.with_field(Opcode::Getfield, field);
        }
        let mut local = 1;
        for ((&from, &declared), &to) in
            method.parameters.iter().zip(&self.dynamic.parameters).zip(&target.parameters[fields.len()..])
        {
            local = code.load(from.kind(), local);
            code.convert(from, declared, to);
        }
        self.implementation.call(code);
        code.convert(target.result, method.result, method.result);
        code.finish(method.result.kind());
    }

    /// The body of `writeReplace`, which makes a `SerializedLambda`.
    fn replace(&self, code: &mut Assembler<'_>, fields: &[(Kind, Member<'_>)]) {
        const CLASS: &str = "java/lang/invoke/SerializedLambda";
        const CONSTRUCTOR: &str = "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;I\
            Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V";
        let (method, (kind, declaring)) = (self.implementation.method, self.implementation.revealed());
        code.with_class(Opcode::New, CLASS.as_bytes());
        code.op(Opcode::Dup);
        code.with_class(Opcode::LdcW, self.site.from.class().name().as_bytes());
        for text in [self.factory.result.name().as_bytes(), self.site.name, self.methods[0].descriptor] {
            code.string(text);
        }
        code.int(kind as usize);
        for text in
            [declaring.name().as_bytes(), method.name_bytes(), method.descriptor_bytes(), self.dynamic.descriptor]
        {
            code.string(text);
        }
        code.int(fields.len());
        code.with_class(Opcode::Anewarray, b"java/lang/Object");
        for (index, &(kind, field)) in fields.iter().enumerate() {
            code.op(Opcode::Dup);
            code.int(index);
            code.op(Opcode::Aload0);
            code.with_field(Opcode::Getfield, field);
            code.wrap(kind);
            code.op(Opcode::Aastore);
        }
        code.call(Opcode::Invokespecial, member(CLASS, "<init>", CONSTRUCTOR));
        code.op(Opcode::Areturn);
    }
}
