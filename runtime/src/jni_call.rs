//! Calling a native method's C function, by the System V x86-64 ABI.
//!
//! No code is generated. A C function ignores the argument registers and stack words that it does not declare, so
//! every one can be called through a signature that fills them all.

use std::ffi::c_void;
use std::mem::{MaybeUninit, transmute};

use loader::{Kind, MethodRef};

use crate::{Args, Handle, Mutator, Result, Slot, Throw};

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;
/// A method has at most 255 arguments (JVMS 4.3.3).
const MOST_STACK_WORDS: usize = 256;

/// The two registers in which a C function returns.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct ResultRegisters {
    /// For an integer or a pointer.
    pub integer: u64,
    /// For a `float`, in its low half, or a `double`.
    pub float: f64,
}

/// Passed by value, so the compiler copies it to where stack arguments go.
#[repr(C)]
struct Stack<const WORDS: usize>([MaybeUninit<u64>; WORDS]);

#[rustfmt::skip]
type Function<const WORDS: usize> = unsafe extern "C" fn(
    *mut Mutator, u64, u64, u64, u64, u64, f64, f64, f64, f64, f64, f64, f64, f64, Stack<WORDS>,
) -> ResultRegisters;

type IntegerFunction = unsafe extern "C" fn(*mut Mutator, u64, u64, u64, u64, u64) -> ResultRegisters;

/// An argument as C takes it: a reference is the address of its slot, or null.
#[inline(always)]
fn word(args: Args, index: usize, kind: Kind) -> u64 {
    match kind {
        Kind::Reference => args.object(index).map_or(0, |handle| handle.as_ptr() as u64),
        _ => args.slot(index),
    }
}

#[inline(always)]
fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::Float | Kind::Double)
}

/// A static method's class. C cannot delete it, since it is not a local reference.
#[inline(always)]
fn class_argument(method: MethodRef) -> u64 {
    method.class().mirror().as_ptr() as u64
}

impl Mutator {
    /// Calls a JNI function. The caller has made its frame and handle scope, and taken its lock.
    ///
    /// # Safety
    ///
    /// `function` implements `method`, and `args` are of the method's types.
    #[inline(always)]
    pub(crate) unsafe fn call_jni(&mut self, method: MethodRef, function: *const c_void, args: Args) -> Result<Slot> {
        let (kinds, result_kind, frames) = (method.argument_kinds(), method.return_kind(), self.jni_frames);
        let mut has_floats = false;
        let mut next = |index: usize| {
            kinds.get(index).map_or(0, |&kind| {
                has_floats |= is_float(kind);
                word(args, index, kind)
            })
        };
        let [a, b, c, d, e] = match method.is_static() {
            true => [class_argument(method), next(0), next(1), next(2), next(3)],
            false => [next(0), next(1), next(2), next(3), next(4)],
        };
        // SAFETY: the caller's promise; each argument is where the ABI puts it for the function's real signature.
        let result = unsafe {
            if !has_floats && kinds.len() + usize::from(method.is_static()) < INTEGER_REGISTERS {
                self.enter_native();
                transmute::<*const c_void, IntegerFunction>(function)(self, a, b, c, d, e)
            } else if kinds.len() <= 10 {
                self.call_widely::<6>(method, function, args)
            } else {
                self.call_widely::<MOST_STACK_WORDS>(method, function, args)
            }
        };
        self.leave_native();
        self.jni_frames = frames;
        if !self.pending.is_null() {
            return Err(Throw);
        }
        let bits = result.integer;
        if matches!(result_kind, Kind::Int | Kind::Long | Kind::Void) {
            return Ok(bits);
        }
        Ok(match result_kind {
            Kind::Boolean => Slot::from(bits as u8 != 0),
            Kind::Byte => bits as i8 as Slot,
            Kind::Char => bits as u16 as Slot,
            Kind::Short => bits as i16 as Slot,
            Kind::Reference => {
                // SAFETY: C returns null or a valid reference.
                unsafe { Handle::from_slot(bits as *mut u32) }.map_or(0, |it| self.get(it).raw().raw().into())
            }
            _ => result.float.to_bits(),
        })
    }

    /// Enters native code and calls a function whose arguments do not all go in integer registers.
    #[inline(never)]
    unsafe fn call_widely<const WORDS: usize>(
        &mut self,
        method: MethodRef,
        function: *const c_void,
        args: Args,
    ) -> ResultRegisters {
        let (mut integers, mut integer_count) =
            ([class_argument(method); INTEGER_REGISTERS - 1], usize::from(method.is_static()));
        let (mut floats, mut float_count) = ([0.0; FLOAT_REGISTERS], 0);
        let (mut stack, mut stack_count) = (Stack([MaybeUninit::uninit(); WORDS]), 0);
        for (index, &kind) in method.argument_kinds().iter().enumerate() {
            let word = word(args, index, kind);
            if is_float(kind) && float_count < floats.len() {
                floats[float_count] = f64::from_bits(word);
                float_count += 1;
            } else if !is_float(kind) && integer_count < integers.len() {
                integers[integer_count] = word;
                integer_count += 1;
            } else {
                stack.0[stack_count].write(word);
                stack_count += 1;
            }
        }
        let ([a, b, c, d, e], [s, t, u, v, w, x, y, z]) = (integers, floats);
        self.enter_native();
        // SAFETY: as in `call_jni`.
        unsafe {
            transmute::<*const c_void, Function<WORDS>>(function)(self, a, b, c, d, e, s, t, u, v, w, x, y, z, stack)
        }
    }
}
