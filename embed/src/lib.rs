//! The rjvm Java virtual machine, as a library. It runs on the class library of an installed OpenJDK 17, 21 or 25.
//!
//! ```no_run
//! # fn main() -> Result<(), rjvm_embed::Error> {
//! let jvm = rjvm_embed::Builder::new().option("-Xmx64m").start()?;
//! let number: i32 = jvm.class("java.lang.Integer")?.call("parseInt", ("42",))?;
//! assert_eq!(number, 42);
//! # Ok(())
//! # }
//! ```
//!
//! [`Builder::start`] boots a VM to call into, from any thread. [`Builder::run`] runs a program as `java` does.
//! A process can have one VM, because the JDK's C libraries bind to one.
//!
//! Cargo features choose the parts: `gc-generational`, `layout-direct` and `jit` by default, and `gc-copying`,
//! `gc-mark-compact`, `gc-mark-sweep` and `layout-handle` on request.

#![warn(missing_docs)]

mod attach;
mod builder;
mod call;
mod class_path;
mod convert;
mod error;
mod jdk;
mod launch;
mod native;
mod options;
mod parts;
mod report;

pub use builder::{Builder, Jvm};
pub use call::{Class, Method, Object};
pub use convert::{Arguments, FromJava, ToJava};
pub use error::{Error, Exception};
pub use jdk::Jdk;
pub use launch::Main;
pub use native::NativeFunction;
pub use options::OptionError;
pub use report::{Stream, compiled_method_at_fault, describe_vm, write_java_stack};

/// Removes the work that this user's VMs have kept between runs.
pub fn clear_cache() {
    runtime::cache::CacheMode::Clear.open();
}
