//! The leaves with which a concatenation fills a new string's bytes.

use std::cell::Cell;

use super::leaves::Object;

/// The bytes of a string that is being made, and how many are written.
pub(super) struct Output<'gc> {
    bytes: &'gc [Cell<u8>],
    at: usize,
    is_utf16: bool,
}

/// The number of characters in a number's decimal form.
#[inline(always)]
pub(super) fn decimal_length(value: i64) -> usize {
    (value.unsigned_abs() | 1).ilog10() as usize + 1 + usize::from(value < 0)
}

impl<'gc> Output<'gc> {
    #[inline(always)]
    pub(super) fn new(array: Object<'gc>, at: u32, is_utf16: bool) -> Option<Self> {
        Some(Output { bytes: array?.elements(), at: at as usize, is_utf16 })
    }

    #[inline(always)]
    pub(super) fn position(self) -> u32 {
        self.at as u32
    }

    #[inline(always)]
    fn take(&mut self, size: usize) -> Option<&'gc [Cell<u8>]> {
        let part = self.bytes.get(self.at..self.at + size)?;
        self.at += size;
        Some(part)
    }

    #[inline(always)]
    fn put(mut self, bytes: &[u8], is_utf16: bool) -> Option<Self> {
        if self.is_utf16 && !is_utf16 {
            let units = self.take(2 * bytes.len())?.as_chunks::<2>().0;
            units.iter().zip(bytes).for_each(|(unit, &byte)| unit[usize::from(cfg!(target_endian = "big"))].set(byte));
        } else {
            copy(self.take(bytes.len())?, bytes);
        }
        Some(self)
    }

    #[inline(always)]
    pub(super) fn string(self, string: Object<'_>) -> Option<Self> {
        let (bytes, is_utf16) = string?.string_bytes();
        self.put(bytes, is_utf16)
    }

    #[inline(always)]
    pub(super) fn char(self, unit: u16) -> Option<Self> {
        if self.is_utf16 { self.put(&unit.to_ne_bytes(), true) } else { self.put(&[unit as u8], false) }
    }

    #[inline(always)]
    pub(super) fn number(mut self, value: i64) -> Option<Self> {
        let width = 1 + usize::from(self.is_utf16);
        let low = usize::from(self.is_utf16 && cfg!(target_endian = "big"));
        let text = &self.take(decimal_length(value) * width)?[low..];
        let (mut at, mut rest) = ((text.len() - 1) & !(width - 1), value.unsigned_abs());
        text[0].set(b'-');
        loop {
            text[at].set(b'0' + (rest % 10) as u8);
            rest /= 10;
            if rest == 0 {
                return Some(self);
            }
            at -= width;
        }
    }
}

/// Most parts are a few bytes, for which two overlapping moves are quicker than a call.
#[inline(always)]
fn copy(target: &[Cell<u8>], source: &[u8]) {
    let (length, from, to) = (source.len().min(target.len()), source.as_ptr(), target.as_ptr().cast_mut().cast::<u8>());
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
