//! Entering compiled code, and walking and unwinding its frames.

use std::ops::ControlFlow;

use runtime::FrameVisitor;
use runtime::prelude::{Activation, ActivationKind, MethodRef, Mutator, Result, Slot, Throw};

use super::{CallSite, Code, Space, x86_64};

/// The compiled frames above one entry from the VM.
#[repr(C)]
pub(super) struct Run {
    activation: Activation,
    /// The frame of the stub through which compiled code last called the VM.
    pub(super) last_frame: *const Link,
}

/// What a frame pointer points at.
#[repr(C)]
pub(super) struct Link {
    caller: *const Link,
    return_address: usize,
}

/// A result, in two registers.
#[repr(C)]
pub(super) struct Outcome {
    value: Slot,
    threw: u64,
}

impl From<Result<Slot>> for Outcome {
    #[inline(always)]
    fn from(result: Result<Slot>) -> Outcome {
        Outcome { value: result.unwrap_or(0), threw: result.is_err().into() }
    }
}

pub(super) struct CompiledFrame {
    pointer: *const Link,
    pub(super) code: &'static Code,
    pub(super) return_address: usize,
}

impl CompiledFrame {
    pub(super) fn below(&self, distance: u32) -> *mut u32 {
        self.pointer.wrapping_byte_sub(distance as usize).cast::<u32>().cast_mut()
    }

    pub(super) fn slot(&self, index: u16) -> *mut u32 {
        self.below(self.code.tables.saved_area).wrapping_add(index.into())
    }

    fn site(&self) -> &'static CallSite {
        self.code.site(self.return_address)
    }
}

/// The frames of a run, newest first. Once they are used up, it is at the link to the frame of [`x86_64::enter`].
pub(super) struct Walk(*const Link);

impl Walk {
    /// # Safety
    ///
    /// `activation` is a [`Run`] that is in a call of the VM, and stays so.
    pub(super) unsafe fn new(activation: *const Activation) -> Walk {
        // SAFETY: by the caller's promise.
        Walk(unsafe { (*activation.cast::<Run>()).last_frame })
    }
}

impl Iterator for Walk {
    type Item = CompiledFrame;

    #[inline]
    fn next(&mut self) -> Option<CompiledFrame> {
        // SAFETY: the walk starts at a stub's frame, and moves only to compiled frames, all of which keep their links.
        let link = unsafe { &*self.0 };
        let code = Space::find(link.return_address)?;
        self.0 = link.caller;
        Some(CompiledFrame { pointer: link.caller, code, return_address: link.return_address })
    }
}

static KIND: ActivationKind = ActivationKind { frames, roots };

unsafe fn frames(activation: *const Activation, visit: &mut FrameVisitor<'_>) -> ControlFlow<()> {
    // SAFETY: only a `Run` has this kind, and the VM looks at a thread only while that is in a call of it.
    unsafe { Walk::new(activation) }
        .try_for_each(|frame| frame.code.tables.frames(frame.site()).try_for_each(&mut *visit))
}

unsafe fn roots(activation: *mut Activation, visit: &mut dyn FnMut(*mut u32)) {
    // SAFETY: as in `frames`.
    for frame in unsafe { Walk::new(activation) } {
        frame.code.tables.live_slots(frame.site()).iter().for_each(|&slot| visit(frame.slot(slot)));
    }
}

/// The code of each frame of an activation, if that is compiled code's. Its thread must be stopped.
pub fn codes_in(activation: &Activation) -> impl Iterator<Item = &'static Code> {
    // SAFETY: as in `frames`.
    let walk = std::ptr::eq(activation.kind, &KIND).then(|| unsafe { Walk::new(activation) });
    walk.into_iter().flatten().map(|frame| frame.code)
}

/// See [`runtime::Compiler::stop_at_fault`].
///
/// # Safety
///
/// As there.
pub unsafe fn stop_at_fault(m: &mut Mutator, address: usize, frame_pointer: usize) -> Option<MethodRef> {
    let code = Space::find(address + 1)?;
    // SAFETY: while compiled code runs, the newest activation is its run.
    unsafe { (*m.activation.cast::<Run>()).last_frame = frame_pointer as *const Link };
    Some(code.unit.method)
}

/// Runs compiled code.
///
/// # Safety
///
/// The thread's scratch area holds the arguments that the code at `entry` takes.
#[inline(always)]
pub unsafe fn run(m: &mut Mutator, method: MethodRef, entry: usize) -> Result<Slot> {
    let activation = Activation { previous: m.activation, kind: &KIND };
    let mut run = Run { activation, last_frame: std::ptr::null() };
    m.activation = (&raw mut run).cast();
    // SAFETY: the run has just been linked, and the rest is the caller's promise.
    let outcome = unsafe { x86_64::enter(method, m, entry) };
    m.activation = run.activation.previous;
    if outcome.threw == 0 { Ok(outcome.value) } else { Err(Throw) }
}

#[repr(C)]
pub(super) struct Landing {
    /// Zero if the exception leaves the run.
    handler: usize,
    frame: *const Link,
}

/// Where the pending exception goes. A handler's stack pointer is left in the first scratch entry.
pub(super) unsafe extern "C" fn find_handler(m: &mut Mutator) -> Landing {
    // SAFETY: a stub of the newest run calls this.
    let mut walk = unsafe { Walk::new(m.activation) };
    match walk.by_ref().map(|frame| (frame.site(), frame)).find(|(site, _)| site.handler_offset != 0) {
        Some((site, CompiledFrame { pointer, code, .. })) => {
            m.scratch[0] = pointer as u64 - u64::from(code.tables.frame_size);
            Landing { handler: code.start + site.handler_offset as usize, frame: pointer }
        }
        // SAFETY: the walk has stopped at a valid link.
        None => Landing { handler: 0, frame: unsafe { (*walk.0).caller } },
    }
}
