//! The eight bytes that start every object, and the length that follows them in an array.
//!
//! ```text
//! instance   [mark: u32][shape: u32][fields ...]
//! array      [mark: u32][shape: u32][length: u32][unused: u32][elements ...]
//! filler     [size / 8: u32][0: u32][anything ...]
//! ```

use std::ops::Range;

use crate::{Form, Shape};

/// Objects start at, and their sizes are, multiples of this.
pub const ALIGNMENT: usize = 8;
/// The offset of the [`mark`] word.
pub const MARK_OFFSET: usize = 0;
/// The offset of the word that holds the address of the object's [`Shape`].
pub const SHAPE_OFFSET: usize = 4;
/// The offset of an instance's first field.
pub const HEADER_SIZE: usize = 8;
/// The offset of an array's length.
pub const LENGTH_OFFSET: usize = 8;
/// The offset of an array's first element, whatever its type.
pub const ELEMENTS_OFFSET: usize = 16;

/// The bits of the mark word. A new object's mark is zero, and collectors keep all of it but the age.
pub mod mark {
    /// A thread holds the object's lock.
    pub const LOCKED: u32 = 1;
    /// A thread may be waiting for the lock.
    pub const PARKED: u32 = 2;
    /// Where the number of young collections that the object has survived starts.
    pub const AGE_SHIFT: u32 = 2;
    /// The greatest age.
    pub const MAX_AGE: u32 = 15;
    /// The bits of the age.
    pub const AGE_MASK: u32 = MAX_AGE << AGE_SHIFT;
    /// Where the 26 bits of the identity hash start. Zero means that none has been asked for.
    pub const HASH_SHIFT: u32 = 6;
}

/// The shape that gives an object's size and references: for an extended object, the one that it links to.
///
/// # Safety
/// `address` is that of an object whose shapes outlive `'a`.
#[inline(always)]
pub unsafe fn shape_of<'a>(address: *const u8) -> &'a Shape {
    // SAFETY: an object's header holds the address of a shape, as does the link of an extended one.
    unsafe {
        let shape = &*(address.add(SHAPE_OFFSET).cast::<u32>().read() as usize as *const Shape);
        shape.resolve(address)
    }
}

/// The number of elements in an array.
///
/// # Safety
/// `address` is that of an array.
#[inline(always)]
pub unsafe fn array_length(address: *const u8) -> u32 {
    // SAFETY: every array has its length here.
    unsafe { address.add(LENGTH_OFFSET).cast::<u32>().read() }
}

/// The bytes that an object takes, with its header and padding.
///
/// # Safety
/// `address` is that of an object, with its length or link written if it has one.
#[inline(always)]
pub unsafe fn object_size(address: *const u8) -> usize {
    // SAFETY: the caller vouches for the object, and only an array is asked for its length.
    unsafe {
        let shape = shape_of(address);
        match shape.form() {
            Form::PrimitiveArray | Form::ReferenceArray => shape.array_size(array_length(address)),
            _ => shape.instance_size() as usize,
        }
    }
}

/// Covers a gap between objects, so that a walk from one object to the next can step over it.
///
/// # Safety
/// `gap` is aligned heap memory that holds no object.
#[inline]
pub unsafe fn write_filler(gap: Range<usize>) {
    if !gap.is_empty() {
        // SAFETY: a gap that is not empty has room for a header.
        unsafe { (gap.start as *mut [u32; 2]).write([(gap.len() / ALIGNMENT) as u32, 0]) };
    }
}

/// The size of the filler at `address`, or `None` if an object is there.
///
/// # Safety
/// `address` is that of an object or a filler.
#[inline(always)]
pub unsafe fn filler_size(address: *const u8) -> Option<usize> {
    // SAFETY: both start with two words.
    let [words, shape] = unsafe { address.cast::<[u32; 2]>().read() };
    (shape == 0).then_some(words as usize * ALIGNMENT)
}
