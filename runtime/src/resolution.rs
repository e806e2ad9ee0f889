//! Resolving symbolic references (JVMS 5.4.3), and selecting the method that a call runs.
//!
//! The rules are written once, over a [`Resolver`]: a thread, which loads and throws, or [`peek`], which gives up.

use classfile::{Constant as Entry, CpIndex};
use heap::Root;
use loader::{ClassRef, ErrorKind, FieldRef, Kind, LinkError, MethodRef, Resolved, Symbol};

use crate::{Handle, Mutator, Result, Slot, Throw, vm};

/// The instruction that makes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named for its instruction")]
pub enum Invoke {
    Virtual,
    Special,
    Static,
    Interface,
}

/// How a call finds its target. The caller checks a receiver for null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// The target is [`Call::method`].
    Direct,
    /// The target is at this index of the receiver's virtual table.
    Virtual(u16),
    /// The target is in the receiver's interface table.
    Interface,
}

/// A resolved call.
#[derive(Clone, Copy)]
pub struct Call {
    /// The resolved method.
    pub method: MethodRef,
    /// How to find the target.
    pub dispatch: Dispatch,
    /// One more argument, which goes last.
    pub appendix: Option<&'static Root>,
    /// The class that the instruction names or, for `invokespecial`, the one that it is in.
    pub named: ClassRef,
}

impl Call {
    /// The call that `invokevirtual` or `invokeinterface` makes of a resolved method.
    pub fn virtual_of(method: MethodRef, named: ClassRef) -> Call {
        let dispatch = match method.vtable_index() {
            _ if method.is_private() || method.is_final() => Dispatch::Direct,
            Some(index) => Dispatch::Virtual(index),
            None if method.class().is_interface() => Dispatch::Interface,
            None => Dispatch::Direct,
        };
        Call { method, dispatch, appendix: None, named }
    }

    /// Whether the receiver must be tested against `named`, because verification lets any object pass as an interface.
    pub fn checks_receiver(&self) -> bool {
        self.named.is_interface() && !self.method.is_static()
    }
}

/// A loadable constant.
#[derive(Clone, Copy)]
pub enum Constant {
    /// A number.
    Primitive(Kind, Slot),
    /// A reference, which is null only for a dynamic constant.
    Object(&'static Root),
}

/// The steps of resolution that may run Java code.
trait Resolver {
    type Failure;
    fn class(&mut self, from: ClassRef, index: u16) -> core::result::Result<ClassRef, Self::Failure>;
    fn nestmates(&mut self, a: ClassRef, b: ClassRef) -> core::result::Result<bool, Self::Failure>;
    fn polymorphic(
        &mut self,
        from: ClassRef,
        generic: MethodRef,
        descriptor: Symbol,
    ) -> core::result::Result<Resolved, Self::Failure>;
    fn fail(&mut self, error: LinkError) -> Self::Failure;

    fn check<T>(&mut self, result: core::result::Result<T, LinkError>) -> core::result::Result<T, Self::Failure> {
        result.map_err(|error| self.fail(error))
    }

