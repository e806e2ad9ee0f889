//! Bytecode (JVMS 6.5): opcodes, and instructions decoded into a normal form.

mod instruction;
mod switch;
mod table;

use core::fmt;

pub use instruction::{ArrayKind, BinaryOp, Condition, Instruction, Kind};
pub use switch::Switch;
pub use table::Opcode;

use crate::{Error, ErrorKind, Result};

/// An offset into a method's bytecode.
#[doc = example!(r##"let code = pick.code(pool)?.unwrap();
assert_eq!(code.bytes[usize::from(Bci(30))], Opcode::Ireturn as u8);"##)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Bci(pub u16);

impl From<Bci> for usize {
    #[inline]
    fn from(bci: Bci) -> usize {
        bci.0.into()
    }
}

impl fmt::Display for Bci {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Decodes the instruction at `bci` of `code`, and returns it with the offset of the next one.
#[doc = example!(r##"assert_eq!(decode(&[0x00, 0x10, 0xff], Bci(1))?, (Instruction::Iconst(-1), Bci(3)));"##)]
#[inline]
pub fn decode(code: &[u8], bci: Bci) -> Result<(Instruction<'_>, Bci)> {
    let mut instructions = Instructions::new(code);
    instructions.seek(bci);
    let (_, instruction) = instructions.next().ok_or_else(|| Error::truncated(bci.into(), "an instruction"))??;
    Ok((instruction, instructions.position()))
}

/// An iterator over instructions and their offsets. It ends after its first error.
///
/// Branch targets are checked to lie within the code, but not to be the start of an instruction.
#[doc = example!(r##"let mut instructions = Instructions::new(&[0x1a, 0x74, 0xac]);
instructions.seek(Bci(1));
assert_eq!(instructions.next(), Some(Ok((Bci(1), Instruction::Neg(Kind::Int)))));
assert_eq!(instructions.position(), Bci(2));"##)]
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    code: &'a [u8],
    at: usize,
    /// The file offset of `code`, for errors.
    offset: u32,
}

impl<'a> Instructions<'a> {
    /// Iterates over bare bytecode, of which at most 65535 bytes are looked at.
    #[inline]
    pub fn new(code: &'a [u8]) -> Self {
        Self::located(code, 0)
    }

    #[inline]
    pub(crate) fn located(code: &'a [u8], offset: u32) -> Self {
        Self { code: &code[..code.len().min(u16::MAX.into())], at: 0, offset }
    }

    /// The offset of the instruction that comes next, or the length of the code at its end.
    #[inline]
    pub fn position(&self) -> Bci {
        Bci(self.at as u16)
    }

    /// Continues at `bci`.
    #[inline]
    pub fn seek(&mut self, bci: Bci) {
        self.at = bci.into();
    }
}

/// Why an instruction cannot be decoded. Unlike an [`Error`], it needs no allocation.
#[derive(Clone, Copy)]
enum Fault {
    Truncated,
    Opcode(u8),
    Branch(i64),
    Expected(&'static str),
}

impl Fault {
    #[cold]
    #[inline(never)]
    fn at(self, offset: usize) -> Error {
        let kind = match self {
            Self::Truncated => ErrorKind::Truncated("the operands of an instruction"),
            Self::Opcode(opcode) => ErrorKind::UnknownOpcode(opcode),
            Self::Branch(target) => ErrorKind::BadBranch(target),
            Self::Expected(what) => ErrorKind::Expected(what),
        };
        Error::new(offset, kind)
    }
}

/// The absolute target of a branch by `delta` from `at`.
#[inline]
fn target(code: &[u8], at: usize, delta: i32) -> Result<Bci, Fault> {
    let target = at as i64 + i64::from(delta);
    if (target as u64) < code.len() as u64 { Ok(Bci(target as u16)) } else { Err(Fault::Branch(target)) }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Result<(Bci, Instruction<'a>)>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let at = self.at;
        Some(match table::decode(*self.code.get(at)?, self.code, at) {
            Ok((instruction, len)) => {
                self.at = at + len;
                Ok((Bci(at as u16), instruction))
            }
            Err(fault) => {
                self.at = self.code.len();
                Err(fault.at(self.offset as usize + at))
            }
        })
    }
}
