//! Turns bytecode into a graph, inlining and simplifying as it goes.
//!
//! The builder runs the bytecode in the abstract, along one [`Path`] at a time. Blocks are taken in the order of
//! their offsets, so every forward jump to a block has been seen by the time that it is reached.

mod bytecode;
mod calls;
mod checks;
mod constants;
mod control;
mod exceptions;
mod handles;
mod inlining;
mod instructions;
mod intrinsics;
mod knowledge;
mod memory;
mod path;

use std::rc::Rc;

use bytecode::Bytecode;
use foldhash::HashMap;
use knowledge::Knowledge;
use path::Path;
use runtime::prelude::{MethodRef, Profile, Site};

use crate::compile::{Bailout, Draft, Effort, Request};
use crate::ir::{Block, Facts, Graph, Op, Position, PositionData, Reason, State, StateData, Trap, Ty, Value};
use crate::query::Query;

/// A graph with more nodes than this is not compiled.
const MAX_NODES: usize = 20_000;

/// The frequency of a loop that runs this many times for each call of its method, or more.
const HOT_LOOP: f32 = 32.0;

/// Why the builder cannot go on along a path.
enum Stop {
    /// Nothing comes after: the path has jumped, returned, thrown or left for the interpreter.
    Ended,
    Bailout(Bailout),
}

type Step<T = ()> = Result<T, Stop>;

const MALFORMED: Stop = Stop::Bailout(Bailout("the bytecode is malformed"));

/// Forgets that a path ended, for a caller that has other paths to go on with.
fn unless_ended<T>(step: Step<T>) -> Step<Option<T>> {
    match step {
        Ok(value) => Ok(Some(value)),
        Err(Stop::Ended) => Ok(None),
        Err(bailout) => Err(bailout),
    }
}

/// A method's bytecode and profile.
struct Source {
    code: Bytecode,
    profile: Option<Profile>,
}

/// One method that is being parsed: the root, or one that is being inlined.
struct Scope {
    method: MethodRef,
    source: Rc<Source>,
    /// The index of the current instruction, and its offset.
    instruction: usize,
    bci: u16,
    /// How many slots were in use before the current instruction took its operands.
    top_before: usize,
    /// The paths that wait at each block.
    waiting: Vec<Vec<Path>>,
    returns: Vec<Path>,
    /// The paths on which an exception leaves the method.
    unwinds: Vec<Path>,
    /// The object that a synchronized method holds.
    lock: Value,
    /// Turns a count of the profile into a frequency.
    scale: f32,
    /// The caller's frame, and its place.
    caller: Option<(State, Position)>,
    /// Whether the current instruction is a call that gives an `int`.
    awaits_int: bool,
    /// Whether an exception that no handler of this method takes still needs compiled code to see it.
    catches_outside: bool,
}

struct Builder<'a, 'm> {
    graph: Graph,
    query: &'a mut Query<'m>,
    request: &'a Request,
    path: Path,
    scope: Scope,
    /// The methods into which the current one is being inlined, outermost first.
    callers: Vec<MethodRef>,
    knowledge: Knowledge,
    sources: HashMap<MethodRef, Option<Rc<Source>>>,
    objects: constants::Objects,
    comparison: Option<instructions::Comparison>,
    /// How many nodes have been added to blocks, apart from copies of loops that run only once.
    size: usize,
    effort: Effort,
    missed_calls: f32,
}

pub fn build(query: &mut Query<'_>, request: &Request) -> Result<Draft, Bailout> {
    let method = request.unit.method;
    let source = Source::new(query, method).ok_or(Bailout("it has subroutines or unpaired monitors"))?;
    // Counting calls would tell little of the time that is spent in such code.
    let has_hot_loop = request.unit.loop_bci.is_some() || source.hottest() >= HOT_LOOP * source.invocations();
    let effort = if request.effort == Effort::Lean && has_hot_loop { Effort::Full } else { request.effort };
    let mut builder = Builder {
        graph: Graph::new(method),
        query,
        request,
        path: Path::entry(&source.code),
        scope: Scope::new(method, source.clone(), source.root_scale()),
        callers: Vec::new(),
        knowledge: Knowledge::new(),
        sources: HashMap::from_iter([(method, Some(source))]),
        objects: constants::Objects::default(),
        comparison: None,
        size: 0,
        effort,
        missed_calls: 0.0,
    };
    match builder.root() {
        Ok(locals) => {
            Ok(Draft { graph: builder.graph, locals, missed_calls: builder.missed_calls, holders: Vec::new() })
        }
        Err(Stop::Bailout(bailout)) => Err(bailout),
        Err(Stop::Ended) => Err(Bailout("it cannot be entered")),
    }
}