    fn refuse<T>(&mut self, kind: ErrorKind, message: String) -> core::result::Result<T, Self::Failure> {
        Err(self.fail(LinkError { kind, message }))
    }
}

fn field<R: Resolver>(
    resolver: &mut R,
    from: MethodRef,
    index: u16,
    is_static: bool,
    is_write: bool,
) -> core::result::Result<FieldRef, R::Failure> {
    let (area, class) = (vm().area, from.class());
    let field = match class.pool().get(index) {
        Some(Resolved::Field(field)) => field,
        _ => {
            let member = class.pool().member(index);
            let named = resolver.class(class, member.class_index)?;
            let field = resolver.check(area.resolve_field(named, member.name, member.descriptor))?;
            let nestmates =
                field.flags().contains(classfile::FieldFlags::PRIVATE) && resolver.nestmates(class, field.class())?;
            resolver.check(area.check_field_access(class, named, field, nestmates))?;
            class.pool().set(index, Resolved::Field(field));
            field
        }
    };
    let describe = |is_static: bool| {
        let named = class
            .file()
            .and_then(|file| file.pool().member_ref(CpIndex(index)).ok())
            .map_or(&[][..], |member| member.class);
        let name = format!("{}.{}", classfile::mutf8::to_str_lossy(named).replace('/', "."), field.name());
        (if is_static { "static" } else { "non-static" }, name)
    };
    if field.is_static() != is_static {
        let (expected, name) = describe(is_static);
        return resolver.refuse(ErrorKind::IncompatibleClassChange, format!("Expected {expected} field {name}"));
    }
    if is_write && field.is_final() {
        let initializer = if is_static { "<clinit>" } else { "<init>" };
        let reason = if field.class() != class {
            format!("class ({}) than the field's declaring class", class.external_name())
        } else if from.name() != initializer && class.file().is_some_and(|file| file.version().major >= 53) {
            format!("method ({}) than the initializer method {initializer} ", from.name())
        } else {
            return Ok(field);
        };
        let (sort, name) = describe(is_static);
        return resolver.refuse(
            ErrorKind::IllegalAccess,
            format!("Update to {sort} final field {name} attempted from a different {reason}"),
        );
    }
    Ok(field)
}

fn call<R: Resolver>(
    resolver: &mut R,
    from: MethodRef,
    index: u16,
    kind: Invoke,
) -> core::result::Result<Call, R::Failure> {
    let (area, class) = (vm().area, from.class());
    let named = resolver.class(class, class.pool().member_class(index))?;
    let resolved = match class.pool().get(index) {
        Some(resolved) => resolved,
        None => {
            let member = class.pool().member(index);
            let method =
                resolver.check(area.resolve_method(named, member.name, member.descriptor, member.is_interface))?;
            let nestmates = method.is_private() && resolver.nestmates(class, method.class())?;
            resolver.check(area.check_method_access(class, named, method, nestmates))?;
            let resolved = if method.is_signature_polymorphic() {
                resolver.polymorphic(class, method, class.holder().intern(member.descriptor))?
            } else {
                Resolved::Method(method)
            };
            class.pool().set(index, resolved)
        }
    };
    let method = match resolved {
        Resolved::Method(method) => method,
        Resolved::Linked(method, appendix) => {
            // An adapter is static, whatever it stands for; only the instances of `linkTo` methods are called so.
            let name = classfile::mutf8::to_str_lossy(class.pool().member(index).name);
            if (kind == Invoke::Static) != name.starts_with("linkTo") {
                return resolver.refuse(ErrorKind::IncompatibleClassChange, format!("Wrong kind of call to {name}"));
            }
            return Ok(Call { method, dispatch: Dispatch::Direct, appendix, named });
        }
        _ => unreachable!("a method reference resolves to a method"),
    };
    if method.is_static() != (kind == Invoke::Static) {
        let expected = match kind {
            Invoke::Static => "Expected static",
            Invoke::Virtual => "Expecting non-static",
            Invoke::Special | Invoke::Interface => "Expected instance not static",
        };
        return resolver.refuse(ErrorKind::IncompatibleClassChange, format!("{expected} method '{method}'"));
    }
    Ok(match kind {
        Invoke::Static => Call { method, dispatch: Dispatch::Direct, appendix: None, named },
        Invoke::Special => {
            let method = resolver.check(area.select_special(class, named, method))?;
            let named = if method.is_constructor() { named } else { class };
            Call { method, dispatch: Dispatch::Direct, appendix: None, named }
        }
        Invoke::Virtual | Invoke::Interface => Call::virtual_of(method, named),
    })
}

fn pool_entry(from: ClassRef, index: u16) -> Entry<'static> {
    from.file().and_then(|file| file.pool().get(CpIndex(index)).ok()).expect("the index of a constant")
}

/// The constant at `index` if it is a number, or has been resolved.
fn known_constant(m: Option<&Mutator>, from: ClassRef, index: u16) -> Option<Constant> {
    Some(match (pool_entry(from, index), from.pool().get(index)) {
        (Entry::Integer(value), _) => Constant::Primitive(Kind::Int, Slot::from(value as u32)),
        (Entry::Float(value), _) => Constant::Primitive(Kind::Float, value.to_bits().into()),
        (Entry::Long(value), _) => Constant::Primitive(Kind::Long, value as Slot),
        (Entry::Double(value), _) => Constant::Primitive(Kind::Double, value.to_bits()),
        (Entry::Class(_), _) => {
            Constant::Object(Some(peek::class(from, index)?.mirror()).filter(|mirror| !mirror.is_null())?)
        }
        (Entry::Dynamic { .. }, Some(Resolved::Object(root))) if has_primitive_type(from, index) => {
            let m = m?;
            let (kind, value) = m.unbox(m.read_root(root)?)?;
            Constant::Primitive(kind, value.to_slot(m))
        }
        (_, Some(Resolved::Object(root))) => Constant::Object(root),
        _ => return None,
    })
}

fn has_primitive_type(from: ClassRef, index: u16) -> bool {
    from.file()
        .and_then(|file| file.pool().dynamic(CpIndex(index)).ok())
        .is_some_and(|constant| constant.descriptor.len() == 1)
}

