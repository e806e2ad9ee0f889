//! Reads a census: which classes hold the memory, and through which fields.

use std::cmp::Reverse;

use foldhash::HashMap;
use runtime::prelude::*;

use crate::census::{Census, Step, Type};
use crate::page::{Bytes, Count};
use crate::tree::{Bar, NodeId, ROOT, Weights};

const MOST_CLASSES: usize = 15;

/// The live heap, in words and numbers that outlast its classes.
pub struct Holders {
    pub live: Bytes,
    pub objects: Count,
    /// The heaviest path.
    pub largest: Option<Finding>,
    pub classes: Vec<ClassRow>,
    pub bars: Vec<Bar>,
}

/// What holds the most, and what it is full of.
pub struct Finding {
    pub holder: String,
    pub held: Bytes,
    pub percent: u64,
    pub class: String,
    pub count: Count,
    pub path: Vec<String>,
}

pub struct ClassRow {
    pub name: String,
    pub count: Count,
    /// The size of the instances.
    pub own: Bytes,
    /// That, and all that is first reached through them.
    pub held: Bytes,
    pub percent: u64,
    /// From a root to where most of it is.
    pub path: Vec<String>,
}

struct Reader<'a> {
    census: &'a Census,
    weights: Weights,
    thread_names: &'a [String],
}

/// A class as source code names it.
fn type_name(class: ClassRef) -> String {
    class.component().map_or_else(|| class.external_name(), |component| type_name(component) + "[]")
}

/// The same, without its package.
fn short_name(class: ClassRef) -> String {
    type_name(class).rsplit('.').next().unwrap_or_default().to_owned()
}

fn is_own(class: ClassRef) -> bool {
    !class.loader().is_privileged()
}

