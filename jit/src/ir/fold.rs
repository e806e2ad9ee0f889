//! Constant folding and algebra, for whoever adds pure nodes to a graph.

use runtime::prelude::Kind;

use super::{Binary, Compare, Graph, Op, Target, Ty, Unary, Value};

/// A place to which pure nodes are added. The provided methods give a simpler value where there is one.
pub trait Emit {
    fn graph(&mut self) -> &mut Graph;

    /// Adds the node as it is, or finds an equal one that is available here.
    fn intern(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value;

    /// Any pure operation.
    fn pure(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let graph = self.graph();
        let simpler = match (op, args) {
            (Op::Binary(op), &[a, b]) => return self.binary(op, a, b),
            (Op::Unary(op), &[a]) => return self.unary(op, ty, a),
            (Op::Compare(op), &[a, b]) => return self.compare(op, a, b),
            (Op::Select, &[_, a, b]) if a == b => Some(a),
            (Op::Select, &[test, a, b]) => graph.as_constant(test).map(|test| if test != 0 { a } else { b }),
            (Op::ClassOf, &[object]) => graph[object].facts.exact_class().map(|class| graph.class(class)),
            (Op::ClassOrVoid, &[object]) if graph[object].facts.non_null => return self.pure(Op::ClassOf, ty, args),
            (Op::Length, &[array]) => matches!(graph[array].op, Op::NewArray(..)).then(|| graph[array].args[0]),
            (Op::IsSubtype, &[class, of]) => match (graph.as_class(class), graph.as_class(of)) {
                (Some(class), Some(of)) => Some(graph.int(class.is_subtype_of(of).into())),
                (_, Some(of)) if of.superclass().is_none() && !of.is_interface() && !of.is_primitive() => {
                    matches!(graph[class].op, Op::ClassOf).then(|| graph.int(1))
                }
                _ => (class == of).then(|| graph.int(1)),
            },
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(op, ty, args))
    }

    fn binary(&mut self, op: Binary, mut a: Value, mut b: Value) -> Value {
        let graph = self.graph();
        let ty = graph[a].ty;
        if op.is_commutative() && graph.as_constant(a).is_some() {
            std::mem::swap(&mut a, &mut b);
        }
        let simpler = match (graph.as_constant(a), graph.as_constant(b)) {
            (Some(x), Some(y)) => evaluate(op, ty, x, y).map(|bits| graph.constant(ty, bits)),
            _ if ty.is_float() => None,
            (_, Some(y)) => with_constant(self, op, ty, a, y),
            _ if a == b && matches!(op, Binary::Sub | Binary::Xor) => Some(graph.constant(ty, 0)),
            _ if a == b && matches!(op, Binary::And | Binary::Or | Binary::Min | Binary::Max) => Some(a),
            _ if matches!(op, Binary::Or | Binary::Xor) => {
                rotation(self, ty, a, b).or_else(|| rotation(self, ty, b, a))
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| self.intern(Op::Binary(op), ty, &[a, b]))
    }

    /// `binary`, with a constant on the right.
    fn binary_with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let graph = self.graph();
        let is_shift = matches!(op, Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft);
        let b = graph.constant(if is_shift { Ty::Int } else { graph[a].ty }, b);
        self.binary(op, a, b)
    }

    fn unary(&mut self, op: Unary, ty: Ty, a: Value) -> Value {
        let graph = self.graph();
        let (from, inner) = (graph[a].ty, graph[a].op);
        if let Some(bits) = graph.as_constant(a).and_then(|x| evaluate_unary(op, from, ty, x)) {
            return graph.constant(ty, bits);
        }
        let fits = |low: i64, high: i64| {
            let (min, max) = graph.range(a);
            low <= min && max <= high
        };
        match op {
            Unary::Convert if from == ty => a,
            Unary::ToByte if fits(-0x80, 0x7f) => a,
            Unary::ToChar if fits(0, 0xffff) => a,
            Unary::ToShort if fits(-0x8000, 0x7fff) => a,
            Unary::Bits if inner == Op::Unary(op) => graph[a].args[0],
            Unary::Convert
                if (from, ty, inner) == (Ty::Long, Ty::Int, Op::Unary(op)) && graph[graph[a].args[0]].ty == Ty::Int =>
            {
                graph[a].args[0]
            }
            _ => self.intern(Op::Unary(op), ty, &[a]),
        }
    }

    fn compare(&mut self, op: Compare, mut a: Value, mut b: Value) -> Value {
        let graph = self.graph();
        if op == Compare::Eq && (graph[a].op.floats(), a) > (graph[b].op.floats(), b) {
            std::mem::swap(&mut a, &mut b);
        }
        match graph.decide(op, a, b) {
            Some(answer) => graph.int(answer.into()),
            None => self.intern(Op::Compare(op), Ty::Int, &[a, b]),
        }
    }
}

impl Graph {
    /// The least and greatest values of an integer, judging by its own node.
    pub fn range(&self, value: Value) -> (i64, i64) {
        let node = &self[value];
        let all = if node.ty == Ty::Int { (i32::MIN.into(), i32::MAX.into()) } else { (i64::MIN, i64::MAX) };
        let right = node.args.get(1).and_then(|&right| self.as_constant(right));
        let of_kind = |kind| match kind {
            Kind::Boolean => (0, 1),
            Kind::Byte => (-0x80, 0x7f),
            Kind::Char => (0, 0xffff),
            Kind::Short => (-0x8000, 0x7fff),
            _ => all,
        };
        match (node.op, right) {
            (Op::Const(bits), _) => (bits, bits),
            (Op::Compare(_) | Op::IsSubtype, _) => (0, 1),
            (Op::Binary(Binary::Xor), Some(1)) if matches!(self[node.args[0]].op, Op::Compare(_)) => (0, 1),
            (Op::Length, _) => (0, all.1),
            // A loop's phi has only one argument while its body is being built.
            (Op::Phi, Some(first)) => (node.args.iter())
                .try_fold((first, first), |(min, max), &arg| self.as_constant(arg).map(|x| (min.min(x), max.max(x))))
                .unwrap_or(all),
            (Op::Call(Target::Method(method) | Target::Interface(method), _), _) => of_kind(method.return_kind()),
            (Op::Load(access), _) => of_kind(access.kind),
            (Op::Unary(Unary::ToByte), _) => of_kind(Kind::Byte),
            (Op::Unary(Unary::ToChar), _) => of_kind(Kind::Char),
            (Op::Unary(Unary::ToShort), _) => of_kind(Kind::Short),
            (Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount), _) => (0, 64),
            (Op::Unary(Unary::Convert), _) if self[node.args[0]].ty == Ty::Int => self.range(node.args[0]),
            (Op::Binary(Binary::And), Some(mask @ 0..)) => (0, mask),
            (Op::Binary(Binary::Ushr), Some(by @ 1..32)) => (0, all.1 >> (by - 1)),
            _ => all,
        }
    }

