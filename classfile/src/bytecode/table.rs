//! The one table of opcodes. The enum, the mnemonics, the lengths and the decoder all expand from it.

use super::{ArrayKind, Bci, BinaryOp::*, Condition::*, Fault, Instruction, Instruction::*, Kind::*, target};
use crate::CpIndex;

/// An operand of fixed size.
trait Operand: Sized {
    const SIZE: usize;
    /// Decodes the operand at the start of `bytes`, for the instruction at `at` in `code`.
    fn decode(bytes: &[u8], code: &[u8], at: usize) -> Result<Self, Fault>;
}

/// A 16-bit branch.
struct Near(Bci);
/// A 32-bit branch.
struct Far(Bci);
/// A byte that must be zero.
struct Zero;

macro_rules! operands {
    ($($ty:ty: |$raw:ident: $int:ty, $code:pat_param, $at:pat_param| $value:expr;)*) => {$(
        impl Operand for $ty {
            const SIZE: usize = size_of::<$int>();
            #[inline(always)]
            fn decode(bytes: &[u8], $code: &[u8], $at: usize) -> Result<Self, Fault> {
                let $raw = <$int>::from_be_bytes(*bytes.first_chunk().ok_or(Fault::Truncated)?);
                $value
            }
        }
    )*};
}

operands! {
    u8: |raw: u8, _, _| Ok(raw);
    i8: |raw: i8, _, _| Ok(raw);
    u16: |raw: u16, _, _| Ok(raw);
    i16: |raw: i16, _, _| Ok(raw);
    CpIndex: |raw: u16, _, _| Ok(CpIndex(raw));
    Near: |raw: i16, code, at| target(code, at, raw.into()).map(Near);
    Far: |raw: i32, code, at| target(code, at, raw).map(Far);
    Zero: |raw: u8, _, _| if raw == 0 { Ok(Zero) } else { Err(Fault::Expected("zero in an unused operand")) };
    ArrayKind: |raw: u8, _, _| {
        let element = ArrayKind::BY_CODE.get(usize::from(raw.wrapping_sub(4)));
        element.copied().ok_or(Fault::Expected("an array type from 4 to 11"))
    };
}

macro_rules! opcodes {
    (
        fixed { $($byte:literal $name:ident $text:literal ($($operand:ident: $ty:ty),*) => $value:expr;)* }
        variable { $($v_byte:literal $v_name:ident $v_text:literal => $v_decode:expr;)* }
    ) => {
        /// The first byte of an instruction.
        ///
        /// ```
        /// # use rjvm_classfile::Opcode;
        /// let opcode = Opcode::from_byte(0x10).unwrap();
        /// assert_eq!((opcode, opcode.mnemonic(), opcode.length()), (Opcode::Bipush, "bipush", Some(2)));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub enum Opcode {
            $(#[doc = concat!("`", $text, "`.")] $name = $byte,)*
            $(#[doc = concat!("`", $v_text, "`.")] $v_name = $v_byte,)*
        }

        impl Opcode {
            /// The opcode with this value, unless it is reserved or undefined.
            #[inline]
            pub const fn from_byte(byte: u8) -> Option<Self> {
                match byte {
                    $($byte => Some(Self::$name),)*
                    $($v_byte => Some(Self::$v_name),)*
                    _ => None,
                }
            }

            /// The name that the specification uses.
            pub const fn mnemonic(self) -> &'static str {
                match self {
                    $(Self::$name => $text,)*
                    $(Self::$v_name => $v_text,)*
                }
            }

            /// The length of the instruction in bytes. `None` for the switches and `wide`, whose lengths vary.
            #[inline]
            pub const fn length(self) -> Option<usize> {
                match self {
                    $(Self::$name => Some(1 $(+ <$ty>::SIZE)*),)*
                    $(Self::$v_name => None,)*
                }
            }
        }

        /// Decodes the instruction whose first byte, `opcode`, is at `at`, and returns it with its length.
        #[inline(always)]
        #[allow(unused_mut, unused_variables, unused_assignments, reason = "many rows have no operands")]
        pub(super) fn decode(opcode: u8, code: &[u8], at: usize) -> Result<(Instruction<'_>, usize), Fault> {
            match opcode {
                $($byte => {
                    const LENGTH: usize = 1 $(+ <$ty>::SIZE)*;
                    let mut rest = if LENGTH == 1 { &[] } else { code.get(at + 1..at + LENGTH).ok_or(Fault::Truncated)? };
                    $(
                        let $operand = <$ty>::decode(rest, code, at)?;
                        rest = &rest[<$ty>::SIZE..];
                    )*
                    Ok(($value, LENGTH))
                })*
                $($v_byte => $v_decode(code, at),)*
                _ => Err(Fault::Opcode(opcode)),
            }
        }
    };
}

