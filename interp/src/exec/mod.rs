//! The handlers: one function for each variant of each instruction, which ends by jumping to the next one's.
//!
//! All have one signature, so the interpreter's state stays in the argument registers. None keeps anything on the OS
//! stack, so the optimiser makes each last call a jump. Whatever is rare, or can reach a safepoint, is in [`slow`].
//!
//! An [`Exec`] exists only while its handler runs an instruction of its format in an open frame of verified code.
//! That is what the `unsafe` blocks of this module rest on.

mod arithmetic;
mod calls;
mod control;
mod objects;
mod stagger;
mod table;
mod value;

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use heap::Layout;
use runtime::{Mutator, Slot};

use crate::frame::{Frame, Pc};
use crate::isa::{Format, Op, Opcode, Reg};
use crate::run::Run;
use crate::slow;
pub(crate) use table::Table;
use value::Value;

/// The fourth argument register. On x86-64 shifts need it, so it carries nothing but the slow path to take.
type Spare = MaybeUninit<usize>;

type Handler = unsafe extern "C" fn(Pc, Frame, Slot, Spare, *mut Mutator, &'static Table, f32, f64) -> Slot;

/// The state that one handler passes to the next.
#[derive(Clone, Copy)]
struct Machine {
    pc: Pc,
    frame: Frame,
    integer: Slot,
    thread: *mut Mutator,
    table: &'static Table,
    single: f32,
    double: f64,
}

thread_local! {
    /// Without sibling calls, a handler leaves the next one's state here, and returns to [`start`].
    static PARKED: Cell<Option<(Machine, Opcode)>> = const { Cell::new(None) };
}

/// Defines a [`Handler`], whose body sees its state as a [`Machine`].
macro_rules! handler {
    ($(#[$attribute:meta])* fn $name:ident[$($generics:tt)*]($machine:ident, $spare:pat) $body:block) => {
        $(#[$attribute])*
        unsafe extern "C" fn $name<$($generics)*>(
            pc: Pc, frame: Frame, integer: Slot, $spare: Spare, thread: *mut Mutator, table: &'static Table,
            single: f32, double: f64,
        ) -> Slot {
            let $machine = Machine { pc, frame, integer, thread, table, single, double };
            $body
        }
    };
}
use handler;

impl Machine {
    #[inline(always)]
    fn call(self, handler: Handler, spare: Spare) -> Slot {
        // SAFETY: every caller picks a handler that suits the instruction at `pc`.
        unsafe { handler(self.pc, self.frame, self.integer, spare, self.thread, self.table, self.single, self.double) }
    }

    #[inline(always)]
    fn handler(self, opcode: Opcode) -> Handler {
        // SAFETY: the table has an entry for every opcode that the translator or the linker writes.
        unsafe { *self.table.0.get_unchecked(usize::from(opcode.0)) }
    }

    /// Runs the instruction at `pc` as if it had this opcode.
    #[inline(always)]
    fn dispatch(self, opcode: Opcode) -> Slot {
        if cfg!(loop_dispatch) {
            PARKED.set(Some((self, opcode)));
            return 0;
        }
        self.call(self.handler(opcode), Spare::uninit())
    }

    #[inline(always)]
    fn go(mut self, pc: Pc) -> Slot {
        self.pc = pc;
        self.dispatch(pc.opcode())
    }

    #[inline(always)]
    fn slowly(self, path: slow::Path) -> Slot {
        self.call(slow_path, Spare::new(path as usize))
    }

    #[inline(always)]
    fn thread<'a>(self) -> &'a mut Mutator {
        // SAFETY: `start` was given the thread's mutator, and no handler holds two of these at once.
        unsafe { &mut *self.thread }
    }

    #[inline(always)]
    fn must_poll(self) -> bool {
        self.thread().poll.load(Relaxed) != 0
    }
}

handler! {
    #[cold]
    #[inline(never)]
    fn slow_path[](machine, spare) {
        // SAFETY: `Machine::slowly` passed a path, and while handlers run the newest activation is their run.
        let (path, run) = unsafe {
            (std::mem::transmute::<Spare, slow::Path>(spare), &*machine.thread().activation.cast::<Run>())
        };
        run.accumulator.set(machine.integer);
        run.stop_at(machine.thread(), machine.frame, machine.pc);
        let opcode = slow::take(machine.thread(), run, path);
        let frame = run.frame.get().unwrap_or(machine.frame);
        Machine { pc: run.pc.get(), frame, integer: run.accumulator.get(), ..machine }.dispatch(opcode)
    }
}

handler! {
    #[inline(never)]
    fn outlined[L: Layout, const OP: usize, const P: bool, const V: usize, F: FnOnce(Exec<L, OP, P, V>) -> Slot](machine, _) {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: `Exec::aside` had a value of this type, which has no contents.
        let rest: F = unsafe { std::mem::zeroed() };
        rest(Exec(machine, PhantomData))
    }
}

/// Runs instructions from `pc`, after the slow path `first` if there is one, until one leaves the interpreter.
///
/// # Safety
///
/// `frame` is open and in the state that `pc` expects, and the thread's newest activation is a [`Run`].
#[inline(always)]
pub(crate) unsafe fn start(
    m: &mut Mutator,
    table: &'static Table,
    frame: Frame,
    pc: Pc,
    first: Option<slow::Path>,
) -> Slot {
    let machine = Machine { pc, frame, integer: frame.get(Reg(0)), thread: m, table, single: 0.0, double: 0.0 };
    let mut result = first.map_or_else(|| machine.go(pc), |path| machine.slowly(path));
    while cfg!(loop_dispatch)
        && let Some((machine, opcode)) = PARKED.take()
    {
        result = machine.call(machine.handler(opcode), Spare::uninit());
    }
    result
}

/// How a handler gets to the next instruction.
trait Next {
    /// A number that tends to differ between sequences.
    const HASH: usize;

    fn go<L: Layout, const P: bool>(machine: Machine) -> Slot;
}

/// By its opcode.
struct Dispatch;

impl Next for Dispatch {
    const HASH: usize = 0;

    #[inline(always)]
    fn go<L: Layout, const P: bool>(machine: Machine) -> Slot {
        machine.go(machine.pc)
    }
}

/// The interpreter at an instruction of row `OP` and variant `V`, in code that is profiling if `P` is set.
struct Exec<L, const OP: usize, const P: bool, const V: usize, N = Dispatch>(Machine, PhantomData<(L, N)>);

impl<L: Layout, const OP: usize, const P: bool, const V: usize, N: Next> Exec<L, OP, P, V, N> {
    const FORMAT: &'static Format = Op::ALL[OP].format();
    /// Where the words start, where the counters do, and where any tail does, in bytes.
    const WORDS: usize = 4 * Self::FORMAT.head();
    const COUNTERS: usize = 4 * Self::FORMAT.first_counter();
    const LENGTH: usize = 4 * Self::FORMAT.length(P);

    #[inline(always)]
    fn operand(&self, index: usize) -> u16 {
        self.0.pc.read(2 + 2 * index)
    }

    /// The register that an operand names.
    #[inline(always)]
    fn register(&self, index: usize) -> Slot {
        self.0.frame.get(Reg(self.operand(index)))
    }

    /// The same, with a load no wider than the value.
    #[inline(always)]
    fn read<T: Value>(&self, index: usize) -> T {
        // SAFETY: the register is in the frame, a value is at the start of its slot, and any bits are a value.
        unsafe { self.0.frame.slot(self.operand(index).into()).cast::<T>().read() }
    }

    /// The value of an operand, from its accumulator if this is the variant for that.
    #[inline(always)]
    fn input<T: Value>(&self, index: usize) -> T {
        if V == index + 1 { T::from_accumulator(&self.0) } else { self.read(index) }
    }

    #[inline(always)]
    fn word<T: Copy>(&self, index: usize) -> T {
        self.0.pc.read(Self::WORDS + 4 * index)
    }

    /// The word that is `bytes` into the instruction, for counting.
    #[inline(always)]
    fn cell(&self, bytes: usize) -> &'static AtomicU32 {
        // SAFETY: code is made of atomic words.
        unsafe { AtomicU32::from_ptr(self.0.pc.offset(bytes as isize).as_ptr()) }
    }

    #[inline(always)]
    fn counter(&self, index: usize) -> &'static AtomicU32 {
        self.cell(Self::COUNTERS + 4 * index)
    }

    #[inline(always)]
    fn count(&self, index: usize) {
        if P {
            crate::profile::bump(self.counter(index));
        }
    }

    #[inline(always)]
    fn next(self) -> Slot {
        N::go::<L, P>(Machine { pc: self.0.pc.offset(Self::LENGTH as isize), ..self.0 })
    }

    #[inline(always)]
    fn write<T: Value>(&mut self, value: T) {
        self.0.frame.set(Reg(self.operand(0)), value.to_slot());
        value.accumulate(&mut self.0);
    }

    /// Writes the result, and goes on.
    #[inline(always)]
    fn produce<T: Value>(mut self, value: T) -> Slot {
        self.write(value);
        self.next()
    }

    #[inline(always)]
    fn slowly(self, path: slow::Path) -> Slot {
        self.0.slowly(path)
    }

    /// Goes on in another function, so that the usual case does not pay for the registers that `rest` needs.
    #[inline(always)]
    fn aside<F: FnOnce(Exec<L, OP, P, V>) -> Slot>(self, _rest: F) -> Slot {
        self.0.call(outlined::<L, OP, P, V, F>, Spare::uninit())
    }

    #[inline(always)]
    fn nothing(self) -> Slot {
        self.next()
    }

    #[inline(always)]
    fn exit(self) -> Slot {
        self.0.integer
    }
}