    fn decide(&self, op: Compare, a: Value, b: Value) -> Option<bool> {
        let ty = self[a].ty;
        if ty.is_float() {
            let (x, y) = (real(ty, self.as_constant(a)?), real(ty, self.as_constant(b)?));
            return Some(match op {
                Compare::Eq => x == y,
                Compare::Le => x <= y,
                _ => x < y,
            });
        }
        if a == b {
            return Some(op == Compare::Eq);
        }
        if ty == Ty::Ref {
            let differs = |a: Value, b: Value| {
                let is_new = |value: Value| matches!(self[value].op, Op::New(..) | Op::NewArray(..));
                (self[a].facts.non_null && self.as_constant(b).is_some())
                    || (is_new(a) && (is_new(b) || self[b].op.floats()))
            };
            return (self[a].op.floats() && self[b].op.floats() || differs(a, b) || differs(b, a)).then_some(false);
        }
        let ((a_min, a_max), (b_min, b_max)) = (self.range(a), self.range(b));
        match op {
            Compare::Eq => (a_max < b_min || b_max < a_min).then_some(false),
            Compare::Below if a_min < 0 || b_min < 0 => {
                (a_min == a_max && b_min == b_max).then_some((a_min as u64) < b_min as u64)
            }
            _ if a_max < b_min => Some(true),
            _ => (a_min >= b_max).then_some(false),
        }
    }
}

fn width(ty: Ty) -> i64 {
    if ty == Ty::Long { 64 } else { 32 }
}

