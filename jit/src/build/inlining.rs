//! Which calls are replaced by their method's body, and how.

use std::rc::Rc;

use classfile::bytecode::Instruction;
use runtime::prelude::{MethodRef, Site};

use super::path::Path;
use super::{Builder, Scope, Source, Step, Stop, unless_ended};
use crate::compile::Effort;
use crate::ir::{Facts, Op, Value};

/// A method with no more bytes of code than this is no larger than the call to it.
const TRIVIAL: u32 = 12;
/// The bytes of code of a method that is inlined wherever it is called now and then.
const SMALL: u32 = 40;
/// And of one that is inlined where it is called all the time.
const LARGE: u32 = 330;
/// The size of graph, in nodes, at which inlining stops for all but the hottest calls of small methods.
const BUDGET: usize = 1200;
/// The same, for a lean compilation.
const LEAN_BUDGET: usize = 120;
/// The size at which it stops even for methods that ask for it.
const LIMIT: usize = 6000;
/// A method that became more nodes than this when it was compiled by itself is called, and not compiled again.
const ALREADY_LARGE: usize = 400;
const MAX_DEPTH: usize = 14;
/// The same, with method-handle adapters counted.
const MAX_TOTAL_DEPTH: usize = 60;
/// How many copies of a recursive method may be inside each other, and one more while the graph is small.
const MAX_COPIES: usize = 2;

impl Builder<'_, '_> {
    pub(super) fn source_to_inline(&mut self, method: MethodRef, args: &[Value]) -> Option<Rc<Source>> {
        if method.is_native() || method.is_abstract() || method.is_dont_inline() {
            return None;
        }
        let (length, is_forced) = (method.code_length(), method.is_force_inline() || method.is_lambda_form());
        if self.size > LIMIT || self.callers.len() >= MAX_TOTAL_DEPTH || !is_forced && !self.pays(method, length, args)
        {
            return None;
        }
        let is_lean_enough = length <= TRIVIAL || length <= SMALL && self.size < LEAN_BUDGET && self.frequency() >= 0.3;
        if self.effort == Effort::Lean && !is_forced && !is_lean_enough {
            self.missed_calls += self.frequency();
            return None;
        }
        let source = self.sources.entry(method).or_insert_with(|| Source::new(self.query, method)).clone()?;
        // The interpreter does a getter's work itself, so such a method seems never to have run.
        let has_run = source.profile.is_some();
        let is_simple = || length <= SMALL && source.code.instructions.iter().all(|(_, it)| it.constant().is_none());
        (has_run || is_forced || length <= TRIVIAL || is_simple()).then_some(source)
    }

    fn pays(&self, method: MethodRef, length: u32, args: &[Value]) -> bool {
        let chain = || self.callers.iter().chain([&self.scope.method]);
        let copies = chain().filter(|&&caller| caller == method).count();
        let depth = chain().filter(|caller| !caller.is_force_inline() && !caller.is_hidden()).count();
        if length <= TRIVIAL {
            return copies < 4 && depth < 2 * MAX_DEPTH;
        }
        if copies >= MAX_COPIES + usize::from(length <= SMALL && self.size < LEAN_BUDGET)
            || depth >= MAX_DEPTH
            || self.effort == Effort::Least
        {
            return false;
        }
        // An object that a call is given can no longer be kept in registers.
        let takes_new_object = args.iter().any(|&arg| matches!(self.graph[arg].op, Op::New(..)));
        let heat = self.frequency() * if takes_new_object { 3.0 } else { 1.0 };
        let (allowed, budget) = match heat {
            ..0.02 => return false,
            ..0.15 => (SMALL, BUDGET / 2),
            ..0.4 => (LARGE / 3, BUDGET * 3 / 4),
            ..3.0 => (LARGE, BUDGET),
            _ => (LARGE, 2 * BUDGET),
        };
        let budget = if length <= SMALL { budget * 3 / 2 } else { budget };
        let has_constant = || args.iter().any(|&arg| matches!(self.graph[arg].op, Op::Object(_)));
        let is_large = self.query.compiled_size(method).is_some_and(|size| size > ALREADY_LARGE);
        length <= allowed
            && self.size + length as usize / 2 <= budget
            && (!is_large || length <= SMALL && (takes_new_object || has_constant()))
    }

