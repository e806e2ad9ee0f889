//! Where references are: in registers, or saved in the frame, where the collector finds and rewrites them.
//!
//! Invariant: a live reference is held, or saved, or both. Once it is saved it stays so, and a safepoint only makes it
//! cease to be held. A constant object counts as saved, in its root.

use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use heap::{LayoutKind, REFERENCE_SHIFT};
use smallvec::SmallVec;

use super::{Lowering, MEMORY};
use crate::compile::Bailout;
use crate::ir::{BitSet, Op, Value};

/// The most references that one frame saves.
const MAX_SLOTS: u16 = 4000;

/// A reference in a 64-bit register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As a field holds it.
    Narrow(clif::Value),
    /// Shifted, so that it points at the object or its handle.
    Address(clif::Value),
}

impl Form {
    pub fn value(self) -> clif::Value {
        let (Form::Narrow(value) | Form::Address(value)) = self;
        value
    }

    pub fn is_address(self) -> bool {
        matches!(self, Form::Address(_))
    }

    pub fn new(value: clif::Value, is_address: bool) -> Form {
        if is_address { Form::Address(value) } else { Form::Narrow(value) }
    }
}

#[derive(Clone, Default)]
pub struct Registers {
    pub held: SmallVec<[(Value, Form); 8]>,
    pub saved: BitSet,
}

impl Registers {
    pub fn new(references: usize) -> Registers {
        Registers { held: SmallVec::new(), saved: BitSet::new(references) }
    }

    pub fn form(&self, value: Value) -> Option<Form> {
        self.held.iter().rev().find(|entry| entry.0 == value).map(|entry| entry.1)
    }
}

/// Whatever may change the registers must be emitted where it dominates all that follows.
impl Lowering<'_> {
    pub(super) fn hold(&mut self, value: Value, form: Form) {
        match self.registers.held.iter_mut().rev().find(|entry| entry.0 == value) {
            Some(entry) => entry.1 = form,
            None => self.registers.held.push((value, form)),
        }
    }

    /// The reference, in whichever form is at hand.
    pub(super) fn fetch(&mut self, value: Value) -> Form {
        if let Some(form) = self.registers.form(value) {
            return form;
        }
        let home = match self.graph[value].op {
            Op::Const(_) => return Form::Narrow(self.long(0)),
            Op::Object(object) => self.long(object.0.as_ptr() as i64),
            _ => {
                assert!(self.is_saved(&self.registers, value), "v{} is lost in {}", value.0, self.graph.method);
                self.slot_address(value)
            }
        };
        let form = Form::Narrow(self.cursor.ins().uload32(MEMORY, home, 0));
        self.registers.held.push((value, form));
        form
    }

    pub(super) fn narrow(&mut self, value: Value) -> clif::Value {
        match self.fetch(value) {
            Form::Narrow(narrow) => narrow,
            Form::Address(address) => self.cursor.ins().ushr_imm_u(address, i64::from(REFERENCE_SHIFT)),
        }
    }

    /// The address of the object or its handle, where the class is in either layout.
    pub(super) fn address(&mut self, value: Value) -> clif::Value {
        match self.fetch(value) {
            Form::Narrow(narrow) if self.graph.as_constant(value).is_none() => {
                let address = self.cursor.ins().ishl_imm_u(narrow, i64::from(REFERENCE_SHIFT));
                self.hold(value, Form::Address(address));
                address
            }
            form => form.value(),
        }
    }

    pub(super) fn in_form(&mut self, value: Value, is_address: bool) -> clif::Value {
        if is_address { self.address(value) } else { self.narrow(value) }
    }

    /// The address of the object's header.
    pub(super) fn instance(&mut self, value: Value) -> clif::Value {
        let address = self.address(value);
        self.instance_at(address)
    }

    pub(super) fn instance_at(&mut self, address: clif::Value) -> clif::Value {
        if self.settings.layout == LayoutKind::Direct {
            return address;
        }
        let scaled = self.cursor.ins().uload32(MEMORY, address, 0);
        self.cursor.ins().ishl_imm_u(scaled, i64::from(REFERENCE_SHIFT))
    }

    pub(super) fn is_saved(&self, registers: &Registers, value: Value) -> bool {
        self.graph[value].op.floats() || self.liveness.contains(&registers.saved, value)
    }

    pub(super) fn slot(&mut self, value: Value) -> u16 {
        let number = self.liveness.number(value).expect("only a reference has a slot");
        *self.slots[number].get_or_insert_with(|| {
            if self.slot_count == MAX_SLOTS {
                self.bailout = Some(Bailout::TOO_LARGE);
                return 0;
            }
            self.slot_count += 1;
            self.slot_count - 1
        })
    }

    fn slot_address(&mut self, value: Value) -> clif::Value {
        let offset = 4 * i32::from(self.slot(value));
        self.cursor.ins().stack_addr(types::I64, self.saved_area, offset)
    }

    /// Saves a reference that is about to leave its register.
    pub(super) fn save(&mut self, value: Value) {
        if let Some(number) = self.liveness.number(value).filter(|_| !self.is_saved(&self.registers, value)) {
            let (narrow, slot) = (self.narrow(value), self.slot_address(value));
            self.cursor.ins().istore32(MEMORY, narrow, slot, 0);
            self.registers.saved.insert(number);
            self.hold(value, Form::Narrow(narrow));
        }
    }

    pub(super) fn save_live(&mut self, live: &BitSet) {
        for index in 0..self.registers.held.len() {
            let value = self.registers.held[index].0;
            if self.liveness.contains(live, value) {
                self.save(value);
            }
        }
    }

    /// What is live across the safepoint that is being lowered.
    pub(super) fn reach_safepoint(&mut self) -> BitSet {
        self.fresh = None;
        self.live_after.pop().expect("each safepoint has its set")
    }

    /// Ends a fast path, and emits the `slow` block that it may have branched to, in which `call` is a safepoint. Only
    /// the slow path saves and reloads references. The fast path must not have changed the registers since it first
    /// branched. Gives `results`, or what `call` gave in their place.
    pub(super) fn join_slow_path<const N: usize>(
        &mut self,
        slow: clif::Block,
        results: [clif::Value; N],
        call: impl FnOnce(&mut Self, &BitSet) -> [clif::Value; N],
    ) -> [clif::Value; N] {
        let live = self.reach_safepoint();
        let mut after = self.registers.clone();
        let keeps = self.edges.keeps_registers(self.block);
        after.held.retain(|&mut (value, _)| {
            self.liveness.contains(&live, value) && (keeps || !self.is_saved(&self.registers, value))
        });
        let join = self.new_block();
        let args: SmallVec<[_; 8]> = after.held.iter().map(|entry| entry.1.value()).chain(results).collect();
        self.goto(join, &args);

        self.switch_to(slow);
        self.save_live(&live);
        self.registers.held.clear();
        let results = call(self, &live);
        let reloaded = after.held.iter().map(|&(value, form)| self.in_form(value, form.is_address()));
        let args: SmallVec<[_; 8]> = reloaded.chain(results).collect();
        self.goto(join, &args);

        self.switch_to(join);
        for (_, form) in &mut after.held {
            *form = Form::new(self.add_parameter(join, types::I64), form.is_address());
        }
        self.registers = after;
        results.map(|_| self.add_parameter(join, types::I64))
    }
}
