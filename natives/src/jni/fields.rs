//! JNI's field functions. A static field knows its class, so each accessor serves both kinds of field.

use std::sync::atomic::{Ordering, fence};

use runtime::Primitive;
use runtime::prelude::*;

use super::{Env, Object, Text};

pub(super) extern "C" fn id<const STATIC: bool>(
    env: Env,
    class: Object,
    name: Text,
    descriptor: Text,
) -> Option<FieldRef> {
    env.enter(|m| {
        let class = class.class(m)?;
        m.initialize(class)?;
        let (name, descriptor) = (name.symbol(), descriptor.symbol());
        match vm().area.resolve_field(class, name, descriptor) {
            Ok(field) if field.is_static() == STATIC => Ok(Some(field)),
            _ => Err(m.throw_new("java/lang/NoSuchFieldError", name)),
        }
    })
}

/// The object that holds `field`.
#[inline(always)]
fn holder(m: &mut Mutator, object: Object, field: FieldRef) -> Result<Handle> {
    if field.is_static() { Object(field.class().mirror().as_ptr()) } else { object }.required(m)
}

#[inline(always)]
fn with_holder<T: Default>(env: Env, object: Object, field: FieldRef, access: impl FnOnce(&Mutator, Ref) -> T) -> T {
    env.access(|m| holder(m, object, field).map(|holder| access(m, m.get(holder))).unwrap_or_default())
}

fn after_store(field: FieldRef) {
    if field.is_volatile() {
        fence(Ordering::SeqCst);
    }
}

pub(super) extern "C" fn get<T: Primitive + Default>(env: Env, object: Object, field: FieldRef) -> T {
    with_holder(env, object, field, |_, holder| holder.get(field.offset()))
}

pub(super) extern "C" fn set<T: Primitive>(env: Env, object: Object, field: FieldRef, value: T) {
    with_holder(env, object, field, |_, holder| holder.set(field.offset(), value));
    after_store(field);
}

pub(super) extern "C" fn set_boolean(env: Env, object: Object, field: FieldRef, value: u8) {
    set(env, object, field, value & 1);
}

pub(super) extern "C" fn get_object(env: Env, object: Object, field: FieldRef) -> Object {
    env.access(|m| {
        let value = holder(m, object, field).ok().and_then(|holder| m.get(holder).object(field.offset())).map(Ref::raw);
        Object::local(m, value)
    })
}

pub(super) extern "C" fn set_object(env: Env, object: Object, field: FieldRef, value: Object) {
    with_holder(env, object, field, |m, holder| holder.set_object(field.offset(), value.get(m)));
    after_store(field);
}
