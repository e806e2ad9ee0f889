//! One entry into the interpreter, and how the runtime reads its frames.

use std::cell::Cell;
use std::ops::ControlFlow;

use classfile::Bci;
use loader::MethodRef;
use runtime::{Activation, ActivationKind, FrameState, FrameVisitor, Mutator, Result, Slot, Throw};

use crate::code::Code;
use crate::frame::{Frame, HEADER_SLOTS, Link, Pc};
use crate::isa::{Control, Instruction, Reg};
use crate::translate::UNUSED;
use crate::{Engine, exec, liveness, slow};

/// A run of interpreted frames. Its state is current only while a slow path runs.
#[repr(C)]
pub(crate) struct Run<'a> {
    activation: Activation,
    pub engine: &'a Engine,
    /// The newest frame, unless the outermost has been left.
    pub frame: Cell<Option<Frame>>,
    /// The start of the instruction that the newest frame is about to run, or the middle of the call that it is in.
    pub pc: Cell<Pc>,
    /// The integer accumulator.
    pub accumulator: Cell<Slot>,
    /// The instruction that leaves the interpreter.
    pub exit: Pc,
    /// An exception has left the outermost frame.
    pub threw: Cell<bool>,
    /// The limit of the Java stack, while a call that has passed it writes its arguments.
    pub lifted_limit: Cell<Option<*mut Slot>>,
    /// The method whose frame compiled loop code has taken over.
    pub handed_over: Cell<Option<MethodRef>>,
}

static KIND: ActivationKind = ActivationKind { frames, roots };

/// The link of an outermost frame.
const OUTERMOST: Link = Link { result: Reg(0), distance: 0 };

impl<'a> Run<'a> {
    /// The run that an activation is, if it is one.
    ///
    /// # Safety
    ///
    /// `activation` is in the chain of this thread or of a stopped one, and stays there during `'a`.
    #[inline(always)]
    pub unsafe fn of(activation: *const Activation) -> Option<&'a Run<'a>> {
        // SAFETY: this kind is given only to the activation at the start of a `Run`.
        unsafe { std::ptr::eq((*activation).kind, &KIND).then(|| &*activation.cast()) }
    }

    /// The runs among the thread's newest `count` activations.
    pub fn recent(&self, count: usize) -> impl Iterator<Item = &Run<'_>> {
        // SAFETY: older activations outlive this one.
        let chain = std::iter::successors(Some(&self.activation), |it| unsafe { it.previous.as_ref() });
        // SAFETY: as above.
        chain.take(count).filter_map(|activation| unsafe { Run::of(activation) })
    }

    /// The newest frame.
    #[inline]
    pub fn top(&self) -> Frame {
        self.frame.get().expect("a frame is running")
    }

    /// The instruction that the newest frame is about to run.
    #[inline]
    pub fn instruction(&self) -> Instruction<'static> {
        self.top().code().instruction(self.pc.get())
    }

    /// Makes `frame` the newest, and lets the runtime use the stack above it.
    #[inline]
    pub fn stop_at(&self, m: &mut Mutator, frame: Frame, pc: Pc) {
        self.frame.set(Some(frame));
        self.pc.set(pc);
        m.java_top = frame.slot(frame.code().registers.count.into());
    }

    /// Leaves the newest frame, whose registers stay in place. Its caller is then in the middle of its call.
    #[inline]
    pub fn pop(&self) -> Frame {
        let frame = self.top();
        let (caller, pc) = frame.caller().unzip();
        self.frame.set(caller);
        self.pc.set(pc.unwrap_or(self.exit));
        frame
    }

    fn walk(&self) -> impl Iterator<Item = (Frame, Pc)> {
        std::iter::successors(self.frame.get().map(|frame| (frame, self.pc.get())), |(frame, _)| frame.caller())
    }
}

unsafe fn frames(activation: *const Activation, visit: &mut FrameVisitor<'_>) -> ControlFlow<()> {
    // SAFETY: this kind is given only to the activation at the start of a `Run`.
    unsafe { &*activation.cast::<Run>() }.walk().try_for_each(|(frame, pc)| {
        frame.code().places(pc).try_for_each(|(method, bci)| visit(runtime::Frame { method, bci: bci.0 }))
    })
}

unsafe fn roots(activation: *mut Activation, visit: &mut dyn FnMut(*mut u32)) {
    // SAFETY: as in `frames`.
    for (frame, pc) in unsafe { &*activation.cast::<Run>() }.walk() {
        liveness::references(frame.code(), pc).iter().for_each(|register| visit(frame.slot(register.index()).cast()));
    }
}

