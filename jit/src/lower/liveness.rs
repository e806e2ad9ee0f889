//! Which references are still needed, at the start of each block and after each safepoint.

use crate::ir::{BitSet, Block, Cfg, Graph, Op, State, Terminator, Ty, Value};

/// Its sets hold the numbers that it gives to references: to all but null and virtual objects.
pub struct Liveness {
    numbers: Vec<u32>,
    references: Vec<Value>,
    live_in: Vec<BitSet>,
    /// The numbers of the references that each state needs, once it has been met.
    states: Vec<Option<Box<[u32]>>>,
}

const NO_NUMBER: u32 = u32::MAX;

impl Liveness {
    pub fn new(graph: &Graph, cfg: &Cfg) -> Liveness {
        let placed = cfg.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
        let constants = (0..graph.nodes.len() as u32).map(Value).filter(|&it| matches!(graph[it].op, Op::Object(_)));
        let references: Vec<Value> = placed.filter(|&value| graph[value].ty == Ty::Ref).chain(constants).collect();
        let mut numbers = vec![NO_NUMBER; graph.nodes.len()];
        for (number, value) in references.iter().enumerate() {
            numbers[value.index()] = number as u32;
        }
        let live_in = vec![BitSet::new(references.len()); graph.blocks.len()];
        let mut liveness = Liveness { numbers, references, live_in, states: vec![None; graph.states.len()] };
        for &block in cfg.order.iter().rev() {
            liveness.live_in[block.index()] = liveness.scan(graph, block, |_| {});
        }
        // What is live at a loop's start is live all through it. Outer loops come first.
        for &header in cfg.order.iter().filter(|&&block| cfg.is_loop_header(graph, block)) {
            let live = liveness.live_in[header.index()].clone();
            for block in cfg.loop_blocks(graph, header) {
                liveness.live_in[block.index()].union(&live);
            }
        }
        liveness
    }

    pub fn count(&self) -> usize {
        self.references.len()
    }

    pub fn number(&self, value: Value) -> Option<usize> {
        Some(self.numbers[value.index()]).filter(|&number| number != NO_NUMBER).map(|number| number as usize)
    }

    pub fn reference(&self, number: usize) -> Value {
        self.references[number]
    }

    /// The block's own phis are left out.
    pub fn at_start(&self, block: Block) -> &BitSet {
        &self.live_in[block.index()]
    }

    pub fn contains(&self, set: &BitSet, value: Value) -> bool {
        self.number(value).is_some_and(|number| set.contains(number))
    }

    /// What is live across each safepoint of the block, last first.
    pub fn after_safepoints(&mut self, graph: &Graph, block: Block) -> Vec<BitSet> {
        let mut sets = Vec::new();
        if graph[block].nodes.iter().any(|&node| graph[node].op.safepoint().is_some()) {
            self.scan(graph, block, |live| sets.push(live.clone()));
        }
        sets
    }

    fn scan(&mut self, graph: &Graph, block: Block, mut at_safepoint: impl FnMut(&BitSet)) -> BitSet {
        let (data, mut live) = (&graph[block], BitSet::new(self.count()));
        data.end.successors().iter().for_each(|&successor| live.union(self.at_start(successor)));
        if let Terminator::Jump(target) = data.end
            && let Some(edge) = graph[target].predecessors.iter().position(|&from| from == block)
        {
            graph[target].phis.iter().for_each(|&phi| self.add(&mut live, graph[phi].args[edge]));
        }
        data.end.operand().into_iter().for_each(|operand| self.add(&mut live, operand));
        self.add_state(graph, &mut live, data.end.state());
        for &value in data.nodes.iter().rev() {
            let node = &graph[value];
            self.number(value).into_iter().for_each(|number| live.remove(number));
            self.add_state(graph, &mut live, node.state);
            if node.op.safepoint().is_some() {
                at_safepoint(&live);
            }
            node.args.iter().for_each(|&arg| self.add(&mut live, arg));
        }
        data.phis.iter().filter_map(|&phi| self.number(phi)).for_each(|number| live.remove(number));
        live
    }

    fn add(&self, live: &mut BitSet, value: Value) {
        if let Some(number) = self.number(value) {
            live.insert(number);
        }
    }

    fn add_state(&mut self, graph: &Graph, live: &mut BitSet, state: Option<State>) {
        if let Some(state) = state {
            self.in_state(graph, state).iter().for_each(|&number| _ = live.insert(number as usize));
        }
    }

    /// The references that a state needs from the frame, which constant objects are not.
    pub fn in_state(&mut self, graph: &Graph, state: State) -> &[u32] {
        self.states[state.index()].get_or_insert_with(|| {
            let mut numbers = Vec::new();
            graph.for_each_state_value(state, |value| {
                if self.numbers[value.index()] != NO_NUMBER && !graph[value].op.floats() {
                    numbers.push(self.numbers[value.index()]);
                }
            });
            numbers.into()
        })
    }
}
