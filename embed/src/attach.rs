//! Lets any thread call Java. Between calls a thread counts as stopped, so the host never holds up a collection.

use std::cell::Cell;
use std::sync::OnceLock;

use runtime::Native;
use runtime::prelude::*;

use crate::{Error, Exception};

/// Why work inside the VM stopped.
pub enum Failure {
    /// An exception is pending.
    Thrown,
    Other(Box<Error>),
}

impl From<Throw> for Failure {
    fn from(_: Throw) -> Failure {
        Failure::Thrown
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Other(Box::new(error))
    }
}

pub type Outcome<T> = std::result::Result<T, Failure>;

/// The status with which Java code asked an embedded VM to exit.
static EXIT_STATUS: OnceLock<i32> = OnceLock::new();

/// Owns the mutator of a host's thread, and ends the Java thread with it.
struct Attachment(Option<Box<Mutator>>);

impl Drop for Attachment {
    fn drop(&mut self) {
        if let Some(mut m) = self.0.take() {
            m.leave_native();
            m.end_thread();
        }
    }
}

thread_local! {
    static ATTACHMENT: Cell<Attachment> = const { Cell::new(Attachment(None)) };
}

/// Keeps this thread attached, and stopped, until it ends.
pub fn keep(mut m: Box<Mutator>) {
    m.enter_native();
    ATTACHMENT.set(Attachment(Some(m)));
}

#[cold]
fn attach() -> std::result::Result<(), Error> {
    let mut m = Mutator::attach();
    let adopted = m.adopt_thread(std::thread::current().name().unwrap_or("rust"), None, true);
    adopted.map_err(|Throw| Error::Exception(Box::new(Exception::take(&mut m))))?;
    keep(m);
    Ok(())
}

/// A panic inside the VM leaves its stacks half built, so the host must not catch it and go on.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        std::process::abort();
    }
}

/// Runs `work` as a Java thread. It must not call the host's code, which could come back here.
#[inline]
pub fn in_java<T>(work: impl FnOnce(&mut Mutator) -> Outcome<T>) -> std::result::Result<T, Error> {
    let exited = || EXIT_STATUS.get().map_or(Ok(()), |&status| Err(Error::Exit(status)));
    exited()?;
    if Mutator::current().is_null() {
        attach()?;
    }
    // SAFETY: this thread is attached, and host code runs only while the mutator is in native code and not in use.
    let m = unsafe { &mut *Mutator::current() };
    m.leave_native();
    let guard = AbortOnUnwind;
    let result = m.scope(|m| match work(m) {
        Ok(value) => Ok(value),
        Err(Failure::Thrown) => Err(Error::Exception(Box::new(Exception::take(m)))),
        Err(Failure::Other(error)) => Err(*error),
    });
    std::mem::forget(guard);
    m.enter_native();
    exited()?;
    result
}

/// Makes `System.exit` unwind the calling Java thread after the shutdown hooks have run, and spare the process.
pub fn intercept_exit(m: &mut Mutator) -> Result<()> {
    fn halt(m: &mut Mutator, args: Args) -> Result<Value> {
        if let Some(observer) = vm().observer() {
            m.stop_the_world(|m, world| observer.halting(m, world));
        }
        let status = EXIT_STATUS.get_or_init(|| args.int(0));
        Err(m.throw_new("java/lang/Error", Error::Exit(*status)))
    }
    runtime::register_native(known_method!(m, "java/lang/Shutdown", "halt0", "(I)V")?, Some(Native::Builtin(halt)));
    Ok(())
}
