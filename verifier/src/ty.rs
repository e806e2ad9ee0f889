//! Verification types (JVMS 4.10.1.2), each packed into 32 bits so that most checks are one comparison.

use classfile::{
    Bci,
    bytecode::{ArrayKind, Kind},
};

/// The type of one slot. A `long` or `double` is followed by [`UPPER`](Self::UPPER).
///
/// A class or array type has the top bit set, then eight bits of dimensions, then its element: an [`ArrayKind`], or
/// a position in the class's table of names. Any other type has a sort in its upper half, and perhaps an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type(u32);

const NAMED: u32 = 1 << 31;
const DIMENSION: u32 = 1 << 23;
const FIRST_NAME: u32 = 16;
const RETURN_ADDRESS: u32 = 1 << 16;
const UNINITIALIZED: u32 = 3 << 16;

impl Type {
    pub(crate) const INT: Self = Self::of(Kind::Int);
    pub(crate) const LONG: Self = Self::of(Kind::Long);
    pub(crate) const FLOAT: Self = Self::of(Kind::Float);
    pub(crate) const DOUBLE: Self = Self::of(Kind::Double);
    pub(crate) const UPPER: Self = Self(5);
    pub(crate) const TOP: Self = Self(6);
    pub(crate) const UNINITIALIZED_THIS: Self = Self(2 << 16);
    pub(crate) const NULL: Self = Self(4 << 16);

    /// How many names a class can mention.
    pub(crate) const MAX_NAMES: usize = (DIMENSION - FIRST_NAME) as usize;

    /// The type of a `kind` that is not [`Kind::Reference`].
    #[inline(always)]
    pub(crate) const fn of(kind: Kind) -> Self {
        Self(kind as u32)
    }

    /// The class or interface whose name has this position.
    pub(crate) const fn class(name: usize) -> Self {
        Self(NAMED | (FIRST_NAME + name as u32))
    }

    #[inline(always)]
    pub(crate) const fn primitive_array(element: ArrayKind) -> Self {
        Self(NAMED | DIMENSION | element as u32)
    }

    pub(crate) const fn uninitialized(new: Bci) -> Self {
        Self(UNINITIALIZED | new.0 as u32)
    }

    pub(crate) const fn return_address(subroutine: Bci) -> Self {
        Self(RETURN_ADDRESS | subroutine.0 as u32)
    }

    /// The offset of the `new` that made an uninitialised object.
    pub(crate) fn allocation(self) -> Option<Bci> {
        (self.0 & !0xFFFF == UNINITIALIZED).then_some(Bci(self.0 as u16))
    }

    /// The subroutine that a return address leads out of.
    pub(crate) fn subroutine(self) -> Option<Bci> {
        (self.0 & !0xFFFF == RETURN_ADDRESS).then_some(Bci(self.0 as u16))
    }

    /// Whether this is the first slot of two.
    #[inline(always)]
    pub(crate) fn is_wide(self) -> bool {
        self == Self::LONG || self == Self::DOUBLE
    }

    /// Whether this is a reference, initialised or not.
    #[inline(always)]
    pub(crate) fn is_reference(self) -> bool {
        self.0 >= Self::UNINITIALIZED_THIS.0
    }

    /// Whether this is a class, an array or the type of `null`.
    #[inline(always)]
    pub(crate) fn is_initialized(self) -> bool {
        self.0 >= Self::NULL.0
    }

    /// Whether this is a class or an array.
    #[inline(always)]
    pub(crate) fn is_named(self) -> bool {
        self.0 >= NAMED
    }

    /// Zero for anything but an array.
    #[inline(always)]
    pub(crate) fn dimensions(self) -> u32 {
        self.0 / DIMENSION % 256
    }

    #[inline(always)]
    pub(crate) fn is_array(self) -> bool {
        self.0 >= NAMED | DIMENSION
    }

    /// This class or array type's element, with some other number of dimensions, up to 255.
    #[inline(always)]
    pub(crate) const fn with_dimensions(self, dimensions: u32) -> Self {
        Self(NAMED | (dimensions * DIMENSION) | (self.0 % DIMENSION))
    }

    /// The position of the name of this class or array type's element, unless that is primitive.
    #[inline(always)]
    pub(crate) fn name(self) -> Option<usize> {
        (self.0 % DIMENSION).checked_sub(FIRST_NAME).map(|name| name as usize)
    }

    /// The descriptor letter of this array type's primitive element.
    pub(crate) fn element_letter(self) -> u8 {
        use ArrayKind::*;
        let kinds = [Int, Long, Float, Double, Byte, Char, Short, Boolean];
        kinds.into_iter().find(|&kind| kind as u32 == self.0 % DIMENSION).unwrap_or(Reference).letter()
    }

    /// The type of the components of an array of references.
    #[inline(always)]
    pub(crate) fn component(self) -> Option<Self> {
        (self.is_array() && (self.name().is_some() || self.dimensions() > 1)).then(|| Self(self.0 - DIMENSION))
    }

    /// The bits of a class or array type, whose top bit is set, for storing among other numbers.
    #[inline(always)]
    pub(crate) fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline(always)]
    pub(crate) fn from_bits(bits: u32) -> Option<Self> {
        Some(Self(bits)).filter(|ty| ty.is_named())
    }
}
