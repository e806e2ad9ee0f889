//! Java strings, to and from Rust.
//!
//! A `String` holds Latin-1 bytes if all its characters fit, and otherwise UTF-16 in the machine's byte order. The
//! library relies on that choice being made the same way everywhere.

use std::borrow::Cow;

use classfile::mutf8;

use crate::{Handle, Mutator, Ref, Result, vm};

/// The contents of a string, as its two fields hold them.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Text<'a> {
    bytes: Cow<'a, [u8]>,
    is_utf16: bool,
}

impl<'a> Text<'a> {
    fn from_units(units: impl Iterator<Item = u16> + Clone) -> Text<'static> {
        let is_utf16 = units.clone().any(|unit| unit > 0xff);
        let bytes =
            if is_utf16 { units.flat_map(u16::to_ne_bytes).collect() } else { units.map(|unit| unit as u8).collect() };
        Text { bytes: Cow::Owned(bytes), is_utf16 }
    }

    pub(crate) fn from_modified_utf8(bytes: &'a [u8]) -> Text<'a> {
        if bytes.is_ascii() {
            Text { bytes: bytes.into(), is_utf16: false }
        } else {
            Text::from_units(mutf8::units(bytes))
        }
    }
}

impl<'gc> Ref<'gc> {
    pub(crate) fn text(self) -> Text<'gc> {
        let (bytes, is_utf16) = self.string_bytes();
        Text { bytes: bytes.into(), is_utf16 }
    }

    /// A `String`'s bytes, and whether they are UTF-16 rather than Latin-1.
    #[inline]
    pub fn string_bytes(self) -> (&'gc [u8], bool) {
        let known = &vm().known;
        assert!(self.class() == known.string, "expected a String");
        (self.object(known.string_value).map_or(&[], Ref::bytes), self.get::<u8>(known.string_coder) != 0)
    }

    /// A `String`'s UTF-16 code units.
    pub fn string_units(self) -> impl ExactSizeIterator<Item = u16> + Clone + 'gc {
        let (bytes, is_utf16) = self.string_bytes();
        let unit =
            move |bytes: &[u8]| if is_utf16 { u16::from_ne_bytes([bytes[0], bytes[1]]) } else { bytes[0].into() };
        bytes.chunks_exact(1 + usize::from(is_utf16)).map(unit)
    }

    /// A copy of a `String`'s UTF-16 code units.
    pub fn to_utf16(self) -> Vec<u16> {
        self.string_units().collect()
    }

    /// A `String` as a Rust string, with U+FFFD for each lone surrogate.
    pub fn to_rust_string(self) -> String {
        char::decode_utf16(self.string_units()).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }

    /// A `String` as class files and JNI spell it.
    pub fn to_modified_utf8(self) -> Vec<u8> {
        let units = self.string_units();
        let mut bytes = Vec::with_capacity(units.len());
        mutf8::encode(units, &mut bytes);
        bytes
    }
}

impl Mutator {
    pub(crate) fn new_string_from(&mut self, text: &Text<'_>) -> Result<Handle> {
        self.scope_with_result(|m| {
            let value = m.new_byte_array(&text.bytes)?;
            m.new_string_of(value, text.is_utf16)
        })
    }

    /// A new `String` that takes over a `byte[]`.
    #[inline]
    pub(crate) fn new_string_of(&mut self, value: Handle, is_utf16: bool) -> Result<Handle> {
        let known = &vm().known;
        let string = self.new_object(known.string)?;
        self.set_field(string, known.string_value, Some(value));
        self.get(string).set(known.string_coder, u8::from(is_utf16));
        Ok(string)
    }

    /// A new `String`.
    pub fn new_string(&mut self, text: &str) -> Result<Handle> {
        if text.is_ascii() {
            self.new_string_modified_utf8(text.as_bytes())
        } else {
            self.new_string_from(&Text::from_units(text.encode_utf16()))
        }
    }

    /// A new `String` from UTF-16 code units, which may include lone surrogates.
    pub fn new_string_utf16(&mut self, units: &[u16]) -> Result<Handle> {
        self.new_string_from(&Text::from_units(units.iter().copied()))
    }

    /// A new `String` from the encoding of class files and JNI.
    pub fn new_string_modified_utf8(&mut self, bytes: &[u8]) -> Result<Handle> {
        self.new_string_from(&Text::from_modified_utf8(bytes))
    }
}
