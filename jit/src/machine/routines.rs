//! What compiled code asks of the VM.

use std::sync::atomic::Ordering::Relaxed;

use runtime::prelude::*;
use smallvec::SmallVec;

use super::frames::Outcome;
use super::{Code, MAX_FRESH_SIZE, jni};
use crate::ir::Routine;

/// Runs a method that is not compiled, or whose code found the stack full, a poll raised or its countdown over.
pub(super) unsafe extern "C" fn call_out(method: MethodRef, m: &mut Mutator) -> Outcome {
    jni::install(method);
    let mut args = SmallVec::<[Slot; 8]>::new();
    args.extend(m.scratch[..method.argument_kinds().len()].iter().copied());
    if let Some(code) = Code::of(method).filter(|code| code.has_earned_more()) {
        crate::jit().improve(code);
    }
    if m.poll.load(Relaxed) != 0 {
        poll_with(m, method, &mut args);
    }
    // SAFETY: compiled code passed these arguments, and does not report them.
    unsafe {
        if m.has_native_stack() {
            m.invoke(method, args.as_mut_ptr())
        } else {
            m.invoke_past_limit(method, args.as_mut_ptr())
        }
    }
    .into()
}

#[cold]
fn poll_with(m: &mut Mutator, method: MethodRef, args: &mut [Slot]) {
    m.scope(|m| {
        let kinds = method.argument_kinds().iter();
        let values: Vec<Value> = kinds.zip(&*args).map(|(&kind, &arg)| Value::from_slot(m, kind, arg)).collect();
        m.safepoint();
        args.iter_mut().zip(values).for_each(|(arg, value)| *arg = value.to_slot(m));
    });
}

/// The method that the receiver has for an interface's method. This is a safepoint only if it throws.
pub(super) unsafe extern "C" fn select(resolved: MethodRef, m: &mut Mutator) -> Outcome {
    // SAFETY: the first argument of the call is its receiver.
    let class = unsafe { m.object_in(m.scratch[0]) }.expect("the receiver was checked for null").class();
    let selected = match class.interface_method(resolved) {
        Some(selected) => Ok(selected),
        None => m.select(class, &Call::virtual_of(resolved, resolved.class())),
    };
    selected.map(|method| method.address().into()).into()
}

pub(super) unsafe extern "C" fn run_routine(routine: Routine, m: &mut Mutator) -> Outcome {
    let [a, b] = [m.scratch[0] as u32, m.scratch[1] as u32];
    // SAFETY: each routine uses these only for arguments of that sort, and before any safepoint.
    let class = |address: u32| unsafe { Class::from_address(address) };
    let object = |bits: u32| ObjRef::from_raw(bits).expect("the object was checked for null");
    // SAFETY: as for `class`.
    let class_of = |bits: u32| class(unsafe { object(bits).shape_address() });
    match routine {
        Routine::NullPointer => catch(m, Mutator::throw_null_pointer),
        Routine::IndexOutOfBounds => catch(m, |m| m.throw_index(a as i32, b as i32)),
        Routine::ClassCast => catch(m, |m| m.throw_class_cast(class_of(a), class(b))),
        Routine::ArrayStore => catch(m, |m| m.throw_array_store(class_of(a))),
        Routine::DivisionByZero => catch(m, Mutator::throw_division_by_zero),
        Routine::NegativeSize => catch(m, |m| m.throw_new("java/lang/NegativeArraySizeException", a as i32)),
        Routine::Initialize => m.scope(|m| m.initialize(class(a))).map(|()| 0),
        Routine::NewObject => allocate(m, |m| m.new_object(class(a))),
        Routine::NewArray => allocate(m, |m| m.new_array(class(a), b as i32)),
        Routine::NewMultiArray => {
            let lengths: SmallVec<[i32; 4]> = m.scratch[2..][..b as usize].iter().map(|&it| it as i32).collect();
            allocate(m, |m| m.new_multi_array(class(a), &lengths))
        }
        Routine::Clone => allocate(m, |m| m.clone_object(m.root_raw(a).expect("the object was checked for null"))),
        Routine::TryNewObject | Routine::TryNewArray => {
            let is_array = routine == Routine::TryNewArray;
            let result =
                allocate(m, |m| if is_array { m.new_array(class(a), b as i32) } else { m.new_object(class(a)) });
            m.pending.set(None);
            result.or(Ok(0))
        }
        Routine::Throw => {
            m.pending.set(Some(object(a)));
            Err(Throw)
        }
        Routine::Poll => {
            m.safepoint();
            Ok(0)
        }
        Routine::MonitorEnter => {
            // SAFETY: the reference was read since the last safepoint.
            unsafe { m.monitor_enter(object(a)) };
            Ok(0)
        }
        // SAFETY: as above.
        Routine::MonitorExit => unsafe { m.monitor_exit(object(a)) }.map(|()| 0),
        Routine::MonitorWake => {
            // SAFETY: as above.
            unsafe { m.monitor_wake(object(a)) };
            Ok(0)
        }
        Routine::IsSubtype => Ok(class(a).is_subtype_of(class(b)).into()),
    }
    .into()
}

/// Gives the exception that `throw` throws.
fn catch(m: &mut Mutator, throw: impl FnOnce(&mut Mutator) -> Throw) -> Result<Slot> {
    throw(m);
    let exception = ObjRef::bits(m.pending.get());
    m.pending.set(None);
    Ok(exception.into())
}

/// Compiled code fills a small object in with no write barrier, and this one may be outside the young generation.
fn allocate(m: &mut Mutator, make: impl FnOnce(&mut Mutator) -> Result<Handle>) -> Result<Slot> {
    m.scope(|m| {
        let handle = make(m)?;
        let object = m.get(handle);
        // SAFETY: the range is within an object, which the cards cover.
        unsafe {
            let size = heap::object_size(object.address());
            heap::mark_cards(m.card_base, object.address() as usize, size.min(MAX_FRESH_SIZE));
        }
        Ok(object.raw().raw().into())
    })
}

pub extern "C" fn is_subtype(class: ClassRef, of: ClassRef) -> u32 {
    class.is_subtype_of(of).into()
}

pub extern "C" fn remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

/// `System.arraycopy`, for arguments that are known to be right.
pub const COPY_ARRAY: Leaf = copy_array;

unsafe extern "C" fn copy_array(
    m: &Mutator,
    source: Slot,
    from: Slot,
    target: Slot,
    to: Slot,
    length: Slot,
) -> LeafResult {
    // SAFETY: a leaf is given current references.
    let arrays = unsafe { m.object_in(source).zip(m.object_in(target)) };
    let done =
        arrays.is_some_and(|(source, target)| m.try_array_copy(source, from as i32, target, to as i32, length as i32));
    LeafResult { value: 0, done: done.into() }
}
