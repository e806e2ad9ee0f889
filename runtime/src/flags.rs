//! The VM's settings under HotSpot's names, for the tools and libraries that ask for them.

use crate::Vm;

/// One row of `-XX:+PrintFlagsFinal`, or one option of the `HotSpotDiagnosticMXBean`.
#[derive(Clone, Debug)]
pub struct Flag {
    /// HotSpot's name for its type: `bool`, `int`, `intx`, `uint`, `uint64_t`, `size_t`, `double` or `ccstr`.
    pub kind: &'static str,
    /// What follows `-XX:`.
    pub name: &'static str,
    /// The value in force.
    pub value: String,
    /// Whether the user left it alone.
    pub is_default: bool,
}

fn flag<T: ToString>(kind: &'static str, name: &'static str, given: Option<T>, default: T) -> Flag {
    Flag { kind, name, is_default: given.is_none(), value: given.unwrap_or(default).to_string() }
}

fn switch(name: &'static str, on: bool) -> Flag {
    flag("bool", name, on.then_some(true), false)
}

impl Vm {
    /// The flags that are true of this VM, by name.
    pub fn flags(&self) -> Vec<Flag> {
        let options = &self.options;
        let (heap, usage) = (&options.heap, self.heap.usage());
        let dump_path = options.heap_dump_path.as_ref().map(|path| path.display().to_string());
        let mut flags = vec![
            flag("int", "ActiveProcessorCount", options.processors.map(|count| count as isize), -1),
            flag("bool", "CompactStrings", None, true),
            switch("DisableExplicitGC", options.disable_explicit_gc),
            switch("ExitOnOutOfMemoryError", options.exit_on_out_of_memory),
            switch("HeapDumpOnOutOfMemoryError", options.heap_dump_on_out_of_memory),
            flag("ccstr", "HeapDumpPath", dump_path, String::new()),
            flag("size_t", "InitialHeapSize", heap.initial, usage.committed),
            flag("uint64_t", "MaxDirectMemorySize", options.max_direct_memory, 0),
            flag("size_t", "MaxHeapSize", heap.maximum.map(|_| usage.maximum), usage.maximum),
            flag("size_t", "MaxMetaspaceSize", options.max_metaspace, usize::MAX),
            flag("double", "MaxRAMPercentage", heap.maximum_percentage, 25.0),
            flag("intx", "ObjectAlignmentInBytes", None, heap::ALIGNMENT),
            switch("PrintCompilation", options.print_compilation),
            switch("ReduceSignalUsage", options.reduce_signals),
            flag(
                "intx",
                "ThreadStackSize",
                options.stack_size.map(|size| size >> 10),
                options.default_stack_size() >> 10,
            ),
            flag("bool", "UseCompressedClassPointers", None, true),
            flag("bool", "UseCompressedOops", None, true),
        ];
        // Libraries ask which of HotSpot's collectors runs. None does.
        flags.extend(
            ["UseG1GC", "UseParallelGC", "UseSerialGC", "UseShenandoahGC", "UseZGC"].map(|name| switch(name, false)),
        );
        flags
    }
}
