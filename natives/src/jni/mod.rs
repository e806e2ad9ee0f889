//! The Java Native Interface: finding C functions, and the functions that they call back.
//!
//! A `JNIEnv*` is the thread's [`Mutator`], a `jobject` is a [`Handle`], and a `jmethodID` or `jfieldID` is the
//! address of the method or field. A thread in C code counts as stopped, so each function here touches the heap only
//! inside [`enter`] or [`access`]. Where the specification leaves a null argument undefined, it throws
//! `NullPointerException`.
//!
//! Every `unsafe extern "C"` function in this folder has the contract of the JNI function that it implements.

mod arrays;
mod classes;
mod exceptions;
mod fields;
mod invocation;
mod lookup;
mod methods;
mod references;
mod strings;
mod table;
pub(crate) mod varargs;

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr::null_mut;

pub(crate) use arrays::new_direct_buffer;
pub(crate) use invocation::{attach_this_thread, detach_this_thread, invocation_exports, run_attached};
pub(crate) use lookup::find_function;
pub(crate) use methods::allocate_instance;
use runtime::prelude::*;
pub(crate) use table::function_table;

pub(crate) const VERSION_1_8: i32 = 0x0001_0008;

const OK: i32 = 0;
const ERROR: i32 = -1;

/// Lists C functions by the names that `libjvm.so` gives them.
macro_rules! export_list {
    ($($name:literal => $function:expr),* $(,)?) => { vec![$(($name, $function as *const std::ffi::c_void)),*] };
}
pub(crate) use export_list as exports;

/// A `JNIEnv*` as C passes it, from a thread that is in native code.
///
/// C may keep one for each OS thread, whereas each virtual thread has its own. So its value is not used.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Env(*mut Mutator);

impl Env {
    /// Runs a function that may throw. If it does, C gets zero.
    #[inline]
    fn enter<T: Returned>(self, body: impl FnOnce(&mut Mutator) -> Result<T>) -> T {
        // SAFETY: an `Env` is only ever received from C, on an attached thread.
        unsafe { enter(Mutator::current(), body) }
    }

    /// As `enter`, for a function that returns a status.
    fn status(self, body: impl FnOnce(&mut Mutator) -> Result<()>) -> i32 {
        if self.enter(|m| body(m).map(|()| true)) { OK } else { ERROR }
    }

    /// Runs a function that leaves a pending exception, and the handles it makes, as they are.
    #[inline(always)]
    fn access<T>(self, body: impl FnOnce(&mut Mutator) -> T) -> T {
        // SAFETY: as in `enter`.
        unsafe { access(Mutator::current(), body) }
    }
}

/// A `jobject`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Object(*mut u32);

impl Object {
    /// None for null, and for a weak reference that has been cleared. Only meaningful while the thread is in the VM.
    #[inline]
    pub(crate) fn handle(self) -> Option<Handle> {
        // SAFETY: C may only pass references that are still valid, and those point to root slots.
        unsafe { Handle::from_slot(self.0) }
    }

    #[inline]
    fn get(self, m: &Mutator) -> Option<Ref<'_>> {
        self.handle().map(|handle| m.get(handle))
    }

    #[inline]
    fn required(self, m: &mut Mutator) -> Result<Handle> {
        self.handle().ok_or_else(|| m.throw_bare("java/lang/NullPointerException"))
    }

    /// The class that this `jclass` stands for.
    #[inline]
    fn class(self, m: &mut Mutator) -> Result<ClassRef> {
        self.required(m).map(|mirror| m.get(mirror).as_class())
    }

    /// A new local reference.
    #[inline]
    fn local(m: &mut Mutator, object: Option<ObjRef>) -> Object {
        object.map(|object| m.new_local(object)).into()
    }
}

impl Default for Object {
    fn default() -> Object {
        Object(null_mut())
    }
}

impl From<Handle> for Object {
    fn from(handle: Handle) -> Object {
        Object(handle.as_ptr())
    }
}

impl From<Option<Handle>> for Object {
    fn from(handle: Option<Handle>) -> Object {
        handle.map(Object::from).unwrap_or_default()
    }
}

/// A `const char*` parameter, in modified UTF-8.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> Text<'a> {
    fn bytes(self) -> Option<&'a [u8]> {
        // SAFETY: a `Text` is only ever received from C, which must pass null or a C string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    /// A null pointer gives the empty symbol, which names nothing.
    fn symbol(self) -> Symbol {
        vm().area.intern(self.bytes().unwrap_or_default())
    }
}

/// A result for C. The default is what C gets after an exception.
pub(crate) trait Returned: Default {
    /// The reference in it, which has to outlive the handles that were made on the way.
    fn reference(&mut self) -> Option<&mut Object> {
        None
    }
}

impl Returned for Object {
    fn reference(&mut self) -> Option<&mut Object> {
        Some(self)
    }
}

macro_rules! returned_as_they_are {
    ($($type:ty),*) => { $(impl Returned for $type {})* };
}
returned_as_they_are!((), bool, u8, i8, u16, i16, i32, i64, f32, f64, Option<MethodRef>, Option<FieldRef>);
impl<T> Returned for *mut T {}
impl<T> Returned for *const T {}

/// Leaves native code to run `body`.
///
/// # Safety
/// `env` must be the calling thread's mutator, and that thread must be in native code.
#[inline(always)]
pub(crate) unsafe fn access<T>(env: *mut Mutator, body: impl FnOnce(&mut Mutator) -> T) -> T {
    // SAFETY: whoever borrowed the mutator last gave it up by calling C.
    let m = unsafe { &mut *env };
    m.leave_native();
    let result = body(m);
    m.enter_native();
    result
}

/// Leaves native code to run `body` in a handle scope of its own.
///
/// C code often makes calls with an exception pending, although it should not. That exception is put aside
/// meanwhile, and comes back unless `body` throws another.
///
/// # Safety
/// As for [`access`].
#[inline]
pub(crate) unsafe fn enter<T: Returned>(env: *mut Mutator, body: impl FnOnce(&mut Mutator) -> Result<T>) -> T {
    let scoped = |m: &mut Mutator| {
        let (mut result, escaping) = m.scope(|m| {
            let earlier = m.pending.get().and_then(|_| m.take_exception());
            let outcome = body(m);
            if let (Some(earlier), Ok(_)) = (earlier, &outcome) {
                m.pending.set(Some(m.get(earlier).raw()));
            }
            let mut result = outcome.unwrap_or_default();
            let escaping = result.reference().and_then(|object| object.get(m)).map(|object| object.raw());
            (result, escaping)
        });
        if let Some(object) = result.reference() {
            *object = Object::local(m, escaping);
        }
        result
    };
    // SAFETY: the caller's obligation.
    unsafe { access(env, scoped) }
}

/// Memory that C holds until it calls a `Release` function.
fn allocate<T>(m: &mut Mutator, count: usize) -> Result<*mut T> {
    // SAFETY: `malloc` has no preconditions.
    let memory = unsafe { libc::malloc(count.max(1) * size_of::<T>()) };
    if memory.is_null() { Err(m.throw_new("java/lang/OutOfMemoryError", "C heap space")) } else { Ok(memory.cast()) }
}

/// Answers a `jboolean* isCopy`.
fn tell(is_copy: Option<&mut u8>, answer: bool) {
    if let Some(is_copy) = is_copy {
        *is_copy = answer.into();
    }
}

/// The range of `count` items from `start`, if it lies within `length`.
fn region(start: i32, count: i32, length: i32) -> Option<std::ops::Range<usize>> {
    (start >= 0 && count >= 0 && start <= length - count).then(|| start as usize..start as usize + count as usize)
}
