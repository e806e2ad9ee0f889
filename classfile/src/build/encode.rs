//! Writing the contents of attributes.

use alloc::vec::Vec;

use super::too_large;
use crate::{
    Bci, CpIndex, Result,
    attribute::{Annotation, ElementValue, TypeAnnotation, TypeTarget, VerificationType},
};

/// A value that can be written as it stands in a class file.
///
/// Numbers are big-endian, a tuple is its parts in order, and a slice or vector starts with a 16-bit count. So most
/// attributes are a slice of the records in [`attribute`](crate::attribute), and any other is easy to spell out.
///
/// ```
/// # use rjvm_classfile::{Bci, attribute::LineNumber, build::Encode};
/// let mut out = Vec::new();
/// vec![LineNumber { start: Bci(0), line: 7 }].encode(&mut out)?;
/// assert_eq!(out, [0, 1, 0, 0, 0, 7]);
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
pub trait Encode {
    /// Appends the value to `out`. This fails only if a count or length does not fit its field.
    fn encode(&self, out: &mut Vec<u8>) -> Result<()>;
}

/// Items that are written with no count in front.
///
/// ```
/// # use rjvm_classfile::build::{Encode, Raw};
/// let mut out = Vec::new();
/// (2u8, Raw(b"ab")).encode(&mut out)?;
/// assert_eq!(out, b"\x02ab");
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Raw<'a, T>(pub &'a [T]);

impl<T: Encode> Encode for Raw<'_, T> {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.0.iter().try_for_each(|item| item.encode(out))
    }
}

impl<T: Encode> Encode for [T] {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let count = u16::try_from(self.len()).map_err(|_| too_large("a table of more than 65535 entries"))?;
        (count, Raw(self)).encode(out)
    }
}

impl<T: Encode> Encode for Vec<T> {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        self.as_slice().encode(out)
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        (**self).encode(out)
    }
}

macro_rules! numbers {
    ($($ty:ty: |$this:ident| $number:expr;)*) => {$(
        impl Encode for $ty {
            #[inline]
            fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
                let $this = *self;
                out.extend_from_slice(&$number.to_be_bytes());
                Ok(())
            }
        }
    )*};
}

numbers! {
    u8: |number| number;
    u16: |number| number;
    u32: |number| number;
    Bci: |bci| bci.0;
    CpIndex: |index| index.0;
    Option<CpIndex>: |index| index.unwrap_or_default().0;
}

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        impl<$($part: Encode),*> Encode for ($($part,)*) {
            #[inline]
            #[allow(unused_variables, reason = "the empty tuple writes nothing")]
            fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
                $(self.$position.encode(out)?;)*
                Ok(())
            }
        }
    )*};
}

tuples! { () (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) }

impl Encode for Annotation {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        (self.descriptor, &self.elements).encode(out)
    }
}

impl Encode for ElementValue {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Constant { tag, value } => (tag, value).encode(out),
            Self::Enum { descriptor, name } => (b'e', descriptor, name).encode(out),
            Self::Class(descriptor) => (b'c', descriptor).encode(out),
            Self::Annotation(annotation) => (b'@', annotation).encode(out),
            Self::Array(values) => (b'[', values).encode(out),
        }
    }
}

impl Encode for TypeAnnotation {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        use TypeTarget::*;
        out.push(self.target_type);
        match &self.target {
            TypeParameter(position) | FormalParameter(position) => position.encode(out),
            Supertype(position) | Throws(position) | Catch(position) => position.encode(out),
            TypeParameterBound(parameter, bound) => (parameter, bound).encode(out),
            Empty => Ok(()),
            LocalVariable(ranges) => ranges.encode(out),
            Offset(bci) => bci.encode(out),
            TypeArgument(bci, position) => (bci, position).encode(out),
        }?;
        let steps = u8::try_from(self.path.len()).map_err(|_| too_large("a type path of more than 255 steps"))?;
        (steps, Raw(&self.path), &self.annotation).encode(out)
    }
}

impl Encode for VerificationType {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let tag: u8 = match self {
            Self::Top => 0,
            Self::Integer => 1,
            Self::Float => 2,
            Self::Double => 3,
            Self::Long => 4,
            Self::Null => 5,
            Self::UninitializedThis => 6,
            Self::Object(class) => return (7u8, class).encode(out),
            Self::Uninitialized(new) => return (8u8, new).encode(out),
        };
        tag.encode(out)
    }
}
