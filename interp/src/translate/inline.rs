//! Translates a short callee in the place of its call.
//!
//! The callee has a translator of its own, whose registers lie above the caller's operand stack. An argument that it
//! never writes is not copied: the local stands for wherever the caller has the value.

use classfile::bytecode::{Condition, Instructions, Kind};
use classfile::{Bci, CpIndex, Instruction, MethodDescriptor};
use smallvec::SmallVec;

use super::control::Test;
use super::scan::{self, Label};
use super::stack::{Entry, Operand};
use super::{Result, Source, Style, Translator, UNUSED};
use crate::isa::{Op, Reg};

/// How many methods deep inlining goes.
const MAX_DEPTH: u8 = 5;
/// Nothing more is inlined once the code has this many words, or the frame this many registers.
const MAX_WORDS: u32 = 6000;
const MAX_BASE: u16 = 1000;
const MAX_ARGUMENTS: usize = 12;

/// What a running VM can tell the translator. A method is named by its address.
pub(crate) trait Knowledge {
    /// Whether to count the method's calls or, given its header, a loop's iterations, for a later translation.
    fn counts(&self, header: Option<Bci>) -> bool;
    /// The method to inline for an invoke instruction of `from`.
    fn callee(&self, from: u32, bci: Bci, invoke: Instruction<'_>) -> Option<Callee>;
    /// The value of a static field that is a number and cannot change.
    fn constant(&self, from: u32, field: CpIndex) -> Option<i64>;
}

/// A method with no handlers and no lock.
pub(crate) struct Callee {
    pub method: u32,
    pub source: Source<'static>,
    /// A branch that is taken if the call does run this method, and its immediate.
    pub guard: Option<(Op, u32)>,
    /// Whether the receiver, if it has one, may be null.
    pub needs_null_check: bool,
}

/// The part of some code that came from another method. Inner ones are listed first.
#[derive(Clone, Copy)]
pub(crate) struct Inlined {
    pub start: u32,
    pub end: u32,
    pub method: u32,
    /// Where its call is in its caller.
    pub bci: Bci,
}

/// What an inlined method's translator knows of its call.
pub(super) struct Caller {
    depth: u8,
    /// The callee's first register.
    base: u16,
    /// What stands for each argument that is never written.
    aliases: SmallVec<[Option<Entry>; MAX_ARGUMENTS]>,
    /// The register above the caller's operand stack.
    top: Reg,
    /// Where the result goes: `top`, or where the caller is about to move it.
    result: Reg,
    /// The caller's next instruction, if that is a branch on the result: returns then go straight to its two ends.
    test: Option<Condition>,
    /// Where the result is, if it is not in `result`.
    value: Option<Entry>,
    has_returned: bool,
}

impl Caller {
    pub fn alias(&self, register: Reg) -> Option<Entry> {
        self.aliases.get(usize::from(register.0 - self.base)).copied().flatten()
    }
}

/// A call whose arguments have been taken off the operand stack.
pub(super) struct Invocation<'a> {
    pub op: Op,
    pub arguments: SmallVec<[(Kind, Operand); 8]>,
    pub descriptor: MethodDescriptor<'a>,
    /// The register above the arguments.
    pub top: Reg,
}

/// Whether `value` compares so with zero.
pub(super) fn holds(condition: Condition, value: i64) -> bool {
    [value == 0, value != 0, value < 0, value >= 0, value > 0, value <= 0][condition as usize]
}

impl<'a> Translator<'a> {
    /// The two places in the caller that an inlined method can go to: onward, and where the caller's test jumps.
    fn exits(&self) -> [Bci; 2] {
        [0, 1].map(|index| Bci(self.source.code.bytes.len() as u16 + index))
    }

    pub(super) fn is_exit(&self, target: Bci) -> bool {
        self.caller.is_some() && target >= self.exits()[0]
    }

