//! The library methods that become a few nodes, or a call of a leaf routine.

use classfile::ClassFlags;
use heap::{ELEMENTS_OFFSET, MARK_OFFSET, mark};
use runtime::prelude::{Class, ClassRef, Intrinsic, Kind, Leaf, MethodRef, Mutator};
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::{Builder, Step};
use crate::ir::{
    Access, Atomic, Binary, Compare, Emit, Facts, Op, Order, Place, Reason, Routine, Target, Ty, Unary, Value,
};

impl Builder<'_, '_> {
    /// The result of a call, if its method is one that the compiler knows. A receiver is not null.
    pub(super) fn intrinsic(&mut self, method: MethodRef, args: &[Value]) -> Step<Option<Value>> {
        let Some(intrinsic) = Intrinsic::of(method) else { return Ok(None) };
        if intrinsic.is_handle_call() {
            return self.handle_call(intrinsic, method, args);
        }
        let expanded = self.arithmetic_intrinsic(intrinsic, method, args);
        if let Some(result) = expanded.or_else(|| self.unsafe_intrinsic(intrinsic, args)) {
            return Ok(Some(result));
        }
        if let Some(result) = self.object_intrinsic(intrinsic, method, args)? {
            return Ok(Some(result));
        }
        Intrinsic::leaf_of(method).map(|leaf| self.call_leaf(leaf, intrinsic, method, args)).transpose()
    }

    /// Expands a virtual call for the receivers that inherit an intrinsic, and calls for the others.
    pub(super) fn virtual_intrinsic(&mut self, method: MethodRef, index: u16, args: &[Value]) -> Step<Option<Value>> {
        if Intrinsic::of(method) != Some(Intrinsic::HashCode) {
            return Ok(None);
        }
        let (target, address) = (self.virtual_target(args[0], index), self.graph.int(method.address() as i32));
        let is_inherited = self.equal(target, address);
        self.choose(is_inherited, 0.3, |b| b.identity_hash(method, args), |b| b.call_indirect(target, method, args))
            .map(Some)
    }

    fn call_leaf(&mut self, leaf: Leaf, intrinsic: Intrinsic, method: MethodRef, args: &[Value]) -> Step<Value> {
        let (function, ty) = (leaf as usize, method.return_kind().into());
        if matches!(intrinsic, Intrinsic::PureRoutine | Intrinsic::Power) {
            return Ok(self.pure(Op::Leaf { function, pure: true }, ty, args));
        }
        let before = self.may_assume(Reason::Intrinsic).then(|| self.checkpoint());
        let result = self.effect(Op::Leaf { function, pure: false }, ty, args);
        if ty == Ty::Ref {
            self.graph[result].facts = self.query.result_of(method);
        }
        let done = self.add(Op::LeafDone, Ty::Int, &[result]);
        let result = if ty == Ty::Void { Value::NONE } else { result };
        if before.is_some() {
            // A leaf that has declined has done nothing.
            self.path.checkpoint = before;
            self.guard(done.into(), Reason::Intrinsic)?;
            self.path.checkpoint = None;
            return Ok(result);
        }
        self.choose(done.into(), 0.9, |_| Ok(result), |b| b.call_typed(Target::Method(method), method, args))
    }

