//! The edges between blocks: phis, and which references stay in registers across a merge or around a loop.

use cranelift_codegen::ir as clif;
use smallvec::SmallVec;

use super::references::{Form, Registers};
use super::{Lowering, type_of};
use crate::ir::{Block, Graph, Op, Ty, Value};

/// The most references, other than phis, that a loop keeps in registers.
const MAX_KEPT: usize = 7;

/// A block that takes parameters.
#[derive(Clone)]
struct Merge {
    block: clif::Block,
    /// The phis and the references that it takes, each with whether it is a reference in address form.
    parameters: Vec<(Value, bool)>,
    /// References that must have been saved on the way to it.
    saves: Vec<Value>,
}

pub struct Edges {
    /// Where a block with one predecessor starts.
    starts: Vec<Option<(clif::Block, Registers)>>,
    /// Where a block ended whose jump waits for its target's other predecessors.
    ends: Vec<Option<(clif::Block, Registers)>>,
    loops: Vec<Option<Merge>>,
    /// Whether a block's innermost loop makes few calls.
    keeps: Vec<bool>,
}

impl Edges {
    pub fn new(graph: &Graph) -> Edges {
        let count = graph.blocks.len();
        Edges {
            starts: vec![None; count],
            ends: vec![None; count],
            loops: vec![None; count],
            keeps: vec![false; count],
        }
    }

    /// Whether it pays to keep a reference in a register even though it has been saved.
    pub fn keeps_registers(&self, block: Block) -> bool {
        self.keeps[block.index()]
    }
}

