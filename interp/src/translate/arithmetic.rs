//! Translates arithmetic and conversions.

use classfile::bytecode::{ArrayKind, BinaryOp, Instructions, Kind};
use classfile::{FieldType, Instruction};

use super::Translator;
use super::emit::{halves, range_of};
use super::stack::Entry;
use crate::isa::Op;

/// The instruction with two registers.
fn with_registers(op: BinaryOp, kind: Kind) -> Op {
    use Op::*;
    let row: &[Op] = match kind {
        Kind::Long => &[LAdd, LSub, LMul, LDiv, LRem, LShl, LShr, LUshr, LAnd, LOr, LXor],
        Kind::Float => &[FAdd, FSub, FMul, FDiv, FRem],
        Kind::Double => &[DAdd, DSub, DMul, DDiv, DRem],
        _ => &[IAdd, ISub, IMul, IDiv, IRem, IShl, IShr, IUshr, IAnd, IOr, IXor],
    };
    row[op as usize]
}

/// The instruction whose right operand is a constant, if there is one, and its immediate.
fn with_constant(op: BinaryOp, kind: Kind, value: i64) -> Option<(Op, i64)> {
    use BinaryOp::*;
    let pick = |int, long| if kind == Kind::Int { int } else { long };
    let op = match (kind, op) {
        (Kind::Float, _) | (Kind::Double, Rem) => return None,
        (Kind::Double, Sub) => return Some((Op::DAddImm, value ^ i64::MIN)),
        (Kind::Double, Add) => Op::DAddImm,
        (Kind::Double, Mul) => Op::DMulImm,
        (Kind::Double, _) => Op::DDivImm,
        (_, Sub) => return with_constant(Add, kind, value.wrapping_neg()),
        (Kind::Int, Add) if i16::try_from(value).is_ok() => Op::IAddSmall,
        (_, Div | Rem) if matches!(value, 0 | -1) => return None,
        (_, Add) => pick(Op::IAddImm, Op::LAddImm),
        (_, Mul) => pick(Op::IMulImm, Op::LMulImm),
        (_, Div) => pick(Op::IDivImm, Op::LDivImm),
        (_, Rem) => pick(Op::IRemImm, Op::LRemImm),
        (_, Shl) => pick(Op::IShlImm, Op::LShlImm),
        (_, Shr) => pick(Op::IShrImm, Op::LShrImm),
        (_, Ushr) => pick(Op::IUshrImm, Op::LUshrImm),
        (_, And) => pick(Op::IAndImm, Op::LAndImm),
        (_, Or) => pick(Op::IOrImm, Op::LOrImm),
        (_, Xor) => pick(Op::IXorImm, Op::LXorImm),
    };
    Some((op, value))
}

/// The result of an operation on two `int` constants, which inlining often leaves.
fn fold(op: BinaryOp, kind: Kind, left: i64, right: i64) -> Option<i32> {
    let (left, right) = (left as i32, right as i32);
    match op {
        _ if kind != Kind::Int => None,
        BinaryOp::Add => Some(left.wrapping_add(right)),
        BinaryOp::Sub => Some(left.wrapping_sub(right)),
        BinaryOp::Mul => Some(left.wrapping_mul(right)),
        BinaryOp::Div => left.checked_div(right),
        BinaryOp::Rem => left.checked_rem(right),
        BinaryOp::Shl => Some(left.wrapping_shl(right as u32)),
        BinaryOp::Shr => Some(left.wrapping_shr(right as u32)),
        BinaryOp::Ushr => Some((left as u32).wrapping_shr(right as u32) as i32),
        BinaryOp::And => Some(left & right),
        BinaryOp::Or => Some(left | right),
        BinaryOp::Xor => Some(left ^ right),
    }
}

