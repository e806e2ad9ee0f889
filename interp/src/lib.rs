//! The rjvm interpreter: translates JVM bytecode to register code, and runs it.
//!
//! A method is [translated](translate) on its first call. Each instruction links itself when it first runs. Handlers
//! are threaded by sibling calls, and a call from one interpreted method to another takes no room on the OS stack.
//!
//! [`new`] makes the engine that a VM runs. [`translate`] needs no VM.

mod code;
mod exec;
mod frame;
mod isa;
mod liveness;
mod profile;
mod run;
mod slow;
mod trace;
mod translate;
mod weak;

use heap::{Direct, LayoutKind};
use loader::{LoaderRef, MethodRef};
use runtime::{FrameState, Interpreter, Mutator, Profile, Result, Slot};

use code::Code;
use exec::Table;
pub use translate::{Source, Style, TranslateError, Translation, translate};

/// An interpreter for heaps of this layout. It keeps profiles if the VM has a compiler.
///
/// # Panics
///
/// If `layout` is [`LayoutKind::Handle`] and the `layout-handle` feature is off.
pub fn new(layout: LayoutKind, profiling: bool) -> Box<dyn Interpreter> {
    let table = match (layout, profiling) {
        (LayoutKind::Direct, false) => Table::new::<Direct, false>(),
        (LayoutKind::Direct, true) => Table::new::<Direct, true>(),
        #[cfg(feature = "layout-handle")]
        (LayoutKind::Handle, false) => Table::new::<heap::Handles, false>(),
        #[cfg(feature = "layout-handle")]
        (LayoutKind::Handle, true) => Table::new::<heap::Handles, true>(),
        #[cfg(not(feature = "layout-handle"))]
        (LayoutKind::Handle, _) => panic!("the handle layout needs the `layout-handle` feature"),
    };
    Box::new(Engine { table, style: if profiling { Style::Profiling } else { Style::Fast } })
}

/// What all threads share.
struct Engine {
    table: &'static Table,
    style: Style,
}

impl Interpreter for Engine {
    unsafe fn run(&self, m: &mut Mutator, method: MethodRef, args: *const Slot) -> Result<Slot> {
        // SAFETY: the caller's promise is the same.
        unsafe { run::call(self, m, method, args) }
    }

    unsafe fn resume(&self, m: &mut Mutator, frames: &[FrameState<'_>]) -> Result<Slot> {
        // SAFETY: the caller's promise is the same.
        unsafe { run::resume(self, m, frames) }
    }

    unsafe fn prepare(&self, method: MethodRef, stored: &[u8]) -> bool {
        Code::prepare(method, self.style, stored)
    }

    fn profile(&self, method: MethodRef) -> Option<Profile> {
        profile::of(Code::existing(method)?)
    }

    fn code_changed(&self, method: MethodRef) {
        if let Some(code) = Code::existing(method) {
            code.choose_entry();
        }
    }

    fn unload(&self, dead: &[LoaderRef]) {
        weak::forget(dead);
    }
}