impl Reader<'_> {
    fn step(&self, node: NodeId) -> Option<Step> {
        self.census.tree.nodes[node].key
    }

    /// The field through which a node's objects are reached.
    fn field(&self, node: NodeId) -> Option<FieldRef> {
        let Step::To(Some(offset), _) = self.step(node)? else { return None };
        let (statics, class) = match self.step(self.census.tree.nodes[node].parent)? {
            Step::Statics(class) => (class.0.all_fields(), vm().known.class),
            step => (&[][..], step.class()?.0),
        };
        let instance = class.ancestry().flat_map(|class| class.all_fields()).filter(|field| !field.is_static());
        statics.iter().filter(|field| field.is_static()).chain(instance).find(|field| field.offset() == offset)
    }

    fn label(&self, node: NodeId, name: fn(ClassRef) -> String) -> String {
        match (self.step(node), self.field(node)) {
            (Some(Step::Statics(class)), _) => format!("class {}", name(class.0)),
            (Some(Step::Stack(index)), _) => format!("the stack of thread {}", self.thread_names[index]),
            (Some(Step::To(_, class)), Some(field)) => format!("{}: {}", field.name(), name(class.0)),
            (Some(Step::To(_, class)), None) => name(class.0),
            (Some(Step::Vm) | None, _) => "the VM and native code".into(),
        }
    }

    fn path(&self, node: NodeId) -> Vec<String> {
        let mut path: Vec<String> =
            self.census.tree.ancestry(node).map(|(node, _)| self.label(node, short_name)).collect();
        path.reverse();
        path
    }

    fn percent(&self, bytes: u64) -> u64 {
        (bytes * 100 + self.weights.totals[ROOT] / 2) / self.weights.totals[ROOT].max(1)
    }

    /// Follows the weight down for as long as it stays together. The holder is the last field that leads to one
    /// object only, the program's own if there is one; what leaks is the first crowd of the program's objects below.
    fn largest(&self) -> Option<Finding> {
        let Weights { totals, children } = &self.weights;
        let next = |&node: &NodeId| children[node].first().copied().filter(|&child| totals[child] * 4 >= totals[node]);
        let path: Vec<NodeId> = std::iter::successors(children[ROOT].first().copied(), next).collect();
        let single = path.iter().take_while(|&&node| self.census.counts[node] <= 1).count();
        // A list folds into one node, which its head's field leads to.
        let fields = path.iter().enumerate().take(single + 1).filter_map(|(at, &node)| Some((at, self.field(node)?)));
        let holder = fields.clone().rfind(|(_, field)| is_own(field.class()));
        let holder = holder.or_else(|| fields.clone().next().filter(|(_, field)| field.is_static()));
        let (at, holder) = match holder {
            Some((at, field)) => (at, format!("{}.{}", type_name(field.class()), field.name())),
            None => (0, self.label(*path.first()?, type_name)),
        };
        let objects =
            path[at..].iter().filter_map(|&node| Some((self.step(node)?.class()?.0, self.census.counts[node])));
        let own = objects.clone().find(|&(class, count)| count > 1 && is_own(class) && !class.is_array());
        let (class, count) = own.or_else(|| objects.clone().next_back())?;
        let held = totals[path[at]];
        let (percent, class, path) = (self.percent(held), type_name(class), self.path(*path.last()?));
        Some(Finding { holder, held: Bytes(held), percent, class, count: Count(count), path })
    }

    fn classes(&self) -> Vec<ClassRow> {
        let (tree, totals) = (&self.census.tree, &self.weights.totals);
        // For each class, what its outermost nodes hold, and the heaviest of them.
        #[expect(clippy::mutable_key_type, reason = "a `Type` is hashed by its address")]
        let mut held: HashMap<Type, (u64, NodeId)> = HashMap::default();
        for (id, node) in tree.nodes.iter().enumerate() {
            let Some(class) = node.key.and_then(Step::class) else { continue };
            if tree.ancestry(node.parent).all(|(_, step)| step.class() != Some(class)) {
                let (sum, heaviest) = held.entry(class).or_insert((0, id));
                *sum += totals[id];
                *heaviest = if totals[id] > totals[*heaviest] { id } else { *heaviest };
            }
        }
        // Objects that were folded into another class's node still count for their own.
        let size = |class: &Type| held.get(class).map_or(0, |&(sum, _)| sum).max(self.census.classes[class].bytes);
        let mut classes: Vec<&Type> = self.census.classes.keys().collect();
        classes.sort_by_cached_key(|&class| (Reverse(size(class)), class.0.name().as_bytes()));
        let row = |class: &Type| ClassRow {
            name: type_name(class.0),
            count: Count(self.census.classes[class].count),
            own: Bytes(self.census.classes[class].bytes),
            held: Bytes(size(class)),
            percent: self.percent(size(class)),
            path: held.get(class).map_or_else(Vec::new, |&(_, node)| self.path(node)),
        };
        classes.into_iter().take(MOST_CLASSES).map(row).collect()
    }

    fn bars(&self) -> Vec<Bar> {
        self.weights.bars(|node| {
            let (held, count) = (Bytes(self.weights.totals[node]), Count(self.census.counts[node]));
            let detail = match self.step(node) {
                Some(Step::To(..)) => format!("{count} × {}, holding {held}", self.label(node, type_name)),
                _ => format!("{}, holding {held}", self.label(node, type_name)),
            };
            let is_own = matches!(self.step(node), Some(Step::To(_, class) | Step::Statics(class)) if is_own(class.0));
            (self.label(node, short_name), detail, is_own)
        })
    }
}

impl Holders {
    /// `thread_names` are in the order of the stopped world's threads.
    pub fn of(census: &Census, thread_names: &[String]) -> Holders {
        let reader = Reader { census, weights: census.tree.weigh(), thread_names };
        Holders {
            live: Bytes(reader.weights.totals[ROOT]),
            objects: Count(census.counts.iter().sum()),
            largest: reader.largest(),
            classes: reader.classes(),
            bars: reader.bars(),
        }
    }
}
