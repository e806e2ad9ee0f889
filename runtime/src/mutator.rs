//! The state of one thread.

use std::cell::Cell;
use std::ffi::c_void;
use std::marker::PhantomPinned;
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use heap::{LayoutKind, Root, Tlab, mark};
use loader::{LoaderRef, Symbol};
use memoffset::offset_of;

use crate::continuation::Link;
use crate::stack::Stack;
use crate::thread::Parker;
use crate::{Activation, LockList, Slot, safepoint, vm};

thread_local! {
    static CURRENT: Cell<*mut Mutator> = const { Cell::new(ptr::null_mut()) };
}

/// A thread's right to touch the heap. Whatever can allocate, block, poll or call Java takes it by `&mut`.
///
/// A pointer to it is the thread's `JNIEnv*`. The public fields are the ones that the engines use directly.
#[repr(C)]
pub struct Mutator {
    /// The JNI function table.
    pub jni_functions: *const c_void,
    /// Where the thread allocates.
    pub tlab: Tlab,
    /// The biased address of the card table.
    pub card_base: usize,
    /// When this is not zero, the thread must call [`Mutator::safepoint`].
    pub poll: AtomicU32,
    /// Whether the thread is running or counts as stopped.
    pub(crate) state: AtomicU32,
    /// A stack pointer below this is a stack overflow.
    pub native_limit: usize,
    /// `native_limit`, or the highest address while `poll` is set, so that one comparison can test for both.
    pub entry_limit: AtomicUsize,
    /// The first free slot of the interpreter's stack, which grows upward, whenever the interpreter has called out.
    pub java_top: *mut Slot,
    /// A frame that reaches past this is a stack overflow.
    pub java_limit: *mut Slot,
    /// The newest run of frames.
    pub activation: *mut Activation,
    /// The monitors that the thread holds.
    pub locks: LockList,
    /// The exception being thrown.
    pub pending: Root,
    /// `Thread.currentThread()`.
    pub thread_object: Root,
    /// The `Thread` of the platform thread, which differs while it carries a virtual one.
    pub carrier_object: Root,
    /// The object whose monitor the thread is waiting for or on.
    pub blocker: Root,
    /// The cache of scoped values.
    pub scoped_value_cache: Root,
    /// Room for compiled code: arguments that do not fit in registers, and the last compiled frame.
    pub scratch: [u64; 260],
    /// The id that the kernel knows the thread by.
    pub os_id: libc::pid_t,
    /// How many frames of JNI's `PushLocalFrame` are open. A native method that returns closes those that it left.
    pub jni_frames: usize,
    pub(crate) layout: LayoutKind,
    pub(crate) stack: Stack,
    pub(crate) link: Link,
    pub(crate) parker: &'static Parker,
    /// The classes whose supertypes are being loaded, to detect a cycle.
    pub(crate) defining: Vec<(LoaderRef, Symbol)>,
    /// How many exceptions the VM is in the middle of constructing.
    pub(crate) constructing_exceptions: u8,
    /// How many JNI critical sections the thread is in.
    pub(crate) critical_depth: u32,
    /// Whether the thread is making an `OutOfMemoryError`.
    pub(crate) is_out_of_memory: bool,
    /// Whether the VM waits for this thread before it shuts down.
    pub(crate) keeps_vm_alive: bool,
    pub(crate) hash_state: Cell<u32>,
    /// Other threads use `poll` and `state` while this one has `&mut`, so that must not promise exclusive access.
    shared: PhantomPinned,
}

/// Offsets for generated code.
#[expect(missing_docs, reason = "each is named for its field")]
impl Mutator {
    pub const TLAB_OFFSET: usize = offset_of!(Mutator, tlab);
    pub const POLL_OFFSET: usize = offset_of!(Mutator, poll);
    pub const NATIVE_LIMIT_OFFSET: usize = offset_of!(Mutator, native_limit);
    pub const ENTRY_LIMIT_OFFSET: usize = offset_of!(Mutator, entry_limit);
    pub const ACTIVATION_OFFSET: usize = offset_of!(Mutator, activation);
    pub const LOCKS_OFFSET: usize = offset_of!(Mutator, locks);
    pub const PENDING_OFFSET: usize = offset_of!(Mutator, pending);
    pub const THREAD_OBJECT_OFFSET: usize = offset_of!(Mutator, thread_object);
    pub const SCRATCH_OFFSET: usize = offset_of!(Mutator, scratch);
}

