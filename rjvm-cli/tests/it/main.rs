//! Tests that start the binaries. They need a JDK.

mod cache;
mod class_tool;
mod compiler;
mod inspect;
mod interpreter;
mod launcher;
mod memory;
mod reserved_stack;
#[cfg(feature = "jit")]
mod stored_code;
mod support;
