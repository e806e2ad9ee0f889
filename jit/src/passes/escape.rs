//! Scalar replacement: an object that only this code sees is never allocated or locked, and its fields become values.
//! Deoptimisation makes it, from a description in the frame state.

use foldhash::HashMap;
use runtime::prelude::{ClassRef, Kind};
use smallvec::SmallVec;

use super::alias::narrowed;
use super::loops::Appender;
use super::states::{Copies, Substitution};
use crate::ir::{
    Access, Block, Cfg, Compare, Graph, Op, Place, State, Terminator, Ty, Value, VirtualObject, log2_size,
};

const MAX_ARRAY_LENGTH: i64 = 16;
/// The most fields that one round turns into values.
const MAX_VARIABLES: usize = 256;

/// An allocation that may be removed.
struct Candidate {
    class: ClassRef,
    length: u32,
    home: Block,
    /// The offset and kind of each field that is used.
    fields: SmallVec<[(u32, Kind); 4]>,
    /// Whether it changes outside the block that allocates it.
    changes_later: bool,
    /// The index of the variable that counts its locks, as an `Int` constant. Those of its fields follow.
    variable: usize,
}

type Candidates = HashMap<Value, Candidate>;

/// The value of each variable, or [`Value::NONE`] before its object's allocation.
type Variables = Vec<Value>;

/// Tells whether it removed any.
pub fn replace_objects(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let mut candidates = allocations(graph, &cfg);
    if candidates.is_empty() {
        return false;
    }
    drop_escaping(graph, &cfg, &mut candidates);
    let mut objects: Vec<Value> = candidates.keys().copied().collect();
    objects.sort_unstable();
    let mut count = 0;
    for object in objects {
        match candidates.get_mut(&object).filter(|_| count < MAX_VARIABLES) {
            Some(candidate) => (candidate.variable, count) = (count, count + 1 + candidate.fields.len()),
            None => drop(candidates.remove(&object)),
        }
    }
    if candidates.is_empty() {
        return false;
    }
    Replacer { candidates, variables: vec![Value::NONE; count], states: HashMap::default() }.run(graph, &cfg);
    graph.tidy();
    true
}

fn allocations(graph: &Graph, cfg: &Cfg) -> Candidates {
    let nodes = cfg.order.iter().flat_map(|&block| graph[block].nodes.iter().map(move |&node| (block, node)));
    let candidates = nodes.filter_map(|(home, node)| {
        let (class, length) = match graph[node].op {
            Op::New(class, _) => (class, 0),
            Op::NewArray(class, _) => {
                (class, graph.as_constant(graph[node].args[0]).filter(|it| (0..=MAX_ARRAY_LENGTH).contains(it))?)
            }
            _ => return None,
        };
        let candidate = Candidate {
            class,
            length: length as u32,
            home,
            fields: SmallVec::new(),
            changes_later: false,
            variable: 0,
        };
        Some((node, candidate))
    });
    candidates.collect()
}

impl Candidate {
    /// The offset that a load or store of this object uses, if it is a fixed one.
    fn offset(&self, graph: &Graph, node: Value, access: Access) -> Option<u32> {
        match access.place {
            Place::Field(offset) if !self.class.is_array() => Some(offset),
            Place::Element if self.class.is_array() => {
                let index =
                    u32::try_from(graph.as_constant(graph[node].args[1])?).ok().filter(|&index| index < self.length)?;
                Some(heap::ELEMENTS_OFFSET as u32 + (index << log2_size(access.kind)))
            }
            _ => None,
        }
    }

    /// Whether the object can be done without, where `node` has it as argument number `position`.
    fn admit(&mut self, graph: &Graph, node: Value, position: usize) -> bool {
        match graph[node].op {
            Op::Load(access) | Op::Store(access) if position == 0 => {
                let Some(offset) = self.offset(graph, node, access) else { return false };
                let known = self.fields.iter().find(|field| field.0 == offset).map(|field| field.1);
                if known.is_none() {
                    self.fields.push((offset, access.kind));
                }
                known.is_none_or(|kind| kind == access.kind)
            }
            Op::MonitorEnter(_) | Op::MonitorExit(_) | Op::Compare(Compare::Eq) => true,
            Op::ClassOf | Op::ClassOrVoid | Op::Length => true,
            _ => false,
        }
    }
}

fn drop_escaping(graph: &Graph, cfg: &Cfg, candidates: &mut Candidates) {
    for &block in &cfg.order {
        for &node in graph[block].phis.iter().chain(&graph[block].nodes) {
            for (position, arg) in graph[node].args.iter().enumerate() {
                if !matches!(graph[*arg].op, Op::New(..) | Op::NewArray(..)) {
                    continue;
                }
                let Some(candidate) = candidates.get_mut(arg) else { continue };
                candidate.changes_later |= block != candidate.home && matches!(graph[node].op, Op::Store(_));
                if !candidate.admit(graph, node, position) {
                    candidates.remove(arg);
                }
            }
        }
        if let Some(operand) = graph[block].end.operand() {
            candidates.remove(&operand);
        }
    }
}

struct Replacer {
    candidates: Candidates,
    variables: Variables,
    /// No store lies between two uses of a state, so one copy serves them all.
    states: HashMap<State, State>,
}

