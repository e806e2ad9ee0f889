//! Moves what is the same in every iteration before its loop: arithmetic, loads and guards.
//!
//! Only order ties a read to the checks that make it safe. So a value that any check or branch left in the loop has
//! looked at counts as *tested*, and nothing that could fault is moved if it uses a tested value.

use foldhash::HashSet;

use super::HasFailed;
use super::alias::{Location, Writes};
use super::dominators::Dominators;
use super::loops::{Loop, Speculation, Variants};
use crate::ir::{Binary, Cfg, Compare, Graph, Op, Place, Reason, Ty, Value};

/// A block that runs in fewer than this share of the iterations keeps its nodes.
const RARE: f32 = 0.1;

pub fn invariants(graph: &mut Graph, has_failed: HasFailed<'_>) {
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(graph, &cfg);
    for the_loop in Loop::all(graph, &cfg) {
        let speculation = the_loop.speculation(graph, [Reason::Hoisted, Reason::HoistedAgain], has_failed);
        let (variants, writes) = (the_loop.values(graph), Writes::of(graph, &the_loop.blocks));
        let mut hoister = Hoister {
            graph,
            variants,
            writes,
            tested: HashSet::default(),
            traced: HashSet::default(),
            measured: HashSet::default(),
            in_bounds: Vec::new(),
        };
        for &block in &the_loop.blocks {
            let always_runs = dominators.dominates(block, the_loop.latch);
            let is_worth_it =
                always_runs || hoister.graph[block].frequency >= RARE * hoister.graph[the_loop.header].frequency;
            let speculation = speculation.filter(|it| always_runs || it.is_bold);
            for node in std::mem::take(&mut hoister.graph[block].nodes) {
                let moves = is_worth_it && hoister.try_move(node, speculation);
                if !moves && matches!(hoister.graph[node].op, Op::Guard { .. }) {
                    hoister.note_tested(hoister.graph[node].args[0]);
                }
                hoister.graph[if moves { the_loop.entry } else { block }].nodes.push(node);
            }
            if hoister.graph[block].end.successors().len() > 1
                && let Some(condition) = hoister.graph[block].end.operand()
            {
                hoister.note_tested(condition);
            }
        }
    }
}

struct Hoister<'a> {
    graph: &'a mut Graph,
    variants: Variants,
    writes: Writes,
    tested: HashSet<Value>,
    /// The tested values whose operands are all tested too. One that was only made from a tested value is not among them.
    traced: HashSet<Value>,
    /// The arrays whose length is tested.
    measured: HashSet<Value>,
    /// The arrays and indices whose bounds checks have been moved.
    in_bounds: Vec<[Value; 2]>,
}

impl Hoister<'_> {
    fn note_tested(&mut self, condition: Value) {
        let mut work = vec![condition];
        while let Some(value) = work.pop() {
            let node = &self.graph[value];
            if matches!(node.op, Op::Const(_)) || !self.traced.insert(value) {
                continue;
            }
            self.tested.insert(value);
            match node.op {
                Op::Length => drop(self.measured.insert(node.args[0])),
                Op::Load(_) | Op::Overridden(_) => {}
                op if op.is_pure() => work.extend(&node.args),
                _ => {}
            }
        }
    }

    /// Null counts too: it can be read through only on a path that is never taken.
    fn is_tested(&self, value: Value) -> bool {
        self.tested.contains(&value) || self.graph[value].ty == Ty::Ref && self.graph.as_constant(value).is_some()
    }

    /// Makes the node fit to be before the loop, if it can be.
    fn try_move(&mut self, value: Value, speculation: Option<Speculation>) -> bool {
        let node = &self.graph[value];
        if node.args.iter().any(|&arg| self.variants.contains(arg)) {
            return false;
        }
        let uses_tested = node.args.iter().any(|&arg| self.is_tested(arg));
        match node.op {
            Op::Guard { holds, trap } => {
                // A rare case is no assumption, so it is expected to happen.
                let Some(Speculation { trap, state, .. }) = speculation.filter(|_| trap.reason != Reason::Rare) else {
                    return false;
                };
                let condition = &self.graph[node.args[0]];
                if let (Op::Compare(Compare::Below), &[index, length], true) =
                    (condition.op, &condition.args[..], holds)
                    && self.graph[length].op == Op::Length
                {
                    self.in_bounds.push([self.graph[length].args[0], index]);
                }
                (self.graph[value].op, self.graph[value].state) = (Op::Guard { holds, trap }, Some(state));
            }
            Op::Load(access) => {
                let is_steady = node.op.is_pure()
                    || Location::of_plain_load(self.graph, value)
                        .is_some_and(|it| !self.writes.may_change(it, self.graph));
                let is_safe = match (access.place, &node.args[..]) {
                    (Place::Element, &[array, index]) => {
                        let is_measured = self.measured.contains(&array)
                            || matches!(self.graph[array].op, Op::NewArray(..) | Op::Object(_));
                        !self.is_tested(array)
                            && (self.in_bounds.contains(&[array, index]) || !uses_tested && !is_measured)
                    }
                    (place, _) => place != Place::Raw && !uses_tested,
                };
                if !is_steady || !is_safe {
                    return false;
                }
            }
            Op::Binary(Binary::Div | Binary::Rem)
                if !node.ty.is_float()
                    && (self.is_tested(node.args[1]) || self.graph.as_constant(node.args[1]) == Some(0)) =>
            {
                return false;
            }
            Op::Binary(_) | Op::Unary(_) | Op::Compare(_) | Op::Select | Op::Fma | Op::IsSubtype | Op::ClassOrVoid => {
                if uses_tested {
                    self.tested.insert(value);
                }
            }
            Op::Leaf { pure: true, .. } if node.args.iter().any(|&arg| self.graph[arg].ty == Ty::Ref) => return false,
            Op::LeafDone => {}
            op if op.is_pure() && !uses_tested => {}
            _ => return false,
        }
        self.variants.remove(value);
        true
    }
}
