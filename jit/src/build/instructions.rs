//! What each instruction does to a path.

use classfile::bytecode::{BinaryOp, Condition as Relation, Instruction, Kind as StackKind};
use runtime::prelude::{Constant, Invoke, Kind};

use super::knowledge::Condition;
use super::{Builder, MALFORMED, Step, Stop};
use crate::ir::{Binary, Compare, Emit, Op, Reason, Routine, Ty, Unary, Value};

/// The operands of the latest `lcmp`, `fcmpl` or the like, for the branch that nearly always follows it.
#[derive(Clone, Copy)]
pub struct Comparison {
    result: Value,
    operands: [Value; 2],
    nan_is_greater: bool,
}

impl Builder<'_, '_> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'_>) -> Step {
        use Instruction::*;
        let result = match instruction {
            Nop => Value::NONE,
            AconstNull => self.graph.null(),
            Iconst(value) => self.graph.int(value),
            Lconst(value) => self.graph.long(value),
            Fconst(value) => self.graph.constant(Ty::Float, value.to_bits().into()),
            Dconst(value) => self.graph.constant(Ty::Double, value.to_bits() as i64),
            Ldc(index) | Ldc2(index) => self.load_constant(index.0)?,
            Load(kind, local) => self.local(local, kind.into())?,
            Store(kind, local) => {
                let value = self.pop(kind.into())?;
                return self.set_local(local, value);
            }
            Iinc(local, delta) => {
                let old = self.local(local, Ty::Int)?;
                let new = self.binary_with(crate::ir::Binary::Add, old, delta.into());
                return self.set_local(local, new);
            }
            ArrayLoad(kind) => self.array_load(kind)?,
            ArrayStore(kind) => return self.array_store(kind),
            Pop => return self.shuffle(1, &[]),
            Pop2 => return self.shuffle(2, &[]),
            Dup => return self.shuffle(1, &[0, 0]),
            DupX1 => return self.shuffle(2, &[1, 0, 1]),
            DupX2 => return self.shuffle(3, &[2, 0, 1, 2]),
            Dup2 => return self.shuffle(2, &[0, 1, 0, 1]),
            Dup2X1 => return self.shuffle(3, &[1, 2, 0, 1, 2]),
            Dup2X2 => return self.shuffle(4, &[2, 3, 0, 1, 2, 3]),
            Swap => return self.shuffle(2, &[1, 0]),
            Binary(op, kind) => self.arithmetic(op, kind.into())?,
            Neg(kind) => self.pop_unary(Unary::Neg, kind.into(), kind.into())?,
            Convert(from, to) => self.pop_unary(Unary::Convert, from.into(), to.into())?,
            I2b => self.pop_unary(Unary::ToByte, Ty::Int, Ty::Int)?,
            I2c => self.pop_unary(Unary::ToChar, Ty::Int, Ty::Int)?,
            I2s => self.pop_unary(Unary::ToShort, Ty::Int, Ty::Int)?,
            Lcmp => self.three_way(Ty::Long, true)?,
            Fcmpl | Fcmpg => self.three_way(Ty::Float, instruction == Fcmpg)?,
            Dcmpl | Dcmpg => self.three_way(Ty::Double, instruction == Dcmpg)?,
            If(relation, target) => {
                let (value, zero) = (self.pop(Ty::Int)?, self.graph.int(0));
                let condition = match self.comparison.take().filter(|comparison| comparison.result == value) {
                    Some(comparison) => self.relate(relation, comparison.operands, comparison.nan_is_greater),
                    None => self.relate(relation, [value, zero], true),
                };
                return self.branch(condition, target.0);
            }
            IfIcmp(relation, target) => return self.compare_and_branch(relation, Ty::Int, target.0),
            IfAcmpEq(target) => return self.compare_and_branch(Relation::Eq, Ty::Ref, target.0),
            IfAcmpNe(target) => return self.compare_and_branch(Relation::Ne, Ty::Ref, target.0),
            IfNull(target) | IfNonNull(target) => {
                let object = self.pop(Ty::Ref)?;
                let is_null = self.is_null(object);
                return self.branch(if matches!(instruction, IfNull(_)) { is_null } else { !is_null }, target.0);
            }
            Goto(target) => return Err(self.goto(target.0)),
            Jsr(_) | Ret(_) => return Err(MALFORMED),
            Switch(switch) => return self.switch(switch),
            Return(kind) => return self.return_from_method(kind),
            GetStatic(index) => self.get_field(index.0, true)?,
            GetField(index) => self.get_field(index.0, false)?,
            PutStatic(index) => return self.put_field(index.0, true),
            PutField(index) => return self.put_field(index.0, false),
            InvokeVirtual(index) => self.invoke(index.0, Invoke::Virtual)?,
            InvokeSpecial(index) => self.invoke(index.0, Invoke::Special)?,
            InvokeStatic(index) => self.invoke(index.0, Invoke::Static)?,
            InvokeInterface(index, _) => self.invoke(index.0, Invoke::Interface)?,
            InvokeDynamic(_) => self.invoke_dynamic()?,
            New(index) => {
                let class = self.resolved_class(index.0)?;
                self.new_object(class)?
            }
            NewArray(kind) => {
                let length = self.pop(Ty::Int)?;
                self.new_array(self.query.primitive_array(super::memory::element_kind(kind)), length)?
            }
            ANewArray(index) => {
                let class = self.query.class(self.scope.method, index.0).and_then(|class| class.array_class());
                let (class, length) = (self.resolved(class)?, self.pop(Ty::Int)?);
                self.new_array(class, length)?
            }
            MultiANewArray(index, dimensions) => self.new_multi_array(index.0, dimensions)?,
            ArrayLength => {
                let array = self.pop_object()?;
                self.length(array)
            }
            AThrow => {
                let exception = self.pop_object()?;
                return self.raise(exception);
            }
            CheckCast(index) => {
                let object = self.pop(Ty::Ref)?;
                if let Some(class) = self.class_to_test(index.0, object)? {
                    self.check_cast(object, class)?;
                }
                object
            }
            InstanceOf(index) => {
                let object = self.pop(Ty::Ref)?;
                let Some(class) = self.class_to_test(index.0, object)? else {
                    let zero = self.graph.int(0);
                    return self.push(zero);
                };
                // The branch that follows can then leave for the interpreter without the answer.
                self.checkpoint();
                self.speculate_on_operand(object, class)?;
                let is_instance = self.instance_of(object, class);
                self.truth(is_instance)
            }
            MonitorEnter => {
                let (object, at) = (self.pop_object()?, self.position());
                self.effect(Op::MonitorEnter(at), Ty::Void, &[object])
            }
            MonitorExit => {
                let (object, at) = (self.pop(Ty::Ref)?, self.position());
                self.effect(Op::MonitorExit(at), Ty::Void, &[object])
            }
        };
        self.push(result)
    }

    fn load_constant(&mut self, index: u16) -> Step<Value> {
        let constant = self.query.constant(self.scope.method, index);
        Ok(match self.resolved(constant)? {
            Constant::Primitive(kind, bits) => self.graph.constant(kind.into(), bits as i64),
            Constant::Object(root) => self.object_constant(root),
        })
    }

    fn local(&self, local: u16, ty: Ty) -> Step<Value> {
        let value = self.path.slots.get(usize::from(local));
        value.copied().filter(|&value| self.graph[value].ty == ty).ok_or(MALFORMED)
    }

    fn set_local(&mut self, local: u16, value: Value) -> Step {
        *self.path.slots[..self.scope.source.code.locals].get_mut(usize::from(local)).ok_or(MALFORMED)? = value;
        Ok(())
    }

    /// Pops `count` slots, and pushes those that `order` picks, where 0 is the deepest.
    fn shuffle(&mut self, count: usize, order: &[usize]) -> Step {
        let mut popped = [Value::NONE; 4];
        for slot in popped[..count].iter_mut().rev() {
            *slot = self.pop_slot()?;
        }
        order.iter().try_for_each(|&index| self.push_slot(popped[index]))
    }

    /// Pops a reference that must not be null.
    fn pop_object(&mut self) -> Step<Value> {
        let object = self.pop(Ty::Ref)?;
        self.check_null(object).map(|()| object)
    }

    fn pop_unary(&mut self, op: Unary, from: Ty, to: Ty) -> Step<Value> {
        let operand = self.pop(from)?;
        Ok(self.unary(op, to, operand))
    }

    fn arithmetic(&mut self, op: BinaryOp, ty: Ty) -> Step<Value> {
        let right = self.pop(if op.is_shift() { Ty::Int } else { ty })?;
        let left = self.pop(ty)?;
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !ty.is_float() {
            let zero = self.graph.constant(ty, 0);
            let is_zero = self.equal(right, zero);
            self.check(!is_zero, Reason::Zero, Routine::DivisionByZero, &[])?;
        }
        let op = match op {
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::Ushr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        Ok(self.binary(op, left, right))
    }

    fn three_way(&mut self, ty: Ty, nan_is_greater: bool) -> Step<Value> {
        self.checkpoint();
        let (right, left) = (self.pop(ty)?, self.pop(ty)?);
        let operands = [left, right];
        let [greater, less] = [Relation::Gt, Relation::Lt].map(|relation| {
            let condition = self.relate(relation, operands, nan_is_greater);
            self.truth(condition)
        });
        let result = self.binary(Binary::Sub, greater, less);
        let is_own_node = self.graph[result].op == Op::Binary(Binary::Sub);
        self.comparison = is_own_node.then_some(Comparison { result, operands, nan_is_greater });
        Ok(result)
    }

    fn relate(&mut self, relation: Relation, [a, b]: [Value; 2], nan_is_greater: bool) -> Condition {
        let is_float = self.graph[a].ty.is_float();
        match relation {
            Relation::Eq => self.equal(a, b),
            Relation::Lt if !is_float || nan_is_greater => self.compare(Compare::Lt, a, b).into(),
            Relation::Gt if !is_float || !nan_is_greater => self.compare(Compare::Lt, b, a).into(),
            Relation::Lt => !Condition::from(self.compare(Compare::Le, b, a)),
            Relation::Gt => !Condition::from(self.compare(Compare::Le, a, b)),
            Relation::Ne | Relation::Ge | Relation::Le => !self.relate(relation.negate(), [a, b], nan_is_greater),
        }
    }

    fn compare_and_branch(&mut self, relation: Relation, ty: Ty, target: u16) -> Step {
        let (right, left) = (self.pop(ty)?, self.pop(ty)?);
        let condition = self.relate(relation, [left, right], true);
        self.branch(condition, target)
    }

    fn return_from_method(&mut self, kind: Option<StackKind>) -> Step {
        let result = kind.map_or(Ok(Value::NONE), |kind| self.pop(kind.into()))?;
        let result = self.narrow(result, self.scope.method.return_kind());
        self.unlock_method();
        self.path.top = 0;
        let path = self.leave(result);
        self.scope.returns.push(path);
        Err(Stop::Ended)
    }

    /// What a field of this kind holds once `value` is stored in it.
    pub(super) fn narrow(&mut self, value: Value, kind: Kind) -> Value {
        match kind {
            Kind::Boolean => self.binary_with(Binary::And, value, 1),
            Kind::Byte => self.unary(Unary::ToByte, Ty::Int, value),
            Kind::Char => self.unary(Unary::ToChar, Ty::Int, value),
            Kind::Short => self.unary(Unary::ToShort, Ty::Int, value),
            _ => value,
        }
    }
}
