//! Puts together the parts that the cargo features chose.

use std::path::Path;
use std::sync::OnceLock;

use gc::CollectorKind;
use heap::LayoutKind;
use inspect::Inspector;
use runtime::{BootError, Compiler, Engines, Mode, Observer, Options, Vm};

use crate::Error;

/// The collectors that a build has only if it asks for them.
const OPTIONAL_COLLECTORS: [(CollectorKind, bool); 3] = [
    (CollectorKind::Copying, cfg!(feature = "gc-copying")),
    (CollectorKind::MarkCompact, cfg!(feature = "gc-mark-compact")),
    (CollectorKind::MarkSweep, cfg!(feature = "gc-mark-sweep")),
];

/// Each layout with whether it is built in.
pub const LAYOUTS: [(LayoutKind, bool); 2] = [
    (LayoutKind::Direct, cfg!(feature = "layout-direct") || !cfg!(feature = "layout-handle")),
    (LayoutKind::Handle, cfg!(feature = "layout-handle")),
];

/// What a build asks for becomes its default. One that asks for several collectors keeps the usual defaults.
pub fn defaults() -> Options {
    let asked: Vec<CollectorKind> = OPTIONAL_COLLECTORS.iter().filter(|(_, on)| *on).map(|(kind, _)| *kind).collect();
    let mut options = Options::default();
    if let [only] = asked[..] {
        options.heap.collector = only;
    }
    if cfg!(feature = "layout-handle") && (asked.len() < 2 || !cfg!(feature = "layout-direct")) {
        options.heap.layout = LayoutKind::Handle;
    }
    options.mode = MIXED;
    options
}

/// The nearest to `-Xmixed` that this build has.
pub const MIXED: Mode = if cfg!(feature = "jit") { Mode::Mixed } else { Mode::Interpreted };

/// The compiler and the entry point of methods that it has not compiled. Only the interpreter can trace.
fn compiler(options: &Options) -> Option<(Box<dyn Compiler>, usize)> {
    match options.mode {
        #[cfg(feature = "jit")]
        Mode::Mixed | Mode::Compiled if options.trace.is_empty() => Some(jit::new(options)),
        _ => None,
    }
}

/// The VM's observer, if `--inspect` asked for one.
pub static INSPECTOR: OnceLock<&Inspector> = OnceLock::new();

fn inspector(path: &Path) -> Result<&'static Inspector, Error> {
    let failed = |source| Error::Io { what: format!("write the report {}", path.display()), source };
    Ok(Box::leak(Box::new(Inspector::new(path).map_err(failed)?)))
}

pub fn create_vm(mut options: Options) -> Result<&'static Vm, Error> {
    // Two threads that start VMs at once must not both load the JDK's libraries.
    static CREATING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _creating = CREATING.lock();
    if runtime::try_vm().is_some() {
        return Err(Error::SecondVm);
    }
    let inspector = options.inspect.as_deref().map(inspector).transpose()?;
    options.observer = inspector.map(|inspector| inspector as &dyn Observer);
    let (compiler, initial_entry) = compiler(&options).unzip();
    let engines = Engines {
        interpreter: interp::new(options.heap.layout, compiler.is_some()),
        natives: natives::new(&options).map_err(|error| Error::Boot(error.to_string()))?,
        initial_entry: initial_entry.unwrap_or(0),
        compiler,
    };
    let vm = Vm::create(options, engines)?;
    if let Some(inspector) = inspector {
        let started = INSPECTOR.get_or_init(|| inspector).start();
        started.map_err(|source| Error::Io { what: "start the inspector's thread".into(), source })?;
    }
    Ok(vm)
}

impl From<BootError> for Error {
    fn from(error: BootError) -> Error {
        match error {
            BootError::AlreadyCreated => Error::SecondVm,
            other => Error::Boot(other.to_string()),
        }
    }
}