    /// Translates `callee` in the place of a call, and says whether it could.
    pub(super) fn inline(
        &mut self,
        call: &Invocation<'_>,
        callee: Callee,
        cursor: &mut Instructions<'a>,
    ) -> Result<bool> {
        let depth = self.caller.as_ref().map_or(0, |caller| caller.depth) + 1;
        let is_full = depth > MAX_DEPTH || self.out.offset() > MAX_WORDS || call.top.0 > MAX_BASE;
        if is_full || call.arguments.len() > MAX_ARGUMENTS || self.registers.has_subroutines {
            return Ok(false);
        }
        let descriptor = MethodDescriptor::parse(callee.source.descriptor)?;
        let mut scan = scan::scan(&callee.source, &descriptor, Style::Fast)?;
        if scan.has_loops || scan.locals.split || scan.locals.arguments != call.arguments.len() {
            return Ok(false);
        }
        // The register above the caller's stack is for the result, even if there are no arguments.
        let (bci, top) = (self.out.bci, self.top());
        let result = call.descriptor.return_type().and_then(|_| self.destination(cursor)).unwrap_or(top);
        let base = call.top.0.max(top.0 + 1);
        scan.labels.push(Label::default());
        scan.locals
            .registers
            .iter_mut()
            .filter(|register| **register != UNUSED)
            .for_each(|register| register.0 += base);
        let aliases = (0..).zip(&call.arguments).map(|(index, &(kind, argument))| {
            (!scan.locals.is_written(Reg(index))).then_some(match argument.entry {
                Entry::Stack(register) => Entry::Local { register, is_reference: kind == Kind::Reference },
                entry => entry,
            })
        });
        let aliases: SmallVec<_> = aliases.collect();

        let branch = call.descriptor.return_type().and_then(|_| self.take_branch(cursor));
        let test = branch.map(|(condition, _)| condition);
        let mut inner = Translator::new(callee.source, &descriptor, Style::Fast, scan, base)?;
        (inner.knowledge, inner.method) = (self.knowledge, callee.method);
        inner.receiver = aliases.first().copied().flatten().filter(|_| !callee.source.is_static);
        inner.caller = Some(Caller { depth, base, aliases, top, result, test, value: None, has_returned: false });
        self.check_receiver(call, &callee, &mut inner);
        for (index, &(_, argument)) in (base..).zip(&call.arguments) {
            if inner.caller.as_ref().is_some_and(|caller| caller.alias(Reg(index)).is_none()) {
                self.copy(Reg(index), argument.entry);
            }
        }

        let start = self.out.offset();
        std::mem::swap(&mut self.out, &mut inner.out);
        inner.out.bci = Bci(0);
        inner.out.record_site();
        inner.blocks()?;
        let taken = inner.close();
        std::mem::swap(&mut self.out, &mut inner.out);
        self.out.inlined.push(Inlined { start, end: self.out.offset(), method: callee.method, bci });
        self.out.register_count = self.out.register_count.max(inner.registers.count);
        self.out.bci = bci;
        self.out.record_site();

        match (branch, call.descriptor.return_type()) {
            (Some((_, target)), _) if !taken.is_empty() => {
                self.reach(target, self.stack.len());
                self.jumps.extend(taken.into_iter().map(|jump| jump.to(target)));
            }
            (None, Some(returns)) => {
                let entry = match inner.caller.and_then(|caller| caller.value) {
                    Some(Entry::Local { register, .. }) if register.0 >= self.registers.stack => Entry::Stack(register),
                    Some(value) => value,
                    None if result == top => Entry::Stack(top),
                    None => Entry::Local { register: result, is_reference: false },
                };
                self.push(returns.kind(), entry);
            }
            _ => {}
        }
        Ok(true)
    }

    /// The register that the next instruction moves the result of the call to, if that is all it does.
    fn destination(&mut self, cursor: &Instructions<'a>) -> Option<Reg> {
        match cursor.clone().next()?.ok()? {
            (bci, Instruction::Store(kind, local)) if !self.labels[usize::from(bci)].starts_block() => {
                let register = self.locals.register(kind, local);
                self.release(register);
                Some(register)
            }
            (_, Instruction::Return(Some(_))) => self.caller.as_ref().map(|caller| caller.result),
            _ => None,
        }
    }

    /// Takes the next instruction if it is a branch on the result of the call.
    fn take_branch(&mut self, cursor: &mut Instructions<'a>) -> Option<(Condition, Bci)> {
        let mut ahead = cursor.clone();
        let Some(Ok((bci, Instruction::If(condition, target)))) = ahead.next() else { return None };
        if self.inverting || self.labels[usize::from(bci)].starts_block() {
            return None;
        }
        *cursor = ahead;
        self.settle_all();
        Some((condition, target))
    }

