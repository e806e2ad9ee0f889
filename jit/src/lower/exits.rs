//! Guards, and the exits through which compiled code leaves for the interpreter.
//!
//! An exit stores the values that are in registers in the thread's scratch area. Guards that have the same state share
//! one, and all exits share one call of the VM.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use foldhash::HashMap;
use smallvec::SmallVec;

use super::Lowering;
use super::references::Form;
use crate::compile::Bailout;
use crate::ir::{Op, Routine, State, Trap, Ty, Value};
use crate::machine::{Exit, ExitFrame, Guard, Location, REGISTER_ARGUMENTS, SCRATCH_ENTRIES, STRESS_COUNTDOWN};

type Forms = SmallVec<[Option<Form>; 8]>;

#[derive(Default)]
pub struct Exits {
    /// The latest exit to each state: where its references are, its block and its index.
    latest: HashMap<State, (Forms, clif::Block, u32)>,
    /// The block that calls the VM with the index of a guard.
    last_step: Option<clif::Block>,
}

/// An exit that is being emitted.
#[derive(Default)]
struct Draft {
    locations: SmallVec<[(Value, Location); 16]>,
    stored: usize,
    virtuals: Vec<Value>,
}

impl Lowering<'_> {
    pub(super) fn guard(&mut self, value: Value, holds: bool, trap: Trap) {
        let node = &self.graph[value];
        let state = node.state.expect("a guard has a state");
        if self.settings.stress {
            let counter = self.long(STRESS_COUNTDOWN.as_ptr() as i64);
            let old = self.read(types::I32, counter, 0);
            let new = self.cursor.ins().iadd_imm_s(old, -1);
            self.write(new, counter, 0);
            let (is_due, failed) =
                (self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, new, 0), self.new_block_if(true));
            self.divert_if(is_due, failed);
            self.leave_from(failed, state, None);
        }
        let (passed, failed) = (self.new_block(), self.new_block_if(true));
        let (yes, no) = if holds { (passed, failed) } else { (failed, passed) };
        self.branch(node.args[0], yes, no, holds);
        self.switch_to(passed);
        self.leave_from(failed, state, Some(trap));
    }

    /// Makes `block` leave, and comes back to the current one.
    pub(super) fn leave_from(&mut self, block: clif::Block, state: State, trap: Option<Trap>) {
        let current = self.current_block();
        self.switch_to(block);
        self.leave(state, Value::NONE, trap);
        self.switch_to(current);
    }

    /// Ends the current block. With no `trap`, leaving says nothing against the code.
    pub(super) fn leave(&mut self, state: State, exception: Value, trap: Option<Trap>) {
        let numbers = SmallVec::<[u32; 16]>::from_slice(self.liveness.in_state(self.graph, state));
        let forms: Forms =
            numbers.iter().map(|&it| self.register_to_store(self.liveness.reference(it as usize))).collect();
        let guard = self.int(self.tables.guards.len() as u32);
        let shared = self.exits.latest.get(&state).filter(|latest| latest.0 == forms && exception == Value::NONE);
        if let Some(&(_, block, exit)) = shared {
            self.tables.guards.push(Guard::new(exit, trap));
            return self.goto(block, &[guard]);
        }
        let (block, exit) = (self.new_block_if(true), self.tables.exits.len() as u32);
        self.tables.guards.push(Guard::new(exit, trap));
        self.goto(block, &[guard]);
        self.switch_to(block);
        let guard = self.add_parameter(block, types::I32);
        self.emit_exit(state, exception);
        let last_step = self.exits.last_step.unwrap_or_else(|| self.new_block_if(true));
        self.exits.last_step = Some(last_step);
        self.goto(last_step, &[guard]);
        if exception == Value::NONE {
            self.exits.latest.insert(state, (forms, block, exit));
        }
    }

    fn register_to_store(&self, value: Value) -> Option<Form> {
        self.registers.form(value).filter(|_| !self.is_saved(&self.registers, value))
    }

    fn emit_exit(&mut self, state: State, exception: Value) {
        let (graph, mut draft) = (self.graph, Draft::default());
        let frame = |frame: &crate::ir::StateData| ExitFrame {
            method: frame.method,
            bci: frame.bci,
            locals: frame.locals,
            values: frame.values.len() as u32,
        };
        let values = graph.frames(state).flat_map(|frame| &frame.values);
        let mut locations: Vec<Location> = values.map(|&value| self.locate_value(value, &mut draft)).collect();
        locations.push(self.locate_value(exception, &mut draft));
        let mut objects = Vec::new();
        while let Some(&object) = draft.virtuals.get(objects.len()) {
            let Op::Virtual(index) = graph[object].op else { unreachable!("only virtual objects are listed") };
            objects.push(graph.virtuals[index as usize].clone());
            locations.extend(graph[object].args.iter().map(|&field| self.locate_value(field, &mut draft)));
        }
        if REGISTER_ARGUMENTS + draft.stored > SCRATCH_ENTRIES || self.tables.constants.len() > u16::MAX.into() {
            self.bailout = Some(Bailout::TOO_LARGE);
        }
        let frames = graph.frames(state).map(frame).collect();
        self.tables.exits.push(Exit { frames, objects: objects.into(), locations: locations.into() });
    }

    fn locate_value(&mut self, value: Value, draft: &mut Draft) -> Location {
        let node = &self.graph[value];
        match node.op {
            Op::Const(bits) => {
                return i16::try_from(bits)
                    .map_or_else(|_| Location::Constant(self.tables.add_constant(bits as u64)), Location::Small);
            }
            Op::Object(object) => return Location::Root(self.tables.add_constant(object.0.as_ptr() as u64)),
            _ => {}
        }
        if let Some(&(_, location)) = draft.locations.iter().find(|entry| entry.0 == value) {
            return location;
        }
        let index = (REGISTER_ARGUMENTS + draft.stored) as u16;
        let (location, stored) = match (node.op, node.ty) {
            (Op::Virtual(_), _) => {
                draft.virtuals.push(value);
                (Location::Virtual(draft.virtuals.len() as u16 - 1), None)
            }
            (_, Ty::Ref) => match self.register_to_store(value) {
                Some(Form::Narrow(narrow)) => (Location::Narrow(index), Some(narrow)),
                Some(Form::Address(address)) => (Location::Address(index), Some(address)),
                None => (Location::Saved(self.slot(value)), None),
            },
            _ => (Location::Number(index), Some(self.get(value))),
        };
        if let Some(stored) = stored {
            let thread = self.thread();
            self.write(stored, thread, Self::scratch(index.into()));
            draft.stored += 1;
        }
        draft.locations.push((value, location));
        location
    }

    pub(super) fn finish_exits(&mut self) {
        if let Some(block) = self.exits.last_step {
            self.switch_to(block);
            let guard = self.add_parameter(block, types::I32);
            self.finish_with(Routine::Deoptimize, guard);
        }
    }
}
