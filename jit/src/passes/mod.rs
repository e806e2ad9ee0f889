//! The optimisations that run on a whole graph.

use crate::ir::{Graph, Op};

/// Optimises a tidy graph, and leaves it tidy. `show` is given the graph after each pass.
pub fn optimize(graph: &mut Graph, show: &mut dyn FnMut(&str, &Graph)) {
    graph.remove_nodes(|op| matches!(op, Op::LoopEntry { .. }));
    graph.tidy();
    show("optimised", graph);
}
