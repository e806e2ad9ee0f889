//! Recognises loops that count an `int` toward a fixed limit, and the values that are linear in the counter.

use super::dominators::Dominators;
use super::loops::{Appender, Loop, Variants};
use crate::ir::{Binary, Block, Compare, Emit, Graph, Op, Terminator, Ty, Unary, Value};

/// Steps and scales stay below this, so that nothing computed from them overflows a `long`.
const SMALL: i64 = 1 << 20;

/// A loop's counter. After its test it lies between its start and its limit.
#[derive(Clone, Copy)]
pub struct Counter {
    pub phi: Value,
    pub start: Value,
    pub step: i64,
    pub limit: Value,
    /// Whether the loop also runs with the counter at the limit.
    pub is_inclusive: bool,
    /// The guard that makes the test, unless a branch does.
    pub guard: Option<Value>,
    /// The block that holds the guard, or that the branch continues in.
    pub passed: Block,
}

impl Counter {
    pub fn of(graph: &Graph, the_loop: &Loop, variants: &Variants, dominators: &Dominators) -> Option<Counter> {
        let on_every_path = the_loop.blocks.iter().filter(|&&block| dominators.dominates(block, the_loop.latch));
        on_every_path.copied().find_map(|block| {
            let test = |condition, holds, guard, passed| {
                Counter::tested_by(graph, the_loop, variants, condition, holds, guard, passed)
            };
            // A guard ends the loop only where the profile has not yet seen it end.
            let by_guard = graph[block].nodes.iter().find_map(|&node| match graph[node].op {
                Op::Guard { holds, .. } if block == the_loop.header => {
                    test(graph[node].args[0], holds, Some(node), block)
                }
                _ => None,
            });
            let by_branch = || {
                let Terminator::Branch { condition, targets } = graph[block].end else { return None };
                let stays = targets.map(|target| the_loop.blocks.contains(&target));
                (stays[0] != stays[1]).then(|| test(condition, stays[0], None, targets[usize::from(stays[1])]))?
            };
            by_branch().or(by_guard)
        })
    }

    fn tested_by(
        graph: &Graph,
        the_loop: &Loop,
        variants: &Variants,
        condition: Value,
        holds: bool,
        guard: Option<Value>,
        passed: Block,
    ) -> Option<Counter> {
        let (Op::Compare(Compare::Lt), &[left, right]) = (graph[condition].op, &graph[condition].args[..]) else {
            return None;
        };
        let counter_is_left = variants.contains(left);
        let (phi, limit) = if counter_is_left { (left, right) } else { (right, left) };
        if variants.contains(limit) || graph[phi].ty != Ty::Int || !graph[the_loop.header].phis.contains(&phi) {
            return None;
        }
        let step = step_of(graph, phi)?;
        let counter = Counter { phi, start: graph[phi].args[0], step, limit, is_inclusive: !holds, guard, passed };
        ((step > 0) == (counter_is_left == holds)).then_some(counter)
    }

    /// The limit moved by this much is the furthest value that the counter may have after its test.
    pub fn last_from_limit(&self) -> i64 {
        if self.is_inclusive { 0 } else { -self.step.signum() }
    }
}

/// What each iteration adds to a phi of a loop's header.
pub fn step_of(graph: &Graph, phi: Value) -> Option<i64> {
    let next = &graph[graph[phi].args[1]];
    let step =
        (next.op == Op::Binary(Binary::Add) && next.args[0] == phi).then(|| graph.as_constant(next.args[1]))??;
    (step != 0 && step.unsigned_abs() < SMALL as u64 && !next.ty.is_float()).then_some(step)
}

/// `scale * counter + constant + the sum of the terms`, which equals a node in its low 32 bits.
#[derive(Clone, Default, PartialEq)]
pub struct Linear {
    pub scale: i64,
    pub constant: i64,
    /// Values from outside the loop, each with its factor.
    pub terms: Vec<(Value, i64)>,
}

impl Linear {
    pub fn of(graph: &Graph, value: Value, counter: &Counter, the_loop: &Loop, variants: &Variants) -> Option<Linear> {
        let mut linear = Linear::default();
        let mut work = vec![(value, 1i64)];
        for _ in 0..16 {
            let Some((value, factor)) = work.pop() else { return (linear.scale.abs() < SMALL).then_some(linear) };
            let node = &graph[value];
            let right = node.args.get(1).and_then(|&right| graph.as_constant(right));
            match (node.op, right) {
                _ if factor.abs() >= SMALL => return None,
                (Op::Const(constant), _) => linear.constant += factor * constant,
                _ if !variants.contains(value) => linear.terms.push((value, factor)),
                _ if value == counter.phi => linear.scale += factor,
                (Op::Binary(Binary::Add), _) => work.extend([(node.args[0], factor), (node.args[1], factor)]),
                (Op::Binary(Binary::Sub), _) => work.extend([(node.args[0], factor), (node.args[1], -factor)]),
                (Op::Unary(Unary::Neg), _) => work.push((node.args[0], -factor)),
                (Op::Binary(Binary::Mul), Some(by)) => work.push((node.args[0], factor * by)),
                (Op::Binary(Binary::Shl), Some(by @ 0..20)) => work.push((node.args[0], factor << by)),
                // A second counter that keeps pace with the first.
                (Op::Phi, _) if graph[the_loop.header].phis.contains(&value) => {
                    let ratio = step_of(graph, value).filter(|step| step % counter.step == 0)? / counter.step;
                    work.extend([
                        (node.args[0], factor),
                        (counter.phi, factor * ratio),
                        (counter.start, -factor * ratio),
                    ]);
                }
                _ => return None,
            }
        }
        None
    }

    /// Its exact value, as a `Long`, where the counter is `at + by`.
    pub fn evaluate(&self, before: &mut Appender<'_>, at: Value, by: i64) -> Value {
        let mut constant = self.constant + self.scale * by;
        let mut sum = before.graph.long(0);
        for &(term, factor) in self.terms.iter().chain(&[(at, self.scale)]) {
            if let Some(known) = before.graph.as_constant(term) {
                constant += factor * known;
                continue;
            }
            let wide = before.unary(Unary::Convert, Ty::Long, term);
            let scaled = before.binary_with(Binary::Mul, wide, factor.abs());
            sum = before.binary(if factor < 0 { Binary::Sub } else { Binary::Add }, sum, scaled);
        }
        before.binary_with(Binary::Add, sum, constant)
    }
}
