//! Direct access to an object, between two safepoints.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use heap::{ELEMENTS_OFFSET, ElementType, LENGTH_OFFSET, ObjRef, SHAPE_OFFSET, mark};
use loader::{Class, ClassRef};

use crate::{Mutator, vm};

/// A type that a primitive field or array element can be read as.
///
/// # Safety
///
/// Every bit pattern is a value of it.
pub unsafe trait Primitive: Copy + 'static {}

macro_rules! primitives {
    ($($type:ty)*) => {$(
        // SAFETY: it is a plain number.
        unsafe impl Primitive for $type {}
    )*};
}
primitives!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

/// An object that cannot move, because the reference borrows the thread's [`Mutator`], and all that can reach a
/// safepoint takes that by `&mut`.
///
/// ```compile_fail,E0502
/// use rjvm_runtime::prelude::*;
/// fn stale(m: &mut Mutator, handle: Handle) -> Result<i32> {
///     let array = m.get(handle);
///     m.new_string("this may collect")?;
///     Ok(array.length())
/// }
/// ```
///
/// Field offsets come from the object's class. Debug builds check them against the object's size.
#[derive(Clone, Copy)]
pub struct Ref<'gc> {
    raw: ObjRef,
    address: *mut u8,
    thread: &'gc Mutator,
    not_send: PhantomData<*mut ()>,
}

impl PartialEq for Ref<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Ref<'_> {}

impl Mutator {
    /// The object that a bare reference names.
    ///
    /// # Safety
    ///
    /// `raw` was read from a root or an object since the last safepoint.
    #[inline(always)]
    pub unsafe fn object(&self, raw: ObjRef) -> Ref<'_> {
        // SAFETY: by the caller's promise the reference is current.
        Ref { raw, address: unsafe { self.layout.address(raw) }, thread: self, not_send: PhantomData }
    }

    /// The object in the low half of a slot, unless that is null.
    ///
    /// # Safety
    ///
    /// As for [`Mutator::object`].
    #[inline(always)]
    pub unsafe fn object_in(&self, slot: crate::Slot) -> Option<Ref<'_>> {
        // SAFETY: the caller's promise is the same.
        ObjRef::from_raw(slot as u32).map(|raw| unsafe { self.object(raw) })
    }

    /// The object in a root that the collector knows of.
    #[inline]
    pub fn read_root(&self, root: &heap::Root) -> Option<Ref<'_>> {
        // SAFETY: the collector keeps a root up to date, and this thread is running.
        root.get().map(|raw| unsafe { self.object(raw) })
    }
}

impl<'gc> Ref<'gc> {
    /// The reference as frames and fields hold it.
    #[inline(always)]
    pub fn raw(self) -> ObjRef {
        self.raw
    }

