//! Removes what is already known: values that a dominating node has computed, checks and branches whose outcome
//! follows from earlier ones, and loads of what was loaded or stored before.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::alias::{Location, Writes, narrowed};
use super::dominators::Dominators;
use crate::ir::{Block, Cfg, Compare, Emit, Expression, Graph, Op, Order, Place, Terminator, Ty, Value};

/// How many locations are remembered along a path.
const MEMORY_LIMIT: usize = 48;

/// Entries that each hold in the blocks that one block dominates.
type Scoped<T> = SmallVec<[(Block, T); 1]>;
type Memory = Vec<(Location, Value)>;

struct Pass<'a> {
    graph: &'a mut Graph,
    dominators: Dominators,
    block: Block,
    /// The node that is being looked at, which is used again if nothing about it changes.
    current: Value,
    values: HashMap<Expression, Scoped<Value>>,
    outcomes: HashMap<Value, Scoped<bool>>,
    memory: Memory,
}

pub fn remove(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    let mut memories = vec![Memory::new(); graph.blocks.len()];
    let (dominators, values, outcomes) = (Dominators::new(graph, &cfg), HashMap::default(), HashMap::default());
    let mut pass =
        Pass { graph, dominators, block: Block::ENTRY, current: Value::NONE, values, outcomes, memory: Memory::new() };
    for &block in &cfg.order {
        pass.block = block;
        pass.memory = pass.memory_at_start(&cfg, &memories);
        for node in std::mem::take(&mut pass.graph[block].nodes) {
            if pass.ends_block(node) {
                break;
            }
            pass.visit(node);
        }
        pass.visit_end();
        memories[block.index()] = std::mem::take(&mut pass.memory);
    }
    graph.tidy();
}

impl Emit for Pass<'_> {
    fn graph(&mut self) -> &mut Graph {
        self.graph
    }

    fn intern(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let entries = self.values.entry((op, ty, SmallVec::from_slice(args))).or_default();
        if let Some(&(_, value)) = entries.iter().rev().find(|entry| self.dominators.dominates(entry.0, self.block)) {
            return value;
        }
        let current = &self.graph[self.current];
        let is_current = current.op == op && current.ty == ty && &current.args[..] == args;
        let value = if is_current { self.current } else { self.graph.new_node(op, ty, args) };
        self.graph[self.block].nodes.push(value);
        entries.push((self.block, value));
        value
    }
}

