//! The natives of stack traces and stack walking.

mod backtrace;
mod callers;
mod element;
mod null_message;
mod walker;

pub(crate) use element::trace_elements;
use runtime::prelude::*;

pub(crate) fn builtin(class: &str, name: &str, descriptor: &str) -> Option<Builtin> {
    Some(match (class, name) {
        ("java/lang/Throwable", "fillInStackTrace") => backtrace::fill_in,
        ("java/lang/NullPointerException", "getExtendedNPEMessage") => backtrace::null_pointer_message,
        ("java/lang/StackTraceElement", "initStackTraceElements") => backtrace::init_elements,
        ("java/lang/StackTraceElement", "initStackTraceElement") => walker::init_element,
        ("java/lang/Thread", "dumpThreads") => element::dump_threads,
        ("java/lang/Thread", "getStackTrace0") => element::thread_trace,

        ("java/lang/StackStreamFactory", "checkStackWalkModes") => |_, _| Ok(true.into()),
        ("java/lang/StackStreamFactory$AbstractStackWalker", _) => return walker::builtin(name, descriptor),
        ("java/lang/StackFrameInfo", "expandStackFrameInfo") => walker::expand_frame,

        ("jdk/internal/reflect/Reflection", "getCallerClass") => callers::caller_class,
        ("jdk/internal/misc/VM", "latestUserDefinedLoader0") => callers::latest_user_loader,
        ("java/lang/SecurityManager", "getClassContext") => callers::class_context,
        ("java/security/AccessController", _) => return callers::access_controller(name),
        _ => return None,
    })
}
