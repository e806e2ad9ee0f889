//! Calls from C to a method handle.

use std::cell::Cell;

use runtime::prelude::*;
use smallvec::SmallVec;

use super::registers::{Place, Registers};
use super::{places, thunks};
use crate::jni;
use crate::system::required;

pub(super) struct Upcall {
    /// Takes a primitive for each of `arguments`.
    target: Global,
    arguments: Vec<Place>,
    results: Vec<Place>,
}

pub(super) fn make(m: &mut Mutator, args: Args) -> Result<Value> {
    const CONVENTION: &str = "jdk/internal/foreign/abi/UpcallLinker$CallRegs";
    let (target, convention) = (required(m, args, 0)?, required(m, args, 2)?);
    let [arguments, results] = [known_field!(m, CONVENTION, "argRegs")?, known_field!(m, CONVENTION, "retRegs")?]
        .map(|field| places(m, m.field(convention, field)).map(|places| places.into_iter().flatten().collect()));
    let upcall = Box::new(Upcall { target: Global::new(m.get(target)), arguments: arguments?, results: results? });
    // The library takes zero to mean that there was no memory.
    let Some(thunk) = thunks::allocate(&raw const *upcall as usize) else { return Ok(Value::Long(0)) };
    std::mem::forget(upcall);
    Ok(Value::Long(thunk as i64))
}

pub(super) fn free(_: &mut Mutator, args: Args) -> Result<Value> {
    // SAFETY: the library passes what `make` returned, once, when its arena closes.
    drop(unsafe { Box::from_raw(thunks::free(args.long(0) as usize) as *mut Upcall) });
    Ok(true.into())
}

/// Detaches a thread that an upcall attached, when it ends.
struct Attachment(Cell<bool>);

impl Drop for Attachment {
    fn drop(&mut self) {
        if self.0.get() {
            // SAFETY: the thread is ending, so it has no more use for its mutator.
            unsafe { jni::detach_this_thread() };
        }
    }
}

thread_local! {
    static ATTACHMENT: Attachment = const { Attachment(Cell::new(false)) };
}

/// # Safety
/// C has called `upcall`'s thunk with these registers and stack arguments.
pub(super) unsafe extern "C" fn run(upcall: *const Upcall, registers: &mut Registers, stack: *const u64) {
    if Mutator::current().is_null() {
        if !jni::attach_this_thread(None, None, true) {
            fail("its thread could not be attached");
        }
        // A thread that is already ending stays attached, as a daemon.
        let _ = ATTACHMENT.try_with(|attachment| attachment.0.set(true));
    }
    // SAFETY: the thread is attached, and is in C. The stub is not freed before it is called.
    unsafe {
        jni::access(Mutator::current(), |m| {
            if m.scope(|m| call(m, &*upcall, registers, stack)).is_err() {
                fail(&m.read_root(&m.pending).map(Ref::describe_exception).unwrap_or_default());
            }
        });
    }
}

/// Nothing can be thrown through C, and no result would be right.
fn fail(reason: &str) -> ! {
    eprintln!("rjvm: a call from native code into Java failed: {reason}");
    std::process::abort()
}

unsafe fn call(m: &mut Mutator, upcall: &Upcall, registers: &mut Registers, stack: *const u64) -> Result<()> {
    let method = entry_of(m, upcall.target.handle())?;
    let mut buffer = [0_u64; 4];
    let mut slots: SmallVec<[Slot; 8]> = SmallVec::new();
    slots.push(m.get(upcall.target.handle()).raw().raw().into());
    for &place in &upcall.arguments {
        slots.push(match place {
            // SAFETY: C has passed the function's arguments.
            Place::Stack(offset) => unsafe { stack.byte_add(offset as usize).read_unaligned() },
            Place::ReturnBuffer => buffer.as_mut_ptr() as Slot,
            _ => registers.at(place).map_or(0, |register| *register),
        });
    }
    // The target may close the stub's arena.
    let results: SmallVec<[Place; 2]> = SmallVec::from_slice(&upcall.results);
    // SAFETY: the handle's form takes the handle and then these primitives.
    let result = unsafe { m.invoke(method, slots.as_mut_ptr()) }?;
    let mut next = 0;
    for &place in &results {
        if let Some(register) = registers.at(place) {
            *register = if results.len() == 1 { result } else { buffer[next] };
        }
        next += place.buffer_size() / size_of::<u64>();
    }
    Ok(())
}

/// The method that `invokeBasic` runs for a handle.
fn entry_of(m: &mut Mutator, handle: Handle) -> Result<MethodRef> {
    let form = known_field!(m, "java/lang/invoke/MethodHandle", "form")?;
    let entry = known_field!(m, "java/lang/invoke/LambdaForm", "vmentry")?;
    let target = known_field!(m, "java/lang/invoke/MemberName", "vm_target")?;
    let member = m.get(handle).object(form).and_then(|form| form.object(entry)).expect("a handle's form is prepared");
    // SAFETY: a form's entry is a resolved method.
    Ok(unsafe { Method::from_address(member.get(target)) })
}