impl Pass<'_> {
    fn find<T: Copy>(&self, entries: Option<&Scoped<T>>) -> Option<T> {
        entries?.iter().rev().find(|entry| self.dominators.dominates(entry.0, self.block)).map(|entry| entry.1)
    }

    fn memory_at_start(&mut self, cfg: &Cfg, memories: &[Memory]) -> Memory {
        let (block, predecessors) = (self.block, self.graph[self.block].predecessors.clone());
        let Some(first) = predecessors.first() else { return Memory::new() };
        let mut memory = memories[first.index()].clone();
        if predecessors.len() == 1 || memory.is_empty() {
            return memory;
        }
        if cfg.is_loop_header(self.graph, block) {
            let writes = Writes::of(self.graph, &cfg.loop_blocks(self.graph, block));
            memory.retain(|&(location, _)| !writes.may_change(location, self.graph));
            return memory;
        }
        memory.retain_mut(|(location, value)| {
            let on =
                |from: &Block| memories[from.index()].iter().find(|entry| entry.0 == *location).map(|entry| entry.1);
            let Some(inputs) = predecessors.iter().map(on).collect::<Option<SmallVec<[Value; 4]>>>() else {
                return false;
            };
            if inputs.iter().any(|input| input != value) {
                *value = self.graph.new_node(Op::Phi, location.kind.into(), &inputs);
                self.graph[block].phis.push(*value);
            }
            true
        });
        memory
    }

    /// A guard that cannot pass becomes the end of its block, since what it protects may be nonsense.
    fn ends_block(&mut self, node: Value) -> bool {
        let (Op::Guard { holds, trap }, Some(state)) = (self.graph[node].op, self.graph[node].state) else {
            return false;
        };
        let fails = self.outcome(self.graph.resolve(self.graph[node].args[0])) == Some(!holds);
        if fails {
            self.graph[self.block].end = Terminator::Deoptimize { state, trap, exception: Value::NONE };
        }
        fails
    }

    fn visit(&mut self, node: Value) {
        self.current = node;
        let args: SmallVec<[Value; 4]> = self.graph[node].args.iter().map(|&arg| self.graph.resolve(arg)).collect();
        self.graph[node].args.copy_from_slice(&args);
        let (op, ty) = (self.graph[node].op, self.graph[node].ty);
        if op.is_pure() {
            let value = self.known_subtype(op, &args).unwrap_or_else(|| self.pure(op, ty, &args));
            return self.graph.replace(node, value);
        }
        if let Some(location) = Location::of_plain_load(self.graph, node) {
            match self.memory.iter().find(|entry| entry.0 == location) {
                Some(&(_, value)) => return self.graph.replace(node, value),
                None => self.remember(location, node),
            }
        }
        match op {
            Op::Guard { holds, .. } if self.outcome(args[0]) == Some(holds) => return,
            Op::Guard { holds, .. } => self.outcomes.entry(args[0]).or_default().push((self.block, holds)),
            _ if op.changes_all_memory() => self.memory.clear(),
            Op::Store(access) => {
                let location = Location::of(self.graph, node, access);
                self.memory.retain(|entry| !entry.0.may_be(location, self.graph));
                if access.order == Order::Plain && !matches!(access.place, Place::Thread(_)) {
                    let value = narrowed(self, args[access.place.arity()], access.kind);
                    self.remember(location, value);
                }
            }
            _ => {}
        }
        self.graph[self.block].nodes.push(node);
    }

    fn remember(&mut self, location: Location, value: Value) {
        if self.memory.len() == MEMORY_LIMIT {
            self.memory.remove(0);
        }
        self.memory.push((location, value));
    }

    /// The result of a type test on an object whose own node tells its class.
    fn known_subtype(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        let (Op::IsSubtype, &[class, of]) = (op, args) else { return None };
        let known =
            (self.graph[class].op == Op::ClassOf).then(|| self.graph[self.graph[class].args[0]].facts.class)??;
        known.is_subtype_of(self.graph.as_class(of)?).then(|| self.graph.int(1))
    }

    fn visit_end(&mut self) {
        let Terminator::Branch { condition, targets } = self.graph[self.block].end else { return };
        let condition = self.graph.resolve(condition);
        if let Some(outcome) = self.outcome(condition) {
            self.graph[self.block].end = Terminator::Jump(targets[usize::from(!outcome)]);
        } else {
            self.outcomes.entry(condition).or_default().extend([(targets[0], true), (targets[1], false)]);
        }
    }

    fn outcome(&mut self, condition: Value) -> Option<bool> {
        let constant = self.graph.as_constant(condition).map(|bits| bits != 0);
        constant.or_else(|| self.find(self.outcomes.get(&condition))).or_else(|| self.implied(condition))
    }

    fn compared(&self, op: Compare, a: Value, b: Value) -> Option<bool> {
        let condition = self.find(self.values.get(&(Op::Compare(op), Ty::Int, SmallVec::from_slice(&[a, b]))))?;
        self.find(self.outcomes.get(&condition))
    }

    /// Relates a bounds check to the two signed comparisons that say the same.
    fn implied(&mut self, condition: Value) -> Option<bool> {
        let (Op::Compare(op), &[a, b]) = (self.graph[condition].op, &self.graph[condition].args[..]) else {
            return None;
        };
        if self.graph[a].ty != Ty::Int {
            return None;
        }
        let zero = self.graph.int(0);
        let is_natural =
            |value| self.graph.range(value).0 >= 0 || self.compared(Compare::Lt, value, zero) == Some(false);
        let holds = match op {
            Compare::Below => is_natural(a) && self.compared(Compare::Lt, a, b) == Some(true),
            Compare::Lt => self.compared(Compare::Below, a, b) == Some(true) && is_natural(b),
            _ => false,
        };
        holds.then_some(true)
    }
}
