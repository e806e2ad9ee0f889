//! Translates blocks and what ends them: branches, switches, subroutines, returns and throws.

use std::cmp::Reverse;

use classfile::bytecode::{Condition, Instructions, Kind, Switch};
use classfile::{Bci, FieldType, Instruction};

use super::arithmetic::narrowing;
use super::emit::halves;
use super::stack::{Entry, Operand};
use super::{Flow, Position, Result, Style, Translator, WARM_COUNT, inline, scan};
use crate::isa::Op;

/// A word that must become the distance from an instruction to a block.
pub(super) struct Jump {
    word: u32,
    instruction: u32,
    pub target: Bci,
}

impl Jump {
    pub fn to(self, target: Bci) -> Jump {
        Jump { target, ..self }
    }
}

/// What a conditional branch compares.
#[derive(Clone, Copy)]
pub(super) enum Test {
    Integers(Kind, Operand, Operand),
    /// The flag says whether NaN compares as greater.
    Floats(Kind, bool, Operand, Operand),
    References(Operand, Operand),
    Null(Operand),
}

impl Test {
    pub fn with_zero(value: Operand) -> Test {
        Test::Integers(Kind::Int, value, Operand { entry: Entry::Constant(0), ..value })
    }
}

/// The condition that holds when the operands are swapped.
fn mirrored(condition: Condition) -> Condition {
    use Condition::*;
    [Eq, Ne, Gt, Le, Lt, Ge][condition as usize]
}

impl<'a> Translator<'a> {
    pub(super) fn begin_block(&mut self, start: Bci) {
        if self.pending_jump != Some(start) {
            self.emit_pending_jump();
        }
        self.pending_jump = None;
        let label = &mut self.labels[usize::from(start)];
        label.offset = self.out.offset();
        let label = *label;
        if label.starts_block() {
            self.out.join();
        }
        self.out.bci = start;
        self.stack.clear();
        for depth in 0..label.depth {
            self.stack.push(Entry::Stack(self.home(depth.into())));
        }
        if self.has_handlers {
            self.out.record_site();
            while let Some(index) = self.unreached_handlers.iter().position(|handler| handler.covers(start)) {
                let handler = self.unreached_handlers.swap_remove(index);
                self.reach(handler.handler, 1);
            }
        }
        let is_entered = label.starts_loop() && (self.style.is_profiling() || self.knowledge.is_some());
        if is_entered || label.starts_handler() || self.style == Style::Resumable {
            self.entries.push(Position { offset: label.offset, bci: start });
        }
        match self.style {
            Style::Tracing => self.out.emit(Op::Trace, &[], &[]),
            _ if !is_entered => {}
            Style::Profiling => self.out.emit(Op::Loop, &[label.depth], &[]),
            Style::Resumable => self.out.emit(Op::Rejoin, &[label.depth], &[]),
            Style::Fast if self.counts_down(Some(start)) => self.out.emit(Op::WarmLoop, &[], &[WARM_COUNT]),
            Style::Fast => {}
        }
    }

    pub(super) fn reach(&mut self, target: Bci, depth: usize) {
        if self.is_exit(target) {
            return;
        }
        let label = &mut self.labels[usize::from(target)];
        if label.reach(depth as u16) {
            self.ready.push(Reverse(target));
        }
        self.stack_fault |= usize::from(label.depth) != depth;
    }

    /// Ends the block by going to another.
    pub(super) fn jump(&mut self, target: Bci) {
        self.settle_all();
        self.reach(target, self.stack.len());
        self.pending_jump = Some(target);
    }

    pub(super) fn emit_pending_jump(&mut self) {
        if let Some(target) = self.pending_jump.take() {
            self.emit_jump(Op::Goto, &[], &[0], target);
        }
    }

    /// Emits an instruction whose first word is a target.
    fn emit_jump(&mut self, op: Op, operands: &[u16], words: &[u32], target: Bci) {
        let instruction = self.out.offset();
        self.out.emit(op, operands, words);
        self.jumps.push(Jump { word: instruction + op.format().head() as u32, instruction, target });
    }

    pub(super) fn resolve_jumps(&mut self) {
        for jump in &self.jumps {
            let distance = self.labels[usize::from(jump.target)].offset.wrapping_sub(jump.instruction);
            self.out.patch(jump.word, distance.wrapping_mul(4));
        }
    }

