//! `MemberName`, the library's reference to a field or method.
//!
//! A resolved one holds its member's address in the injected field `vm_target`, and its `clazz` keeps that loaded.

use classfile::{FieldFlags, MethodFlags, ReferenceKind};
use runtime::Member;
use runtime::prelude::*;

use crate::fields::{load, store};
use crate::reflect;
use crate::system::{array_of, required};

pub(super) const MEMBER_NAME: &str = "java/lang/invoke/MemberName";

const IS_METHOD: i32 = 1 << 16;
const IS_CONSTRUCTOR: i32 = 1 << 17;
pub(super) const IS_FIELD: i32 = 1 << 18;
const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const HIDDEN_MEMBER: i32 = 1 << 22;
const KIND_SHIFT: i32 = 24;

pub(super) fn reference_kind(flags: i32) -> Option<ReferenceKind> {
    ReferenceKind::from_byte((flags >> KIND_SHIFT & 0xf) as u8)
}

fn method_flags(method: MethodRef) -> i32 {
    let mut modifiers = method.flags() & MethodFlags::all();
    if method.is_polymorphic_instance() {
        modifiers = modifiers.difference(MethodFlags::VARARGS) | MethodFlags::SYNTHETIC;
    }
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    i32::from(modifiers.bits()) | sort | if method.is_caller_sensitive() { CALLER_SENSITIVE } else { 0 }
}

/// What a stack walk tells the library about a frame's method.
pub(crate) fn frame_flags(method: MethodRef) -> i32 {
    method_flags(method) | if method.is_hidden() { HIDDEN_MEMBER } else { 0 }
}

/// Resolves a `MemberName` to a method, found through the class `named`. With `dispatches`, the receiver chooses.
pub(super) fn set_method(
    m: &mut Mutator,
    member: Handle,
    method: MethodRef,
    named: ClassRef,
    dispatches: bool,
) -> Result<()> {
    // Every method handle has a member that was resolved here, so the offsets are known before any is called.
    runtime::HandleOffsets::load(m)?;
    let declaring = method.class();
    let (kind, class) = match () {
        () if method.is_static() => (ReferenceKind::InvokeStatic, declaring),
        () if !dispatches || method.is_statically_bound() || method.is_final() || declaring.is_final() => {
            (ReferenceKind::InvokeSpecial, declaring)
        }
        () if !declaring.is_interface() => (ReferenceKind::InvokeVirtual, declaring),
        () if named.is_interface() => (ReferenceKind::InvokeInterface, declaring),
        () => (ReferenceKind::InvokeVirtual, named),
    };
    store!(m, member, MEMBER_NAME, {
        "clazz": m.mirror(class)?,
        "flags": method_flags(method) | (kind as i32) << KIND_SHIFT,
        "vm_target": method.address() as i32,
        "vm_index": method.vtable_index().filter(|_| kind == ReferenceKind::InvokeVirtual).map_or(-1, i32::from),
    });
    Ok(())
}

/// Resolves a `MemberName` as a reference to a method through its own class would be.
pub(crate) fn set_declared_method(m: &mut Mutator, member: Handle, method: MethodRef) -> Result<()> {
    set_method(m, member, method, method.class(), true)
}

pub(super) fn set_field(m: &mut Mutator, member: Handle, field: FieldRef, is_setter: bool) -> Result<()> {
    let kind = match (field.is_static(), is_setter) {
        (false, false) => ReferenceKind::GetField,
        (true, false) => ReferenceKind::GetStatic,
        (false, true) => ReferenceKind::PutField,
        (true, true) => ReferenceKind::PutStatic,
    };
    let modifiers = i32::from((field.flags() & FieldFlags::all()).bits());
    let trust = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    store!(m, member, MEMBER_NAME, {
        "clazz": m.mirror(field.class())?,
        "flags": modifiers | IS_FIELD | trust | (kind as i32) << KIND_SHIFT,
        "vm_target": field.address() as i32,
    });
    Ok(())
}

