//! The invocation interface: the `JavaVM`, and the threads that C code attaches to it.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use runtime::prelude::*;

use super::table::Table;
use super::{ERROR, Env, OK, Object, Text, exports};

const DETACHED: i32 = -2;
const BAD_VERSION: i32 = -3;
const EXISTS: i32 = -5;

/// Each version of JNI, with the first JDK that has it.
const VERSIONS: [(i32, u32); 11] = [
    (0x0001_0001, 0),
    (0x0001_0002, 0),
    (0x0001_0004, 0),
    (0x0001_0006, 0),
    (super::VERSION_1_8, 0),
    (9 << 16, 9),
    (10 << 16, 10),
    (19 << 16, 19),
    (20 << 16, 20),
    (21 << 16, 21),
    (24 << 16, 24),
];

/// A `JavaVM`.
type JavaVm = &'static Table<8>;

static JAVA_VM: JavaVm = &Table([
    null(),
    null(),
    null(),
    destroy as *const c_void,
    attach::<false> as *const c_void,
    detach as *const c_void,
    get_env as *const c_void,
    attach::<true> as *const c_void,
]);

pub(crate) fn invocation_exports() -> Vec<(&'static str, *const c_void)> {
    exports! {
        "JNI_GetCreatedJavaVMs" => created_vms,
        "JNI_CreateJavaVM" => create,
        "JNI_GetDefaultJavaVMInitArgs" => default_arguments,
        "JVM_IsSupportedJNIVersion" => is_supported,
    }
}

fn versions() -> impl Iterator<Item = i32> {
    VERSIONS.iter().filter(|&&(_, since)| since <= vm().jdk.release).map(|&(version, _)| version)
}

extern "C" fn is_supported(version: i32) -> bool {
    versions().any(|supported| supported == version)
}

pub(super) extern "C" fn version(_: Env) -> i32 {
    versions().max().unwrap_or_default()
}

pub(super) extern "C" fn java_vm(_: Env, out: *mut &JavaVm) -> i32 {
    // SAFETY: C passes a place for the answer.
    unsafe { created_vms(out, 1, null_mut()) }
}

unsafe extern "C" fn created_vms(out: *mut &JavaVm, capacity: i32, count: *mut i32) -> i32 {
    // SAFETY: C passes room for `capacity` answers, and null or a place for the count.
    unsafe {
        if capacity > 0 {
            out.write(&JAVA_VM);
        }
        if !count.is_null() {
            count.write(1);
        }
    }
    OK
}

/// Only code that this VM has loaded can get here.
extern "C" fn create() -> i32 {
    EXISTS
}

extern "C" fn default_arguments(version: &i32) -> i32 {
    if is_supported(*version) { OK } else { BAD_VERSION }
}

unsafe extern "C" fn get_env(_: &JavaVm, out: *mut *mut Mutator, version: i32) -> i32 {
    let (env, status) = match Mutator::current() {
        env if env.is_null() => (env, DETACHED),
        env if is_supported(version) => (env, OK),
        _ => (null_mut(), BAD_VERSION),
    };
    // SAFETY: C passes a place for the answer.
    unsafe { out.write(env) };
    status
}

/// A `JavaVMAttachArgs`.
#[repr(C)]
struct AttachArguments<'a> {
    version: i32,
    name: Text<'a>,
    group: Object,
}

unsafe extern "C" fn attach<const DAEMON: bool>(
    _: &JavaVm,
    out: *mut *mut Mutator,
    arguments: Option<&AttachArguments>,
) -> i32 {
    if Mutator::current().is_null() {
        let arguments = arguments.filter(|arguments| is_supported(arguments.version));
        let name = arguments.and_then(|arguments| arguments.name.bytes()).map(classfile::mutf8::to_str_lossy);
        if !attach_this_thread(name.as_deref(), arguments.map(|arguments| arguments.group), DAEMON) {
            return ERROR;
        }
    }
    // SAFETY: C passes a place for the answer.
    unsafe { out.write(Mutator::current()) };
    OK
}

/// Attaches a thread that is running C code, and leaves it there. Says whether it could.
pub(crate) fn attach_this_thread(name: Option<&str>, group: Option<Object>, daemon: bool) -> bool {
    let mut m = Mutator::attach();
    let adopted = m.adopt_thread(name.unwrap_or_default(), group.and_then(Object::handle), daemon);
    if adopted.and_then(|()| if name.is_none() { m.scope(number_thread) } else { Ok(()) }).is_err() {
        m.end_thread();
        return false;
    }
    Box::leak(m).enter_native();
    true
}

/// Undoes [`attach_this_thread`], unless the thread is running a Java method.
///
/// # Safety
/// The thread does not use its `JNIEnv` again.
pub(crate) unsafe fn detach_this_thread() {
    // SAFETY: the caller's promise is the same.
    if let Some(mut m) = unsafe { reclaim() } {
        m.end_thread();
    }
}

/// Gives this thread the next name of the form `Thread-0`.
fn number_thread(m: &mut Mutator) -> Result<()> {
    let name = match vm().known.thread.find_method("genThreadName", "()Ljava/lang/String;") {
        Some(generate) => m.call(generate, &[])?.object(),
        None => {
            let next = known_method!(m, "java/lang/Thread", "nextThreadNum", "()I")?;
            let number = m.call(next, &[])?.int();
            Some(m.new_string(&format!("Thread-{number}"))?)
        }
    };
    m.set_field(m.current_thread(), vm().known.thread_name, name);
    Ok(())
}

/// Takes back the mutator that `attach` made, unless the thread is not attached or is running a Java method.
unsafe fn reclaim() -> Option<Box<Mutator>> {
    let env = Mutator::current();
    // SAFETY: this is the thread's own mutator. C code with no Java frames beneath it runs only on attached threads.
    let mut m = unsafe { env.as_ref().is_some_and(|m| m.activation.is_null()).then(|| Box::from_raw(env)) }?;
    m.leave_native();
    Some(m)
}

unsafe extern "C" fn detach(_: &JavaVm) -> i32 {
    // SAFETY: C does not use the thread's `JNIEnv` again.
    unsafe { detach_this_thread() };
    if Mutator::current().is_null() { OK } else { ERROR }
}

unsafe extern "C" fn destroy(_: &JavaVm) -> i32 {
    // SAFETY: C does not use the thread's `JNIEnv` again.
    let m = if Mutator::current().is_null() { Some(Mutator::attach()) } else { unsafe { reclaim() } };
    m.map_or(ERROR, |mut m| {
        m.shut_down();
        m.end_thread();
        OK
    })
}

/// Runs `work` on this thread as a daemon called `name`. Returns whether nothing was thrown.
pub(crate) fn run_attached(name: &str, work: impl FnOnce(&mut Mutator) -> Result<()>) -> bool {
    let mut m = Mutator::attach();
    let done = m.adopt_thread(name, None, true).and_then(|()| m.scope(work)).is_ok();
    m.end_thread();
    done
}
