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

/// A leaf that copies between arrays whose elements are known to fit. It takes each array with a byte offset in it,
/// and then the number of bytes.
pub fn element_copier(of_references: bool) -> Leaf {
    if of_references { copy_elements::<true> } else { copy_elements::<false> }
}

unsafe extern "C" fn copy_elements<const MARKS_CARDS: bool>(
    m: &Mutator,
    source: Slot,
    from: Slot,
    target: Slot,
    to: Slot,
    bytes: Slot,
) -> LeafResult {
    // SAFETY: a leaf is given current references, and compiled code has checked them for null and both ranges.
    unsafe {
        let place = |array: Slot, offset: Slot| m.object_in(array).unwrap_unchecked().address().add(offset as usize);
        let (source, target, bytes) = (place(source, from), place(target, to), bytes as usize);
        if MARKS_CARDS {
            heap::mark_cards(m.card_base, target as usize, bytes);
        }
        match bytes {
            0 => {}
            1 => copy_ends::<u8>(source, target, bytes),
            2..4 => copy_ends::<u16>(source, target, bytes),
            4..8 => copy_ends::<u32>(source, target, bytes),
            8..=16 => copy_ends::<u64>(source, target, bytes),
            _ => std::ptr::copy(source, target, bytes),
        }
    }
    LeafResult { value: 0, done: 1 }
}

/// Copies the first and the last `T` of a range, which is all of one that is at most twice as long.
///
/// # Safety
///
/// Both ranges are valid, and hold at least one `T`.
#[inline(always)]
unsafe fn copy_ends<T>(source: *const u8, target: *mut u8, bytes: usize) {
    let ends = [0, bytes - size_of::<T>()];
    // SAFETY: by the caller's promise. Both are read first, since the ranges may overlap.
    unsafe {
        let values = ends.map(|end| source.add(end).cast::<T>().read_unaligned());
        ends.into_iter().zip(values).for_each(|(end, value)| target.add(end).cast::<T>().write_unaligned(value));
    }
}
