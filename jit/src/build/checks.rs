//! Guards, and the checks that instructions make: null, bounds, class and initialisation.
//!
//! A check is a guard until it has failed once. From then on it is a branch to code that throws.

use loader::State;
use runtime::prelude::{Class, ClassRef, Kind, MethodRef, Site};

use super::knowledge::Condition;
use super::{Builder, Step, Stop};
use crate::ir::{
    Access, Binary, Compare, Emit, Facts, Op, Order, Place, Reason, Routine, Target, Terminator, Ty, Value,
};

impl Builder<'_, '_> {
    pub(super) fn guard(&mut self, condition: Condition, reason: Reason) -> Step {
        match self.outcome(condition) {
            Some(true) => {}
            Some(false) => return Err(self.deoptimize(reason)),
            None => {
                let (state, trap) = (self.checkpoint(), self.trap(reason));
                let guard = self.add(Op::Guard { holds: condition.holds, trap }, Ty::Void, &[condition.value]);
                self.graph[guard].state = Some(state);
                self.learn(condition);
            }
        }
        Ok(())
    }

    pub(super) fn deoptimize(&mut self, reason: Reason) -> Stop {
        let (state, trap) = (self.checkpoint(), self.trap(reason));
        self.graph[self.path.block].frequency *= 0.0001;
        self.end(Terminator::Deoptimize { state, trap, exception: Value::NONE })
    }

    /// Leaves the instruction to the interpreter if the VM has no answer for it yet.
    pub(super) fn resolved<T>(&mut self, answer: Option<T>) -> Step<T> {
        if matches!(self.site(), Some(Site::Unreached)) && self.may_assume(Reason::Unreached) {
            return Err(self.deoptimize(Reason::Unreached));
        }
        answer.ok_or_else(|| self.deoptimize(Reason::Unresolved))
    }

    pub(super) fn resolved_class(&mut self, index: u16) -> Step<ClassRef> {
        let class = self.query.class(self.scope.method, index);
        self.resolved(class)
    }

    /// The class of a cast or a type test. That is not resolved while the operand is null, which is then assumed.
    pub(super) fn class_to_test(&mut self, index: u16, object: Value) -> Step<Option<ClassRef>> {
        let class = self.query.class(self.scope.method, index);
        if class.is_none() {
            let is_null = self.is_null(object);
            self.guard(is_null, Reason::Unresolved)?;
        }
        Ok(class)
    }

    pub(super) fn check(&mut self, condition: Condition, reason: Reason, failure: Routine, args: &[Value]) -> Step {
        if self.outcome(condition) == Some(true) || self.may_assume(reason) {
            return self.guard(condition, reason);
        }
        let [passed, failed] = self.split(condition, 0.999);
        super::unless_ended(self.resume(failed).and_then(|()| self.raise_new(failure, args)))?;
        self.resume(passed)
    }

    pub(super) fn check_null(&mut self, object: Value) -> Step {
        let is_null = self.is_null(object);
        self.check(!is_null, Reason::Null, Routine::NullPointer, &[])
    }

    pub(super) fn check_index(&mut self, array: Value, index: Value) -> Step {
        self.check_null(array)?;
        let length = self.length(array);
        let in_bounds = self.compare(Compare::Below, index, length);
        self.check(in_bounds.into(), Reason::Bounds, Routine::IndexOutOfBounds, &[index, length])
    }

    /// What the facts say about whether `object`, if it is not null, is an instance of `class`.
    fn is_known_instance(&self, object: Value, class: ClassRef) -> Option<bool> {
        if self.query.is_object(class) {
            return Some(true);
        }
        let facts = self.facts(object);
        let known = facts.class?;
        let is_plain = |class: ClassRef| !class.is_interface() && !class.is_array();
        let is_disjoint = || is_plain(known) && is_plain(class) && !class.is_subtype_of(known);
        if known.is_subtype_of(class) { Some(true) } else { (facts.exact || is_disjoint()).then_some(false) }
    }

    pub(super) fn instance_of(&mut self, object: Value, class: ClassRef) -> Condition {
        let is_null = self.graph.as_constant(object).is_some();
        match self.is_known_instance(object, class) {
            Some(true) => return !self.is_null(object),
            known if is_null || known.is_some() => return self.graph.int(0).into(),
            _ => {}
        }
        let op = if self.facts(object).non_null { Op::ClassOf } else { Op::ClassOrVoid };
        let (actual, wanted) = (self.pure(op, Ty::Int, &[object]), self.graph.class(class));
        let op = if self.query.instances_of(class).exact { Op::Compare(Compare::Eq) } else { Op::IsSubtype };
        self.pure(op, Ty::Int, &[actual, wanted]).into()
    }

