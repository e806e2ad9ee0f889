//! A thread's stacks, their limits, and the walk over its frames.
//!
//! Interpreted frames are on a Java stack; compiled and native frames are on the OS stack. Each engine keeps its own
//! frame format, and describes each run of its frames with an [`Activation`].

use std::io;
use std::mem::MaybeUninit;
use std::ops::ControlFlow;

use loader::MethodRef;
use memmap2::{MmapOptions, MmapRaw};

use crate::handle::Locals;
use crate::{Mutator, Slot};

/// What C code, and the VM's own Rust code, may use of the OS stack without a check.
const NATIVE_HEADROOM: usize = 96 << 10;
/// What each stack keeps back for constructing a `StackOverflowError`.
const RESERVE: usize = 64 << 10;
/// What the Java stack always has past its limit, for the arguments of a call that does not fit.
const ARGUMENT_ROOM: usize = 4 << 10;
const MINIMUM_SIZE: usize = 64 << 10;
const MAXIMUM_SIZE: usize = 1 << 30;

/// The size of OS stack that goes with a Java stack of `java_size` bytes.
pub(crate) fn native_size(java_size: usize) -> usize {
    2 * java_size.clamp(MINIMUM_SIZE, MAXIMUM_SIZE) + RESERVE + NATIVE_HEADROOM
}

/// The lowest address that Java code may use on the calling thread's OS stack.
pub(crate) fn native_limit_of_this_thread() -> usize {
    let mut attributes = MaybeUninit::uninit();
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only after `pthread_getattr_np` has filled them, and are destroyed once.
    unsafe {
        assert_eq!(libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()), 0, "the stack's bounds");
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    native_limit_above(low as usize)
}

/// The lowest address that Java code may use on an OS stack that ends at `low`.
pub(crate) fn native_limit_above(low: usize) -> usize {
    low + RESERVE + NATIVE_HEADROOM
}

/// The memory that a Java stack of `java_size` bytes needs.
pub(crate) fn java_extent(java_size: usize) -> usize {
    java_size.clamp(MINIMUM_SIZE, MAXIMUM_SIZE).next_multiple_of(4096) + RESERVE
}

/// The memory of a Java stack and its local handles.
pub(crate) struct Stack {
    /// A continuation's belongs to the pool instead.
    _memory: Option<MmapRaw>,
    base: *mut u8,
    java_size: usize,
    pub(crate) locals: Locals,
    /// Whether the limits have been moved into the reserves.
    in_reserve: bool,
}

// SAFETY: its pointers lead only into memory that moves with it.
unsafe impl Send for Stack {}

impl Stack {
    pub(crate) fn new(java_size: usize) -> io::Result<Stack> {
        let length = java_extent(java_size) + Locals::CAPACITY * size_of::<u32>();
        let memory = MmapRaw::from(MmapOptions::new().len(length).no_reserve_swap().map_anon()?);
        let base = memory.as_mut_ptr();
        // SAFETY: the mapping has room for the handles after the Java stack, and lives as long as they do.
        let stack = unsafe { Stack::within(base, java_size, Locals::new(base.add(java_extent(java_size)).cast())) };
        Ok(Stack { _memory: Some(memory), ..stack })
    }

    /// # Safety
    ///
    /// `base` points to `java_extent(java_size)` bytes that outlive the value.
    pub(crate) unsafe fn within(base: *mut u8, java_size: usize, locals: Locals) -> Stack {
        Stack { _memory: None, base, java_size: java_extent(java_size) - RESERVE, locals, in_reserve: false }
    }

    pub(crate) fn java_base(&self) -> *mut Slot {
        self.base.cast()
    }

    pub(crate) fn java_limit(&self) -> *mut Slot {
        self.java_base().wrapping_byte_add(self.java_size)
    }
}

/// One method's activation, as a stack trace shows it.
#[derive(Clone, Copy)]
pub struct Frame {
    /// The method.
    pub method: MethodRef,
    /// The offset of its current instruction; 0 in a native method.
    pub bci: u16,
}