impl Source {
    fn new(query: &mut Query<'_>, method: MethodRef) -> Option<Rc<Source>> {
        let code = Bytecode::new(method).filter(|code| code.has_structured_locking)?;
        Some(Rc::new(Source { code, profile: query.profile(method) }))
    }

    fn invocations(&self) -> f32 {
        self.profile.as_ref().map_or(1, |profile| profile.invocations.max(1)) as f32
    }

    /// How often its most frequent instruction ran.
    fn hottest(&self) -> f32 {
        self.profile.iter().flat_map(|profile| &profile.sites).map(|(_, site)| executions(site)).max().unwrap_or(0)
            as f32
    }

    /// The entry has frequency 1, unless a loop is so much hotter that the entry hardly matters.
    fn root_scale(&self) -> f32 {
        1.0 / self.invocations().max(self.hottest() / HOT_LOOP)
    }

    fn site(&self, bci: u16) -> Option<&Site> {
        let sites = &self.profile.as_ref()?.sites;
        sites.binary_search_by_key(&bci, |site| site.0).ok().map(|index| &sites[index].1)
    }
}

/// How often a profiled instruction ran.
fn executions(site: &Site) -> u64 {
    match site {
        Site::Branch { taken, not_taken } => u64::from(*taken) + u64::from(*not_taken),
        Site::Switch(counts) => counts.iter().copied().map(u64::from).sum(),
        Site::Types { seen, others, null_seen } => {
            seen.iter().map(|&(_, count)| u64::from(count)).sum::<u64>() + u64::from(*others) + u64::from(*null_seen)
        }
        Site::Count(count) => (*count).into(),
        Site::Unreached => 0,
    }
}

impl Scope {
    fn new(method: MethodRef, source: Rc<Source>, scale: f32) -> Scope {
        Scope {
            method,
            instruction: 0,
            bci: 0,
            top_before: source.code.locals,
            waiting: source.code.blocks.iter().map(|_| Vec::new()).collect(),
            source,
            returns: Vec::new(),
            unwinds: Vec::new(),
            lock: Value::NONE,
            scale,
            caller: None,
            awaits_int: false,
            catches_outside: method.is_synchronized(),
        }
    }
}

impl Builder<'_, '_> {
    fn root(&mut self) -> Step<Vec<u16>> {
        let method = self.scope.method;
        let locals = match self.request.unit.loop_bci {
            Some(bci) => self.enter_at_loop(bci)?,
            None => {
                let args: Vec<Value> =
                    method.argument_kinds().iter().map(|&kind| self.parameter(kind.into())).collect();
                for (index, &arg) in args.iter().enumerate() {
                    let non_null = index == 0 && !method.is_static();
                    self.graph[arg].facts = Facts { non_null, ..self.query.argument_of(method, index) };
                }
                self.enter_method(&args)?;
                Vec::new()
            }
        };
        self.parse_method()?;
        for path in std::mem::take(&mut self.scope.returns) {
            self.path = path;
            self.end(crate::ir::Terminator::Return(self.path.result));
        }
        if let Some(exception) = unless_ended(self.gather_unwinds())? {
            let at = self.position();
            self.end(crate::ir::Terminator::Throw(exception, at));
        }
        Ok(locals)
    }

    fn parameter(&mut self, ty: Ty) -> Value {
        self.graph.parameters.push(ty);
        self.add(Op::Param(self.graph.parameters.len() as u16 - 1), ty, &[])
    }

