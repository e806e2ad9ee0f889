//! What a launcher prints about the VM: its version, settings and modules, and the Java stack after a failure.

use std::fmt::{self, Write};
use std::ops::ControlFlow;

use runtime::Flag;
use runtime::prelude::*;

use crate::attach::in_java;
use crate::launch::{HELPER, call_static};
use crate::{Error, Jvm};

/// One of the standard streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}

fn print_modules(m: &mut Mutator, name: &str, descriptor: &str, arguments: &[Value]) -> Result<()> {
    call_static(m, HELPER, "initOutput", "(Z)V", &[false.into()])?;
    call_static(m, HELPER, name, descriptor, arguments).map(drop)
}

impl Jvm {
    /// Prints the three lines of `java -version` (on standard error) or of `java --version` (on standard output).
    pub fn show_version(&self, stream: Stream) -> std::result::Result<(), Error> {
        let to_error = (stream == Stream::Error).into();
        in_java(|m| Ok(call_static(m, "java/lang/VersionProps", "print", "(Z)V", &[to_error]).map(drop)?))
    }

    /// Prints what `option`, such as `-XshowSettings:vm`, asks for on standard error.
    pub fn show_settings(&self, option: &str) -> std::result::Result<(), Error> {
        let options = &vm().options;
        let size = |bytes: Option<usize>| Value::Long(bytes.unwrap_or(0) as i64);
        let (initial, maximum) = (size(options.heap.initial), size(options.heap.maximum));
        in_java(|m| {
            let arguments = [true.into(), m.new_string(option)?.into(), initial, maximum, size(options.stack_size)];
            Ok(call_static(m, HELPER, "showSettings", "(ZLjava/lang/String;JJJ)V", &arguments).map(drop)?)
        })
    }

    /// Prints the observable modules on standard output.
    pub fn list_modules(&self) -> std::result::Result<(), Error> {
        in_java(|m| Ok(print_modules(m, "listModules", "()V", &[])?))
    }

    /// Prints a module's descriptor on standard output.
    pub fn describe_module(&self, name: &str) -> std::result::Result<(), Error> {
        in_java(|m| {
            let name = m.new_string(name)?;
            Ok(print_modules(m, "describeModule", "(Ljava/lang/String;)V", &[name.into()])?)
        })
    }

    /// Writes the report that `--inspect` asked for, now.
    pub fn write_report(&self) -> std::result::Result<(), Error> {
        let inspector = crate::parts::INSPECTOR.get().ok_or(Error::NoReport)?;
        let written = in_java(|m| Ok(m.stop_the_world(|m, world| inspector.write(m, world, "on request"))))?;
        written.map_err(|source| Error::Io { what: "write the report".into(), source })
    }

    /// The VM's sizes and limits, in the shape of HotSpot's `-XX:+PrintFlagsFinal`.
    pub fn flags(&self) -> String {
        let row = |Flag { kind, name, value, is_default }| {
            let origin = if is_default { "default" } else { "command line" };
            format!("{kind:>9} {name:40} = {value:41} {{product}} {{{origin}}}\n")
        };
        format!("[Global flags]\n{}", vm().flags().into_iter().map(row).collect::<String>())
    }
}

/// Writes which JDK, collector, layout and mode the VM has, if there is one. It allocates nothing.
pub fn describe_vm(out: &mut dyn Write) -> fmt::Result {
    let Some(vm) = runtime::try_vm() else { return Ok(()) };
    let (collector, layout, mode) = (vm.options.heap.collector.name(), vm.layout.name(), vm.options.mode);
    writeln!(
        out,
        "JDK {} at {}; {collector} collector, {layout} layout, {mode:?} mode",
        vm.jdk.release,
        vm.jdk.home.display()
    )
}

/// The method in whose compiled code the calling thread has had a fatal signal, if any. [`write_java_stack`] then
/// starts at its caller.
///
/// # Safety
///
/// The thread was at `address`, with this frame pointer. The process must end afterwards.
pub unsafe fn compiled_method_at_fault(address: usize, frame_pointer: usize) -> Option<impl fmt::Display> {
    // SAFETY: the pointer is null or this thread's own, and the code that was using it never resumes.
    unsafe { runtime::try_vm()?.compiler()?.stop_at_fault(Mutator::current().as_mut()?, address, frame_pointer) }
}

/// Writes the newest Java frames of the calling thread, for a report of a panic or a fatal signal.
///
/// # Safety
///
/// The thread's frames may be half built, so this may crash or write nonsense. The process must end afterwards.
pub unsafe fn write_java_stack(out: &mut dyn Write) -> fmt::Result {
    const MOST_FRAMES: usize = 64;
    // SAFETY: the pointer is null or this thread's own, and the code that was using it never resumes.
    let Some(m) = (unsafe { Mutator::current().as_ref() }) else { return writeln!(out, "This is not a Java thread.") };
    writeln!(out, "Java stack:")?;
    let mut count = 0;
    m.frames(&mut |Frame { method, bci }| {
        count += 1;
        let written = writeln!(out, "\tat {}.{}{} @{bci}", method.class().name(), method.name(), method.descriptor());
        if written.is_ok() && count < MOST_FRAMES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    Ok(())
}
