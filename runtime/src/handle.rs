//! Roots for Rust and JNI code: slots outside the heap, which the collector rewrites.

use std::cell::Cell;
use std::ptr::NonNull;

use heap::{ObjRef, Root};
use parking_lot::Mutex;

use crate::{Mutator, Ref, vm};

/// A reference that stays valid across safepoints. It has the bits of a JNI `jobject`.
///
/// A local handle lasts until its [`Mutator::scope`], or the native method that made it, ends.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<u32>);

impl Handle {
    /// The handle for a root slot, unless the pointer or the reference in it is null.
    ///
    /// # Safety
    ///
    /// The thread is running Java, and `slot` is null or stays a root while the handle is used.
    #[inline]
    pub unsafe fn from_slot(slot: *mut u32) -> Option<Handle> {
        // SAFETY: a root slot is readable, and no collection runs while this thread does.
        NonNull::new(slot).filter(|slot| unsafe { slot.read() } != 0).map(Handle)
    }

    /// The handle for a root that is set once, unless it is still null.
    #[inline]
    pub fn from_root(root: &'static Root) -> Option<Handle> {
        root.get().and(NonNull::new(root.as_ptr())).map(Handle)
    }

    /// The address of its slot.
    #[inline]
    pub fn as_ptr(self) -> *mut u32 {
        self.0.as_ptr()
    }
}

/// A position in a stack's local handles. It counts from their start, which moves when a continuation does.
#[derive(Clone, Copy)]
pub struct HandleMark {
    top: usize,
    floor: usize,
}

/// The local handles of one stack.
pub(crate) struct Locals {
    base: *mut u32,
    end: *mut u32,
    top: Cell<*mut u32>,
    /// Where the innermost scope starts, in bytes from `base`.
    floor: usize,
    /// Slots that were released while newer ones were in use. Some may have been used again since.
    holes: Vec<*mut u32>,
}

impl Locals {
    pub(crate) const TOP_OFFSET: usize = std::mem::offset_of!(Locals, top);
    pub(crate) const FLOOR_OFFSET: usize = std::mem::offset_of!(Locals, floor);
    /// How many local handles a stack can hold. Only the pages that are used take memory.
    pub(crate) const CAPACITY: usize = 1 << 22;

    /// # Safety
    ///
    /// `base` points to `CAPACITY` slots that outlive the value.
    pub(crate) unsafe fn new(base: *mut u32) -> Locals {
        Locals { base, end: base.wrapping_add(Self::CAPACITY), top: Cell::new(base), floor: 0, holes: Vec::new() }
    }

    /// The unused room, for a stack that runs while this one is suspended.
    pub(crate) fn rest(&self) -> Locals {
        Locals { base: self.top.get(), end: self.end, top: self.top.clone(), floor: 0, holes: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.top.get() == self.base
    }

    pub(crate) fn for_each_root(&self, visit: &mut dyn FnMut(*mut u32)) {
        let mut slot = self.base;
        while slot < self.top.get() {
            visit(slot);
            slot = slot.wrapping_add(1);
        }
    }
}

impl Mutator {
    /// The object behind a handle.
    #[inline(always)]
    pub fn get(&self, handle: Handle) -> Ref<'_> {
        // SAFETY: a handle's slot is a root, and this thread is running.
        let raw = ObjRef::from_raw(unsafe { handle.0.read() }).expect("a live handle is not null");
        // SAFETY: the collector keeps a root up to date.
        unsafe { self.object(raw) }
    }

    /// A local handle to an object.
    #[inline]
    pub fn root(&self, object: Ref<'_>) -> Handle {
        self.push_local(object.raw())
    }

    /// A local handle for the bits of a reference that was read since the last safepoint.
    #[inline]
    pub fn root_raw(&self, bits: u32) -> Option<Handle> {
        ObjRef::from_raw(bits).map(|raw| self.push_local(raw))
    }

    #[inline]
    pub(crate) fn push_local(&self, raw: ObjRef) -> Handle {
        let locals = &self.stack.locals;
        let slot = locals.top.get();
        assert!(slot < locals.end, "a thread holds too many local references");
        locals.top.set(slot.wrapping_add(1));
        // SAFETY: `slot` was just checked to be inside the area.
        unsafe {
            slot.write(raw.raw());
            Handle(NonNull::new_unchecked(slot))
        }
    }

    /// A local handle to the object in a reference field.
    #[inline]
    pub fn field(&self, object: Handle, offset: u32) -> Option<Handle> {
        self.get(object).object(offset).map(|value| self.root(value))
    }

    /// Stores into a reference field.
    #[inline]
    pub fn set_field(&self, object: Handle, offset: u32, value: Option<Handle>) {
        self.get(object).set_object(offset, value.map(|value| self.get(value)));
    }

    /// Starts a scope, which [`Mutator::close_scope`] ends.
    #[inline(always)]
    pub fn open_scope(&mut self) -> HandleMark {
        let locals = &mut self.stack.locals;
        let mark = HandleMark { top: locals.top.get().addr() - locals.base.addr(), floor: locals.floor };
        locals.floor = mark.top;
        mark
    }

    /// Releases the local handles made since `mark`.
    #[inline(always)]
    pub fn close_scope(&mut self, mark: HandleMark) {
        self.stack.locals.top.set(self.stack.locals.base.wrapping_byte_add(mark.top));
        self.stack.locals.floor = mark.floor;
    }

    /// Runs `work`, then releases the local handles that it made.
    #[inline(always)]
    pub fn scope<T>(&mut self, work: impl FnOnce(&mut Mutator) -> T) -> T {
        let mark = self.open_scope();
        let result = work(self);
        self.close_scope(mark);
        result
    }

