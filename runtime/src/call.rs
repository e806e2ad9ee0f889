//! Calls from Rust into Java, and from Java into native methods.

use std::mem::offset_of;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::{Acquire, Release};

use loader::{Kind, MethodRef};
use smallvec::SmallVec;

use crate::engine::{Builtin, Native};
use crate::handle::Locals;
use crate::stack::FrameVisitor;
use crate::{Activation, ActivationKind, Args, Frame, Intrinsic, Mutator, Result, Slot, Value, vm};

/// Marks a [`Native::Builtin`] in a method's `native` slot. No code address has this bit.
const BUILTIN_TAG: usize = 1 << 63;

/// Sets or clears the code behind a native method, as JNI's `RegisterNatives` does.
pub fn register_native(method: MethodRef, native: Option<Native>) {
    let bits = match native {
        None => std::ptr::null_mut(),
        Some(Native::Builtin(function)) => (function as *mut ()).map_addr(|address| address | BUILTIN_TAG),
        Some(Native::Foreign(function)) => function.cast_mut().cast(),
    };
    method.slots.native.store(bits, Release);
}

#[inline]
fn bound_native(method: MethodRef) -> Option<Native> {
    let bits = method.slots.native.load(Acquire);
    if bits.addr() & BUILTIN_TAG == 0 {
        return (!bits.is_null()).then_some(Native::Foreign(bits.cast_const().cast()));
    }
    // SAFETY: only `register_native` writes the slot, and it tags only a `Builtin`.
    Some(Native::Builtin(unsafe {
        std::mem::transmute::<*mut (), Builtin>(bits.map_addr(|address| address & !BUILTIN_TAG))
    }))
}

/// The frame of a native method.
#[repr(C)]
struct NativeFrame {
    activation: Activation,
    method: MethodRef,
    args: *mut Slot,
}

static NATIVE_FRAME: ActivationKind = ActivationKind { frames: native_frames, roots: native_roots };

/// What generated code needs to call a JNI function as [`Mutator::call_native`] would.
///
/// It links a record of four words as the newest activation: the one before, [`JniFrame::kind_address`], the method,
/// and the address of the argument slots. It enters native code for the call, and afterwards puts the scope back.
pub struct JniFrame;

impl JniFrame {
    /// Where a method has its function.
    pub const FUNCTION_OFFSET: usize = offset_of!(loader::MethodSlots, native);
    /// What is there is a JNI function if it is not null and fits in this many bits.
    pub const FUNCTION_BITS: u8 = BUILTIN_TAG.trailing_zeros() as u8;
    /// The words of a mutator that the function may leave changed.
    pub const SCOPE_OFFSETS: [usize; 3] = {
        let locals = offset_of!(Mutator, stack.locals);
        [locals + Locals::TOP_OFFSET, locals + Locals::FLOOR_OFFSET, offset_of!(Mutator, jni_frames)]
    };
    /// Where a mutator has its state. See [`Mutator::enter_native`] and [`Mutator::leave_native`].
    pub const STATE_OFFSET: usize = offset_of!(Mutator, state);
    /// The state during the call.
    pub const IN_NATIVE: u32 = crate::safepoint::STOPPED;
    /// The state after it.
    pub const RUNNING: u32 = crate::safepoint::RUNNING;

    /// Whether `method` is bound to a JNI function, and needs no lock.
    #[inline]
    pub fn suits(method: MethodRef) -> bool {
        method.is_native() && matches!(bound_native(method), Some(Native::Foreign(_))) && !method.is_synchronized()
    }

    /// The address of the record's [`ActivationKind`].
    pub fn kind_address() -> usize {
        std::ptr::from_ref(&NATIVE_FRAME).expose_provenance()
    }
}

const _: () = assert!(offset_of!(NativeFrame, method) == 16 && offset_of!(NativeFrame, args) == 24);

unsafe fn native_frames(activation: *const Activation, visit: &mut FrameVisitor<'_>) -> ControlFlow<()> {
    // SAFETY: this kind is given only to the activation at the start of a `NativeFrame`.
    visit(Frame { method: unsafe { (*activation.cast::<NativeFrame>()).method }, bci: 0 })
}

