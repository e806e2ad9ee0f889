//! Opening C libraries and finding their symbols, for the VM and for `System.loadLibrary`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use runtime::prelude::*;

use crate::jni::{self, exports};

/// A library that stays open as long as the process runs.
pub(crate) struct Library(usize);

impl Library {
    /// Opens a library; the error is the dynamic linker's message.
    pub(crate) fn open(path: &CStr, flags: c_int) -> core::result::Result<Library, String> {
        // SAFETY: `path` is a C string. Running the library's initialisers is what the caller asks for.
        let handle = unsafe { libc::dlopen(path.as_ptr(), flags) };
        if handle.is_null() {
            // SAFETY: after a failure `dlerror` returns a C string, valid until this thread's next call.
            return Err(unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned());
        }
        Ok(Library(handle as usize))
    }

    pub(crate) fn find(&self, name: &CStr) -> Option<*const c_void> {
        // SAFETY: the handle came from `dlopen` and is never closed.
        let address = unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) };
        (!address.is_null()).then_some(address.cast_const())
    }
}

pub(super) fn exports() -> Vec<(&'static str, *const c_void)> {
    exports! {
        "JVM_LoadLibrary" => load_library,
        "JVM_UnloadLibrary" => libc::dlclose,
        "JVM_FindLibraryEntry" => libc::dlsym,
        // A library with such a symbol counts as statically linked, and its file is not opened. The one native of
        // `jimage` is a builtin, and the file would bring in the C++ runtime.
        "JNI_OnLoad_jimage" => statically_linked,
    }
}

unsafe extern "C" fn load_library(path: *const c_char, throw_on_failure: u8) -> *mut c_void {
    // SAFETY: `libjava` passes a C string.
    let path = unsafe { CStr::from_ptr(path) };
    match Library::open(path, libc::RTLD_LAZY) {
        Ok(library) => library.0 as *mut c_void,
        Err(_) if throw_on_failure == 0 => null_mut(),
        // SAFETY: `libjava` calls this from a native method.
        Err(reason) => unsafe {
            jni::enter(Mutator::current(), |m| {
                Err(m.throw_new("java/lang/UnsatisfiedLinkError", format_args!("{}: {reason}", path.to_string_lossy())))
            })
        },
    }
}

/// The `JNI_OnLoad_*` of a library whose natives are all builtins.
pub(crate) extern "C" fn statically_linked() -> i32 {
    jni::VERSION_1_8
}
