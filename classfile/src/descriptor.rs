//! Field and method descriptors (JVMS 4.3). Only their shape is checked here, not the class names in them.

use core::fmt;

use crate::{Error, Result, bytecode::Kind, mutf8};

/// The type of a field, parameter or result.
///
/// ```
/// # use rjvm_classfile::FieldType;
/// let array = FieldType::parse(b"[[Ljava/lang/String;")?;
/// assert_eq!(array.to_string(), "java.lang.String[][]");
/// assert_eq!(array.class_name(), Some(&b"[[Ljava/lang/String;"[..]));
/// assert_eq!(array.component(), Some(FieldType::Array(b"[Ljava/lang/String;")));
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldType<'a> {
    /// `Z`.
    Boolean,
    /// `B`.
    Byte,
    /// `C`.
    Char,
    /// `S`.
    Short,
    /// `I`.
    Int,
    /// `J`.
    Long,
    /// `F`.
    Float,
    /// `D`.
    Double,
    /// A class or interface: its name, without the `L` and `;`.
    Object(&'a [u8]),
    /// An array: its whole descriptor, which is also its class name.
    Array(&'a [u8]),
}

/// The position of the first `;`. Names are short, so this reads words and calls nothing.
#[inline]
fn find_semicolon(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let (words, tail) = text.as_chunks();
    for (position, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word) ^ (ONES * u64::from(b';'));
        let zeros = word.wrapping_sub(ONES) & !word & ONES << 7;
        if zeros != 0 {
            return Some(8 * position + zeros.trailing_zeros() as usize / 8);
        }
    }
    tail.iter().position(|&byte| byte == b';').map(|position| 8 * words.len() + position)
}

impl<'a> FieldType<'a> {
    /// Parses a whole field descriptor.
    #[inline]
    pub fn parse(descriptor: &'a [u8]) -> Result<Self> {
        match Self::split(descriptor) {
            Some((field_type, [])) => Ok(field_type),
            Some((_, rest)) => Err(Error::expected(descriptor.len() - rest.len(), "the end of a field descriptor")),
            None => Err(Error::expected(0, "a field descriptor")),
        }
    }

    /// Parses the type at the start of `text`, and returns it with what follows.
    #[inline]
    pub fn split(text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let dimensions = text.iter().take_while(|&&byte| byte == b'[').count();
        let (&letter, mut rest) = text[dimensions..].split_first()?;
        let element = if letter == b'L' {
            let end = find_semicolon(rest).filter(|&end| end > 0)?;
            let name = &rest[..end];
            rest = &rest[end + 1..];
            Self::Object(name)
        } else {
            Self::primitive(letter)?
        };
        match dimensions {
            0 => Some((element, rest)),
            1..=255 => Some((Self::Array(&text[..text.len() - rest.len()]), rest)),
            _ => None,
        }
    }

    /// The primitive type with this descriptor letter.
    #[inline]
    pub const fn primitive(letter: u8) -> Option<Self> {
        Some(match letter {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            _ => return None,
        })
    }

    /// The first letter of the descriptor.
    #[inline]
    pub const fn letter(self) -> u8 {
        match self {
            Self::Boolean => b'Z',
            Self::Byte => b'B',
            Self::Char => b'C',
            Self::Short => b'S',
            Self::Int => b'I',
            Self::Long => b'J',
            Self::Float => b'F',
            Self::Double => b'D',
            Self::Object(_) => b'L',
            Self::Array(_) => b'[',
        }
    }

    /// The type that a value has on the operand stack.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Object(_) | Self::Array(_) => Kind::Reference,
            _ => Kind::Int,
        }
    }

    /// The number of stack or local slots that a value takes: 1 or 2.
    #[inline]
    pub const fn slots(self) -> u16 {
        self.kind().slots()
    }

    /// The name that a `Class` constant would give a reference type. `None` for a primitive type.
    #[inline]
    pub const fn class_name(self) -> Option<&'a [u8]> {
        match self {
            Self::Object(name) | Self::Array(name) => Some(name),
            _ => None,
        }
    }

    /// The type of an array's components. `None` for any other type.
    #[inline]
    pub fn component(self) -> Option<Self> {
        match self {
            Self::Array([_, component @ ..]) => Some(Self::split(component)?.0),
            _ => None,
        }
    }
}

