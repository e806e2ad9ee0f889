//! A way through the bytecode, and how such ways split and merge.

use super::bytecode::Bytecode;
use super::knowledge::Condition;
use super::memory::Memory;
use super::{Builder, MALFORMED, Step, Stop};
use crate::ir::{Block, Op, State, Terminator, Ty, Value};

#[derive(Clone)]
pub struct Path {
    /// Where its next node goes.
    pub block: Block,
    /// The locals, and then room for the operand stack. Popping leaves the values in place, for the state from before
    /// the current instruction.
    pub slots: Vec<Value>,
    /// How many slots are in use.
    pub top: usize,
    /// A value that is in no slot, but merges like one: what is being returned or thrown.
    pub result: Value,
    pub memory: Memory,
    /// A state since which there has been no side effect.
    pub checkpoint: Option<State>,
}

impl Path {
    pub fn entry(code: &Bytecode) -> Path {
        let slots = vec![Value::NONE; code.locals + code.stack];
        Path { slots, top: code.locals, ..Path::default() }
    }
}

impl Default for Path {
    fn default() -> Path {
        let (memory, result) = (Memory::default(), Value::NONE);
        Path { block: Block::ENTRY, slots: Vec::new(), top: 0, result, memory, checkpoint: None }
    }
}

impl Builder<'_, '_> {
    pub(super) fn push_slot(&mut self, value: Value) -> Step {
        *self.path.slots.get_mut(self.path.top).ok_or(MALFORMED)? = value;
        self.path.top += 1;
        Ok(())
    }

    pub(super) fn pop_slot(&mut self) -> Step<Value> {
        if self.path.top == self.scope.source.code.locals {
            return Err(MALFORMED);
        }
        self.path.top -= 1;
        Ok(self.path.slots[self.path.top])
    }

    /// Pushes nothing for a value of type `Void`.
    pub(super) fn push(&mut self, value: Value) -> Step {
        match self.graph[value].ty {
            Ty::Void => Ok(()),
            Ty::Long | Ty::Double => self.push_slot(value).and_then(|()| self.push_slot(Value::NONE)),
            _ => self.push_slot(value),
        }
    }

    pub(super) fn pop(&mut self, ty: Ty) -> Step<Value> {
        if ty.is_wide() {
            self.pop_slot()?;
        }
        let value = self.pop_slot()?;
        if self.graph[value].ty == ty { Ok(value) } else { Err(MALFORMED) }
    }

    /// Takes the current path away, with `result` as its result.
    pub(super) fn leave(&mut self, result: Value) -> Path {
        Path { result, ..std::mem::take(&mut self.path) }
    }

    pub(super) fn end(&mut self, end: Terminator) -> Stop {
        self.graph.terminate(self.path.block, end);
        Stop::Ended
    }

    /// A copy of the current path in a new block, which the caller makes a successor of the current one.
    pub(super) fn successor(&mut self, share: f32) -> Path {
        Path { block: self.new_block(self.path.block, self.frequency() * share), ..self.path.clone() }
    }

    /// Ends the current path, and gives the ones on which the condition is true and false, unless they are impossible.
    pub(super) fn split(&mut self, condition: Condition, probability: f32) -> [Option<Path>; 2] {
        match self.outcome(condition) {
            Some(true) => return [Some(self.leave(Value::NONE)), None],
            Some(false) => return [None, Some(self.leave(Value::NONE))],
            None => {}
        }
        let (then, otherwise) = (self.successor(probability), self.successor(1.0 - probability));
        let targets = if condition.holds { [then.block, otherwise.block] } else { [otherwise.block, then.block] };
        self.end(Terminator::Branch { condition: condition.value, targets });
        [(then, condition), (otherwise, !condition)].map(|(path, condition)| {
            self.path = path;
            self.learn(condition);
            Some(self.leave(Value::NONE))
        })
    }

    /// Goes on along `path`, if there is one.
    pub(super) fn resume(&mut self, path: Option<Path>) -> Step {
        self.path = path.ok_or(Stop::Ended)?;
        Ok(())
    }

    /// Builds both arms of a choice, and gives the merged value.
    pub(super) fn choose(
        &mut self,
        condition: Condition,
        probability: f32,
        then: impl FnOnce(&mut Self) -> Step<Value>,
        otherwise: impl FnOnce(&mut Self) -> Step<Value>,
    ) -> Step<Value> {
        let [yes, no] = self.split(condition, probability);
        let mut paths = Vec::with_capacity(2);
        if let Some(result) = super::unless_ended(self.resume(yes).and_then(|()| then(self)))? {
            paths.push(self.leave(result));
        }
        if let Some(result) = super::unless_ended(self.resume(no).and_then(|()| otherwise(self)))? {
            paths.push(self.leave(result));
        }
        self.merge(paths)
    }

