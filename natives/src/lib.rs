//! The native side of the Java class library: JNI, the `JVM_*` interface, and the natives that the VM supplies itself.
//!
//! A native method is bound to the first of these that exists: a *builtin* (a Rust function that skips JNI; boot
//! classes only), a function of the JDK's `libjava`, or a function of a library that the method's class loader has
//! loaded. The JDK's C libraries call back through the JNI table and through a `libjvm.so` that is made in memory.

mod fields;
mod foreign;
mod invoke;
mod jni;
mod libjvm;
mod loading;
mod management;
mod memory;
mod reflect;
mod stack;
mod system;

use std::ffi::c_void;

pub use libjvm::LoadError;
use runtime::prelude::*;

/// Prepares the natives of the JDK at `options.java_home`. A process can do so once.
///
/// # Errors
/// If the JDK's `libjava.so` is missing or cannot be loaded.
pub fn new(options: &Options) -> core::result::Result<Box<dyn Natives>, LoadError> {
    let exports = [jni::invocation_exports(), system::exports(), loading::exports(), management::exports()];
    let libjava = libjvm::load_libjava(&options.java_home, exports.concat())?;
    system::survive_failed_writes(options.reduce_signals);
    Ok(Box::new(JdkNatives { libjava }))
}

struct JdkNatives {
    libjava: libjvm::Library,
}

impl Natives for JdkNatives {
    fn bind(&self, m: &mut Mutator, method: MethodRef) -> Result<Native> {
        match builtin(method) {
            Some(builtin) => Ok(Native::Builtin(builtin)),
            None => jni::find_function(m, method, &self.libjava).map(Native::Foreign),
        }
    }

    fn jni_functions(&self) -> *const c_void {
        jni::function_table()
    }
}

fn builtin(method: MethodRef) -> Option<Builtin> {
    if !method.class().loader().is_boot() {
        return None;
    }
    let text = |symbol: Symbol| str::from_utf8(symbol.as_bytes()).ok();
    let (class, name, descriptor) = (text(method.class().name())?, text(method.name())?, text(method.descriptor())?);
    [
        system::builtin,
        loading::builtin,
        reflect::builtin,
        invoke::builtin,
        stack::builtin,
        memory::builtin,
        foreign::builtin,
        management::builtin,
    ]
    .iter()
    .find_map(|folder| folder(class, name, descriptor))
}
