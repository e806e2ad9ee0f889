//! Replaces the checks on a counted loop's counter by checks of its two ends, before the loop.

use super::HasFailed;
use super::counted::{Counter, Linear};
use super::dominators::Dominators;
use super::loops::{Appender, Loop, Speculation, Variants};
use crate::ir::{Binary, Cfg, Compare, Emit, Graph, Op, Reason, Ty, Unary, Value};

/// A loop that runs at most this often needs no safepoint of its own.
const SHORT_TRIP: i64 = 1 << 12;

/// One side of what a check asks: the `Int`, moved by the constant.
type Bound = (Value, i64);

/// Says that a value lies within two bounds, inclusive.
struct Check {
    value: Linear,
    low: Bound,
    high: Bound,
}

/// Also removes the poll from an innermost loop that an array's length or a small constant bounds. Tells whether it
/// added any check.
pub fn remove(graph: &mut Graph, has_failed: HasFailed<'_>) -> bool {
    let cfg = Cfg::new(graph);
    let (dominators, nodes_before) = (Dominators::new(graph, &cfg), graph.nodes.len());
    for the_loop in Loop::all(graph, &cfg) {
        let variants = the_loop.values(graph);
        let Some(counter) = Counter::of(graph, &the_loop, &variants, &dominators) else { continue };
        let speculation = the_loop.speculation(graph, [Reason::Range, Reason::RangeAgain], has_failed);
        let (limit, start) = (graph.range(counter.limit), graph.range(counter.start));
        let span = if counter.step > 0 { limit.1 - start.0 } else { start.1 - limit.0 };
        let mut is_bounded = span / counter.step.abs() <= SHORT_TRIP && !may_wrap(graph, &counter);
        let mut wrapping_is_checked = false;
        for &block in the_loop.blocks.iter().filter(|&&block| dominators.dominates(counter.passed, block)) {
            let always_runs = dominators.dominates(block, the_loop.latch);
            let speculation = speculation.filter(|it| always_runs || it.is_bold && !graph[block].is_cold());
            let mut nodes = std::mem::take(&mut graph[block].nodes);
            let mut is_after_test = block != counter.passed || counter.guard.is_none();
            nodes.retain(|&node| {
                let was_after_test = is_after_test;
                is_after_test |= Some(node) == counter.guard;
                let Some(check) = Check::of(graph, node, &counter, &the_loop, &variants).filter(|_| was_after_test)
                else {
                    return true;
                };
                is_bounded |= always_runs && matches!(graph[graph[node].args[0]].op, Op::Compare(Compare::Below));
                let Some(speculation) = speculation else { return true };
                let before = &mut Appender { graph, block: the_loop.entry };
                if !std::mem::replace(&mut wrapping_is_checked, true) {
                    forbid_wrapping(before, &counter, speculation);
                }
                check.require(before, &counter, speculation);
                false
            });
            graph[block].nodes = nodes;
        }
        if is_bounded && the_loop.is_innermost {
            let mut nodes = std::mem::take(&mut graph[the_loop.latch].nodes);
            nodes.retain(|&node| !matches!(graph[node].op, Op::Poll(_)));
            graph[the_loop.latch].nodes = nodes;
        }
    }
    graph.nodes.len() != nodes_before
}

/// Whether a step from the last value that passes the test could overflow.
fn may_wrap(graph: &Graph, counter: &Counter) -> bool {
    let (low, high) = graph.range(counter.limit);
    let furthest = if counter.step > 0 { high } else { low };
    i32::try_from(furthest + counter.last_from_limit() + counter.step).is_err()
}

fn forbid_wrapping(before: &mut Appender<'_>, counter: &Counter, speculation: Speculation) {
    if may_wrap(before.graph, counter) {
        let extreme = if counter.step > 0 { i32::MAX } else { i32::MIN };
        let safe = before.graph.int(extreme - (counter.last_from_limit() + counter.step) as i32);
        let (a, b) = if counter.step > 0 { (safe, counter.limit) } else { (counter.limit, safe) };
        let wraps = before.compare(Compare::Lt, a, b);
        before.guard(wraps, false, speculation);
    }
}