    fn arithmetic_intrinsic(&mut self, intrinsic: Intrinsic, method: MethodRef, args: &[Value]) -> Option<Value> {
        use Intrinsic::*;
        let ty = method.return_kind().into();
        let op = match intrinsic {
            ToBits(_) | FromBits(_) => Op::Unary(Unary::Bits),
            Sqrt => Op::Unary(Unary::Sqrt),
            Floor if self.query.can_round() => Op::Unary(Unary::Floor),
            Ceil if self.query.can_round() => Op::Unary(Unary::Ceil),
            Rint if self.query.can_round() => Op::Unary(Unary::Rint),
            Fma(_) if self.query.can_fuse() => Op::Fma,
            Abs(_) => Op::Unary(Unary::Abs),
            Min(_) => Op::Binary(Binary::Min),
            Max(_) => Op::Binary(Binary::Max),
            Power if self.graph.as_constant(args[1]) == Some(2_f64.to_bits() as i64) => {
                return Some(self.binary(Binary::Mul, args[0], args[0]));
            }
            MultiplyHigh => Op::Binary(Binary::MulHigh),
            ReverseBytes(_) => Op::Unary(Unary::ReverseBytes),
            LeadingZeros(kind) | TrailingZeros(kind) | BitCount(kind) => {
                let op = match intrinsic {
                    LeadingZeros(_) => Unary::LeadingZeros,
                    TrailingZeros(_) => Unary::TrailingZeros,
                    _ => Unary::BitCount,
                };
                let count = self.unary(op, kind.into(), args[0]);
                return Some(self.unary(Unary::Convert, Ty::Int, count));
            }
            _ => return None,
        };
        Some(self.pure(op, ty, args))
    }

