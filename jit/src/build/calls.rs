//! Calls: finding their targets from classes and profiles.

use runtime::prelude::{Call, Class, ClassRef, Dispatch, Invoke, Kind, MethodRef, Site};
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::{Builder, Step, unless_ended};
use crate::ir::{Emit, Facts, Op, Order, Reason, Target, Ty, Value};

pub type Arguments = SmallVec<[Value; 8]>;

/// The share of a call's receivers for which a class gets a test of its own, even if there are others.
const WORTH_A_TEST: f32 = 0.3;

/// The receivers that a call has had, and can have here.
#[derive(Default)]
struct Receivers {
    /// Most frequent first, each with its target and its share.
    classes: SmallVec<[(ClassRef, MethodRef, f32); 2]>,
    is_complete: bool,
}

impl Builder<'_, '_> {
    pub(super) fn invoke(&mut self, index: u16, kind: Invoke) -> Step<Value> {
        let call = self.query.call(self.scope.method, index, kind);
        let call = self.resolved(call)?;
        let args = self.pop_arguments(&call)?;
        if kind == Invoke::Static {
            self.initialize(call.method.class())?;
        } else {
            self.check_null(args[0])?;
        }
        self.dispatch(&call, &args, true)
    }

    pub(super) fn invoke_dynamic(&mut self) -> Step<Value> {
        let call = self.query.dynamic_call(self.scope.method, self.scope.bci);
        let call = self.resolved(call)?;
        let args = self.pop_arguments(&call)?;
        self.dispatch(&call, &args, false)
    }

    fn pop_arguments(&mut self, call: &Call) -> Step<Arguments> {
        self.scope.awaits_int = Ty::from(call.method.return_kind()) == Ty::Int;
        let kinds = call.method.argument_kinds();
        let mut args: Arguments = call.appendix.map(|appendix| self.object_constant(appendix)).into_iter().collect();
        for &kind in kinds[..kinds.len() - args.len()].iter().rev() {
            args.push(self.pop(kind.into())?);
        }
        args.reverse();
        Ok(args)
    }

    /// Calls the method that `call` selects. A receiver is not null.
    pub(super) fn dispatch(&mut self, call: &Call, args: &[Value], is_profiled: bool) -> Step<Value> {
        let method = call.method;
        if call.dispatch == Dispatch::Direct {
            self.check_receiver(call, args)?;
            return self.call_method(method, args);
        }
        let (receiver, facts) = (args[0], self.facts(args[0]));
        if let Some(target) = facts.exact_class().and_then(|class| self.query.select(class, call)) {
            return self.call_method(target, args);
        }
        let narrowed = facts.class.filter(|class| !class.is_interface()).and_then(|it| self.query.select(it, call));
        let candidate = narrowed.unwrap_or(method);
        if narrowed.is_some_and(|target| target.is_final() || target.class().is_final()) {
            return self.call_method(candidate, args);
        }
        let receivers = if is_profiled { self.receivers(call, facts) } else { Receivers::default() };
        // A test of the class also serves the receiver's other calls, so it comes first where no subclass is in sight.
        let has_one_class = receivers.is_complete
            && matches!(receivers.classes[..], [(class, ..)] if class == candidate.class())
            && self.may_assume(Reason::Class);
        if !has_one_class && self.query.is_never_overridden(candidate) && self.may_assume(Reason::Overridden) {
            self.check_receiver(call, args)?;
            let is_overridden = Condition::from(self.pure(Op::Overridden(candidate), Ty::Int, &[receiver]));
            self.guard(!is_overridden, Reason::Overridden)?;
            return self.call_method(candidate, args);
        }
        self.dispatch_by_class(call, args, &receivers)
    }

    /// Leaves to the interpreter a receiver that lacks the call's interface, for which it will throw.
    fn check_receiver(&mut self, call: &Call, args: &[Value]) -> Step {
        if !call.checks_receiver() {
            return Ok(());
        }
        let implements = self.instance_of(args[0], call.named);
        self.guard(implements, Reason::Rare)
    }

