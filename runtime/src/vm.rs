//! The state that all threads share. There is one VM in a process, because the JDK's C libraries bind to one.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use heap::LayoutKind;
use loader::MethodArea;

use crate::engine::{Compiler, Interpreter, Natives};
use crate::handle::Slab;
use crate::intern::StringTable;
use crate::jdk::{INJECTED_FIELDS, Jdk, REPLACED_METHODS};
use crate::log::{Log, LogError};
use crate::memory::Memory;
use crate::{Known, Options, class};

static VM: OnceLock<Vm> = OnceLock::new();

/// The process's VM.
///
/// # Panics
///
/// If [`Vm::create`] has not succeeded.
#[inline(always)]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

/// The process's VM, if it has been created.
pub fn try_vm() -> Option<&'static Vm> {
    VM.get()
}

/// The parts that the crates above supply.
pub struct Engines {
    /// Runs bytecode that is not compiled.
    pub interpreter: Box<dyn Interpreter>,
    /// Compiles hot methods.
    pub compiler: Option<Box<dyn Compiler>>,
    /// Binds and calls native methods.
    pub natives: Box<dyn Natives>,
    /// What compiled code calls to reach a method that is not compiled.
    pub initial_entry: usize,
}

/// Why a VM could not start.
#[derive(Debug, thiserror::Error)]
pub enum BootError {
    /// A process can have only one VM.
    #[error("this process already has a VM, and cannot have a second")]
    AlreadyCreated,
    /// The JDK's class library is missing, damaged or not one that rjvm knows.
    #[error("cannot use the class library of {}: {reason}", home.display())]
    Library {
        /// The JDK's folder.
        home: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The heap could not be set up.
    #[error(transparent)]
    Heap(#[from] gc::HeapError),
    /// A log file could not be opened.
    #[error(transparent)]
    Log(#[from] LogError),
    /// The library threw this exception while it started.
    #[error("{0}")]
    Exception(String),
    /// The module system could not start, and has printed why.
    #[error("the module system could not start")]
    Reported,
}

/// A Java virtual machine.
pub struct Vm {
    /// Loaded classes.
    pub area: &'static MethodArea,
    /// Java objects.
    pub heap: gc::Heap,
    /// How a reference leads to its object.
    pub layout: LayoutKind,
    /// The settings that it was created with.
    pub options: Options,
    /// The classes and field offsets that the VM itself uses.
    pub known: Known,
    /// The JDK whose library it runs.
    pub jdk: Jdk,
    /// When it was created.
    pub started: Instant,
    /// The state of allocation and collection.
    pub memory: Memory,
    /// Where `-Xlog` messages go.
    pub log: Log,
    /// The work that is kept between runs, unless that is turned off or has no folder.
    pub cache: Option<crate::cache::Store>,
    pub(crate) head_start: crate::cache::HeadStart,
    pub(crate) strings: StringTable,
    pub(crate) globals: Slab,
    pub(crate) weak_globals: Slab,
    engines: Engines,
}

impl Vm {
    /// Creates the process's VM. It runs no Java code until a thread calls [`crate::Mutator::boot`].
    pub fn create(options: Options, engines: Engines) -> Result<&'static Vm, BootError> {
        static CREATED: AtomicBool = AtomicBool::new(false);
        if CREATED.swap(true, Ordering::Relaxed) {
            return Err(BootError::AlreadyCreated);
        }
        let vm = Vm::new(options, engines).inspect_err(|_| CREATED.store(false, Ordering::Relaxed))?;
        let vm = VM.get_or_init(|| vm);
        vm.begin_head_start();
        Ok(vm)
    }

    fn new(options: Options, engines: Engines) -> Result<Vm, BootError> {
        let started = Instant::now();
        let home = options.java_home.clone();
        let unusable = |reason: String| BootError::Library { home: home.clone(), reason };
        let heap = gc::Heap::new(&gc::Config { threads: options.heap.threads.or(options.processors), ..options.heap })?;
        let log = Log::open(&options.log, started)?;
        log.info("gc", format_args!("Using {}", heap.collector().name()));
        let area = MethodArea::new(loader::Config {
            java_home: home.clone(),
            boot_append: options.boot_append.clone(),
            max_metaspace: options.max_metaspace,
            injected: INJECTED_FIELDS,
            replaced: REPLACED_METHODS,
            initial_entry: engines.initial_entry,
        })
        .map_err(|error| unusable(error.to_string()))?;
        class::patch_modules(area, &options.properties);
        let known =
            Known::find(&|name| class::define_primordial(area, area.intern(name.as_bytes()))).map_err(unusable)?;
        let jdk = Jdk::new(home, known.object);
        area.set_release(jdk.release as u16, options.enable_preview);
        Ok(Vm {
            area,
            layout: heap.layout(),
            heap,
            jdk,
            known,
            started,
            memory: Memory::default(),
            log,
            cache: options.cache.open(),
            head_start: Default::default(),
            strings: StringTable::default(),
            globals: Slab::default(),
            weak_globals: Slab::default(),
            options,
            engines,
        })
    }

    /// The interpreter.
    #[inline]
    pub fn interpreter(&self) -> &dyn Interpreter {
        &*self.engines.interpreter
    }

    /// The compiler, unless the VM only interprets.
    #[inline]
    pub fn compiler(&self) -> Option<&dyn Compiler> {
        self.engines.compiler.as_deref()
    }

    /// The binder of native methods.
    #[inline]
    pub fn natives(&self) -> &dyn Natives {
        &*self.engines.natives
    }

    /// Hands `status` to [`Options::on_exit`], or ends the process with it. Other threads are not stopped first:
    /// [`crate::Mutator::halt`] does that.
    pub fn exit(&self, status: i32) -> ! {
        self.store_head_start();
        // A closed standard output is the program's business, and must not change the status.
        let _ = std::io::stdout().flush();
        self.compiler().inspect(|compiler| compiler.exiting());
        match self.options.on_exit {
            Some(hook) => hook(status),
            None => std::process::exit(status),
        }
    }
}
