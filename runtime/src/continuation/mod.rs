//! Continuations: stacks that a thread can leave and another can resume. Virtual threads run on them.
//!
//! Each started `Continuation` has a [`Mutator`] of its own, so frames and held locks stay where they are, and the
//! engines see no change across a yield. What belongs to the OS thread is handed from mutator to mutator at each
//! switch. Local handles are made above those of the stack beneath; a stack that holds any is pinned, as is one with a
//! native method's frame.
//!
//! A yield copies the stack's references into an array that the `Continuation` leads to, so collectors need know
//! nothing of parked stacks. They are copied back only if there has been a collection.

mod blocking;
mod pool;
mod switch;

use std::ops::ControlFlow;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

pub(crate) use blocking::Unmounting;
use heap::{ELEMENTS_OFFSET, ObjRef};
use pool::Block;
pub(crate) use pool::for_each_parked;

use crate::stack::{Stack, native_limit_above};
use crate::{Frame, FrameVisitor, Handle, Mutator, Ref, Result, Slot, Throw, WeakGlobal};
use crate::{known_class, known_field, known_method, vm};

const CONTINUATION: &str = "jdk/internal/vm/Continuation";
const CHUNK: &str = "jdk/internal/vm/StackChunk";

/// Why a continuation cannot yield, as the library numbers the reasons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pinned {
    /// It is between `Continuation.pin` and `unpin`.
    CriticalSection = 2,
    /// Native code, or the VM's own, has called Java on it.
    Native = 3,
    /// It holds a monitor, and this JDK's library cannot wait for one without a carrier.
    Monitor = 4,
}

/// A mutator's place among the stacks of its OS thread.
#[derive(Default)]
pub(crate) struct Link {
    /// The OS thread's own mutator. Null in that one.
    base: *mut Mutator,
    /// In the OS thread's own mutator: the newest continuation that it has mounted, or null.
    mounted: AtomicPtr<Mutator>,
    /// The stack that entered this one, while it is mounted.
    parent: *mut Mutator,
    /// The `Continuation`, while it is mounted.
    object: Option<Handle>,
    /// Where the OS stack was left.
    resume_at: usize,
    /// How many collections there had been when its references were saved.
    saved_at: u64,
    /// Where the pool has registered it.
    position: Option<usize>,
    pins: u32,
    is_done: bool,
    /// Set while it waits at a monitor in a way that frees its carrier.
    pub(crate) unmounting: Option<Box<Unmounting>>,
}

impl Mutator {
    /// Whether this is a continuation's stack, rather than an OS thread's own.
    #[inline]
    pub fn is_continuation(&self) -> bool {
        !self.link.base.is_null()
    }

    /// This mounted stack and those beneath it, down to the OS thread's own.
    pub fn stacks(&self) -> impl Iterator<Item = &Mutator> {
        // SAFETY: a parent is suspended for as long as its child is mounted.
        std::iter::successors(Some(self), |stack| unsafe { stack.link.parent.as_ref() })
    }

    /// The OS thread's own stack.
    pub fn carrier(&self) -> &Mutator {
        self.stacks().last().unwrap_or(self)
    }

    /// The stack that an OS thread is running.
    ///
    /// # Safety
    ///
    /// `base` is the live mutator of an OS thread.
    pub(crate) unsafe fn running_on(base: *mut Mutator) -> *mut Mutator {
        // SAFETY: the caller's promise; the field is atomic.
        let mounted = unsafe { (*base).link.mounted.load(Acquire) };
        if mounted.is_null() { base } else { mounted }
    }

    /// `Continuation.enterSpecial`: runs a continuation until it yields or ends.
    pub fn enter_continuation(&mut self, continuation: Handle) -> Result<()> {
        let fields = Fields::get(self)?;
        let block = match fields.parked_stack(self.get(continuation)) {
            // SAFETY: the library lets one thread at a time mount a continuation.
            Some((chunk, block)) => unsafe {
                (*block.0.as_ptr()).restore_references(chunk, fields);
                block
            },
            None => self.new_stack()?,
        };
        let child = block.0.as_ptr();
        // SAFETY: the child is suspended whenever this stack runs, and only this thread can reach it.
        unsafe {
            (*child).link.base = if self.is_continuation() { self.link.base } else { self };
            (*child).link.parent = self;
            (*child).jni_frames = self.jni_frames;
            (*child).link.object = Some(continuation);
            (*child).stack.locals = self.stack.locals.rest();
            self.switch_to(child);

            (*child).link.parent = ptr::null_mut();
            (*child).thread_object.set(None);
            (*child).carrier_object.set(None);
            if !(*child).link.is_done {
                return Ok(());
            }
            self.pending.set((*child).pending.get());
            if let Some(chunk) = self.get(continuation).object(fields.tail) {
                chunk.set::<u64>(fields.stack, 0);
            }
            pool::release(block);
        }
        if self.pending.is_null() { Ok(()) } else { Err(Throw) }
    }

