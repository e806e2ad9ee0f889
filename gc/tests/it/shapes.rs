//! The kinds of object that the tests make.

use heap::{ELEMENTS_OFFSET, ElementType, HEAP_FLOOR, Mapping, Owner, PAGE_SIZE, Shape, Strength};

/// Where every object holds its number in the model. In an array it is the unused word after the length.
pub const ID: usize = 12;
pub const LINK: usize = 8;
pub const REFERENT: usize = 8;
pub const DISCOVERED: usize = 24;
pub const NEXT: usize = 28;
pub const OWNERS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Two references.
    Pair,
    /// A pair whose shape keeps an owner alive.
    Owned(usize),
    /// A pair of 600 bytes, whose size is in a second shape.
    Extended,
    /// A pair with a referent.
    Reference(Strength),
    Array(u32),
    Bytes(u32),
}

impl Kind {
    /// The number of strong slots, which start at the same offset in every kind.
    pub fn slots(self) -> usize {
        match self {
            Kind::Array(length) => length as usize,
            Kind::Bytes(_) => 0,
            _ => 2,
        }
    }

    pub fn length(self) -> Option<u32> {
        match self {
            Kind::Array(length) | Kind::Bytes(length) => Some(length),
            _ => None,
        }
    }
}

pub fn slot_offset(index: usize) -> usize {
    ELEMENTS_OFFSET + 4 * index
}

/// Shapes, in memory that 32 bits can address.
pub struct Shapes(Mapping);

impl Shapes {
    pub fn new() -> Shapes {
        let pair = |size, owner| Shape::instance(size, &[16, 20], Owner(owner));
        let weak = |strength| Shape::weak(32, &[16, 20, 24, 28], strength, REFERENT as u32, Owner::NONE);
        let shapes = [
            pair(24, 0),
            pair(600, 0),
            Shape::extended(LINK as u32),
            Shape::array(ElementType::Reference, Owner::NONE),
            Shape::array(ElementType::Byte, Owner::NONE),
            weak(Strength::Soft),
            weak(Strength::Weak),
            weak(Strength::Final),
            weak(Strength::Phantom),
            pair(24, 1),
            pair(24, 2),
            pair(24, 3),
        ];
        let mapping = Mapping::within(HEAP_FLOOR / 8..HEAP_FLOOR, PAGE_SIZE).unwrap();
        // SAFETY: the page is new, and the shapes fit in it.
        unsafe { (mapping.start() as *mut [Shape; 12]).write(shapes) };
        Shapes(mapping)
    }

    fn at(&self, index: usize) -> &Shape {
        // SAFETY: `new` wrote a shape for each index that is used here.
        unsafe { &*(self.0.start() as *const Shape).add(index) }
    }

    /// What an extended object links to.
    pub fn extension(&self) -> &Shape {
        self.at(1)
    }

    pub fn of(&self, kind: Kind) -> &Shape {
        self.at(match kind {
            Kind::Pair => 0,
            Kind::Extended => 2,
            Kind::Array(_) => 3,
            Kind::Bytes(_) => 4,
            Kind::Reference(strength) => 5 + strength as usize,
            Kind::Owned(owner) => 9 + owner,
        })
    }

    pub fn size(&self, kind: Kind) -> usize {
        match kind {
            Kind::Array(length) | Kind::Bytes(length) => self.of(kind).array_size(length),
            Kind::Extended => self.extension().instance_size() as usize,
            _ => self.of(kind).instance_size() as usize,
        }
    }
}
