//! The loops of a graph, and the place before each where passes put what they move out of it.

use super::HasFailed;
use crate::ir::{BitSet, Block, Cfg, Emit, Graph, Op, Reason, State, Trap, Ty, Value};

pub struct Loop {
    pub header: Block,
    /// The block before the header.
    pub entry: Block,
    /// The block that jumps back to the header.
    pub latch: Block,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<Block>,
    pub is_innermost: bool,
}

impl Loop {
    /// Inner loops come before the loops around them.
    pub fn all(graph: &Graph, cfg: &Cfg) -> Vec<Loop> {
        let headers = cfg.order.iter().rev().copied().filter(|&block| cfg.is_loop_header(graph, block));
        let loops = headers.filter_map(|header| {
            let &[entry, latch] = &graph[header].predecessors[..] else { return None };
            let blocks = cfg.loop_blocks(graph, header);
            let is_innermost = !blocks[1..].iter().any(|&block| cfg.is_loop_header(graph, block));
            Some(Loop { header, entry, latch, blocks, is_innermost })
        });
        loops.collect()
    }

    /// The values that are made in the loop.
    pub fn values(&self, graph: &Graph) -> Variants {
        let mut set = BitSet::new(graph.nodes.len());
        for value in self.blocks.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
            set.insert(value.index());
        }
        Variants { set, known: graph.nodes.len() }
    }

    /// The first of two attempts at moving checks before the loop that has not failed.
    pub fn speculation(&self, graph: &Graph, attempts: [Reason; 2], has_failed: HasFailed<'_>) -> Option<Speculation> {
        // The entry may be that of an earlier loop that never repeats, and then all since must be fit to run again.
        let can_repeat = |op: Op| !op.has_effect() || matches!(op, Op::Guard { .. } | Op::LoopEntry { .. });
        let mut latest = graph[self.entry].nodes.iter().rev().take_while(|&&node| can_repeat(graph[node].op));
        let (trap, state) = latest.find_map(|&node| match graph[node].op {
            Op::LoopEntry { trap, .. } => Some((trap, graph[node].state?)),
            _ => None,
        })?;
        let attempt = attempts.iter().position(|&reason| !has_failed(Trap { reason, ..trap }))?;
        Some(Speculation { trap: Trap { reason: attempts[attempt], ..trap }, state, is_bold: attempt == 0 })
    }
}

/// The values of a loop. Nodes that are made later count as outside it.
pub struct Variants {
    set: BitSet,
    known: usize,
}

impl Variants {
    pub fn contains(&self, value: Value) -> bool {
        value.index() < self.known && self.set.contains(value.index())
    }

    pub fn remove(&mut self, value: Value) {
        self.set.remove(value.index());
    }
}

/// How a check that was moved before a loop fails: the interpreter runs the whole loop.
#[derive(Clone, Copy)]
pub struct Speculation {
    pub trap: Trap,
    pub state: State,
    /// Whether checks that some iterations skip may be moved too.
    pub is_bold: bool,
}

/// Adds nodes to the end of a block.
pub struct Appender<'a> {
    pub graph: &'a mut Graph,
    pub block: Block,
}

impl Appender<'_> {
    pub fn guard(&mut self, condition: Value, holds: bool, Speculation { trap, state, .. }: Speculation) {
        if self.graph.as_constant(condition).is_none_or(|constant| (constant != 0) != holds) {
            let guard = self.intern(Op::Guard { holds, trap }, Ty::Void, &[condition]);
            self.graph[guard].state = Some(state);
        }
    }
}

impl Emit for Appender<'_> {
    fn graph(&mut self) -> &mut Graph {
        self.graph
    }

    fn intern(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.graph.new_node(op, ty, args);
        self.graph[self.block].nodes.push(value);
        value
    }
}
