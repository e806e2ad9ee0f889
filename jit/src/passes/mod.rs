//! The optimisations that need the whole graph. The builder has already inlined, folded and numbered values along the
//! way; what is left is what crosses loops and merges, and what follows from removing allocations.

mod alias;
mod counted;
mod dominators;
mod escape;
mod hoist;
mod loops;
mod range_checks;
mod redundancy;
mod selections;
mod states;
mod vector;

use heap::LayoutKind;
pub use selections::choose_without_branches;
pub use vector::Extension;

use crate::ir::{Graph, Op, Trap};

/// Tells whether an assumption has failed before.
pub type HasFailed<'a> = &'a dyn Fn(Trap) -> bool;

/// What the passes need from the rest of the compiler.
pub struct Context<'a> {
    pub has_failed: HasFailed<'a>,
    pub layout: LayoutKind,
    /// The instructions that vector kernels may use.
    pub vectors: Option<Extension>,
    /// Makes machine code executable for as long as the compiled method is, and gives its address.
    pub install: &'a mut dyn FnMut(&[u8]) -> Option<usize>,
    /// Is given the graph after each pass.
    pub show: &'a mut dyn FnMut(&str, &Graph),
}

/// Each round removes the objects that only objects of the round before held.
const ESCAPE_ROUNDS: usize = 6;

/// Optimises a tidy graph, and leaves it tidy.
pub fn optimize(graph: &mut Graph, context: &mut Context<'_>) {
    let is_loop_entry = |op| matches!(op, Op::LoopEntry { .. });
    let has_loops = graph.blocks.iter().flat_map(|block| &block.nodes).any(|&node| is_loop_entry(graph[node].op));
    if has_loops {
        redundancy::remove(graph);
        (context.show)("redundancy", graph);
    }
    for _ in 0..ESCAPE_ROUNDS {
        if !escape::replace_objects(graph) {
            break;
        }
        redundancy::remove(graph);
        (context.show)("escape analysis", graph);
    }
    if !has_loops {
        return;
    }
    hoist::invariants(graph, context.has_failed);
    redundancy::remove(graph);
    (context.show)("hoisting", graph);
    if range_checks::remove(graph, context.has_failed) {
        hoist::invariants(graph, context.has_failed);
        redundancy::remove(graph);
        (context.show)("range checks", graph);
    }
    graph.remove_nodes(is_loop_entry);
    vector::vectorize(graph, context);
    graph.tidy();
    (context.show)("vectors", graph);
}