/// The conversion that narrows an `int` to a type, if the type is narrower.
pub(super) fn narrowing(to: FieldType<'_>) -> Option<Op> {
    match to {
        FieldType::Boolean => Some(Op::ReturnBool),
        FieldType::Byte => Some(Op::I2B),
        FieldType::Char => Some(Op::I2C),
        FieldType::Short => Some(Op::I2S),
        _ => None,
    }
}

impl Translator<'_> {
    /// Applies a [`narrowing`], unless the value is known to be that narrow.
    pub(super) fn narrow(&mut self, conversion: Op) {
        let (min, max) = range_of(conversion);
        match self.stack.last() {
            Some(&Entry::Constant(value)) if (min.into()..=max.into()).contains(&value) => {}
            Some(&Entry::Stack(register)) if self.out.is_narrowed(register, conversion) => {}
            _ if conversion == Op::ReturnBool => {
                let value = self.pop_register(Kind::Int);
                self.produce(Op::IAndImm, Kind::Int, &[value], &[1]);
            }
            _ => self.unary(conversion, Kind::Int, Kind::Int),
        }
    }

    /// The same, unless the next instruction is a store that drops those bits anyway.
    pub(super) fn narrow_before(&mut self, conversion: Op, cursor: &Instructions<'_>) {
        let stored = match cursor.clone().next() {
            Some(Ok((_, Instruction::ArrayStore(ArrayKind::Byte)))) => Some(Op::I2B),
            Some(Ok((_, Instruction::ArrayStore(ArrayKind::Char)))) => Some(Op::I2C),
            Some(Ok((_, Instruction::ArrayStore(ArrayKind::Short)))) => Some(Op::I2S),
            Some(Ok((_, Instruction::PutField(index)))) => self.field_type(index).ok().and_then(narrowing),
            _ => None,
        };
        if stored != Some(conversion) || self.style.is_stepwise() {
            self.narrow(conversion);
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, kind: Kind) {
        let right = self.pop(if op.is_shift() { Kind::Int } else { kind });
        let left = self.pop(kind);
        if let Some(value) = left.constant().zip(right.constant()).and_then(|(left, right)| fold(op, kind, left, right))
        {
            return self.push_constant(kind, value.into());
        }
        let commutes = matches!(op, BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor);
        let (left, right) = if commutes && left.constant().is_some() { (right, left) } else { (left, right) };
        let left = self.register(left);
        match right.constant().and_then(|value| with_constant(op, kind, value)) {
            Some((op, value)) if op.format().words.is_empty() => self.produce(op, kind, &[left, value as u16], &[]),
            Some((op, value)) => self.produce(op, kind, &[left], &halves(value)[..kind.slots().into()]),
            None => {
                let right = self.register(right);
                self.produce(with_registers(op, kind), kind, &[left, right], &[]);
            }
        }
    }

    pub(super) fn unary(&mut self, op: Op, from: Kind, to: Kind) {
        let input = self.pop_register(from);
        self.produce(op, to, &[input], &[]);
    }

    pub(super) fn negate(&mut self, kind: Kind) {
        self.unary([Op::INeg, Op::LNeg, Op::FNeg, Op::DNeg][kind as usize], kind, kind);
    }

    pub(super) fn convert(&mut self, from: Kind, to: Kind) {
        use Kind::*;
        let op = match (from, to) {
            (Long, Int) => {
                // An `int` is read from the low half of its register, so the value can stay where it is.
                let entry = match self.pop(Long).entry {
                    Entry::Constant(value) => Entry::Constant((value as i32).into()),
                    entry => entry,
                };
                return self.push(Int, entry);
            }
            (Int, Long) => Op::I2L,
            (Int, Float) => Op::I2F,
            (Int, _) => Op::I2D,
            (Long, Float) => Op::L2F,
            (Long, _) => Op::L2D,
            (Float, Int) => Op::F2I,
            (Float, Long) => Op::F2L,
            (Float, _) => Op::F2D,
            (_, Int) => Op::D2I,
            (_, Long) => Op::D2L,
            _ => Op::D2F,
        };
        self.unary(op, from, to);
    }
}
