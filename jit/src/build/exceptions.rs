//! Throwing and catching. Within one compilation a throw is a jump.

use runtime::prelude::Site;

use super::{Builder, Step, Stop, unless_ended};
use crate::ir::{Facts, Op, Reason, Routine, Target, Terminator, Trap, Ty, Value};

impl Builder<'_, '_> {
    /// Whether compiled code must see an exception that the current instruction throws.
    pub(super) fn is_caught(&self) -> bool {
        self.scope.catches_outside || self.scope.source.code.handlers_at(self.scope.bci).next().is_some()
    }

    /// Adds a call, and the way that its exceptions take.
    pub(super) fn call(&mut self, target: Target, ty: Ty, args: &[Value]) -> Step<Value> {
        let at = self.position();
        let result = self.effect(Op::Call(target, at), ty, args);
        if self.is_caught() {
            let (returned, thrown) = (self.successor(1.0), self.successor(0.001));
            self.end(Terminator::Catch([returned.block, thrown.block]));
            self.path = thrown;
            let exception = self.add(Op::Exception, Ty::Ref, &[]);
            self.graph[exception].facts = Facts::NON_NULL;
            unless_ended(self.raise(exception))?;
            self.path = returned;
        }
        Ok(result)
    }

    /// Throws the exception that a routine makes.
    pub(super) fn raise_new(&mut self, routine: Routine, args: &[Value]) -> Step {
        let at = self.position();
        let exception = self.effect(Op::Call(Target::Runtime(routine), at), Ty::Ref, args);
        self.graph[exception].facts = Facts::NON_NULL;
        self.raise(exception)
    }

    /// Throws from the current instruction. This always ends the path.
    pub(super) fn raise(&mut self, exception: Value) -> Step {
        let source = self.scope.source.clone();
        self.path.top = source.code.locals;
        for handler in source.code.handlers_at(self.scope.bci) {
            let trap = Trap { bci: handler.handler.0, ..self.trap(Reason::Exception) };
            let mut rest = None;
            if let Some(index) = handler.catch_type {
                let Some(class) = self.query.class(self.scope.method, index.0) else {
                    return Err(self.raise_in_interpreter(exception, trap));
                };
                let matches = self.instance_of(exception, class);
                let [caught, other] = self.split(matches, 0.5);
                if caught.is_none() {
                    self.resume(other)?;
                    continue;
                }
                self.resume(caught)?;
                rest = other;
            }
            if self.handler_has_run(trap) {
                self.push(exception)?;
                self.goto(handler.handler.0);
            } else {
                self.raise_in_interpreter(exception, trap);
            }
            self.resume(rest)?;
        }
        if !self.scope.catches_outside {
            let at = self.position();
            return Err(self.end(Terminator::Throw(exception, at)));
        }
        self.path.top = 0;
        let path = self.leave(exception);
        self.scope.unwinds.push(path);
        Err(Stop::Ended)
    }

    /// The profile does not count handlers, so this goes by the first profiled instruction from there on.
    fn handler_has_run(&self, trap: Trap) -> bool {
        let code = &self.scope.source.code;
        let end = code.blocks.get(code.block_at(trap.bci) + 1).map_or(u16::MAX, |next| next.bci);
        let Some(profile) = &self.scope.source.profile else { return true };
        let first = profile.sites.iter().find(|site| (trap.bci..end).contains(&site.0));
        first.is_none_or(|(_, site)| !matches!(site, Site::Unreached) && super::executions(site) != 0)
            || self.request.is_cautious
            || self.query.has_failed(trap)
    }

    fn raise_in_interpreter(&mut self, exception: Value, mut trap: Trap) -> Stop {
        if self.query.has_failed(trap) {
            trap.reason = Reason::Rare;
        }
        let state = self.frame(self.path.top);
        self.end(Terminator::Deoptimize { state, trap, exception })
    }

    /// Merges the paths on which an exception leaves the current method, and gives the exception.
    pub(super) fn gather_unwinds(&mut self) -> Step<Value> {
        let paths = std::mem::take(&mut self.scope.unwinds);
        let exception = self.merge(paths)?;
        self.unlock_method();
        Ok(exception)
    }

    pub(super) fn unlock_method(&mut self) {
        if self.scope.lock != Value::NONE {
            let at = self.position();
            self.effect(Op::MonitorExit(at), Ty::Void, &[self.scope.lock]);
        }
    }
}
