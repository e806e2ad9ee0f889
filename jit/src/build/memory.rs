//! Fields, elements and allocation, and what a path knows that memory holds.

use classfile::bytecode::ArrayKind;
use runtime::prelude::{ClassRef, FieldRef, Kind};
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::{Builder, Step};
use crate::ir::{Access, Binary, Compare, Emit, Facts, Op, Order, Place, Reason, Routine, Target, Ty, Value};

/// The longest array that is cloned with no call.
const FEW_ELEMENTS: i64 = 8;
/// How many locations a path remembers.
const CAPACITY: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    place: Place,
    kind: Kind,
    /// The object, and an element's index.
    location: [Value; 2],
    value: Value,
    /// Whether only a constructor writes it.
    is_final: bool,
}

/// The values that were last loaded from or stored in some locations, oldest first.
#[derive(Clone, Default)]
pub struct Memory(Vec<Cell>);

impl Memory {
    pub fn forget_mutable(&mut self) {
        self.0.retain(|cell| cell.is_final);
    }

    pub fn intersect(&mut self, other: &Memory) {
        self.0.retain(|cell| other.0.contains(cell));
    }

    fn remember(&mut self, access: Access, location: &[Value], value: Value, is_final: bool) {
        if self.0.len() == CAPACITY {
            self.0.remove(0);
        }
        self.0.push(Cell { place: access.place, kind: access.kind, location: pair(location), value, is_final });
    }

    fn recall(&self, access: Access, location: &[Value]) -> Option<Value> {
        let wanted = (access.place, access.kind, pair(location));
        self.0.iter().find(|cell| (cell.place, cell.kind, cell.location) == wanted).map(|cell| cell.value)
    }
}

fn pair(location: &[Value]) -> [Value; 2] {
    [0, 1].map(|index| location.get(index).copied().unwrap_or(Value::NONE))
}

pub fn element_kind(kind: ArrayKind) -> Kind {
    Kind::from_letter(kind.letter()).unwrap_or(Kind::Reference)
}

fn access_to(field: FieldRef) -> Access {
    // Closing a shared arena waits only for threads in the middle of an access, so each access must look again.
    let is_arena_state = field.name_bytes() == b"state" && field.class().package() == b"jdk/internal/foreign";
    let order = if field.is_volatile() || is_arena_state { Order::Volatile } else { Order::Plain };
    Access { place: Place::Field(field.offset()), kind: field.kind(), order }
}

impl Builder<'_, '_> {
    /// `facts` is asked only about a reference that is really loaded.
    pub(super) fn load(
        &mut self,
        access: Access,
        location: &[Value],
        is_final: bool,
        facts: impl FnOnce(&mut Self) -> Facts,
    ) -> Value {
        let is_tracked = access.order == Order::Plain && matches!(access.place, Place::Field(_) | Place::Element);
        if is_tracked && let Some(value) = self.path.memory.recall(access, location) {
            return value;
        }
        let op = Op::Load(access);
        if op.changes_all_memory() {
            self.path.memory.forget_mutable();
        }
        let value = self.add(op, access.kind.into(), location);
        if access.kind == Kind::Reference {
            self.graph[value].facts = facts(self);
        }
        if is_tracked {
            self.path.memory.remember(access, location, value, is_final);
        }
        value
    }

    pub(super) fn store(&mut self, access: Access, location: &[Value], value: Value, is_final: bool) {
        let value = self.narrow(value, access.kind);
        let holds_numbers = |class: ClassRef| class.component().is_some_and(|component| component.is_primitive());
        let is_data =
            |object| self.graph.as_constant(object).is_some() || self.facts(object).class.is_some_and(holds_numbers);
        let is_raw = access.place == Place::Raw;
        let access = if is_raw && is_data(location[0]) { Access { place: Place::Data, ..access } } else { access };
        let args: SmallVec<[Value; 3]> = location.iter().copied().chain([value]).collect();
        self.effect(Op::Store(access), Ty::Void, &args);
        if is_raw {
            return self.path.memory.0.retain(|cell| cell.place != Place::Element);
        }
        let (graph, [object, index]) = (&self.graph, pair(location));
        let is_new = |value: Value| matches!(graph[value].op, Op::New(..) | Op::NewArray(..));
        let differs = |[other, at]: [Value; 2]| {
            // A value from before an allocation is another object.
            other != object && (is_new(object) && other < object || is_new(other) && object < other)
                || at != index && graph[at].op.floats() && graph[index].op.floats()
        };
        let is_apart = |cell: &Cell| (cell.place, cell.kind) != (access.place, access.kind) || differs(cell.location);
        self.path.memory.0.retain(is_apart);
        if access.order == Order::Plain {
            self.path.memory.remember(access, location, value, is_final);
        }
    }

    pub(super) fn note_final(&mut self, object: Value, field: FieldRef, value: Value) {
        self.path.memory.remember(access_to(field), &[object], value, true);
    }

    /// Reads the method area.
    pub(super) fn load_meta(&mut self, address: Value, offset: usize, kind: Kind, order: Order) -> Value {
        let op = Op::Load(Access { place: Place::Meta(offset as u32), kind, order });
        if op.is_pure() { self.intern(op, kind.into(), &[address]) } else { self.add(op, kind.into(), &[address]) }
    }

