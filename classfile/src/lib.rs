#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

#[macro_use]
mod example;

pub mod attribute;
pub mod build;
pub mod bytecode;
mod class;
mod code;
pub mod descriptor;
mod error;
mod flags;
mod format;
pub mod mutf8;
mod pool;
mod reader;
pub mod signature;

pub use attribute::{Attribute, AttributeKind, AttributeValue, Attributes};
pub use bytecode::{Bci, Instruction, Opcode};
pub use class::{ClassFile, Field, Member, Members, Method, Version};
pub use code::{Code, ExceptionHandler};
pub use descriptor::{FieldType, MethodDescriptor};
pub use error::{Error, ErrorKind, Result};
pub use flags::{ClassFlags, FieldFlags, InnerClassFlags, MethodFlags, ModuleFlags, ParameterFlags};
pub use format::FormatOptions;
pub use pool::{Constant, ConstantPool, CpIndex, DynamicRef, MemberRef, NameAndType, ReferenceKind, Tag};
pub use reader::{List, Record, Table};