    pub(super) fn goto(&mut self, target: Bci) -> Result<Flow> {
        let bytes = self.source.code.bytes;
        let mut cursor = Instructions::new(bytes);
        cursor.seek(target);
        let is_plain_loop = self.style == Style::Fast && target <= self.out.bci && !self.counts_down(Some(target));
        if is_plain_loop && scan::loop_body(bytes, target).is_some() {
            // The original is translated too, since that is what makes its exception handlers reachable.
            self.reach(target, self.stack.len());
            self.inverting = true;
            self.translate_from(&mut cursor)?;
            self.inverting = false;
        } else {
            self.continue_at(target);
        }
        Ok(Flow::Ends)
    }

    /// Ends the block by going to another or, if that only returns, by returning.
    pub(super) fn continue_at(&mut self, target: Bci) {
        match classfile::bytecode::decode(self.source.code.bytes, target) {
            Ok((Instruction::Return(kind), _)) if !self.style.is_stepwise() && !self.registers.has_lock => {
                self.return_value(kind);
            }
            _ => self.jump(target),
        }
    }

    pub(super) fn conditional(&mut self, instruction: Instruction<'_>, next: Bci) -> Flow {
        use {Condition::*, Instruction::*};
        let right = self.pop(Kind::Int);
        let (test, condition, target) = match instruction {
            If(condition, target) => (Test::with_zero(right), condition, target),
            IfIcmp(condition, target) => (Test::Integers(Kind::Int, self.pop(Kind::Int), right), condition, target),
            IfAcmpEq(target) => (Test::References(self.pop(Kind::Reference), right), Eq, target),
            IfAcmpNe(target) => (Test::References(self.pop(Kind::Reference), right), Ne, target),
            IfNull(target) => (Test::Null(right), Eq, target),
            IfNonNull(target) => (Test::Null(right), Ne, target),
            _ => unreachable!("not a conditional branch"),
        };
        self.branch(test, condition, target, next)
    }

    /// Translates `lcmp` or one of its kin, together with the branch that nearly always follows it.
    pub(super) fn three_way(&mut self, op: Op, kind: Kind, cursor: &mut Instructions<'a>) -> Flow {
        let right = self.pop(kind);
        let left = self.pop(kind);
        let mut ahead = cursor.clone();
        if let Some(Ok((bci, Instruction::If(condition, target)))) = ahead.next()
            && !self.labels[usize::from(bci)].starts_block()
        {
            *cursor = ahead;
            self.out.bci = bci;
            let test = match op {
                Op::LCmp => Test::Integers(kind, left, right),
                _ => Test::Floats(kind, matches!(op, Op::FCmpG | Op::DCmpG), left, right),
            };
            return self.branch(test, condition, target, Instructions::position(cursor));
        }
        let inputs = [self.register(left), self.register(right)];
        self.produce(op, Kind::Int, &inputs, &[]);
        Flow::Continues
    }

    fn branch(&mut self, test: Test, condition: Condition, target: Bci, next: Bci) -> Flow {
        if let (Test::Integers(_, left, right), Style::Fast) = (test, self.style)
            && let Some((left, right)) = left.constant().zip(right.constant())
        {
            let is_taken = inline::holds(condition, left.cmp(&right) as i64);
            if !is_taken && !self.inverting {
                return Flow::Continues;
            }
            self.jump(if is_taken { target } else { next });
            return Flow::Ends;
        }
        let target = self.constant_exit(target).unwrap_or(target);
        if let Some(exit) = self.constant_exit(next) {
            self.branch_to_exits(test, condition, target, exit);
            return Flow::Ends;
        }
        if self.inverting {
            self.emit_branch(test, condition.negate(), next);
            self.jump(target);
            return Flow::Ends;
        }
        self.emit_branch(test, condition, target);
        Flow::Continues
    }

    pub(super) fn emit_branch(&mut self, test: Test, condition: Condition, target: Bci) {
        use {Condition::*, Op::*};
        self.settle_all();
        self.reach(target, self.stack.len());
        let (op, left, right) = match test {
            Test::Null(value) => {
                let value = self.register(value);
                return self.emit_jump(if condition == Eq { IfNull } else { IfNotNull }, &[value], &[0], target);
            }
            Test::References(left, right) => (if condition == Eq { IfSame } else { IfNotSame }, left, right),
            Test::Integers(kind, left, right) => {
                let swap = match (left.constant(), right.constant()) {
                    (_, Some(_)) => false,
                    (Some(_), None) => true,
                    (None, None) => matches!(condition, Gt | Ge),
                };
                let (condition, left, right) =
                    if swap { (mirrored(condition), right, left) } else { (condition, left, right) };
                if let Some(value) = right.constant() {
                    let row = match kind {
                        Kind::Int => [IfIEqImm, IfINeImm, IfILtImm, IfIGeImm, IfIGtImm, IfILeImm],
                        _ => [IfLEqImm, IfLNeImm, IfLLtImm, IfLGeImm, IfLGtImm, IfLLeImm],
                    };
                    let (left, [low, high]) = (self.register(left), halves(value));
                    let words = &[0, low, high][..=kind.slots().into()];
                    return self.emit_jump(row[condition as usize], &[left], words, target);
                }
                let row = if kind == Kind::Int { [IfIEq, IfINe, IfILt, IfILe] } else { [IfLEq, IfLNe, IfLLt, IfLLe] };
                (row[(condition as usize).min(3)], left, right)
            }
            Test::Floats(kind, nan_is_greater, left, right) => {
                // Where NaN is less, the operands the other way round make it greater.
                let (condition, left, right) =
                    if nan_is_greater { (condition, left, right) } else { (mirrored(condition), right, left) };
                let row = match kind {
                    Kind::Float => [IfFEq, IfFNe, IfFLt, UnlessFLt, UnlessFLe, IfFLe],
                    _ => [IfDEq, IfDNe, IfDLt, UnlessDLt, UnlessDLe, IfDLe],
                };
                (row[condition as usize], left, right)
            }
        };
        let operands = [self.register(left), self.register(right)];
        self.emit_jump(op, &operands, &[0], target);
    }

