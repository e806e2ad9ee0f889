//! From JDK 18, whether reflection calls a member through the VM or through a method handle.
//!
//! A handle is quicker once it is compiled, but the first one loads about 150 classes. So the JDK's own reflective
//! calls of its own code, which are mostly made once and which nearly every program causes, go through the VM.

use std::ops::ControlFlow::{Break, Continue};

use classfile::{ClassFlags, MethodFlags};
use runtime::prelude::*;

use super::method_of;
use crate::system::required;

/// A method handle takes fewer argument slots than this.
const MAX_HANDLE_SLOTS: usize = 255;

/// `MethodHandleAccessorFactory.useNativeAccessor`.
pub(super) fn calls_through_vm(m: &mut Mutator, args: Args) -> Result<Value> {
    let method = required(m, args, 0).and_then(|reflected| method_of(m, reflected))?;
    let has_handles = known_method!(m, "jdk/internal/misc/VM", "isJavaLangInvokeInited", "()Z")?;
    let is_forced = known_method!(m, "jdk/internal/reflect/ReflectionFactory", "useNativeAccessorOnly", "()Z")?;
    let answer = has_no_handle(method)
        || is_jdk_code(method) && !method.is_caller_sensitive() && is_asked_by_jdk(m)
        || !m.call(has_handles, &[])?.boolean()
        || m.call(is_forced, &[])?.boolean();
    Ok(answer.into())
}

/// Whether the library cannot, or will not, make a direct method handle for a method.
fn has_no_handle(method: MethodRef) -> bool {
    let slots: usize = method.argument_kinds().iter().map(|kind| 1 + usize::from(kind.is_wide())).sum();
    let descriptor = classfile::MethodDescriptor::parse(method.descriptor_bytes());
    let ends_in_array = descriptor.is_ok_and(|it| it.parameters().last().is_some_and(|last| last.letter() == b'['));
    method.is_signature_polymorphic()
        || method.is_native() && vm().jdk.release < 22
        || method.flags().contains(MethodFlags::VARARGS) && !ends_in_array
        || slots >= MAX_HANDLE_SLOTS
}

/// Whether the JDK or its compiler wrote a method. A program's own would show the other route in its stack traces.
fn is_jdk_code(method: MethodRef) -> bool {
    let class = method.class();
    class.loader().is_privileged()
        || class.module().location().is_some_and(|location| location.as_bytes().starts_with(b"jrt:/jdk."))
        || class.flags().contains(ClassFlags::ENUM) && method.is_static() && method.name_bytes() == b"values"
        || method.is_constructor() && class.superclass().is_some_and(|it| it.name() == "java/lang/reflect/Proxy")
}

/// Whether the code that called reflection is the JDK's, other than serialisation, which calls often and calls back.
fn is_asked_by_jdk(m: &Mutator) -> bool {
    let mut answer = false;
    m.frames(&mut |Frame { method, .. }| {
        let class = method.class();
        let is_reflection = class.package() == b"jdk/internal/reflect"
            || class.superclass().is_some_and(|it| it.name() == "java/lang/reflect/Executable")
            || class == vm().known.class && method.name_bytes() == b"newInstance";
        if is_reflection {
            return Continue(());
        }
        answer = is_jdk_code(method) && !method.is_hidden() && class.package() != b"java/io";
        Break(())
    });
    answer
}
