//! The natives of `java.lang.invoke`. The runtime links and makes the calls; these give the library its view of members.

mod member_name;
mod resolve;

pub(crate) use member_name::{frame_flags, method_of, set_declared_method};
use runtime::prelude::*;

use crate::fields::store;
use crate::system::required;

pub(crate) fn builtin(class: &str, name: &str, _descriptor: &str) -> Option<Builtin> {
    Some(match (class, name) {
        ("java/lang/invoke/MethodHandleNatives", _) => return handle_natives(name),
        // Only reflection and JNI reach a signature-polymorphic method without linking it.
        ("java/lang/invoke/MethodHandle", "invoke" | "invokeExact") => {
            |m, _| Err(m.throw_new("java/lang/UnsupportedOperationException", "cannot reflectively invoke MethodHandle"))
        }
        ("java/lang/invoke/VarHandle", _) => {
            |m, _| Err(m.throw_new("java/lang/UnsupportedOperationException", "cannot reflectively invoke VarHandle"))
        }
        _ => return None,
    })
}

fn handle_natives(name: &str) -> Option<Builtin> {
    Some(match name {
        "registerNatives" => |_, _| Ok(Value::Void),
        "init" => member_name::init,
        "expand" => member_name::expand,
        "resolve" => resolve::resolve,
        "objectFieldOffset" | "staticFieldOffset" => {
            |m, args| member_name::field_argument(m, args).map(|field| i64::from(field.offset()).into())
        }
        "staticFieldBase" => {
            |m, args| member_name::field_argument(m, args).and_then(|field| m.mirror(field.class())).map(Value::from)
        }
        "getMemberVMInfo" => member_name::vm_info,
        // Compiled code tests a call site's target whenever it relies on it, so there is no code to discard.
        "clearCallSiteContext" => |_, _| Ok(Value::Void),
        "setCallSiteTargetNormal" | "setCallSiteTargetVolatile" => |m, args| {
            let site = required(m, args, 0)?;
            store!(m, site, "java/lang/invoke/CallSite", { "target": args.object(1) });
            std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
            Ok(Value::Void)
        },
        // The library asks for constants to compare with its own until one has no name, and this VM offers none.
        "getNamedCon" => |_, _| Ok(0.into()),
        _ => return None,
    })
}
