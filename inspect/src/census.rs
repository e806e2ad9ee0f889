//! Walks the live heap, and merges the shortest path to each object into one tree.
//!
//! The walk is breadth first, from static fields, then from stacks, then from the VM's own roots. It needs one bit
//! for each object, and a queue.

use std::collections::VecDeque;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use heap::Form;
use runtime::StoppedWorld;
use runtime::prelude::*;

use crate::tree::{NodeId, ROOT, Tree};

/// From this depth, a step that a path has taken before leads back to where it led then.
const FOLDING_DEPTH: usize = 12;
/// What lies deeper counts towards the last node.
const DEEPEST: usize = 40;

/// A class, compared by identity.
#[derive(Clone, Copy)]
pub struct Type(pub ClassRef);

impl PartialEq for Type {
    fn eq(&self, other: &Type) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// One step of a path from a root.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    /// To the `Class` object of this class, which holds its static fields.
    Statics(Type),
    /// To the stack of the thread with this index.
    Stack(usize),
    /// To what the VM and native code hold.
    Vm,
    /// To objects of a class: by the field at an offset, or else from an array or a root.
    To(Option<u32>, Type),
}

impl Step {
    pub fn class(self) -> Option<Type> {
        if let Step::To(_, class) = self { Some(class) } else { None }
    }
}

/// A number of objects and their size.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: u64,
    pub bytes: u64,
}

/// The strongly reachable objects. It refers to classes, so it must not outlast the stopped world.
#[derive(Default)]
pub struct Census {
    /// Weighted by bytes.
    pub tree: Tree<Step>,
    /// How many objects each node stands for.
    pub counts: Vec<u64>,
    pub classes: HashMap<Type, Tally>,
}

/// A set of references, as pages of bits.
#[derive(Default)]
struct Visited(Vec<Vec<u64>>);

impl Visited {
    const PAGE_BITS: usize = 1 << 20;

    /// Returns whether the object is new.
    #[inline]
    fn insert(&mut self, object: ObjRef) -> bool {
        let (page, bit) = (object.raw() as usize / Self::PAGE_BITS, object.raw() as usize % Self::PAGE_BITS);
        if page >= self.0.len() {
            self.0.resize_with(page + 1, Vec::new);
        }
        self.0[page].resize(Self::PAGE_BITS / 64, 0);
        let (word, mask) = (&mut self.0[page][bit / 64], 1 << (bit % 64));
        std::mem::replace(word, *word | mask) & mask == 0
    }
}

struct Walk<'gc> {
    m: &'gc Mutator,
    census: Census,
    visited: Visited,
    queue: VecDeque<(ObjRef, u32)>,
}

/// The node that a step folds into, so that lists and trees do not make a path for each element.
fn fold(tree: &Tree<Step>, parent: NodeId, step: Step) -> Option<NodeId> {
    let class = step.class()?;
    let depth = tree.ancestry(parent).count();
    if depth >= DEEPEST || (tree.nodes[parent].key?.class() == Some(class) && !class.0.is_array()) {
        return Some(parent);
    }
    tree.ancestry(parent).find(|&(_, earlier)| depth >= FOLDING_DEPTH && earlier == step).map(|(node, _)| node)
}

impl<'gc> Walk<'gc> {
    #[inline]
    fn reach(&mut self, parent: NodeId, step: impl FnOnce() -> Step, object: Ref<'gc>) {
        if !self.visited.insert(object.raw()) {
            return;
        }
        let (census, step) = (&mut self.census, step());
        let node = census.tree.child(parent, step, |tree| fold(tree, parent, step));
        // SAFETY: a `Ref` is a whole object.
        let (bytes, form) =
            unsafe { (heap::object_size(object.address()) as u64, heap::shape_of(object.address()).form()) };
        census.tree.nodes[node].own += bytes;
        census.counts.resize(census.tree.nodes.len(), 0);
        census.counts[node] += 1;
        let tally = census.classes.entry(Type(object.class())).or_default();
        (tally.count, tally.bytes) = (tally.count + 1, tally.bytes + bytes);
        if form != Form::PrimitiveArray {
            self.queue.push_back((object.raw(), node as u32));
        }
    }

    #[inline]
    fn follow(&mut self, parent: NodeId, offset: Option<u32>, object: Option<Ref<'gc>>) {
        if let Some(object) = object {
            self.reach(parent, || Step::To(offset, Type(object.class())), object);
        }
    }

    fn finish(&mut self) {
        while let Some((raw, node)) = self.queue.pop_front() {
            // SAFETY: it was reached since the world stopped, so it is a whole object and has not moved.
            let (object, shape) = unsafe {
                let object = self.m.object(raw);
                (object, heap::shape_of(object.address()))
            };
            if shape.form() == Form::ReferenceArray {
                (0..object.length()).for_each(|index| self.follow(node as NodeId, None, object.element(index)));
            }
            for &offset in shape.reference_offsets() {
                self.follow(node as NodeId, Some(offset), object.object(offset));
            }
        }
    }
}

impl Census {
    pub fn take(m: &Mutator, world: &StoppedWorld) -> Census {
        let mut walk = Walk { m, census: Census::default(), visited: Visited::default(), queue: VecDeque::new() };
        // These come first, so that each has a node however large the tree grows.
        let mut root = |step| walk.census.tree.child(ROOT, step, |_| None);
        let stacks: Vec<NodeId> = (0..world.threads().count()).map(|index| root(Step::Stack(index))).collect();
        let shared = root(Step::Vm);
        vm().area.for_each_loader(|loader| {
            loader.for_each_class(|class| {
                if let Some(mirror) = m.read_root(class.mirror()) {
                    walk.reach(ROOT, || Step::Statics(Type(class)), mirror);
                }
            });
        });
        walk.finish();
        for (thread, node) in world.threads().zip(stacks) {
            world.for_each_root_of(m, thread, &mut |object| walk.follow(node, None, Some(object)));
        }
        walk.finish();
        world.for_each_shared_root(m, &mut |object| walk.follow(shared, None, Some(object)));
        walk.finish();
        walk.census.counts.resize(walk.census.tree.nodes.len(), 0);
        walk.census
    }
}