    /// Reads a field of an object that is not null, or of a mirror.
    pub(super) fn read_field(&mut self, object: Value, field: FieldRef) -> Step<Value> {
        if let Some(value) = self.fold_field(object, field)? {
            return Ok(value);
        }
        let (is_final, mut access) = (self.query.is_constant(field), access_to(field));
        if self.query.changes_at_safepoints(field) {
            access.order = Order::Ordered;
        }
        Ok(self.load(access, &[object], is_final, |b| b.query.type_of(field)))
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Step<Value> {
        let field = self.query.field(self.scope.method, index, is_static, false);
        let field = self.resolved(field)?;
        let object = self.field_owner(field)?;
        self.read_field(object, field)
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Step {
        let field = self.query.field(self.scope.method, index, is_static, true);
        let field = self.resolved(field)?;
        let value = self.pop(field.kind().into())?;
        let object = self.field_owner(field)?;
        self.store(access_to(field), &[object], value, self.query.is_constant(field));
        Ok(())
    }

    fn field_owner(&mut self, field: FieldRef) -> Step<Value> {
        if field.is_static() {
            let mirror = self.mirror(field.class())?;
            return self.initialize(field.class()).map(|()| mirror);
        }
        let object = self.pop(Ty::Ref)?;
        self.check_null(object).map(|()| object)
    }

    pub(super) fn length(&mut self, array: Value) -> Value {
        match self.graph[array].op {
            Op::Object(object) if let Some(length) = self.query.length(object.0) => self.graph.int(length),
            _ => self.pure(Op::Length, Ty::Int, &[array]),
        }
    }

    pub(super) fn array_load(&mut self, kind: ArrayKind) -> Step<Value> {
        let (index, array) = (self.pop(Ty::Int)?, self.pop(Ty::Ref)?);
        self.check_index(array, index)?;
        let access = Access { place: Place::Element, kind: element_kind(kind), order: Order::Plain };
        if let Some(value) = self.fold_element(array, index, access.kind) {
            return Ok(value);
        }
        Ok(self.load(access, &[array, index], false, |b| {
            let component = b.facts(array).class.and_then(|class| class.component());
            component.map_or(Facts::default(), |component| b.query.instances_of(component))
        }))
    }

    pub(super) fn array_store(&mut self, kind: ArrayKind) -> Step {
        let (mut value, index, array) = (self.pop(kind.kind().into())?, self.pop(Ty::Int)?, self.pop(Ty::Ref)?);
        self.check_index(array, index)?;
        match kind {
            ArrayKind::Reference => self.check_store(array, value)?,
            ArrayKind::Byte => {
                let low_bit = self.binary_with(Binary::And, value, 1);
                if low_bit != value {
                    let holds_booleans = self.has_class(array, self.query.primitive_array(Kind::Boolean));
                    value = self.select(holds_booleans, low_bit, value);
                }
            }
            _ => {}
        }
        let access = Access { place: Place::Element, kind: element_kind(kind), order: Order::Plain };
        self.store(access, &[array, index], value, false);
        Ok(())
    }

    pub(super) fn new_object(&mut self, class: ClassRef) -> Step<Value> {
        self.initialize(class)?;
        if self.query.is_plainly_allocated(class) {
            let at = self.position();
            return Ok(self.allocate(Op::New(class, at), class, &[]));
        }
        let address = self.graph.class(class);
        let object = self.call(Target::Runtime(Routine::NewObject), Ty::Ref, &[address])?;
        self.graph[object].facts = Facts::exactly(class);
        Ok(object)
    }

    pub(super) fn new_array(&mut self, class: ClassRef, length: Value) -> Step<Value> {
        let zero = self.graph.int(0);
        let is_negative = Condition::from(self.compare(Compare::Lt, length, zero));
        self.check(!is_negative, Reason::NegativeSize, Routine::NegativeSize, &[length])?;
        let at = self.position();
        Ok(self.allocate(Op::NewArray(class, at), class, &[length]))
    }

    fn allocate(&mut self, op: Op, class: ClassRef, args: &[Value]) -> Value {
        self.query.depend_on(class);
        let state = self.is_caught().then(|| self.checkpoint());
        let object = self.add(op, Ty::Ref, args);
        self.graph[object].state = state;
        self.graph[object].facts = Facts::exactly(class);
        object
    }

    /// A copy of an object of exactly this class, if it is small enough to be copied piece by piece.
    pub(super) fn copy_small(&mut self, object: Value, class: ClassRef) -> Step<Option<Value>> {
        let Some(component) = class.component() else {
            let fields = || class.ancestry().flat_map(|class| class.all_fields()).filter(|field| !field.is_static());
            if !self.query.is_plainly_cloned(class) || fields().count() > 2 * FEW_ELEMENTS as usize {
                return Ok(None);
            }
            let copy = self.new_object(class)?;
            for field in fields() {
                let access = Access { order: Order::Plain, ..access_to(field) };
                let value = self.load(access, &[object], false, |b| b.query.type_of(field));
                self.store(access, &[copy], value, false);
            }
            return Ok(Some(copy));
        };
        let length = self.length(object);
        let Some(count) = self.graph.as_constant(length).filter(|&count| count <= FEW_ELEMENTS) else {
            return Ok(None);
        };
        let kind = if component.kind() == Kind::Boolean { Kind::Byte } else { component.kind() };
        let (copy, access) =
            (self.new_array(class, length)?, Access { place: Place::Element, kind, order: Order::Plain });
        for index in 0..count {
            let index = self.graph.int(index as i32);
            let value = self.load(access, &[object, index], false, |b| b.query.instances_of(component));
            self.store(access, &[copy, index], value, false);
        }
        Ok(Some(copy))
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: u8) -> Step<Value> {
        let class = self.resolved_class(index)?;
        let mut args = (0..dimensions).map(|_| self.pop(Ty::Int)).collect::<Step<Vec<Value>>>()?;
        args.extend([self.graph.int(dimensions.into()), self.graph.class(class)]);
        args.reverse();
        let array = self.call(Target::Runtime(Routine::NewMultiArray), Ty::Ref, &args)?;
        self.graph[array].facts = Facts::exactly(class);
        Ok(array)
    }
}
