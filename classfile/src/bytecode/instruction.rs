//! The normal form of an instruction: short, long and `wide` encodings of one operation are one variant.

use super::{Bci, Switch};
use crate::CpIndex;

/// The type of a value on the operand stack or in a local. The order is that of the typed opcodes.
#[doc = example!(r##"assert_eq!((Kind::Reference.slots(), Kind::Double.slots()), (1, 2));"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Kind {
    /// `int`, and the smaller types that are computed as one.
    Int,
    /// `long`.
    Long,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// A reference, or for `astore` also a return address.
    Reference,
}

impl Kind {
    /// The number of stack or local slots that a value takes: 1 or 2.
    #[inline]
    pub const fn slots(self) -> u16 {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }
}

/// The element type of an array. The order is that of the typed opcodes.
#[doc = example!(r##"assert_eq!((ArrayKind::Char.kind(), ArrayKind::Char.letter()), (Kind::Int, b'C'));"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ArrayKind {
    /// `int`.
    Int,
    /// `long`.
    Long,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// A reference. Never the operand of `newarray`.
    Reference,
    /// `byte`. Loads and stores use it for `boolean` arrays too.
    Byte,
    /// `char`.
    Char,
    /// `short`.
    Short,
    /// `boolean`. Decoded only as the operand of `newarray`.
    Boolean,
}

impl ArrayKind {
    /// The element types in the order of `newarray`'s codes, which start at 4.
    pub(crate) const BY_CODE: [Self; 8] =
        [Self::Boolean, Self::Char, Self::Float, Self::Double, Self::Byte, Self::Short, Self::Int, Self::Long];

    /// The type that an element has on the operand stack.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Long => Kind::Long,
            Self::Float => Kind::Float,
            Self::Double => Kind::Double,
            Self::Reference => Kind::Reference,
            _ => Kind::Int,
        }
    }

    /// The first letter of the element's descriptor.
    #[inline]
    pub const fn letter(self) -> u8 {
        b"IJFDLBCSZ"[self as usize]
    }
}

/// An arithmetic operation on two values.
#[doc = example!(r##"assert_eq!(decode(&[Opcode::Lshl as u8], Bci(0))?.0, Instruction::Binary(BinaryOp::Shl, Kind::Long));
assert!(BinaryOp::Shl.is_shift());"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum BinaryOp {
    /// `+`.
    Add,
    /// `-`.
    Sub,
    /// `*`.
    Mul,
    /// `/`.
    Div,
    /// `%`.
    Rem,
    /// `<<`. The right operand of a shift is always an `int`.
    Shl,
    /// `>>`.
    Shr,
    /// `>>>`.
    Ushr,
    /// `&`.
    And,
    /// `|`.
    Or,
    /// `^`.
    Xor,
}

impl BinaryOp {
    /// Whether this is one of the three shifts.
    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

/// The comparison of a conditional branch. The order is that of the opcodes.
#[doc = example!(r##"assert_eq!(Condition::Lt.negate(), Condition::Ge);"##)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Condition {
    /// `==`.
    Eq,
    /// `!=`.
    Ne,
    /// `<`.
    Lt,
    /// `>=`.
    Ge,
    /// `>`.
    Gt,
    /// `<=`.
    Le,
}

impl Condition {
    /// The condition that holds exactly when this one does not.
    #[inline]
    pub const fn negate(self) -> Self {
        [Self::Ne, Self::Eq, Self::Ge, Self::Lt, Self::Le, Self::Gt][self as usize]
    }
}

