//! What handlers leave to ordinary functions: everything that is rare, throws, or can reach a safepoint.
//!
//! While one runs, the [`Run`] says where the newest frame is, so the collector and stack traces can see it.

mod link;
mod promotion;
mod shortcuts;
mod tiering;

use classfile::Bci;
use heap::ObjRef;
use loader::{Class, ClassRef};
use runtime::{Handle, Mutator, Result, Slot, Throw};
use smallvec::SmallVec;

use crate::code::Code;
use crate::frame::{Frame, Pc};
use crate::isa::{Instruction, Opcode, Reg};
use crate::profile::Types;
use crate::run::Run;
pub(crate) use link::{link, select};
pub(crate) use promotion::{Cold, promote};
pub(crate) use tiering::{enter, loop_header, rejoin};

/// How to go on after a slow path.
pub(crate) enum Step {
    /// With the next instruction.
    Next,
    /// With the next instruction, after this one's result is written.
    Produce(Slot),
    /// With the same instruction.
    Again,
    /// With the same instruction, as if it had this opcode.
    As(Opcode),
    /// Here, in the newest frame, with the integer accumulator that a method starts with.
    Go(Pc),
    /// In the caller of this frame, which has been popped.
    Return(Frame, Slot),
}

/// A slow path. If it throws, the exception is thrown where the run then is.
pub(crate) type Path = fn(&mut Mutator, &Run<'_>) -> Result<Step>;

/// Takes a slow path, leaves the run at the instruction that comes next, and gives the opcode to run it with.
#[inline(never)]
pub(crate) fn take(m: &mut Mutator, run: &Run<'_>, mut path: Path) -> Opcode {
    if let Some(limit) = run.lifted_limit.get() {
        run.lifted_limit.set(None);
        m.java_limit = limit;
        if run.pc.get() == run.top().code().outside() {
            path = call_past_limit;
        }
    }
    let reload = || {
        // A collection may have changed the register that the accumulator repeats.
        let instruction = run.instruction();
        if let Some(operand) = instruction.accumulated() {
            run.accumulator.set(run.top().get(instruction.register(operand)));
        }
    };
    let next = || run.top().code().pc(run.instruction().end());
    let pc = match path(m, run) {
        Ok(Step::Next) => next(),
        Ok(Step::Produce(value)) => {
            run.top().set(run.instruction().register(0), value);
            run.accumulator.set(value);
            next()
        }
        Ok(Step::Again) => {
            reload();
            run.pc.get()
        }
        Ok(Step::As(opcode)) => {
            reload();
            return opcode;
        }
        Ok(Step::Go(pc)) => {
            run.accumulator.set(run.top().get(Reg(0)));
            pc
        }
        Ok(Step::Return(frame, value)) => {
            let (caller, result, resume) = frame.exit();
            caller.set(result, value);
            run.accumulator.set(value);
            resume
        }
        Err(Throw) => unwind(m, run),
    };
    run.pc.set(pc);
    pc.opcode()
}

/// Leaves frames until one catches the pending exception, and gives its handler.
fn unwind(m: &mut Mutator, run: &Run<'_>) -> Pc {
    while let Some(frame) = run.frame.get() {
        let (code, pc) = (frame.code(), run.pc.get());
        run.stop_at(m, frame, pc);
        if code.is_in_body(pc) {
            if !code.entries().is_empty()
                && let Some(handler) = m.find_handler(code.method(), code.bci(pc).0)
            {
                // A method can loop through its handlers alone.
                m.safepoint();
                frame.set(Reg(code.registers.stack), ObjRef::bits(m.pending.get()).into());
                m.pending.set(None);
                return code.entry_at(Bci(handler));
            }
            if let Some(lock) = code.registers.lock().and_then(|lock| reference(frame, lock)) {
                // SAFETY: the register is in every map of the body. A failure replaces the exception (JVMS 6.5).
                let _ = unsafe { m.monitor_exit(lock) };
            }
        }
        run.pop();
    }
    run.threw.set(true);
    run.exit
}

fn reference(frame: Frame, register: Reg) -> Option<ObjRef> {
    ObjRef::from_raw(frame.get(register) as u32)
}

/// The object that an operand of the current instruction holds. Null is an exception.
fn operand(m: &mut Mutator, run: &Run<'_>, index: usize) -> Result<ObjRef> {
    reference(run.top(), run.instruction().register(index)).ok_or_else(|| m.throw_null_pointer())
}

fn class_of_operand(m: &mut Mutator, run: &Run<'_>, index: usize) -> Result<ClassRef> {
    // SAFETY: the reference was just read from a live register.
    operand(m, run, index).map(|object| unsafe { m.object(object) }.class())
}

fn linked_class(instruction: Instruction<'_>) -> ClassRef {
    // SAFETY: the linker wrote the address of a class that this code's loader keeps alive.
    unsafe { Class::from_address(instruction.word(0)) }
}

pub(crate) fn poll(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    m.safepoint();
    Ok(Step::Go(run.pc.get()))
}

pub(crate) fn rethrow(_: &mut Mutator, _: &Run<'_>) -> Result<Step> {
    Err(Throw)
}

pub(crate) fn throw(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let exception = operand(m, run, 0)?;
    m.pending.set(Some(exception));
    Err(Throw)
}

pub(crate) fn null_pointer(m: &mut Mutator, _: &Run<'_>) -> Result<Step> {
    Err(m.throw_null_pointer())
}

pub(crate) fn division_by_zero(m: &mut Mutator, _: &Run<'_>) -> Result<Step> {
    Err(m.throw_division_by_zero())
}

/// A call has no room for its frame. It runs again with no limit and a poll raised, so that it writes its arguments
/// and then stops in [`take`], which puts the limit back.
pub(crate) fn lift_limit(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    run.lifted_limit.set(Some(std::mem::replace(&mut m.java_limit, usize::MAX as *mut _)));
    m.poll.store(1, std::sync::atomic::Ordering::Relaxed);
    Ok(Step::Again)
}

/// Lets the runtime decide between its reserve and a `StackOverflowError`.
fn call_past_limit(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    m.safepoint();
    let frame = run.pop();
    let method = frame.code().method();
    m.java_top = frame.slot(method.argument_kinds().len());
    // SAFETY: as in `call_outside`.
    unsafe { m.invoke_past_limit(method, frame.slot(0)) }.map(|value| Step::Return(frame, value))
}

pub(crate) fn stack_overflow(m: &mut Mutator, _: &Run<'_>) -> Result<Step> {
    Err(m.throw_stack_overflow())
}

pub(crate) fn invalid(m: &mut Mutator, _: &Run<'_>) -> Result<Step> {
    Err(m.throw_new("java/lang/VerifyError", "Control flow falls through code end"))
}

/// An array access whose array is null, or whose index is out of bounds.
pub(crate) fn bad_element(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let instruction = run.instruction();
    let first = usize::from(instruction.result().is_some());
    let array = operand(m, run, first)?;
    // SAFETY: the reference was just read from a live register.
    let length = unsafe { m.object(array) }.length();
    Err(m.throw_index(run.top().get(instruction.register(first + 1)) as i32, length))
}

pub(crate) fn array_store(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let stored = class_of_operand(m, run, 2)?;
    Err(m.throw_array_store(stored))
}

pub(crate) fn class_cast(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let class = class_of_operand(m, run, 1)?;
    Err(m.throw_class_cast(class, linked_class(run.instruction())))
}

/// Makes room in a type test's profile for what it has met.
pub(crate) fn profile_type(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let (frame, instruction) = (run.top(), run.instruction());
    let types = Types::attach(frame.code(), instruction.counter(0));
    // SAFETY: the register is live.
    if let Some(object) = unsafe { m.object_in(frame.get(instruction.register(1))) } {
        types.add(frame.code(), object.class());
    }
    Ok(Step::Again)
}

fn produce(m: &mut Mutator, make: impl FnOnce(&mut Mutator) -> Result<Handle>) -> Result<Step> {
    m.scope(|m| make(m).map(|object| Step::Produce(m.get(object).raw().raw().into())))
}

pub(crate) fn new_object(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    produce(m, |m| m.new_object(linked_class(run.instruction())))
}

pub(crate) fn new_array(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let instruction = run.instruction();
    produce(m, |m| m.new_array(linked_class(instruction), run.top().get(instruction.register(1)) as i32))
}

pub(crate) fn new_arrays(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let instruction = run.instruction();
    let registers = (instruction.operand(1)..).take(instruction.operand(2).into());
    let lengths: SmallVec<[i32; 4]> = registers.map(|register| run.top().get(Reg(register)) as i32).collect();
    produce(m, |m| m.new_multi_array(linked_class(instruction), &lengths))
}

pub(crate) fn lock(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let object = operand(m, run, 0)?;
    // SAFETY: the reference was just read from a live register.
    unsafe { m.monitor_enter(object) };
    Ok(Step::Next)
}

pub(crate) fn unlock(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let object = operand(m, run, 0)?;
    // SAFETY: the reference was just read from a live register.
    unsafe { m.monitor_exit(object) }.map(|()| Step::Next)
}

pub(crate) fn ret(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let address = run.top().get(run.instruction().register(0)) >> 32;
    // SAFETY: verified code returns only to an address that `jsr` made.
    run.pc.set(unsafe { Pc::new(address as u32) });
    poll(m, run)
}

/// Hands the call whose frame has just been opened to a native method or to compiled code.
pub(crate) fn call_outside(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let frame = run.pop();
    // SAFETY: the frame holds the arguments, lies below `java_top`, and is no longer reported.
    unsafe { m.invoke(frame.code().method(), frame.slot(0)) }.map(|value| Step::Return(frame, value))
}

/// Makes the frame of `invokeBasic` or a `linkTo` method that of its target.
pub(crate) fn redirect(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let frame = run.pop();
    // SAFETY: as in `call_outside`.
    let target = unsafe { m.handle_target(frame.code().method(), frame.slot(0)) }?;
    if target.is_abstract() {
        // SAFETY: as in `call_outside`. The library has checked the target's type against the call's.
        return unsafe { m.invoke(target, frame.slot(0)) }.map(|value| Step::Return(frame, value));
    }
    let code = Code::of(m, target, run.engine.style)?;
    if !frame.fits(code, m.java_limit) {
        return Err(m.throw_stack_overflow());
    }
    frame.set_code(code);
    run.stop_at(m, frame, code.outside());
    if code.is_profiling() && code.count_call() { enter(m, run) } else { Ok(Step::Go(code.entry())) }
}