impl Resolver for Mutator {
    type Failure = Throw;

    fn class(&mut self, from: ClassRef, index: u16) -> Result<ClassRef> {
        self.resolve_class(from, index)
    }

    fn nestmates(&mut self, a: ClassRef, b: ClassRef) -> Result<bool> {
        self.are_nestmates(a, b)
    }

    fn polymorphic(&mut self, from: ClassRef, generic: MethodRef, descriptor: Symbol) -> Result<Resolved> {
        let (method, appendix) = self.scope(|m| m.link_polymorphic(from, generic, descriptor))?;
        Ok(Resolved::Linked(method, appendix))
    }

    fn fail(&mut self, error: LinkError) -> Throw {
        self.throw_link(error)
    }
}

/// Whether a constant is a hidden class's reference to itself, which no loader could find.
fn is_own_name(from: ClassRef, index: u16) -> bool {
    from.file().is_some_and(|file| {
        file.this_class().0 == index || file.pool().class_name(CpIndex(index)).ok() == file.name().ok()
    })
}

impl Mutator {
    /// Resolves a class constant.
    pub fn resolve_class(&mut self, from: ClassRef, index: u16) -> Result<ClassRef> {
        let resolved = self.resolve_once(from, index, |m| {
            let class =
                if is_own_name(from, index) { from } else { m.load_class(from.loader(), from.pool().symbol(index))? };
            m.check(vm().area.check_class_access(from, class)).map(|()| Resolved::Class(class))
        })?;
        let Resolved::Class(class) = resolved else { unreachable!("a class constant resolves to a class") };
        Ok(class)
    }

    /// Gives the first outcome of resolving a constant. JVMS 5.4.3 has a `LinkageError` thrown again each time.
    #[inline]
    fn resolve_once(
        &mut self,
        from: ClassRef,
        index: u16,
        resolve: impl FnOnce(&mut Mutator) -> Result<Resolved>,
    ) -> Result<Resolved> {
        self.first_outcome(from, from.pool().get(index), resolve, |outcome| from.pool().set(index, outcome))
    }

    /// [`Mutator::resolve_once`], where `known` is any earlier outcome and `publish` returns the one that counts.
    #[inline]
    pub(crate) fn first_outcome(
        &mut self,
        from: ClassRef,
        known: Option<Resolved>,
        resolve: impl FnOnce(&mut Mutator) -> Result<Resolved>,
        publish: impl FnOnce(Resolved) -> Resolved,
    ) -> Result<Resolved> {
        let outcome = match known {
            Some(outcome) => outcome,
            None => match self.scope(resolve) {
                Ok(resolved) => publish(resolved),
                Err(Throw) if self.pending_is("java/lang/LinkageError") => {
                    let error = from.holder().new_root(self.pending.get());
                    match publish(Resolved::Failed(error)) {
                        Resolved::Failed(first) if std::ptr::eq(first, error) => return Err(Throw),
                        outcome => {
                            self.pending.set(None);
                            outcome
                        }
                    }
                }
                Err(Throw) => return Err(Throw),
            },
        };
        if let Resolved::Failed(error) = outcome { Err(self.throw_again(error)) } else { Ok(outcome) }
    }

    /// Throws a new error like the one that a resolution first failed with.
    #[cold]
    pub(crate) fn throw_again(&mut self, first: &'static Root) -> Throw {
        self.scope(|m| {
            let first = Handle::from_root(first).expect("a failure has its error");
            let class = m.get(first).class();
            if !class.loader().is_boot() {
                return m.throw(first);
            }
            let (message, cause) =
                (m.get(first).exception_message(), m.get(first).exception_cause().map(|cause| m.root(cause)));
            m.throw_caused(&class.name().to_string(), message.as_deref(), cause)
        })
    }

    /// Resolves the field of an instruction in `from`. Its class is not initialised.
    pub fn resolve_field(&mut self, from: MethodRef, index: u16, is_static: bool, is_write: bool) -> Result<FieldRef> {
        field(self, from, index, is_static, is_write)
    }

    /// Resolves the method of an instruction in `from`. Its class is not initialised.
    pub fn resolve_call(&mut self, from: MethodRef, index: u16, kind: Invoke) -> Result<Call> {
        call(self, from, index, kind)
    }