    pub(super) fn switch(&mut self, switch: Switch<'_>) -> Flow {
        let key = self.pop(Kind::Int);
        self.settle_all();
        let key = self.register(key);
        let instruction = self.out.offset();
        self.out.emit(if switch.is_table() { Op::TableSwitch } else { Op::LookupSwitch }, &[key], &[]);
        self.out.append(switch.len() as u32);
        let keys = if switch.is_table() { 1 } else { switch.len() };
        switch.cases().take(keys).for_each(|(key, _)| self.out.append(key as u32));
        for target in switch.cases().map(|(_, target)| target).chain([switch.default()]) {
            self.reach(target, self.stack.len());
            self.jumps.push(Jump { word: self.out.offset(), instruction, target });
            self.out.append(0);
        }
        if self.style.is_profiling() {
            (0..=switch.len()).for_each(|_| self.out.append(0));
        }
        Flow::Ends
    }

    /// A subroutine returns to the instruction after the `jsr`, with whatever stack its `ret` has, if it has one.
    pub(super) fn jsr(&mut self, target: Bci, next: Bci) -> Flow {
        self.settle_all();
        self.reach(target, self.stack.len() + 1);
        self.emit_jump(Op::Jsr, &[self.top().0], &[0], target);
        if let Some(depth) = self.subroutines.stack_after(target).map(<[_]>::len) {
            self.reach(next, depth);
            self.pending_jump = Some(next);
        }
        Flow::Ends
    }

    pub(super) fn ret(&mut self, local: u16) -> Flow {
        self.settle_all();
        match self.subroutines.left_at(self.out.bci) {
            Some(entry) => self.emit_jump(Op::Ret, &[self.locals.register(Kind::Reference, local).0], &[0], entry),
            None => self.out.emit(Op::Invalid, &[], &[]),
        }
        Flow::Ends
    }

    pub(super) fn return_value(&mut self, kind: Option<Kind>) -> Flow {
        // JVMS 6.5 (ireturn): the value is narrowed to the method's return type.
        let fits = matches!(self.stack.last(), Some(Entry::Constant(0 | 1)));
        if let Some(conversion) = self.returns.and_then(narrowing)
            && (conversion != Op::ReturnBool || self.caller.is_some())
        {
            self.narrow(conversion);
        }
        let value = kind.map(|kind| self.pop(kind));
        self.discard(self.stack.len());
        if self.caller.is_some() {
            self.leave(value, self.ready.is_empty());
            return Flow::Ends;
        }
        if let Some(lock) = self.registers.lock() {
            self.out.emit(Op::Unlock, &[lock.0], &[]);
        }
        let Some(value) = value else {
            self.out.emit(Op::ReturnVoid, &[], &[]);
            return Flow::Ends;
        };
        let op = match self.returns {
            Some(FieldType::Boolean) if !fits => Op::ReturnBool,
            _ if kind == Some(Kind::Reference) => Op::ReturnObject,
            _ => Op::Return,
        };
        match value.constant().and_then(|value| i32::try_from(value).ok()) {
            Some(value) if op != Op::ReturnBool => self.out.emit(Op::ReturnImm, &[], &[value as u32]),
            _ => {
                let value = self.register(value);
                self.out.emit(op, &[value], &[]);
            }
        }
        Flow::Ends
    }

    pub(super) fn throw(&mut self) -> Flow {
        let exception = self.pop_register(Kind::Reference);
        self.discard(self.stack.len());
        self.out.emit(Op::Throw, &[exception], &[]);
        Flow::Ends
    }
}