    fn new_stack(&mut self) -> Result<Block> {
        let Some(block) = pool::acquire(self) else {
            return Err(self.throw_new("java/lang/OutOfMemoryError", "unable to map the stack of a virtual thread"));
        };
        // SAFETY: the block is unused, and has room for these parts.
        unsafe {
            let stack = Stack::within(block.java_base(), vm().options.default_stack_size(), self.stack.locals.rest());
            block.0.write(Mutator::new(stack, self.parker, native_limit_above(block.start() as usize), self.os_id));
            (*block.0.as_ptr()).link.resume_at = switch::prepare(block.native_top(), run, block.0.as_ptr());
        }
        Ok(block)
    }

    /// Hands the OS thread to another stack, and returns when this one is handed a thread again.
    ///
    /// It is not inlined, so that no caller keeps the address of a thread-local variable across it.
    #[inline(never)]
    unsafe fn switch_to(&mut self, next: *mut Mutator) {
        // SAFETY: the caller passes a suspended stack that is this one's parent or child.
        unsafe {
            let to = &mut *next;
            to.tlab = std::mem::take(&mut self.tlab);
            to.thread_object.set(self.thread_object.get());
            to.carrier_object.set(self.carrier_object.get());
            to.scoped_value_cache.set(self.scoped_value_cache.get());
            self.scoped_value_cache.set(None);
            (to.parker, to.os_id) = (self.parker, self.os_id);
            let (base, mounted) = if to.is_continuation() { (to.link.base, next) } else { (next, ptr::null_mut()) };
            (*base).link.mounted.store(mounted, Release);
            Mutator::set_current(next);
            switch::switch(&raw mut self.link.resume_at, to.link.resume_at);
        }
    }

    /// Why this continuation cannot yield, if it cannot. The newest `own_frames` native frames are the VM's own.
    pub fn pinned(&self, own_frames: usize) -> Option<Pinned> {
        if self.link.pins != 0 {
            Some(Pinned::CriticalSection)
        } else if !self.stack.locals.is_empty() || self.native_frame_count() > own_frames {
            Some(Pinned::Native)
        } else if !vm().jdk.unmounts_at_monitors() && self.locks.newest() != 0 {
            Some(Pinned::Monitor)
        } else {
            None
        }
    }

    /// `Continuation.pin` or, for -1, `unpin`. Says whether the count stayed in range.
    pub fn change_pins(&mut self, change: i32) -> bool {
        !self.is_continuation() || self.link.pins.checked_add_signed(change).map(|pins| self.link.pins = pins).is_some()
    }

    /// `Continuation.doYield`: returns when the continuation is next entered, perhaps by another thread.
    ///
    /// # Panics
    ///
    /// If this is not a continuation, or it holds local handles.
    pub fn yield_continuation(&mut self) -> Result<()> {
        assert!(self.is_continuation() && self.stack.locals.is_empty(), "the stack can yield");
        let fields = Fields::get(self)?;
        while let Err(needed) = self.save_references(fields) {
            self.scope(|m| m.make_room(fields, needed))?;
        }
        // SAFETY: the parent is suspended in `enter_continuation`.
        unsafe { self.switch_to(self.link.parent) };
        Ok(())
    }

