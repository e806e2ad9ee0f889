//! How a Rust function becomes a [`Leaf`](super::Leaf), and the leaves of `java.lang`.

use std::time::{SystemTime, UNIX_EPOCH};

use heap::{ELEMENTS_OFFSET, ElementType};

use super::LeafResult;
use crate::{Mutator, Primitive, Ref, Slot, vm};

/// A type that a leaf can take.
pub(super) trait Argument<'gc> {
    /// # Safety
    ///
    /// `slot` is an argument of this type, read since the last safepoint.
    unsafe fn from_slot(m: &'gc Mutator, slot: Slot) -> Self;
}

/// A type that a leaf can return.
pub(super) trait Outcome {
    fn into_result(self) -> LeafResult;
}

macro_rules! numbers {
    ($($type:ty: |$slot:ident| $from:expr, |$value:ident| $into:expr;)*) => {$(
        impl Argument<'_> for $type {
            #[inline(always)]
            unsafe fn from_slot(_: &Mutator, $slot: Slot) -> $type {
                $from
            }
        }

        impl Outcome for $type {
            #[inline(always)]
            fn into_result(self) -> LeafResult {
                let $value = self;
                LeafResult { value: $into, done: 1 }
            }
        }
    )*};
}

numbers! {
    (): |_slot| (), |_value| 0;
    bool: |slot| slot as u32 != 0, |value| value.into();
    u8: |slot| slot as u8, |value| value.into();
    i8: |slot| slot as i8, |value| value as Slot;
    u16: |slot| slot as u16, |value| value.into();
    i16: |slot| slot as i16, |value| value as Slot;
    u32: |slot| slot as u32, |value| value.into();
    i32: |slot| slot as i32, |value| value as Slot;
    i64: |slot| slot as i64, |value| value as Slot;
    f32: |slot| f32::from_bits(slot as u32), |value| value.to_bits().into();
    f64: |slot| f64::from_bits(slot), |value| value.to_bits();
}

impl<'gc> Argument<'gc> for Option<Ref<'gc>> {
    #[inline(always)]
    unsafe fn from_slot(m: &'gc Mutator, slot: Slot) -> Self {
        // SAFETY: the caller's promise is the same.
        unsafe { m.object_in(slot) }
    }
}

/// `None` declines.
impl<T: Outcome> Outcome for Option<T> {
    #[inline(always)]
    fn into_result(self) -> LeafResult {
        self.map_or(LeafResult::DECLINED, T::into_result)
    }
}

/// Makes a `Some(Leaf)` of a closure over the mutator and up to five typed arguments. The body may use `?` to decline
/// if it gives an `Option`. A reference is taken as [`Object`], and returned as its `u32` bits.
macro_rules! leaf {
    (|$m:ident $(, $arg:tt: $type:ty)*| $body:expr) => {{
        #[allow(unused_mut, unused_variables, clippy::redundant_closure_call, clippy::let_unit_value, reason = "depends on the arguments")]
        unsafe extern "C" fn routine(
            $m: &$crate::Mutator, a: $crate::Slot, b: $crate::Slot, c: $crate::Slot, d: $crate::Slot, e: $crate::Slot,
        ) -> $crate::LeafResult {
            let mut slots = [a, b, c, d, e].into_iter();
            // SAFETY: the table pairs each leaf with a method whose arguments have these types.
            $(let $arg = unsafe { <$type as $crate::intrinsics::leaves::Argument>::from_slot($m, slots.next().unwrap_or(0)) };)*
            $crate::intrinsics::leaves::Outcome::into_result((|| $body)())
        }
        Some(routine as $crate::Leaf)
    }};
}
pub(super) use leaf;

/// A reference argument.
pub(super) type Object<'gc> = Option<Ref<'gc>>;

/// Where `length` values of type `T` are in an array of primitives, from the one at index `from`, if it has them.
#[inline(always)]
fn locate<T: Primitive>(array: Object<'_>, from: i32, length: i32) -> Option<*mut [T]> {
    let array = array?;
    let element = array.class().shape().element().filter(|&element| element != ElementType::Reference)?;
    let (from, length) = (usize::try_from(from).ok()?, usize::try_from(length).ok()?);
    let first = array.address().wrapping_add(ELEMENTS_OFFSET).cast::<T>().wrapping_add(from);
    ((from + length) * size_of::<T>() <= (array.length() as usize) << element.log2_size())
        .then(|| std::ptr::slice_from_raw_parts_mut(first, length))
}

/// A part of an array of primitives, seen as values of type `T`.
#[inline(always)]
pub(super) fn view<T: Primitive>(array: Object<'_>, from: i32, length: i32) -> Option<&[T]> {
    // SAFETY: the part is inside the array, which stays put. A thread that races can change only plain numbers.
    locate(array, from, length).map(|part| unsafe { &*part })
}

/// Like [`view`].
///
/// # Safety
///
/// The caller uses no other slice of the array meanwhile.
#[inline(always)]
pub(super) unsafe fn view_mut<T: Primitive>(array: Object<'_>, from: i32, length: i32) -> Option<&mut [T]> {
    // SAFETY: as in `view`, and by the caller's promise.
    locate(array, from, length).map(|part| unsafe { &mut *part })
}

pub(super) fn nano_time() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid, and Linux always has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec * 1_000_000_000 + now.tv_nsec
}

pub(super) fn current_time_millis() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or_else(|before| -(before.duration().as_millis() as i64), |since| since.as_millis() as i64)
}

pub(super) fn refers_to(reference: Object<'_>, object: Object<'_>) -> Option<bool> {
    Some(reference?.object(vm().known.reference_referent) == object)
}

/// `Math.pow`, which unlike C's gives NaN for 1 to the power of NaN or infinity.
pub(super) fn power(base: f64, exponent: f64) -> f64 {
    if exponent.is_nan() || (base.abs() == 1.0 && exponent.is_infinite()) { f64::NAN } else { base.powf(exponent) }
}