impl Mutator {
    /// Makes the calling thread a mutator, with no `Thread` object yet. It is then running: until it is dropped, it
    /// must poll, or wait inside [`Mutator::blocked`].
    ///
    /// # Panics
    ///
    /// If the thread is already attached, or there is no address space for its stack.
    pub fn attach() -> Box<Mutator> {
        let stack = Stack::new(vm().options.default_stack_size()).expect("address space for a Java stack");
        Mutator::attach_with(stack, Parker::acquire())
    }

    pub(crate) fn attach_with(stack: Stack, parker: &'static Parker) -> Box<Mutator> {
        assert!(CURRENT.get().is_null(), "this thread is already attached");
        // SAFETY: `gettid` has no preconditions.
        let os_id = unsafe { libc::gettid() };
        let mut m = Box::new(Mutator::new(stack, parker, crate::stack::native_limit_of_this_thread(), os_id));
        CURRENT.set(&raw mut *m);
        m.register();
        m
    }

    #[inline]
    pub(crate) fn new(stack: Stack, parker: &'static Parker, native_limit: usize, os_id: libc::pid_t) -> Mutator {
        let vm = vm();
        Mutator {
            jni_functions: vm.natives().jni_functions(),
            tlab: Tlab::default(),
            card_base: vm.heap.card_base(),
            poll: AtomicU32::new(0),
            state: AtomicU32::new(safepoint::RUNNING),
            native_limit,
            entry_limit: AtomicUsize::new(native_limit),
            java_top: stack.java_base(),
            java_limit: stack.java_limit(),
            activation: ptr::null_mut(),
            locks: LockList::new(),
            pending: Root::default(),
            thread_object: Root::default(),
            carrier_object: Root::default(),
            blocker: Root::default(),
            scoped_value_cache: Root::default(),
            scratch: [0; 260],
            os_id,
            jni_frames: 0,
            layout: vm.layout,
            stack,
            link: Link::default(),
            parker,
            defining: Vec::new(),
            constructing_exceptions: 0,
            critical_depth: 0,
            is_out_of_memory: false,
            keeps_vm_alive: false,
            hash_state: Cell::new(next_hash_seed()),
            shared: PhantomPinned,
        }
    }

    pub(crate) fn set_current(m: *mut Mutator) {
        CURRENT.set(m);
    }

    /// The calling thread's mutator, or null if it is not attached.
    #[inline]
    pub fn current() -> *mut Mutator {
        CURRENT.get()
    }

    /// An identity hash: never zero, and small enough for the mark word.
    pub(crate) fn next_hash(&self) -> u32 {
        loop {
            let mut x = self.hash_state.get();
            x ^= x << 13;
            x ^= x >> 17;
            x ^= x << 5;
            self.hash_state.set(x);
            if x >> mark::HASH_SHIFT != 0 {
                return x >> mark::HASH_SHIFT;
            }
        }
    }

    /// Reports each reference that the thread holds, once.
    ///
    /// # Safety
    ///
    /// The thread is stopped, or is the caller.
    pub(crate) unsafe fn for_each_root(&self, visit: &mut dyn FnMut(*mut u32)) {
        for stack in self.stacks() {
            for root in [&stack.thread_object, &stack.carrier_object, &stack.scoped_value_cache] {
                visit(root.as_ptr());
            }
            stack.stack.locals.for_each_root(visit);
            // SAFETY: the stacks beneath are suspended.
            unsafe { stack.for_each_stack_root(visit) };
        }
    }

    /// The same for those that stay with this stack when it is parked.
    pub(crate) unsafe fn for_each_stack_root(&self, visit: &mut dyn FnMut(*mut u32)) {
        visit(self.pending.as_ptr());
        visit(self.blocker.as_ptr());
        self.locks.for_each_root(visit);
        // SAFETY: the activations of a stopped thread stay in place.
        unsafe { Activation::for_each_root(self.activation, visit) };
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        if self.is_continuation() {
            return;
        }
        vm().heap.retire(&mut self.tlab);
        self.unregister();
        self.parker.release();
        CURRENT.set(ptr::null_mut());
    }
}

/// A different, odd seed for each thread. The sequence is fixed, so a single-threaded run is repeatable.
fn next_hash_seed() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(1);
    THREADS.fetch_add(1, std::sync::atomic::Ordering::Relaxed).wrapping_mul(0x9e37_79b9) | 1
}
