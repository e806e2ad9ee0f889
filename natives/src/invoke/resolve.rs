//! Resolving a `MemberName` by its class, name and type, as a symbolic reference would be.

use classfile::ReferenceKind;
use loader::ErrorKind;
use runtime::prelude::*;

use super::member_name::{MEMBER_NAME, reference_kind, set_field, set_method};
use crate::fields::load;
use crate::system::required;

const METHOD_TYPE: &str = "java/lang/invoke/MethodType";
/// The mode of `MethodHandles.publicLookup`, whose class only stands in for a caller.
const UNCONDITIONAL: i32 = 0x20;

type Linked<T> = core::result::Result<T, LinkError>;

struct Request {
    kind: ReferenceKind,
    named: ClassRef,
    name: Symbol,
    descriptor: Symbol,
    /// `None` for the library's own lookups, which may use anything.
    caller: Option<ClassRef>,
    is_unconditional: bool,
}

/// `MethodHandleNatives.resolve`. A speculative call gets null in place of an error.
pub(super) fn resolve(m: &mut Mutator, args: Args) -> Result<Value> {
    let member = required(m, args, 0)?;
    if load!(m, member, MEMBER_NAME, "vm_target" as u32) != 0 {
        return Ok(member.into());
    }
    let kind = reference_kind(load!(m, member, MEMBER_NAME, "flags" as i32));
    let parts = (
        kind,
        load!(m, member, MEMBER_NAME, "clazz"),
        load!(m, member, MEMBER_NAME, "name"),
        load!(m, member, MEMBER_NAME, "type"),
    );
    let (Some(kind), Some(class), Some(name), Some(member_type)) = parts else {
        return Err(m.throw_new("java/lang/IllegalArgumentException", "nothing to resolve"));
    };
    let request = Request {
        kind,
        named: m.get(class).as_class(),
        name: vm().area.intern(&m.get(name).to_modified_utf8()),
        descriptor: descriptor_of(m, member_type)?,
        caller: args.object(1).map(|caller| m.get(caller).as_class()),
        is_unconditional: args.int(2) != -1 && args.int(2) & UNCONDITIONAL != 0,
    };
    m.link(request.named)?;
    use ReferenceKind::*;
    let outcome = match kind {
        GetField | GetStatic | PutField | PutStatic => {
            request.field().map(|field| set_field(m, member, field, matches!(kind, PutField | PutStatic)))
        }
        _ => request.method(m)?.map(|method| {
            set_method(m, member, method, request.named, matches!(kind, InvokeVirtual | InvokeInterface))
        }),
    };
    match outcome {
        Ok(stored) => stored.map(|()| member.into()),
        Err(_) if args.boolean(3) => Ok(Value::NULL),
        Err(error) => Err(m.throw_link(error)),
    }
}

impl Request {
    /// The library checks access to fields itself, which leaves the loader constraint.
    fn field(&self) -> Linked<FieldRef> {
        let area = vm().area;
        let field = area.resolve_field(self.named, self.name, self.descriptor)?;
        let caller = self.caller.filter(|_| !self.is_unconditional);
        match caller.map(|caller| area.check_field_access(caller, self.named, field, true)) {
            Some(Err(error)) if error.kind != ErrorKind::IllegalAccess => Err(error),
            _ => Ok(field),
        }
    }

    fn method(&self, m: &mut Mutator) -> Result<Linked<MethodRef>> {
        let is_interface = match self.kind {
            ReferenceKind::InvokeVirtual => false,
            ReferenceKind::InvokeInterface => true,
            _ => self.named.is_interface(),
        };
        let method = match vm().area.resolve_method(self.named, self.name, self.descriptor, is_interface) {
            Ok(method) => method,
            Err(error) => return Ok(Err(error)),
        };
        let nestmates = match self.caller {
            Some(caller) if method.is_private() => m.are_nestmates(caller, method.class())?,
            _ => false,
        };
        Ok(self.check(method, nestmates))
    }

    fn check(&self, method: MethodRef, nestmates: bool) -> Linked<MethodRef> {
        let area = vm().area;
        if let Some(caller) = self.caller.filter(|_| !(self.is_unconditional && method.is_public())) {
            area.check_method_access(caller, self.named, method, nestmates)?;
        }
        let refuse = |kind, message| Err(LinkError { kind, message });
        if method.is_static() != (self.kind == ReferenceKind::InvokeStatic) {
            let expected = if method.is_static() { "Expecting non-static" } else { "Expected static" };
            return refuse(ErrorKind::IncompatibleClassChange, format!("{expected} method '{method}'"));
        }
        if method.is_signature_polymorphic() {
            return match runtime::is_basic_call(method) {
                true => Ok(area.polymorphic_instance(method, self.descriptor)),
                false => refuse(ErrorKind::NoSuchMethod, "method resolution failed".to_owned()),
            };
        }
        if self.kind == ReferenceKind::InvokeSpecial {
            area.select_special(self.caller.unwrap_or(self.named), self.named, method)?;
        }
        Ok(method)
    }
}

/// The descriptor of a `MemberName`'s type, which is a `MethodType`, a `Class` or already a `String`.
fn descriptor_of(m: &mut Mutator, member_type: Handle) -> Result<Symbol> {
    let (known, mut text) = (&vm().known, Vec::with_capacity(128));
    let append = |mirror: runtime::Ref<'_>, text: &mut Vec<u8>| text.extend(mirror.as_class().descriptor());
    match m.get(member_type).class() {
        class if class == known.string => text = m.get(member_type).to_modified_utf8(),
        class if class == known.class => append(m.get(member_type), &mut text),
        _ => {
            let parts = load!(m, member_type, METHOD_TYPE, "ptypes").zip(load!(m, member_type, METHOD_TYPE, "rtype"));
            let (parameters, result) = parts.ok_or_else(|| m.throw_null_pointer())?;
            let parameters = m.get(parameters);
            text.push(b'(');
            (0..parameters.length()).filter_map(|index| parameters.element(index)).for_each(|it| append(it, &mut text));
            text.push(b')');
            append(m.get(result), &mut text);
        }
    }
    Ok(vm().area.intern(&text))
}
