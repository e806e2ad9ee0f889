//! What the interpreter, the compiler and the native methods offer the runtime, and through it each other.

use std::ffi::c_void;

use loader::{ClassRef, LoaderRef, MethodRef};
use smallvec::SmallVec;

use crate::{Activation, Args, Mutator, Result, Slot, Value};

/// Runs bytecode, and counts what it sees.
pub trait Interpreter: Send + Sync {
    /// Runs a method that has bytecode.
    ///
    /// # Safety
    ///
    /// `args` holds arguments of the method's types. They are taken over before any safepoint.
    unsafe fn run(&self, m: &mut Mutator, method: MethodRef, args: *const Slot) -> Result<Slot>;

    /// Rebuilds `frames`, outermost first, and runs until the outermost returns.
    ///
    /// The innermost runs its instruction again or, if an exception is pending, throws it there. Each other one is in
    /// the middle of the call at its instruction, whose arguments are already popped.
    ///
    /// # Safety
    ///
    /// Each state is one that its method can be in. Its references are taken over before any safepoint.
    unsafe fn resume(&self, m: &mut Mutator, frames: &[FrameState<'_>]) -> Result<Slot>;

    /// Does ahead of time what a method's first call would do, and says whether no other thread was first. Any thread
    /// may ask.
    ///
    /// # Safety
    ///
    /// `stored` is what this interpreter gave to [`Vm::note_method`](crate::Vm::note_method) for the method.
    unsafe fn prepare(&self, method: MethodRef, stored: &[u8]) -> bool;

    /// What a method has done so far, or `None` if it never ran. Any thread may ask.
    fn profile(&self, method: MethodRef) -> Option<Profile>;

    /// The compiler set or cleared the method's code, or has code for one of its loops.
    fn code_changed(&self, method: MethodRef);

    /// These loaders' memory is about to be freed. The world is stopped.
    fn unload(&self, _dead: &[LoaderRef]) {}
}

/// A frame, as the JVM specification describes it.
///
/// A `long` or `double` is in the first of its two entries. Dead entries are 0.
#[derive(Clone, Copy)]
pub struct FrameState<'a> {
    /// The method that it runs.
    pub method: MethodRef,
    /// The offset of its current instruction.
    pub bci: u16,
    /// Its local variables.
    pub locals: &'a [Slot],
    /// Its operand stack, bottom first.
    pub stack: &'a [Slot],
    /// The object that a synchronized method has locked.
    pub lock: u32,
}

/// What the interpreter has seen of a method.
#[derive(Clone, Default)]
pub struct Profile {
    /// How often it was called.
    pub invocations: u32,
    /// Its profiled instructions, by rising offset.
    pub sites: Vec<(u16, Site)>,
}

/// What the interpreter has seen at one instruction.
#[derive(Clone)]
pub enum Site {
    /// A conditional branch.
    Branch {
        /// How often it jumped.
        taken: u32,
        /// How often it fell through.
        not_taken: u32,
    },
    /// A switch: a count for each case, and the default's last.
    Switch(Vec<u32>),
    /// A virtual or interface call, a cast or a type test.
    Types {
        /// Classes that were met, with their counts.
        seen: SmallVec<[(ClassRef, u32); 2]>,
        /// How often another class was met.
        others: u32,
        /// Whether null was met.
        null_seen: bool,
    },
    /// Any other call, and how often it ran.
    Count(u32),
    /// An instruction that resolves a constant, and never ran.
    Unreached,
}

impl Site {
    /// Adds what has been seen at the same instruction at another time.
    pub fn merge(&mut self, from: Site) {
        let add = |to: &mut u32, more: u32| *to = to.saturating_add(more);
        match (self, from) {
            (into @ Site::Unreached, from) => *into = from,
            (Site::Branch { taken, not_taken }, Site::Branch { taken: more, not_taken: more_not }) => {
                add(taken, more);
                add(not_taken, more_not);
            }
            (Site::Switch(counts), Site::Switch(more)) => {
                counts.iter_mut().zip(more).for_each(|(to, more)| add(to, more))
            }
            (Site::Count(count), Site::Count(more)) => add(count, more),
            (
                Site::Types { seen, others, null_seen },
                Site::Types { seen: more, others: more_others, null_seen: null },
            ) => {
                for (class, count) in more {
                    match seen.iter_mut().find(|(known, _)| *known == class) {
                        Some((_, known)) => add(known, count),
                        None => seen.push((class, count)),
                    }
                }
                seen.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
                add(others, more_others);
                seen.drain(seen.len().min(2)..).for_each(|(_, count)| add(others, count));
                *null_seen |= null;
            }
            _ => {}
        }
    }
}

/// When the interpreter tells the compiler about a method.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// After this many calls; 0 means before the first.
    pub calls: u32,
    /// After this many backward branches.
    pub loops: u32,
}