/// Runs from `frame` at `pc` until the outermost frame, which returns to `exit`, is left. `first` goes before that.
#[inline(always)]
fn execute(
    engine: &Engine,
    m: &mut Mutator,
    frame: Frame,
    pc: Pc,
    exit: Pc,
    first: Option<slow::Path>,
) -> Result<Slot> {
    let run = Run {
        activation: Activation { previous: m.activation, kind: &KIND },
        engine,
        frame: Cell::new(Some(frame)),
        pc: Cell::new(pc),
        accumulator: Cell::new(0),
        exit,
        threw: Cell::new(false),
        lifted_limit: Cell::new(None),
        handed_over: Cell::new(None),
    };
    let top = m.java_top;
    m.activation = std::ptr::from_ref(&run).cast_mut().cast();
    // SAFETY: the frame is open and at `pc`, and the thread's newest activation is its run.
    let value = unsafe { exec::start(m, engine.table, frame, pc, first) };
    m.activation = run.activation.previous;
    m.java_top = top;
    if run.threw.get() { Err(Throw) } else { Ok(value) }
}

/// See [`runtime::Interpreter::run`].
pub(crate) unsafe fn call(engine: &Engine, m: &mut Mutator, method: MethodRef, args: *const Slot) -> Result<Slot> {
    let code = Code::of(m, method, engine.style)?;
    // SAFETY: the frame is checked and opened next.
    let frame = unsafe { Frame::above(m.java_top) };
    if !m.has_native_stack() || !frame.fits(code, m.java_limit) {
        // SAFETY: the caller's promise is the same, and only a native method changes its arguments.
        return unsafe { m.invoke_past_limit(method, args.cast_mut()) };
    }
    frame.open(OUTERMOST, code.exit(), code);
    for index in 0..code.registers.arguments {
        // SAFETY: the caller passes that many. The read is volatile so that this stays a loop: it is short.
        frame.set(Reg(index), unsafe { args.add(index.into()).read_volatile() });
    }
    if code.is_profiling() && code.count_call() {
        execute(engine, m, frame, code.outside(), code.exit(), Some(slow::enter))
    } else {
        execute(engine, m, frame, code.pc(0), code.exit(), None)
    }
}

/// See [`runtime::Interpreter::resume`].
pub(crate) unsafe fn resume(engine: &Engine, m: &mut Mutator, states: &[FrameState<'_>]) -> Result<Slot> {
    // SAFETY: the frame is checked and opened in the loop.
    let mut frame = unsafe { Frame::above(m.java_top) };
    let (mut link, mut exit, mut pc) = (OUTERMOST, None, None);
    let mut first = (!m.pending.is_null()).then_some(slow::rethrow as slow::Path);
    for (depth, state) in states.iter().enumerate() {
        let code = Code::of(m, state.method, engine.style)?.resumable(m)?;
        let exit = *exit.get_or_insert(code.exit());
        let next = frame.callee(link.distance);
        if !next.fits(code, m.limit_for_rebuilt_frames()) {
            release_locks(m, &states[depth..]);
            match pc {
                None => return Err(m.throw_stack_overflow()),
                Some(after_call) => pc = Some(Pc::offset(after_call, -4)),
            }
            first = Some(slow::stack_overflow);
            break;
        }
        frame = next;
        frame.open(link, pc.unwrap_or(exit), code);
        fill(frame, state);
        let start = code.entry_at(Bci(state.bci));
        pc = Some(start);
        if depth + 1 < states.len() {
            let mut call = code.instruction(start);
            while call.format().control != Control::Calls {
                call = code.instruction(code.pc(call.end()));
            }
            link = Link { result: call.register(0), distance: code.registers.count + HEADER_SLOTS as u16 };
            pc = Some(code.pc(call.end()));
        }
    }
    let (pc, exit) = pc.zip(exit).expect("there is a frame to resume");
    execute(engine, m, frame, pc, exit, first)
}

/// Releases the locks of synchronized methods whose frames cannot be rebuilt.
#[cold]
fn release_locks(m: &mut Mutator, states: &[FrameState<'_>]) {
    let held = states.iter().rev().filter(|state| state.method.is_synchronized());
    for lock in held.filter_map(|state| heap::ObjRef::from_raw(state.lock)) {
        // SAFETY: there has been no safepoint, and this is none, because the lock is held.
        let _ = unsafe { m.monitor_exit(lock) };
    }
}

fn fill(frame: Frame, state: &FrameState<'_>) {
    let code = frame.code();
    (0..code.registers.count).for_each(|register| frame.set(Reg(register), 0));
    let locals = code.locals().iter().copied().zip(state.locals).filter(|&(register, _)| register != UNUSED);
    let stack = (code.registers.stack..code.registers.count).map(Reg).zip(state.stack);
    locals.chain(stack).for_each(|(register, &value)| frame.set(register, value));
    if let Some(lock) = code.registers.lock() {
        frame.set(lock, state.lock.into());
    }
}