    /// Starts the current scope's method from its beginning.
    fn enter_method(&mut self, args: &[Value]) -> Step {
        let mut local = 0;
        for &arg in args {
            *self.path.slots[..self.scope.source.code.locals].get_mut(local).ok_or(MALFORMED)? = arg;
            local += 1 + usize::from(self.graph[arg].ty.is_wide());
        }
        let method = self.scope.method;
        if method.is_synchronized() {
            self.scope.lock = if method.is_static() { self.mirror(method.class())? } else { args[0] };
            let at = self.position();
            self.effect(Op::MonitorEnter(at), Ty::Void, &[self.scope.lock]);
        }
        self.wait_at(0);
        Ok(())
    }

    /// The parameters are the live locals, and then a synchronized method's object.
    fn enter_at_loop(&mut self, bci: u16) -> Step<Vec<u16>> {
        let source = self.scope.source.clone();
        let block = source.code.block_at(bci);
        if source.code.blocks[block].bci != bci {
            return Err(MALFORMED);
        }
        let locals: Vec<u16> = source.code.live_at_block(block).iter().map(|local| local as u16).collect();
        for &local in &locals {
            let ty = source.code.type_of_local(block, local.into()).ok_or(MALFORMED)?;
            self.path.slots[usize::from(local)] = self.parameter(ty);
        }
        let method = self.scope.method;
        let (assigned, mut local) = (source.code.assigned_in(0..source.code.blocks.len()), 0);
        for (index, kind) in method.argument_kinds().iter().enumerate() {
            let value = *self.path.slots.get(local).ok_or(MALFORMED)?;
            if value != Value::NONE && !assigned.contains(local) {
                let non_null = index == 0 && !method.is_static();
                self.graph[value].facts = Facts { non_null, ..self.query.argument_of(method, index) };
            }
            local += 1 + usize::from(kind.is_wide());
        }
        if method.is_synchronized() {
            self.scope.lock = self.parameter(Ty::Ref);
        }
        self.wait_at(block);
        Ok(locals)
    }

    /// Adds a node to the current block.
    fn add(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = self.graph.new_node(op, ty, args);
        self.graph[self.path.block].nodes.push(value);
        self.size += 1;
        value
    }

    /// Adds a node that must not run twice.
    fn effect(&mut self, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.path.checkpoint = None;
        if op.changes_all_memory() {
            self.path.memory.forget_mutable();
        }
        self.add(op, ty, args)
    }

    fn position(&mut self) -> Position {
        let Scope { method, bci, caller, .. } = self.scope;
        self.graph.positions.push(PositionData { caller: caller.map(|caller| caller.1), method, bci });
        Position(self.graph.positions.len() as u32 - 1)
    }

    /// The current frame, with its first `top` slots.
    fn frame(&mut self, top: usize) -> State {
        let Scope { method, bci, caller, lock, instruction, ref source, .. } = self.scope;
        let (locals, live) = (source.code.locals, &source.code.live[instruction]);
        let slots = self.path.slots[..top].iter().enumerate();
        let values =
            slots.map(|(slot, &value)| if slot >= locals || live.contains(slot) { value } else { Value::NONE });
        let values = values.chain([lock]).collect();
        self.graph.new_state(StateData {
            caller: caller.map(|caller| caller.0),
            method,
            bci,
            locals: locals as u16,
            values,
        })
    }

    /// A state from which the interpreter reaches the current instruction with no side effect.
    fn checkpoint(&mut self) -> State {
        let state = self.path.checkpoint.unwrap_or_else(|| self.frame(self.scope.top_before));
        *self.path.checkpoint.insert(state)
    }

    fn trap(&self, reason: Reason) -> Trap {
        Trap { method: self.scope.method, bci: self.scope.bci, reason }
    }

    /// Whether the current instruction may assume this.
    fn may_assume(&self, reason: Reason) -> bool {
        let is_a_guess = matches!(reason, Reason::Unreached | Reason::Class | Reason::ClassAgain | Reason::Exception);
        !(is_a_guess && self.request.is_cautious || self.query.has_failed(self.trap(reason)))
    }

    /// The profile of the current instruction.
    fn site(&self) -> Option<&Site> {
        self.scope.source.site(self.scope.bci)
    }

    fn frequency(&self) -> f32 {
        self.graph[self.path.block].frequency
    }

    fn new_block(&mut self, dominator: Block, frequency: f32) -> Block {
        self.knowledge.add_block(dominator);
        self.graph.new_block(frequency)
    }
}
