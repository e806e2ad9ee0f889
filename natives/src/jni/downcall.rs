//! Calling a native method's C function, by the System V x86-64 ABI.
//!
//! No code is generated. A C function ignores the argument registers and stack words that it does not declare, so
//! every one can be called through a signature that fills them all.

use std::ffi::c_void;
use std::mem::{MaybeUninit, transmute};

use runtime::prelude::*;

use super::references::OPEN_FRAMES;
use super::{Object, Registers};

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;
/// Stack words for the usual function. A method has at most 255 arguments (JVMS 4.3.3).
const FEW: usize = 6;
const MANY: usize = 256;

/// Passed by value, so the compiler copies it to where stack arguments go.
#[repr(C)]
struct Stack<const WORDS: usize>([MaybeUninit<u64>; WORDS]);

type Function<const WORDS: usize> = unsafe extern "C" fn(
    u64,
    u64,
    u64,
    u64,
    u64,
    u64,
    f64,
    f64,
    f64,
    f64,
    f64,
    f64,
    f64,
    f64,
    Stack<WORDS>,
) -> Registers;

/// # Safety
/// `function` must implement `method`, and `args` must be arguments for it.
#[inline]
pub(crate) unsafe fn call_function(
    m: &mut Mutator,
    method: MethodRef,
    function: *const c_void,
    args: Args,
) -> Result<Slot> {
    // SAFETY: the caller's obligation. The environment and the class take two registers.
    let result = unsafe {
        if method.argument_kinds().len() <= INTEGER_REGISTERS - 2 + FEW {
            call::<FEW>(m, method, function, args)
        } else {
            call::<MANY>(m, method, function, args)
        }
    };
    if m.pending.get().is_some() {
        return Err(Throw);
    }
    let bits = result.integer;
    Ok(match method.return_kind() {
        Kind::Void => 0,
        Kind::Boolean => Slot::from(bits as u8 != 0),
        Kind::Byte => bits as i8 as Slot,
        Kind::Char => bits as u16 as Slot,
        Kind::Short => bits as i16 as Slot,
        Kind::Int | Kind::Long => bits,
        Kind::Float | Kind::Double => result.float.to_bits(),
        Kind::Reference => Object(bits as *mut u32).get(m).map_or(0, |object| object.raw().raw().into()),
    })
}

/// Not inlined, so that only the rare call pays for a large frame.
#[inline(never)]
unsafe fn call<const WORDS: usize>(
    m: &mut Mutator,
    method: MethodRef,
    function: *const c_void,
    args: Args,
) -> Registers {
    let (mut integers, mut integer_count) = ([0; INTEGER_REGISTERS], 1);
    let (mut floats, mut float_count) = ([0.0; FLOAT_REGISTERS], 0);
    let (mut stack, mut stack_count) = (Stack([MaybeUninit::uninit(); WORDS]), 0);
    if method.is_static() {
        // A local reference of its own, since C may delete it.
        integers[1] = Object::from(m.root_raw(ObjRef::bits(method.class().mirror().get()))).0 as u64;
        integer_count = 2;
    }
    for (index, &kind) in method.argument_kinds().iter().enumerate() {
        let word = if kind == Kind::Reference { Object::from(args.object(index)).0 as u64 } else { args.slot(index) };
        let is_float = matches!(kind, Kind::Float | Kind::Double);
        if is_float && float_count < FLOAT_REGISTERS {
            floats[float_count] = f64::from_bits(word);
            float_count += 1;
        } else if !is_float && integer_count < INTEGER_REGISTERS {
            integers[integer_count] = word;
            integer_count += 1;
        } else {
            stack.0[stack_count].write(word);
            stack_count += 1;
        }
    }
    let ([_, b, c, d, e, f], [s, t, u, v, w, x, y, z]) = (integers, floats);
    let frames = OPEN_FRAMES.get();
    m.enter_native();
    // SAFETY: each argument is where the ABI puts it for the function's real signature.
    let result = unsafe {
        transmute::<*const c_void, Function<WORDS>>(function)(
            &raw mut *m as u64,
            b,
            c,
            d,
            e,
            f,
            s,
            t,
            u,
            v,
            w,
            x,
            y,
            z,
            stack,
        )
    };
    m.leave_native();
    OPEN_FRAMES.set(frames);
    result
}
