//! Annotations (JVMS 4.7.16 to 4.7.22), decoded into trees whose leaves are constant pool indices.

use alloc::vec::Vec;

use nom::number::complete::{be_u16, u8 as byte};

use crate::{Bci, CpIndex, Error, ErrorKind, Result, reader::Reader};

/// How deep annotations and arrays may nest in an annotation.
pub const MAX_ANNOTATION_DEPTH: usize = 256;

/// One annotation.
#[doc = example!(r##"let note = &class.attributes().annotations(pool)?[0];
assert_eq!(pool.utf8(note.descriptor)?, b"Lsample/Sample$Note;");
assert_eq!(pool.utf8(note.elements[0].0)?, b"text");"##)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Annotation {
    /// The `Utf8` constant of the annotation interface's descriptor.
    pub descriptor: CpIndex,
    /// The `Utf8` constant of each element's name, with its value.
    pub elements: Vec<(CpIndex, ElementValue)>,
}

/// The value of an annotation's element.
#[doc = example!(r##"let (_, ElementValue::Array(tags)) = &class.attributes().annotations(pool)?[0].elements[1] else { panic!() };
let ElementValue::Constant { tag: b'I', value } = tags[1] else { panic!() };
assert_eq!(pool.get(value)?, Constant::Integer(2));"##)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ElementValue {
    /// A primitive value or a string.
    Constant {
        /// The descriptor letter of a primitive type, or `s` for a string.
        tag: u8,
        /// The numeric or `Utf8` constant.
        value: CpIndex,
    },
    /// An enum constant.
    Enum {
        /// The `Utf8` constant of the enum's descriptor.
        descriptor: CpIndex,
        /// The `Utf8` constant of the constant's name.
        name: CpIndex,
    },
    /// A class literal: the `Utf8` constant of its descriptor, which may be `V`.
    Class(CpIndex),
    /// A nested annotation.
    Annotation(Annotation),
    /// An array.
    Array(Vec<ElementValue>),
}

/// An annotation on a use of a type.
#[doc = example!(r##"let field = class.find_field(b"names", b"Ljava/util/List;").unwrap(); // List<@Checked String>
let attribute = field.attributes.get(pool, AttributeKind::RuntimeInvisibleTypeAnnotations).unwrap();
let AttributeValue::RuntimeInvisibleTypeAnnotations(list) = attribute.decode(pool)? else { panic!() };
assert_eq!((&list[0].target, &list[0].path[..]), (&TypeTarget::Empty, &[(3, 0)][..]));"##)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TypeAnnotation {
    /// The `target_type` byte of JVMS table 4.7.20-A to C, which says more exactly what `target` is.
    pub target_type: u8,
    /// Which type in the declaration or code is meant.
    pub target: TypeTarget,
    /// The steps into that type: a `type_path_kind` and a `type_argument_index` for each.
    pub path: Vec<(u8, u8)>,
    /// The annotation itself.
    pub annotation: Annotation,
}

/// The place of an annotated type (JVMS 4.7.20.1).
///
/// [`TypeAnnotation`] has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum TypeTarget {
    /// The type parameter at this position.
    TypeParameter(u8),
    /// The interface at this position, or the superclass for 65535.
    Supertype(u16),
    /// A type parameter's position, and the position of one of its bounds.
    TypeParameterBound(u8, u8),
    /// The type of a field, result or receiver.
    Empty,
    /// The formal parameter at this position.
    FormalParameter(u8),
    /// The entry of `Exceptions` at this position.
    Throws(u16),
    /// A local variable: the start, length and slot of each of its live ranges.
    LocalVariable(Vec<(Bci, u16, u16)>),
    /// The entry of the exception table at this position.
    Catch(u16),
    /// The type in the expression at this instruction.
    Offset(Bci),
    /// A cast or call at this instruction, and the position of one of its type arguments.
    TypeArgument(Bci, u8),
}

