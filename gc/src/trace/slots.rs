//! Where an object's references are.

use std::ops::Range;

use heap::{ELEMENTS_OFFSET, Form, Shape, array_length};

/// The addresses of a reference array's elements.
///
/// # Safety
/// `array` is the address of an array.
#[inline(always)]
pub(super) unsafe fn elements(array: usize) -> Range<usize> {
    // SAFETY: the caller vouches for the array.
    let length = unsafe { array_length(array as *const u8) } as usize;
    array + ELEMENTS_OFFSET..array + ELEMENTS_OFFSET + length * size_of::<u32>()
}

/// Visits each slot of a run of them.
#[inline(always)]
pub(super) fn for_each_element(slots: Range<usize>, mut visit: impl FnMut(*mut u32)) {
    let mut slot = slots.start;
    while slot < slots.end {
        visit(slot as *mut u32);
        slot += size_of::<u32>();
    }
}

/// Visits the slots of an object that lie in `window`, a referent included.
///
/// # Safety
/// `object` is the address of an object, and `shape` is what [`heap::shape_of`] gives for it.
#[inline(always)]
pub(super) unsafe fn for_each_slot_in(
    object: usize,
    shape: &Shape,
    window: Range<usize>,
    mut visit: impl FnMut(*mut u32),
) {
    if shape.form() == Form::ReferenceArray {
        // SAFETY: the shape says that this is an array.
        let all = unsafe { elements(object) };
        return for_each_element(all.start.max(window.start)..all.end.min(window.end), visit);
    }
    let mut field = |offset: u32| {
        let slot = object + offset as usize;
        if window.contains(&slot) {
            visit(slot as *mut u32);
        }
    };
    shape.reference_offsets().iter().for_each(|&offset| field(offset));
    if let Some((_, offset)) = shape.referent() {
        field(offset);
    }
}

/// Visits all the slots of an object, a referent included.
///
/// # Safety
/// As for [`for_each_slot_in`].
#[inline(always)]
pub(crate) unsafe fn for_each_slot(object: usize, shape: &Shape, visit: impl FnMut(*mut u32)) {
    // SAFETY: the contracts are the same.
    unsafe { for_each_slot_in(object, shape, 0..usize::MAX, visit) }
}
