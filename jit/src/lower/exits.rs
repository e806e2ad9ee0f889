//! Guards, and the exits through which compiled code leaves for the interpreter.
//!
//! An exit stores the values that are in registers in the thread's scratch area, and calls the VM, which does not come
//! back. Guards with the same state share the description of their exit and, if that stores many values, its code.

use cranelift_codegen::ir as clif;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::Lowering;
use super::references::Form;
use crate::compile::Bailout;
use crate::ir::{Op, State, Trap, Ty, Value};
use crate::machine::{Exit, ExitFrame, GUARD_ENTRY, Guard, Location, SCRATCH_ENTRIES, STRESS_COUNTDOWN};

/// An exit with no more stores than this is repeated for each guard.
const FEW_STORES: usize = 4;

/// The latest exit to each state.
pub type Exits = HashMap<State, Plan>;

pub struct Plan {
    /// Where the state's references were.
    forms: SmallVec<[Option<Form>; 8]>,
    /// Its index in the tables.
    exit: u32,
    stores: SmallVec<[Value; 8]>,
    shared_code: Option<clif::Block>,
}

/// An exit that is being described.
#[derive(Default)]
struct Draft {
    locations: SmallVec<[(Value, Location); 16]>,
    stores: SmallVec<[Value; 8]>,
    virtuals: Vec<Value>,
}

impl Lowering<'_> {
    pub(super) fn guard(&mut self, value: Value, holds: bool, trap: Trap) {
        let node = &self.graph[value];
        let state = node.state.expect("a guard has a state");
        // A leaf's guard goes back to before the leaf, which is right only if that has really declined.
        if self.settings.stress && self.graph[node.args[0]].op != Op::LeafDone {
            let (is_due, failed) = (self.count_down(STRESS_COUNTDOWN.as_ptr() as usize), self.new_block_if(true));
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
        let forms = numbers.iter().map(|&it| self.register_to_store(self.liveness.reference(it as usize))).collect();
        let known = self.exits.remove(&state).filter(|plan| plan.forms == forms && exception == Value::NONE);
        let mut plan = known.unwrap_or_else(|| {
            let exit = self.tables.exits.len() as u32;
            Plan { forms, exit, stores: self.describe_exit(state, exception), shared_code: None }
        });
        let guard = self.tables.guards.len();
        self.tables.guards.push(Guard::new(plan.exit, trap));
        if plan.stores.len() <= FEW_STORES {
            self.store_values(&plan.stores);
            self.call_exit(Some(guard));
        } else {
            let (thread, index) = (self.thread(), self.int(guard as u32));
            self.write(index, thread, Self::scratch(GUARD_ENTRY));
            let block = plan.shared_code.unwrap_or_else(|| self.new_block_if(true));
            self.goto(block, &[]);
            if plan.shared_code.replace(block).is_none() {
                self.switch_to(block);
                self.store_values(&plan.stores);
                self.call_exit(None);
            }
        }
        if exception == Value::NONE {
            self.exits.insert(state, plan);
        }
    }

    fn store_values(&mut self, values: &[Value]) {
        let mut thread = None;
        for (index, &value) in values.iter().enumerate() {
            let stored = if self.graph[value].ty == Ty::Ref { self.fetch(value).value() } else { self.get(value) };
            let thread = *thread.get_or_insert_with(|| self.thread());
            self.write(stored, thread, Self::scratch(GUARD_ENTRY + 1 + index));
        }
    }

    fn register_to_store(&self, value: Value) -> Option<Form> {
        self.registers.form(value).filter(|_| !self.is_saved(&self.registers, value))
    }

    /// Adds an exit to the tables, and gives the values that its code must store.
    fn describe_exit(&mut self, state: State, exception: Value) -> SmallVec<[Value; 8]> {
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
        if GUARD_ENTRY + draft.stores.len() >= SCRATCH_ENTRIES || self.tables.constants.len() > u16::MAX.into() {
            self.bailout = Some(Bailout::TOO_LARGE);
        }
        let frames = graph.frames(state).map(frame).collect();
        self.tables.exits.push(Exit { frames, objects: objects.into(), locations: locations.into() });
        draft.stores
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
        let index = (GUARD_ENTRY + 1 + draft.stores.len()) as u16;
        let location = match (node.op, node.ty) {
            (Op::Virtual(_), _) => Location::Virtual(draft.virtuals.len() as u16),
            (_, Ty::Ref) => match self.register_to_store(value) {
                Some(Form::Narrow(_)) => Location::Narrow(index),
                Some(Form::Address(_)) => Location::Address(index),
                None => Location::Saved(self.slot(value)),
            },
            _ => Location::Number(index),
        };
        match location {
            Location::Virtual(_) => draft.virtuals.push(value),
            Location::Saved(_) => {}
            _ => draft.stores.push(value),
        }
        draft.locations.push((value, location));
        location
    }
}