    fn receivers(&mut self, call: &Call, facts: Facts) -> Receivers {
        let source = self.scope.source.clone();
        let Some(Site::Types { seen, others, .. }) = source.site(self.scope.bci) else { return Receivers::default() };
        let possible = || seen.iter().filter(|(class, _)| facts.class.is_none_or(|known| class.is_subtype_of(known)));
        let total = possible().map(|&(_, count)| count as f32).sum::<f32>() + *others as f32;
        let mut classes: SmallVec<[_; 2]> = possible()
            .filter_map(|&(class, count)| Some((class, self.query.select(class, call)?, count as f32 / total.max(1.0))))
            .collect();
        classes.sort_by(|a, b| b.2.total_cmp(&a.2));
        Receivers { is_complete: *others == 0 && !classes.is_empty() && classes.len() == possible().count(), classes }
    }

    fn dispatch_by_class(&mut self, call: &Call, args: &[Value], receivers: &Receivers) -> Step<Value> {
        let assumption = self.class_assumption().filter(|_| receivers.is_complete);
        let is_cold = self.graph[self.path.block].is_cold();
        let is_worthwhile = |share: f32| assumption.is_some() || share >= WORTH_A_TEST && !is_cold;
        let (mut paths, mut rest) = (Vec::new(), 1.0_f32);
        let mut last_resort = true;
        for (index, &(class, target, share)) in receivers.classes.iter().enumerate() {
            if !is_worthwhile(share) {
                break;
            }
            let has_class = self.has_class(args[0], class);
            let [yes, no] = match assumption.filter(|_| index + 1 == receivers.classes.len()) {
                Some(reason) => {
                    let passed = unless_ended(self.guard(has_class, reason))?;
                    [passed.map(|()| self.leave(Value::NONE)), None]
                }
                None => self.split(has_class, (share / rest).clamp(0.01, 0.99)),
            };
            if let Some(result) = unless_ended(self.resume(yes).and_then(|()| self.call_method(target, args)))? {
                paths.push(self.leave(result));
            }
            rest = (rest - share).max(0.01);
            last_resort = self.resume(no).is_ok();
            if !last_resort {
                break;
            }
        }
        if last_resort && let Some(result) = unless_ended(self.call_by_table(call, args))? {
            paths.push(self.leave(result));
        }
        self.merge(paths)
    }

    fn call_by_table(&mut self, call: &Call, args: &[Value]) -> Step<Value> {
        let method = call.method;
        if call.named != method.class() {
            self.check_receiver(call, args)?;
        }
        let Dispatch::Virtual(index) = call.dispatch else {
            return self.call_typed(Target::Interface(method), method, args);
        };
        if let Some(result) = self.virtual_intrinsic(method, index, args)? {
            return Ok(result);
        }
        let target = self.virtual_target(args[0], index);
        self.call_indirect(target, method, args)
    }

    pub(super) fn virtual_target(&mut self, receiver: Value, index: u16) -> Value {
        let class = self.class_of(receiver);
        self.load_meta(class, Class::VTABLE_OFFSET + 4 * usize::from(index), Kind::Int, Order::Immutable)
    }

    /// Calls the method at the address `target`, which returns what `like` does.
    pub(super) fn call_indirect(&mut self, target: Value, like: MethodRef, args: &[Value]) -> Step<Value> {
        let args: Arguments = std::iter::once(target).chain(args.iter().copied()).collect();
        self.call_typed(Target::Indirect, like, &args)
    }

    /// A real call. It gives [`Value::NONE`] for a `void` method.
    pub(super) fn call_typed(&mut self, target: Target, like: MethodRef, args: &[Value]) -> Step<Value> {
        self.query.depend_on(like.class());
        let result = self.call(target, like.return_kind().into(), args)?;
        match like.return_kind() {
            Kind::Void => return Ok(Value::NONE),
            Kind::Reference => self.graph[result].facts = self.query.result_of(like),
            _ => {}
        }
        Ok(result)
    }

    /// Runs exactly this method, in the cheapest way.
    pub(super) fn call_method(&mut self, method: MethodRef, args: &[Value]) -> Step<Value> {
        match self.intrinsic(method, args)? {
            Some(result) => Ok(result),
            None => self.inline_or_call(method, args),
        }
    }

    pub(super) fn inline_or_call(&mut self, method: MethodRef, args: &[Value]) -> Step<Value> {
        match self.source_to_inline(method, args) {
            Some(source) => self.inline(method, source, args),
            None => self.call_typed(Target::Method(method), method, args),
        }
    }
}