    pub(crate) fn thread(self) -> &'gc Mutator {
        self.thread
    }

    /// The address of its header.
    #[inline(always)]
    pub fn address(self) -> *mut u8 {
        self.address
    }

    #[inline(always)]
    fn place<T>(self, offset: u32) -> *mut T {
        // SAFETY: `address` is the start of an object.
        debug_assert!(offset as usize + size_of::<T>() <= unsafe { heap::object_size(self.address) });
        self.address.wrapping_add(offset as usize).cast()
    }

    /// A 32-bit field, for atomic operations.
    #[inline(always)]
    pub fn atomic(self, offset: u32) -> &'gc AtomicU32 {
        // SAFETY: fields are aligned to their size, and the object stays put during `'gc`.
        unsafe { AtomicU32::from_ptr(self.place(offset)) }
    }

    #[inline(always)]
    pub(crate) fn mark(self) -> &'gc AtomicU32 {
        // SAFETY: every object starts with its mark word.
        unsafe { AtomicU32::from_ptr(self.address.cast()) }
    }

    /// Its class.
    #[inline(always)]
    pub fn class(self) -> ClassRef {
        // SAFETY: the shape word of a Java object is the address of its class.
        unsafe { Class::from_address(self.address.add(SHAPE_OFFSET).cast::<u32>().read()) }
    }

    /// Java's `instanceof`.
    #[inline]
    pub fn is_instance_of(self, class: ClassRef) -> bool {
        self.class().is_subtype_of(class)
    }

    /// `System.identityHashCode`.
    #[inline]
    pub fn identity_hash(self) -> i32 {
        match self.mark().load(Relaxed) >> mark::HASH_SHIFT {
            0 => self.assign_hash(),
            hash => hash as i32,
        }
    }

    #[cold]
    fn assign_hash(self) -> i32 {
        self.propose_hash(self.thread.next_hash()) as i32
    }

    /// Gives the object an identity hash unless it has one, and returns the one that counts.
    pub(crate) fn propose_hash(self, fresh: u32) -> u32 {
        let update = |word: u32| (word >> mark::HASH_SHIFT == 0).then_some(word | fresh << mark::HASH_SHIFT);
        self.mark().fetch_update(Relaxed, Relaxed, update).map_or_else(|word| word >> mark::HASH_SHIFT, |_| fresh)
    }

    /// Reads a primitive field.
    #[inline(always)]
    pub fn get<T: Primitive>(self, offset: u32) -> T {
        // SAFETY: the offset is of a field of this object. The read is volatile because Java threads may race.
        unsafe { self.place::<T>(offset).read_volatile() }
    }

    /// Writes a primitive field.
    #[inline(always)]
    pub fn set<T: Primitive>(self, offset: u32, value: T) {
        // SAFETY: as in `get`.
        unsafe { self.place::<T>(offset).write_volatile(value) }
    }

    #[inline(always)]
    fn load(self, slot: *mut u32) -> Option<Ref<'gc>> {
        // SAFETY: both callers pass a reference slot of this object, which holds a current reference.
        unsafe { self.thread.object_in(AtomicU32::from_ptr(slot).load(Acquire).into()) }
    }

    #[inline(always)]
    fn store(self, slot: *mut u32, value: Option<Ref<'_>>) {
        // SAFETY: both callers pass a reference slot of this object, which is in the heap that the cards cover.
        unsafe {
            AtomicU32::from_ptr(slot).store(ObjRef::bits(value.map(Ref::raw)), Release);
            heap::mark_card(self.thread.card_base, slot as usize);
        }
    }

    /// Reads a reference field.
    #[inline(always)]
    pub fn object(self, offset: u32) -> Option<Ref<'gc>> {
        self.load(self.place(offset))
    }

    /// Writes a reference field.
    #[inline(always)]
    pub fn set_object(self, offset: u32, value: Option<Ref<'_>>) {
        self.store(self.place(offset), value);
    }

    /// The length of an array.
    #[inline(always)]
    pub fn length(self) -> i32 {
        debug_assert!(self.class().is_array());
        self.get(LENGTH_OFFSET as u32)
    }

    /// The elements of an array of a primitive type.
    ///
    /// # Panics
    ///
    /// If it is not an array of primitives of `T`'s size.
    #[inline]
    pub fn elements<T: Primitive>(self) -> &'gc [Cell<T>] {
        let element = self.class().shape().element();
        assert!(element.is_some_and(|element| element != ElementType::Reference && element.size() == size_of::<T>()));
        // SAFETY: it was just checked to be such an array, and it stays put during `'gc`.
        unsafe { std::slice::from_raw_parts(self.address.add(ELEMENTS_OFFSET).cast(), self.length() as usize) }
    }

    /// The elements of a `byte[]` that no thread is changing.
    #[inline]
    pub fn bytes(self) -> &'gc [u8] {
        let cells = self.elements::<u8>();
        // SAFETY: a `Cell<u8>` has the layout of a `u8`.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
    }

    #[inline]
    fn element_slot(self, index: i32) -> *mut u32 {
        assert!(
            self.class().shape().element() == Some(ElementType::Reference) && (index as u32) < self.length() as u32
        );
        self.address.wrapping_add(ELEMENTS_OFFSET + 4 * index as usize).cast()
    }

    /// Reads an element of an array of references. Panics if there is none at `index`.
    #[inline]
    pub fn element(self, index: i32) -> Option<Ref<'gc>> {
        self.load(self.element_slot(index))
    }

    /// Writes an element of an array of references, whose type the caller has checked. Panics if there is none at
    /// `index`.
    #[inline]
    pub fn set_element(self, index: i32, value: Option<Ref<'_>>) {
        self.store(self.element_slot(index), value);
    }

    /// The class that a `Class` object stands for.
    #[inline]
    pub fn as_class(self) -> ClassRef {
        let known = &vm().known;
        assert!(self.class() == known.class, "expected a Class");
        // SAFETY: every mirror is given its class's address when it is made, and keeps that class alive.
        unsafe { Class::from_address(self.get(known.class_vm_class)) }
    }
}
