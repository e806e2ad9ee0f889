//! String concatenation. The adapter is a native method that follows a *plan*, which is the call's appendix.
//!
//! A plan is a `byte[]` of steps. Each is the [`Kind`] of the next argument, or a tag for a literal's encoding, with
//! its size in four bytes and its contents.

use std::cell::Cell;
use std::sync::OnceLock;

use classfile::{MethodDescriptor, MethodFlags};
use loader::Hidden;
use smallvec::SmallVec;

use super::assembler::ClassWriter;
use super::{Attempt, Link, Miss, Site, define, require};
use crate::prelude::*;
use crate::string::Text;

/// The marks in a recipe, which in modified UTF-8 are never part of another character.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
/// The library's limit.
const MAX_ARGUMENT_SLOTS: usize = 200;

const LATIN1_LITERAL: u8 = 0xfe;
const UTF16_LITERAL: u8 = 0xff;

pub(super) fn link(m: &mut Mutator, site: &Site) -> Attempt<Link> {
    let parameters = site.descriptor.strip_suffix(b")Ljava/lang/String;").ok_or(Miss::Declined)?;
    let descriptor = MethodDescriptor::parse(site.descriptor)?;
    require(descriptor.parameter_slots() <= MAX_ARGUMENT_SLOTS)?;
    let mut kinds = descriptor.parameters().filter_map(|parameter| Kind::from_letter(parameter.letter()));
    let mut texts = site.arguments.iter().map(|&index| site.pool.string(index));
    let mut next_text = || Attempt::Ok(texts.next().ok_or(Miss::Declined)??);
    let (mut plan, mut literal) = (Vec::new(), Vec::new());
    for &byte in next_text()? {
        match byte {
            ARGUMENT => {
                add_literal(&mut plan, &std::mem::take(&mut literal));
                plan.push(kinds.next().ok_or(Miss::Declined)? as u8);
            }
            CONSTANT => literal.extend(next_text()?),
            _ => literal.push(byte),
        }
    }
    add_literal(&mut plan, &literal);
    require(kinds.next().is_none() && texts.next().is_none())?;

    let area = vm().area;
    let adapter =
        area.polymorphic_instance(generic_adapter(m)?, area.intern(&[parameters, b"[B)Ljava/lang/String;"].concat()));
    crate::register_native(adapter, Some(Native::Builtin(concatenate)));
    let plan = m.new_byte_array(&plan)?;
    Ok((adapter, Some(site.from.class().holder().new_root(Some(m.get(plan).raw())))))
}

fn add_literal(plan: &mut Vec<u8>, modified_utf8: &[u8]) {
    let Text { bytes, is_utf16 } = Text::from_modified_utf8(modified_utf8);
    if !bytes.is_empty() {
        plan.push(if is_utf16 { UTF16_LITERAL } else { LATIN1_LITERAL });
        plan.extend((bytes.len() as u32).to_ne_bytes());
        plan.extend(bytes.iter());
    }
}

/// The method that has an instance for each list of argument types.
fn generic_adapter(m: &mut Mutator) -> Attempt<MethodRef> {
    static METHOD: OnceLock<MethodRef> = OnceLock::new();
    if let Some(method) = METHOD.get() {
        return Ok(method);
    }
    let mut class = ClassWriter::new(b"java/lang/invoke/Concatenation", &[]);
    class.declare(MethodFlags::STATIC | MethodFlags::NATIVE, b"concatenate", b"()V");
    let class =
        define(m, vm().area.boot_loader(), class, Hidden { nest_host: None, strong: true }, Definition::default())?;
    Ok(METHOD.get_or_init(|| &class.methods()[0]))
}

/// One part of the result.
#[derive(Clone, Copy)]
enum Piece {
    /// Some bytes of the plan.
    Literal {
        start: u32,
        size: u32,
        is_utf16: bool,
    },
    String(Handle),
    Word(&'static &'static [u8]),
    Char(u16),
    Number(i64),
}

fn decimal_length(value: i64) -> usize {
    value.unsigned_abs().checked_ilog10().map_or(1, |digits| digits as usize + 1) + usize::from(value < 0)
}

