//! Which blocks lie on every path to which.

use crate::ir::{Block, Cfg, Graph};

pub struct Dominators {
    /// For each block, the numbers that a preorder walk of the tree gives to it and all that it dominates.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    /// One pass is enough, since a back edge of a reducible graph changes nothing.
    pub fn new(graph: &Graph, cfg: &Cfg) -> Dominators {
        let mut parents = vec![Block::ENTRY; graph.blocks.len()];
        for &block in &cfg.order[1..] {
            let forward = graph[block].predecessors.iter().copied().filter(|&from| !cfg.is_back_edge(from, block));
            let common = forward.reduce(|mut a, mut b| {
                while a != b {
                    let later = if cfg.is_back_edge(a, b) { &mut a } else { &mut b };
                    *later = parents[later.index()];
                }
                a
            });
            parents[block.index()] = common.unwrap_or(Block::ENTRY);
        }
        let mut sizes = vec![1; graph.blocks.len()];
        for &block in cfg.order[1..].iter().rev() {
            sizes[parents[block.index()].index()] += sizes[block.index()];
        }
        // The end of a span grows as the block's children are numbered.
        let mut spans = vec![(0, 1); graph.blocks.len()];
        for &block in &cfg.order[1..] {
            let next = &mut spans[parents[block.index()].index()].1;
            let start = std::mem::replace(next, *next + sizes[block.index()]);
            spans[block.index()] = (start, start + 1);
        }
        Dominators { spans }
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.spans[above.index()];
        (start..end).contains(&self.spans[below.index()].0)
    }
}