unsafe fn native_roots(activation: *mut Activation, visit: &mut dyn FnMut(*mut u32)) {
    // SAFETY: as in `native_frames`.
    let frame = unsafe { &*activation.cast::<NativeFrame>() };
    for (index, &kind) in frame.method.argument_kinds().iter().enumerate() {
        if kind == Kind::Reference {
            visit(frame.args.wrapping_add(index).cast());
        }
    }
}

impl Mutator {
    /// How many native methods are running on this stack, apart from privileged actions, which are native only on
    /// this VM and keep nothing but their arguments.
    pub(crate) fn native_frame_count(&self) -> usize {
        // SAFETY: the records of this stack's chain are in place.
        let record = |activation: *mut Activation| unsafe { activation.as_ref() };
        let chain = std::iter::successors(record(self.activation), |activation| record(activation.previous));
        let natives = chain.filter(|activation| std::ptr::eq(activation.kind, &NATIVE_FRAME));
        // SAFETY: that kind is given only to the activation at the start of a `NativeFrame`.
        let methods =
            natives.map(|activation| unsafe { (*std::ptr::from_ref(activation).cast::<NativeFrame>()).method });
        methods.filter(|&method| !crate::jdk::is_privileged_call(method)).count()
    }

    /// Calls exactly `method`, after initialising its class if it is static.
    ///
    /// # Panics
    ///
    /// If the number of arguments, the receiver included, is wrong, or a reference is given for a primitive or the
    /// reverse. The classes of references are the caller's to check.
    pub fn call(&mut self, method: MethodRef, args: &[Value]) -> Result<Value> {
        let kinds = method.argument_kinds();
        let fits = |(&kind, arg): (&Kind, &Value)| (kind == Kind::Reference) == matches!(arg, Value::Object(_));
        assert!(kinds.len() == args.len() && kinds.iter().zip(args).all(fits), "wrong arguments for {method}");
        if method.is_static() {
            self.initialize(method.class())?;
        } else if matches!(args[0], Value::Object(None)) {
            return Err(self.throw_null_pointer());
        }
        let mut slots: SmallVec<[Slot; 8]> = args.iter().map(|arg| arg.to_slot(self)).collect();
        // SAFETY: the slots were checked against the method, and were read after the last safepoint.
        let result = unsafe { self.invoke(method, slots.as_mut_ptr()) }?;
        Ok(Value::from_slot(self, method.return_kind(), result))
    }

    /// Calls the method that the receiver, the first argument, has for `method`.
    pub fn call_virtual(&mut self, method: MethodRef, args: &[Value]) -> Result<Value> {
        let Some(receiver) = args[0].object() else { return Err(self.throw_null_pointer()) };
        let target = self.select(self.get(receiver).class(), &crate::Call::virtual_of(method, method.class()))?;
        self.call(target, args)
    }

    /// Runs any method, with the best engine for it. A static method's class is not initialised.
    ///
    /// # Safety
    ///
    /// `args` holds arguments of the method's types, read since the last safepoint. They stay in place, may be
    /// changed, and are not reported as roots by the caller.
    #[inline]
    pub unsafe fn invoke(&mut self, method: MethodRef, args: *mut Slot) -> Result<Slot> {
        // SAFETY: the caller's promise is the same for all three.
        unsafe {
            if method.is_native() || method.is_abstract() {
                return self.call_native(method, args);
            }
            match vm().compiler() {
                Some(compiler) if !method.slots.compiled.load(Acquire).is_null() => compiler.enter(self, method, args),
                _ => vm().interpreter().run(self, method, args),
            }
        }
    }

