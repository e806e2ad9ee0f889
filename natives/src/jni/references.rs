//! JNI's local, global and weak references, and its monitor functions.

use std::cell::RefCell;

use runtime::HandleMark;
use runtime::prelude::*;

use super::{ERROR, Env, OK, Object};

/// The most local references that C may ask to be sure of, as in HotSpot.
const LARGEST_CAPACITY: i32 = 1 << 16;

thread_local! {
    /// Where the frames of `PushLocalFrame` start. C code pins a virtual thread, so they can belong to the OS thread.
    static FRAMES: RefCell<Vec<HandleMark>> = const { RefCell::new(Vec::new()) };
}

pub(super) extern "C" fn ensure_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=LARGEST_CAPACITY).contains(&capacity) { OK } else { ERROR }
}

pub(super) extern "C" fn push_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_capacity(env, capacity);
    if status == OK {
        env.access(|m| {
            FRAMES.with_borrow_mut(|frames| {
                frames.truncate(m.jni_frames);
                frames.push(m.open_scope());
                m.jni_frames = frames.len();
            });
        });
    }
    status
}

pub(super) extern "C" fn pop_frame(env: Env, result: Object) -> Object {
    env.access(|m| {
        let survivor = result.get(m).map(|object| object.raw());
        if let Some(newest) = m.jni_frames.checked_sub(1) {
            m.jni_frames = newest;
            m.close_scope(FRAMES.with_borrow(|frames| frames[newest]));
        }
        Object::local(m, survivor)
    })
}

pub(super) extern "C" fn new_local(env: Env, object: Object) -> Object {
    env.access(|m| Object::local(m, object.get(m).map(Ref::raw)))
}

pub(super) extern "C" fn delete_local(env: Env, object: Object) {
    env.access(|m| object.handle().map(|handle| m.delete_local(handle)));
}

pub(super) extern "C" fn new_global(env: Env, object: Object) -> Object {
    env.access(|m| object.get(m).map(|object| Object(Global::new(object).into_raw())).unwrap_or_default())
}

pub(super) extern "C" fn new_weak(env: Env, object: Object) -> Object {
    env.access(|m| object.get(m).map(|object| Object(WeakGlobal::new(object).into_raw())).unwrap_or_default())
}

/// Serves both kinds, since libraries do mix them up and HotSpot lets them.
pub(super) unsafe extern "C" fn delete_global(env: Env, Object(slot): Object) {
    // SAFETY: C gives up a reference that `new_global` or `new_weak` made.
    env.access(|_| unsafe {
        if Global::owns(slot) {
            drop(Global::from_raw(slot));
        } else if WeakGlobal::owns(slot) {
            drop(WeakGlobal::from_raw(slot));
        }
    });
}

pub(super) extern "C" fn is_same(env: Env, a: Object, b: Object) -> bool {
    env.access(|m| a.get(m) == b.get(m))
}

/// A `jobjectRefType`.
#[repr(i32)]
pub(super) enum ReferenceKind {
    Invalid,
    Local,
    Global,
    Weak,
}

pub(super) extern "C" fn kind(env: Env, Object(slot): Object) -> ReferenceKind {
    env.access(|_| match slot {
        _ if slot.is_null() => ReferenceKind::Invalid,
        _ if Global::owns(slot) => ReferenceKind::Global,
        _ if WeakGlobal::owns(slot) => ReferenceKind::Weak,
        _ => ReferenceKind::Local,
    })
}

pub(super) extern "C" fn monitor_enter(env: Env, object: Object) -> i32 {
    env.status(|m| object.required(m).map(|object| m.lock(object)))
}

pub(super) extern "C" fn monitor_exit(env: Env, object: Object) -> i32 {
    env.status(|m| object.required(m).and_then(|object| m.unlock(object)))
}
