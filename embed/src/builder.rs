//! Configures and boots the VM.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::thread;

use runtime::{Mutator, Options, Throw};

use crate::launch::Program;
use crate::{Error, Exception, Jdk, Main, attach, options, parts};

/// The settings of a VM that has not started.
#[derive(Default)]
pub struct Builder {
    jdk: Option<Jdk>,
    options: Vec<String>,
    program: Option<Program>,
}

/// The running VM. Any thread can use it; a thread becomes a Java daemon thread at its first call.
pub struct Jvm {
    pub(crate) program: Option<Program>,
}

impl Builder {
    /// The default settings.
    pub fn new() -> Builder {
        Builder::default()
    }

    /// Uses this JDK, and not the one that [`Jdk::find`] gives.
    pub fn jdk(mut self, jdk: Jdk) -> Builder {
        self.jdk = Some(jdk);
        self
    }

    /// Adds one of `java`'s VM options, such as `-Xmx1g` or `--add-opens=java.base/java.lang=ALL-UNNAMED`.
    /// A later option overrides an earlier one.
    pub fn option(self, option: impl AsRef<OsStr>) -> Builder {
        self.options([option])
    }

    /// Adds several options.
    pub fn options(mut self, options: impl IntoIterator<Item: AsRef<OsStr>>) -> Builder {
        self.options.extend(options.into_iter().map(|option| option.as_ref().to_string_lossy().into_owned()));
        self
    }

    /// Sets a system property.
    pub fn property(self, name: &str, value: &str) -> Builder {
        self.option(format!("-D{name}={value}"))
    }

    /// Sets the class path to these folders and jars.
    pub fn class_path(self, entries: impl IntoIterator<Item: AsRef<Path>>) -> Builder {
        let entries: Vec<String> = entries.into_iter().map(|entry| entry.as_ref().display().to_string()).collect();
        self.property("java.class.path", &entries.join(":"))
    }

    /// Names the program that [`Jvm::run_main`] runs.
    pub fn main(mut self, main: Main, arguments: impl IntoIterator<Item: Into<OsString>>) -> Builder {
        self.program = Some(Program { main, arguments: arguments.into_iter().map(Into::into).collect() });
        self
    }

    /// Fails if an option is unknown or has a bad value. Starting the VM checks this too.
    pub fn check_options(&self) -> Result<(), Error> {
        Ok(options::parse(&self.options).map(drop)?)
    }

    fn finish(mut self) -> Result<(Options, Jvm), Error> {
        let jdk = self.jdk.map_or_else(Jdk::find, Ok)?;
        if let Some(Program { main: Main::Class(_) | Main::Source(_), .. }) = self.program {
            self.options.insert(0, "-Djava.class.path=.".into());
        }
        self.options.extend(self.program.iter().flat_map(|program| program.options(jdk.release())));
        let mut options = options::parse(&self.options)?;
        options.java_home = jdk.home().to_owned();
        Ok((options, Jvm { program: self.program }))
    }

    /// Boots the VM, with the calling thread as its `main` thread.
    ///
    /// The process stays the host's: the VM installs no signal handlers, and `System.exit` runs the shutdown hooks
    /// and then makes calls fail with [`Error::Exit`].
    pub fn start(self) -> Result<Jvm, Error> {
        let (options, jvm) = self.option("-Xrs").finish()?;
        let mut m = boot(options)?;
        attach::intercept_exit(&mut m).map_err(|Throw| Error::Boot(Exception::take(&mut m).to_string()))?;
        attach::keep(m);
        Ok(jvm)
    }

    /// Gives the process to Java, as the `java` command does. Returns only if the VM cannot start.
    ///
    /// This boots the VM on a new thread with the stack size of `-Xss`, and calls `work` there, which usually calls
    /// [`Jvm::run_main`]. It then waits for the threads that are not daemons, runs the shutdown hooks, and passes
    /// the status that `work` returned to `exit`. `System.exit` and signals lead to `exit` too.
    pub fn run(self, work: impl FnOnce(&Jvm) -> i32 + Send, exit: fn(i32) -> !) -> Result<Infallible, Error> {
        let (mut options, jvm) = self.finish()?;
        options.on_exit = Some(exit);
        let main_thread = thread::Builder::new().name("main".into()).stack_size(options.native_stack_size());
        let main = move || {
            let mut m = boot(options)?;
            m.enter_native();
            let status = work(&jvm);
            m.leave_native();
            m.shut_down();
            m.halt(status)
        };
        thread::scope(|scope| {
            let main_thread = main_thread.spawn_scoped(scope, main).map_err(|source| Error::Io {
                what: "start the main thread with a stack of this size".into(),
                source,
            })?;
            main_thread.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause))
        })
    }
}

fn boot(options: Options) -> Result<Box<Mutator>, Error> {
    parts::create_vm(options)?;
    let mut m = Mutator::attach();
    m.boot()?;
    Ok(m)
}
