//! Calls from a method handle to a C function.

use runtime::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::places;
use super::registers::{self, Place, Registers};

/// What a `NativeEntryPoint` has for a stub.
struct Downcall {
    /// A place for each argument. One that is followed by `None` is an array or null, and the next an offset into it.
    arguments: Vec<Option<Place>>,
    results: Vec<Place>,
    stack_words: usize,
    /// False for a critical function, during which nothing may move.
    leaves_java: bool,
}

pub(super) fn make(m: &mut Mutator, args: Args) -> Result<Value> {
    let arguments = places(m, args.object(2))?;
    let results = places(m, args.object(3))?.into_iter().flatten().collect();
    let ends = arguments.iter().map(|place| if let Some(Place::Stack(offset)) = place { offset / 8 + 1 } else { 0 });
    let stack_words = ends.max().unwrap_or(0) as usize;
    let downcall = Downcall { arguments, results, stack_words, leaves_java: args.boolean(6) };
    Ok(Value::Long(Box::into_raw(Box::new(downcall)) as i64))
}

pub(super) fn free(_: &mut Mutator, args: Args) -> Result<Value> {
    // SAFETY: the library passes what `make` returned, once its entry point is unreachable.
    drop(unsafe { Box::from_raw(args.long(0) as *mut Downcall) });
    Ok(true.into())
}

/// `MethodHandle.linkToNative`, whose last argument is the entry point. The result has the bits of whatever type it is.
pub(super) fn call(m: &mut Mutator, args: Args) -> Result<Value> {
    let stub = known_field!(m, "jdk/internal/foreign/abi/NativeEntryPoint", "downcallStubAddress")?;
    let entry_point = crate::system::required(m, args, args.count() - 1)?;
    // SAFETY: the stub came from `make`, and the argument keeps its entry point reachable.
    let downcall = unsafe { &*(m.get(entry_point).get::<u64>(stub) as *const Downcall) };

    let mut registers = Registers::default();
    let mut stack: SmallVec<[u64; 8]> = smallvec![0; downcall.stack_words];
    let (mut target, mut buffer, mut state) = (0, 0, 0);
    for (index, &place) in downcall.arguments.iter().enumerate() {
        let Some(place) = place else { continue };
        let word = match downcall.arguments.get(index + 1) {
            Some(None) => {
                args.object(index).map_or(0, |array| m.get(array).address() as u64).wrapping_add(args.slot(index + 1))
            }
            _ => args.slot(index),
        };
        let destination = match place {
            Place::Target => &mut target,
            Place::ReturnBuffer => &mut buffer,
            Place::CapturedState => &mut state,
            Place::Stack(offset) => &mut stack[offset as usize / 8],
            _ => registers.at(place).expect("any other place is a register"),
        };
        *destination = word;
    }

    // SAFETY: whoever made the handle vouches for the function's signature, and the library for the two buffers.
    let mut run = || unsafe {
        registers::call(&mut registers, target, stack.as_ptr(), stack.len());
        if state != 0 {
            (state as *mut i32).write_unaligned(libc::__errno_location().read());
        }
    };
    if downcall.leaves_java {
        m.blocked(run)
    } else {
        run()
    }

    let mut word = 0;
    for &place in &downcall.results {
        word = registers.at(place).map_or(0, |register| *register);
        if buffer != 0 {
            // SAFETY: the library sizes the buffer for these places.
            unsafe { (buffer as *mut u64).write_unaligned(word) };
            buffer += place.buffer_size() as u64;
        }
    }
    Ok(Value::Long(word as i64))
}
