//! What a user can choose about a VM before it starts.

use std::path::PathBuf;

/// Which engines run bytecode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Interpret, and compile what is hot.
    #[default]
    Mixed,
    /// `-Xint`: never compile.
    Interpreted,
    /// `-Xcomp`: compile each method before its first run.
    Compiled,
}

/// Which classes are verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    /// None. A malformed class can then corrupt the VM.
    None,
    /// All but the JDK's own.
    #[default]
    Remote,
    /// All.
    All,
}

/// The `-ea` and `-da` family of flags. Later entries of a list override earlier ones.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    /// The default for classes of any loader but the boot loader.
    pub user: bool,
    /// The default for the boot loader's classes.
    pub system: bool,
    /// Settings for single classes, by dotted name.
    pub classes: Vec<(String, bool)>,
    /// Settings for packages and their subpackages, by dotted name; the unnamed package is empty.
    pub packages: Vec<(String, bool)>,
}

/// The settings of a VM.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The JDK whose class library runs.
    pub java_home: PathBuf,
    /// System properties. A later entry overrides an earlier one, and all override the VM's defaults.
    pub properties: Vec<(String, String)>,
    /// The flags as typed, for `RuntimeMXBean.getInputArguments`.
    pub vm_arguments: Vec<String>,
    /// `-Xbootclasspath/a`.
    pub boot_append: Vec<PathBuf>,
    /// The collector, the layout and the heap's sizes.
    pub heap: gc::Config,
    /// `-Xss`, in bytes.
    pub stack_size: Option<usize>,
    /// `-XX:MaxMetaspaceSize`, in bytes.
    pub max_metaspace: Option<usize>,
    /// `-XX:MaxDirectMemorySize`, in bytes.
    pub max_direct_memory: Option<usize>,
    /// Which engines run bytecode.
    pub mode: Mode,
    /// Compile early, and fail guards at random.
    pub stress_deopt: bool,
    /// A thread waits for the compilations that it asks for.
    pub waits_for_compiler: bool,
    /// How many calls make a method hot.
    pub compile_threshold: Option<u32>,
    /// Which `assert` statements run.
    pub assertions: Assertions,
    /// Which classes are verified.
    pub verify: Verify,
    /// `--cache`.
    pub cache: crate::cache::CacheMode,
    /// `--enable-preview`.
    pub enable_preview: bool,
    /// `-Xlog` and its older forms, such as `-verbose:gc`.
    pub log: Vec<crate::log::Output>,
    /// `-XX:+PrintCompilation`.
    pub print_compilation: bool,
    /// `--trace`: the methods whose bytecodes are printed as they run, each as a dotted class name and a method name.
    pub trace: Vec<(String, String)>,
    /// `-Xrs`: the VM handles no signal unless the program asks it to, and never SIGHUP, SIGINT, SIGQUIT or SIGTERM.
    pub reduce_signals: bool,
    /// `-XX:MaxJavaStackTraceDepth`: the most frames that a stack trace has, where 0 is no limit.
    pub max_trace_depth: Option<usize>,
    /// `-XX:-ShowCodeDetailsInExceptionMessages`: a `NullPointerException` from the VM has no message.
    pub hides_null_details: bool,
    /// `-XX:+DisableExplicitGC`: `System.gc` does nothing.
    pub disable_explicit_gc: bool,
    /// `-XX:ActiveProcessorCount`.
    pub processors: Option<usize>,
    /// `-XX:+ExitOnOutOfMemoryError`.
    pub exit_on_out_of_memory: bool,
    /// `-XX:+HeapDumpOnOutOfMemoryError`.
    pub heap_dump_on_out_of_memory: bool,
    /// `-XX:HeapDumpPath`: a file, or a folder for one.
    pub heap_dump_path: Option<PathBuf>,
    /// `--inspect`: where to write the report.
    pub inspect: Option<PathBuf>,
    /// A tool that watches the VM.
    pub observer: Option<&'static dyn crate::Observer>,
    /// Receives the status when the program halts, in place of ending the process. It runs on the halting thread,
    /// with all other Java threads stopped for good.
    pub on_exit: Option<fn(i32) -> !>,
}

impl Options {
    /// The size of a thread's Java stack when the thread asks for none.
    pub fn default_stack_size(&self) -> usize {
        self.stack_size.filter(|&size| size != 0).unwrap_or(1 << 20)
    }

    /// The size to give the OS stack of a thread that will run Java code on the default Java stack.
    pub fn native_stack_size(&self) -> usize {
        crate::stack::native_size(self.default_stack_size())
    }
}
