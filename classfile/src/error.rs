//! What is wrong with a class file, and at which byte.

use alloc::{boxed::Box, string::String};
use core::fmt;

use crate::{CpIndex, Tag};

/// The result of reading or writing part of a class file.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// A fault in a class file. It is one word wide, so that success stays cheap.
///
/// ```
/// # use rjvm_classfile::ClassFile;
/// let error = ClassFile::parse(b"\xca\xfe\xba\xbe\0\0\0\x3d\0\x02\x01\0\x09abc").unwrap_err();
/// assert_eq!(error.offset(), 10);
/// assert_eq!(error.to_string(), "byte 0xa: truncated, expected a constant");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(usize, ErrorKind)>);

/// The cause of an [`Error`].
#[doc = example!(r##"let error = ClassFile::parse(b"PK\x03\x04").unwrap_err();
assert_eq!(*error.kind(), ErrorKind::BadMagic(0x504b_0304));"##)]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file starts with this number instead of `0xCAFEBABE`.
    BadMagic(u32),
    /// The file or attribute ends before the named thing does.
    Truncated(&'static str),
    /// Bytes follow the end of the named thing.
    TrailingBytes(&'static str),
    /// A constant has this undefined tag.
    UnknownTag(u8),
    /// An index leads to the wrong kind of constant, or to none.
    BadConstant {
        /// The index in question.
        index: CpIndex,
        /// What is there, if anything.
        found: Option<Tag>,
        /// What should be there.
        expected: &'static str,
    },
    /// An instruction has this undefined opcode.
    UnknownOpcode(u8),
    /// A branch leads to this offset, which is outside the method.
    BadBranch(i64),
    /// The bytes are not the named thing.
    Expected(&'static str),
    /// The named thing is larger, or nested deeper, than the format or this crate allows.
    TooLarge(&'static str),
    /// The file breaks a rule of JVMS 4.8: the message of a `ClassFormatError`.
    Format(String),
    /// The version is not supported: the message of an `UnsupportedClassVersionError`.
    UnsupportedVersion(String),
    /// The file describes a module, not a class: the message of a `NoClassDefFoundError`.
    NotAClass(String),
}

impl Error {
    /// Makes an error for the byte at `offset`.
    #[cold]
    #[inline(never)]
    pub fn new(offset: usize, kind: ErrorKind) -> Self {
        Self(Box::new((offset, kind)))
    }

    /// The offset of the fault in the class file. For a descriptor or signature, it is the offset in that text.
    pub fn offset(&self) -> usize {
        self.0.0
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.1
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn truncated(offset: usize, expected: &'static str) -> Self {
        Self::new(offset, ErrorKind::Truncated(expected))
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn expected(offset: usize, expected: &'static str) -> Self {
        Self::new(offset, ErrorKind::Expected(expected))
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadMagic(magic) => write!(f, "magic number is {magic:#010x}, expected 0xcafebabe"),
            Self::Truncated(what) => write!(f, "truncated, expected {what}"),
            Self::TrailingBytes(what) => write!(f, "extra bytes, expected the end of {what}"),
            Self::UnknownTag(tag) => write!(f, "unknown tag {tag}, expected a constant"),
            Self::BadConstant { index, found: Some(tag), expected } => {
                write!(f, "constant {index} is {tag:?}, expected {expected}")
            }
            Self::BadConstant { index, found: None, expected } => {
                write!(f, "constant {index} does not exist, expected {expected}")
            }
            Self::UnknownOpcode(opcode) => write!(f, "unknown opcode {opcode:#04x}, expected an instruction"),
            Self::BadBranch(target) => write!(f, "branch to {target}, expected an offset in the method"),
            Self::Expected(what) => write!(f, "expected {what}"),
            Self::TooLarge(what) => write!(f, "limit exceeded: {what}"),
            Self::Format(message) | Self::UnsupportedVersion(message) | Self::NotAClass(message) => {
                f.write_str(message)
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "byte {:#x}: {}", self.offset(), self.kind())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Error {}

/// Makes an error of the kind `InvalidData`.
#[cfg(feature = "std")]
impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::new(std::io::ErrorKind::InvalidData, error)
    }
}
