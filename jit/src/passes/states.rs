//! Copies of frame states with some values exchanged.

use smallvec::SmallVec;

use crate::ir::{Graph, Op, State, Value};

/// Says what stands for a value in the copy.
pub trait Substitution {
    /// Called once for each value of a state that is not itself virtual, unless `copies` knows it.
    fn substitute(&mut self, graph: &mut Graph, value: Value, copies: &mut Copies) -> Value;
}

/// The objects that have been described for one state. An object must be the same node wherever it appears.
#[derive(Default)]
pub struct Copies(SmallVec<[(Value, Value); 8]>);

impl Copies {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.push((old, new));
    }

    pub fn value(&mut self, graph: &mut Graph, value: Value, by: &mut impl Substitution) -> Value {
        let value = graph.resolve(value);
        if let Some(&(_, copy)) = self.0.iter().find(|entry| entry.0 == value) {
            return copy;
        }
        if !matches!(graph[value].op, Op::Virtual(_)) {
            return by.substitute(graph, value, self);
        }
        let (op, ty, args) = (graph[value].op, graph[value].ty, graph[value].args.clone());
        let copy = graph.new_node(op, ty, &args);
        self.insert(value, copy);
        for (index, &field) in args.iter().enumerate() {
            graph[copy].args[index] = self.value(graph, field, by);
        }
        copy
    }

    /// A frame in which nothing changes is shared.
    pub fn state(&mut self, graph: &mut Graph, state: State, by: &mut impl Substitution) -> State {
        let mut frame = graph[state].clone();
        frame.caller = frame.caller.map(|caller| self.state(graph, caller, by));
        for value in frame.values.iter_mut().filter(|value| **value != Value::NONE) {
            *value = self.value(graph, *value, by);
        }
        if frame.caller == graph[state].caller && frame.values == graph[state].values {
            state
        } else {
            graph.new_state(frame)
        }
    }
}
