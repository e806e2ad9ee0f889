//! The natives of core reflection.

use std::ffi::c_void;

use runtime::prelude::*;

pub(crate) fn builtin(_class: &str, _name: &str, _descriptor: &str) -> Option<Builtin> {
    None
}

pub(crate) fn exports() -> Vec<(&'static str, *const c_void)> {
    Vec::new()
}

pub(crate) fn method_of(m: &mut Mutator, _: Handle) -> Result<MethodRef> {
    Err(m.throw_bare("java/lang/UnsupportedOperationException"))
}

pub(crate) fn field_of(m: &mut Mutator, _: Handle) -> Result<FieldRef> {
    Err(m.throw_bare("java/lang/UnsupportedOperationException"))
}

pub(crate) fn method_object(m: &mut Mutator, _: MethodRef) -> Result<Handle> {
    Err(m.throw_bare("java/lang/UnsupportedOperationException"))
}

pub(crate) fn field_object(m: &mut Mutator, _: FieldRef) -> Result<Handle> {
    Err(m.throw_bare("java/lang/UnsupportedOperationException"))
}
