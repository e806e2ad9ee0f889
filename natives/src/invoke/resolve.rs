//! Resolving a `MemberName` by its class, name and type, as a symbolic reference would be.

use classfile::ReferenceKind;
use loader::ErrorKind;
use runtime::prelude::*;
use runtime::{Member, MemberRequest};

use super::member_name::{MEMBER_NAME, reference_kind, set_field, set_method};
use crate::fields::load;
use crate::system::required;

const METHOD_TYPE: &str = "java/lang/invoke/MethodType";
/// The mode of `MethodHandles.publicLookup`, whose class only stands in for a caller.
const UNCONDITIONAL: i32 = 0x20;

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
    let named = m.get(class).as_class();
    let request = MemberRequest {
        kind,
        named,
        name: named.holder().intern(&m.get(name).to_modified_utf8()),
        descriptor: named.holder().intern(&descriptor_of(m, member_type)?),
        caller: args.object(1).map(|caller| m.get(caller).as_class()),
        is_unconditional: args.int(2) != -1 && args.int(2) & UNCONDITIONAL != 0,
    };
    m.link(request.named)?;
    use ReferenceKind::*;
    let error = match request.resolve(m)? {
        Ok(Member::Field(field)) => {
            return set_field(m, member, field, matches!(kind, PutField | PutStatic)).map(|()| member.into());
        }
        // The library makes its own handles for the methods that need an adapter.
        Ok(Member::Method(method)) if method.is_signature_polymorphic() && !method.is_polymorphic_instance() => {
            LinkError { kind: ErrorKind::NoSuchMethod, message: "method resolution failed".to_owned() }
        }
        Ok(Member::Method(method)) => {
            let dispatches = matches!(kind, InvokeVirtual | InvokeInterface);
            return set_method(m, member, method, request.named, dispatches).map(|()| member.into());
        }
        Err(error) => error,
    };
    if args.boolean(3) { Ok(Value::NULL) } else { Err(m.throw_link(error)) }
}

/// The descriptor of a `MemberName`'s type, which is a `MethodType`, a `Class` or already a `String`.
fn descriptor_of(m: &mut Mutator, member_type: Handle) -> Result<Vec<u8>> {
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
    Ok(text)
}