    /// Like [`Mutator::scope`], but the handle that `work` returns survives.
    #[inline]
    pub fn scope_with_result(
        &mut self,
        work: impl FnOnce(&mut Mutator) -> crate::Result<Handle>,
    ) -> crate::Result<Handle> {
        let raw = self.scope(|m| work(m).map(|handle| m.get(handle).raw()))?;
        Ok(self.push_local(raw))
    }

    /// Whether `slot` is one of this stack's live local handles.
    #[inline]
    pub fn is_local(&self, slot: *mut u32) -> bool {
        (self.stack.locals.base..self.stack.locals.top.get()).contains(&slot)
    }

    /// Releases one local handle early. Any other slot is left alone.
    pub fn delete_local(&mut self, handle: Handle) {
        if !self.is_local(handle.as_ptr()) {
            return;
        }
        let locals = &mut self.stack.locals;
        let mut top = locals.top.get();
        // SAFETY: the handle and every slot from `floor` to `top` are inside the area.
        unsafe {
            handle.0.write(0);
            while top > locals.base.byte_add(locals.floor) && top.sub(1).read() == 0 {
                top = top.sub(1);
            }
        }
        locals.top.set(top);
        if handle.as_ptr() < top {
            // Holes that scopes left behind are forgotten, once there are more than there are slots.
            if locals.holes.len() > top.addr() - locals.base.addr() {
                locals.holes.clear();
            }
            locals.holes.push(handle.as_ptr());
        }
    }

    /// A local handle that takes the place of a deleted one of this scope, if there is one. C code that deletes each
    /// reference after it has made the next would otherwise run out of room.
    #[inline]
    pub fn new_local(&mut self, raw: ObjRef) -> Handle {
        let locals = &mut self.stack.locals;
        while let Some(hole) = locals.holes.pop_if(|hole| *hole >= locals.base.wrapping_byte_add(locals.floor)) {
            // SAFETY: it is in the area, where a live handle is never null.
            unsafe {
                if hole < locals.top.get() && hole.read() == 0 {
                    hole.write(raw.raw());
                    return Handle(NonNull::new_unchecked(hole));
                }
            }
        }
        self.push_local(raw)
    }
}

/// Root slots with stable addresses, taken and given back one at a time.
#[derive(Default)]
pub(crate) struct Slab(Mutex<SlabState>);

#[derive(Default)]
struct SlabState {
    chunks: Vec<&'static [Root]>,
    free: Vec<&'static Root>,
}

impl Slab {
    fn insert(&self, object: ObjRef) -> &'static Root {
        let state = &mut *self.0.lock();
        if state.free.is_empty() {
            let chunk = Vec::leak((0..128 << state.chunks.len().min(10)).map(|_| Root::default()).collect());
            state.chunks.push(chunk);
            state.free.extend(chunk.iter().rev());
        }
        let root = state.free.pop().expect("a chunk was just added");
        root.set(Some(object));
        root
    }

    fn remove(&self, root: &'static Root) {
        let mut state = self.0.lock();
        root.set(None);
        state.free.push(root);
    }

    fn contains(&self, slot: *mut u32) -> bool {
        self.0.lock().chunks.iter().any(|chunk| chunk.as_ptr_range().contains(&slot.cast_const().cast()))
    }

    pub(crate) fn for_each_root(&self, visit: &mut dyn FnMut(*mut u32)) {
        let state = self.0.lock();
        state
            .chunks
            .iter()
            .copied()
            .flatten()
            .filter(|root| root.get().is_some())
            .for_each(|root| visit(root.as_ptr()));
    }
}

macro_rules! owned_root {
    ($(#[$doc:meta])* $name:ident in $slab:ident) => {
        $(#[$doc])*
        pub struct $name(&'static Root);

        impl $name {
            /// Makes a root for `object`.
            pub fn new(object: Ref<'_>) -> $name {
                $name(vm().$slab.insert(object.raw()))
            }

            /// Gives up ownership, and returns the address of the slot.
            pub fn into_raw(self) -> *mut u32 {
                std::mem::ManuallyDrop::new(self).0.as_ptr()
            }

            /// Takes ownership back.
            ///
            /// # Safety
            ///
            /// `slot` came from `into_raw` of this type, and is not used again.
            pub unsafe fn from_raw(slot: *mut u32) -> $name {
                // SAFETY: by the caller's promise it is a slot of the slab, whose chunks are never freed.
                $name(unsafe { &*slot.cast() })
            }

            /// Whether `slot` is of this kind.
            pub fn owns(slot: *mut u32) -> bool {
                vm().$slab.contains(slot)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                vm().$slab.remove(self.0);
            }
        }
    };
}

owned_root! {
    /// Keeps an object alive until it is dropped. Any thread can use it.
    Global in globals
}

owned_root! {
    /// Follows an object without keeping it alive.
    WeakGlobal in weak_globals
}

impl Global {
    /// A handle that lasts as long as this root.
    pub fn handle(&self) -> Handle {
        Handle(NonNull::from(self.0).cast())
    }
}

impl WeakGlobal {
    pub(crate) fn get<'gc>(&self, m: &'gc Mutator) -> Option<Ref<'gc>> {
        m.read_root(self.0)
    }

    /// A local handle to the object, unless it has been collected.
    pub fn upgrade(&self, m: &Mutator) -> Option<Handle> {
        self.0.get().map(|raw| m.push_local(raw))
    }
}
