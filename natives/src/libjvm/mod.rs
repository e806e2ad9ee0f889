//! A `libjvm.so` made in memory, so that the JDK's own C libraries load against this VM.
//!
//! Those libraries name `libjvm.so` as a dependency and bind all its symbols when they load. The dynamic linker takes
//! an object that is already loaded under that name, so HotSpot's is never opened.

mod elf;
mod library;
mod missing;
mod support;

use std::ffi::{CString, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(crate) use library::{Library, statically_linked};

/// Why the JDK's C libraries cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// `libjava.so` is missing, or is not a library for this machine.
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    /// The system refused an anonymous file.
    #[error("cannot create libjvm.so in memory: {0}")]
    Memory(io::Error),
    /// The dynamic linker's own message.
    #[error("cannot load the JDK's native libraries: {0}")]
    Linker(String),
}

/// Installs a `libjvm.so` with `exports`, then opens the JDK's `libjava.so`.
pub(crate) fn load_libjava(
    java_home: &Path,
    mut exports: Vec<(&'static str, *const c_void)>,
) -> Result<Library, LoadError> {
    let path = java_home.join("lib/libjava.so");
    let unreadable = |source| LoadError::Unreadable { path: path.clone(), source };
    exports.extend(library::exports());
    exports.extend(support::exports());

    // Asking `libjava` what it imports, rather than keeping a list, covers the entry points that updates add.
    let names = File::open(&path).and_then(|file| elf::dynamic_names(&file)).map_err(unreadable)?;
    let absent = names
        .split(|&byte| byte == 0)
        .filter(|name| name.starts_with(b"JVM_") && !exports.iter().any(|(export, _)| export.as_bytes() == *name));
    let stubs = missing::stubs(absent.collect());
    exports.extend(stubs);

    install(&elf::shared_object("libjvm.so", "SUNWprivate_1.1", &exports))?;
    let name = CString::new(path.as_os_str().as_bytes()).map_err(|error| unreadable(error.into()))?;
    Library::open(&name, libc::RTLD_LAZY).map_err(LoadError::Linker)
}

/// Loads `image` for good, and globally, as the `java` launcher does: JNI libraries count on finding its symbols.
fn install(image: &[u8]) -> Result<(), LoadError> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"rjvm-natives".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(LoadError::Memory(io::Error::last_os_error()));
    }
    // SAFETY: the descriptor was just created, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(image).map_err(LoadError::Memory)?;
    // The linker remembers the path, and the descriptor's number will be used again. The odd spelling keeps a later
    // load from that number from being mistaken for this one. A debugger opens the path too: with `self` in it, that
    // would be one of its own descriptors, on which it could wait for ever.
    let process = std::fs::read_link("/proc/self").map_err(LoadError::Memory)?;
    let path = format!("/proc/{}/./fd/{}", process.display(), file.as_raw_fd());
    let path = CString::new(path).expect("digits are not NUL");
    Library::open(&path, libc::RTLD_NOW | libc::RTLD_GLOBAL).map(drop).map_err(LoadError::Linker)
}
