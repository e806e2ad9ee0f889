//! JNI's functions for arrays and direct buffers.
//!
//! An array knows its element size, so one function stands for all the entries of a family but `New<Type>Array`.

use std::ffi::c_void;

use heap::ELEMENTS_OFFSET;
use runtime::prelude::*;

use super::{Env, Object, allocate, region, tell};

/// The modes of `Release<Type>ArrayElements`, apart from 0: copy back and keep, and free without copying.
const COMMIT: i32 = 1;
const ABORT: i32 = 2;

pub(super) extern "C" fn length(env: Env, array: Object) -> i32 {
    env.access(|m| array.required(m).map_or(0, |array| m.get(array).length()))
}

pub(super) extern "C" fn new_primitive<const KIND: u8>(env: Env, length: i32) -> Object {
    use Kind::*;
    let kind = [Boolean, Byte, Char, Short, Int, Long, Float, Double][usize::from(KIND)];
    env.enter(|m| m.new_primitive_array(kind, length).map(Object::from))
}

pub(super) extern "C" fn new_of_objects(env: Env, length: i32, component: Object, initial: Object) -> Object {
    env.enter(|m| {
        let component = component.class(m)?;
        let array = m.new_object_array(component, length)?;
        if let Some(initial) = initial.get(m) {
            (0..length).for_each(|index| m.get(array).set_element(index, Some(initial)));
        }
        Ok(array.into())
    })
}

fn checked(m: &mut Mutator, array: Object, index: i32) -> Result<Handle> {
    let array = array.required(m)?;
    let length = m.get(array).length();
    if (0..length).contains(&index) { Ok(array) } else { Err(m.throw_index(index, length)) }
}

pub(super) extern "C" fn element(env: Env, array: Object, index: i32) -> Object {
    env.enter(|m| {
        let array = checked(m, array, index)?;
        Ok(Object::local(m, m.get(array).element(index).map(Ref::raw)))
    })
}

pub(super) extern "C" fn set_element(env: Env, array: Object, index: i32, value: Object) {
    env.enter(|m| {
        let array = checked(m, array, index)?;
        if let (Some(class), Some(component)) =
            (value.get(m).map(|value| value.class()), m.get(array).class().component())
            && !class.is_subtype_of(component)
        {
            let (class, component) = (class.external_name(), component.external_name());
            let message = format_args!("type mismatch: can not store {class} to {component}[{index}]");
            return Err(m.throw_new("java/lang/ArrayStoreException", message));
        }
        m.get(array).set_element(index, value.get(m));
        Ok(())
    });
}

/// Where an array's elements are, until the next safepoint.
struct Elements {
    start: *mut u8,
    length: i32,
    size: usize,
}

impl Elements {
    #[inline]
    fn of(m: &mut Mutator, array: Object) -> Result<Elements> {
        let array = array.required(m)?;
        let Some(element) = m.get(array).class().shape().element() else {
            return Err(m.throw_new("java/lang/IllegalArgumentException", "Argument is not an array"));
        };
        let array = m.get(array);
        Ok(Elements {
            start: array.address().wrapping_add(ELEMENTS_OFFSET),
            length: array.length(),
            size: element.size(),
        })
    }

    fn bytes(&self) -> usize {
        self.length as usize * self.size
    }
}

pub(super) extern "C" fn copy_elements(env: Env, array: Object, is_copy: Option<&mut u8>) -> *mut u8 {
    tell(is_copy, true);
    env.enter(|m| {
        let elements = Elements::of(m, array)?;
        let copy = allocate::<u8>(m, elements.bytes())?;
        // SAFETY: both hold that many bytes, and `allocate` reaches no safepoint unless it fails.
        unsafe { copy.copy_from_nonoverlapping(elements.start, elements.bytes()) };
        Ok(copy)
    })
}

