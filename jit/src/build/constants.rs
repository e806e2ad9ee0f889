//! Objects that are known at compile time, and the folding of what is read from them.

use foldhash::HashMap;
use runtime::prelude::{ClassRef, Constant, FieldRef, Kind, Root};

use super::{Builder, Step};
use crate::ir::{Access, Facts, Object, Op, Order, Place, Reason, Ty, Value};

#[derive(Default)]
pub struct Objects {
    /// The node of each object, by its reference. Nothing moves while a graph is built.
    nodes: HashMap<u32, Value>,
    /// Arrays from `@Stable` fields, with how many of their dimensions are stable.
    stable: HashMap<Value, usize>,
}

impl Builder<'_, '_> {
    /// The node for what a root holds now and for good.
    pub(super) fn object_constant(&mut self, root: &'static Root) -> Value {
        let Some((identity, class)) = self.query.identify(root) else { return self.graph.null() };
        *self.objects.nodes.entry(identity).or_insert_with(|| {
            let value = self.graph.new_node(Op::Object(Object(root)), Ty::Ref, &[]);
            self.graph[value].facts = Facts::exactly(class);
            value
        })
    }

    pub(super) fn root_of(&self, value: Value) -> Option<&'static Root> {
        if let Op::Object(object) = self.graph[value].op { Some(object.0) } else { None }
    }

    pub(super) fn mirror(&mut self, class: ClassRef) -> Step<Value> {
        let mirror = self.query.mirror(class);
        self.resolved(mirror).map(|mirror| self.object_constant(mirror))
    }

    /// Reads a constant object. Zero and null count only if `is_final`.
    pub(super) fn fold(&mut self, object: Value, offset: u32, kind: Kind, is_final: bool) -> Option<Value> {
        match self.query.read(self.root_of(object)?, offset, kind, is_final)? {
            Constant::Primitive(_, bits) => Some(self.graph.constant(kind.into(), bits as i64)),
            Constant::Object(root) => Some(self.object_constant(root)),
        }
    }

    pub(super) fn fold_field(&mut self, object: Value, field: FieldRef) -> Step<Option<Value>> {
        // A path that cannot be taken may read a field that the object does not have.
        let has_field = |class: ClassRef| field.is_static() || class.is_subtype_of(field.class());
        if self.root_of(object).is_none() || !self.graph[object].facts.class.is_some_and(has_field) {
            return Ok(None);
        }
        if self.query.is_call_site_target(field) {
            return self.assume_target(object, field);
        }
        let is_final = self.query.is_constant(field);
        if !is_final && !field.is_stable() {
            return Ok(None);
        }
        let value = self.fold(object, field.offset(), field.kind(), is_final);
        if let Some(array) = value.filter(|_| field.is_stable()) {
            let dimensions = field.descriptor().as_bytes().iter().take_while(|&&letter| letter == b'[').count();
            self.objects.stable.insert(array, dimensions);
        }
        Ok(value)
    }

    /// A call site's target is taken to stay as it is.
    fn assume_target(&mut self, site: Value, field: FieldRef) -> Step<Option<Value>> {
        let Some(reason) = [Reason::Target, Reason::ClassAgain].into_iter().find(|&it| self.may_assume(it)) else {
            return Ok(None);
        };
        let Some(expected) = self.fold(site, field.offset(), Kind::Reference, false) else { return Ok(None) };
        let access = Access { place: Place::Field(field.offset()), kind: Kind::Reference, order: Order::Ordered };
        let actual = self.load(access, &[site], false, |_| Facts::default());
        let is_unchanged = self.equal(actual, expected);
        self.guard(is_unchanged, reason).map(|()| Some(expected))
    }

    /// The index has been checked.
    pub(super) fn fold_element(&mut self, array: Value, index: Value, kind: Kind) -> Option<Value> {
        let inner = self.objects.stable.get(&array)?.checked_sub(1)?;
        let offset =
            u32::try_from(heap::ELEMENTS_OFFSET as i64 + self.graph.as_constant(index)? * i64::from(kind.size()));
        let value = self.fold(array, offset.ok()?, kind, false)?;
        if inner != 0 {
            self.objects.stable.insert(value, inner);
        }
        Some(value)
    }
}
