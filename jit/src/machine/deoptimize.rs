//! Leaving compiled code: rebuilds the interpreter's frames, and the objects that the compiler did without.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use heap::REFERENCE_SHIFT;
use runtime::prelude::*;
use smallvec::SmallVec;

use super::frames::{CompiledFrame, Outcome, Walk};
use super::{Exit, GUARD_ENTRY, KEPT_REGISTERS, Location};

/// With `--stress=deopt`, how many more guards pass before one fails. Threads race on it, which adds to the chance.
pub static STRESS_COUNTDOWN: AtomicI32 = AtomicI32::new(100);

/// A value that stays valid while objects are allocated.
#[derive(Clone, Copy)]
enum Kept {
    Bits(Slot),
    Object(Option<Handle>),
    Virtual(u16),
}

/// Runs the rest of the newest compiled frame in the interpreter, and sets `registers` as its return would.
///
/// # Safety
///
/// That frame has just taken an exit.
pub(super) unsafe extern "C" fn deoptimize(registers: &mut [u64; KEPT_REGISTERS.len()], m: &mut Mutator) -> Outcome {
    // SAFETY: the frame's run is the newest activation.
    let frame = unsafe { Walk::new(m.activation) }.next().expect("compiled code called");
    for (register, &distance) in registers.iter_mut().zip(&frame.code.tables.kept_registers).filter(|it| *it.1 != 0) {
        // SAFETY: the frame's prologue saved the register there.
        *register = unsafe { frame.below(distance.into()).cast::<u64>().read() };
    }
    // SAFETY: the caller's promise is the same.
    unsafe { resume(m, &frame) }.into()
}

unsafe fn resume(m: &mut Mutator, frame: &CompiledFrame) -> Result<Slot> {
    let (code, guards) = (frame.code, &frame.code.tables.guards);
    let own = guards.iter().find(|guard| code.start + guard.return_offset as usize == frame.return_address);
    let guard = own.unwrap_or_else(|| &guards[m.scratch[GUARD_ENTRY] as u32 as usize]);
    let exit = &code.tables.exits[guard.exit as usize];
    if guard.trap.is_some() {
        crate::jit().guard_failed(code, guard);
    } else {
        restart_countdown();
    }
    let values = m.scope(|m| {
        // SAFETY: the locations are those of the exit that was taken.
        let kept: Vec<Kept> = exit.locations.iter().map(|&location| unsafe { read(m, frame, location) }).collect();
        materialize(m, exit, &kept)
    })?;

    let (mut frames, mut rest) = (SmallVec::<[FrameState<'_>; 8]>::new(), &values[..]);
    for frame in &exit.frames {
        let (own, lock) = (&rest[..frame.values as usize - 1], rest[frame.values as usize - 1] as u32);
        let (locals, stack) = own.split_at(frame.locals.into());
        frames.push(FrameState { method: frame.method, bci: frame.bci, locals, stack, lock });
        rest = &rest[frame.values as usize..];
    }
    frames.reverse();
    m.pending.set(ObjRef::from_raw(rest[0] as u32));
    // SAFETY: the compiler took each state from its method's bytecode.
    unsafe { vm().interpreter().resume(m, &frames) }
}

/// Short and long waits are both likely, so that guards fail often and loops still make progress.
fn restart_countdown() {
    static SEED: AtomicI32 = AtomicI32::new(1);
    let random = SEED.load(Relaxed).wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    SEED.store(random, Relaxed);
    STRESS_COUNTDOWN.store((random as u32 >> (15 + (random >> 8 & 15))) as i32, Relaxed);
}

unsafe fn read(m: &Mutator, frame: &CompiledFrame, location: Location) -> Kept {
    let constant = |index: u16| frame.code.tables.constants[usize::from(index)];
    let scratch = |index: u16| m.scratch[usize::from(index)];
    let reference = match location {
        Location::Small(value) => return Kept::Bits(value as Slot),
        Location::Constant(index) => return Kept::Bits(constant(index)),
        Location::Number(index) => return Kept::Bits(scratch(index)),
        Location::Virtual(index) => return Kept::Virtual(index),
        Location::Narrow(index) => scratch(index) as u32,
        Location::Address(index) => (scratch(index) >> REFERENCE_SHIFT) as u32,
        // SAFETY: the code keeps its roots' loaders alive.
        Location::Root(index) => unsafe { (constant(index) as *const u32).read() },
        // SAFETY: the frame is still in place.
        Location::Saved(index) => unsafe { frame.slot(index).read() },
    };
    Kept::Object(m.root_raw(reference))
}

/// Makes the exit's objects, and gives the values of all its locations.
fn materialize(m: &mut Mutator, exit: &Exit, kept: &[Kept]) -> Result<Vec<Slot>> {
    let mut objects = Vec::with_capacity(exit.objects.len());
    for object in &exit.objects {
        let is_array = object.class.is_array();
        let made = if is_array { m.new_array(object.class, object.length as i32) } else { m.new_object(object.class) }?;
        (0..object.locks).for_each(|_| m.lock(made));
        objects.push(made);
    }
    let values: Vec<Slot> = (kept.iter())
        .map(|&value| match value {
            Kept::Bits(bits) => bits,
            Kept::Object(handle) => Value::Object(handle).to_slot(m),
            Kept::Virtual(index) => Value::from(objects[usize::from(index)]).to_slot(m),
        })
        .collect();
    let fields =
        exit.objects.iter().zip(&objects).flat_map(|(object, &made)| object.fields.iter().map(move |&it| (made, it)));
    let first = values.len() - fields.clone().count();
    for ((object, (offset, kind)), &value) in fields.zip(&values[first..]) {
        let object = m.get(object);
        match (kind, kind.size()) {
            // SAFETY: the reference was read since the last safepoint.
            (Kind::Reference, _) => object.set_object(offset, unsafe { m.object_in(value) }),
            (_, 1) => object.set(offset, value as u8),
            (_, 2) => object.set(offset, value as u16),
            (_, 4) => object.set(offset, value as u32),
            _ => object.set(offset, value),
        }
    }
    Ok(values)
}