impl Replacer {
    fn run(&mut self, graph: &mut Graph, cfg: &Cfg) {
        let mut changing: Vec<usize> = (self.candidates.values().filter(|candidate| candidate.changes_later))
            .flat_map(|candidate| candidate.variable + 1..=candidate.variable + candidate.fields.len())
            .collect();
        changing.sort_unstable();
        let mut at_end = vec![Variables::new(); graph.blocks.len()];
        let mut loop_phis = Vec::new();
        for &block in &cfg.order {
            let predecessors = graph[block].predecessors.clone();
            if let Some(first) = predecessors.first() {
                self.variables.clone_from(&at_end[first.index()]);
            }
            if cfg.is_loop_header(graph, block) {
                for &variable in &changing {
                    if self.variables[variable] != Value::NONE {
                        self.variables[variable] = new_phi(graph, block, &[self.variables[variable]]);
                        loop_phis.push((block, variable, self.variables[variable]));
                    }
                }
            } else if predecessors.len() > 1 {
                for (variable, value) in
                    self.variables.iter_mut().enumerate().filter(|(_, value)| **value != Value::NONE)
                {
                    let inputs: SmallVec<[Value; 4]> =
                        predecessors.iter().map(|from| at_end[from.index()][variable]).collect();
                    if inputs.contains(&Value::NONE) {
                        *value = Value::NONE;
                    } else if inputs.iter().any(|input| input != value) {
                        *value = new_phi(graph, block, &inputs);
                    }
                }
            }
            self.visit_block(graph, block);
            at_end[block.index()].clone_from(&self.variables);
        }
        for (header, variable, phi) in loop_phis {
            let inputs: SmallVec<[Value; 2]> =
                graph[header].predecessors[1..].iter().map(|from| at_end[from.index()][variable]).collect();
            graph[phi].args.extend(inputs);
        }
    }

    fn visit_block(&mut self, graph: &mut Graph, block: Block) {
        for node in std::mem::take(&mut graph[block].nodes) {
            if !self.absorb(graph, block, node) {
                graph[node].state = graph[node].state.map(|state| self.describe(graph, state));
                graph[block].nodes.push(node);
            }
        }
        if let Terminator::Deoptimize { state, trap, exception } = graph[block].end {
            graph[block].end = Terminator::Deoptimize { state: self.describe(graph, state), trap, exception };
        }
    }

    /// Does at compile time what a node does to a removed object. False if the node has nothing to do with one.
    fn absorb(&mut self, graph: &mut Graph, block: Block, node: Value) -> bool {
        let op = graph[node].op;
        if let Some(candidate) = self.candidates.get(&node) {
            self.variables[candidate.variable] = graph.int(0);
            for (index, &(_, kind)) in candidate.fields.iter().enumerate() {
                self.variables[candidate.variable + 1 + index] = graph.constant(kind.into(), 0);
            }
            return true;
        }
        let Some(candidate) = graph[node].args.iter().take(2).find_map(|arg| self.candidates.get(arg)) else {
            return false;
        };
        let field = |access| {
            let offset = candidate.offset(graph, node, access);
            let index = candidate.fields.iter().position(|field| Some(field.0) == offset);
            candidate.variable + 1 + index.expect("each field that is used has been admitted")
        };
        let result = match op {
            Op::Load(access) => self.variables[field(access)],
            Op::Store(access) => {
                let (variable, value) = (field(access), graph.resolve(graph[node].args[access.place.arity()]));
                self.variables[variable] = narrowed(&mut Appender { graph, block }, value, access.kind);
                return true;
            }
            Op::MonitorEnter(_) | Op::MonitorExit(_) => {
                let change = if matches!(op, Op::MonitorEnter(_)) { 1 } else { -1 };
                let locks = &mut self.variables[candidate.variable];
                *locks = graph.int(graph.as_constant(*locks).unwrap_or(0) as i32 + change);
                return true;
            }
            Op::Compare(_) => graph.int((graph[node].args[0] == graph[node].args[1]).into()),
            Op::Length => graph.int(candidate.length as i32),
            _ => graph.class(candidate.class),
        };
        graph.replace(node, result);
        true
    }

    fn describe(&mut self, graph: &mut Graph, state: State) -> State {
        if let Some(&copy) = self.states.get(&state) {
            return copy;
        }
        let mut is_affected = false;
        graph.for_each_state_value(state, |value| is_affected |= self.candidates.contains_key(&value));
        let copy = if is_affected { Copies::default().state(graph, state, self) } else { state };
        self.states.insert(state, copy);
        copy
    }
}

impl Substitution for Replacer {
    fn substitute(&mut self, graph: &mut Graph, value: Value, copies: &mut Copies) -> Value {
        let Some(&Candidate { class, length, ref fields, variable, .. }) = self.candidates.get(&value) else {
            return value;
        };
        let locks = graph.as_constant(self.variables[variable]).unwrap_or(0) as u32;
        graph.virtuals.push(VirtualObject { class, length, fields: fields[..].into(), locks });
        let op = Op::Virtual(graph.virtuals.len() as u32 - 1);
        let object = graph.new_node(op, Ty::Ref, &self.variables[variable + 1..=variable + fields.len()]);
        copies.insert(value, object);
        object
    }
}

fn new_phi(graph: &mut Graph, block: Block, inputs: &[Value]) -> Value {
    let phi = graph.new_node(Op::Phi, graph[inputs[0]].ty, inputs);
    graph[block].phis.push(phi);
    phi
}
