//! The leaves of the library's loops over arrays. Each declines if the method would throw.

use std::cell::Cell;

use heap::ElementType;

use super::leaves::Object;
use crate::Primitive;

/// The `length` items from `start` on, if they all exist.
#[inline(always)]
pub(super) fn part<T>(items: &[T], start: i32, length: i32) -> Option<&[T]> {
    items.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
}

/// The items from `start` up to `end`, if they all exist.
#[inline(always)]
pub(super) fn range<T>(items: &[T], start: i32, end: i32) -> Option<&[T]> {
    items.get(usize::try_from(start).ok()?..usize::try_from(end).ok()?)
}

/// The index of the first byte that differs, or the length of the shorter slice.
#[inline]
pub(super) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut equal = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return equal + difference.trailing_zeros() as usize / 8;
        }
        equal += 8;
    }
    equal + a[equal..].iter().zip(&b[equal..]).take_while(|(a, b)| a == b).count()
}

/// `31 * hash + item` over the items. Taking four at a time shortens the chain of multiplications.
#[inline]
pub(super) fn hash<T>(initial: i32, items: &[T], value: impl Fn(&T) -> i32) -> i32 {
    let step = |hash: i32, item| hash.wrapping_mul(31).wrapping_add(value(item));
    let (groups, rest) = items.as_chunks::<4>();
    let add_group = |hash: i32, group| hash.wrapping_mul(31_i32.pow(4)).wrapping_add(<[T]>::iter(group).fold(0, step));
    rest.iter().fold(groups.iter().map(|group| &group[..]).fold(initial, add_group), step)
}

/// `ArraysSupport.vectorizedHashCode`, whose last argument is a `newarray` code. That of `boolean` means unsigned bytes.
pub(super) fn hash_of_type(array: Object<'_>, start: i32, length: i32, initial: i32, code: i32) -> Option<i32> {
    fn of<T: Primitive + Into<i32>>(array: Object<'_>, start: i32, length: i32, initial: i32) -> Option<i32> {
        Some(hash(initial, part(array?.elements::<T>(), start, length)?, |item| item.get().into()))
    }
    match (array?.class().shape().element()?, code) {
        (ElementType::Byte, 4) => of::<u8>(array, start, length, initial),
        (ElementType::Byte, 8) => of::<i8>(array, start, length, initial),
        (ElementType::Char, 5) => of::<u16>(array, start, length, initial),
        (ElementType::Short, 9) => of::<i16>(array, start, length, initial),
        (ElementType::Int, 10) => of::<i32>(array, start, length, initial),
        _ => None,
    }
}

/// `Arrays.hashCode`.
pub(super) fn hash_of<T: Primitive + Into<i32>>(array: Object<'_>) -> Option<i32> {
    Some(hash(1, array?.elements::<T>(), |item| item.get().into()))
}

/// The bytes of an array of `T`.
#[inline(always)]
pub(super) fn bytes_of<T: Primitive>(array: Object<'_>) -> Option<&[u8]> {
    let elements = array?.elements::<T>();
    // SAFETY: these are the bytes of the elements, and a leaf that reads an array this way does not write it.
    Some(unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) })
}

/// `Arrays.equals`.
pub(super) fn equals<T: Primitive>(a: Object<'_>, b: Object<'_>) -> Option<bool> {
    Some(bytes_of::<T>(a)? == bytes_of::<T>(b)?)
}

/// `ArraysSupport.mismatch` of two ranges.
pub(super) fn mismatch<T: Primitive>(a: Object<'_>, at: i32, b: Object<'_>, bt: i32, length: i32) -> Option<i32> {
    let size = size_of::<T>() as i32;
    let a = part(bytes_of::<T>(a)?, at.checked_mul(size)?, length.checked_mul(size)?)?;
    let b = part(bytes_of::<T>(b)?, bt.checked_mul(size)?, length * size)?;
    let equal = common_prefix(a, b) as i32 / size;
    Some(if equal == length { -1 } else { equal })
}

/// `Arrays.fill`.
pub(super) fn fill<T: Primitive>(array: Object<'_>, value: T) -> Option<()> {
    fill_range(array, 0, array?.length(), value)
}

/// `Arrays.fill` of a range.
pub(super) fn fill_range<T: Primitive>(array: Object<'_>, start: i32, end: i32, value: T) -> Option<()> {
    range(array?.elements::<T>(), start, end)?.iter().for_each(|element| element.set(value));
    Some(())
}

/// Adds `factor` times `digits` to `sum`, both with their most significant digit first, and gives the carry.
#[inline]
fn multiply_add(sum: &[Cell<u32>], digits: &[Cell<u32>], factor: u32) -> u32 {
    let step = |carry: u64, (sum, digit): (&Cell<u32>, &Cell<u32>)| {
        let total = u64::from(digit.get()) * u64::from(factor) + u64::from(sum.get()) + carry;
        sum.set(total as u32);
        total >> 32
    };
    sum.iter().zip(digits).rev().fold(0, step) as u32
}

/// `BigInteger.implMulAdd`, whose offset counts from the end of `sum`.
pub(super) fn big_multiply_add(
    sum: Object<'_>,
    digits: Object<'_>,
    offset: i32,
    count: i32,
    factor: u32,
) -> Option<u32> {
    let start = sum?.length().checked_sub(offset)?.checked_sub(count)?;
    Some(multiply_add(part(sum?.elements(), start, count)?, part(digits?.elements(), 0, count)?, factor))
}