/// One instruction. Locals are slot numbers, and branch targets are absolute.
#[doc = example!(r##"let (goto, _) = decode(run.code(pool)?.unwrap().bytes, Bci(12))?;
assert_eq!(goto, Instruction::Goto(Bci(21)));
assert_eq!((goto.branch_target(), goto.falls_through(), goto.constant()), (Some(Bci(21)), false, None));"##)]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "a variant with no description is the instruction of that name in JVMS 6.5")]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub enum Instruction<'a> {
    Nop,
    AconstNull,
    /// `iconst_<i>`, `bipush` and `sipush`.
    Iconst(i32),
    /// `lconst_<l>`.
    Lconst(i64),
    /// `fconst_<f>`.
    Fconst(f32),
    /// `dconst_<d>`.
    Dconst(f64),
    /// `ldc` and `ldc_w`: a constant of one slot.
    Ldc(CpIndex),
    /// `ldc2_w`: a constant of two slots.
    Ldc2(CpIndex),
    /// `iload`, `aload_0` and the like.
    Load(Kind, u16),
    /// `istore`, `astore_0` and the like.
    Store(Kind, u16),
    /// `iaload` and the like.
    ArrayLoad(ArrayKind),
    /// `iastore` and the like.
    ArrayStore(ArrayKind),
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
    /// `iadd`, `lshl`, `drem` and the like.
    Binary(BinaryOp, Kind),
    /// `ineg` and the like.
    Neg(Kind),
    /// `iinc`: the local, and what to add.
    Iinc(u16, i16),
    /// `i2l`, `d2f` and the like: from, and to.
    Convert(Kind, Kind),
    I2b,
    I2c,
    I2s,
    Lcmp,
    Fcmpl,
    Fcmpg,
    Dcmpl,
    Dcmpg,
    /// `ifeq` and the like: compares an `int` with zero.
    If(Condition, Bci),
    /// `if_icmpeq` and the like.
    IfIcmp(Condition, Bci),
    IfAcmpEq(Bci),
    IfAcmpNe(Bci),
    IfNull(Bci),
    IfNonNull(Bci),
    /// `goto` and `goto_w`.
    Goto(Bci),
    /// `jsr` and `jsr_w`.
    Jsr(Bci),
    /// `ret`: the local that holds the return address.
    Ret(u16),
    /// `tableswitch` and `lookupswitch`.
    Switch(Switch<'a>),
    /// `ireturn` and the like, or `return` for `None`.
    Return(Option<Kind>),
    GetStatic(CpIndex),
    PutStatic(CpIndex),
    GetField(CpIndex),
    PutField(CpIndex),
    InvokeVirtual(CpIndex),
    InvokeSpecial(CpIndex),
    InvokeStatic(CpIndex),
    /// `invokeinterface`: the method, and the slots of its arguments with the receiver.
    InvokeInterface(CpIndex, u8),
    InvokeDynamic(CpIndex),
    New(CpIndex),
    /// `newarray`: an array of a primitive type.
    NewArray(ArrayKind),
    /// `anewarray`: the constant is the element type.
    ANewArray(CpIndex),
    /// `multianewarray`: the array type, and the number of lengths on the stack.
    MultiANewArray(CpIndex, u8),
    ArrayLength,
    AThrow,
    CheckCast(CpIndex),
    InstanceOf(CpIndex),
    MonitorEnter,
    MonitorExit,
}

impl Instruction<'_> {
    /// The target of a conditional branch, `goto` or `jsr`. For a switch, see [`Switch::targets`].
    #[inline]
    pub fn branch_target(&self) -> Option<Bci> {
        use Instruction::*;
        match *self {
            If(_, to) | IfIcmp(_, to) | IfAcmpEq(to) | IfAcmpNe(to) | IfNull(to) | IfNonNull(to) => Some(to),
            Goto(to) | Jsr(to) => Some(to),
            _ => None,
        }
    }

    /// Whether the next instruction can run after this one. A `jsr` counts, since its subroutine may return.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::AThrow)
    }

    /// The constant that the instruction refers to.
    #[inline]
    pub fn constant(&self) -> Option<CpIndex> {
        use Instruction::*;
        match *self {
            Ldc(index) | Ldc2(index) | GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                Some(index)
            }
            InvokeVirtual(index) | InvokeSpecial(index) | InvokeStatic(index) | InvokeDynamic(index) => Some(index),
            New(index) | ANewArray(index) | CheckCast(index) | InstanceOf(index) => Some(index),
            InvokeInterface(index, _) | MultiANewArray(index, _) => Some(index),
            _ => None,
        }
    }
}
