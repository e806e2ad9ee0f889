//! The shortest encoding of each instruction that does not branch.

use alloc::vec::Vec;

use super::PoolBuf;
use crate::{
    Constant, CpIndex, Instruction, Opcode,
    bytecode::{ArrayKind, BinaryOp, Kind},
};

/// Appends `instruction`, or returns `None` if it branches or the JVM has no such operation.
pub(super) fn encode(instruction: Instruction<'_>, pool: &mut PoolBuf, out: &mut Vec<u8>) -> Option<()> {
    use {Instruction::*, Opcode as Op};
    let mut put = |opcode: Opcode, position: u8, operands: &[u8]| {
        out.push(opcode as u8 + position);
        out.extend_from_slice(operands);
        Some(())
    };
    let is_number = |kind: Kind| kind != Kind::Reference;
    let element = |kind: ArrayKind| if kind == ArrayKind::Boolean { ArrayKind::Byte } else { kind } as u8;
    let [high, low] = match instruction {
        Load(_, local) | Store(_, local) | Ret(local) | Iinc(local, _) => local,
        _ => instruction.constant().unwrap_or_default().0,
    }
    .to_be_bytes();
    let (opcode, operands): (Opcode, &[u8]) = match instruction {
        Iconst(value @ -1..=5) => return put(Op::IconstM1, (value + 1) as u8, &[]),
        Iconst(value @ -0x80..=0x7F) => (Op::Bipush, &[value as u8]),
        Iconst(value @ -0x8000..=0x7FFF) => (Op::Sipush, &(value as i16).to_be_bytes()),
        Lconst(value @ 0..=1) => return put(Op::Lconst0, value as u8, &[]),
        // The comparison of bits leaves out negative zero.
        Fconst(value) if [0.0, 1.0, 2.0].map(f32::to_bits).contains(&value.to_bits()) => {
            return put(Op::Fconst0, value as u8, &[]);
        }
        Dconst(value) if [0.0, 1.0].map(f64::to_bits).contains(&value.to_bits()) => {
            return put(Op::Dconst0, value as u8, &[]);
        }
        Iconst(value) => return encode(Ldc(pool.add(Constant::Integer(value))), pool, out),
        Lconst(value) => return encode(Ldc2(pool.add(Constant::Long(value))), pool, out),
        Fconst(value) => return encode(Ldc(pool.add(Constant::Float(value))), pool, out),
        Dconst(value) => return encode(Ldc2(pool.add(Constant::Double(value))), pool, out),
        Ldc(CpIndex(..=0xFF)) => (Op::Ldc, &[low]),
        Ldc(_) => (Op::LdcW, &[high, low]),
        Ldc2(_) => (Op::Ldc2W, &[high, low]),
        Load(kind, ..4) => return put(Op::Iload0, 4 * kind as u8 + low, &[]),
        Load(kind, ..=0xFF) => return put(Op::Iload, kind as u8, &[low]),
        Load(kind, _) => (Op::Wide, &[Op::Iload as u8 + kind as u8, high, low]),
        Store(kind, ..4) => return put(Op::Istore0, 4 * kind as u8 + low, &[]),
        Store(kind, ..=0xFF) => return put(Op::Istore, kind as u8, &[low]),
        Store(kind, _) => (Op::Wide, &[Op::Istore as u8 + kind as u8, high, low]),
        Ret(..=0xFF) => (Op::Ret, &[low]),
        Ret(_) => (Op::Wide, &[Op::Ret as u8, high, low]),
        Iinc(..=0xFF, delta @ -0x80..=0x7F) => (Op::Iinc, &[low, delta as u8]),
        Iinc(_, delta) => (Op::Wide, &[Op::Iinc as u8, high, low, (delta >> 8) as u8, delta as u8]),
        ArrayLoad(kind) => return put(Op::Iaload, element(kind), &[]),
        ArrayStore(kind) => return put(Op::Iastore, element(kind), &[]),
        Binary(operation, kind) if (operation as u8) < BinaryOp::Shl as u8 && is_number(kind) => {
            return put(Op::Iadd, 4 * operation as u8 + kind as u8, &[]);
        }
        Binary(operation, kind @ (Kind::Int | Kind::Long)) => {
            return put(Op::Ishl, 2 * (operation as u8 - BinaryOp::Shl as u8) + kind as u8, &[]);
        }
        Neg(kind) if is_number(kind) => return put(Op::Ineg, kind as u8, &[]),
        Convert(from, to) if from != to && is_number(from) && is_number(to) => {
            return put(Op::I2l, 3 * from as u8 + to as u8 - u8::from(to as u8 > from as u8), &[]);
        }
        Return(Some(kind)) => return put(Op::Ireturn, kind as u8, &[]),
        Return(None) => (Op::Return, &[]),
        GetStatic(_) => (Op::Getstatic, &[high, low]),
        PutStatic(_) => (Op::Putstatic, &[high, low]),
        GetField(_) => (Op::Getfield, &[high, low]),
        PutField(_) => (Op::Putfield, &[high, low]),
        InvokeVirtual(_) => (Op::Invokevirtual, &[high, low]),
        InvokeSpecial(_) => (Op::Invokespecial, &[high, low]),
        InvokeStatic(_) => (Op::Invokestatic, &[high, low]),
        InvokeInterface(_, count) => (Op::Invokeinterface, &[high, low, count, 0]),
        InvokeDynamic(_) => (Op::Invokedynamic, &[high, low, 0, 0]),
        New(_) => (Op::New, &[high, low]),
        NewArray(kind) => (Op::Newarray, &[4 + ArrayKind::BY_CODE.iter().position(|&it| it == kind)? as u8]),
        ANewArray(_) => (Op::Anewarray, &[high, low]),
        MultiANewArray(_, lengths) => (Op::Multianewarray, &[high, low, lengths]),
        CheckCast(_) => (Op::Checkcast, &[high, low]),
        InstanceOf(_) => (Op::Instanceof, &[high, low]),
        _ => (without_operands(instruction)?, &[]),
    };
    put(opcode, 0, operands)
}

fn without_operands(instruction: Instruction<'_>) -> Option<Opcode> {
    macro_rules! opcodes {
        ($($same:ident)*; $($instruction:ident => $opcode:ident),*) => {
            match instruction {
                $(Instruction::$same => Some(Opcode::$same),)*
                $(Instruction::$instruction => Some(Opcode::$opcode),)*
                _ => None,
            }
        };
    }
    opcodes! {
        Nop AconstNull Pop Pop2 Dup DupX1 DupX2 Dup2 Dup2X1 Dup2X2 Swap I2b I2c I2s Lcmp Fcmpl Fcmpg Dcmpl Dcmpg;
        ArrayLength => Arraylength, AThrow => Athrow, MonitorEnter => Monitorenter, MonitorExit => Monitorexit
    }
}
