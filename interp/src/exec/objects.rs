//! The handlers of fields, arrays, allocation, type tests and locks.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use heap::{ALIGNMENT, ELEMENTS_OFFSET, ElementType, LENGTH_OFFSET, Layout, ObjRef, Shape};
use loader::{Class, ClassRef};
use runtime::{Mutator, Slot};

use super::value::{Boolean, Reference, Stored};
use super::{Exec, Next};
use crate::profile::Types;
use crate::slow;

/// A longer array is never allocated in line, which also leaves negative lengths to the slow path.
const MAX_INLINE_LENGTH: u32 = 1 << 24;

/// A reference that is not null, and was read since the last safepoint.
#[derive(Clone, Copy)]
pub(super) struct Object(ObjRef);

impl Object {
    #[inline(always)]
    pub(super) fn new(bits: u32) -> Option<Object> {
        ObjRef::from_raw(bits).map(Object)
    }

    #[inline(always)]
    pub(super) fn class(self) -> ClassRef {
        // SAFETY: the reference is current, and the shape of a Java object is its class.
        unsafe { Class::from_address(self.0.shape_address()) }
    }

    #[inline(always)]
    fn place<L: Layout, T>(self, offset: usize) -> *mut T {
        // SAFETY: the reference is current.
        unsafe { L::address(self.0) }.wrapping_add(offset).cast()
    }

    #[inline(always)]
    pub(super) fn get<L: Layout, T: Stored>(self, offset: usize) -> T::Value {
        // SAFETY: the offset is a linked field's, or a checked element's, of this type. Java threads may race here:
        // on x86-64 this is one load, which orders like that of a volatile field.
        unsafe { self.place::<L, T>(offset).read_volatile() }.widen()
    }

    #[inline(always)]
    pub(super) fn length<L: Layout>(self) -> u32 {
        // SAFETY: verified code asks only an array, whose length never changes.
        unsafe { self.place::<L, u32>(LENGTH_OFFSET).read() }
    }
}

/// The `u32` that is `offset` bytes into a class.
#[inline(always)]
pub(super) fn class_word(class: ClassRef, offset: usize) -> u32 {
    // SAFETY: every offset comes from the loader: a field of `Class`, or an entry of a table that this class has.
    unsafe { ((class.address() as usize + offset) as *const u32).read() }
}

impl<L: Layout, const OP: usize, const P: bool, const V: usize, N: Next> Exec<L, OP, P, V, N> {
    #[inline(always)]
    pub(super) fn object(&self, index: usize) -> Option<Object> {
        Object::new(self.input(index))
    }

    #[inline(always)]
    pub(super) fn linked_class(&self, index: usize) -> ClassRef {
        // SAFETY: the linker wrote the address of a class that this code's loader keeps alive.
        unsafe { Class::from_address(self.word(index)) }
    }

    #[inline(always)]
    fn linked_offset(&self) -> usize {
        self.word::<u32>(0) as usize
    }

    #[inline(always)]
    fn statics(&self) -> Object {
        // SAFETY: the linker wrote the address of the root that holds an initialised class's mirror.
        Object(unsafe { (self.word::<u32>(1) as usize as *const ObjRef).read() })
    }

    /// Stores operand `value`, and goes on.
    #[inline(always)]
    fn put<T: Stored, const VOLATILE: bool>(self, object: Object, offset: usize, value: usize) -> Slot {
        let place = object.place::<L, T>(offset);
        // SAFETY: as in `Object::get`. The place is in the heap, which the cards cover.
        unsafe {
            place.write_volatile(T::narrow(self.input(value)));
            if T::IS_REFERENCE {
                heap::mark_card(self.0.thread().card_base, place as usize);
            }
        }
        if VOLATILE {
            fence(SeqCst);
        }
        self.next()
    }

    #[inline(always)]
    pub(super) fn get_field<T: Stored>(self) -> Slot {
        let Some(object) = self.object(1) else { return self.slowly(slow::null_pointer) };
        let value = object.get::<L, T>(self.linked_offset());
        self.produce(value)
    }

    #[inline(always)]
    pub(super) fn put_field<T: Stored, const VOLATILE: bool>(self) -> Slot {
        let Some(object) = self.object(0) else { return self.slowly(slow::null_pointer) };
        let offset = self.linked_offset();
        self.put::<T, VOLATILE>(object, offset, 1)
    }

    #[inline(always)]
    pub(super) fn get_static<T: Stored>(self) -> Slot {
        let value = self.statics().get::<L, T>(self.linked_offset());
        self.produce(value)
    }

    #[inline(always)]
    pub(super) fn put_static<T: Stored, const VOLATILE: bool>(self) -> Slot {
        let (mirror, offset) = (self.statics(), self.linked_offset());
        self.put::<T, VOLATILE>(mirror, offset, 0)
    }

    #[inline(always)]
    pub(super) fn array_length(self) -> Slot {
        let Some(array) = self.object(1) else { return self.slowly(slow::null_pointer) };
        self.produce(array.length::<L>())
    }

    /// The array that is operand `array`, and the offset of its element whose index is the next operand.
    #[inline(always)]
    fn element<T>(&self, array: usize) -> Option<(Object, usize)> {
        let (array, index) = (self.object(array)?, self.input::<u32>(array + 1));
        (index < array.length::<L>()).then(|| (array, ELEMENTS_OFFSET + index as usize * size_of::<T>()))
    }

