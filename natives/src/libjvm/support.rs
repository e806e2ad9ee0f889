//! What the JDK's C libraries ask of `libjvm.so` that has nothing to do with Java objects: formatting, locks, paths.

use std::ffi::{c_char, c_int, c_void};

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use crate::jni::exports;
use crate::jni::varargs::{VaList, variadic};

pub(super) fn exports() -> Vec<(&'static str, *const c_void)> {
    exports! {
        "jio_snprintf" => format_variadic,
        "jio_vsnprintf" => format,
        "jio_fprintf" => libc::fprintf,
        "jio_vfprintf" => vfprintf,
        "JVM_NativePath" => native_path,
        "JVM_IsStaticallyLinked" => is_statically_linked,
        "JVM_RawMonitorCreate" => create_lock,
        "JVM_RawMonitorDestroy" => destroy_lock,
        "JVM_RawMonitorEnter" => lock,
        "JVM_RawMonitorExit" => unlock,
    }
}

unsafe extern "C" {
    fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
    fn vfprintf(stream: *mut libc::FILE, format: *const c_char, arguments: *mut VaList) -> c_int;
}

variadic!(format_variadic => format, 3);

/// `vsnprintf`, except that output which does not fit is an error.
unsafe extern "C" fn format(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int {
    if size as isize <= 0 {
        return -1;
    }
    // SAFETY: the caller has the obligations of `vsnprintf`.
    let length = unsafe { vsnprintf(buffer, size, format, arguments) };
    if usize::try_from(length).is_ok_and(|length| length < size) { length } else { -1 }
}

extern "C" fn native_path(path: *mut c_char) -> *mut c_char {
    path
}

extern "C" fn is_statically_linked() -> u8 {
    0
}

extern "C" fn create_lock() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

extern "C" fn destroy_lock(_: Option<Box<RawMutex>>) {}

extern "C" fn lock(mutex: &RawMutex) -> c_int {
    mutex.lock();
    0
}

unsafe extern "C" fn unlock(mutex: &RawMutex) {
    // SAFETY: the C caller holds the lock.
    unsafe { mutex.unlock() }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn formats_arguments_from_registers_and_the_stack() {
        type Format = unsafe extern "C" fn(*mut c_char, usize, *const c_char, ...) -> c_int;
        let mut buffer = [0; 32];
        // SAFETY: the thunk has this C signature, and the arguments match the formats.
        unsafe {
            let snprintf = std::mem::transmute::<unsafe extern "C" fn(), Format>(format_variadic);
            assert_eq!(
                snprintf(buffer.as_mut_ptr(), 32, c"%d %d %.1f %d %s".as_ptr(), 1, 2, 2.5, 3, c"go".as_ptr()),
                12
            );
            assert_eq!(CStr::from_ptr(buffer.as_ptr()), c"1 2 2.5 3 go");
            assert_eq!(snprintf(buffer.as_mut_ptr(), 3, c"%d".as_ptr(), 1234), -1);
            assert_eq!(CStr::from_ptr(buffer.as_ptr()), c"12");
        }
    }
}
