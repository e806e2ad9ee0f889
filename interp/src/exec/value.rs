//! The types that handlers compute with, and those that fields and arrays hold.

use runtime::Slot;

use super::Machine;

/// A type that a register can hold. A narrow value is in the low half, and the high half means nothing.
pub(super) trait Value: Copy {
    fn from_slot(slot: Slot) -> Self;
    fn to_slot(self) -> Slot;

    #[inline(always)]
    fn from_accumulator(machine: &Machine) -> Self {
        Self::from_slot(machine.integer)
    }

    #[inline(always)]
    fn accumulate(self, machine: &mut Machine) {
        machine.integer = self.to_slot();
    }
}

macro_rules! integers {
    ($($type:ty as $unsigned:ty),*) => {$(
        impl Value for $type {
            #[inline(always)]
            fn from_slot(slot: Slot) -> Self {
                slot as Self
            }

            #[inline(always)]
            fn to_slot(self) -> Slot {
                Slot::from(self as $unsigned)
            }
        }
    )*};
}
integers!(i32 as u32, u32 as u32, i64 as u64, u64 as u64);

macro_rules! floats {
    ($($type:ty as $bits:ty: $accumulator:ident),*) => {$(
        impl Value for $type {
            #[inline(always)]
            fn from_slot(slot: Slot) -> Self {
                Self::from_bits(slot as $bits)
            }

            #[inline(always)]
            fn to_slot(self) -> Slot {
                Slot::from(self.to_bits())
            }

            #[inline(always)]
            fn from_accumulator(machine: &Machine) -> Self {
                machine.$accumulator
            }

            #[inline(always)]
            fn accumulate(self, machine: &mut Machine) {
                machine.$accumulator = self;
            }
        }
    )*};
}
floats!(f32 as u32: single, f64 as u64: double);

/// A type that a field or an array element can have.
pub(super) trait Stored: Copy {
    type Value: Value;
    const IS_REFERENCE: bool = false;

    fn widen(self) -> Self::Value;
    fn narrow(value: Self::Value) -> Self;
}

macro_rules! stored {
    ($($type:ty as $value:ty),*) => {$(
        impl Stored for $type {
            type Value = $value;

            #[inline(always)]
            fn widen(self) -> $value {
                self as $value
            }

            #[inline(always)]
            fn narrow(value: $value) -> Self {
                value as Self
            }
        }
    )*};
}
stored!(i8 as i32, u16 as i32, i16 as i32, i32 as i32, i64 as i64, f32 as f32, f64 as f64);

/// A `boolean`, of which a store keeps only the lowest bit (JVMS 6.5, `putfield`).
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Boolean(u8);

impl Stored for Boolean {
    type Value = u32;

    #[inline(always)]
    fn widen(self) -> u32 {
        self.0.into()
    }

    #[inline(always)]
    fn narrow(value: u32) -> Self {
        Self(value as u8 & 1)
    }
}

/// A reference, whose store needs the write barrier.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Reference(u32);

impl Stored for Reference {
    type Value = u32;
    const IS_REFERENCE: bool = true;

    #[inline(always)]
    fn widen(self) -> u32 {
        self.0
    }

    #[inline(always)]
    fn narrow(value: u32) -> Self {
        Self(value)
    }
}
