//! The core of the rjvm Java virtual machine: threads, stacks, safepoints, monitors, class loading and
//! initialisation, exceptions, strings and resolution.
//!
//! Nearly everything is a method of [`Mutator`], of which each thread has one. The interpreter, the compiler and the
//! native methods plug in through the traits of [`engine`], and need not see each other.
//!
//! A Java exception is a value: `Err(Throw)`, with the object pending in the `Mutator`.

mod array_copy;
mod boot;
mod boxing;
pub mod cache;
mod call;
mod class;
mod continuation;
pub mod engine;
mod exception;
mod flags;
mod handle;
mod intern;
pub mod intrinsics;
mod jdk;
mod jni_call;
pub mod known;
mod linkage;
pub mod log;
pub mod memory;
pub mod monitor;
mod mutator;
mod object;
mod observer;
mod options;
mod properties;
mod resolution;
mod safepoint;
mod stack;
mod string;
pub mod thread;
mod value;
mod verification;
mod vm;

pub use call::{JniFrame, register_native};
pub use class::Definition;
pub use continuation::Pinned;
pub use engine::*;
pub use exception::{Result, Throw};
pub use flags::Flag;
pub use handle::{Global, Handle, HandleMark, WeakGlobal};
pub use intrinsics::{Intrinsic, Leaf, LeafResult};
pub use jdk::{Jdk, is_privileged_call};
pub use jni_call::ResultRegisters;
pub use known::Known;
pub use linkage::{HandleOffsets, Member, MemberRequest};
pub use monitor::LockList;
pub use mutator::Mutator;
pub use object::{Primitive, Ref};
pub use observer::Observer;
pub use options::{Assertions, Mode, Options, Verify};
pub use resolution::{Call, Constant, Dispatch, Invoke, peek};
pub use safepoint::StoppedWorld;
pub use stack::{Activation, ActivationKind, Frame, FrameVisitor};
pub use value::{Args, Slot, Value};
pub use vm::{BootError, Engines, Vm, try_vm, vm};

/// The names that nearly all code above this crate uses.
pub mod prelude {
    pub use heap::{ObjRef, Root};
    pub use loader::{
        Class, ClassRef, DefineOptions, Field, FieldRef, Kind, LinkError, LoaderRef, Method, MethodRef, ModuleRef,
        Symbol,
    };

    pub use crate::engine::*;
    pub use crate::{
        Activation, ActivationKind, Args, Call, Constant, Definition, Dispatch, Frame, Global, Handle, Intrinsic,
        Invoke, Leaf, LeafResult, Mode, Mutator, Options, Ref, Result, Slot, Throw, Value, Vm, WeakGlobal, known_class,
        known_field, known_method, peek, vm,
    };
}
