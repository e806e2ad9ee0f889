//! Who is calling: `Reflection.getCallerClass`, and what the security manager asks of the stack.

use std::ops::ControlFlow::{Break, Continue};

use runtime::is_privileged_call;
use runtime::prelude::*;

use crate::fields::{instance, load};
use crate::reflect;
use crate::system::{array_of, required};

/// Whether a method only passes a call on, for reflection or a method handle.
fn is_go_between(method: MethodRef) -> bool {
    let class = method.class();
    method.is_polymorphic_instance()
        || method.is_lambda_form()
        || class.name() == "java/lang/reflect/Method" && method.name_bytes() == b"invoke"
        || extends(class, "jdk/internal/reflect/MethodAccessorImpl")
}

fn extends(class: ClassRef, boot_class: &str) -> bool {
    class.ancestry().any(|class| class.name() == boot_class && class.loader().is_boot())
}

/// The loader of the newest frame that is not the JDK's, with which `ObjectInputStream` finds classes.
pub(super) fn latest_user_loader(m: &mut Mutator, _: Args) -> Result<Value> {
    let mut found = None;
    m.frames(&mut |frame| {
        let class = frame.method.class();
        if class.loader().is_privileged() || extends(class, "jdk/internal/reflect/MagicAccessorImpl") {
            return Continue(());
        }
        found = class.loader().object().get();
        Break(())
    });
    Ok(m.root_raw(ObjRef::bits(found)).into())
}

pub(super) fn caller_class(m: &mut Mutator, _: Args) -> Result<Value> {
    let (mut depth, mut asker, mut caller) = (0, None, None);
    m.frames(&mut |frame| {
        match depth {
            0 => {}
            1 => asker = Some(frame.method),
            _ if is_go_between(frame.method) => {}
            _ => {
                caller = Some(frame.method.class());
                return Break(());
            }
        }
        depth += 1;
        Continue(())
    });
    if asker.is_some_and(|method| !method.is_caller_sensitive()) {
        return Err(m.throw_new("java/lang/InternalError", "CallerSensitive annotation expected at frame 1"));
    }
    caller.map(|class| m.mirror(class)).transpose().map(Value::from)
}

pub(super) fn class_context(m: &mut Mutator, _: Args) -> Result<Value> {
    let mut classes = Vec::new();
    m.frames(&mut |frame| {
        if !frame.method.is_native() && !is_go_between(frame.method) {
            classes.push(frame.method.class());
        }
        Continue(())
    });
    reflect::class_array(m, &classes).map(Value::from)
}

pub(super) fn access_controller(name: &str) -> Option<Builtin> {
    Some(match name {
        "executePrivileged" => execute_privileged,
        "getStackAccessControlContext" => stack_context,
        "getProtectionDomain" => |m, args| {
            let class = required(m, args, 0).map(|mirror| m.get(mirror).as_class())?;
            Ok(reflect::protection_domain(m, class).into())
        },
        "getInheritedAccessControlContext" => |m, _| {
            let thread = m.current_thread();
            Ok(load!(m, thread, "java/lang/Thread", "inheritedAccessControlContext").into())
        },
        // The frames of `executePrivileged` are native here, so their arguments always exist.
        "ensureMaterializedForStackWalk" => |_, _| Ok(Value::Void),
        _ => return None,
    })
}

/// Runs a privileged action. The method is native on this VM so that `stack_context` can read its arguments.
fn execute_privileged(m: &mut Mutator, args: Args) -> Result<Value> {
    let action = required(m, args, 0)?;
    let is_checked = |method: MethodRef| method.descriptor_bytes().starts_with(b"(Ljava/security/PrivilegedE");
    let run = if m.newest_native_call(|_| true).is_some_and(|(method, _)| is_checked(method)) {
        known_method!(m, "java/security/PrivilegedExceptionAction", "run", "()Ljava/lang/Object;")?
    } else {
        known_method!(m, "java/security/PrivilegedAction", "run", "()Ljava/lang/Object;")?
    };
    m.call_virtual(run, &[action.into()])
}

/// The protection domains on the stack, as far as the caller of the newest privileged action.
fn stack_context(m: &mut Mutator, _: Args) -> Result<Value> {
    let privileged = m.newest_native_call(is_privileged_call).map(|(_, args)| args);
    let mut domains: Vec<Handle> = Vec::new();
    let mut add = |class: ClassRef| {
        let domain = m.read_root(class.mirror()).and_then(|mirror| mirror.object(vm().known.class_protection_domain));
        if let Some(domain) = domain.filter(|&domain| !domains.iter().any(|&known| m.get(known) == domain)) {
            domains.push(m.root(domain));
        }
    };
    m.frames(&mut |frame| {
        add(frame.method.class());
        if is_privileged_call(frame.method) { Break(()) } else { Continue(()) }
    });
    if let Some(caller) = privileged.and_then(|args| args.object(2)) {
        add(m.get(caller).as_class());
    }
    let inherited = privileged.and_then(|args| args.object(1));
    if domains.is_empty() && privileged.is_some() && inherited.is_none() {
        return Ok(Value::NULL);
    }
    let class = known_class!(m, "java/security/ProtectionDomain")?;
    let context = (!domains.is_empty()).then(|| array_of(m, class, &domains, |_, &domain| Ok(domain))).transpose()?;
    let result = instance!(m, "java/security/AccessControlContext", {
        "context": context,
        "privilegedContext": inherited,
        "isPrivileged": privileged.is_some(),
        "isAuthorized": true,
    });
    Ok(result.into())
}
