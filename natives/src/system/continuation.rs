//! The natives of continuations and virtual threads.

use runtime::prelude::*;

use super::{NOTHING, TRUE, required};

pub(super) fn builtin(class: &str, name: &str) -> Option<Builtin> {
    const THREAD: &str = "java/lang/VirtualThread";
    Some(match (class, name) {
        ("jdk/internal/vm/ContinuationSupport", "isSupported0") => TRUE,
        ("jdk/internal/vm/Continuation", _) => match name {
            "registerNatives" => NOTHING,
            "enterSpecial" => |m, args| required(m, args, 0).and_then(|it| m.enter_continuation(it)).map(Value::from),
            "doYield" => |m, _| match pinned(m) {
                0 => m.yield_continuation().map(|()| Value::Int(0)),
                reason => Ok(reason.into()),
            },
            "isPinned0" => |m, _| Ok(if m.is_continuation() { pinned(m) } else { 0 }.into()),
            "pin" => |m, _| change_pins(m, 1, "pin overflow"),
            "unpin" => |m, _| change_pins(m, -1, "not pinned"),
            _ => return None,
        },
        // These only inform agents and the flight recorder.
        (THREAD, "registerNatives" | "postPinnedEvent") => NOTHING,
        (THREAD, _) if name.starts_with("notifyJvmti") => NOTHING,
        (THREAD, "takeVirtualThreadListToUnblock") => |m, _| {
            let listed = known_field!(m, THREAD, "onWaitingList")?;
            let thread = m.take_thread_to_unblock();
            m.get(thread).set::<u8>(listed, 1);
            Ok(thread.into())
        },
        _ => return None,
    })
}

/// The reason that a native method of `Continuation` cannot yield, or 0.
fn pinned(m: &Mutator) -> i32 {
    m.pinned(1).map_or(0, |reason| reason as i32)
}

fn change_pins(m: &mut Mutator, change: i32, complaint: &str) -> Result<Value> {
    if m.change_pins(change) { Ok(Value::Void) } else { Err(m.throw_new("java/lang/IllegalStateException", complaint)) }
}