    fn continuation(&self) -> Ref<'_> {
        self.get(self.link.object.expect("the stack is mounted"))
    }

    /// Fails with the number of references if there is no room for them.
    fn save_references(&mut self, fields: Fields) -> core::result::Result<(), usize> {
        let chunk = self.continuation().object(fields.tail);
        let array = chunk.and_then(|chunk| chunk.object(fields.references));
        let (first, room) = array.map_or((ptr::null_mut(), 0), elements);
        let mut count = 0;
        // SAFETY: the stack is this thread's, and writes stay within the array.
        unsafe {
            self.for_each_stack_root(&mut |slot| {
                if count < room {
                    first.add(count).write(slot.read());
                }
                count += 1;
            });
            if array.is_some() {
                heap::mark_cards(self.card_base, first as usize, count.clamp(1, room) * size_of::<u32>());
            }
        }
        let Some(chunk) = chunk.filter(|_| array.is_some() && count <= room) else { return Err(count) };
        // The library's assertions take a chunk to be empty when this is zero.
        chunk.set::<i32>(fields.depth, 1);
        self.link.saved_at = vm().memory.collections();
        Ok(())
    }

    #[cold]
    fn make_room(&mut self, fields: Fields, needed: usize) -> Result<()> {
        let array = self.new_array(vm().known.object_array, (needed + needed / 4 + 4) as i32)?;
        let chunk = match self.continuation().object(fields.tail) {
            Some(chunk) => self.root(chunk),
            None => {
                let class = known_class!(self, CHUNK)?;
                let chunk = self.new_object(class)?;
                self.continuation().set_object(fields.tail, Some(self.get(chunk)));
                let weak = WeakGlobal::new(self.get(chunk));
                pool::register(self, weak);
                chunk
            }
        };
        self.get(chunk).set(fields.stack, ptr::from_ref(self) as u64);
        self.set_field(chunk, fields.references, Some(array));
        Ok(())
    }

    /// Brings a parked stack's references up to date, and lets go of their copies.
    fn restore_references(&mut self, chunk: Ref<'_>, fields: Fields) {
        let (first, room) = elements(chunk.object(fields.references).expect("a parked stack has saved its references"));
        let mut next = first;
        // SAFETY: the stack has not changed since it was saved, so it reports the same slots in the same order.
        unsafe {
            if self.link.saved_at != vm().memory.collections() {
                self.for_each_stack_root(&mut |slot| {
                    slot.write(next.read());
                    next = next.add(1);
                });
            }
            first.write_bytes(0, room);
        }
        chunk.set::<i32>(fields.depth, 0);
    }

    /// Reports the frames of a `Continuation` that the caller keeps from running; none unless it has yielded.
    pub fn continuation_frames(&mut self, continuation: Handle, visit: &mut FrameVisitor<'_>) -> Result<()> {
        if let Some((_, block)) = Fields::get(self)?.parked_stack(self.get(continuation)) {
            let mut shown = |frame: Frame| match frame.method.is_native() && frame.method.name() == "doYield" {
                true => ControlFlow::Continue(()),
                false => visit(frame),
            };
            // SAFETY: a parked stack stays as it is until it is entered.
            unsafe { block.0.as_ref() }.frames(&mut shown);
        }
        Ok(())
    }
}

/// The first function on a continuation's stack.
unsafe extern "C" fn run(m: *mut Mutator) -> ! {
    // SAFETY: this stack has just been handed the thread.
    let m = unsafe { &mut *m };
    // An exception stays pending, and is thrown again on the parent's stack.
    let _ = known_method!(m, CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V").and_then(|enter| {
        let mut arguments: [Slot; 2] = [ObjRef::raw(m.continuation().raw()).into(), 0];
        // SAFETY: they are the method's arguments, and were just read.
        unsafe { m.invoke(enter, arguments.as_mut_ptr()) }
    });
    m.release_all_monitors();
    m.link.is_done = true;
    // SAFETY: the parent is suspended in `enter_continuation`.
    unsafe { m.switch_to(m.link.parent) };
    unreachable!("a continuation that has ended is not entered again")
}

/// The first element and the length of an `Object[]`.
fn elements(array: Ref<'_>) -> (*mut u32, usize) {
    (array.address().wrapping_add(ELEMENTS_OFFSET).cast(), array.length() as usize)
}

/// The offsets of `Continuation.tail` and of the fields of its `StackChunk`.
#[derive(Clone, Copy)]
struct Fields {
    tail: u32,
    depth: u32,
    stack: u32,
    references: u32,
}

impl Fields {
    #[inline]
    fn get(m: &mut Mutator) -> Result<Fields> {
        Ok(Fields {
            tail: known_field!(m, CONTINUATION, "tail")?,
            depth: known_field!(m, CHUNK, "sp")?,
            stack: known_field!(m, CHUNK, "vm_stack")?,
            references: known_field!(m, CHUNK, "vm_references")?,
        })
    }

    fn parked_stack(self, continuation: Ref<'_>) -> Option<(Ref<'_>, Block)> {
        let chunk = continuation.object(self.tail).filter(|chunk| chunk.get::<i32>(self.depth) != 0)?;
        Some((chunk, Block(NonNull::new(chunk.get::<u64>(self.stack) as *mut Mutator)?)))
    }
}
