//! The leaves with which a concatenation fills a new string's bytes.

use std::cell::Cell;

use heap::ELEMENTS_OFFSET;

use super::leaves::Object;
use crate::{Ref, vm};

/// The number of characters in a number's decimal form.
#[inline(always)]
pub(super) fn decimal_length(value: i64) -> usize {
    const POWERS: [u64; 20] = {
        let (mut powers, mut exponent) = ([0; 20], 1);
        while exponent < 20 {
            powers[exponent] = 10_u64.pow(exponent as u32);
            exponent += 1;
        }
        powers
    };
    // The number of bits times 1233 / 4096, which is nearly log 2, is right or one too few.
    let magnitude = value.unsigned_abs();
    let digits = ((u64::BITS - magnitude.leading_zeros()) * 1233) as usize >> 12;
    digits + usize::from(magnitude >= POWERS[digits]) + usize::from(value < 0)
}

/// Writes a prefix, unless it is null, and a value into a `byte[]` from byte `at` on. Returns where they end.
#[inline(always)]
pub(super) fn put(array: Object<'_>, at: u32, is_utf16: bool, prefix: Object<'_>, value: impl Part) -> Option<u32> {
    #[inline(always)]
    fn write<const WIDTH: usize>(array: Ref<'_>, at: u32, prefix: Object<'_>, value: impl Part) -> Option<u32> {
        let bytes = cells(array);
        let rest = value.write::<WIDTH>(prefix.write::<WIDTH>(bytes.get(at as usize..)?)?)?;
        Some((bytes.len() - rest.len()) as u32)
    }
    #[inline(never)]
    fn write_utf16(array: Ref<'_>, at: u32, prefix: Object<'_>, value: impl Part) -> Option<u32> {
        write::<2>(array, at, prefix, value)
    }
    if is_utf16 { write_utf16(array?, at, prefix, value) } else { write::<1>(array?, at, prefix, value) }
}

type Bytes<'gc> = &'gc [Cell<u8>];

#[inline(always)]
fn cells(array: Ref<'_>) -> Bytes<'_> {
    // SAFETY: the leaves' descriptors make this a `byte[]`, as is a string's value. It stays put while it is borrowed.
    unsafe { std::slice::from_raw_parts(array.address().add(ELEMENTS_OFFSET).cast(), array.length() as usize) }
}

/// Something that can be part of a string.
pub(super) trait Part {
    /// Writes it with `WIDTH` bytes to a character at the start of `out`, which is zeroed, and returns the rest.
    fn write<const WIDTH: usize>(self, out: Bytes<'_>) -> Option<Bytes<'_>>;
}

/// Where a Latin-1 character goes among its `width` bytes.
const fn low_byte(width: usize) -> usize {
    if cfg!(target_endian = "big") { width - 1 } else { 0 }
}

/// A `String`, or nothing.
impl Part for Object<'_> {
    #[inline(always)]
    fn write<const WIDTH: usize>(self, out: Bytes<'_>) -> Option<Bytes<'_>> {
        let (Some(string), known) = (self, &vm().known) else { return Some(out) };
        let source = cells(string.object(known.string_value)?);
        let inflates = WIDTH == 2 && string.get::<u8>(known.string_coder) == 0;
        let (target, rest) = out.split_at_checked(source.len() << usize::from(inflates))?;
        if inflates {
            target.as_chunks::<2>().0.iter().zip(source).for_each(|(unit, byte)| unit[low_byte(2)].set(byte.get()));
        } else {
            copy(target, source);
        }
        Some(rest)
    }
}

/// A `char`.
impl Part for u16 {
    #[inline(always)]
    fn write<const WIDTH: usize>(self, out: Bytes<'_>) -> Option<Bytes<'_>> {
        let (unit, rest) = out.split_first_chunk::<WIDTH>()?;
        let bytes = if WIDTH == 2 { self.to_ne_bytes() } else { [self as u8, 0] };
        unit.iter().zip(bytes).for_each(|(cell, byte)| cell.set(byte));
        Some(rest)
    }
}

impl Part for i64 {
    #[inline(always)]
    fn write<const WIDTH: usize>(self, out: Bytes<'_>) -> Option<Bytes<'_>> {
        let (text, rest) = out.split_at_checked(decimal_length(self) * WIDTH)?;
        let (mut units, mut magnitude) = (text.as_chunks::<WIDTH>().0, self.unsigned_abs());
        let set = |unit: &[Cell<u8>; WIDTH], digit: u64| unit[low_byte(WIDTH)].set(b'0' + digit as u8);
        while let [front @ .., tens, ones] = units {
            let pair = magnitude % 100;
            set(tens, pair / 10);
            set(ones, pair % 10);
            (units, magnitude) = (front, magnitude / 100);
        }
        units.iter().for_each(|unit| set(unit, magnitude));
        if self < 0 {
            text[low_byte(WIDTH)].set(b'-');
        }
        Some(rest)
    }
}

/// Most parts are a few bytes, for which two overlapping moves are quicker than a call.
#[inline(always)]
fn copy(target: Bytes<'_>, source: Bytes<'_>) {
    let (length, from, to) = (source.len().min(target.len()), source.as_ptr(), target.as_ptr().cast_mut());
    // SAFETY: each part lies within both slices. Cells may be written, and a new string shares no bytes with its parts.
    let part = |at: usize, size: usize| unsafe { to.add(at).copy_from_nonoverlapping(from.add(at), size) };
    let ends = |size: usize| [0, length - size].into_iter().for_each(|at| part(at, size));
    match length {
        0 => {}
        1 => part(0, 1),
        2..4 => ends(2),
        4..8 => ends(4),
        8..=16 => ends(8),
        _ => part(0, length),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_rust_prints_them() {
        let powers = (0..19).map(|exponent| 10_i64.pow(exponent)).chain((0..63).map(|exponent| 1 << exponent));
        for value in powers.flat_map(|power| [power - 1, power, -power, 1 - power]).chain([i64::MIN, i64::MAX]) {
            let out = [const { Cell::new(0) }; 20];
            let length = out.len() - value.write::<1>(&out).expect("20 bytes hold any number").len();
            assert_eq!(out[..length].iter().map(|byte| char::from(byte.get())).collect::<String>(), value.to_string());
        }
    }
}
