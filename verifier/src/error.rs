//! Why a class was refused, and where.

use std::fmt;

use classfile::{Bci, Opcode, mutf8::to_str_lossy};

use crate::Missing;

/// The reason that a class does not verify.
///
/// It displays as `Sum.add(II)I @2 (fadd): Bad type on operand stack: expected float, found int`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    class: String,
    method: Option<String>,
    instruction: Option<(Bci, Option<Opcode>)>,
    kind: ErrorKind,
}

/// The cause of an [`Error`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value has the wrong type: a `VerifyError`.
    Mismatch {
        /// The rule that was broken.
        rule: String,
        /// The type that the rule calls for.
        expected: String,
        /// The type that is there.
        found: String,
    },
    /// The code breaks some other rule: a `VerifyError`.
    Rule(String),
    /// The method or one of its tables is malformed: a `ClassFormatError`.
    Format(String),
    /// The `StackMapTable` cannot be decoded: a `ClassFormatError`, even at version 50.
    StackMapFormat(String),
    /// There is no verdict, because the [`Hierarchy`](crate::Hierarchy) lacks the class with this name.
    Missing(String),
    /// The class is past the [limits](crate#limits) on time or memory.
    TooComplex,
}

/// An error that does not know its place yet. It is one word wide, so that success stays cheap.
pub(crate) type Fault = Box<ErrorKind>;
pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[cold]
#[inline(never)]
pub(crate) fn broken(rule: impl fmt::Display) -> Fault {
    Box::new(ErrorKind::Rule(rule.to_string()))
}

#[cold]
#[inline(never)]
pub(crate) fn malformed(what: impl fmt::Display) -> Fault {
    Box::new(ErrorKind::Format(what.to_string()))
}

#[cold]
#[inline(never)]
pub(crate) fn too_complex() -> Fault {
    Box::new(ErrorKind::TooComplex)
}

/// Fails with `rule` unless `condition` holds.
#[inline(always)]
pub(crate) fn ensure(condition: bool, rule: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(broken(rule)) }
}

impl From<classfile::Error> for Fault {
    #[cold]
    fn from(error: classfile::Error) -> Self {
        use classfile::ErrorKind::*;
        let rule = match error.kind() {
            BadConstant { .. } => "Illegal type in constant pool",
            BadBranch(_) => "Illegal target of jump or branch",
            _ => "Bad instruction",
        };
        broken(format_args!("{rule}: {}", error.kind()))
    }
}

impl From<Missing> for Fault {
    #[cold]
    fn from(missing: Missing) -> Self {
        Box::new(ErrorKind::Missing(to_str_lossy(&missing.0).into_owned()))
    }
}

impl Error {
    #[cold]
    pub(crate) fn new(class: &[u8], kind: ErrorKind) -> Self {
        let class = to_str_lossy(class).into_owned();
        Self(Box::new(Details { class, method: None, instruction: None, kind }))
    }

    #[cold]
    pub(crate) fn in_method(mut self, name: &[u8], descriptor: &[u8]) -> Self {
        self.0.method = Some(format!("{}{}", to_str_lossy(name), to_str_lossy(descriptor)));
        self
    }

    #[cold]
    pub(crate) fn at(mut self, bci: Option<Bci>, code: &[u8]) -> Self {
        self.0.instruction = bci.map(|bci| (bci, code.get(usize::from(bci)).copied().and_then(Opcode::from_byte)));
        self
    }

    /// The name of the class, such as `java/lang/String`.
    pub fn class(&self) -> &str {
        &self.0.class
    }

    /// The name and descriptor of the method, such as `add(II)I`.
    pub fn method(&self) -> Option<&str> {
        self.0.method.as_deref()
    }

    /// The offset of the instruction. `None` for a fault in the method's tables.
    pub fn bci(&self) -> Option<Bci> {
        self.0.instruction.map(|(bci, _)| bci)
    }

    /// The opcode of the instruction.
    pub fn opcode(&self) -> Option<Opcode> {
        self.0.instruction?.1
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mismatch { rule, expected, found } => write!(f, "{rule}: expected {expected}, found {found}"),
            Self::Rule(message) | Self::Format(message) => f.write_str(message),
            Self::StackMapFormat(message) => write!(f, "StackMapTable format error: {message}"),
            Self::Missing(name) => write!(f, "cannot find {name}"),
            Self::TooComplex => f.write_str("Too complex to verify within the limits on time and memory"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.class())?;
        if let Some(method) = self.method() {
            write!(f, ".{method}")?;
        }
        if let Some(bci) = self.bci() {
            write!(f, " @{bci}")?;
        }
        if let Some(opcode) = self.opcode() {
            write!(f, " ({})", opcode.mnemonic())?;
        }
        write!(f, ": {}", self.kind())
    }
}

impl std::error::Error for Error {}
