//! Reports a failure of rjvm itself, a panic or a fatal signal, with what a bug report needs.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::ffi::{c_int, c_void};
use std::fmt::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{panic, ptr};

const FATAL_SIGNALS: [(c_int, &str); 4] =
    [(libc::SIGSEGV, "SIGSEGV"), (libc::SIGBUS, "SIGBUS"), (libc::SIGILL, "SIGILL"), (libc::SIGFPE, "SIGFPE")];

/// Standard error, with no lock and no allocation, since the failed code may hold either.
struct RawError;

impl Write for RawError {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: the pointer and the length are those of `text`.
        let written = unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
        if written < 0 { Err(fmt::Error) } else { Ok(()) }
    }
}

pub fn install() {
    panic::set_hook(Box::new(|info| report(format_args!("{info}"), Some(Backtrace::capture()))));
    for (signal, _) in FATAL_SIGNALS {
        // SAFETY: a zeroed `sigaction` has an empty mask, and the handler has the signature that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_fatal_signal as *const () as usize;
            // The handler runs once: a second fault, in the report itself, ends the process in the usual way.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESETHAND;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

extern "C" fn on_fatal_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let name = FATAL_SIGNALS.iter().find(|(number, _)| *number == signal).map_or("a signal", |(_, name)| name);
    // SAFETY: the kernel passes these two records to an `SA_SIGINFO` handler, and these signals set the address.
    let (address, registers) = unsafe { ((*info).si_addr(), &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs) };
    let place = Place(registers[libc::REG_RIP as usize] as usize);
    // SAFETY: these are the thread's registers, and `report` ends the process.
    match unsafe { embed::compiled_method_at_fault(place.0, registers[libc::REG_RBP as usize] as usize) } {
        Some(method) => report(format_args!("{name} for address {address:p}, in the compiled code of {method}"), None),
        None => report(format_args!("{name} for address {address:p}, at {place}"), None),
    }
}

/// An instruction's address, shown as an offset into its file, as `addr2line` takes it.
struct Place(usize);

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: `dladdr` reads nothing at the address. When it succeeds, it has stored the file's name as a C string.
        let file = unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            let is_in_file = libc::dladdr(self.0 as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
            is_in_file.then(|| (std::ffi::CStr::from_ptr(info.dli_fname), info.dli_fbase as usize))
        };
        match file {
            Some((name, base)) => write!(f, "{}+{:#x}", name.to_str().unwrap_or("?"), self.0 - base),
            None => write!(f, "{:#x}, in generated code or in no code", self.0),
        }
    }
}

fn report(cause: fmt::Arguments<'_>, backtrace: Option<Backtrace>) -> ! {
    static REPORTING: AtomicBool = AtomicBool::new(false);
    if REPORTING.swap(true, Ordering::Relaxed) {
        // Another thread has failed too. Let it finish its report.
        std::thread::sleep(std::time::Duration::from_secs(2));
    } else {
        // There is nowhere left to say that standard error is closed.
        let _ = write_report(&mut RawError, cause, backtrace);
    }
    std::process::abort()
}

fn write_report(out: &mut dyn Write, cause: fmt::Arguments<'_>, backtrace: Option<Backtrace>) -> fmt::Result {
    writeln!(out, "\nrjvm {} has failed: {cause}", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "Unless native code or Unsafe caused it, this is a bug in rjvm. Please report it with this text")?;
    writeln!(out, "and the command line. Running with -Xint may avoid it.")?;
    embed::describe_vm(out)?;
    if let Some(backtrace) = backtrace.filter(|backtrace| backtrace.status() == BacktraceStatus::Captured) {
        writeln!(out, "Rust stack:\n{backtrace}")?;
    }
    // SAFETY: `report` ends the process next.
    unsafe { embed::write_java_stack(out) }
}
