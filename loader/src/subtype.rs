//! Subtype tests in constant time.
//!
//! A *primary* type is a class, or an array of a primary or primitive type, with fewer than
//! [`Class::DISPLAY_DEPTH`] supertypes in its chain of superclasses. Each subtype holds it at a fixed place in its
//! display. Every other type is *secondary*, and has one of 64 bits. A class has a mask with the bits of all its
//! secondary supertypes, which settles most failing tests, and a list of them in the order of those bits.

use memoffset::offset_of;
use smallvec::SmallVec;

use crate::memory::{Arena, Low, LowSlice};
use crate::{Class, ClassRef};

const SECONDARY: u8 = Class::DISPLAY_DEPTH as u8;

#[repr(C)]
pub(crate) struct Supertypes {
    display: [Option<Low<Class>>; Class::DISPLAY_DEPTH],
    mask: u64,
    /// One entry for each bit of the mask, then those whose bit was taken. It leaves out the class itself and all
    /// arrays, so some entries are empty.
    list: LowSlice<Option<Low<Class>>>,
    /// The type's place in displays, or `SECONDARY`.
    depth: u8,
    bit: u8,
}

/// What a type's supertypes are worked out from.
pub(crate) struct Lineage<'a> {
    /// The superclass or, for an array, the array of its component's deepest primary supertype.
    pub parent: Option<ClassRef>,
    pub interfaces: &'a [ClassRef],
    pub component: Option<ClassRef>,
    pub is_interface: bool,
    pub name: &'a [u8],
}

impl Supertypes {
    pub fn new(arena: &Arena, this: Low<Class>, lineage: &Lineage<'_>) -> Supertypes {
        let Lineage { parent, interfaces, component, .. } = *lineage;
        let inherited = parent.map(|parent| &parent.supertypes);
        let of_component = component.map(|component| &component.supertypes);

        let secondary = lineage.is_interface || of_component.is_some_and(|component| component.depth == SECONDARY);
        let depth = if secondary { SECONDARY } else { inherited.map_or(0, |parent| SECONDARY.min(parent.depth + 1)) };
        let mut display = inherited.map_or([None; Class::DISPLAY_DEPTH], |parent| parent.display);
        // An array's bit follows its component's, so rotating a mask gives that of the arrays of those types.
        let bit = of_component.map_or_else(|| crate::method::name_hash(lineage.name) as u8, |of| of.bit + 1) % 64;
        let mut mask = of_component.map_or(0, |component| component.mask.rotate_left(1));
        match display.get_mut(usize::from(depth)) {
            Some(own) => *own = Some(this),
            None => mask |= 1 << bit,
        }
        let direct = || parent.iter().chain(interfaces).copied();
        mask = direct().fold(mask, |mask, supertype| mask | supertype.supertypes.mask);

        let list = match parent {
            Some(parent) if mask == parent.supertypes.mask && parent.lists_all(interfaces) => parent.supertypes.list,
            _ => {
                let all = direct().flat_map(|supertype| supertype.secondaries().chain([supertype]));
                list(arena, mask, all.filter(|class| class.display_depth().is_none() && !class.is_array()))
            }
        };
        Supertypes { display, mask, list, depth, bit }
    }
}

fn list(arena: &Arena, mask: u64, classes: impl Iterator<Item = ClassRef>) -> LowSlice<Option<Low<Class>>> {
    let ranked = mask.count_ones() as usize;
    let mut list: SmallVec<[_; 32]> = smallvec::smallvec![None; ranked];
    for class in classes {
        let (entry, rank) = (Some(Low::new(class)), class.rank_in(mask));
        if list[rank].is_none() {
            list[rank] = entry;
        } else if list[rank] != entry && !list[ranked..].contains(&entry) {
            list.push(entry);
        }
    }
    LowSlice::new(arena.copy(&list))
}

impl Class {
    /// The number of entries in a display.
    pub const DISPLAY_DEPTH: usize = 8;
    /// Where the display is. A class is a subtype of `t` with a [`display_depth`](Self::display_depth) if and only if
    /// the `u32` at `DISPLAY_OFFSET + 4 * depth` is the address of `t`.
    pub const DISPLAY_OFFSET: usize = offset_of!(Class, supertypes) + offset_of!(Supertypes, display);
    /// Where the byte is that holds the display depth, or else [`DISPLAY_DEPTH`](Self::DISPLAY_DEPTH).
    pub const DEPTH_OFFSET: usize = offset_of!(Class, supertypes) + offset_of!(Supertypes, depth);
    /// Where the `u64` mask is. A class is no subtype of `t` without a display depth if `t.secondary_bit()` is clear.
    pub const SECONDARY_MASK_OFFSET: usize = offset_of!(Class, supertypes) + offset_of!(Supertypes, mask);
    /// Where the `u32` address of a list of `u32` class addresses is. If the bit is set and entry number
    /// `popcount(mask & ((1 << bit) - 1))` is `t`, the class is a subtype. If it is not `t`, ask
    /// [`is_subtype_of`](Self::is_subtype_of).
    pub const SECONDARY_LIST_OFFSET: usize = offset_of!(Class, supertypes) + offset_of!(Supertypes, list);

    /// The type's place in the displays of its subtypes, unless it is secondary.
    #[inline(always)]
    pub fn display_depth(&self) -> Option<usize> {
        (self.supertypes.depth < SECONDARY).then_some(self.supertypes.depth.into())
    }

    /// The number of a secondary type's bit in the masks of its subtypes.
    #[inline(always)]
    pub fn secondary_bit(&self) -> u32 {
        self.supertypes.bit.into()
    }

    /// Whether a value of this type can be cast to `other`.
    #[inline(always)]
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        match other.display_depth() {
            Some(depth) => self.supertypes.display[depth].map_or(0, Low::address) == other.address(),
            None => self.supertypes.mask >> other.secondary_bit() & 1 != 0 && self.has_secondary(other),
        }
    }

    #[inline]
    fn has_secondary(&self, other: &Class) -> bool {
        let first = self.supertypes.list.get().get(other.rank_in(self.supertypes.mask));
        first.is_some_and(|entry| entry.map_or(0, Low::address) == other.address()) || self.search_secondary(other)
    }

    fn search_secondary(&self, other: &Class) -> bool {
        match other.component() {
            _ if self == other => true,
            Some(theirs) => self.component().is_some_and(|ours| ours.is_subtype_of(theirs)),
            None => self.secondaries().any(|class| class == other),
        }
    }

    #[inline(always)]
    fn rank_in(&self, mask: u64) -> usize {
        (mask & ((1 << self.secondary_bit()) - 1)).count_ones() as usize
    }

    fn secondaries(&self) -> impl Iterator<Item = ClassRef> + use<> {
        self.supertypes.list.get().iter().flatten().map(|class| class.get())
    }

    /// The last type in the display, other than this one.
    pub(crate) fn deepest_primary_above(&self) -> Option<ClassRef> {
        self.supertypes.display.iter().rev().flatten().map(|class| class.get()).find(|&class| class != self)
    }

    /// Whether the list of this class serves a subclass with these interfaces too.
    fn lists_all(&self, interfaces: &[ClassRef]) -> bool {
        self.display_depth().is_some() && interfaces.iter().all(|interface| self.is_subtype_of(interface))
    }

    /// Each direct and indirect superinterface, once.
    pub fn all_interfaces(&self) -> impl Iterator<Item = ClassRef> + use<> {
        self.secondaries().filter(|class| class.is_interface())
    }
}
