//! Replaces a branch that the processor would often mispredict, and whose arms do next to nothing, by selections.

use crate::ir::{Binary, Block, Cfg, Graph, Op, Terminator, Value};

/// The share of the rarer arm from which a branch is taken to be hard to predict.
const BALANCE: f32 = 0.15;
/// The most operations, selections included, that may then run every time.
const MAX_COST: usize = 5;

/// Whether anything has changed.
pub fn choose_without_branches(graph: &mut Graph) -> bool {
    let forks = Cfg::new(graph).order;
    let changed = forks.into_iter().rev().filter(|&fork| flatten(graph, fork).is_some()).count() != 0;
    if changed {
        graph.tidy();
    }
    changed
}

fn is_cheap_and_safe(graph: &Graph, node: Value) -> bool {
    !graph[node].ty.is_float()
        && match graph[node].op {
            Op::Binary(op) => !matches!(op, Binary::Div | Binary::Rem),
            Op::Unary(_) | Op::Compare(_) | Op::Select => true,
            _ => false,
        }
}

fn flatten(graph: &mut Graph, fork: Block) -> Option<()> {
    let Terminator::Branch { condition, targets } = graph[fork].end else { return None };
    let [yes, no] = targets.map(|arm| &graph[arm]);
    let (&Terminator::Jump(join), &Terminator::Jump(other)) = (&yes.end, &no.end) else { return None };
    let is_balanced = yes.frequency.min(no.frequency) >= BALANCE * (yes.frequency + no.frequency);
    if join != other || !is_balanced || graph[condition].op == Op::IsSubtype {
        return None;
    }
    let edge = |arm: Block| graph[join].predecessors.iter().position(|&from| from == arm);
    let edges = [edge(targets[0])?, edge(targets[1])?];
    let differs = |phi: &Value| graph[*phi].args[edges[0]] != graph[*phi].args[edges[1]];
    let phis: Vec<Value> = graph[join].phis.iter().copied().filter(differs).collect();
    let moved = [&yes.nodes[..], &no.nodes[..]].concat();
    if moved.len() + phis.len() > MAX_COST
        || phis.iter().any(|&phi| graph[phi].ty.is_float())
        || !moved.iter().all(|&node| is_cheap_and_safe(graph, node))
    {
        return None;
    }
    graph[fork].nodes.extend(moved);
    for phi in phis {
        let [a, b] = edges.map(|edge| graph[phi].args[edge]);
        let selection = graph.new_node(Op::Select, graph[phi].ty, &[condition, a, b]);
        graph[fork].nodes.push(selection);
        graph[phi].args[edges[0]] = selection;
    }
    graph[fork].end = Terminator::Jump(join);
    graph[join].predecessors[edges[0]] = fork;
    graph[join].predecessors.remove(edges[1]);
    for phi in graph[join].phis.clone() {
        graph[phi].args.remove(edges[1]);
    }
    Some(())
}