    /// Resolves a loadable constant.
    pub fn resolve_constant(&mut self, from: ClassRef, index: u16) -> Result<Constant> {
        if let Some(constant) = known_constant(Some(self), from, index) {
            return Ok(constant);
        }
        if let Entry::Class(_) = pool_entry(from, index) {
            let class = self.resolve_class(from, index)?;
            return self.scope(|m| m.mirror(class).map(|_| Constant::Object(class.mirror())));
        }
        self.check_native_stack()?;
        self.resolve_once(from, index, |m| {
            let object = match from.file().and_then(|file| {
                file.pool().string(CpIndex(index)).ok().filter(|_| matches!(pool_entry(from, index), Entry::String(_)))
            }) {
                Some(text) => Some(m.intern_modified_utf8(text)?),
                None => m.link_constant(from, index)?,
            };
            Ok(Resolved::Object(from.holder().new_root(object.map(|object| m.get(object).raw()))))
        })?;
        known_constant(Some(self), from, index).ok_or_else(|| {
            self.throw_new("java/lang/BootstrapMethodError", "a dynamic constant has a value of the wrong type")
        })
    }

    /// The method that `call` runs on a receiver of this class (JVMS 5.4.6).
    #[inline]
    pub fn select(&mut self, receiver: ClassRef, call: &Call) -> Result<MethodRef> {
        if call.checks_receiver() && !receiver.is_subtype_of(call.named) {
            let (receiver, interface) = (receiver.external_name(), call.named.external_name());
            let message = format_args!("Class {receiver} does not implement the requested interface {interface}");
            return Err(self.throw_new("java/lang/IncompatibleClassChangeError", message));
        }
        let listed = match call.dispatch {
            Dispatch::Direct => return Ok(call.method),
            Dispatch::Virtual(index) => Some(receiver.virtual_method(index)),
            Dispatch::Interface => receiver.interface_method(call.method),
        };
        match listed.filter(|method| !method.is_abstract()) {
            Some(method) => Ok(method),
            None => self.check(vm().area.select(receiver, call.method)),
        }
    }
}

/// The answers that resolution would give, where they need no loading, no Java code and no exception.
pub mod peek {
    use super::*;
    pub use crate::linkage::dynamic_call;

    struct Peek;

    impl Resolver for Peek {
        type Failure = ();

        fn class(&mut self, from: ClassRef, index: u16) -> core::result::Result<ClassRef, ()> {
            class(from, index).ok_or(())
        }

        fn nestmates(&mut self, a: ClassRef, b: ClassRef) -> core::result::Result<bool, ()> {
            if a == b {
                Ok(true)
            } else {
                a.cached_nest_host().zip(b.cached_nest_host()).map(|(a, b)| a == b).ok_or(())
            }
        }

        fn polymorphic(
            &mut self,
            _: ClassRef,
            generic: MethodRef,
            descriptor: Symbol,
        ) -> core::result::Result<Resolved, ()> {
            let is_basic = crate::Intrinsic::of(generic).is_some_and(crate::Intrinsic::is_handle_call);
            is_basic.then(|| Resolved::Linked(vm().area.polymorphic_instance(generic, descriptor), None)).ok_or(())
        }

        fn fail(&mut self, _: LinkError) {}
    }

    /// See [`Mutator::resolve_class`].
    pub fn class(from: ClassRef, index: u16) -> Option<ClassRef> {
        let resolved = from.pool().get(index).or_else(|| {
            let class =
                if is_own_name(from, index) { from } else { loaded(from, from.pool().symbol(index).as_bytes())? };
            vm().area.check_class_access(from, class).ok()?;
            Some(from.pool().set(index, Resolved::Class(class)))
        });
        if let Some(Resolved::Class(class)) = resolved { Some(class) } else { None }
    }

    fn loaded(from: ClassRef, name: &[u8]) -> Option<ClassRef> {
        match name {
            [b'[', b'L', element @ .., b';'] => loaded(from, element)?.array_class(),
            [b'[', b'[', ..] => loaded(from, &name[1..])?.array_class(),
            &[b'[', letter] => vm().area.primitive(crate::class::primitive_kind(letter)?).array_class(),
            _ => from.loader().find(from.loader().intern(name)),
        }
    }

    /// See [`Mutator::resolve_field`].
    pub fn field(from: MethodRef, index: u16, is_static: bool, is_write: bool) -> Option<FieldRef> {
        super::field(&mut Peek, from, index, is_static, is_write).ok()
    }

    /// See [`Mutator::resolve_call`].
    pub fn call(from: MethodRef, index: u16, kind: Invoke) -> Option<Call> {
        super::call(&mut Peek, from, index, kind).ok()
    }

    /// See [`Mutator::resolve_constant`]. A dynamic constant of a primitive type is never given.
    pub fn constant(from: ClassRef, index: u16) -> Option<Constant> {
        known_constant(None, from, index)
    }
}
