//! Stand-ins for the `JVM_*` functions that `libjava` imports and this VM does not export.
//!
//! Most are never called, because the native that would call them is a builtin. One that is called throws
//! `UnsatisfiedLinkError` with its name.

use std::arch::naked_asm;
use std::ffi::c_void;
use std::sync::OnceLock;

use runtime::prelude::*;

use crate::jni;

const CAPACITY: usize = 512;
/// The size of one `call rel32`.
const STUB_SIZE: usize = 5;

/// The names, each ended by a space, in the order of their stubs.
static NAMES: OnceLock<String> = OnceLock::new();

/// Pairs each name with a stub of its own.
pub(super) fn stubs(names: Vec<&[u8]>) -> impl Iterator<Item = (&'static str, *const c_void)> + use<> {
    let names = NAMES.get_or_init(|| {
        names.into_iter().filter_map(|name| str::from_utf8(name).ok()).flat_map(|name| [name, " "]).collect()
    });
    let first = stub_table as *const c_void;
    names.split_terminator(' ').zip((0..CAPACITY).map(move |index| first.wrapping_byte_add(index * STUB_SIZE)))
}

/// A run of identical calls: the return address that one pushes says which it was.
#[unsafe(naked)]
unsafe extern "C" fn stub_table() {
    naked_asm!(".rept {count}", "call 2f", ".endr", "2:", "pop rdi", "jmp {report}", count = const CAPACITY, report = sym report)
}

unsafe extern "C" fn report(after_stub: usize) -> i64 {
    let index = (after_stub - stub_table as *const () as usize) / STUB_SIZE - 1;
    let name = NAMES.get().and_then(|names| names.split(' ').nth(index)).expect("only named stubs are exported");
    // SAFETY: `libjava` calls `JVM_*` functions from native methods.
    unsafe {
        jni::enter(Mutator::current(), |m| {
            Err(m.throw_new("java/lang/UnsatisfiedLinkError", format_args!("rjvm does not implement {name}")))
        })
    }
}