fn target(m: &mut Mutator, member: Handle) -> Result<Member> {
    let is_field = load!(m, member, MEMBER_NAME, "flags" as i32) & IS_FIELD != 0;
    match load!(m, member, MEMBER_NAME, "vm_target" as u32) {
        0 => Err(m.throw_new("java/lang/InternalError", "the member is not resolved")),
        // SAFETY: `set_field` stored the address together with the flag, and the member keeps its class loaded.
        address if is_field => Ok(Member::Field(unsafe { Field::from_address(address) })),
        // SAFETY: likewise for `set_method`.
        address => Ok(Member::Method(unsafe { Method::from_address(address) })),
    }
}

/// The method of a resolved `MemberName`.
pub(crate) fn method_of(m: &mut Mutator, member: Handle) -> Result<MethodRef> {
    match target(m, member)? {
        Member::Method(method) => Ok(method),
        Member::Field(_) => Err(m.throw_new("java/lang/InternalError", "a method is required")),
    }
}

/// The field of the resolved `MemberName` that is the first argument.
pub(super) fn field_argument(m: &mut Mutator, args: Args) -> Result<FieldRef> {
    match required(m, args, 0).and_then(|member| target(m, member))? {
        Member::Field(field) => Ok(field),
        Member::Method(_) => Err(m.throw_new("java/lang/InternalError", "a field is required")),
    }
}

/// Resolves a `MemberName` to a `Field`, `Method` or `Constructor`. The library deals with polymorphic methods itself.
pub(super) fn init(m: &mut Mutator, args: Args) -> Result<Value> {
    let (member, reflected) = (required(m, args, 0)?, required(m, args, 1)?);
    if m.get(reflected).class().name() == "java/lang/reflect/Field" {
        let field = reflect::field_of(m, reflected)?;
        return set_field(m, member, field, false).map(Value::from);
    }
    match reflect::method_of(m, reflected)? {
        method if method.is_signature_polymorphic() => Ok(Value::Void),
        method => set_declared_method(m, member, method).map(Value::from),
    }
}

/// Fills in whichever of the class, name and type a resolved `MemberName` lacks.
pub(super) fn expand(m: &mut Mutator, args: Args) -> Result<Value> {
    let member = required(m, args, 0)?;
    let (class, name, descriptor) = match target(m, member)? {
        Member::Field(field) => (field.class(), field.name(), field.descriptor()),
        Member::Method(method) => (method.class(), method.name(), method.descriptor()),
    };
    if load!(m, member, MEMBER_NAME, "clazz").is_none() {
        store!(m, member, MEMBER_NAME, { "clazz": m.mirror(class)? });
    }
    if load!(m, member, MEMBER_NAME, "name").is_none() {
        store!(m, member, MEMBER_NAME, { "name": m.intern_symbol(name)? });
    }
    if load!(m, member, MEMBER_NAME, "type").is_none() {
        store!(m, member, MEMBER_NAME, { "type": m.new_string_modified_utf8(descriptor.as_bytes())? });
    }
    Ok(Value::Void)
}

/// What the library's assertions check: a field's offset and class, or a dispatch index and the member itself.
pub(super) fn vm_info(m: &mut Mutator, args: Args) -> Result<Value> {
    let member = required(m, args, 0)?;
    let kind = reference_kind(load!(m, member, MEMBER_NAME, "flags" as i32));
    let (index, holder) = match (target(m, member)?, kind) {
        (Member::Field(field), _) => (field.offset().into(), m.mirror(field.class())?),
        (Member::Method(method), Some(ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface)) => {
            (method.vtable_index().unwrap_or(method.index()).into(), member)
        }
        (Member::Method(_), _) => (-1, member),
    };
    let index = m.box_value(Kind::Long, Value::Long(index))?;
    array_of(m, vm().known.object, &[index, holder], |_, &part| Ok(part)).map(Value::from)
}