fn real(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn real_bits(ty: Ty, value: f64) -> i64 {
    if ty == Ty::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

/// The result is right in the low bits of its type.
fn evaluate(op: Binary, ty: Ty, x: i64, y: i64) -> Option<i64> {
    if ty.is_float() {
        // A double is so much wider than a float that rounding twice gives the same result for these four.
        let (x, y) = (real(ty, x), real(ty, y));
        let result = match op {
            Binary::Add => x + y,
            Binary::Sub => x - y,
            Binary::Mul => x * y,
            Binary::Div => x / y,
            _ => return None,
        };
        return (!result.is_nan()).then(|| real_bits(ty, result));
    }
    let distance = (y & (width(ty) - 1)) as u32;
    Some(match op {
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div | Binary::Rem if y == 0 => return None,
        Binary::Div => x.wrapping_div(y),
        Binary::Rem => x.wrapping_rem(y),
        Binary::Shl => x << distance,
        Binary::Shr => x >> distance,
        Binary::Ushr if ty == Ty::Int => (x as u32 >> distance).into(),
        Binary::Ushr => (x as u64 >> distance) as i64,
        Binary::RotateLeft if ty == Ty::Int => (x as u32).rotate_left(distance).into(),
        Binary::RotateLeft => x.rotate_left(distance),
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::MulHigh | Binary::UnsignedMulHigh => return None,
    })
}

fn evaluate_unary(op: Unary, from: Ty, to: Ty, x: i64) -> Option<i64> {
    let unsigned = if from == Ty::Int { u64::from(x as u32) } else { x as u64 };
    Some(match (op, from.is_float()) {
        (Unary::Bits, _) => x,
        (Unary::Neg, false) => x.wrapping_neg(),
        (Unary::Abs, false) => x.wrapping_abs(),
        (Unary::ToByte, _) => (x as i8).into(),
        (Unary::ToChar, _) => (x as u16).into(),
        (Unary::ToShort, _) => (x as i16).into(),
        (Unary::BitCount, _) => unsigned.count_ones().into(),
        (Unary::LeadingZeros, _) => i64::from(unsigned.leading_zeros()) - (64 - width(from)),
        (Unary::TrailingZeros, _) => i64::from(unsigned.trailing_zeros()).min(width(from)),
        (Unary::Convert, false) => match to {
            Ty::Float => (x as f32).to_bits().into(),
            Ty::Double => (x as f64).to_bits() as i64,
            _ => x,
        },
        (Unary::Convert, true) => match to {
            Ty::Int => (real(from, x) as i32).into(),
            Ty::Long => real(from, x) as i64,
            _ => real_bits(to, real(from, x)),
        },
        _ => return None,
    })
}

/// Simplifies the integer operation `a op y`.
fn with_constant<E: Emit + ?Sized>(emit: &mut E, op: Binary, ty: Ty, a: Value, y: i64) -> Option<Value> {
    use Binary::*;
    let graph = emit.graph();
    let (min, max) = graph.range(a);
    let power = (y > 0 && y & (y - 1) == 0).then(|| i64::from(y.trailing_zeros()));
    let inner = (graph[a].op == Op::Binary(op)).then(|| graph.as_constant(graph[a].args[1])).flatten();
    Some(match (op, y, power) {
        (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0, _) | (Mul | Div, 1, _) | (And, -1, _) => a,
        (Mul | And, 0, _) | (Rem, 1 | -1, _) => graph.constant(ty, 0),
        (Mul | Div, -1, _) => emit.unary(Unary::Neg, ty, a),
        (Shl | Shr | Ushr | RotateLeft, ..) if y & (width(ty) - 1) != y => emit.binary_with(op, a, y & (width(ty) - 1)),
        (Sub, ..) => emit.binary_with(Add, a, y.wrapping_neg()),
        (Add | Mul | And | Or | Xor, ..) if inner.is_some() => {
            let a = graph[a].args[0];
            emit.binary_with(op, a, evaluate(op, ty, inner?, y)?)
        }
        (And, 0.., _) if y & y.wrapping_add(1) == 0 && min >= 0 && max <= y => a,
        (Mul, _, Some(power)) => emit.binary_with(Shl, a, power),
        (Div, _, Some(power)) if min >= 0 => emit.binary_with(Shr, a, power),
        (Rem, _, Some(_)) if min >= 0 => emit.binary_with(And, a, y - 1),
        _ => return None,
    })
}

/// Recognises the halves `x << n` and `x >>> -n` of a rotation.
fn rotation<E: Emit + ?Sized>(emit: &mut E, ty: Ty, left: Value, right: Value) -> Option<Value> {
    let graph = emit.graph();
    if graph[left].op != Op::Binary(Binary::Shl) || graph[right].op != Op::Binary(Binary::Ushr) {
        return None;
    }
    let (&[x, up], &[y, down]) = (&graph[left].args[..], &graph[right].args[..]) else { return None };
    let total = graph.as_constant(up)? + graph.as_constant(down)?;
    (x == y && total == width(ty)).then(|| emit.binary(Binary::RotateLeft, x, up))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integer_arithmetic_is_javas() {
        let int = |op, x: i32, y: i32| evaluate(op, Ty::Int, x.into(), y.into()).map(|bits| bits as i32);
        assert_eq!(int(Binary::Div, i32::MIN, -1), Some(i32::MIN));
        assert_eq!(int(Binary::Rem, -7, 2), Some(-1));
        assert_eq!(int(Binary::Div, 1, 0), None);
        assert_eq!(int(Binary::Ushr, -1, 33), Some(i32::MAX));
        assert_eq!(int(Binary::RotateLeft, i32::MIN, 1), Some(1));
        assert_eq!(evaluate(Binary::Div, Ty::Long, i64::MIN, -1), Some(i64::MIN));
    }

    #[test]
    fn conversions_saturate() {
        let convert = |to, x: f64| evaluate_unary(Unary::Convert, Ty::Double, to, x.to_bits() as i64);
        assert_eq!(convert(Ty::Int, 1e20), Some(i32::MAX.into()));
        assert_eq!(convert(Ty::Long, f64::NAN), Some(0));
        assert_eq!(evaluate_unary(Unary::LeadingZeros, Ty::Int, Ty::Int, -1), Some(0));
        assert_eq!(evaluate_unary(Unary::TrailingZeros, Ty::Int, Ty::Int, 0), Some(32));
    }
}
