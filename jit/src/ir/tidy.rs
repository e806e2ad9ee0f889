//! Clears up after the builder or a pass.

use super::{BitSet, Block, Cfg, Graph, Op, State, Terminator, Value};

impl Graph {
    /// Applies replacements, and removes unreachable blocks, edges that their source no longer has, phis that choose
    /// nothing, and nodes that nothing needs. Joins a block to its only predecessor.
    pub fn tidy(&mut self) {
        let cfg = Cfg::new(self);
        self.drop_dead_edges(&cfg);
        self.drop_trivial_phis(&cfg);
        self.drop_unused_nodes(&cfg);
        self.join_blocks(&cfg);
    }

    fn drop_dead_edges(&mut self, cfg: &Cfg) {
        for block in (0..self.blocks.len() as u32).map(Block) {
            if !cfg.is_reachable(block) {
                self.clear(block);
                continue;
            }
            for edge in (0..self[block].predecessors.len()).rev() {
                let from = self[block].predecessors[edge];
                if !cfg.is_reachable(from) || !self[from].end.successors().contains(&block) {
                    self[block].predecessors.remove(edge);
                    for phi in &self.blocks[block.index()].phis {
                        self.nodes[phi.index()].args.remove(edge);
                    }
                }
            }
        }
    }

    fn clear(&mut self, block: Block) {
        let data = &mut self[block];
        data.predecessors.clear();
        data.phis.clear();
        data.nodes.clear();
        data.end = Terminator::Open;
    }

    fn drop_trivial_phis(&mut self, cfg: &Cfg) {
        let mut phis: Vec<Value> = cfg.order.iter().flat_map(|&block| self[block].phis.iter().copied()).collect();
        loop {
            let before = phis.len();
            phis.retain(|&phi| {
                if self.resolve(phi) != phi {
                    return false;
                }
                let mut inputs = self[phi].args.iter().map(|&input| self.resolve(input)).filter(|&input| input != phi);
                let only = inputs.next().filter(|&first| inputs.all(|input| input == first));
                only.inspect(|&only| self.replace(phi, only)).is_none()
            });
            if phis.len() == before {
                return;
            }
        }
    }

    fn drop_unused_nodes(&mut self, cfg: &Cfg) {
        let mut used = BitSet::new(self.nodes.len());
        let mut used_states = BitSet::new(self.states.len());
        let mut work: Vec<Value> = Vec::new();
        for &block in &cfg.order {
            let kept = |&&node: &&Value| self[node].op.has_effect() && self.resolve(node) == node;
            work.extend(self[block].nodes.iter().filter(kept));
            if let Some(operand) = self[block].end.operand().map(|operand| self.resolve(operand)) {
                self[block].end.operand_mut().into_iter().for_each(|slot| *slot = operand);
                work.push(operand);
            }
            self.use_state(self[block].end.state(), &mut used_states, &mut work);
        }
        while let Some(value) = work.pop() {
            if !used.insert(value.index()) {
                continue;
            }
            for index in 0..self[value].args.len() {
                let arg = self.resolve(self[value].args[index]);
                self[value].args[index] = arg;
                work.push(arg);
            }
            self.use_state(self[value].state, &mut used_states, &mut work);
        }
        for &block in &cfg.order {
            self[block].phis.retain(|phi| used.contains(phi.index()));
            self[block].nodes.retain(|node| used.contains(node.index()));
        }
    }

    fn use_state(&mut self, mut next: Option<State>, used: &mut BitSet, work: &mut Vec<Value>) {
        while let Some(state) = next.filter(|state| used.insert(state.index())) {
            for index in 0..self[state].values.len() {
                let value = self.resolve(self[state].values[index]);
                self[state].values[index] = value;
                work.push(value);
            }
            next = self[state].caller;
        }
    }

    fn join_blocks(&mut self, cfg: &Cfg) {
        for &block in &cfg.order {
            while let Terminator::Jump(next) = self[block].end
                && self[next].predecessors.len() == 1
            {
                let mut nodes = std::mem::take(&mut self[next].nodes);
                let end = std::mem::replace(&mut self[next].end, Terminator::Open);
                for &successor in end.successors() {
                    self[successor]
                        .predecessors
                        .iter_mut()
                        .filter(|from| **from == next)
                        .for_each(|from| *from = block);
                }
                self[block].nodes.append(&mut nodes);
                self[block].end = end;
                self.clear(next);
            }
        }
    }

    /// Removes every node for which `unwanted` holds. None of them may be used.
    pub fn remove_nodes(&mut self, unwanted: impl Fn(Op) -> bool) {
        for block in &mut self.blocks {
            block.nodes.retain(|node| !unwanted(self.nodes[node.index()].op));
        }
    }
}
