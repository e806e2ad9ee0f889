//! Which memory operations can touch the same memory.

use runtime::prelude::{ClassRef, Kind};

use crate::ir::{Access, Binary, Block, Emit, Graph, Op, Order, Place, Ty, Unary, Value};

/// What a load or a store names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub place: Place,
    pub kind: Kind,
    /// The arguments that name it, and [`Value::NONE`] for those that its place does not have.
    pub base: Value,
    pub index: Value,
}

impl Location {
    pub fn of(graph: &Graph, node: Value, Access { place, kind, .. }: Access) -> Location {
        let arg = |index| if index < place.arity() { graph.resolve(graph[node].args[index]) } else { Value::NONE };
        Location { place, kind, base: arg(0), index: arg(1) }
    }

    /// The location of a load that gives the same value until something stores there.
    pub fn of_plain_load(graph: &Graph, node: Value) -> Option<Location> {
        let Op::Load(access) = graph[node].op else { return None };
        (access.order == Order::Plain && access.place != Place::Raw).then(|| Location::of(graph, node, access))
    }

    /// For both as they are at one moment.
    pub fn may_be(self, other: Location, graph: &Graph) -> bool {
        self.may_ever_be(other, graph)
            && !([self.place, other.place] == [Place::Element; 2] && differ(graph, self.index, other.index))
    }

    /// For both in any iterations of the loops that they are in.
    pub fn may_ever_be(self, other: Location, graph: &Graph) -> bool {
        let reaches = |store: Location, it: Location| {
            let is_in_heap = graph.as_constant(store.base).is_none();
            store.place == Place::Data && is_in_heap && it.place == Place::Element && it.kind != Kind::Reference
        };
        if reaches(self, other) || reaches(other, self) {
            return true;
        }
        // One instruction serves arrays of bytes and of booleans.
        let sort = |kind| if kind == Kind::Boolean { Kind::Byte } else { kind };
        if self.place != other.place || self.place == Place::Element && sort(self.kind) != sort(other.kind) {
            return false;
        }
        self.base == other.base || graph[self.base].ty != Ty::Ref || !are_distinct(graph, self.base, other.base)
    }
}

/// Whether two integers are the same value plus different constants.
fn differ(graph: &Graph, a: Value, b: Value) -> bool {
    let split = |value: Value| match (graph[value].op, &graph[value].args[..]) {
        (Op::Const(constant), _) => (Value::NONE, constant),
        (Op::Binary(Binary::Add), &[base, by]) if let Some(constant) = graph.as_constant(by) => (base, constant),
        _ => (value, 0),
    };
    let ((a, x), (b, y)) = (split(a), split(b));
    a == b && x != y
}

/// Whether two different nodes never give the same object.
fn are_distinct(graph: &Graph, a: Value, b: Value) -> bool {
    let is_new = |value: Value| matches!(graph[value].op, Op::New(..) | Op::NewArray(..));
    let is_older = |value: Value| matches!(graph[value].op, Op::Object(_) | Op::Param(_));
    if is_new(a) && (is_new(b) || is_older(b)) || is_new(b) && is_older(a) {
        return true;
    }
    let plain_class =
        |value: Value| graph[value].facts.class.filter(|class| !class.is_interface() && !class.is_array());
    let unrelated = |(a, b): (ClassRef, ClassRef)| !a.is_subtype_of(b) && !b.is_subtype_of(a);
    graph[a].op.floats() && graph[b].op.floats() || plain_class(a).zip(plain_class(b)).is_some_and(unrelated)
}

/// What some blocks may write.
pub struct Writes {
    everything: bool,
    locations: Vec<Location>,
}

impl Writes {
    /// More stores than this count as writing everything, which bounds the time of the passes.
    const LIMIT: usize = 128;

    pub fn of(graph: &Graph, blocks: &[Block]) -> Writes {
        let mut locations = Vec::new();
        for &node in blocks.iter().flat_map(|&block| &graph[block].nodes) {
            match graph[node].op {
                op if op.changes_all_memory() || locations.len() > Writes::LIMIT => {
                    return Writes { everything: true, locations: Vec::new() };
                }
                Op::Store(access) => locations.push(Location::of(graph, node, access)),
                _ => {}
            }
        }
        Writes { everything: false, locations }
    }

    pub fn may_change(&self, location: Location, graph: &Graph) -> bool {
        self.everything || self.locations.iter().any(|written| written.may_ever_be(location, graph))
    }
}

/// What a load of this kind gives after `value` has been stored.
pub fn narrowed(emit: &mut impl Emit, value: Value, kind: Kind) -> Value {
    match kind {
        Kind::Boolean => emit.binary_with(Binary::And, value, 1),
        Kind::Byte => emit.unary(Unary::ToByte, Ty::Int, value),
        Kind::Char => emit.unary(Unary::ToChar, Ty::Int, value),
        Kind::Short => emit.unary(Unary::ToShort, Ty::Int, value),
        _ => value,
    }
}
