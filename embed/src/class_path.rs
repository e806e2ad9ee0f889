//! Adds to the class path of a running VM.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::path::Path;

use runtime::prelude::{Mutator, Result, known_method};

use crate::attach::in_java;
use crate::launch::{call_static, platform_string};
use crate::{Error, Jvm};

fn append(m: &mut Mutator, path: &Path) -> Result<()> {
    let name = platform_string(m, path.as_os_str())?;
    if !m.blocked(|| path.is_dir()) {
        // The class loader skips a bad jar in silence, so this is the only chance to say what is wrong with it.
        let jar = m
            .boot_class("java/util/jar/JarFile")
            .and_then(|class| m.construct(class, "(Ljava/lang/String;)V", &[name.into()]))?;
        let close = known_method!(m, "java/util/zip/ZipFile", "close", "()V")?;
        m.call(close, &[jar.into()])?;
    }
    let loader =
        call_static(m, "jdk/internal/loader/ClassLoaders", "appClassLoader", "()Ljava/lang/ClassLoader;", &[])?;
    let add = known_method!(m, "jdk/internal/loader/BuiltinClassLoader", "appendClassPath", "(Ljava/lang/String;)V")?;
    m.call(add, &[loader, name.into()]).map(drop)
}

/// A file that is only in memory.
fn memory_file(bytes: &[u8]) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"jar".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(bytes).map(|()| file)
}

impl Jvm {
    /// Adds a jar, or a folder of classes, to the end of the class path.
    pub fn add_jar(&self, path: impl AsRef<Path>) -> std::result::Result<(), Error> {
        let path = path.as_ref();
        in_java(|m| Ok(append(m, path)?))
    }

    /// Adds a jar that is in memory, such as one from `include_bytes!`. Nothing is written to disk.
    pub fn add_jar_bytes(&self, jar: &[u8]) -> std::result::Result<(), Error> {
        let file = memory_file(jar).map_err(|source| Error::Io { what: "keep the jar in memory".into(), source })?;
        self.add_jar(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        // The class loader opens it by that name at any later time.
        let _ = file.into_raw_fd();
        Ok(())
    }
}
