//! The owned form of a class, for writing new classes and editing old ones.
//!
//! [`ClassBuf`] is to [`ClassFile`](crate::ClassFile) as `PathBuf` is to `Path`. It keeps the order of constants and
//! the bytes of attributes, so a class that is not changed is written back exactly.
//!
//! ```
//! use rjvm_classfile::build::{ClassBuf, Jump};
//! use rjvm_classfile::bytecode::{Condition, Instruction::*, Kind::Int};
//! use rjvm_classfile::{ClassFile, ClassFlags, MethodFlags, Version};
//!
//! let mut class = ClassBuf::new(Version::java(5), ClassFlags::PUBLIC, "Numbers", "java/lang/Object");
//! class.define_method(MethodFlags::PUBLIC | MethodFlags::STATIC, "abs", "(I)I", |code| {
//!     let done = code.label();
//!     code.emit(Load(Int, 0)).emit(Dup).jump(Jump::If(Condition::Ge), done);
//!     code.emit(Neg(Int));
//!     code.bind(done).emit(Return(Some(Int)));
//!     code.limits(2, 1);
//! })?;
//! let bytes = class.to_bytes()?;
//! assert!(ClassFile::parse(&bytes)?.find_method(b"abs", b"(I)I").is_some());
//! # Ok::<(), rjvm_classfile::Error>(())
//! ```
//!
//! From version 51 on, a method that branches needs stack map frames. `compute_frames` in the `rjvm-verifier` crate
//! adds them, and works out the limits too.

mod class;
mod code;
mod encode;
mod instruction;
mod layout;
mod pool;
mod stack_map;

pub use class::{AttributeBuf, ClassBuf, CodeBuf, FieldBuf, MemberBuf, MethodBuf};
pub use code::{CodeBuilder, Jump, Label};
pub use encode::{Encode, Raw};
pub use pool::{PoolBuf, Text};
pub use stack_map::StackMapBuf;

use crate::{Error, ErrorKind};

/// The error for something that the format has no room for.
#[cold]
fn too_large(what: &'static str) -> Error {
    Error::new(0, ErrorKind::TooLarge(what))
}
