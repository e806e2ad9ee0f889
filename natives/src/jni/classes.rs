//! JNI's class, module and reflection functions, and the registration of natives.

use std::ffi::c_void;
use std::ops::ControlFlow;

use runtime::prelude::*;
use runtime::register_native;

use super::{Env, Object, Text};
use crate::reflect;

pub(super) unsafe extern "C" fn define(env: Env, name: Text, loader: Object, bytes: *const u8, length: i32) -> Object {
    env.enter(|m| {
        let bytes = match usize::try_from(length) {
            // SAFETY: C passes `length` bytes.
            Ok(length) if !bytes.is_null() => unsafe { std::slice::from_raw_parts(bytes, length) },
            _ => &[],
        };
        let loader = m.loader_of(loader.handle());
        let options = DefineOptions { name: name.bytes().map(|_| name.symbol()), ..DefineOptions::default() };
        let class = m.define_class(loader, bytes, options, Definition::default())?;
        m.mirror(class).map(Object::from)
    })
}

pub(super) extern "C" fn find(env: Env, name: Text) -> Object {
    env.enter(|m| {
        let name = name.bytes().ok_or_else(|| m.throw_new("java/lang/NoClassDefFoundError", "No class name given"))?;
        // HotSpot takes a descriptor too, and libraries have come to rely on it.
        let name = name.strip_prefix(b"L").and_then(|name| name.strip_suffix(b";")).unwrap_or(name);
        let loader = calling_loader(m)?;
        let class = m.load_class(loader, loader.intern(name))?;
        m.initialize(class)?;
        m.mirror(class).map(Object::from)
    })
}

/// The loader of the native method that is running; in `JNI_OnLoad`, of the class that asked for the library; and on
/// a thread with no Java frames, the system class loader.
fn calling_loader(m: &mut Mutator) -> Result<LoaderRef> {
    const LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";
    let mut caller = None;
    m.frames(&mut |frame| {
        caller = Some(frame.method.class());
        ControlFlow::Break(())
    });
    match caller {
        Some(class) if class.loader().is_boot() && class.name() == LIBRARIES => {
            let from_class =
                known_method!(m, "jdk/internal/loader/NativeLibraries", "getFromClass", "()Ljava/lang/Class;")?;
            let from = m.call(from_class, &[])?.object();
            Ok(from.map_or(class, |mirror| m.get(mirror).as_class()).loader())
        }
        Some(class) => Ok(class.loader()),
        None => {
            let system =
                known_method!(m, "java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;")?;
            let loader = m.call(system, &[])?.object();
            Ok(m.loader_of(loader))
        }
    }
}

pub(super) extern "C" fn superclass(env: Env, class: Object) -> Object {
    env.enter(|m| {
        let class = class.class(m)?;
        let superclass = class.superclass().filter(|_| !class.is_interface());
        superclass.map(|class| m.mirror(class)).transpose().map(Object::from)
    })
}

pub(super) extern "C" fn is_assignable(env: Env, from: Object, to: Object) -> bool {
    env.enter(|m| Ok(from.class(m)?.is_subtype_of(to.class(m)?)))
}

pub(super) extern "C" fn of_object(env: Env, object: Object) -> Object {
    env.enter(|m| {
        let object = object.required(m)?;
        let class = m.get(object).class();
        m.mirror(class).map(Object::from)
    })
}

pub(super) extern "C" fn is_instance(env: Env, object: Object, class: Object) -> bool {
    env.enter(|m| {
        let class = class.class(m)?;
        Ok(object.get(m).is_none_or(|object| object.is_instance_of(class)))
    })
}

pub(super) extern "C" fn module(env: Env, class: Object) -> Object {
    env.enter(|m| {
        let mirror = class.required(m)?;
        if m.get(mirror).class() != known_class!(m, "java/lang/Class")? {
            return Err(m.throw_new("java/lang/IllegalArgumentException", "Invalid class"));
        }
        let module = known_field!(m, "java/lang/Class", "module")?;
        Ok(Object::local(m, m.get(mirror).object(module).map(Ref::raw)))
    })
}

pub(super) extern "C" fn is_virtual_thread(env: Env, object: Object) -> bool {
    env.access(|m| {
        let class = object.get(m).map(|object| object.class());
        std::iter::successors(class, |class| class.superclass())
            .any(|class| class.name() == "java/lang/BaseVirtualThread")
    })
}

pub(super) extern "C" fn from_reflected_method(env: Env, executable: Object) -> Option<MethodRef> {
    env.enter(|m| {
        let executable = executable.required(m)?;
        let method = reflect::method_of(m, executable)?;
        m.initialize(method.class()).map(|()| Some(method))
    })
}

pub(super) extern "C" fn from_reflected_field(env: Env, field: Object) -> Option<FieldRef> {
    env.enter(|m| {
        let field = field.required(m)?;
        let field = reflect::field_of(m, field)?;
        m.initialize(field.class()).map(|()| Some(field))
    })
}

pub(super) extern "C" fn to_reflected_method(env: Env, _class: Object, method: MethodRef) -> Object {
    env.enter(|m| reflect::method_object(m, method).map(Object::from))
}

pub(super) extern "C" fn to_reflected_field(env: Env, _class: Object, field: FieldRef) -> Object {
    env.enter(|m| reflect::field_object(m, field).map(Object::from))
}

/// A `JNINativeMethod`.
#[repr(C)]
pub(super) struct Registration<'a> {
    name: Text<'a>,
    descriptor: Text<'a>,
    function: *const c_void,
}

pub(super) unsafe extern "C" fn register_natives(
    env: Env,
    class: Object,
    list: *const Registration,
    count: i32,
) -> i32 {
    env.status(|m| {
        let class = class.class(m)?;
        for index in 0..count {
            // SAFETY: C passes `count` entries.
            let entry = unsafe { &*list.add(index as usize) };
            let (name, descriptor) = (entry.name.symbol(), entry.descriptor.symbol());
            let method = match vm().area.resolve_method(class, name, descriptor, class.is_interface()) {
                Ok(method) if method.is_native() => method,
                Ok(method) => {
                    return Err(
                        m.throw_new(NO_SUCH_METHOD, format_args!("Method '{method}' is not declared as native"))
                    );
                }
                Err(_) => {
                    let class = class.external_name();
                    let message = format_args!("Method {class}.{name}{descriptor} name or signature does not match");
                    return Err(m.throw_new(NO_SUCH_METHOD, message));
                }
            };
            // The JDK registers `JVM_*` functions for some natives that are builtins here.
            if crate::builtin(method).is_none() {
                register_native(method, (!entry.function.is_null()).then_some(Native::Foreign(entry.function)));
            }
        }
        Ok(())
    })
}

const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";

pub(super) extern "C" fn unregister_natives(env: Env, class: Object) -> i32 {
    env.status(|m| {
        for method in class.class(m)?.methods().iter().filter(|method| method.is_native()) {
            register_native(method, None);
        }
        Ok(())
    })
}
