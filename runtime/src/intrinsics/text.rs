//! The leaves of strings and their builders. Each declines if the method would throw, or on what it leaves out.

use std::cell::Cell;
use std::sync::OnceLock;

use super::arrays::{bytes_of, common_prefix, part, range};
use super::leaves::Object;
use crate::{Ref, vm};

/// Up to this length a plain loop is quicker than a vector search.
const SHORT: usize = 16;

fn found(index: Option<usize>, start: i32) -> i32 {
    index.map_or(-1, |index| start + index as i32)
}

/// The UTF-16 code units that a `byte[]` holds.
#[inline(always)]
pub(super) fn units(array: Object<'_>) -> Option<&[Cell<u16>]> {
    let bytes = array?.elements::<u8>();
    // SAFETY: an array's elements are aligned to eight bytes, and any two bytes are a `u16`.
    Some(unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / 2) })
}

#[inline]
pub(super) fn compare(a: &[u8], b: &[u8]) -> i32 {
    let equal = common_prefix(a, b);
    match (a.get(equal), b.get(equal)) {
        (Some(&a), Some(&b)) => i32::from(a) - i32::from(b),
        _ => a.len() as i32 - b.len() as i32,
    }
}

/// `StringLatin1.indexOfChar`.
pub(super) fn index_of_byte(text: Object<'_>, byte: u8, start: i32, end: i32) -> Option<i32> {
    let text = range(bytes_of::<u8>(text)?, start, end)?;
    Some(found(memchr::memchr(byte, text), start))
}

/// `StringLatin1.indexOf` of a string.
pub(super) fn index_of(text: Object<'_>, end: i32, word: Object<'_>, length: i32, start: i32) -> Option<i32> {
    let (text, word) = (range(bytes_of::<u8>(text)?, start, end)?, part(bytes_of::<u8>(word)?, 0, length)?);
    let first = *word.first()?;
    let index = if text.len() <= 16 * SHORT {
        memchr::memchr_iter(first, text).find(|&index| common_prefix(&text[index..], word) == word.len())
    } else {
        memchr::memmem::find(text, word)
    };
    Some(found(index, start))
}

/// The number of bytes at the start of a range that are ASCII.
pub(super) fn count_ascii(bytes: Object<'_>, start: i32, length: i32) -> Option<i32> {
    let bytes = part(bytes_of::<u8>(bytes)?, start, length)?;
    let whole = SHORT * bytes.as_chunks::<SHORT>().0.iter().take_while(|chunk| chunk.is_ascii()).count();
    Some((whole + bytes[whole..].iter().take_while(|byte| byte.is_ascii()).count()) as i32)
}

/// Widens Latin-1 bytes to code units.
pub(super) fn inflate(bytes: Object<'_>, from: i32, units: &[Cell<u16>], to: i32, length: i32) -> Option<()> {
    let pairs = part(units, to, length)?.iter().zip(part(bytes?.elements::<u8>(), from, length)?);
    pairs.for_each(|(unit, byte)| unit.set(byte.get().into()));
    Some(())
}

/// Narrows code units to bytes, if none is above `max`, which is one less than a power of two.
pub(super) fn narrow(units: &[Cell<u16>], from: i32, bytes: Object<'_>, to: i32, length: i32, max: u16) -> Option<i32> {
    let (units, bytes) = (part(units, from, length)?, part(bytes?.elements::<u8>(), to, length)?);
    // A caller that stops at each unit that does not fit, and calls again, must not pay for all the rest each time.
    if units.chunks(4 * SHORT).any(|chunk| chunk.iter().fold(0, |bits, unit| bits | unit.get()) > max) {
        return None;
    }
    bytes.iter().zip(units).for_each(|(byte, unit)| byte.set(unit.get() as u8));
    Some(length)
}

/// The characters of a `String` that is in Latin-1.
#[inline(always)]
pub(super) fn latin1(string: Object<'_>) -> Option<&[u8]> {
    let (string, known) = (string?, &vm().known);
    let value = string.object(known.string_value).filter(|_| string.get::<u8>(known.string_coder) == 0)?;
    // SAFETY: the field holds a `byte[]`, which never changes.
    Some(unsafe { std::slice::from_raw_parts(value.address().add(heap::ELEMENTS_OFFSET), value.length() as usize) })
}

/// The offsets of fields that `object` has, found once.
#[inline(always)]
fn offsets<const N: usize>(cache: &OnceLock<Option<[u32; N]>>, object: Ref<'_>, names: [&str; N]) -> Option<[u32; N]> {
    *cache.get_or_init(|| {
        let offset = |name| object.class().ancestry().find_map(|class| class.find_field(name)).map(|it| it.offset());
        names.into_iter().map(offset).collect::<Option<Vec<_>>>()?.try_into().ok()
    })
}

/// `String.hashCode`, once the string has stored it.
pub(super) fn stored_hash(string: Object<'_>) -> Option<i32> {
    static OFFSETS: OnceLock<Option<[u32; 1]>> = OnceLock::new();
    let [hash] = offsets(&OFFSETS, string?, ["hash"])?;
    Some(string?.get(hash)).filter(|&hash| hash != 0)
}

/// `String.equals`.
pub(super) fn equals(string: Object<'_>, other: Object<'_>) -> Option<bool> {
    if other.is_none_or(|other| other.class() != vm().known.string) {
        return Some(false);
    }
    Some(string == other || latin1(string)? == latin1(other)?)
}

/// Appends to a builder that is in Latin-1 and has room, and gives the builder.
#[inline(always)]
pub(super) fn append(builder: Object<'_>, text: &[u8]) -> Option<u32> {
    static OFFSETS: OnceLock<Option<[u32; 3]>> = OnceLock::new();
    let builder = builder?;
    let [value, coder, count] = offsets(&OFFSETS, builder, ["value", "coder", "count"])?;
    let (used, value) = (builder.get::<i32>(count), builder.object(value).filter(|_| builder.get::<u8>(coder) == 0)?);
    part(value.elements::<u8>(), used, text.len() as i32)?.iter().zip(text).for_each(|(to, &byte)| to.set(byte));
    builder.set(count, used + text.len() as i32);
    Some(builder.raw().raw())
}
