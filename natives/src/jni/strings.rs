//! JNI's string functions. C always gets a copy, since most strings are not stored as UTF-16.

use std::ffi::c_void;

use runtime::prelude::*;

use super::{Env, Object, Text, allocate, region, tell};

pub(super) unsafe extern "C" fn new(env: Env, units: *const u16, length: i32) -> Object {
    env.enter(|m| {
        // SAFETY: C passes `length` units.
        let units = if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] };
        m.new_string_utf16(units).map(Object::from)
    })
}

pub(super) extern "C" fn new_utf(env: Env, text: Text) -> Object {
    env.enter(|m| text.bytes().map(|bytes| m.new_string_modified_utf8(bytes)).transpose().map(Object::from))
}

/// A string's characters, as it stores them.
#[derive(Clone, Copy)]
struct Characters<'gc> {
    bytes: &'gc [u8],
    /// The `coder` field: the base-2 logarithm of a character's size.
    shift: u8,
}

impl<'gc> Characters<'gc> {
    fn of(m: &'gc mut Mutator, string: Object) -> Result<Self> {
        let string = string.required(m)?;
        let (value, coder) = (vm().known.string_value, vm().known.string_coder);
        let string = m.get(string);
        Ok(Characters { bytes: string.object(value).map_or(&[], |array| array.bytes()), shift: string.get(coder) })
    }

    fn length(self) -> i32 {
        (self.bytes.len() >> self.shift) as i32
    }

    fn region(self, start: i32, count: i32) -> Option<Self> {
        let range = region(start, count, self.length())?;
        Some(Characters { bytes: &self.bytes[range.start << self.shift..range.end << self.shift], ..self })
    }

    fn units(self) -> impl Iterator<Item = u16> {
        self.bytes.chunks_exact(1 << self.shift).map(|unit| u16::from_le_bytes([unit[0], *unit.get(1).unwrap_or(&0)]))
    }

    /// Modified UTF-8, borrowed if the string is stored that way.
    fn utf(self) -> std::borrow::Cow<'gc, [u8]> {
        if self.shift == 0 && self.bytes.is_ascii() && !self.bytes.contains(&0) {
            return self.bytes.into();
        }
        let mut text = Vec::with_capacity(self.bytes.len());
        classfile::mutf8::encode(self.units(), &mut text);
        text.into()
    }

    /// # Safety
    /// `out` must have room for `length()` units.
    unsafe fn write_units(self, out: *mut u16) {
        for (index, unit) in self.units().enumerate() {
            // SAFETY: the caller's obligation.
            unsafe { out.add(index).write(unit) };
        }
    }
}

/// # Safety
/// `out` must have room for `text` and a NUL.
unsafe fn write_terminated(text: &[u8], out: *mut u8) {
    // SAFETY: the caller's obligation.
    unsafe {
        out.copy_from_nonoverlapping(text.as_ptr(), text.len());
        out.add(text.len()).write(0);
    }
}

pub(super) extern "C" fn length(env: Env, string: Object) -> i32 {
    env.enter(|m| Characters::of(m, string).map(Characters::length))
}

pub(super) extern "C" fn utf_length_as_long(env: Env, string: Object) -> i64 {
    env.enter(|m| Ok(Characters::of(m, string)?.utf().len() as i64))
}

pub(super) extern "C" fn utf_length(env: Env, string: Object) -> i32 {
    utf_length_as_long(env, string).min(i64::from(i32::MAX) - 1) as i32
}

pub(super) extern "C" fn chars(env: Env, string: Object, is_copy: Option<&mut u8>) -> *mut u16 {
    tell(is_copy, true);
    env.enter(|m| {
        let length = Characters::of(m, string)?.length() as usize;
        let copy = allocate::<u16>(m, length + 1)?;
        let characters = Characters::of(m, string)?;
        // SAFETY: there is room for the units and a terminator, which C code often expects.
        unsafe {
            characters.write_units(copy);
            copy.add(length).write(0);
        }
        Ok(copy)
    })
}

pub(super) extern "C" fn utf_chars(env: Env, string: Object, is_copy: Option<&mut u8>) -> *mut u8 {
    tell(is_copy, true);
    env.enter(|m| {
        if string.handle().is_none() {
            return Ok(std::ptr::null_mut());
        }
        let text = Characters::of(m, string)?.utf().into_owned();
        let copy = allocate(m, text.len() + 1)?;
        // SAFETY: that much was just allocated.
        unsafe { write_terminated(&text, copy) };
        Ok(copy)
    })
}

pub(super) unsafe extern "C" fn release(_: Env, _string: Object, copy: *mut c_void) {
    // SAFETY: C hands back what `chars` or `utf_chars` allocated.
    unsafe { libc::free(copy) }
}

fn with_region(env: Env, string: Object, start: i32, count: i32, copy: impl FnOnce(Characters)) {
    env.enter(|m| {
        let copied = Characters::of(m, string)?.region(start, count).map(copy);
        copied.ok_or_else(|| m.throw_bare("java/lang/StringIndexOutOfBoundsException"))
    });
}

pub(super) unsafe extern "C" fn get_region(env: Env, string: Object, start: i32, count: i32, out: *mut u16) {
    // SAFETY: C passes room for `count` units.
    with_region(env, string, start, count, |characters| unsafe { characters.write_units(out) });
}

pub(super) unsafe extern "C" fn get_utf_region(env: Env, string: Object, start: i32, count: i32, out: *mut u8) {
    with_region(env, string, start, count, |characters| {
        if !out.is_null() {
            // SAFETY: C passes room for the text and, as HotSpot writes one too, a NUL.
            unsafe { write_terminated(&characters.utf(), out) }
        }
    });
}
