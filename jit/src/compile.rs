//! One compilation, from bytecode to machine code.

use std::cell::RefCell;
use std::fmt::{self, Display, Formatter};
use std::sync::atomic::AtomicI32;

use runtime::prelude::{Kind, LoaderRef, MethodRef, Mutator, vm};

use crate::cache::Tape;
use crate::ir::{Cfg, Graph};
use crate::lower::{Assembly, Backend, Settings};
use crate::machine::{Code, Space};
use crate::query::Query;
use crate::{Jit, build, passes};

/// What is compiled: a method, from its start or from one of its loops.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Unit {
    pub method: MethodRef,
    pub loop_bci: Option<u16>,
}

impl Display for Unit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.method.class(), self.method.name())?;
        self.loop_bci.map_or(Ok(()), |bci| write!(f, " @ {bci}"))
    }
}

#[derive(Clone, Copy)]
pub struct Request {
    pub unit: Unit,
    /// Its guesses have failed so often that it makes no more.
    pub is_cautious: bool,
    pub effort: Effort,
    /// It is not hot yet, and is wanted only if an earlier run's compilation can be repeated.
    pub is_early: bool,
}

/// How much is inlined.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Effort {
    /// Small methods, unless there is a hot loop. The code counts its calls, and may earn more.
    #[default]
    Lean,
    Full,
    /// Only what must be, because there was too much.
    Least,
}

/// Why a method stays interpreted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bailout(pub &'static str);

impl Bailout {
    pub const TOO_LARGE: Bailout = Bailout("it is too large");
    pub const LOST: Bailout = Bailout("this run has not come as far as the stored compilation");
}

/// A graph, with what its code will need.
pub struct Draft {
    pub graph: Graph,
    /// For a loop entry, the locals that are its parameters.
    pub locals: Vec<u16>,
    /// How many calls each invocation makes that more effort would have inlined.
    pub missed_calls: f32,
    pub holders: Vec<LoaderRef>,
}

/// Once lean code has made this many such calls, they have cost about as much as compiling it again.
const MISSED_CALLS: f32 = 500_000.0;

/// The part that reads the heap, and during which no collection can run.
pub fn draft(m: &mut Mutator, jit: &'static Jit, request: &Request, tape: &RefCell<Tape>) -> Result<Draft, Bailout> {
    let mut query = Query::new(m, jit, request.unit.method, tape);
    let built = build::build(&mut query, request);
    let draft = if query.is_lost() { Err(Bailout::LOST) } else { built }?;
    Ok(Draft { holders: query.holders, ..draft })
}

/// The rest, which reads only the method area. It also tells whether the machine code is the tape's own.
pub fn finish(
    jit: &Jit,
    backend: &mut Backend,
    unit: Unit,
    draft: Draft,
    tape: &RefCell<Tape>,
) -> Result<(Code, bool), Bailout> {
    let space = Space::get().ok_or(Bailout("the system gives no executable memory"))?;
    let Draft { mut graph, locals, missed_calls, holders } = draft;
    let calls = if vm().options.stress_deopt { MISSED_CALLS / 1000.0 } else { MISSED_CALLS } / missed_calls;
    let countdown = (missed_calls > 0.0).then(|| Box::new(AtomicI32::new(calls as i32)));
    let is_dumped = jit.log.is_dumped(unit);
    let show = |stage: &str, text: &str| jit.log.dump(unit, stage, text);
    let mut show_graph = |stage: &str, graph: &Graph| {
        if is_dumped {
            show(stage, &graph.to_string());
        }
    };
    graph.tidy();
    show_graph("built", &graph);
    let mut extents = Vec::new();
    let mut install = |bytes: &[u8]| {
        extents.push(space.take(bytes.len())?);
        extents.last_mut().map(|extent| {
            extent.fill(bytes.to_vec(), &[]);
            extent.start()
        })
    };
    let mut context = passes::Context {
        has_failed: &|trap| jit.has_failed(trap, tape),
        layout: vm().layout,
        vectors: passes::Extension::of_this_processor(),
        install: &mut install,
        show: &mut show_graph,
    };
    passes::optimize(&mut graph, &mut context);
    if passes::choose_without_branches(&mut graph) {
        show_graph("selections", &graph);
    }

    let cfg = Cfg::new(&graph);
    let nodes = cfg.order.iter().map(|&block| graph[block].nodes.len()).sum();
    let has_loops = cfg.order.iter().any(|&block| cfg.is_loop_header(&graph, block));
    let settings = Settings {
        layout: vm().layout,
        void: vm().area.primitive(Kind::Void),
        stress: vm().options.stress_deopt,
        countdown: countdown.as_ref().map(|countdown| countdown.as_ptr() as usize),
        is_loop_entry: unit.loop_bci.is_some(),
    };
    let tape = &mut *tape.borrow_mut();
    let product = (tape.is_on() && !tape.version.holds_data).then_some(&mut tape.version.product);
    let Assembly { bytes, relocations, mut tables, is_reused } =
        backend.assemble(&graph, settings, product, is_dumped.then_some(&show))?;
    tables.shrink();
    let mut extent = space.take(bytes.len()).ok_or(Bailout("the code space is full"))?;
    let (start, size) = (extent.start(), bytes.len());
    extent.fill(bytes, &relocations);
    extents.insert(0, extent);
    Ok((Code { unit, start, size, extents, locals, holders, nodes, has_loops, countdown, tables }, is_reused))
}
