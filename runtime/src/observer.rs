//! What the VM tells a tool that watches it.

use std::fmt::Debug;
use std::time::Duration;

use loader::MethodRef;

use crate::{Mutator, StoppedWorld, Vm, vm};

/// Hears of events that are too rare to slow a program down. No method may run Java code or reach a safepoint.
pub trait Observer: Debug + Send + Sync {
    /// A collection has ended. The world is still stopped.
    fn collected(&self, report: &gc::Report);

    /// An `OutOfMemoryError` is about to be thrown on `m`'s thread, for lack of what `message` names.
    fn out_of_memory(&self, m: &Mutator, world: &StoppedWorld, message: &str);

    /// The process is about to end.
    fn halting(&self, m: &Mutator, world: &StoppedWorld);

    /// The compiler has made `bytes` of code for a method, or for its loop at `loop_bci`. Any thread may say so.
    fn compiled(&self, method: MethodRef, loop_bci: Option<u16>, bytes: usize, took: Duration);

    /// Compiled code has gone back to the interpreter at this instruction.
    fn deoptimised(&self, method: MethodRef, bci: u16, reason: &str);
}

impl Vm {
    /// The tool that watches this VM, if there is one.
    #[inline]
    pub fn observer(&self) -> Option<&'static dyn Observer> {
        self.options.observer
    }
}

impl Mutator {
    /// Does what the options ask for before an `OutOfMemoryError` with this message is thrown. This is a safepoint.
    #[cold]
    pub fn announce_out_of_memory(&mut self, message: &str) {
        if let Some(observer) = vm().observer() {
            self.stop_the_world(|m, world| observer.out_of_memory(m, world, message));
        }
        self.dump_heap_on_out_of_memory(message);
        if vm().options.exit_on_out_of_memory {
            println!("Terminating due to java.lang.OutOfMemoryError: {message}");
            self.halt(3);
        }
    }
}
