//! The order of a graph's blocks, and its loops.

use super::{BitSet, Block, Graph};

pub struct Cfg {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Block>,
    /// Each block's place in `order`; `u32::MAX` if it is unreachable.
    rank: Vec<u32>,
}

impl Cfg {
    pub fn new(graph: &Graph) -> Cfg {
        let mut order = Vec::with_capacity(graph.blocks.len());
        let mut seen = BitSet::new(graph.blocks.len());
        let mut stack = vec![(Block::ENTRY, 0)];
        seen.insert(Block::ENTRY.index());
        while let Some((block, next)) = stack.last_mut() {
            if let Some(&successor) = graph[*block].end.successors().iter().rev().nth(*next) {
                *next += 1;
                if seen.insert(successor.index()) {
                    stack.push((successor, 0));
                }
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        let mut rank = vec![u32::MAX; graph.blocks.len()];
        for (place, block) in order.iter().enumerate() {
            rank[block.index()] = place as u32;
        }
        Cfg { order, rank }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block.index()] != u32::MAX
    }

    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.rank[from.index()] >= self.rank[to.index()]
    }

    pub fn is_loop_header(&self, graph: &Graph, block: Block) -> bool {
        graph[block].predecessors.iter().any(|&from| self.is_back_edge(from, block))
    }

    /// The blocks of the loop at `header`, inner loops included, in reverse postorder.
    pub fn loop_blocks(&self, graph: &Graph, header: Block) -> Vec<Block> {
        let mut seen = BitSet::new(graph.blocks.len());
        seen.insert(header.index());
        let mut blocks = vec![header];
        let mut work: Vec<Block> = graph[header].predecessors[1..].to_vec();
        while let Some(block) = work.pop() {
            if seen.insert(block.index()) {
                blocks.push(block);
                work.extend(&graph[block].predecessors);
            }
        }
        blocks.sort_unstable_by_key(|block| self.rank[block.index()]);
        blocks
    }
}
