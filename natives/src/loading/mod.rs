//! The natives of class loaders and modules.

use std::ffi::c_void;

use runtime::prelude::*;

pub(crate) fn builtin(_class: &str, _name: &str, _descriptor: &str) -> Option<Builtin> {
    None
}

pub(crate) fn exports() -> Vec<(&'static str, *const c_void)> {
    Vec::new()
}