    pub(super) fn inline(&mut self, method: MethodRef, source: Rc<Source>, args: &[Value]) -> Step<Value> {
        self.query.depend_on(method.class());
        // Until the callee has a side effect, its guards can share the caller's exit.
        let checkpoint = self.checkpoint();
        self.describe_arguments(method, args);
        let mut scope = Scope::new(method, source.clone(), self.frequency() / source.invocations());
        scope.caller = Some((self.frame(self.path.top), self.position()));
        scope.catches_outside |= self.is_caught();
        let Path { slots, top, .. } = Path::entry(&source.code);
        let outer = (std::mem::replace(&mut self.path.slots, slots), std::mem::replace(&mut self.path.top, top));
        let (frequency, caller) = (self.frequency(), std::mem::replace(&mut self.scope, scope));
        self.callers.push(caller.method);

        unless_ended(self.enter_method(args))?;
        self.parse_method()?;
        let thrown = unless_ended(self.gather_unwinds())?.map(|exception| self.leave(exception));

        self.callers.pop();
        let returns = std::mem::replace(&mut self.scope, caller).returns;
        if let Some(path) = thrown {
            let exception = path.result;
            self.path = Path { slots: outer.0.clone(), top: outer.1, result: Value::NONE, checkpoint: None, ..path };
            unless_ended(self.raise(exception))?;
        }
        let resume_caller = |b: &mut Self| {
            (b.path.slots, b.path.top) = outer.clone();
            b.path.checkpoint = b.path.checkpoint.filter(|&state| state == checkpoint);
        };
        let result = match self.merge_truth_values(&returns) {
            Some(result) => result,
            None if self.is_worth_threading(&returns) => return self.thread(returns, resume_caller),
            None => self.merge(returns)?,
        };
        resume_caller(self);
        let block = &mut self.graph[self.path.block];
        block.frequency = block.frequency.max(frequency);
        Ok(result)
    }

    /// Whether the instruction after the call only tests or returns the result, which some paths know.
    fn is_worth_threading(&self, returns: &[Path]) -> bool {
        let Scope { instruction, bci, ref source, .. } = self.scope;
        let is_in_block = source.code.blocks[source.code.block_at(bci)].instructions.contains(&(instruction + 1));
        let has_constant = returns.iter().any(|path| self.graph.as_constant(path.result).is_some());
        if !self.scope.awaits_int || !is_in_block || returns.len() < 2 || !has_constant {
            return false;
        }
        match source.code.instructions[instruction + 1] {
            (bci, Instruction::If(..)) => matches!(source.site(bci), Some(Site::Branch { taken: 1.., not_taken: 1.. })),
            (_, Instruction::Return(Some(_))) => self.returns_to_inliner(),
            _ => false,
        }
    }

    /// Whether a return only hands its path to the method into which this one is inlined.
    pub(super) fn returns_to_inliner(&self) -> bool {
        self.scope.caller.is_some() && self.scope.lock == Value::NONE
    }

    /// Runs the instruction after the call apart for each constant result, so that no branch has to find it out again.
    fn thread(&mut self, mut returns: Vec<Path>, resume_caller: impl Fn(&mut Self)) -> Step<Value> {
        let Scope { instruction, bci, top_before, .. } = self.scope;
        let (next, block) =
            (self.scope.source.code.instructions[instruction + 1].1, self.scope.source.code.block_at(bci));
        while let Some(constant) = returns.first().map(|path| self.graph.as_constant(path.result)) {
            let group = returns.extract_if(.., |path| self.graph.as_constant(path.result) == constant).collect();
            let result = self.merge(group)?;
            resume_caller(self);
            self.push(result)?;
            self.move_to(instruction + 1);
            unless_ended(self.instruction(next).and_then(|()| self.fall_out_of(block)))?;
        }
        (self.scope.instruction, self.scope.bci, self.scope.top_before) = (instruction, bci, top_before);
        Err(Stop::Ended)
    }

    /// Adds what the callee's descriptor says about arguments of which nothing is known.
    fn describe_arguments(&mut self, method: MethodRef, args: &[Value]) {
        for (index, &arg) in args.iter().enumerate() {
            let is_receiver = index == 0 && !method.is_static();
            if self.graph[arg].ty == crate::ir::Ty::Ref && (is_receiver || self.facts(arg).class.is_none()) {
                self.add_facts(arg, Facts { non_null: is_receiver, ..self.query.argument_of(method, index) });
            }
        }
    }
}
