//! The operand stack at translation time, and the instructions that only move values.

use classfile::bytecode::Kind;

use super::Translator;
use super::emit::halves;
use crate::isa::{Op, Reg};

/// Where a word of the operand stack is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entry {
    /// In its own register, or in that of a lower entry which is in its own.
    Stack(Reg),
    /// In a local that has not been written since it was loaded.
    Local { register: Reg, is_reference: bool },
    /// Nowhere yet. An `int` or the bits of a `float` are sign-extended.
    Constant(i64),
    /// The second word of a `long` or `double`.
    Padding,
}

/// A value that was taken off the operand stack.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub entry: Entry,
    /// The register of the place that it had.
    pub home: Reg,
}

impl Operand {
    pub fn constant(self) -> Option<i64> {
        if let Entry::Constant(value) = self.entry { Some(value) } else { None }
    }
}

impl Translator<'_> {
    /// The register of a place on the operand stack.
    pub(super) fn home(&self, depth: usize) -> Reg {
        Reg(self.registers.stack.wrapping_add(depth as u16))
    }

    /// The register of the first free place.
    pub(super) fn top(&self) -> Reg {
        self.home(self.stack.len())
    }

    #[inline]
    pub(super) fn push(&mut self, kind: Kind, entry: Entry) {
        self.stack.push(entry);
        if kind.slots() == 2 {
            self.stack.push(Entry::Padding);
        }
        self.check_depth();
    }

    fn check_depth(&mut self) {
        self.stack_fault |= self.stack.len() > usize::from(self.source.code.max_stack);
    }

    pub(super) fn push_constant(&mut self, kind: Kind, value: i64) {
        self.push(kind, Entry::Constant(value));
    }

    /// The depth below the top `words` entries. If there are too few, notes the fault and makes some up.
    #[inline]
    pub(super) fn below(&mut self, words: usize) -> usize {
        if self.stack.len() < words {
            self.stack_fault = true;
            self.stack.resize(words, Entry::Padding);
        }
        self.stack.len() - words
    }

    #[inline]
    pub(super) fn pop(&mut self, kind: Kind) -> Operand {
        let depth = self.below(kind.slots().into());
        let entry = self.stack[depth];
        self.stack.truncate(depth);
        Operand { entry, home: self.home(depth) }
    }

    /// A register that holds the operand.
    #[inline]
    pub(super) fn register(&mut self, operand: Operand) -> u16 {
        match operand.entry {
            Entry::Stack(register) | Entry::Local { register, .. } => register.0,
            Entry::Constant(_) | Entry::Padding => {
                self.copy(operand.home, operand.entry);
                operand.home.0
            }
        }
    }

    pub(super) fn pop_register(&mut self, kind: Kind) -> u16 {
        let operand = self.pop(kind);
        self.register(operand)
    }

    /// Emits an instruction whose result is pushed. `inputs` are its operands after that result.
    #[inline]
    pub(super) fn produce(&mut self, op: Op, kind: Kind, inputs: &[u16], words: &[u32]) {
        let result = self.top();
        let mut operands = [result.0, 0, 0];
        operands[1..=inputs.len()].copy_from_slice(inputs);
        self.out.emit(op, &operands[..=inputs.len()], words);
        self.push(kind, Entry::Stack(result));
    }

    pub(super) fn copy(&mut self, to: Reg, entry: Entry) {
        match entry {
            Entry::Local { register, is_reference: true } => self.out.emit(Op::MoveObject, &[to.0, register.0], &[]),
            Entry::Stack(register) | Entry::Local { register, .. } if register != to => {
                self.out.emit(Op::Move, &[to.0, register.0], &[]);
            }
            Entry::Constant(value) => match i32::try_from(value) {
                Ok(small) => self.out.emit(Op::Const32, &[to.0], &[small as u32]),
                Err(_) => self.out.emit(Op::Const64, &[to.0], &halves(value)),
            },
            _ => {}
        }
    }

    /// Puts an entry in its own register.
    pub(super) fn settle(&mut self, depth: usize) {
        let (home, entry) = (self.home(depth), self.stack[depth]);
        if entry != Entry::Stack(home) && entry != Entry::Padding {
            self.copy(home, entry);
            self.stack[depth] = Entry::Stack(home);
        }
    }

    /// Brings the operand stack into the form that it has between blocks.
    pub(super) fn settle_all(&mut self) {
        (0..self.stack.len()).for_each(|depth| self.settle(depth));
    }

    /// Settles the entries that stand for a local, before it is written.
    pub(super) fn release(&mut self, local: Reg) {
        for depth in 0..self.stack.len() {
            if matches!(self.stack[depth], Entry::Local { register, .. } if register == local) {
                self.settle(depth);
            }
        }
    }

    #[inline]
    pub(super) fn load(&mut self, kind: Kind, local: u16) {
        let register = self.locals.register(kind, local);
        let alias = self.caller.as_ref().and_then(|caller| caller.alias(register));
        self.push(kind, alias.unwrap_or(Entry::Local { register, is_reference: kind == Kind::Reference }));
    }

    pub(super) fn store(&mut self, kind: Kind, local: u16) {
        let register = self.locals.register(kind, local);
        let value = self.pop(kind).entry;
        self.release(register);
        match value {
            Entry::Stack(temporary) if self.out.retarget(temporary, register) => {
                let stored = Entry::Local { register, is_reference: kind == Kind::Reference };
                self.stack.iter_mut().filter(|entry| **entry == value).for_each(|entry| *entry = stored);
            }
            _ => self.copy(register, value),
        }
    }

    pub(super) fn increment(&mut self, local: u16, delta: i16) {
        let register = self.locals.register(Kind::Int, local);
        self.release(register);
        self.out.emit(Op::IAddSmall, &[register.0, register.0, delta as u16], &[]);
    }

    pub(super) fn discard(&mut self, words: usize) {
        let base = self.below(words);
        for depth in base..self.stack.len() {
            if self.keeps_unused_loads && matches!(self.stack[depth], Entry::Local { is_reference: true, .. }) {
                self.settle(depth);
            }
        }
        self.stack.truncate(base);
    }

    /// Settles the entries from `base` up that repeat another of them, so that they can be moved one by one.
    fn separate(&mut self, base: usize) {
        for depth in base..self.stack.len() {
            if matches!(self.stack[depth], Entry::Stack(register) if register >= self.home(base)) {
                self.settle(depth);
            }
        }
    }

    /// Gives the place `to` the value that the place `from` has.
    fn transfer(&mut self, from: usize, to: usize) {
        self.stack[to] = self.stack[from];
        if self.stack[from] == Entry::Stack(self.home(from)) {
            self.copy(self.home(to), self.stack[from]);
            self.stack[to] = Entry::Stack(self.home(to));
        }
    }

    /// Copies the top `words` entries to beneath the `under` entries below them.
    pub(super) fn duplicate(&mut self, words: usize, under: usize) {
        let base = self.below(words + under);
        if under > 0 {
            self.separate(base);
        }
        let is_home = |this: &Self, depth| this.stack[depth] == Entry::Stack(this.home(depth));
        if (base..base + under).any(|depth| is_home(self, depth)) {
            let end = self.stack.len();
            self.stack.resize(end + words, Entry::Padding);
            (base..end).rev().for_each(|depth| self.transfer(depth, depth + words));
            (0..words).for_each(|word| self.transfer(end + word, base + word));
        } else {
            // The registers of the entries in between are free, so the value moves down and its copy repeats it.
            for (to, from) in (base..).zip(base + under..base + under + words) {
                let mut entry = self.stack[from];
                if under > 0 && is_home(self, from) {
                    if !self.out.retarget(self.home(from), self.home(to)) {
                        self.copy(self.home(to), entry);
                    }
                    entry = Entry::Stack(self.home(to));
                }
                self.stack[from] = entry;
                self.stack.push(entry);
            }
            self.stack[base..base + under + words].rotate_right(words);
        }
        self.check_depth();
    }

    pub(super) fn swap(&mut self) {
        let base = self.below(2);
        self.separate(base);
        // The frame's spare register makes room for a third entry.
        self.stack.push(Entry::Padding);
        self.transfer(base + 1, base + 2);
        self.transfer(base, base + 1);
        self.transfer(base + 2, base);
        self.stack.pop();
    }
}
