//! The VM's part of `java.lang.foreign`: calls to C functions, and from them.
//!
//! The library has already split each argument into words and chosen a register or stack slot for each. What it calls
//! a stub is here a list of those places, which one piece of assembly follows.

mod downcall;
mod registers;
mod thunks;
mod upcall;

use registers::Place;
use runtime::prelude::*;

use crate::system::{NOTHING, TRUE};

pub(crate) fn builtin(class: &str, name: &str, _descriptor: &str) -> Option<Builtin> {
    Some(match (class.strip_prefix("jdk/internal/foreign/abi/").unwrap_or(class), name) {
        ("jdk/internal/vm/ForeignLinkerSupport", "isSupported0") => TRUE,
        ("NativeEntryPoint" | "UpcallLinker" | "UpcallStubs", "registerNatives") => NOTHING,
        ("NativeEntryPoint", "makeDowncallStub") => downcall::make,
        ("NativeEntryPoint", "freeDowncallStub0") => downcall::free,
        ("java/lang/invoke/MethodHandle", "linkToNative") => downcall::call,
        ("UpcallLinker", "makeUpcallStub") => upcall::make,
        ("UpcallStubs", "freeUpcallStub0") => upcall::free,
        _ => return None,
    })
}

/// The places in a `VMStorage[]`. A null element is the offset that goes with the array before it.
fn places(m: &mut Mutator, array: Option<Handle>) -> Result<Vec<Option<Place>>> {
    const STORAGE: &str = "jdk/internal/foreign/abi/VMStorage";
    let kind = known_field!(m, STORAGE, "type")?;
    let index = known_field!(m, STORAGE, "indexOrOffset")?;
    let Some(array) = array.map(|array| m.get(array)) else { return Ok(Vec::new()) };
    let decode = |storage: Ref<'_>| Place::decode(storage.get(kind), storage.get(index)).ok_or(());
    let places: core::result::Result<_, ()> =
        (0..array.length()).map(|at| array.element(at).map(decode).transpose()).collect();
    places.map_err(|()| {
        m.throw_new("java/lang/UnsupportedOperationException", "rjvm cannot pass a value in that register")
    })
}
