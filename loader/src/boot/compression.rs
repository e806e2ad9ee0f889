//! Undoes the two ways in which `jlink` compresses a resource: zlib, and moving a class's text to the image's strings.

use std::io::Read;

use super::image::word;

const MAGIC: u32 = 0xCAFE_FAFA;
/// A header has the magic number, the packed and the full size in 64 bits, and then the offset of the method's name.
const HEADER_SIZE: usize = 29;
const FULL_SIZE: usize = 12;
const METHOD: usize = 20;

/// The tags of constants, with the two that stand for text among the image's strings.
const UTF8: u8 = 1;
const SHARED_TEXT: u8 = 23;
const SHARED_DESCRIPTOR: u8 = 25;

/// Finds one of the image's strings by its offset.
type Strings<'a, 'image> = &'a dyn Fn(usize) -> Option<&'image [u8]>;

/// The resource of `size` bytes that `packed` holds. One method may have been applied on top of the other.
pub(super) fn unpack(packed: &[u8], size: usize, strings: Strings<'_, '_>) -> Option<Vec<u8>> {
    let mut bytes = unpack_once(packed, strings)?;
    if bytes.len() != size {
        bytes = unpack_once(&bytes, strings)?;
    }
    (bytes.len() == size).then_some(bytes)
}

fn unpack_once(packed: &[u8], strings: Strings<'_, '_>) -> Option<Vec<u8>> {
    let (header, stream) = packed.split_at_checked(HEADER_SIZE).filter(|_| word(packed, 0) == Some(MAGIC))?;
    let size = u64::from_ne_bytes(*header[FULL_SIZE..].first_chunk()?);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize).ok()?;
    match strings(word(header, METHOD)? as usize)? {
        b"zip" => flate2::bufread::ZlibDecoder::new(stream).take(size).read_to_end(&mut bytes).ok().map(drop),
        b"compact-cp" => restore_text(stream, strings, &mut bytes),
        _ => None,
    }?;
    Some(bytes)
}

/// Copies a class file, with `Utf8` constants in place of the shared ones.
fn restore_text(mut input: &[u8], strings: Strings<'_, '_>, out: &mut Vec<u8>) -> Option<()> {
    let start = input.split_off(..10)?;
    out.extend_from_slice(start);
    let mut left = u16::from_be_bytes([start[8], start[9]]).checked_sub(1)?;
    while left > 0 {
        let tag = *input.first()?;
        let (size, entries) = match tag {
            SHARED_TEXT | SHARED_DESCRIPTOR => {
                input = &input[1..];
                let text = strings(number(&mut input)?)?;
                let text = if tag == SHARED_TEXT { text.to_vec() } else { descriptor(text, &mut input, strings)? };
                out.push(UTF8);
                out.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
                out.extend(text);
                (0, 1)
            }
            UTF8 => (3 + usize::from(u16::from_be_bytes(*input[1..].first_chunk()?)), 1),
            7 | 8 | 16 | 19 | 20 => (3, 1),
            15 => (4, 1),
            3 | 4 | 9..=12 | 17 | 18 => (5, 1),
            5 | 6 => (9, 2),
            _ => return None,
        };
        out.extend_from_slice(input.split_off(..size)?);
        left = left.checked_sub(entries)?;
    }
    out.extend_from_slice(input);
    Some(())
}

/// The outline of a descriptor lacks the name after each `L`. The input lists a package and a simple name for each.
fn descriptor(outline: &[u8], input: &mut &[u8], strings: Strings<'_, '_>) -> Option<Vec<u8>> {
    let length = number(input)?;
    let mut names = input.split_off(..length)?;
    let mut text = Vec::new();
    for part in outline.split_inclusive(|&byte| byte == b'L') {
        text.extend_from_slice(part);
        if part.ends_with(b"L") {
            let (package, class) = (strings(number(&mut names)?)?, strings(number(&mut names)?)?);
            text.extend([package, if package.is_empty() { b"" } else { b"/" }, class].concat());
        }
    }
    Some(text)
}

/// A big-endian number of four bytes or, if the top bit is set, of as many as the next two bits say.
fn number(input: &mut &[u8]) -> Option<usize> {
    let first = usize::from(*input.split_off_first()?);
    let (length, high) = if first < 0x80 { (4, first) } else { (first >> 5 & 3, first & 0x1f) };
    Some(input.split_off(..length.checked_sub(1)?)?.iter().fold(high, |value, &byte| value << 8 | usize::from(byte)))
}