impl Lowering<'_> {
    /// The start of a successor that has no other predecessor.
    pub(super) fn new_successor(&mut self, target: Block) -> clif::Block {
        let block = self.new_block_if(self.graph[target].is_cold());
        self.edges.starts[target.index()] = Some((block, self.registers_for(target)));
        block
    }

    /// Makes a successor start where the cursor is, with the current registers.
    pub(super) fn update_successor(&mut self, target: Block) {
        self.edges.starts[target.index()] = Some((self.current_block(), self.registers_for(target)));
    }

    fn registers_for(&self, target: Block) -> Registers {
        let live = self.liveness.at_start(target);
        let held = self.registers.held.iter().filter(|entry| self.liveness.contains(live, entry.0)).copied().collect();
        Registers { held, saved: self.registers.saved.clone() }
    }

    pub(super) fn jump(&mut self, target: Block) {
        match self.edges.loops[target.index()].take() {
            Some(merge) => {
                self.pass(self.block, target, &merge);
                self.edges.loops[target.index()] = Some(merge);
            }
            None => {
                self.edges.ends[self.block.index()] = Some((self.current_block(), std::mem::take(&mut self.registers)))
            }
        }
    }

    pub(super) fn enter_block(&mut self) {
        let (block, graph) = (self.block, self.graph);
        if let Some((start, registers)) = self.edges.starts[block.index()].take() {
            self.registers = registers;
            return self.switch_to(start);
        }
        let ends =
            graph[block].predecessors.iter().filter_map(|&from| Some((from, self.edges.ends[from.index()].take()?)));
        let ends: SmallVec<[(Block, (clif::Block, Registers)); 2]> = ends.collect();
        let is_loop = ends.len() < graph[block].predecessors.len();
        let start = self.new_block_if(graph[block].is_cold());
        let mut merge = Merge { block: start, parameters: Vec::new(), saves: Vec::new() };
        let mut held = SmallVec::new();
        if is_loop {
            self.plan_loop(&ends[0].1.1, &mut merge);
        } else {
            let arrivals: SmallVec<[_; 2]> = ends.iter().map(|(from, end)| (graph[*from].frequency, &end.1)).collect();
            held = self.plan_merge(&arrivals, &mut merge);
        }

        let mut saved = self.liveness.at_start(block).clone();
        for (from, (end, registers)) in ends {
            self.switch_to(end);
            self.registers = registers;
            self.pass(from, block, &merge);
            saved.intersect(&self.registers.saved);
        }
        self.switch_to(start);
        self.registers = Registers { held, saved };
        for &(value, is_address) in &merge.parameters {
            let parameter = self.add_parameter(start, type_of(graph[value].ty));
            match graph[value].ty {
                Ty::Ref => self.hold(value, Form::new(parameter, is_address)),
                _ => self.define(value, parameter),
            }
        }
        self.edges.loops[block.index()] = is_loop.then_some(merge);
    }

    /// Emits the jump from `from`, where the cursor is.
    fn pass(&mut self, from: Block, to: Block, merge: &Merge) {
        let (graph, mut args) = (self.graph, SmallVec::<[clif::Value; 8]>::new());
        let edge = graph[to].predecessors.iter().position(|&block| block == from).expect("it is a predecessor");
        for (index, &(value, is_address)) in merge.parameters.iter().enumerate() {
            let value = if index < graph[to].phis.len() { graph[value].args[edge] } else { value };
            args.push(if graph[value].ty == Ty::Ref { self.in_form(value, is_address) } else { self.get(value) });
        }
        merge.saves.iter().for_each(|&value| self.save(value));
        self.goto(merge.block, &args);
    }

    /// Gives the references that all predecessors hold in the same register.
    fn plan_merge(&self, arrivals: &[(f32, &Registers)], merge: &mut Merge) -> SmallVec<[(Value, Form); 8]> {
        let (graph, live) = (self.graph, self.liveness.at_start(self.block));
        for &phi in &graph[self.block].phis {
            let forms = || arrivals.iter().zip(&graph[phi].args).filter_map(|(arrival, &arg)| arrival.1.form(arg));
            merge.parameters.push((phi, graph[phi].ty == Ty::Ref && forms().any(Form::is_address)));
        }
        let total: f32 = arrivals.iter().map(|arrival| arrival.0).sum();
        let (mut common, mut seen) = (SmallVec::new(), SmallVec::<[Value; 16]>::new());
        for &(value, form) in arrivals.iter().flat_map(|arrival| &arrival.1.held) {
            if !self.liveness.contains(live, value) || seen.contains(&value) {
                continue;
            }
            seen.push(value);
            let holders = || arrivals.iter().filter_map(|arrival| Some((arrival.0, arrival.1.form(value)?)));
            let share = holders().map(|holder| holder.0).sum::<f32>() / total;
            let is_saved = || arrivals.iter().all(|arrival| self.is_saved(arrival.1, value));
            if arrivals.iter().all(|arrival| arrival.1.form(value) == Some(form)) {
                common.push((value, form));
            } else if share > 0.6 && (self.edges.keeps_registers(self.block) || !is_saved()) {
                merge.parameters.push((value, holders().any(|holder| holder.1.is_address())));
            } else {
                merge.saves.push(value);
            }
        }
        common
    }

    /// A loop with few calls holds the references that it uses most, and all others are saved before it.
    fn plan_loop(&mut self, entry: &Registers, merge: &mut Merge) {
        let (graph, header) = (self.graph, self.block);
        let (blocks, live) = (self.cfg.loop_blocks(graph, header), self.liveness.at_start(header));
        let (mut calls, mut uses) = (0.0, foldhash::HashMap::<Value, f32>::default());
        for &block in &blocks {
            let share = graph[block].frequency / graph[header].frequency;
            for node in graph[block].nodes.iter().map(|&node| &graph[node]) {
                calls += if matches!(node.op, Op::Call(..)) { share } else { 0.0 };
                for &arg in node.args.iter().filter(|&&arg| self.liveness.contains(live, arg)) {
                    *uses.entry(arg).or_default() += share;
                }
            }
        }
        let keeps = calls < 0.4;
        blocks.iter().for_each(|block| self.edges.keeps[block.index()] = keeps);
        let mut kept: Vec<(Value, f32)> = uses.into_iter().filter(|&(_, share)| keeps && share > 0.2).collect();
        kept.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        kept.truncate(MAX_KEPT);
        let phis = graph[header].phis.iter().copied();
        merge.parameters.extend(phis.chain(kept.iter().map(|entry| entry.0)).map(|it| (it, graph[it].ty == Ty::Ref)));
        let others = entry.held.iter().map(|entry| entry.0).filter(|&value| kept.iter().all(|entry| entry.0 != value));
        merge.saves.extend(others.filter(|&value| self.liveness.contains(live, value)));
    }
}
