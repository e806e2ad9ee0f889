//! Arithmetic.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};

use super::{Lowered, Lowering, type_of};
use crate::ir::{Binary, Ty, Unary, Value};

/// For a divisor that is no power of two, and operands of `bits` bits: the `multiplier` and `shift` with which
/// `x * multiplier >> shift` is the quotient, rounded down (Granlund and Montgomery, 1994).
fn reciprocal(divisor: u64, bits: u32) -> (u64, u32) {
    let shift = bits + divisor.ilog2();
    (((1_u128 << shift) / u128::from(divisor) + 1) as u64, shift)
}

impl Lowering<'_> {
    pub(super) fn binary(&mut self, value: Value, op: Binary) {
        let node = &self.graph[value];
        let &[left, right] = &node.args[..] else { unreachable!("a binary operation has two operands") };
        if let Some(test) = self.logical_test(op, left, right) {
            self.values[value.index()] = Lowered::Test(test);
            return;
        }
        let (a, b) = (self.get(left), self.get(right));
        let result = match (op, node.ty.is_float()) {
            (Binary::Add, true) => self.cursor.ins().fadd(a, b),
            (Binary::Sub, true) => self.cursor.ins().fsub(a, b),
            (Binary::Mul, true) => self.cursor.ins().fmul(a, b),
            (Binary::Div, true) => self.cursor.ins().fdiv(a, b),
            (Binary::Rem, true) => self.float_remainder(node.ty, a, b),
            (Binary::Min, true) => self.cursor.ins().fmin(a, b),
            (Binary::Max, true) => self.cursor.ins().fmax(a, b),
            (Binary::Add, _) => self.cursor.ins().iadd(a, b),
            (Binary::Sub, _) => self.cursor.ins().isub(a, b),
            (Binary::Mul, _) => self.multiply(a, b, self.graph.as_constant(right)),
            (Binary::Div | Binary::Rem, _) => self.divide(op, [left, right], a, b),
            (Binary::Shl, _) => self.cursor.ins().ishl(a, b),
            (Binary::Shr, _) => self.cursor.ins().sshr(a, b),
            (Binary::Ushr, _) => self.cursor.ins().ushr(a, b),
            (Binary::RotateLeft, _) => self.cursor.ins().rotl(a, b),
            (Binary::And, _) => self.cursor.ins().band(a, b),
            (Binary::Or, _) => self.cursor.ins().bor(a, b),
            (Binary::Xor, _) => self.cursor.ins().bxor(a, b),
            (Binary::Min, _) => self.cursor.ins().smin(a, b),
            (Binary::Max, _) => self.cursor.ins().smax(a, b),
            (Binary::MulHigh, _) => self.cursor.ins().smulhi(a, b),
            (Binary::UnsignedMulHigh, _) => self.cursor.ins().umulhi(a, b),
        };
        self.define(value, result);
    }

    /// A shift and an addition finish sooner than a multiplication.
    fn multiply(&mut self, a: clif::Value, b: clif::Value, factor: Option<i64>) -> clif::Value {
        let power = |number: i64| (number as u64).is_power_of_two().then(|| i64::from(number.trailing_zeros()));
        match factor.filter(|factor| (3..1 << 30).contains(factor)).map(|it| (power(it - 1), power(it + 1))) {
            Some((Some(shift), _)) => {
                let shifted = self.cursor.ins().ishl_imm_u(a, shift);
                self.cursor.ins().iadd(a, shifted)
            }
            Some((_, Some(shift))) => {
                let shifted = self.cursor.ins().ishl_imm_u(a, shift);
                self.cursor.ins().isub(shifted, a)
            }
            _ => self.cursor.ins().imul(a, b),
        }
    }

    fn float_remainder(&mut self, ty: Ty, a: clif::Value, b: clif::Value) -> clif::Value {
        let args = [a, b].map(|it| if ty == Ty::Float { self.cursor.ins().fpromote(types::F64, it) } else { it });
        let result = self.call_function(crate::machine::remainder as *const () as usize, &args, &[types::F64])[0];
        // A remainder is exact, so nothing is rounded here.
        if ty == Ty::Float { self.cursor.ins().fdemote(types::F32, result) } else { result }
    }

    fn divide(&mut self, op: Binary, [left, right]: [Value; 2], a: clif::Value, b: clif::Value) -> clif::Value {
        let ty = type_of(self.graph[left].ty);
        if let Some(divisor) = self.graph.as_constant(right).filter(|divisor| divisor.unsigned_abs() > 1) {
            let mut quotient = self.divide_by(a, ty, divisor.unsigned_abs());
            if divisor < 0 {
                quotient = self.cursor.ins().ineg(quotient);
            }
            if op == Binary::Div {
                return quotient;
            }
            let product = self.cursor.ins().imul(quotient, b);
            return self.cursor.ins().isub(a, product);
        }
        if self.graph.range(left).0 >= 0 && self.graph.range(right).0 >= 0 {
            return if op == Binary::Div { self.cursor.ins().udiv(a, b) } else { self.cursor.ins().urem(a, b) };
        }
        if op == Binary::Rem {
            return self.cursor.ins().srem(a, b);
        }
        // The processor faults where Java has the least integer divided by -1 wrap.
        let (negate, join) = (self.new_block_if(true), self.new_block());
        let is_minus_one = self.cursor.ins().icmp_imm_s(IntCC::Equal, b, -1);
        self.divert_if(is_minus_one, negate);
        let quotient = self.cursor.ins().sdiv(a, b);
        self.goto(join, &[quotient]);
        self.switch_to(negate);
        let negated = self.cursor.ins().ineg(a);
        self.goto(join, &[negated]);
        self.switch_to(join);
        self.add_parameter(join, ty)
    }

    fn divide_by(&mut self, x: clif::Value, ty: clif::Type, divisor: u64) -> clif::Value {
        let sign = self.cursor.ins().sshr_imm_u(x, i64::from(ty.bits() - 1));
        if divisor.is_power_of_two() {
            let bias = self.cursor.ins().ushr_imm_u(sign, i64::from(ty.bits() - divisor.ilog2()));
            let biased = self.cursor.ins().iadd(x, bias);
            return self.cursor.ins().sshr_imm_u(biased, i64::from(divisor.ilog2()));
        }
        let (multiplier, shift) = reciprocal(divisor, ty.bits());
        let multiplier = self.long(multiplier as i64);
        let rounded_down = if ty == types::I32 {
            let wide = self.cursor.ins().sextend(types::I64, x);
            let product = self.cursor.ins().imul(wide, multiplier);
            let shifted = self.cursor.ins().sshr_imm_u(product, i64::from(shift));
            self.cursor.ins().ireduce(ty, shifted)
        } else {
            // The multiplier's top bit is set, so as a signed number it is 2^64 too small.
            let high = self.cursor.ins().smulhi(x, multiplier);
            let high = self.cursor.ins().iadd(high, x);
            self.cursor.ins().sshr_imm_u(high, i64::from(shift - 64))
        };
        self.cursor.ins().isub(rounded_down, sign)
    }

    pub(super) fn unary(&mut self, op: Unary, ty: Ty, operand: Value) -> clif::Value {
        let (from, to, a) = (self.graph[operand].ty, type_of(ty), self.get(operand));
        let ins = self.cursor.ins();
        match op {
            Unary::Neg if ty.is_float() => ins.fneg(a),
            Unary::Neg => ins.ineg(a),
            Unary::Abs if ty.is_float() => ins.fabs(a),
            Unary::Abs => ins.iabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Rint => ins.nearest(a),
            Unary::Convert => match (from, ty) {
                _ if from == ty => a,
                (Ty::Int, Ty::Long) => ins.sextend(to, a),
                (Ty::Long, Ty::Int) => ins.ireduce(to, a),
                (Ty::Float, Ty::Double) => ins.fpromote(to, a),
                (Ty::Double, Ty::Float) => ins.fdemote(to, a),
                (Ty::Int | Ty::Long, _) => ins.fcvt_from_sint(to, a),
                _ => ins.fcvt_to_sint_sat(to, a),
            },
            Unary::Bits => ins.bitcast(to, MemFlagsData::new(), a),
            Unary::ToByte | Unary::ToShort => {
                let low = ins.ireduce(if op == Unary::ToByte { types::I8 } else { types::I16 }, a);
                self.cursor.ins().sextend(to, low)
            }
            Unary::ToChar => ins.band_imm_u(a, 0xffff),
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
            Unary::BitCount => ins.popcnt(a),
            Unary::ReverseBytes => ins.bswap(a),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_give_exact_quotients() {
        for (bits, max) in [(32, i128::from(i32::MAX)), (64, i128::from(i64::MAX))] {
            for divisor in [3, 5, 6, 7, 10, 641, 1_000_000_007, max - 1, max] {
                let (multiplier, shift) = reciprocal(divisor as u64, bits);
                assert_eq!(multiplier >> (bits - 1), 1);
                let multiple = max / divisor * divisor;
                for x in [0, 1, -1, divisor, -divisor, multiple, multiple - 1, -multiple, 1 - multiple, max, -max - 1] {
                    assert_eq!(((x * i128::from(multiplier)) >> shift) + i128::from(x < 0), x / divisor);
                }
            }
        }
    }
}