#[inline(always)]
fn switch<const TABLE: bool>(code: &[u8], at: usize) -> Result<(Instruction<'_>, usize), Fault> {
    super::Switch::decode(code, at, TABLE).map(|(switch, length)| (Switch(switch), length))
}

#[inline(always)]
fn wide(code: &[u8], at: usize) -> Result<(Instruction<'_>, usize), Fault> {
    let [opcode, operands @ ..] = &code[at + 1..] else { return Err(Fault::Truncated) };
    let local = u16::decode(operands, code, at)?;
    let kind = |first: Opcode| [Int, Long, Float, Double, Reference].get(usize::from(opcode.wrapping_sub(first as u8)));
    if let Some(&kind) = kind(Opcode::Iload) {
        Ok((Load(kind, local), 4))
    } else if let Some(&kind) = kind(Opcode::Istore) {
        Ok((Store(kind, local), 4))
    } else if *opcode == Opcode::Ret as u8 {
        Ok((Ret(local), 4))
    } else if *opcode == Opcode::Iinc as u8 {
        Ok((Iinc(local, i16::decode(&operands[2..], code, at)?), 6))
    } else {
        Err(Fault::Expected("a load, store, ret or iinc after wide"))
    }
}

opcodes! {
    fixed {
        0x00 Nop             "nop"             () => Nop;
        0x01 AconstNull      "aconst_null"     () => AconstNull;
        0x02 IconstM1        "iconst_m1"       () => Iconst(-1);
        0x03 Iconst0         "iconst_0"        () => Iconst(0);
        0x04 Iconst1         "iconst_1"        () => Iconst(1);
        0x05 Iconst2         "iconst_2"        () => Iconst(2);
        0x06 Iconst3         "iconst_3"        () => Iconst(3);
        0x07 Iconst4         "iconst_4"        () => Iconst(4);
        0x08 Iconst5         "iconst_5"        () => Iconst(5);
        0x09 Lconst0         "lconst_0"        () => Lconst(0);
        0x0a Lconst1         "lconst_1"        () => Lconst(1);
        0x0b Fconst0         "fconst_0"        () => Fconst(0.0);
        0x0c Fconst1         "fconst_1"        () => Fconst(1.0);
        0x0d Fconst2         "fconst_2"        () => Fconst(2.0);
        0x0e Dconst0         "dconst_0"        () => Dconst(0.0);
        0x0f Dconst1         "dconst_1"        () => Dconst(1.0);
        0x10 Bipush          "bipush"          (value: i8) => Iconst(value.into());
        0x11 Sipush          "sipush"          (value: i16) => Iconst(value.into());
        0x12 Ldc             "ldc"             (index: u8) => Ldc(CpIndex(index.into()));
        0x13 LdcW            "ldc_w"           (index: CpIndex) => Ldc(index);
        0x14 Ldc2W           "ldc2_w"          (index: CpIndex) => Ldc2(index);
        0x15 Iload           "iload"           (local: u8) => Load(Int, local.into());
        0x16 Lload           "lload"           (local: u8) => Load(Long, local.into());
        0x17 Fload           "fload"           (local: u8) => Load(Float, local.into());
        0x18 Dload           "dload"           (local: u8) => Load(Double, local.into());
        0x19 Aload           "aload"           (local: u8) => Load(Reference, local.into());
        0x1a Iload0          "iload_0"         () => Load(Int, 0);
        0x1b Iload1          "iload_1"         () => Load(Int, 1);
        0x1c Iload2          "iload_2"         () => Load(Int, 2);
        0x1d Iload3          "iload_3"         () => Load(Int, 3);
        0x1e Lload0          "lload_0"         () => Load(Long, 0);
        0x1f Lload1          "lload_1"         () => Load(Long, 1);
        0x20 Lload2          "lload_2"         () => Load(Long, 2);
        0x21 Lload3          "lload_3"         () => Load(Long, 3);
        0x22 Fload0          "fload_0"         () => Load(Float, 0);
        0x23 Fload1          "fload_1"         () => Load(Float, 1);
        0x24 Fload2          "fload_2"         () => Load(Float, 2);
        0x25 Fload3          "fload_3"         () => Load(Float, 3);
        0x26 Dload0          "dload_0"         () => Load(Double, 0);
        0x27 Dload1          "dload_1"         () => Load(Double, 1);
        0x28 Dload2          "dload_2"         () => Load(Double, 2);
        0x29 Dload3          "dload_3"         () => Load(Double, 3);
        0x2a Aload0          "aload_0"         () => Load(Reference, 0);
        0x2b Aload1          "aload_1"         () => Load(Reference, 1);
        0x2c Aload2          "aload_2"         () => Load(Reference, 2);
        0x2d Aload3          "aload_3"         () => Load(Reference, 3);
        0x2e Iaload          "iaload"          () => ArrayLoad(ArrayKind::Int);
        0x2f Laload          "laload"          () => ArrayLoad(ArrayKind::Long);
        0x30 Faload          "faload"          () => ArrayLoad(ArrayKind::Float);
        0x31 Daload          "daload"          () => ArrayLoad(ArrayKind::Double);
        0x32 Aaload          "aaload"          () => ArrayLoad(ArrayKind::Reference);
        0x33 Baload          "baload"          () => ArrayLoad(ArrayKind::Byte);
        0x34 Caload          "caload"          () => ArrayLoad(ArrayKind::Char);
        0x35 Saload          "saload"          () => ArrayLoad(ArrayKind::Short);
        0x36 Istore          "istore"          (local: u8) => Store(Int, local.into());
        0x37 Lstore          "lstore"          (local: u8) => Store(Long, local.into());
        0x38 Fstore          "fstore"          (local: u8) => Store(Float, local.into());
        0x39 Dstore          "dstore"          (local: u8) => Store(Double, local.into());
        0x3a Astore          "astore"          (local: u8) => Store(Reference, local.into());
        0x3b Istore0         "istore_0"        () => Store(Int, 0);
        0x3c Istore1         "istore_1"        () => Store(Int, 1);
        0x3d Istore2         "istore_2"        () => Store(Int, 2);
        0x3e Istore3         "istore_3"        () => Store(Int, 3);
        0x3f Lstore0         "lstore_0"        () => Store(Long, 0);
        0x40 Lstore1         "lstore_1"        () => Store(Long, 1);
        0x41 Lstore2         "lstore_2"        () => Store(Long, 2);
        0x42 Lstore3         "lstore_3"        () => Store(Long, 3);
        0x43 Fstore0         "fstore_0"        () => Store(Float, 0);
        0x44 Fstore1         "fstore_1"        () => Store(Float, 1);
        0x45 Fstore2         "fstore_2"        () => Store(Float, 2);
        0x46 Fstore3         "fstore_3"        () => Store(Float, 3);
        0x47 Dstore0         "dstore_0"        () => Store(Double, 0);
        0x48 Dstore1         "dstore_1"        () => Store(Double, 1);
        0x49 Dstore2         "dstore_2"        () => Store(Double, 2);
        0x4a Dstore3         "dstore_3"        () => Store(Double, 3);
        0x4b Astore0         "astore_0"        () => Store(Reference, 0);
        0x4c Astore1         "astore_1"        () => Store(Reference, 1);
        0x4d Astore2         "astore_2"        () => Store(Reference, 2);
        0x4e Astore3         "astore_3"        () => Store(Reference, 3);
        0x4f Iastore         "iastore"         () => ArrayStore(ArrayKind::Int);
        0x50 Lastore         "lastore"         () => ArrayStore(ArrayKind::Long);
        0x51 Fastore         "fastore"         () => ArrayStore(ArrayKind::Float);
        0x52 Dastore         "dastore"         () => ArrayStore(ArrayKind::Double);
        0x53 Aastore         "aastore"         () => ArrayStore(ArrayKind::Reference);
        0x54 Bastore         "bastore"         () => ArrayStore(ArrayKind::Byte);
        0x55 Castore         "castore"         () => ArrayStore(ArrayKind::Char);
        0x56 Sastore         "sastore"         () => ArrayStore(ArrayKind::Short);
        0x57 Pop             "pop"             () => Pop;
        0x58 Pop2            "pop2"            () => Pop2;
        0x59 Dup             "dup"             () => Dup;
        0x5a DupX1           "dup_x1"          () => DupX1;
        0x5b DupX2           "dup_x2"          () => DupX2;
        0x5c Dup2            "dup2"            () => Dup2;
        0x5d Dup2X1          "dup2_x1"         () => Dup2X1;
        0x5e Dup2X2          "dup2_x2"         () => Dup2X2;
        0x5f Swap            "swap"            () => Swap;
        0x60 Iadd            "iadd"            () => Binary(Add, Int);
        0x61 Ladd            "ladd"            () => Binary(Add, Long);
        0x62 Fadd            "fadd"            () => Binary(Add, Float);
        0x63 Dadd            "dadd"            () => Binary(Add, Double);
        0x64 Isub            "isub"            () => Binary(Sub, Int);
        0x65 Lsub            "lsub"            () => Binary(Sub, Long);
        0x66 Fsub            "fsub"            () => Binary(Sub, Float);
        0x67 Dsub            "dsub"            () => Binary(Sub, Double);
        0x68 Imul            "imul"            () => Binary(Mul, Int);
        0x69 Lmul            "lmul"            () => Binary(Mul, Long);
        0x6a Fmul            "fmul"            () => Binary(Mul, Float);
        0x6b Dmul            "dmul"            () => Binary(Mul, Double);
        0x6c Idiv            "idiv"            () => Binary(Div, Int);
        0x6d Ldiv            "ldiv"            () => Binary(Div, Long);
        0x6e Fdiv            "fdiv"            () => Binary(Div, Float);
        0x6f Ddiv            "ddiv"            () => Binary(Div, Double);
        0x70 Irem            "irem"            () => Binary(Rem, Int);
        0x71 Lrem            "lrem"            () => Binary(Rem, Long);
        0x72 Frem            "frem"            () => Binary(Rem, Float);
        0x73 Drem            "drem"            () => Binary(Rem, Double);
        0x74 Ineg            "ineg"            () => Neg(Int);
        0x75 Lneg            "lneg"            () => Neg(Long);
        0x76 Fneg            "fneg"            () => Neg(Float);
        0x77 Dneg            "dneg"            () => Neg(Double);
        0x78 Ishl            "ishl"            () => Binary(Shl, Int);
        0x79 Lshl            "lshl"            () => Binary(Shl, Long);
        0x7a Ishr            "ishr"            () => Binary(Shr, Int);
        0x7b Lshr            "lshr"            () => Binary(Shr, Long);
        0x7c Iushr           "iushr"           () => Binary(Ushr, Int);
        0x7d Lushr           "lushr"           () => Binary(Ushr, Long);
        0x7e Iand            "iand"            () => Binary(And, Int);
        0x7f Land            "land"            () => Binary(And, Long);
        0x80 Ior             "ior"             () => Binary(Or, Int);
        0x81 Lor             "lor"             () => Binary(Or, Long);
        0x82 Ixor            "ixor"            () => Binary(Xor, Int);
        0x83 Lxor            "lxor"            () => Binary(Xor, Long);
        0x84 Iinc            "iinc"            (local: u8, delta: i8) => Iinc(local.into(), delta.into());
        0x85 I2l             "i2l"             () => Convert(Int, Long);
        0x86 I2f             "i2f"             () => Convert(Int, Float);
        0x87 I2d             "i2d"             () => Convert(Int, Double);
        0x88 L2i             "l2i"             () => Convert(Long, Int);
        0x89 L2f             "l2f"             () => Convert(Long, Float);
        0x8a L2d             "l2d"             () => Convert(Long, Double);
        0x8b F2i             "f2i"             () => Convert(Float, Int);
        0x8c F2l             "f2l"             () => Convert(Float, Long);
        0x8d F2d             "f2d"             () => Convert(Float, Double);
        0x8e D2i             "d2i"             () => Convert(Double, Int);
        0x8f D2l             "d2l"             () => Convert(Double, Long);
        0x90 D2f             "d2f"             () => Convert(Double, Float);
        0x91 I2b             "i2b"             () => I2b;
        0x92 I2c             "i2c"             () => I2c;
        0x93 I2s             "i2s"             () => I2s;
        0x94 Lcmp            "lcmp"            () => Lcmp;
        0x95 Fcmpl           "fcmpl"           () => Fcmpl;
        0x96 Fcmpg           "fcmpg"           () => Fcmpg;
        0x97 Dcmpl           "dcmpl"           () => Dcmpl;
        0x98 Dcmpg           "dcmpg"           () => Dcmpg;
        0x99 Ifeq            "ifeq"            (to: Near) => If(Eq, to.0);
        0x9a Ifne            "ifne"            (to: Near) => If(Ne, to.0);
        0x9b Iflt            "iflt"            (to: Near) => If(Lt, to.0);
        0x9c Ifge            "ifge"            (to: Near) => If(Ge, to.0);
        0x9d Ifgt            "ifgt"            (to: Near) => If(Gt, to.0);
        0x9e Ifle            "ifle"            (to: Near) => If(Le, to.0);
        0x9f IfIcmpeq        "if_icmpeq"       (to: Near) => IfIcmp(Eq, to.0);
        0xa0 IfIcmpne        "if_icmpne"       (to: Near) => IfIcmp(Ne, to.0);
        0xa1 IfIcmplt        "if_icmplt"       (to: Near) => IfIcmp(Lt, to.0);
        0xa2 IfIcmpge        "if_icmpge"       (to: Near) => IfIcmp(Ge, to.0);
        0xa3 IfIcmpgt        "if_icmpgt"       (to: Near) => IfIcmp(Gt, to.0);
        0xa4 IfIcmple        "if_icmple"       (to: Near) => IfIcmp(Le, to.0);
        0xa5 IfAcmpeq        "if_acmpeq"       (to: Near) => IfAcmpEq(to.0);
        0xa6 IfAcmpne        "if_acmpne"       (to: Near) => IfAcmpNe(to.0);
        0xa7 Goto            "goto"            (to: Near) => Goto(to.0);
        0xa8 Jsr             "jsr"             (to: Near) => Jsr(to.0);
        0xa9 Ret             "ret"             (local: u8) => Ret(local.into());
        0xac Ireturn         "ireturn"         () => Return(Some(Int));
        0xad Lreturn         "lreturn"         () => Return(Some(Long));
        0xae Freturn         "freturn"         () => Return(Some(Float));
        0xaf Dreturn         "dreturn"         () => Return(Some(Double));
        0xb0 Areturn         "areturn"         () => Return(Some(Reference));
        0xb1 Return          "return"          () => Return(None);
        0xb2 Getstatic       "getstatic"       (index: CpIndex) => GetStatic(index);
        0xb3 Putstatic       "putstatic"       (index: CpIndex) => PutStatic(index);
        0xb4 Getfield        "getfield"        (index: CpIndex) => GetField(index);
        0xb5 Putfield        "putfield"        (index: CpIndex) => PutField(index);
        0xb6 Invokevirtual   "invokevirtual"   (index: CpIndex) => InvokeVirtual(index);
        0xb7 Invokespecial   "invokespecial"   (index: CpIndex) => InvokeSpecial(index);
        0xb8 Invokestatic    "invokestatic"    (index: CpIndex) => InvokeStatic(index);
        0xb9 Invokeinterface "invokeinterface" (index: CpIndex, count: u8, _a: Zero) => InvokeInterface(index, count);
        0xba Invokedynamic   "invokedynamic"   (index: CpIndex, _a: Zero, _b: Zero) => InvokeDynamic(index);
        0xbb New             "new"             (index: CpIndex) => New(index);
        0xbc Newarray        "newarray"        (element: ArrayKind) => NewArray(element);
        0xbd Anewarray       "anewarray"       (index: CpIndex) => ANewArray(index);
        0xbe Arraylength     "arraylength"     () => ArrayLength;
        0xbf Athrow          "athrow"          () => AThrow;
        0xc0 Checkcast       "checkcast"       (index: CpIndex) => CheckCast(index);
        0xc1 Instanceof      "instanceof"      (index: CpIndex) => InstanceOf(index);
        0xc2 Monitorenter    "monitorenter"    () => MonitorEnter;
        0xc3 Monitorexit     "monitorexit"     () => MonitorExit;
        0xc5 Multianewarray  "multianewarray"  (index: CpIndex, dimensions: u8) => MultiANewArray(index, dimensions);
        0xc6 Ifnull          "ifnull"          (to: Near) => IfNull(to.0);
        0xc7 Ifnonnull       "ifnonnull"       (to: Near) => IfNonNull(to.0);
        0xc8 GotoW           "goto_w"          (to: Far) => Goto(to.0);
        0xc9 JsrW            "jsr_w"           (to: Far) => Jsr(to.0);
    }
    variable {
        0xaa Tableswitch     "tableswitch"     => switch::<true>;
        0xab Lookupswitch    "lookupswitch"    => switch::<false>;
        0xc4 Wide            "wide"            => wide;
    }
}
