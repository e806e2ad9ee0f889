//! JNI's exception functions.

use std::io::Write;

use runtime::prelude::*;

use super::{ERROR, Env, OK, Object, Text};

pub(super) extern "C" fn throw(env: Env, throwable: Object) -> i32 {
    env.access(|m| {
        throwable.handle().map_or(ERROR, |throwable| {
            let Throw = m.throw(throwable);
            OK
        })
    })
}

pub(super) extern "C" fn throw_new(env: Env, class: Object, message: Text) -> i32 {
    let mut status = ERROR;
    env.enter::<()>(|m| {
        let class = class.class(m)?;
        let throwable = match message.bytes() {
            Some(message) => {
                let message = m.new_string_modified_utf8(message)?;
                m.construct(class, "(Ljava/lang/String;)V", &[message.into()])?
            }
            None => m.construct(class, "()V", &[])?,
        };
        status = OK;
        Err(m.throw(throwable))
    });
    status
}

pub(super) extern "C" fn occurred(env: Env) -> Object {
    env.access(|m| Object::local(m, m.pending.get()))
}

pub(super) extern "C" fn check(_: Env) -> bool {
    // SAFETY: this is the thread's own mutator. A collection may change the root, but not whether it is null.
    unsafe { (*Mutator::current()).pending.get().is_some() }
}

pub(super) extern "C" fn clear(env: Env) {
    env.access(|m| m.pending.set(None));
}

pub(super) extern "C" fn describe(env: Env) {
    env.access(|m| {
        m.scope(|m| {
            if let Some(throwable) = m.take_exception()
                && print(m, throwable).is_err()
            {
                m.pending.set(None);
            }
        });
    });
}

fn print(m: &mut Mutator, throwable: Handle) -> Result<Value> {
    let name = known_field!(m, "java/lang/Thread", "name")?;
    let thread = m.root_raw(ObjRef::bits(m.thread_object.get()));
    let name = thread.and_then(|thread| m.get(thread).object(name)).map(|name| name.to_rust_string());
    let _ = write!(std::io::stderr(), "Exception in thread \"{}\" ", name.unwrap_or_default());
    let print = known_method!(m, "java/lang/Throwable", "printStackTrace", "()V")?;
    m.call_virtual(print, &[throwable.into()])
}

pub(super) extern "C" fn fatal_error(env: Env, message: Text) -> ! {
    let mut report =
        format!("FATAL ERROR in native method: {}\n", String::from_utf8_lossy(message.bytes().unwrap_or_default()));
    env.access(|m| {
        m.frames(&mut |frame| {
            report += &format!("\tat {}.{}\n", frame.method.class().external_name(), frame.method.name());
            std::ops::ControlFlow::Continue(())
        });
    });
    let _ = std::io::stderr().write_all(report.as_bytes());
    std::process::abort()
}