/// Reads `count` things. The vector grows with the things found, so a false count costs nothing.
fn repeat<'a, T>(
    reader: &mut Reader<'a>,
    count: u16,
    mut read: impl FnMut(&mut Reader<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    (0..count).map(|_| read(reader)).collect()
}

fn counted<'a, T>(reader: &mut Reader<'a>, read: impl FnMut(&mut Reader<'a>) -> Result<T>) -> Result<Vec<T>> {
    let count = reader.u16("a count in an annotation")?;
    repeat(reader, count, read)
}

pub(super) fn annotations(reader: &mut Reader<'_>) -> Result<Vec<Annotation>> {
    counted(reader, |reader| annotation(reader, 0))
}

pub(super) fn parameter_annotations(reader: &mut Reader<'_>) -> Result<Vec<Vec<Annotation>>> {
    let count = reader.u8("the parameter count")?;
    repeat(reader, count.into(), annotations)
}

pub(super) fn type_annotations(reader: &mut Reader<'_>) -> Result<Vec<TypeAnnotation>> {
    const WHAT: &str = "the target of a type annotation";
    counted(reader, |r| {
        let target_type = r.u8(WHAT)?;
        let target = match target_type {
            0x00 | 0x01 => TypeTarget::TypeParameter(r.u8(WHAT)?),
            0x10 => TypeTarget::Supertype(r.u16(WHAT)?),
            0x11 | 0x12 => TypeTarget::TypeParameterBound(r.u8(WHAT)?, r.u8(WHAT)?),
            0x13..=0x15 => TypeTarget::Empty,
            0x16 => TypeTarget::FormalParameter(r.u8(WHAT)?),
            0x17 => TypeTarget::Throws(r.u16(WHAT)?),
            0x40 | 0x41 => TypeTarget::LocalVariable(counted(r, |r| {
                r.parse(WHAT, (be_u16, be_u16, be_u16)).map(|(start, length, slot)| (Bci(start), length, slot))
            })?),
            0x42 => TypeTarget::Catch(r.u16(WHAT)?),
            0x43..=0x46 => TypeTarget::Offset(Bci(r.u16(WHAT)?)),
            0x47..=0x4B => TypeTarget::TypeArgument(Bci(r.u16(WHAT)?), r.u8(WHAT)?),
            _ => return Err(Error::expected(r.offset() - 1, WHAT)),
        };
        let steps = r.u8("a type path")?;
        let path = repeat(r, steps.into(), |r| r.parse("a type path", (byte, byte)))?;
        Ok(TypeAnnotation { target_type, target, path, annotation: annotation(r, 0)? })
    })
}

fn annotation(reader: &mut Reader<'_>, depth: usize) -> Result<Annotation> {
    let descriptor = reader.index("an annotation")?;
    let elements = counted(reader, |reader| Ok((reader.index("an element's name")?, element_value(reader, depth)?)))?;
    Ok(Annotation { descriptor, elements })
}

pub(super) fn element_value(reader: &mut Reader<'_>, depth: usize) -> Result<ElementValue> {
    const WHAT: &str = "an element value";
    if depth > MAX_ANNOTATION_DEPTH {
        return Err(Error::new(reader.offset(), ErrorKind::TooLarge("annotations nested more than 256 deep")));
    }
    Ok(match reader.u8(WHAT)? {
        tag @ (b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z' | b's') => {
            ElementValue::Constant { tag, value: reader.index(WHAT)? }
        }
        b'e' => ElementValue::Enum { descriptor: reader.index(WHAT)?, name: reader.index(WHAT)? },
        b'c' => ElementValue::Class(reader.index(WHAT)?),
        b'@' => ElementValue::Annotation(annotation(reader, depth + 1)?),
        b'[' => ElementValue::Array(counted(reader, |reader| element_value(reader, depth + 1))?),
        _ => return Err(Error::expected(reader.offset() - 1, WHAT)),
    })
}
