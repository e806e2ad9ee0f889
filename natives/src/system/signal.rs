//! `jdk.internal.misc.Signal`: operating-system signals that run Java handlers.
//!
//! The C handler only counts the signal and wakes the dispatcher. That thread joins the VM when the first signal
//! comes, so a program that gets none pays for no `Thread` object.

use std::ffi::c_int;
use std::io::Write;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use runtime::prelude::*;

use super::required;

/// How `Signal.handle0` names a handler written in Java. 0 and 1 are `SIG_DFL` and `SIG_IGN`.
const JAVA_HANDLER: i64 = 2;
const REFUSED: i64 = -1;

/// How often each signal has come since it was last dispatched.
static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];
/// Counts all signals; the dispatcher sleeps on it.
static RECEIVED: AtomicU32 = AtomicU32::new(0);

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "findSignal0" => |m, args| required(m, args, 0).map(|name| number(&m.get(name).to_rust_string()).into()),
        "handle0" => |_, args| Ok(handle(args.int(0), args.long(1)).into()),
        "raise0" => |_, args| {
            // SAFETY: `raise` has no preconditions.
            unsafe { libc::raise(args.int(0)) };
            Ok(Value::Void)
        },
        _ => return None,
    })
}

/// Makes a write to a closed pipe, or past the file-size limit, fail instead of ending the process. With
/// `reduce_signals`, what the process has already chosen stays.
pub(crate) fn survive_failed_writes(reduce_signals: bool) {
    // Unlike `SIG_IGN`, a handler is not inherited by the programs that this one starts.
    extern "C" fn ignore(_: c_int) {}
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        if !reduce_signals || set_action(signal, None) == Some(libc::SIG_DFL) {
            set_action(signal, Some(ignore as *const () as usize));
        }
    }
}

fn number(name: &str) -> c_int {
    // In the order of their numbers on Linux, from 1.
    const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
                         TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
    match name {
        "IOT" => libc::SIGIOT,
        "CLD" => libc::SIGCHLD,
        "POLL" => libc::SIGPOLL,
        _ => NAMES.split(' ').position(|known| known == name).map_or(-1, |index| index as c_int + 1),
    }
}

/// Installs `handler`, and returns the one before.
fn handle(signal: c_int, handler: i64) -> i64 {
    static DISPATCHER: Once = Once::new();
    let receiver = receive as *const () as usize;
    match signal {
        libc::SIGFPE | libc::SIGILL | libc::SIGSEGV | libc::SIGBUS | libc::SIGQUIT => return REFUSED,
        libc::SIGHUP | libc::SIGINT | libc::SIGTERM if vm().options.reduce_signals => return REFUSED,
        // Whoever started this process, `nohup` perhaps, did not want it to be stopped that way.
        libc::SIGHUP | libc::SIGINT | libc::SIGTERM if set_action(signal, None) == Some(libc::SIG_IGN) => {
            return libc::SIG_IGN as i64;
        }
        _ => {}
    }
    DISPATCHER.call_once(|| {
        let builder = std::thread::Builder::new().name(DISPATCHER_NAME.into());
        if builder.stack_size(vm().options.native_stack_size()).spawn(dispatch).is_ok() && !vm().options.reduce_signals
        {
            set_action(libc::SIGQUIT, Some(receiver));
        }
    });
    match set_action(signal, Some(if handler == JAVA_HANDLER { receiver } else { handler as usize })) {
        None => REFUSED,
        Some(previous) if previous == receiver => JAVA_HANDLER,
        Some(previous) => previous as i64,
    }
}

/// Sets the signal's handler, if one is given. Returns the one before, or None if the system refuses.
fn set_action(signal: c_int, handler: Option<usize>) -> Option<usize> {
    // SAFETY: all zeros is a valid `sigaction`. A handler is one of ours, or one that was installed before.
    unsafe {
        let (mut new, mut old): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
        new.sa_sigaction = handler.unwrap_or_default();
        new.sa_flags = libc::SA_RESTART;
        let new = if handler.is_some() { &raw const new } else { std::ptr::null() };
        (libc::sigaction(signal, new, &raw mut old) == 0).then_some(old.sa_sigaction)
    }
}

extern "C" fn receive(signal: c_int) {
    PENDING[signal as usize].fetch_add(1, Ordering::Relaxed);
    RECEIVED.fetch_add(1, Ordering::Release);
    futex(libc::FUTEX_WAKE, 1);
}

/// Waits or wakes on `RECEIVED`. Locks cannot be used in a signal handler, and this call can.
fn futex(operation: c_int, value: u32) {
    // SAFETY: the word is static, and there is no time-out.
    unsafe { libc::syscall(libc::SYS_futex, RECEIVED.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, 0usize) };
}

const DISPATCHER_NAME: &str = "Signal Dispatcher";

fn dispatch() {
    let mut seen = 0;
    loop {
        futex(libc::FUTEX_WAIT, seen);
        seen = RECEIVED.load(Ordering::Acquire);
        for (signal, count) in (0..).zip(&PENDING) {
            for _ in 0..count.swap(0, Ordering::Relaxed) {
                if !crate::jni::run_attached(DISPATCHER_NAME, |m| run_handler(m, signal)) {
                    eprintln!("rjvm: warning: could not run the handler of signal {signal}");
                }
            }
        }
    }
}

fn run_handler(m: &mut Mutator, signal: c_int) -> Result<()> {
    if signal == libc::SIGQUIT {
        // A closed standard output is no reason to stop.
        return crate::management::thread_dump(m).map(|dump| drop(std::io::stdout().write_all(dump.as_bytes())));
    }
    let dispatch = known_method!(m, "jdk/internal/misc/Signal", "dispatch", "(I)V")?;
    m.call(dispatch, &[signal.into()]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_have_the_systems_numbers() {
        let numbers = ["HUP", "USR2", "TERM", "TSTP", "WINCH", "SYS", "NONE"].map(number);
        assert_eq!(
            numbers,
            [libc::SIGHUP, libc::SIGUSR2, libc::SIGTERM, libc::SIGTSTP, libc::SIGWINCH, libc::SIGSYS, -1]
        );
    }
}
