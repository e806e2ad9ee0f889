//! Runs most iterations of a simple array loop in a vector kernel, and leaves the last few to the loop itself.
//!
//! The loop's range checks have been moved before it, so the kernel makes none.

mod kernel;
mod plan;
mod x86;

use kernel::{Input, Kernel};
use plan::Plan;
use runtime::prelude::Kind;
pub use x86::Extension;

use super::Context;
use super::counted::{Counter, Linear};
use super::dominators::Dominators;
use super::loops::{Appender, Loop};
use crate::ir::{Access, Binary, Cfg, Compare, Emit, Graph, Op, Order, Place, Terminator, Ty, Unary, Value};

/// A loop that has gone on after a smaller share of its tests than this is too short to gain.
const MIN_STAYING: f32 = 0.88;
/// No shorter run calls a kernel.
const MIN_TRIPS: u32 = 16;

pub fn vectorize(graph: &mut Graph, context: &mut Context<'_>) {
    let Some(extension) = context.vectors else { return };
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(graph, &cfg);
    for the_loop in Loop::all(graph, &cfg).into_iter().filter(|it| it.blocks.len() <= 2) {
        let variants = the_loop.values(graph);
        if graph[the_loop.latch].frequency < MIN_STAYING * graph[the_loop.header].frequency {
            continue;
        }
        if let Some(counter) = Counter::of(graph, &the_loop, &variants, &dominators)
            && let Some(plan) = Plan::of(graph, &the_loop, &counter, &variants)
            && let Some(kernel) = kernel::generate(graph, &plan, &counter, &variants, extension, context.layout)
            && let Some(function) = (context.install)(&kernel.code)
        {
            call_kernel(graph, &the_loop, &counter, &plan, &kernel, function);
        }
    }
}

/// Whether two iterations within one vector depend on each other, in an order that the kernel would not keep.
fn overlap(before: &mut Appender<'_>, plan: &Plan, first_indices: &[Value], lanes: u32) -> Value {
    let mut any = before.graph.int(0);
    // The plan lists its streams from the last to the first.
    for (l, later) in plan.streams.iter().enumerate() {
        for (e, earlier) in plan.streams.iter().enumerate().skip(l + 1) {
            if !(earlier.is_store || later.is_store) || Ty::from(earlier.kind) != Ty::from(later.kind) {
                continue;
            }
            let distance = if earlier.index.terms == later.index.terms {
                before.graph.int((later.index.constant - earlier.index.constant) as i32)
            } else {
                before.binary(Binary::Sub, first_indices[l], first_indices[e])
            };
            let (distance, window) = (before.binary_with(Binary::Sub, distance, 1), before.graph.int(lanes as i32 - 1));
            let is_close = before.compare(Compare::Below, distance, window);
            let is_same = before.compare(Compare::Eq, earlier.array, later.array);
            let both = before.binary(Binary::And, is_close, is_same);
            any = before.binary(Binary::Or, any, both);
        }
    }
    any
}

fn scratch(offset: u32, ty: Ty) -> Access {
    let kind = match ty {
        Ty::Long => Kind::Long,
        Ty::Float => Kind::Float,
        Ty::Double => Kind::Double,
        Ty::Ref => Kind::Reference,
        Ty::Int | Ty::Void => Kind::Int,
    };
    Access { place: Place::Thread(offset), kind, order: Order::Plain }
}

fn call_kernel(graph: &mut Graph, the_loop: &Loop, counter: &Counter, plan: &Plan, kernel: &Kernel, function: usize) {
    let before = &mut Appender { graph, block: the_loop.entry };
    let first_index = |stream: &plan::Stream| {
        let index = stream.index.evaluate(before, counter.start, 0);
        before.unary(Unary::Convert, Ty::Int, index)
    };
    let first_indices: Vec<Value> = plan.streams.iter().map(first_index).collect();
    let from_start = Linear { scale: 1, constant: 1, terms: vec![(counter.start, -1)] };
    let trips = from_start.evaluate(before, counter.limit, counter.last_from_limit());
    let least = before.graph.long(kernel.lanes.max(MIN_TRIPS).into());
    let (is_short, overlaps) =
        (before.compare(Compare::Lt, trips, least), overlap(before, plan, &first_indices, kernel.lanes));
    let condition = before.binary(Binary::Or, is_short, overlaps);

    let frequency = graph[the_loop.entry].frequency;
    let [skip, run, join] = [0.2, 0.8, 1.0].map(|share| graph.new_block(frequency * share));
    graph.terminate(the_loop.entry, Terminator::Branch { condition, targets: [skip, run] });
    graph.terminate(skip, Terminator::Jump(join));
    graph.terminate(run, Terminator::Jump(join));
    graph[join].end = Terminator::Jump(the_loop.header);
    graph[the_loop.header].predecessors[0] = join;

    let call = &mut Appender { graph, block: run };
    for (number, &input) in kernel.inputs.iter().enumerate() {
        let value = match input {
            Input::Value(value) => value,
            Input::Constant(ty, bits) => call.graph.constant(ty, bits),
            Input::FirstIndex(stream) => first_indices[stream],
            Input::Distance(value, ty) => {
                let distance = call.binary_with(Binary::And, value, if ty.is_wide() { 63 } else { 31 });
                call.unary(Unary::Convert, ty, distance)
            }
        };
        call.intern(Op::Store(scratch(kernel::input_offset(number), call.graph[value].ty)), Ty::Void, &[value]);
    }
    let done = call.binary_with(Binary::And, trips, -i64::from(kernel.lanes));
    call.intern(Op::Leaf { function, pure: false }, Ty::Void, &[done]);
    let mut results = Vec::new();
    for &(phi, step) in &plan.counters {
        let done = call.unary(Unary::Convert, call.graph[phi].ty, done);
        results.push((phi, Binary::Add, call.binary_with(Binary::Mul, done, step)));
    }
    for (number, reduction) in plan.reductions.iter().enumerate() {
        let ty = call.graph[reduction.phi].ty;
        results.push((
            reduction.phi,
            reduction.op,
            call.intern(Op::Load(scratch(kernel::result_offset(number), ty)), ty, &[]),
        ));
    }
    for (phi, op, gathered) in results {
        let (ty, start) = (call.graph[phi].ty, call.graph[phi].args[0]);
        let after = call.binary(op, start, gathered);
        let merged = call.graph.new_node(Op::Phi, ty, &[start, after]);
        call.graph[join].phis.push(merged);
        call.graph[phi].args[0] = merged;
    }
}
