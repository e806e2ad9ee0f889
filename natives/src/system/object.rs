//! The natives of `Object`, `System`, `String` and the reference classes.
//!
//! Those that are intrinsics, such as `hashCode`, come here only when the intrinsic declines.

use runtime::prelude::*;

use super::{FALSE, NOTHING, TRUE};

pub(super) fn builtin(class: &str, name: &str) -> Option<Builtin> {
    Some(match (class, name) {
        ("java/lang/Object", "getClass") => |m, args| m.mirror(m.get(args.this()).class()).map(Value::from),
        ("java/lang/Object", "hashCode") | ("java/lang/System", "identityHashCode") => {
            |m, args| Ok(args.object(0).map_or(0, |object| m.get(object).identity_hash()).into())
        }
        ("java/lang/Object", "clone") => |m, args| m.clone_object(args.this()).map(Value::from),
        ("java/lang/Object", "wait" | "wait0") => |m, args| m.wait(args.this(), args.long(1)).map(Value::from),
        ("java/lang/Object", "notify") => |m, args| m.notify(args.this(), false).map(Value::from),
        ("java/lang/Object", "notifyAll") => |m, args| m.notify(args.this(), true).map(Value::from),

        ("java/lang/System", "registerNatives") => NOTHING,
        ("java/lang/System", "arraycopy") => |m, args| {
            m.array_copy(args.object(0), args.int(1), args.object(2), args.int(3), args.int(4)).map(Value::from)
        },
        ("java/lang/String", "intern") => |m, args| m.intern(args.this()).map(Value::from),
        ("java/lang/StringUTF16", "isBigEndian") => FALSE,

        ("java/lang/ref/Reference" | "java/lang/ref/PhantomReference", "clear0") => |m, args| {
            m.set_field(args.this(), vm().known.reference_referent, None);
            Ok(Value::Void)
        },
        ("java/lang/ref/Reference", "getAndClearReferencePendingList") => |m, _| Ok(m.take_pending_references().into()),
        ("java/lang/ref/Reference", "hasReferencePendingList") => |m, _| Ok(m.has_pending_references().into()),
        ("java/lang/ref/Reference", "waitForReferencePendingList") => |m, _| {
            m.wait_for_pending_references();
            Ok(Value::Void)
        },
        ("java/lang/ref/Finalizer", "isFinalizationEnabled") => TRUE,
        ("java/lang/ref/Finalizer", "reportComplete") => NOTHING,
        _ => return None,
    })
}