    #[inline(always)]
    pub(super) fn load_element<T: Stored>(self) -> Slot {
        let Some((array, offset)) = self.element::<T>(1) else { return self.slowly(slow::bad_element) };
        self.produce(array.get::<L, T>(offset))
    }

    #[inline(always)]
    pub(super) fn store_element<T: Stored>(self) -> Slot {
        let Some((array, offset)) = self.element::<T>(0) else { return self.slowly(slow::bad_element) };
        self.put::<T, false>(array, offset, 2)
    }

    #[inline(always)]
    pub(super) fn store_byte(self) -> Slot {
        let Some((array, offset)) = self.element::<i8>(0) else { return self.slowly(slow::bad_element) };
        match array.class().shape().element() {
            Some(ElementType::Boolean) => self.put::<Boolean, false>(array, offset, 2),
            _ => self.put::<i8, false>(array, offset, 2),
        }
    }

    #[inline(always)]
    pub(super) fn store_object(self) -> Slot {
        let Some((array, offset)) = self.element::<Reference>(0) else { return self.slowly(slow::bad_element) };
        if let Some(class) = self.object(2).map(Object::class) {
            // The first entry of every display is `Object`.
            let component = class_word(array.class(), Class::COMPONENT_OFFSET);
            if component != class.address() && component != class_word(class, Class::DISPLAY_OFFSET) {
                return self.aside(|this| {
                    let component = this.object(0).and_then(|array| array.class().component());
                    match component.zip(this.object(2)) {
                        Some((component, it)) if it.class().is_subtype_of(component) => {
                            this.store_element::<Reference>()
                        }
                        _ => this.slowly(slow::array_store),
                    }
                });
            }
        }
        self.put::<Reference, false>(array, offset, 2)
    }

    #[inline(always)]
    fn allocate(&self, size: usize) -> Option<ObjRef> {
        // SAFETY: the buffer is this thread's, and both callers take `size` from the linked class.
        unsafe { self.0.thread().tlab.allocate::<L>(self.word::<u32>(0) as usize as *const Shape, size) }
    }

    #[inline(always)]
    pub(super) fn new_object(self) -> Slot {
        match self.allocate(self.word::<u32>(1) as usize) {
            Some(object) => self.produce(object.raw()),
            None => self.slowly(slow::new_object),
        }
    }

    #[inline(always)]
    pub(super) fn new_array(self) -> Slot {
        let length = self.input::<u32>(1);
        let size = (ELEMENTS_OFFSET + ((length as usize) << (self.operand(2) & 3)) + ALIGNMENT - 1) & !(ALIGNMENT - 1);
        if length <= MAX_INLINE_LENGTH
            && let Some(array) = self.allocate(size)
        {
            // SAFETY: the array was just allocated.
            unsafe { Object(array).place::<L, u32>(LENGTH_OFFSET).write(length) };
            return self.produce(array.raw());
        }
        self.slowly(slow::new_array)
    }

    /// Counts the operand's class, and says whether that needed no slow path.
    #[inline(always)]
    fn profile_operand(&self) -> bool {
        !P || Types::at(self.counter(0)).is_some_and(|types| match self.object(1) {
            Some(object) => types.count(object.class().address()),
            None => {
                types.null_seen.store(1, Relaxed);
                true
            }
        })
    }

    #[inline(always)]
    fn is_instance<const PRIMARY: bool>(&self, object: Object) -> bool {
        if PRIMARY {
            class_word(object.class(), self.word::<u32>(1) as usize) == self.word::<u32>(0)
        } else {
            object.class().is_subtype_of(self.linked_class(0))
        }
    }

    #[inline(always)]
    pub(super) fn check_cast<const PRIMARY: bool>(self) -> Slot {
        if !self.profile_operand() {
            return self.slowly(slow::profile_type);
        }
        match self.object(1) {
            Some(object) if !self.is_instance::<PRIMARY>(object) => self.slowly(slow::class_cast),
            _ => self.unary(|reference: u32| reference),
        }
    }

    #[inline(always)]
    pub(super) fn instance_of<const PRIMARY: bool>(self) -> Slot {
        if !self.profile_operand() {
            return self.slowly(slow::profile_type);
        }
        let result = self.object(1).is_some_and(|object| self.is_instance::<PRIMARY>(object));
        self.produce(u32::from(result))
    }

    #[inline(always)]
    pub(super) fn lock(self) -> Slot {
        // SAFETY: the reference is current.
        let is_done = self.object(0).is_some_and(|object| unsafe { self.0.thread().try_monitor_enter(object.0) });
        if is_done { self.next() } else { self.slowly(slow::lock) }
    }

    #[inline(always)]
    pub(super) fn unlock(self) -> Slot {
        let is_done = self.object(0).is_some_and(|object| try_unlock(self.0.thread(), object));
        if is_done { self.next() } else { self.slowly(slow::unlock) }
    }
}

/// Leaves a monitor if it is the newest that the thread holds. This needs OS stack, so it is not part of its handler.
#[inline(never)]
fn try_unlock(m: &mut Mutator, object: Object) -> bool {
    // SAFETY: a lock list can always be read just below its top. The reference is current, and leaving a monitor that
    // is held is no safepoint.
    unsafe { m.locks.top.sub(1).read() as u32 == object.0.raw() && m.monitor_exit(object.0).is_ok() }
}