impl Check {
    fn of(graph: &mut Graph, guard: Value, counter: &Counter, the_loop: &Loop, variants: &Variants) -> Option<Check> {
        let Op::Guard { holds, trap } = graph[guard].op else { return None };
        let condition = &graph[graph[guard].args[0]];
        let (Op::Compare(op), &[left, right]) = (condition.op, &condition.args[..]) else { return None };
        let (moving, fixed) = if variants.contains(left) { (left, right) } else { (right, left) };
        if variants.contains(fixed) || graph[fixed].ty != Ty::Int || trap.reason == Reason::Rare {
            return None;
        }
        let value = Linear::of(graph, moving, counter, the_loop, variants).filter(|it| it.scale != 0)?;
        let [zero, least, most] = [0, i32::MIN, i32::MAX].map(|constant| (graph.int(constant), 0));
        let (low, high) = match (op, moving == left, holds) {
            (Compare::Below, true, true) => (zero, (fixed, -1)),
            (Compare::Lt, true, true) => (least, (fixed, -1)),
            (Compare::Lt, true, false) => ((fixed, 0), most),
            (Compare::Lt, false, true) => ((fixed, 1), most),
            (Compare::Lt, false, false) => (least, (fixed, 0)),
            _ => return None,
        };
        Some(Check { value, low, high })
    }

    /// Where the loop does not run at all, the ends have changed places, so the checks mostly pass then too.
    fn require(&self, before: &mut Appender<'_>, counter: &Counter, speculation: Speculation) {
        let first = (counter.start, 0);
        // A counter that takes longer steps may stop short of its limit.
        let last = if counter.step.abs() == 1 {
            (counter.limit, counter.last_from_limit())
        } else {
            (last_value(before, counter), 0)
        };
        let (least, most) = if (counter.step > 0) == (self.value.scale > 0) { (first, last) } else { (last, first) };
        let is_counter = self.value == Linear { scale: 1, ..Linear::default() };
        for (end, bound, is_upper) in [(least, self.low, false), (most, self.high, true)] {
            let is_outside = if is_counter && end.1 == bound.1 {
                let (a, b) = if is_upper { (bound.0, end.0) } else { (end.0, bound.0) };
                before.compare(Compare::Lt, a, b)
            } else {
                let value = self.value.evaluate(before, end.0, end.1);
                let value = before.binary_with(Binary::Add, value, -bound.1);
                let bound = before.unary(Unary::Convert, Ty::Long, bound.0);
                let (a, b) = if is_upper { (bound, value) } else { (value, bound) };
                before.compare(Compare::Lt, a, b)
            };
            before.guard(is_outside, false, speculation);
        }
    }
}

/// The counter in the last iteration, if there is one. If there is none, it is the start less one step.
fn last_value(before: &mut Appender<'_>, counter: &Counter) -> Value {
    let [start, limit] = [counter.start, counter.limit].map(|it| before.unary(Unary::Convert, Ty::Long, it));
    let distance = if counter.step > 0 {
        before.binary(Binary::Sub, limit, start)
    } else {
        before.binary(Binary::Sub, start, limit)
    };
    let size = counter.step.abs();
    let distance = before.binary_with(Binary::Add, distance, size - i64::from(!counter.is_inclusive));
    let distance = before.binary_with(Binary::Max, distance, 0);
    let trips = before.binary_with(Binary::Div, distance, size);
    let trips = before.unary(Unary::Convert, Ty::Int, trips);
    let travelled = before.binary_with(Binary::Mul, trips, counter.step);
    let end = before.binary(Binary::Add, counter.start, travelled);
    before.binary_with(Binary::Sub, end, counter.step)
}