/// Receives frames, newest first, until it breaks.
pub type FrameVisitor<'a> = dyn FnMut(Frame) -> ControlFlow<()> + 'a;

/// The first field of an engine's record of one run of its frames. The records are on the OS stack, and are linked
/// from [`Mutator::activation`].
#[repr(C)]
pub struct Activation {
    /// The next older run.
    pub previous: *mut Activation,
    /// How to read this one.
    pub kind: &'static ActivationKind,
}

/// How to read one engine's frames. Another thread may do so while their own is stopped.
pub struct ActivationKind {
    /// Reports the frames, inlined ones included, newest first.
    pub frames: unsafe fn(*const Activation, &mut FrameVisitor<'_>) -> ControlFlow<()>,
    /// Reports each slot that holds a live reference, once.
    pub roots: unsafe fn(*mut Activation, &mut dyn FnMut(*mut u32)),
}

impl Activation {
    /// Reports the frames of a chain of activations.
    ///
    /// # Safety
    ///
    /// `newest` is null or starts the chain of a stack that is not running.
    pub unsafe fn for_each_frame(newest: *const Activation, visit: &mut FrameVisitor<'_>) -> ControlFlow<()> {
        let mut activation = newest;
        while !activation.is_null() {
            // SAFETY: each record of the chain is in place, and of the kind that it names.
            unsafe {
                ((*activation).kind.frames)(activation, visit)?;
                activation = (*activation).previous;
            }
        }
        ControlFlow::Continue(())
    }

    /// Reports the references in a chain of activations.
    ///
    /// # Safety
    ///
    /// As for [`Activation::for_each_frame`].
    pub unsafe fn for_each_root(newest: *mut Activation, visit: &mut dyn FnMut(*mut u32)) {
        let mut activation = newest;
        while !activation.is_null() {
            // SAFETY: each record of the chain is in place, and of the kind that it names.
            unsafe {
                ((*activation).kind.roots)(activation, visit);
                activation = (*activation).previous;
            }
        }
    }
}

impl Mutator {
    /// Reports the thread's frames, newest first, until `visit` breaks.
    pub fn frames(&self, visit: &mut FrameVisitor<'_>) {
        // SAFETY: a shared reference to a mutator is had only by its own thread, or while that is stopped.
        let _ = unsafe { Activation::for_each_frame(self.activation, visit) };
    }

    /// Whether the OS stack is still above its limit.
    #[inline(always)]
    pub fn has_native_stack(&self) -> bool {
        let marker = MaybeUninit::<u8>::uninit();
        marker.as_ptr() as usize >= self.native_limit
    }

    /// Throws `StackOverflowError` if the OS stack has reached its limit.
    #[inline(always)]
    pub fn check_native_stack(&mut self) -> crate::Result<()> {
        if self.has_native_stack() { Ok(()) } else { Err(self.throw_stack_overflow()) }
    }

    /// How far up the Java stack the frames that compiled code gives back may reach. Their calls have already been let
    /// in and may have handlers to run, so they get a part of the reserve.
    pub fn limit_for_rebuilt_frames(&self) -> *mut Slot {
        self.java_limit.max(self.stack.java_limit().wrapping_byte_add(RESERVE / 4))
    }

    /// Runs `work` with both stacks' reserves open to it, unless they already are.
    pub(crate) fn with_reserve<T>(&mut self, work: impl FnOnce(&mut Mutator) -> T) -> Option<T> {
        if std::mem::replace(&mut self.stack.in_reserve, true) {
            return None;
        }
        let limits = (self.native_limit, self.java_limit);
        self.set_native_limit(self.native_limit - RESERVE);
        self.java_limit = self.java_limit.wrapping_byte_add(RESERVE - ARGUMENT_ROOM);
        let result = work(self);
        self.set_native_limit(limits.0);
        self.java_limit = limits.1;
        self.stack.in_reserve = false;
        Some(result)
    }
}