pub(super) unsafe extern "C" fn release_elements(env: Env, array: Object, copy: *mut u8, mode: i32) {
    if mode != ABORT {
        // SAFETY: C hands back the copy that `copy_elements` made of this array.
        env.enter(|m| Elements::of(m, array).map(|to| unsafe { to.start.copy_from_nonoverlapping(copy, to.bytes()) }));
    }
    if mode != COMMIT {
        // SAFETY: as above.
        unsafe { libc::free(copy.cast()) };
    }
}

/// Calls `copy` with the address and size of a region that is not empty.
#[inline]
fn with_region(env: Env, array: Object, start: i32, count: i32, copy: impl FnOnce(*mut u8, usize)) {
    env.enter(|m| {
        let Elements { start: first, length, size } = Elements::of(m, array)?;
        let Some(range) = region(start, count, length) else {
            let message = if count < 0 {
                format!("Length {count} is negative")
            } else {
                format!(
                    "Array region {start}..{} out of bounds for length {length}",
                    i64::from(start) + i64::from(count)
                )
            };
            return Err(m.throw_new("java/lang/ArrayIndexOutOfBoundsException", message));
        };
        if !range.is_empty() {
            copy(first.wrapping_add(range.start * size), range.len() * size);
        }
        Ok(())
    });
}

pub(super) unsafe extern "C" fn get_region(env: Env, array: Object, start: i32, count: i32, out: *mut u8) {
    // SAFETY: the region is within the array, and C passes room for it.
    with_region(env, array, start, count, |region, bytes| unsafe { out.copy_from(region, bytes) });
}

pub(super) unsafe extern "C" fn set_region(env: Env, array: Object, start: i32, count: i32, values: *const u8) {
    // SAFETY: the region is within the array, and C passes that many values.
    with_region(env, array, start, count, |region, bytes| unsafe { region.copy_from(values, bytes) });
}

pub(super) extern "C" fn enter_critical(env: Env, array: Object, is_copy: Option<&mut u8>) -> *mut u8 {
    tell(is_copy, false);
    env.access(|m| {
        array.required(m).map_or(std::ptr::null_mut(), |array| {
            m.enter_critical();
            m.get(array).address().wrapping_add(ELEMENTS_OFFSET)
        })
    })
}

pub(super) extern "C" fn leave_critical(env: Env) {
    env.access(Mutator::leave_critical);
}

/// A `ByteBuffer` over memory that it does not own.
pub(crate) fn new_direct_buffer(m: &mut Mutator, address: *mut c_void, capacity: i64) -> Result<Handle> {
    let class = known_class!(m, "java/nio/DirectByteBuffer")?;
    let address = Value::Long(address as i64);
    if class.find_method("<init>", "(JJ)V").is_some() {
        m.construct(class, "(JJ)V", &[address, capacity.into()])
    } else {
        m.construct(class, "(JI)V", &[address, Value::Int(capacity as i32)])
    }
}

pub(super) extern "C" fn new_buffer(env: Env, address: *mut c_void, capacity: i64) -> Object {
    env.enter(|m| new_direct_buffer(m, address, capacity).map(Object::from))
}

fn direct_buffer(m: &mut Mutator, buffer: Object) -> Result<Option<Ref<'_>>> {
    let direct = known_class!(m, "sun/nio/ch/DirectBuffer")?;
    Ok(buffer.get(m).filter(|buffer| buffer.is_instance_of(direct)))
}

pub(super) extern "C" fn buffer_address(env: Env, buffer: Object) -> i64 {
    env.enter(|m| {
        let address = known_field!(m, "java/nio/Buffer", "address")?;
        Ok(direct_buffer(m, buffer)?.map_or(0, |buffer| buffer.get(address)))
    })
}

pub(super) extern "C" fn buffer_capacity(env: Env, buffer: Object) -> i64 {
    env.enter(|m| {
        let capacity = known_field!(m, "java/nio/Buffer", "capacity")?;
        Ok(direct_buffer(m, buffer)?.map_or(-1, |buffer| buffer.get::<i32>(capacity).into()))
    })
}
