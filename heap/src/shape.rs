//! What a collector needs to know about a type: the size of its objects and where their references are.

use crate::{ALIGNMENT, ELEMENTS_OFFSET, HEADER_SIZE};

/// What an array holds.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ElementType {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl ElementType {
    /// The base-two logarithm of [`ElementType::size`].
    #[inline]
    pub const fn log2_size(self) -> u32 {
        match self {
            ElementType::Boolean | ElementType::Byte => 0,
            ElementType::Char | ElementType::Short => 1,
            ElementType::Int | ElementType::Float | ElementType::Reference => 2,
            ElementType::Long | ElementType::Double => 3,
        }
    }

    /// The bytes of one element.
    #[inline]
    pub const fn size(self) -> usize {
        1 << self.log2_size()
    }
}

/// How a reference object holds its referent, from the strongest way to the weakest.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// Cleared when memory is short.
    Soft,
    /// Cleared once nothing stronger leads to the referent.
    Weak,
    /// Not cleared: the referent is kept for its finaliser.
    Final,
    /// Cleared once not even a finaliser can reach the referent.
    Phantom,
}

/// Something outside the heap, such as a class loader's metadata, that lives as long as an object of one of its shapes.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Owner(pub u32);

impl Owner {
    /// The owner of shapes that are never freed.
    pub const NONE: Owner = Owner(0);
}

/// Which of [`Shape`]'s constructors made it.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Instance,
    PrimitiveArray,
    ReferenceArray,
    Weak,
    Extended,
}

/// The description of a type's objects. Headers hold its address in 32 bits, so it must live below 4 GB.
#[repr(C)]
#[derive(Clone, Debug)]
pub struct Shape {
    size: u32,
    form: Form,
    element: ElementType,
    log2_element_size: u8,
    strength: Strength,
    owner: Owner,
    /// The referent of a weak shape, or the link of an extended one.
    special_offset: u32,
    reference_offsets: &'static [u32],
}

impl Shape {
    /// The offset of the `u32` instance size, for generated code.
    pub const SIZE_OFFSET: usize = memoffset::offset_of!(Shape, size);
    /// The offset of the `u8` that holds the base-two logarithm of an array's element size, for generated code.
    pub const LOG2_ELEMENT_SIZE_OFFSET: usize = memoffset::offset_of!(Shape, log2_element_size);
    /// The offset of the `u8` [`Form`], for generated code.
    pub const FORM_OFFSET: usize = memoffset::offset_of!(Shape, form);

    /// Objects of `size` bytes, header included, with references at the given byte offsets. The size is rounded up.
    pub const fn instance(size: u32, reference_offsets: &'static [u32], owner: Owner) -> Shape {
        let size = if size < HEADER_SIZE as u32 { HEADER_SIZE as u32 } else { size };
        Shape {
            size: size.next_multiple_of(ALIGNMENT as u32),
            form: Form::Instance,
            element: ElementType::Byte,
            log2_element_size: 0,
            strength: Strength::Weak,
            owner,
            special_offset: 0,
            reference_offsets,
        }
    }

    /// Arrays of `element`.
    pub const fn array(element: ElementType, owner: Owner) -> Shape {
        let form = if matches!(element, ElementType::Reference) { Form::ReferenceArray } else { Form::PrimitiveArray };
        let log2_element_size = element.log2_size() as u8;
        Shape { form, element, log2_element_size, ..Shape::instance(ELEMENTS_OFFSET as u32, &[], owner) }
    }

    /// Reference objects. `reference_offsets` leaves out the referent, and includes the `discovered` and `next` links.
    pub const fn weak(
        size: u32,
        reference_offsets: &'static [u32],
        strength: Strength,
        referent_offset: u32,
        owner: Owner,
    ) -> Shape {
        let strong = Shape::instance(size, reference_offsets, owner);
        Shape { form: Form::Weak, strength, special_offset: referent_offset, ..strong }
    }

    /// Objects that differ in size. The `u32` at `link_offset` is the address of an instance shape that gives the
    /// object's size, all its references and its owner. It must be written before the next collection.
    pub const fn extended(link_offset: u32) -> Shape {
        let prefix = Shape::instance(link_offset + 4, &[], Owner::NONE);
        Shape { form: Form::Extended, special_offset: link_offset, ..prefix }
    }

    /// Which constructor made this shape.
    #[inline(always)]
    pub const fn form(&self) -> Form {
        self.form
    }

    /// The size of an instance. For an array it is that of an empty one.
    #[inline(always)]
    pub const fn instance_size(&self) -> u32 {
        self.size
    }

    /// What the array holds, if this is an array's shape.
    #[inline(always)]
    pub const fn element(&self) -> Option<ElementType> {
        match self.form {
            Form::PrimitiveArray | Form::ReferenceArray => Some(self.element),
            _ => None,
        }
    }

    /// The size of an array of `length` elements, with its header and padding.
    #[inline(always)]
    pub const fn array_size(&self, length: u32) -> usize {
        (ELEMENTS_OFFSET + ((length as usize) << self.log2_element_size) + ALIGNMENT - 1) & !(ALIGNMENT - 1)
    }

    /// The offsets of an instance's strong references.
    #[inline(always)]
    pub const fn reference_offsets(&self) -> &'static [u32] {
        self.reference_offsets
    }

    /// The strength and offset of the referent, if this is a weak shape.
    #[inline(always)]
    pub const fn referent(&self) -> Option<(Strength, u32)> {
        match self.form {
            Form::Weak => Some((self.strength, self.special_offset)),
            _ => None,
        }
    }

    /// What this shape's objects keep alive.
    #[inline(always)]
    pub const fn owner(&self) -> Owner {
        self.owner
    }

    /// The shape that describes `object`: this one, unless it is extended.
    ///
    /// # Safety
    /// `object` has this shape, and its link is written if the shape is extended.
    #[inline(always)]
    pub unsafe fn resolve(&self, object: *const u8) -> &Shape {
        if self.form != Form::Extended {
            return self;
        }
        // SAFETY: the link holds the address of a shape that lives as long as the object.
        unsafe { &*(object.add(self.special_offset as usize).cast::<u32>().read() as usize as *const Shape) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_rounded_to_the_alignment() {
        assert_eq!(Shape::instance(0, &[], Owner::NONE).instance_size(), 8);
        assert_eq!(Shape::instance(12, &[8], Owner::NONE).instance_size(), 16);
        assert_eq!(Shape::array(ElementType::Byte, Owner::NONE).array_size(0), 16);
        assert_eq!(Shape::array(ElementType::Char, Owner::NONE).array_size(5), 32);
    }

    #[test]
    fn the_largest_array_does_not_overflow() {
        assert_eq!(Shape::array(ElementType::Long, Owner::NONE).array_size(i32::MAX as u32), (1 << 34) + 8);
    }
}
