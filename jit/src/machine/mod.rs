//! Compiled code at run time: its memory, its frames, and the ways into and out of it.
//!
//! Every compiled method is called in one way. The method's address and its first five arguments are in the six
//! integer argument registers, each as the bits of a [`Slot`](runtime::Slot); the other arguments are in the thread's
//! scratch area, at their own indices. `r15` holds the thread's `Mutator`, and `rbp` links the frames. A call that has
//! a handler keeps nothing in registers, so unwinding restores none.

mod code;
mod deoptimize;
mod frames;
mod jni;
mod routines;
mod space;
mod x86_64;

pub use code::{CallSite, Code, Exit, ExitFrame, Guard, Location, Tables};
pub use deoptimize::STRESS_COUNTDOWN;
pub use frames::{codes_in, run, stop_at_fault};
pub use routines::{element_copier, is_subtype, remainder};
pub use space::{Extent, Space};
pub use x86_64::{KEPT_REGISTERS, Stub};

/// How many arguments are passed in registers.
pub const REGISTER_ARGUMENTS: usize = 5;
/// The length of `Mutator::scratch`.
pub const SCRATCH_ENTRIES: usize = 260;
/// The scratch entry that tells which guard has taken an exit that several share. The exit's values follow it.
pub const GUARD_ENTRY: usize = REGISTER_ARGUMENTS;
/// A new object up to this size is filled in with no write barrier.
pub const MAX_FRESH_SIZE: usize = 512;
