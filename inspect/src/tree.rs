//! A tree of weights in which equal paths are merged, and its layout as a flame graph.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;

/// An index into a [`Tree`]. A node comes after its parent.
pub type NodeId = usize;
pub const ROOT: NodeId = 0;

/// Past this many nodes, a new path counts towards its longest known beginning.
const MOST_NODES: usize = 200_000;
/// Narrower bars, as a share of the whole, are not drawn.
const NARROWEST: f64 = 0.002;

pub struct Node<K> {
    pub parent: NodeId,
    /// None for the root.
    pub key: Option<K>,
    /// Its weight without its descendants'.
    pub own: u64,
}

pub struct Tree<K> {
    pub nodes: Vec<Node<K>>,
    children: HashMap<(NodeId, K), NodeId>,
}

impl<K> Default for Tree<K> {
    fn default() -> Self {
        Tree { nodes: vec![Node { parent: ROOT, key: None, own: 0 }], children: HashMap::default() }
    }
}

/// One box of a flame graph. Its position and width are percentages.
pub struct Bar {
    pub label: String,
    /// What its tooltip says.
    pub detail: String,
    /// Whether it is the program's own, rather than the JDK's.
    pub is_own: bool,
    pub depth: usize,
    pub left: f64,
    pub width: f64,
}

impl<K: Copy + Eq + Hash> Tree<K> {
    /// The child of `parent` for `key`. On the first request `existing` may name another node to stand for it.
    #[inline]
    pub fn child(&mut self, parent: NodeId, key: K, existing: impl FnOnce(&Self) -> Option<NodeId>) -> NodeId {
        if let Some(&child) = self.children.get(&(parent, key)) {
            return child;
        }
        if self.nodes.len() >= MOST_NODES {
            return parent;
        }
        let child = existing(self).unwrap_or_else(|| {
            self.nodes.push(Node { parent, key: Some(key), own: 0 });
            self.nodes.len() - 1
        });
        self.children.insert((parent, key), child);
        child
    }

    /// The nodes from `node` up to the root, which is left out.
    pub fn ancestry(&self, node: NodeId) -> impl Iterator<Item = (NodeId, K)> {
        let nodes = std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent));
        nodes.map_while(|node| Some((node, self.nodes[node].key?)))
    }

    /// Sums the weights.
    pub fn weigh(&self) -> Weights {
        let mut totals: Vec<u64> = self.nodes.iter().map(|node| node.own).collect();
        let mut children = vec![Vec::new(); totals.len()];
        for (id, node) in self.nodes.iter().enumerate().skip(1).rev() {
            totals[node.parent] += totals[id];
            children[node.parent].push(id);
        }
        children.iter_mut().for_each(|list| list.sort_by_key(|&id| (Reverse(totals[id]), id)));
        Weights { totals, children }
    }
}

/// What follows from the weights of a [`Tree`], by node.
pub struct Weights {
    /// With all descendants.
    pub totals: Vec<u64>,
    /// The heaviest first.
    pub children: Vec<Vec<NodeId>>,
}

impl Weights {
    /// Lays the tree out below its root. `describe` gives a node's label, detail and [`Bar::is_own`].
    pub fn bars(&self, describe: impl Fn(NodeId) -> (String, String, bool)) -> Vec<Bar> {
        let (mut bars, mut open) = (Vec::new(), vec![(ROOT, 0, 0.0)]);
        while let Some((parent, depth, mut left)) = open.pop() {
            for &child in &self.children[parent] {
                let share = self.totals[child] as f64 / self.totals[ROOT].max(1) as f64;
                if share < NARROWEST {
                    break;
                }
                let (label, detail, is_own) = describe(child);
                bars.push(Bar { label, detail, is_own, depth, left, width: share * 100.0 });
                open.push((child, depth + 1, left));
                left += share * 100.0;
            }
        }
        bars
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_paths_merge_and_bars_nest() {
        let mut tree = Tree::default();
        for (path, weight) in [("ab", 200), ("c", 250), ("ad", 300), ("ab", 249), ("e", 1)] {
            let leaf = path.chars().fold(ROOT, |node, key| tree.child(node, key, |_| None));
            tree.nodes[leaf].own += weight;
        }
        let bars = tree.weigh().bars(|node| (tree.nodes[node].key.unwrap().into(), String::new(), false));
        let shapes: Vec<_> =
            bars.iter().map(|bar| format!("{} {} {:.1} {:.1}", bar.label, bar.depth, bar.left, bar.width)).collect();
        assert_eq!(shapes, ["a 0 0.0 74.9", "c 0 74.9 25.0", "b 1 0.0 44.9", "d 1 44.9 30.0"]);
    }
}