    /// Runs a method that has no bytecode. An abstract one throws `AbstractMethodError`.
    ///
    /// # Safety
    ///
    /// As for [`Mutator::invoke`].
    pub unsafe fn call_native(&mut self, method: MethodRef, args: *mut Slot) -> Result<Slot> {
        let count = method.argument_kinds().len();
        if let Some(intrinsic) = Intrinsic::of(method) {
            if intrinsic.is_handle_call() {
                self.check_native_stack()?;
                // SAFETY: the caller's promise is the same.
                let target = unsafe { self.handle_target(method, args) }?;
                // SAFETY: the library has checked the target's type against the call's.
                return unsafe { self.invoke(target, args) };
            }
            if let Some(leaf) = Intrinsic::leaf_of(method) {
                // SAFETY: `args` has `count` slots.
                let arg = |index: usize| if index < count { unsafe { args.add(index).read() } } else { 0 };
                // SAFETY: they are the arguments of the method that the leaf stands for.
                let result = unsafe { leaf(self, arg(0), arg(1), arg(2), arg(3), arg(4)) };
                if result.done != 0 {
                    return Ok(result.value);
                }
            }
        }
        if method.is_abstract() {
            return Err(self.throw_new("java/lang/AbstractMethodError", format_args!("'{method}'")));
        }
        if !self.has_native_stack() {
            // SAFETY: the caller's promise is the same.
            return unsafe { self.invoke_past_limit(method, args) };
        }
        let mut frame =
            NativeFrame { activation: Activation { previous: self.activation, kind: &NATIVE_FRAME }, method, args };
        self.activation = (&raw mut frame).cast();
        // SAFETY: the frame roots the arguments until it is unlinked below.
        let args = unsafe { Args::new(args, count) };
        let result = self.scope(|m| {
            if method.is_synchronized() { m.run_native_locked(method, args) } else { m.run_native(method, args) }
        });
        self.activation = frame.activation.previous;
        result
    }

    /// Deals with a call for which a stack has no room: throws `StackOverflowError`, unless the call is on behalf of
    /// a `@ReservedStackAccess` method, such as one that is half way through taking a lock. That gets the reserves.
    ///
    /// # Safety
    ///
    /// As for [`Mutator::invoke`].
    #[cold]
    pub unsafe fn invoke_past_limit(&mut self, method: MethodRef, args: *mut Slot) -> Result<Slot> {
        /// Such methods make only shallow calls.
        const DEPTH: usize = 16;
        let (mut is_reserved, mut depth) = (method.has_reserved_stack_access(), 0);
        self.frames(&mut |frame| {
            is_reserved |= frame.method.has_reserved_stack_access();
            depth += 1;
            if is_reserved || depth == DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        // SAFETY: the caller's promise is the same.
        let result = is_reserved.then(|| self.with_reserve(|m| unsafe { m.invoke(method, args) })).flatten();
        result.unwrap_or_else(|| Err(self.throw_stack_overflow()))
    }

    /// The newest running native method that is `wanted`, with its arguments, which last until it returns.
    pub fn newest_native_call(&self, wanted: impl Fn(MethodRef) -> bool) -> Option<(MethodRef, Args)> {
        let mut activation = self.activation;
        // SAFETY: the thread's activations are in place, and this kind is given only to those of a `NativeFrame`,
        // which roots its arguments.
        unsafe {
            while !activation.is_null() {
                if std::ptr::eq((*activation).kind, &NATIVE_FRAME) {
                    let NativeFrame { method, args, .. } = *activation.cast::<NativeFrame>();
                    if wanted(method) {
                        return Some((method, Args::new(args, method.argument_kinds().len())));
                    }
                }
                activation = (*activation).previous;
            }
        }
        None
    }

    #[cold]
    fn run_native_locked(&mut self, method: MethodRef, args: Args) -> Result<Slot> {
        let object = if method.is_static() { self.mirror(method.class())? } else { args.this() };
        // Leaving a monitor that is held is not a safepoint, so the result stays current.
        self.synchronized(object, |m| m.run_native(method, args))
    }

    #[inline(always)]
    fn run_native(&mut self, method: MethodRef, args: Args) -> Result<Slot> {
        let native = match bound_native(method) {
            Some(native) => native,
            None => vm().natives().bind(self, method).inspect(|&native| register_native(method, Some(native)))?,
        };
        match native {
            Native::Builtin(function) => function(self, args).map(|value| value.to_slot(self)),
            // SAFETY: the function was bound to this method, and these are its arguments.
            Native::Foreign(function) => unsafe { self.call_jni(method, function, args) },
        }
    }
}
