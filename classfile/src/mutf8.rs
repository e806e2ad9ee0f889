//! Modified UTF-8 (JVMS 4.4.7): UTF-16 code units encoded one by one, with no zero byte.
//!
//! Java text may hold lone surrogates, which a Rust string cannot. The conversions to and from UTF-16 are exact;
//! the one to `str` is not.

use alloc::{borrow::Cow, vec::Vec};

const REPLACEMENT: u16 = 0xFFFD;

/// Splits off the first code unit, which is `None` if its encoding is broken.
#[inline]
fn split(bytes: &[u8]) -> Option<(Option<u16>, &[u8])> {
    let bits = |byte: &u8, mask: u8| u16::from(byte & mask);
    Some(match bytes {
        [] => return None,
        [a @ 0..=0x7F, rest @ ..] => (Some(u16::from(*a)), rest),
        [a @ 0xC0..=0xDF, b @ 0x80..=0xBF, rest @ ..] => (Some(bits(a, 0x1F) << 6 | bits(b, 0x3F)), rest),
        [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, rest @ ..] => {
            (Some(bits(a, 0x0F) << 12 | bits(b, 0x3F) << 6 | bits(c, 0x3F)), rest)
        }
        [_, rest @ ..] => (None, rest),
    })
}

/// The UTF-16 code units of `bytes`. Each broken byte becomes U+FFFD.
///
/// ```
/// # use rjvm_classfile::mutf8;
/// assert!(mutf8::units(b"a\xc0\x80\xed\xa0\x80").eq([0x61, 0, 0xd800]));
/// ```
#[inline]
pub fn units(mut bytes: &[u8]) -> impl Iterator<Item = u16> + Clone + '_ {
    core::iter::from_fn(move || {
        let (unit, rest) = split(bytes)?;
        bytes = rest;
        Some(unit.unwrap_or(REPLACEMENT))
    })
}

/// Collects [`units`].
///
/// ```
/// assert_eq!(rjvm_classfile::mutf8::to_utf16("é".as_bytes()), [0xe9]);
/// ```
pub fn to_utf16(bytes: &[u8]) -> Vec<u16> {
    let mut text = Vec::with_capacity(bytes.len());
    text.extend(units(bytes));
    text
}

/// Appends the encoding of `units` to `out`.
///
/// ```
/// let mut out = b"a".to_vec();
/// rjvm_classfile::mutf8::encode([0], &mut out);
/// assert_eq!(out, b"a\xc0\x80");
/// ```
pub fn encode(units: impl IntoIterator<Item = u16>, out: &mut Vec<u8>) {
    let tail = |bits: u16| 0x80 | (bits & 0x3F) as u8;
    for unit in units {
        match unit {
            1..=0x7F => out.push(unit as u8),
            0 | 0x80..=0x7FF => out.extend([0xC0 | (unit >> 6) as u8, tail(unit)]),
            _ => out.extend([0xE0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
        }
    }
}

/// Encodes UTF-16 code units.
///
/// ```
/// assert_eq!(rjvm_classfile::mutf8::from_utf16(&[0x61, 0xd800]), b"a\xed\xa0\x80");
/// ```
pub fn from_utf16(units: &[u16]) -> Vec<u8> {
    let mut out = Vec::with_capacity(units.len());
    encode(units.iter().copied(), &mut out);
    out
}

/// Encodes a Rust string, borrowing it if the two encodings agree.
///
/// ```
/// assert_eq!(*rjvm_classfile::mutf8::from_str("😀"), *b"\xed\xa0\xbd\xed\xb8\x80");
/// ```
pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().all(|byte| byte != 0 && byte < 0xF0) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut out = Vec::with_capacity(text.len() + 8);
    encode(text.encode_utf16(), &mut out);
    Cow::Owned(out)
}

/// Decodes to a Rust string, borrowing if the two encodings agree. A lone surrogate or broken byte becomes U+FFFD.
///
/// ```
/// assert_eq!(rjvm_classfile::mutf8::to_str_lossy(b"a\xc0\x80\xed\xa0\x80"), "a\0\u{fffd}");
/// ```
pub fn to_str_lossy(bytes: &[u8]) -> Cow<'_, str> {
    match core::str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => char::decode_utf16(units(bytes)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
    }
}

/// Whether `bytes` is well formed. With `overlong`, a unit may take more bytes than it needs, as class files before
/// version 48 allow.
///
/// ```
/// # use rjvm_classfile::mutf8;
/// assert!(mutf8::is_valid(b"\xc0\x80", false) && !mutf8::is_valid(b"\0", false));
/// assert!(mutf8::is_valid(b"\xc1\x81", true) && !mutf8::is_valid(b"\xc1\x81", false));
/// ```
#[inline]
pub fn is_valid(bytes: &[u8], overlong: bool) -> bool {
    is_plain(bytes) || is_well_formed(bytes, overlong)
}

/// Whether every byte is from 1 to 127, as in nearly all text. It reads words, of which the last two may overlap.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let test = |word: u64| word | word.wrapping_sub(ONES);
    let high = if let Some(&last) = bytes.last_chunk() {
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        words.fold(test(u64::from_ne_bytes(last)), |high, word| high | test(word))
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        test(u64::from(u32::from_ne_bytes(first)) << 32 | u64::from(u32::from_ne_bytes(last)))
    } else {
        bytes.iter().fold(0, |high, &byte| high | byte | byte.wrapping_sub(1)).into()
    };
    high & ONES << 7 == 0
}

fn is_well_formed(mut bytes: &[u8], overlong: bool) -> bool {
    while let Some((unit, rest)) = split(bytes) {
        let shortest = match unit {
            Some(1..=0x7F) => 1,
            Some(0 | 0x80..=0x7FF) => 2,
            Some(_) => 3,
            None => return false,
        };
        let used = bytes.len() - rest.len();
        if used < shortest || used > shortest && !overlong {
            return false;
        }
        bytes = rest;
    }
    true
}