    fn unsafe_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        use Intrinsic::*;
        let by = |volatile| if volatile { Order::Volatile } else { Order::Plain };
        let (kind, order, atomic) = match intrinsic {
            UnsafeGet { kind, volatile } | UnsafePut { kind, volatile } => (kind, by(volatile), None),
            UnsafePutRelease(kind) => (kind, Order::Ordered, None),
            UnsafeCompareAndSet(kind) | UnsafeCompareAndExchange(kind) => {
                (kind, by(true), Some(Atomic::CompareExchange))
            }
            UnsafeGetAndAdd(kind) => (kind, by(true), Some(Atomic::Add)),
            UnsafeGetAndSet(kind) => (kind, by(true), Some(Atomic::Exchange)),
            CompilerFence | FullFence | OnSpinWait => {
                self.effect(Op::Fence { full: intrinsic == FullFence }, Ty::Void, &[]);
                return Some(Value::NONE);
            }
            _ => return None,
        };
        let &[_, object, offset, ref operands @ ..] = args else { return None };
        let facts = self.facts(object);
        let field = (facts.class.filter(|_| facts.non_null).zip(self.graph.as_constant(offset)))
            .and_then(|(class, offset)| self.query.field_at(class, offset, kind));
        let (place, location) = match field {
            Some(field) => (Place::Field(field.offset()), &args[1..2]),
            None => (Place::Raw, &args[1..3]),
        };
        let access = Access { place, kind, order };
        Some(match (atomic, operands) {
            (Some(atomic), _) => {
                let all: SmallVec<[Value; 4]> = location.iter().chain(operands).copied().collect();
                let old = self.effect(Op::Atomic(atomic, access), kind.into(), &all);
                if matches!(intrinsic, UnsafeCompareAndSet(_)) {
                    self.compare(Compare::Eq, old, operands[0])
                } else {
                    old
                }
            }
            (None, &[value]) => {
                self.store(access, location, value, false);
                Value::NONE
            }
            (None, _) => self.load(access, location, false, |_| Facts::default()),
        })
    }

    fn object_intrinsic(&mut self, intrinsic: Intrinsic, method: MethodRef, args: &[Value]) -> Step<Option<Value>> {
        use Intrinsic::*;
        Ok(Some(match (intrinsic, args) {
            (GetClass, &[object]) => self.get_class(method, object)?,
            (HashCode, _) => self.identity_hash(method, args)?,
            (IdentityHashCode, &[object]) => {
                let is_null = self.is_null(object);
                self.choose(is_null, 0.01, |b| Ok(b.graph.int(0)), |b| b.identity_hash(method, args))?
            }
            (CurrentThread, _) => {
                let place = Place::Thread(Mutator::THREAD_OBJECT_OFFSET as u32);
                let access = Access { place, kind: Kind::Reference, order: Order::Plain };
                self.load(access, &[], false, |b| Facts { non_null: true, ..b.query.result_of(method) })
            }
            (IsInstance, &[mirror, object]) => {
                let is_instance = self.is_instance_by_mirror(mirror, object);
                self.truth(is_instance)
            }
            (IsArray | IsInterface | IsPrimitive, &[mirror]) => self.class_is(intrinsic, mirror),
            (IsAssignableFrom, &[mirror, other]) if self.may_assume(Reason::Null) => {
                self.check_null(other)?;
                let classes = [other, mirror].map(|mirror| self.class_address(mirror));
                self.pure(Op::IsSubtype, Ty::Int, &classes)
            }
            (RefersTo, &[reference, object]) => {
                let Some(field) = method.class().ancestry().find_map(|class| class.find_field("referent")) else {
                    return Ok(None);
                };
                let referent = self.read_field(reference, field)?;
                let is_same = self.equal(referent, object);
                self.truth(is_same)
            }
            (ClassCast, &[mirror, object]) if self.may_assume(Reason::Intrinsic) => {
                let class = self.class_behind(mirror);
                let castable = if let Some(class) = class {
                    self.is_castable(object, class)
                } else {
                    let (is_instance, is_null) = (self.is_instance_by_mirror(mirror, object), self.is_null(object));
                    self.either(is_instance, is_null)
                };
                self.guard(castable, Reason::Intrinsic)?;
                class.into_iter().for_each(|class| self.add_facts(object, self.query.instances_of(class)));
                object
            }
            (CheckIndex(kind), &[index, length, _]) if self.may_assume(Reason::Intrinsic) => {
                let zero = self.graph.constant(kind.into(), 0);
                let is_negative = Condition::from(self.compare(Compare::Lt, length, zero));
                self.guard(!is_negative, Reason::Intrinsic)?;
                let in_bounds = self.compare(Compare::Below, index, length);
                self.guard(in_bounds.into(), Reason::Intrinsic)?;
                index
            }
            (IsCompileConstant, &[object]) => self.graph.int(self.graph[object].op.floats().into()),
            (ReachabilityFence, _) => {
                self.add(Op::KeepAlive, Ty::Void, args);
                Value::NONE
            }
            (AllocateInstance, &[_, mirror]) => match self.class_behind(mirror) {
                Some(class) if self.query.is_plainly_allocated(class) => self.new_object(class)?,
                _ => return Ok(None),
            },
            (Clone, &[object]) => self.clone_object(object)?,
            (NewArray, &[mirror, length]) => return self.new_array_of(mirror, length),
            (ArrayCopy, &[source, from, target, to, length]) => {
                return self.array_copy([source, from, target, to, length]);
            }
            (Box, &[value]) => self.make_box(method, value)?,
            (GetChar | PutChar, &[array, index, ref value @ ..]) => {
                self.access_char(array, index, value.first().copied())?
            }
            (MultiplyMagnitudes, &[x, x_length, y, y_length, product]) if self.graph.as_constant(product).is_some() => {
                let length = self.binary(Binary::Add, x_length, y_length);
                let product = self.new_array(self.query.primitive_array(Kind::Int), length)?;
                return self.intrinsic(method, &[x, x_length, y, y_length, product]);
            }
            (GetCallerClass, _) => match self.callers.last() {
                Some(&caller) if self.query.is_plain_caller(caller, self.scope.method) => {
                    self.mirror(caller.class())?
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    /// The class or interface that a constant `Class` object stands for.
    pub(super) fn class_behind(&mut self, mirror: Value) -> Option<ClassRef> {
        self.query.class_behind(self.root_of(mirror)?).filter(|class| !class.is_primitive())
    }

    /// The address of the class that a `Class` object stands for.
    fn class_address(&mut self, mirror: Value) -> Value {
        if let Some(class) = self.root_of(mirror).and_then(|root| self.query.class_behind(root)) {
            return self.graph.class(class);
        }
        let access = Access { place: Place::Field(self.query.class_link()), kind: Kind::Int, order: Order::Plain };
        self.load(access, &[mirror], true, |_| Facts::default())
    }

    fn class_is(&mut self, sort: Intrinsic, mirror: Value) -> Value {
        let address = self.class_address(mirror);
        let known = self.graph.as_class(address);
        let (answer, offset, kind) = match sort {
            Intrinsic::IsArray => (known.map(Class::is_array), Class::COMPONENT_OFFSET, Kind::Int),
            Intrinsic::IsInterface => (known.map(Class::is_interface), Class::FLAGS_OFFSET, Kind::Char),
            _ => (known.map(Class::is_primitive), Class::KIND_OFFSET, Kind::Byte),
        };
        if let Some(answer) = answer {
            return self.graph.int(answer.into());
        }
        let word = self.load_meta(address, offset, kind, Order::Immutable);
        let sign = match sort {
            Intrinsic::IsArray => word,
            Intrinsic::IsInterface => self.binary_with(Binary::And, word, ClassFlags::INTERFACE.bits().into()),
            _ => self.binary_with(Binary::Xor, word, Kind::Reference as i64),
        };
        self.truth(sign.into())
    }

    fn is_instance_by_mirror(&mut self, mirror: Value, object: Value) -> Condition {
        if let Some(class) = self.class_behind(mirror) {
            return self.instance_of(object, class);
        }
        let (wanted, actual) = (self.class_address(mirror), self.pure(Op::ClassOrVoid, Ty::Int, &[object]));
        let (fits, is_null) = (self.pure(Op::IsSubtype, Ty::Int, &[actual, wanted]), self.is_null(object));
        !self.either(is_null, !Condition::from(fits))
    }

    fn get_class(&mut self, method: MethodRef, object: Value) -> Step<Value> {
        if let Some(mirror) = self.facts(object).exact_class().and_then(|class| self.query.mirror(class)) {
            return Ok(self.object_constant(mirror));
        }
        let class = self.class_of(object);
        let mirror = self.load_meta(class, Class::MIRROR_OFFSET, Kind::Reference, Order::Immutable);
        self.graph[mirror].facts = self.query.result_of(method);
        let is_missing = self.is_null(mirror);
        if self.may_assume(Reason::Intrinsic) {
            return self.guard(!is_missing, Reason::Intrinsic).map(|()| mirror);
        }
        self.choose(is_missing, 0.001, |b| b.call_typed(Target::Method(method), method, &[object]), |_| Ok(mirror))
    }

    /// `method` is one that gives the identity hash of its only argument, which is not null.
    fn identity_hash(&mut self, method: MethodRef, args: &[Value]) -> Step<Value> {
        let offset = self.graph.long(MARK_OFFSET as i64);
        let access = Access { place: Place::Raw, kind: Kind::Int, order: Order::Plain };
        let word = self.add(Op::Load(access), Ty::Int, &[args[0], offset]);
        let hash = self.binary_with(Binary::Ushr, word, mark::HASH_SHIFT.into());
        let assign = |b: &mut Self| match Intrinsic::leaf_of(method) {
            // The leaf gives the same number ever after, and changes nothing else.
            Some(leaf) => Ok(b.add(Op::Leaf { function: leaf as usize, pure: true }, Ty::Int, args)),
            None => b.call_typed(Target::Method(method), method, args),
        };
        self.choose(hash.into(), 0.9, |_| Ok(hash), assign)
    }

    fn clone_object(&mut self, object: Value) -> Step<Value> {
        // Most classes that call `super.clone` have no subclasses.
        let own = self.scope.method.class();
        let is_likely = self.facts(object).class == Some(own) && self.query.is_plainly_cloned(own);
        if is_likely && self.may_assume(Reason::Class) {
            let has_class = self.has_class(object, own);
            self.guard(has_class, Reason::Class)?;
        }
        let facts = self.facts(object);
        if let Some(class) = facts.exact_class()
            && let Some(copy) = self.copy_small(object, class)?
        {
            return Ok(copy);
        }
        let Some(class) = facts.exact_class().filter(|class| class.is_array()) else {
            let copy = self.call(Target::Runtime(Routine::Clone), Ty::Ref, &[object])?;
            self.graph[copy].facts = facts;
            return Ok(copy);
        };
        let length = self.length(object);
        let (copy, zero) = (self.new_array(class, length)?, self.graph.int(0));
        self.copy_elements(class, [object, zero, copy, zero, length]);
        Ok(copy)
    }

    /// `System.arraycopy`, where the classes of the arrays show that every element fits.
    fn array_copy(&mut self, args: [Value; 5]) -> Step<Option<Value>> {
        let [source, from, target, to, length] = args;
        let (held, wanted) = (self.facts(source).class, self.facts(target));
        let fits =
            |class: &ClassRef| source == target || wanted.exact && held.is_some_and(|it| it.is_subtype_of(class));
        let class = wanted.class.filter(|class| class.is_array()).filter(fits);
        let Some(class) = class.filter(|_| self.may_assume(Reason::Intrinsic)) else { return Ok(None) };
        // All are natural numbers if none of these is negative, and then the subtractions have not wrapped.
        let mut signs = length;
        for (array, start) in [(source, from), (target, to)] {
            let is_null = self.is_null(array);
            self.guard(!is_null, Reason::Intrinsic)?;
            let whole = self.length(array);
            let rest = self.binary(Binary::Sub, whole, start);
            let spare = self.binary(Binary::Sub, rest, length);
            signs = [start, rest, spare].into_iter().fold(signs, |signs, it| self.binary(Binary::Or, signs, it));
        }
        let zero = self.graph.int(0);
        let is_outside = Condition::from(self.compare(Compare::Lt, signs, zero));
        self.guard(!is_outside, Reason::Intrinsic)?;
        self.copy_elements(class, args);
        Ok(Some(Value::NONE))
    }

    fn copy_elements(&mut self, class: ClassRef, [source, from, target, to, length]: [Value; 5]) {
        let kind = class.component().map_or(Kind::Reference, Class::kind);
        let [from, to, bytes] = [(from, ELEMENTS_OFFSET), (to, ELEMENTS_OFFSET), (length, 0)].map(|(count, start)| {
            let count = self.unary(Unary::Convert, Ty::Long, count);
            let bytes = self.binary_with(Binary::Mul, count, kind.size().into());
            self.binary_with(Binary::Add, bytes, start as i64)
        });
        let function = crate::machine::element_copier(kind == Kind::Reference) as usize;
        self.effect(Op::Leaf { function, pure: false }, Ty::Void, &[source, from, target, to, bytes]);
    }

    fn new_array_of(&mut self, mirror: Value, length: Value) -> Step<Option<Value>> {
        if let Some(class) = self.root_of(mirror).and_then(|root| self.query.class_behind(root)?.array_class()) {
            return self.new_array(class, length).map(Some);
        }
        if !self.may_assume(Reason::Null) {
            return Ok(None);
        }
        self.check_null(mirror)?;
        let component = self.class_address(mirror);
        let class = self.load_meta(component, Class::ARRAY_CLASS_OFFSET, Kind::Int, Order::Plain);
        // If the class is not there yet, the interpreter makes it. Only `void` never has one.
        self.guard(class.into(), Reason::Rare)?;
        let array = self.call(Target::Runtime(Routine::NewArray), Ty::Ref, &[class, length])?;
        self.graph[array].facts = Facts::NON_NULL;
        Ok(Some(array))
    }

    /// Whether or not the box comes from the library's cache, its value is known.
    fn make_box(&mut self, method: MethodRef, value: Value) -> Step<Value> {
        let object = self.inline_or_call(method, &[value])?;
        self.add_facts(object, Facts::exactly(method.class()));
        method.class().find_field("value").into_iter().for_each(|field| self.note_final(object, field, value));
        Ok(object)
    }

    /// Reads or writes a `byte[]` as though it were a `char[]`.
    fn access_char(&mut self, array: Value, index: Value, value: Option<Value>) -> Step<Value> {
        self.check_null(array)?;
        let index = self.unary(Unary::Convert, Ty::Long, index);
        let bytes = self.binary_with(Binary::Shl, index, 1);
        let location = [array, self.binary_with(Binary::Add, bytes, ELEMENTS_OFFSET as i64)];
        let access = Access { place: Place::Raw, kind: Kind::Char, order: Order::Plain };
        let Some(value) = value else { return Ok(self.load(access, &location, false, |_| Facts::default())) };
        self.store(access, &location, value, false);
        Ok(Value::NONE)
    }
}