    /// Emits what must hold before the callee's code runs. If a guard fails, the call is made after all.
    fn check_receiver(&mut self, call: &Invocation<'_>, callee: &Callee, inner: &mut Translator<'a>) {
        let Some(&(_, receiver)) = call.arguments.first().filter(|_| !callee.source.is_static) else { return };
        let Some((op, immediate)) = callee.guard else {
            if callee.needs_null_check && Some(receiver.entry) != self.receiver {
                let receiver = self.register(receiver);
                self.out.emit(Op::NullCheck, &[receiver], &[]);
            }
            return;
        };
        let receiver = self.register(receiver);
        let guard = self.out.offset();
        self.out.emit(op, &[receiver], &[0, immediate]);
        let accumulators = self.out.accumulators;
        self.emit_call(call);
        let value = call.descriptor.return_type().map(|returns| {
            let entry = Entry::Local { register: self.top(), is_reference: returns.kind() == Kind::Reference };
            Operand { entry, home: self.top() }
        });
        std::mem::swap(&mut self.out, &mut inner.out);
        inner.leave(value, false);
        inner.emit_pending_jump();
        std::mem::swap(&mut self.out, &mut inner.out);
        self.out.patch(guard + op.format().head() as u32, 4 * (self.out.offset() - guard));
        self.out.join();
        self.out.accumulators = accumulators;
    }

    /// Returns from an inlined method. `is_last` says that no block is left to translate.
    pub(super) fn leave(&mut self, value: Option<Operand>, is_last: bool) {
        let [onward, taken] = self.exits();
        let caller = self.caller.as_mut().expect("the method is inlined");
        let is_only = !std::mem::replace(&mut caller.has_returned, true) && is_last;
        let result = caller.result;
        self.pending_jump = Some(onward);
        match (value, caller.test) {
            (None, _) => {}
            (Some(Operand { entry: Entry::Constant(value), .. }), Some(condition)) => {
                self.pending_jump = Some(if holds(condition, value) { taken } else { onward });
            }
            (Some(value), Some(condition)) => self.emit_branch(Test::with_zero(value), condition, taken),
            (Some(Operand { entry, .. }), None) => match entry {
                Entry::Constant(_) if is_only => caller.value = Some(entry),
                Entry::Local { register, .. } if register == result => {}
                Entry::Local { register, .. } if is_only && register <= caller.top => caller.value = Some(entry),
                Entry::Stack(register) if self.out.retarget(register, result) => {}
                _ => self.copy(result, entry),
            },
        }
    }

    /// The exit that the code at `bci` goes to, if all it does is to return a constant that the caller tests.
    pub(super) fn constant_exit(&self, bci: Bci) -> Option<Bci> {
        let condition = self.caller.as_ref()?.test.filter(|_| self.stack.is_empty())?;
        let decode = |bci| classfile::bytecode::decode(self.source.code.bytes, bci).ok();
        let (Instruction::Iconst(value @ (0 | 1)), next) = decode(bci)? else { return None };
        let last = match decode(next)?.0 {
            Instruction::Goto(target) => decode(target)?.0,
            other => other,
        };
        matches!(last, Instruction::Return(_)).then(|| self.exits()[usize::from(holds(condition, value.into()))])
    }

    /// Ends a block with a branch between two exits, so that the one onward needs no jump.
    pub(super) fn branch_to_exits(&mut self, test: Test, condition: Condition, target: Bci, other: Bci) {
        let is_onward = target == self.exits()[0];
        let (condition, target, other) =
            if is_onward { (condition.negate(), other, target) } else { (condition, target, other) };
        self.emit_branch(test, condition, target);
        self.pending_jump = Some(other);
    }

    /// Ends an inlined method, and gives the jumps that go where its caller's test does.
    fn close(&mut self) -> Vec<super::control::Jump> {
        let [onward, taken] = self.exits();
        let falls_through = self.pending_jump.take_if(|target| *target == onward).is_some();
        self.emit_pending_jump();
        if !falls_through || self.jumps.iter().any(|jump| jump.target == onward) {
            self.out.join();
        }
        self.labels[usize::from(onward)].offset = self.out.offset();
        self.resolve_jumps();
        self.jumps.drain(..).filter(|jump| jump.target == taken).collect()
    }
}
