//! What the VM tells a tool that watches it.

use std::fmt::Debug;
use std::time::Duration;

use loader::MethodRef;

use crate::{Mutator, Ref, StoppedWorld, Vm, vm};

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

impl StoppedWorld {
    /// Reports the objects that one thread's frames, handles and locks hold.
    pub fn for_each_root_of<'gc>(&self, m: &'gc Mutator, thread: &Mutator, visit: &mut dyn FnMut(Ref<'gc>)) {
        // SAFETY: the world is stopped, so the thread is, and each slot that it reports is null or an object.
        unsafe { thread.for_each_root(&mut |slot| m.object_in(slot.read().into()).into_iter().for_each(&mut *visit)) }
    }

    /// Reports the objects that global handles and class loaders hold.
    pub fn for_each_shared_root<'gc>(&self, m: &'gc Mutator, visit: &mut dyn FnMut(Ref<'gc>)) {
        // SAFETY: the world is stopped, and each slot that is reported is null or an object.
        let visit = &mut |slot: *mut u32| unsafe { m.object_in(slot.read().into()) }.into_iter().for_each(&mut *visit);
        vm().globals.for_each_root(visit);
        vm().area.for_each_loader(|loader| loader.for_each_root(visit));
    }
}

impl Mutator {
    /// The bytes of the interpreter's stack that are in use, and its size.
    pub fn java_stack_usage(&self) -> (usize, usize) {
        let base = self.stack.java_base().addr();
        (self.java_top.addr().saturating_sub(base), self.stack.java_limit().addr() - base)
    }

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