/// An argument as text. Objects and floating-point numbers are the library's to convert.
#[inline]
fn piece_of(m: &mut Mutator, args: Args, index: usize, kind: Kind) -> Result<Piece> {
    const NULL: Piece = Piece::Word(&(b"null" as &[u8]));
    let convert = match kind {
        Kind::Boolean => {
            return Ok(Piece::Word(if args.boolean(index) { &(b"true" as &[u8]) } else { &(b"false" as &[u8]) }));
        }
        Kind::Char => return Ok(Piece::Char(args.int(index) as u16)),
        Kind::Byte | Kind::Short | Kind::Int => return Ok(Piece::Number(args.int(index).into())),
        Kind::Long => return Ok(Piece::Number(args.long(index))),
        Kind::Float => known_method!(m, "java/lang/Float", "toString", "(F)Ljava/lang/String;")?,
        Kind::Double => known_method!(m, "java/lang/Double", "toString", "(D)Ljava/lang/String;")?,
        Kind::Reference | Kind::Void => match args.object(index) {
            None => return Ok(NULL),
            Some(object) if m.get(object).class() == vm().known.string => return Ok(Piece::String(object)),
            Some(_) => {
                known_method!(m, "java/lang/StringConcatHelper", "stringOf", "(Ljava/lang/Object;)Ljava/lang/String;")?
            }
        },
    };
    let argument = Value::from_slot(m, kind, args.slot(index));
    Ok(m.call(convert, &[argument])?.object().map_or(NULL, Piece::String))
}

fn concatenate(m: &mut Mutator, args: Args) -> Result<Value> {
    let plan = args.object(args.count() - 1).expect("the appendix is a plan");
    let mut pieces = SmallVec::<[Piece; 16]>::new();
    let (mut at, mut argument, mut length, mut is_utf16) = (0, 0, 0, false);
    while let [step, rest @ ..] = &m.get(plan).bytes()[at..] {
        let piece = match (*step, rest.first_chunk()) {
            (tag @ LATIN1_LITERAL.., Some(&size)) => {
                let (start, size) = (at as u32 + 5, u32::from_ne_bytes(size));
                at = (start + size) as usize;
                Piece::Literal { start, size, is_utf16: tag == UTF16_LITERAL }
            }
            (kind, _) => {
                (at, argument) = (at + 1, argument + 1);
                piece_of(m, args, argument - 1, Kind::ALL[usize::from(kind)])?
            }
        };
        let (size, is_wide) = match piece {
            Piece::Literal { size, is_utf16, .. } => (size as usize, is_utf16),
            Piece::String(string) => {
                let (bytes, is_utf16) = m.get(string).string_bytes();
                (bytes.len(), is_utf16)
            }
            Piece::Word(word) => (word.len(), false),
            Piece::Char(unit) => (1 + usize::from(unit > 0xff), unit > 0xff),
            Piece::Number(value) => (decimal_length(value), false),
        };
        length += size >> usize::from(is_wide);
        is_utf16 |= is_wide;
        pieces.push(piece);
    }
    let Ok(size) = i32::try_from(length << usize::from(is_utf16)) else {
        return Err(m.throw_new("java/lang/OutOfMemoryError", "Overflow: String length out of range"));
    };
    let value = m.new_array(vm().known.byte_array, size)?;
    let (mut out, plan) = (Output { rest: m.get(value).elements(), is_utf16 }, m.get(plan).bytes());
    for &piece in &pieces {
        match piece {
            Piece::Literal { start, size, is_utf16 } => out.put((&plan[start as usize..][..size as usize], is_utf16)),
            Piece::String(string) => out.put(m.get(string).string_bytes()),
            Piece::Word(word) => out.put((word, false)),
            Piece::Char(unit) if is_utf16 => out.put((&unit.to_ne_bytes(), true)),
            Piece::Char(unit) => out.put((&[unit as u8], false)),
            Piece::Number(value) => out.put_number(value),
        }
    }
    m.new_string_of(value, is_utf16).map(Value::from)
}

/// The unwritten part of a new string's bytes.
struct Output<'gc> {
    rest: &'gc [Cell<u8>],
    is_utf16: bool,
}

impl Output<'_> {
    #[inline]
    fn put(&mut self, (bytes, is_utf16): (&[u8], bool)) {
        let inflates = self.is_utf16 && !is_utf16;
        let (target, rest) = self.rest.split_at(bytes.len() << usize::from(inflates));
        self.rest = rest;
        if inflates {
            let units = bytes.iter().flat_map(|&byte| u16::from(byte).to_ne_bytes());
            target.iter().zip(units).for_each(|(cell, byte)| cell.set(byte));
        } else {
            // SAFETY: `target` is as long as `bytes`, may be written through its cells, and is in another, new array.
            unsafe { target.as_ptr().cast_mut().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
    }

    fn put_number(&mut self, value: i64) {
        let (mut text, mut rest) = ([b'-'; 20], value.unsigned_abs());
        let text = &mut text[..decimal_length(value)];
        for digit in text.iter_mut().skip(usize::from(value < 0)).rev() {
            *digit = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        self.put((text, false));
    }
}
