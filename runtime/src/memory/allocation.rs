//! Making objects and arrays.

use heap::{Direct, Handles, LENGTH_OFFSET, LayoutKind, ObjRef};
use loader::{ClassRef, Kind};

use crate::{Handle, Mutator, Result, known_method, vm};

/// The longest array that HotSpot makes.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

impl Mutator {
    /// Allocates `size` zeroed bytes as an object of `class`, with its length if it is an array.
    #[inline]
    pub(crate) fn allocate(&mut self, class: ClassRef, size: usize, length: Option<u32>) -> Result<ObjRef> {
        // SAFETY: the shape is a class's, `size` is the caller's reading of it, and the TLAB is this thread's.
        let fast = unsafe {
            self.tlab.extend(size);
            match self.layout {
                LayoutKind::Direct => self.tlab.allocate::<Direct>(class.shape(), size),
                LayoutKind::Handle => self.tlab.allocate::<Handles>(class.shape(), size),
            }
        };
        let Some(object) = fast else { return self.allocate_slowly(class, size, length) };
        if let Some(length) = length {
            // SAFETY: the object was just allocated, and an array has a length.
            unsafe { self.layout.address(object).add(LENGTH_OFFSET).cast::<u32>().write(length) };
        }
        Ok(object)
    }

    /// A new object with zeroed fields, registered for finalisation if it needs that. The caller has initialised the
    /// class, and runs a constructor.
    pub fn new_object(&mut self, class: ClassRef) -> Result<Handle> {
        if class.is_abstract() || class.is_interface() || class.is_array() || class.is_primitive() {
            return Err(self.throw_new("java/lang/InstantiationError", class.external_name()));
        }
        if class == vm().known.class {
            return Err(self.throw_new("java/lang/IllegalAccessError", class.external_name()));
        }
        let object = self.allocate(class, class.instance_size() as usize, None)?;
        let object = self.push_local(object);
        if class.has_finalizer() {
            self.register_finalizer(object)?;
        }
        Ok(object)
    }

    /// Has the library run `object`'s finaliser once it is unreachable. [`Mutator::new_object`] does this itself.
    pub fn register_finalizer(&mut self, object: Handle) -> Result<()> {
        let register = known_method!(self, "java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V")?;
        self.call(register, &[object.into()]).map(drop)
    }

    /// A new array of class `class`.
    pub fn new_array(&mut self, class: ClassRef, length: i32) -> Result<Handle> {
        assert!(class.is_array());
        if length < 0 {
            return Err(self.throw_new("java/lang/NegativeArraySizeException", length));
        }
        if length > MAX_ARRAY_LENGTH {
            return Err(self.throw_out_of_memory("Requested array size exceeds VM limit"));
        }
        let array = self.allocate(class, class.shape().array_size(length as u32), Some(length as u32))?;
        Ok(self.push_local(array))
    }

    /// A new array of a primitive type.
    pub fn new_primitive_array(&mut self, element: Kind, length: i32) -> Result<Handle> {
        self.new_array(vm().known.primitive_array(element), length)
    }

    /// A new array whose elements are of class `component`.
    pub fn new_object_array(&mut self, component: ClassRef, length: i32) -> Result<Handle> {
        let class = self.array_class(component)?;
        self.new_array(class, length)
    }

    /// A new `byte[]` with these contents.
    pub fn new_byte_array(&mut self, bytes: &[u8]) -> Result<Handle> {
        let array = self.new_array(vm().known.byte_array, bytes.len().try_into().unwrap_or(i32::MAX))?;
        self.get(array).elements::<u8>().iter().zip(bytes).for_each(|(element, &byte)| element.set(byte));
        Ok(array)
    }

    /// `multianewarray`: an array of class `class`, filled with arrays as deep as `lengths` goes.
    pub fn new_multi_array(&mut self, class: ClassRef, lengths: &[i32]) -> Result<Handle> {
        if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
            return self.new_array(class, negative);
        }
        let array = self.new_array(class, lengths[0])?;
        if let Some(component) = class.component().filter(|_| lengths.len() > 1) {
            for index in 0..lengths[0] {
                self.scope(|m| {
                    let element = m.new_multi_array(component, &lengths[1..])?;
                    m.get(array).set_element(index, Some(m.get(element)));
                    Ok(())
                })?;
            }
        }
        Ok(array)
    }

    /// `Object.clone`.
    pub fn clone_object(&mut self, original: Handle) -> Result<Handle> {
        let (class, known) = (self.get(original).class(), &vm().known);
        let copy = if class.is_array() {
            self.new_array(class, self.get(original).length())?
        } else if class.is_subtype_of(known.cloneable) && !class.is_subtype_of(known.reference) {
            self.new_object(class)?
        } else {
            return Err(self.throw_new("java/lang/CloneNotSupportedException", class.external_name()));
        };
        let [from, to] = [original, copy].map(|object| self.get(object).address());
        // SAFETY: the two objects have one class and one size, and there is no safepoint from here on.
        unsafe {
            let size = heap::object_size(from);
            to.add(heap::HEADER_SIZE).copy_from_nonoverlapping(from.add(heap::HEADER_SIZE), size - heap::HEADER_SIZE);
            if !class.component().is_some_and(|component| component.is_primitive()) {
                heap::mark_cards(self.card_base, to as usize, size);
            }
        }
        Ok(copy)
    }
}
