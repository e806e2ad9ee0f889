//! Closing a shared arena of native memory while other threads may be using it.

use std::ops::ControlFlow;

use runtime::prelude::*;

use super::NOTHING;

const ACCESSORS: &str = "jdk/internal/misc/ScopedMemoryAccess";

pub(super) fn builtin(name: &str, descriptor: &str) -> Option<Builtin> {
    Some(match name {
        "registerNatives" => NOTHING,
        "closeScope0" if descriptor.ends_with('V') => |m, _| {
            wait_for_accesses(m);
            Ok(Value::Void)
        },
        "closeScope0" => |m, _| {
            wait_for_accesses(m);
            Ok(true.into())
        },
        _ => return None,
    })
}

/// The library has marked the arena closed, so no access to it can start. This waits until each thread has been seen
/// outside the methods that make accesses; then none is under way either, and the memory can be freed.
fn wait_for_accesses(m: &mut Mutator) {
    let mut suspects: Option<Vec<libc::pid_t>> = None;
    while suspects.as_ref().is_none_or(|suspects| !suspects.is_empty()) {
        suspects = Some(m.stop_the_world(|_, world| {
            let candidates =
                world.threads().filter(|thread| suspects.as_ref().is_none_or(|ids| ids.contains(&thread.os_id)));
            candidates.filter(|thread| is_accessing(thread)).map(|thread| thread.os_id).collect()
        }));
        m.blocked(std::thread::yield_now);
    }
}

fn is_accessing(thread: &Mutator) -> bool {
    /// An access calls only a few short methods, so it is near the top of the stack.
    const DEPTH: usize = 12;
    let (mut found, mut depth) = (false, 0);
    thread.frames(&mut |Frame { method, .. }| {
        found = method.class().name() == ACCESSORS && method.name().as_bytes().ends_with(b"Internal");
        depth += 1;
        if found || depth == DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}