    /// Makes one current path of several, and gives its result.
    pub(super) fn merge(&mut self, mut paths: Vec<Path>) -> Step<Value> {
        if paths.len() <= 1 {
            self.resume(paths.pop())?;
            return Ok(std::mem::replace(&mut self.path.result, Value::NONE));
        }
        if paths.iter().any(|path| path.top != paths[0].top) {
            return Err(MALFORMED);
        }
        if let Some(result) = self.merge_truth_values(&paths) {
            return Ok(result);
        }
        let blocks = paths.iter().map(|path| path.block);
        let dominator = blocks.clone().reduce(|a, b| self.knowledge.common_dominator(a, b)).unwrap_or(Block::ENTRY);
        let block = self.new_block(dominator, blocks.clone().map(|block| self.graph[block].frequency).sum());
        blocks.for_each(|from| self.graph.terminate(from, Terminator::Jump(block)));
        let mut merged = Path { block, result: Value::NONE, ..paths[0].clone() };
        for slot in 0..merged.top {
            merged.slots[slot] = self.merge_values(block, &paths, |path| path.slots[slot]);
        }
        for path in &paths[1..] {
            merged.memory.intersect(&path.memory);
            merged.checkpoint = merged.checkpoint.filter(|_| path.checkpoint == merged.checkpoint);
        }
        self.path = merged;
        Ok(self.merge_values(block, &paths, |path| path.result))
    }

    fn merge_values(&mut self, block: Block, paths: &[Path], value_of: impl Fn(&Path) -> Value) -> Value {
        let first = value_of(&paths[0]);
        let ty = self.graph[first].ty;
        if paths.iter().all(|path| value_of(path) == first) {
            return first;
        }
        if paths.iter().any(|path| self.graph[value_of(path)].ty != ty) {
            return Value::NONE;
        }
        let args: Vec<Value> = paths.iter().map(&value_of).collect();
        let phi = self.phi(block, ty, &args);
        if ty == Ty::Ref {
            let objects = paths.iter().zip(&args).filter(|&(_, &arg)| self.graph.as_constant(arg).is_none());
            let facts = objects.clone().map(|(path, &arg)| self.facts_in(path.block, arg)).reduce(|a, b| a.or(b));
            let mut facts = facts.unwrap_or_default();
            facts.non_null &= objects.count() == args.len();
            self.graph[phi].facts = facts;
        }
        phi
    }

    pub(super) fn phi(&mut self, block: Block, ty: Ty, args: &[Value]) -> Value {
        let phi = self.graph.new_node(Op::Phi, ty, args);
        self.graph[block].phis.push(phi);
        phi
    }

    /// Undoes a branch whose arms only choose between 1 and 0, or do nothing.
    pub(super) fn merge_truth_values(&mut self, paths: &[Path]) -> Option<Value> {
        let [a, b] = paths else { return None };
        let &[fork] = &self.graph[a.block].predecessors[..] else { return None };
        let Terminator::Branch { condition, targets } = self.graph[fork].end else { return None };
        let is_empty = |path: &Path| self.graph[path.block].nodes.is_empty() && targets.contains(&path.block);
        if !is_empty(a) || !is_empty(b) {
            return None;
        }
        let values = |path: &Path| path.slots[..path.top].iter().copied().chain([path.result]).collect::<Vec<_>>();
        let (mut merged, others) = (values(a), values(b));
        let (zero, one) = (self.graph.int(0), self.graph.int(1));
        if !merged.iter().zip(&others).all(|(&x, &y)| x == y || [x, y] == [zero, one] || [x, y] == [one, zero]) {
            return None;
        }
        self.graph[fork].end = Terminator::Open;
        self.path = Path { block: fork, result: Value::NONE, ..a.clone() };
        self.path.checkpoint = a.checkpoint.filter(|_| a.checkpoint == b.checkpoint);
        self.path.memory.intersect(&b.memory);
        for (value, _) in merged.iter_mut().zip(others).filter(|(value, other)| **value != *other) {
            *value = self.truth(Condition { value: condition, holds: (*value == one) == (a.block == targets[0]) });
        }
        let result = merged.pop();
        self.path.slots[..merged.len()].copy_from_slice(&merged);
        result
    }
}
