//! The basic types that descriptors name.

use heap::ElementType;

/// A primitive type, `void`, or any reference type.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

impl Kind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Kind; 10] = {
        use Kind::*;
        [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference, Void]
    };

    /// The kind of the type whose descriptor starts with `letter`.
    #[inline]
    pub const fn from_letter(letter: u8) -> Option<Kind> {
        Some(match letter {
            b'Z' => Kind::Boolean,
            b'B' => Kind::Byte,
            b'C' => Kind::Char,
            b'S' => Kind::Short,
            b'I' => Kind::Int,
            b'J' => Kind::Long,
            b'F' => Kind::Float,
            b'D' => Kind::Double,
            b'L' | b'[' => Kind::Reference,
            b'V' => Kind::Void,
            _ => return None,
        })
    }

    /// The letter in descriptors; `L` for references.
    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The keyword in the Java language; `Object` for references.
    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "Object", "void"][self as usize]
    }

    /// The size of a field or array element, in bytes.
    #[inline]
    pub const fn size(self) -> u32 {
        [1, 1, 2, 2, 4, 8, 4, 8, 4, 0][self as usize]
    }

    /// Whether a value takes two of the JVM's local variables.
    #[inline]
    pub const fn is_wide(self) -> bool {
        matches!(self, Kind::Long | Kind::Double)
    }

    /// The kind on the operand stack, where the small integers are `int`s.
    #[inline]
    pub const fn widened(self) -> Kind {
        if (self as u8) < Kind::Int as u8 { Kind::Int } else { self }
    }

    /// The element type of an array of this kind. There is none of `void`.
    pub fn element_type(self) -> Option<ElementType> {
        use ElementType::*;
        [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference].get(self as usize).copied()
    }
}

/// The field descriptors, and `V`, in a field or method descriptor.
pub(crate) fn types(mut descriptor: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        descriptor = &descriptor[descriptor.iter().position(|byte| !b"()".contains(byte))?..];
        let element = descriptor.iter().position(|&byte| byte != b'[')?;
        let last = if descriptor[element] == b'L' { memchr::memchr(b';', descriptor)? } else { element };
        descriptor.split_off(..=last)
    })
}

/// The kind of a field descriptor that has passed the format checks.
pub(crate) fn kind_of(descriptor: &[u8]) -> Kind {
    descriptor.first().and_then(|&letter| Kind::from_letter(letter)).unwrap_or(Kind::Reference)
}

/// The class or interface that a field descriptor names, itself or as an array's element type.
pub(crate) fn element_class(descriptor: &[u8]) -> Option<&[u8]> {
    descriptor[descriptor.iter().position(|&byte| byte != b'[')?..].strip_prefix(b"L")?.strip_suffix(b";")
}

/// A field descriptor as the Java language writes the type.
pub(crate) fn source_name(descriptor: &[u8]) -> String {
    let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
    let element = match element_class(descriptor) {
        Some(name) => classfile::mutf8::to_str_lossy(name).replace('/', "."),
        None => kind_of(&descriptor[dimensions..]).name().to_owned(),
    };
    element + &"[]".repeat(dimensions)
}

/// A method as messages show it: `void a.B.c(int, long[])`.
pub(crate) fn method_name(name: impl std::fmt::Display, descriptor: &[u8]) -> String {
    let mut names: Vec<String> = types(descriptor).map(source_name).collect();
    let result = names.pop().unwrap_or_default();
    format!("{result} {name}({})", names.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_read_as_source() {
        assert_eq!(method_name("a.B.c", b"(I[[JLp/Q);[Lp/R;)V"), "void a.B.c(int, long[][], p.Q), p.R[])");
        assert_eq!(method_name("f", b"()[Z"), "boolean[] f()");
    }
}
