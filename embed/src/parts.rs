//! Puts together the parts that the cargo features chose.

use gc::CollectorKind;
use heap::LayoutKind;
use runtime::{BootError, Compiler, Engines, Mode, Options, Vm};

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

/// The compiler and the entry point of methods that it has not compiled.
fn compiler(options: &Options) -> Option<(Box<dyn Compiler>, usize)> {
    let _ = options;
    None
}

pub fn create_vm(options: Options) -> Result<&'static Vm, Error> {
    // Two threads that start VMs at once must not both load the JDK's libraries.
    static CREATING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _creating = CREATING.lock();
    if runtime::try_vm().is_some() {
        return Err(Error::SecondVm);
    }
    let (compiler, initial_entry) = compiler(&options).unzip();
    let engines = Engines {
        interpreter: interp::new(options.heap.layout, compiler.is_some()),
        natives: natives::new(&options).map_err(|error| Error::Boot(error.to_string()))?,
        initial_entry: initial_entry.unwrap_or(0),
        compiler,
    };
    Ok(Vm::create(options, engines)?)
}

impl From<BootError> for Error {
    fn from(error: BootError) -> Error {
        match error {
            BootError::AlreadyCreated => Error::SecondVm,
            other => Error::Boot(other.to_string()),
        }
    }
}