/// Compiled code that takes over a running method at a loop header. Only the compiler knows what is in it.
#[derive(Clone, Copy, Debug)]
pub struct LoopEntry(pub *const ());

/// Turns hot methods into machine code, and runs it.
pub trait Compiler: Send + Sync {
    /// When to report next on a method that has been called this often, and on its loops.
    fn thresholds(&self, method: MethodRef, invocations: u32) -> Thresholds;

    /// The method's counter has passed the threshold again. This is a safepoint.
    fn method_is_hot(&self, m: &mut Mutator, method: MethodRef, invocations: u32);

    /// The loop whose header is at `bci`, where the operand stack is empty, is hot. This is a safepoint only if it
    /// returns `None`.
    fn loop_is_hot(&self, m: &mut Mutator, method: MethodRef, bci: u16) -> Option<LoopEntry>;

    /// Runs a method's compiled code.
    ///
    /// # Safety
    ///
    /// As for [`Interpreter::run`].
    unsafe fn enter(&self, m: &mut Mutator, method: MethodRef, args: *const Slot) -> Result<Slot>;

    /// Runs the rest of a method, and releases a synchronized method's lock. The interpreter hides its own frame
    /// meanwhile, and then leaves it without looking at its handlers.
    ///
    /// # Safety
    ///
    /// `locals` and `lock` are as in a [`FrameState`] at the header that `entry` was given for.
    unsafe fn enter_loop(&self, m: &mut Mutator, entry: LoopEntry, locals: &[Slot], lock: u32) -> Result<Slot>;

    /// A class has been defined. Those that are older than the VM are not reported.
    fn class_defined(&self, _class: ClassRef) {}

    /// The VM is about to end.
    fn exiting(&self) {}

    /// How long it has spent compiling, if it keeps count.
    fn total_time(&self) -> Option<std::time::Duration> {
        None
    }

    /// The method whose compiled code has a fault at `address`, if there is one. The thread's frames are then those
    /// of its callers.
    ///
    /// # Safety
    ///
    /// `m`'s thread was at that instruction, with this frame pointer, and never resumes.
    unsafe fn stop_at_fault(&self, _m: &mut Mutator, _address: usize, _frame_pointer: usize) -> Option<MethodRef> {
        None
    }

    /// Reports the references that the compiler holds outside frames. The world is stopped.
    fn roots(&self, _visit: &mut dyn FnMut(*mut u32)) {}

    /// Reports the loaders that the compiled code in an activation refers to, which must outlive its frames. The
    /// activation may be another engine's. The world is stopped.
    fn holders(&self, _activation: &Activation, _visit: &mut dyn FnMut(LoaderRef)) {}

    /// These loaders' memory is about to be freed. The world is stopped.
    fn unload(&self, _dead: &[LoaderRef]) {}
}

/// A native method written in Rust.
pub type Builtin = fn(&mut Mutator, Args) -> Result<Value>;

/// The code behind a native method.
#[derive(Clone, Copy)]
pub enum Native {
    /// A function of the VM.
    Builtin(Builtin),
    /// A JNI function.
    Foreign(*const c_void),
}

/// Finds native methods.
pub trait Natives: Send + Sync {
    /// Finds a native method's code, or throws `UnsatisfiedLinkError`.
    fn bind(&self, m: &mut Mutator, method: MethodRef) -> Result<Native>;

    /// The JNI function table.
    fn jni_functions(&self) -> *const c_void;
}