    pub(super) fn has_class(&mut self, object: Value, class: ClassRef) -> Condition {
        self.query.depend_on(class);
        let (actual, wanted) = (self.class_of(object), self.graph.class(class));
        self.compare(Compare::Eq, actual, wanted).into()
    }

    /// The reason under which the current instruction may assume that only the classes in its profile turn up.
    pub(super) fn class_assumption(&self) -> Option<Reason> {
        [Reason::Class, Reason::ClassAgain].into_iter().find(|&reason| self.may_assume(reason))
    }

    /// Narrows the operand of a cast or a type test by its profile, where that makes the test cheaper.
    pub(super) fn speculate_on_operand(&mut self, object: Value, class: ClassRef) -> Step {
        let Some(Site::Types { seen, others, null_seen: false }) = self.site() else { return Ok(()) };
        let only = (seen.len() == 1 && *others == 0).then(|| seen[0].0);
        if seen.is_empty() || self.is_known_instance(object, class).is_some() || !self.may_assume(Reason::Null) {
            return Ok(());
        }
        let is_null = self.is_null(object);
        self.guard(!is_null, Reason::Null)?;
        let is_slow = class.is_interface() || class.is_array();
        if let Some(only) = only.filter(|_| is_slow && self.may_assume(Reason::Class)) {
            let is_expected = self.has_class(object, only);
            self.guard(is_expected, Reason::Class)?;
        }
        Ok(())
    }

    /// The condition under which a cast succeeds.
    pub(super) fn is_castable(&mut self, object: Value, class: ClassRef) -> Condition {
        if self.is_known_instance(object, class) == Some(true) {
            return self.graph.int(1).into();
        }
        let (is_instance, is_null) = (self.instance_of(object, class), self.is_null(object));
        self.either(is_instance, is_null)
    }

    pub(super) fn either(&mut self, a: Condition, b: Condition) -> Condition {
        match (self.outcome(a), self.outcome(b)) {
            (Some(true), _) | (_, Some(false)) => a,
            (Some(false), _) | (_, Some(true)) => b,
            _ => {
                let (a, b) = (self.truth(a), self.truth(b));
                self.binary(Binary::Or, a, b).into()
            }
        }
    }

    pub(super) fn check_cast(&mut self, object: Value, class: ClassRef) -> Step {
        self.speculate_on_operand(object, class)?;
        let (castable, wanted) = (self.is_castable(object, class), self.graph.class(class));
        self.check(castable, Reason::Cast, Routine::ClassCast, &[object, wanted])?;
        self.add_facts(object, self.query.instances_of(class));
        Ok(())
    }

    /// `aastore`'s check.
    pub(super) fn check_store(&mut self, array: Value, value: Value) -> Step {
        let loaded_from = |access: Access| access.place == Place::Element && self.graph[value].args[0] == array;
        if self.graph.as_constant(value).is_some()
            || matches!(self.graph[value].op, Op::Load(access) if loaded_from(access))
        {
            return Ok(());
        }
        // An array nearly always has just the class that it was declared with.
        if let Facts { class: Some(declared), exact: false, .. } = self.facts(array)
            && declared.is_array()
            && self.may_assume(Reason::Class)
        {
            let is_declared = self.has_class(array, declared);
            self.guard(is_declared, Reason::Class)?;
        }
        let storable = match self.facts(array).exact_class().and_then(Class::component) {
            Some(component) => self.is_castable(value, component),
            None => {
                let class = self.class_of(array);
                let component = self.load_meta(class, Class::COMPONENT_OFFSET, Kind::Int, Order::Immutable);
                let actual = self.pure(Op::ClassOrVoid, Ty::Int, &[value]);
                let fits = self.pure(Op::IsSubtype, Ty::Int, &[actual, component]);
                let is_null = self.is_null(value);
                self.either(fits.into(), is_null)
            }
        };
        self.check(storable, Reason::Cast, Routine::ArrayStore, &[value])
    }

    pub(super) fn initialize(&mut self, class: ClassRef) -> Step {
        // A static method runs only once its class is initialised, or on the thread that is initialising it.
        let is_own = |method: &MethodRef| method.is_static() && method.class() == class;
        if self.query.is_initialized(class) || self.callers.iter().chain([&self.scope.method]).any(is_own) {
            return Ok(());
        }
        let address = self.graph.class(class);
        let state = self.load_meta(address, Class::STATE_OFFSET, Kind::Byte, Order::Ordered);
        let initialized = self.graph.int(State::Initialized as i32);
        let is_ready = self.equal(state, initialized);
        let initialize = |b: &mut Self| b.call(Target::Runtime(Routine::Initialize), Ty::Void, &[address]);
        self.choose(is_ready, 0.999, |_| Ok(Value::NONE), |b| initialize(b).map(|_| Value::NONE))?;
        Ok(())
    }
}
