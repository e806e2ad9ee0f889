//! What can go wrong, Java's exceptions included.

use std::path::PathBuf;
use std::{fmt, io};

use runtime::prelude::*;

use crate::{Object, OptionError};

/// Why the VM could not start, or a call gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No JDK was found.
    #[error("no JDK was found. Install OpenJDK 17, 21 or 25, or set JAVA_HOME to the folder of one")]
    NoJdk,
    /// The chosen folder holds no JDK.
    #[error("{} is not a JDK: {reason}. Set JAVA_HOME to the folder of an OpenJDK 17, 21 or 25", .home.display())]
    NotAJdk {
        /// The folder.
        home: PathBuf,
        /// What it lacks.
        reason: &'static str,
    },
    /// The JDK is of a release that rjvm cannot boot.
    #[error("{} is JDK {release}. Set JAVA_HOME to the folder of an OpenJDK 17, 21 or 25", .home.display())]
    UnsupportedJdk {
        /// Its folder.
        home: PathBuf,
        /// Its feature release.
        release: u32,
    },
    /// An option is unknown or has a bad value.
    #[error(transparent)]
    Option(#[from] OptionError),
    /// The process already has a VM.
    #[error("this process already has a VM, and cannot have a second")]
    SecondVm,
    /// The heap or the class library could not be set up.
    #[error("{0}")]
    Boot(String),
    /// The system refused something.
    #[error("could not {what}: {source}")]
    Io {
        /// What was tried.
        what: String,
        /// Why it failed.
        source: io::Error,
    },
    /// There is no report to write.
    #[error("the VM was started without --inspect")]
    NoReport,
    /// The builder was given no program to run.
    #[error("there is no main class to run")]
    NoMain,
    /// No method fits the name and the arguments, or the result is not of the type that was asked for.
    #[error("{0}")]
    Mismatch(String),
    /// Java code threw an exception.
    #[error(transparent)]
    Exception(Box<Exception>),
    /// Java code called `System.exit` or `Runtime.halt` with this status. Every later call fails in the same way.
    #[error("the Java program has exited with status {0}")]
    Exit(i32),
}

/// A Java exception that reached Rust. It displays as its `toString()`.
#[derive(Debug)]
pub struct Exception {
    /// The name of its class, such as `java.io.IOException`.
    pub class: String,
    /// Its `getMessage()`.
    pub message: Option<String>,
    /// What `printStackTrace()` prints, causes included. It is empty if there was no memory to make it.
    pub stack_trace: String,
    /// The `Throwable` itself.
    pub object: Object,
}

impl std::error::Error for Exception {}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class)?;
        self.message.iter().try_for_each(|message| write!(f, ": {message}"))
    }
}

impl Exception {
    /// Takes the pending exception.
    pub(crate) fn take(m: &mut Mutator) -> Exception {
        let throwable = m.take_exception().expect("an exception is pending after a `Throw`");
        // Its own methods may throw too. The first exception is the one to report.
        let mut text = |describe: fn(&mut Mutator, Handle) -> Result<Value>| {
            let text = describe(m, throwable);
            m.take_exception();
            text.ok()?.object().map(|text| m.get(text).to_rust_string())
        };
        let (message, stack_trace) = (text(message), text(stack_trace).unwrap_or_default());
        let class = m.get(throwable).class().external_name();
        Exception { class, message, stack_trace, object: Object::new(m, throwable) }
    }
}

fn message(m: &mut Mutator, throwable: Handle) -> Result<Value> {
    let get = known_method!(m, "java/lang/Throwable", "getMessage", "()Ljava/lang/String;")?;
    m.call_virtual(get, &[throwable.into()])
}

fn stack_trace(m: &mut Mutator, throwable: Handle) -> Result<Value> {
    let (text_class, printer_class) = (m.boot_class("java/io/StringWriter")?, m.boot_class("java/io/PrintWriter")?);
    let text = m.construct(text_class, "()V", &[])?;
    let printer = m.construct(printer_class, "(Ljava/io/Writer;)V", &[text.into()])?;
    let print = known_method!(m, "java/lang/Throwable", "printStackTrace", "(Ljava/io/PrintWriter;)V")?;
    m.call_virtual(print, &[throwable.into(), printer.into()])?;
    let to_string = known_method!(m, "java/io/StringWriter", "toString", "()Ljava/lang/String;")?;
    m.call(to_string, &[text.into()])
}