/// Writes the type as Java source does.
impl fmt::Display for FieldType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match *self {
            Self::Boolean => "boolean",
            Self::Byte => "byte",
            Self::Char => "char",
            Self::Short => "short",
            Self::Int => "int",
            Self::Long => "long",
            Self::Float => "float",
            Self::Double => "double",
            Self::Object(name) => return f.write_str(&mutf8::to_str_lossy(name).replace('/', ".")),
            Self::Array(_) => {
                self.component().map_or(Ok(()), |component| component.fmt(f))?;
                "[]"
            }
        };
        f.write_str(text)
    }
}

/// The parameter and return types of a method.
///
/// ```
/// # use rjvm_classfile::{FieldType, MethodDescriptor};
/// let descriptor = MethodDescriptor::parse(b"(J[I)V")?;
/// assert!(descriptor.parameters().eq([FieldType::Long, FieldType::Array(b"[I")]));
/// assert_eq!((descriptor.parameter_count(), descriptor.parameter_slots()), (2, 3));
/// assert_eq!(descriptor.return_type(), None);
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodDescriptor<'a> {
    parameters: &'a [u8],
    return_type: Option<FieldType<'a>>,
    count: usize,
    slots: usize,
}

impl<'a> MethodDescriptor<'a> {
    /// Parses a whole method descriptor.
    #[inline]
    pub fn parse(descriptor: &'a [u8]) -> Result<Self> {
        Self::parse_with(descriptor, |_| {})
    }

    /// Also shows `visit` each parameter type, which spares a second pass.
    #[inline]
    pub(crate) fn parse_with(descriptor: &'a [u8], mut visit: impl FnMut(FieldType<'a>)) -> Result<Self> {
        let fail = |rest: &[u8], expected| Error::expected(descriptor.len() - rest.len(), expected);
        let [b'(', all @ ..] = descriptor else { return Err(fail(descriptor, "'(' in a method descriptor")) };
        let (mut rest, mut count, mut slots) = (all, 0, 0);
        let result = loop {
            if let [b')', result @ ..] = rest {
                break result;
            }
            let (parameter, after) = FieldType::split(rest).ok_or_else(|| fail(rest, "a parameter type or ')'"))?;
            visit(parameter);
            (rest, count, slots) = (after, count + 1, slots + usize::from(parameter.slots()));
        };
        let return_type = match result {
            b"V" => None,
            _ => Some(FieldType::parse(result).map_err(|_| fail(result, "a return type"))?),
        };
        Ok(Self { parameters: &all[..all.len() - rest.len()], return_type, count, slots })
    }

    /// The parameter types, from left to right.
    #[inline]
    pub fn parameters(&self) -> Parameters<'a> {
        Parameters { rest: self.parameters, count: self.count }
    }

    /// The number of parameters.
    #[inline]
    pub fn parameter_count(&self) -> usize {
        self.count
    }

    /// The number of slots that the parameters take, without a receiver.
    #[inline]
    pub fn parameter_slots(&self) -> usize {
        self.slots
    }

    /// The return type, or `None` for `void`.
    #[inline]
    pub fn return_type(&self) -> Option<FieldType<'a>> {
        self.return_type
    }
}

/// The iterator of [`MethodDescriptor::parameters`].
#[doc = example!(r##"assert_eq!(MethodDescriptor::parse(b"(ZJ)V")?.parameters().last(), Some(FieldType::Long));"##)]
#[derive(Clone, Debug)]
pub struct Parameters<'a> {
    rest: &'a [u8],
    count: usize,
}

impl<'a> Iterator for Parameters<'a> {
    type Item = FieldType<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (parameter, rest) = FieldType::split(self.rest)?;
        (self.rest, self.count) = (rest, self.count - 1);
        Some(parameter)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count, Some(self.count))
    }
}

impl ExactSizeIterator for Parameters<'_> {}
