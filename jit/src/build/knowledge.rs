//! What is known at a point of the graph, because of the blocks that dominate it: values that are already computed,
//! the outcomes of conditions, and the classes of references.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Builder;
use crate::ir::{Block, Compare, Emit, Expression, Facts, Graph, Op, Ty, Value};

type Scoped<T> = SmallVec<[(Block, T); 1]>;

pub struct Knowledge {
    /// Each block's immediate dominator, and its depth in the tree of them.
    dominators: Vec<(Block, u32)>,
    values: HashMap<Expression, Scoped<Value>>,
    outcomes: HashMap<Value, Scoped<bool>>,
    facts: HashMap<Value, Scoped<Facts>>,
}

impl Knowledge {
    pub fn new() -> Knowledge {
        let (values, outcomes, facts) = Default::default();
        Knowledge { dominators: vec![(Block::ENTRY, 0)], values, outcomes, facts }
    }

    pub fn add_block(&mut self, dominator: Block) {
        self.dominators.push((dominator, self.dominators[dominator.index()].1 + 1));
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            // A block is made after its dominators.
            let later = if a > b { &mut a } else { &mut b };
            *later = self.dominators[later.index()].0;
        }
        a
    }

    /// The newest entry that holds in `block`.
    fn find<T: Copy>(&self, entries: Option<&Scoped<T>>, mut block: Block) -> Option<T> {
        let mut best: Option<(Block, T)> = None;
        let start = block;
        for &(owner, entry) in entries?.iter().rev() {
            if best.is_some_and(|(found, _)| found >= owner) {
                continue;
            }
            if block < owner {
                block = start;
            }
            while block > owner {
                block = self.dominators[block.index()].0;
            }
            if block == owner {
                best = Some((owner, entry));
            }
        }
        best.map(|(_, entry)| entry)
    }
}

/// A value, and whether the condition is that it is not zero or that it is zero.
#[derive(Clone, Copy)]
pub struct Condition {
    pub value: Value,
    pub holds: bool,
}

impl From<Value> for Condition {
    fn from(value: Value) -> Condition {
        Condition { value, holds: true }
    }
}

impl std::ops::Not for Condition {
    type Output = Condition;
    fn not(self) -> Condition {
        Condition { holds: !self.holds, ..self }
    }
}

impl Emit for Builder<'_, '_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.graph
    }

    fn intern(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let (key, block) = ((op, ty, SmallVec::from_slice(args)), self.path.block);
        self.knowledge.find(self.knowledge.values.get(&key), block).unwrap_or_else(|| {
            let value = self.add(op, ty, args);
            self.knowledge.values.entry(key).or_default().push((block, value));
            value
        })
    }
}

impl Builder<'_, '_> {
    pub(super) fn facts(&self, value: Value) -> Facts {
        self.facts_in(self.path.block, value)
    }

    pub(super) fn facts_in(&self, block: Block, value: Value) -> Facts {
        self.knowledge.find(self.knowledge.facts.get(&value), block).unwrap_or(self.graph[value].facts)
    }

    pub(super) fn add_facts(&mut self, value: Value, facts: Facts) {
        let before = self.facts(value);
        let after = before.and(facts);
        if after != before && !self.graph[value].op.floats() {
            self.knowledge.facts.entry(value).or_default().push((self.path.block, after));
        }
    }

    pub(super) fn outcome(&self, condition: Condition) -> Option<bool> {
        let constant = self.graph.as_constant(condition.value).map(|bits| bits != 0);
        let known = || self.knowledge.find(self.knowledge.outcomes.get(&condition.value), self.path.block);
        constant.or_else(known).map(|outcome| outcome == condition.holds)
    }

    /// Notes that the condition is true from here on.
    pub(super) fn learn(&mut self, Condition { value, holds }: Condition) {
        self.knowledge.outcomes.entry(value).or_default().push((self.path.block, holds));
        let (op, &[a, b]) = (self.graph[value].op, &self.graph[value].args[..]) else { return };
        if matches!(self.graph[a].op, Op::ClassOf | Op::ClassOrVoid) {
            if let Some(class) = self.graph.as_class(b).filter(|_| holds) {
                let exact = op == Op::Compare(Compare::Eq);
                self.add_facts(self.graph[a].args[0], Facts { class: Some(class), exact, non_null: true });
            }
        } else if op == Op::Compare(Compare::Eq) && self.graph[a].ty == Ty::Ref {
            match (self.graph[b].op, holds) {
                (Op::Const(_), false) => self.add_facts(a, Facts::NON_NULL),
                (Op::Object(_), true) => self.add_facts(a, self.graph[b].facts),
                _ => {}
            }
        }
    }

    /// The condition that `a` equals `b`.
    pub(super) fn equal(&mut self, a: Value, b: Value) -> Condition {
        match (self.graph[a].ty, self.graph.as_constant(b)) {
            (Ty::Ref, Some(_)) if self.facts(a).non_null => self.graph.int(0).into(),
            (Ty::Int, Some(0)) => !self.is_true(a),
            _ => self.compare(Compare::Eq, a, b).into(),
        }
    }

    /// The condition that an `Int` is not zero.
    pub(super) fn is_true(&mut self, value: Value) -> Condition {
        let node = &self.graph[value];
        match (node.op, &node.args[..]) {
            (Op::Binary(crate::ir::Binary::Xor), &[inner, one])
                if self.graph.as_constant(one) == Some(1) && self.graph.range(inner) == (0, 1) =>
            {
                !self.is_true(inner)
            }
            _ if self.graph.range(value).0 > 0 => self.graph.int(1).into(),
            _ => value.into(),
        }
    }

    pub(super) fn is_null(&mut self, value: Value) -> Condition {
        let null = self.graph.null();
        self.equal(value, null)
    }

    /// 1 if the condition is true, and otherwise 0.
    pub(super) fn truth(&mut self, mut condition: Condition) -> Value {
        if let Some(outcome) = self.outcome(condition) {
            return self.graph.int(outcome.into());
        }
        if self.graph.range(condition.value) != (0, 1) {
            let zero = self.graph.int(0);
            condition = Condition { value: self.compare(Compare::Eq, condition.value, zero), holds: !condition.holds };
        }
        self.binary_with(crate::ir::Binary::Xor, condition.value, (!condition.holds).into())
    }

    pub(super) fn select(&mut self, condition: Condition, then: Value, otherwise: Value) -> Value {
        let args =
            if condition.holds { [condition.value, then, otherwise] } else { [condition.value, otherwise, then] };
        self.pure(Op::Select, self.graph[then].ty, &args)
    }

    /// The class of an object that is not null.
    pub(super) fn class_of(&mut self, object: Value) -> Value {
        match self.facts(object).exact_class() {
            Some(class) => self.graph.class(class),
            None => self.pure(Op::ClassOf, Ty::Int, &[object]),
        }
    }
}
