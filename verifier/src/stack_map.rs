//! The frames of a `StackMapTable`, expanded from their stored form.

use std::fmt::Display;

use classfile::{
    Bci, Code, List, Opcode,
    attribute::{FrameLocals, StackMapFrames, VerificationType},
};

use crate::{
    ErrorKind,
    error::{Fault, Result, broken, malformed},
    machine::{Machine, local},
    ty::Type,
};

/// A run of [`StackMap::slots`].
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

/// The frame that is declared for one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub(crate) bci: Bci,
    must_construct: bool,
    locals: Span,
    stack: Span,
}

#[derive(Default)]
pub(crate) struct StackMap {
    /// In order of offset.
    pub(crate) frames: Vec<Declared>,
    /// The offsets that uninitialised types mention.
    pub(crate) allocations: Vec<Bci>,
    /// Frames with the same first locals share them.
    slots: Vec<Type>,
}

/// The error for a table that can be decoded, but does not fit its method.
#[cold]
#[inline(never)]
pub(crate) fn format_error(what: impl Display) -> Fault {
    malformed(format_args!("StackMapTable format error: {what}"))
}

#[cold]
#[inline(never)]
fn undecodable(error: classfile::Error) -> Fault {
    match error.kind() {
        classfile::ErrorKind::TooLarge(_) => format_error(error),
        _ => Box::new(ErrorKind::StackMapFormat(error.to_string())),
    }
}

impl StackMap {
    #[inline(always)]
    fn get(&self, span: Span) -> &[Type] {
        &self.slots[span.start as usize..span.end as usize]
    }

    /// Reads the frames of a method whose first frame is the current one.
    pub(crate) fn read(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result<()> {
        self.frames.clear();
        self.allocations.clear();
        self.slots.clear();
        let (mut locals, mut must_construct) = (Span::default(), machine.frame.must_construct);
        let frames = code.attributes.stack_map(machine.constants.pool).map_err(undecodable)?;
        for frame in frames.clone() {
            let frame = frame.map_err(|error| self.first_fault(machine, frames.clone(), error))?;
            if self.frames.is_empty() {
                self.slots.reserve(128);
                self.slots.extend_from_slice(&machine.frame.locals);
                locals.end = self.slots.len() as u32;
            }
            let is_same = matches!(frame.locals, FrameLocals::Same);
            match frame.locals {
                FrameLocals::Same => {}
                FrameLocals::Chop(count) => {
                    for _ in 0..count {
                        let last = self.get(locals).last().ok_or_else(|| format_error("bad type array size"))?;
                        locals.end -= if *last == Type::UPPER { 2 } else { 1 };
                    }
                }
                FrameLocals::Append(types) => {
                    let kept = self.get(locals).len();
                    if locals.end as usize != self.slots.len() {
                        machine.constants.types.budget.store(kept)?;
                        let start = self.slots.len() as u32;
                        self.slots.extend_from_within(locals.start as usize..locals.end as usize);
                        locals.start = start;
                    }
                    locals.end = self.append(machine, types, machine.max_locals - kept)?.end;
                }
                FrameLocals::Full(types) => locals = self.append(machine, types, machine.max_locals)?,
            }
            let stack = self.append(machine, frame.stack, machine.max_stack)?;
            if !is_same {
                machine.spend(self.get(locals).len())?;
                must_construct = self.get(locals).contains(&Type::UNINITIALIZED_THIS);
            }
            self.frames.push(Declared { bci: frame.bci, must_construct, locals, stack });
        }
        Ok(())
    }

    /// The fault of the frame that has failed to decode with `error`, unless its locals have an earlier one.
    #[cold]
    fn first_fault(
        &mut self,
        machine: &mut Machine<'_>,
        mut frames: StackMapFrames<'_>,
        error: classfile::Error,
    ) -> Fault {
        frames.by_ref().take(self.frames.len()).for_each(drop);
        match frames.peek_locals() {
            Some(FrameLocals::Full(types)) => self.append(machine, types, machine.max_locals).err(),
            _ => None,
        }
        .unwrap_or_else(|| undecodable(error))
    }

    /// Adds the slots of `types`, which must be at most `room`.
    #[inline(always)]
    fn append(&mut self, machine: &mut Machine<'_>, types: List<'_, VerificationType>, room: usize) -> Result<Span> {
        let (start, mut are_allocated) = (self.slots.len() as u32, true);
        for ty in types {
            let ty = match ty {
                VerificationType::Top => Type::TOP,
                VerificationType::Integer => Type::INT,
                VerificationType::Float => Type::FLOAT,
                VerificationType::Long => Type::LONG,
                VerificationType::Double => Type::DOUBLE,
                VerificationType::Null => Type::NULL,
                VerificationType::UninitializedThis => Type::UNINITIALIZED_THIS,
                VerificationType::Object(index) => {
                    machine.constants.class(index).map_err(|_| ErrorKind::StackMapFormat("bad class index".into()))?
                }
                VerificationType::Uninitialized(new) => {
                    are_allocated &= machine.code.get(usize::from(new)) == Some(&(Opcode::New as u8));
                    self.allocations.push(new);
                    Type::uninitialized(new)
                }
            };
            self.slots.push(ty);
            if ty.is_wide() {
                self.slots.push(Type::UPPER);
            }
        }
        let len = self.slots.len() - start as usize;
        if len > room || !are_allocated {
            return Err(format_error(if are_allocated {
                "bad type array size"
            } else {
                "bad offset for Uninitialized"
            }));
        }
        machine.constants.types.budget.store(len)?;
        Ok(Span { start, end: self.slots.len() as u32 })
    }

    /// The frame at a branch target or handler.
    #[inline]
    pub(crate) fn at(&self, target: Bci) -> Result<Declared> {
        match self.frames.binary_search_by_key(&target, |frame| frame.bci) {
            Ok(position) => Ok(self.frames[position]),
            Err(_) => Err(broken(format_args!("Expecting a stackmap frame at branch target {target}"))),
        }
    }

    /// Makes `frame` the current one.
    #[inline]
    pub(crate) fn assume(&self, machine: &mut Machine<'_>, frame: Declared) -> Result<()> {
        let current = &mut machine.frame;
        self.get(frame.locals).clone_into(&mut current.locals);
        self.get(frame.stack).clone_into(&mut current.stack);
        current.must_construct = frame.must_construct;
        machine.spend(self.get(frame.locals).len())
    }

    /// Checks that control may pass to `frame`: with the current stack, or else with only the exception `caught`.
    pub(crate) fn admit(&self, machine: &mut Machine<'_>, frame: Declared, caught: Option<Type>) -> Result<()> {
        let (current, types) = (&machine.frame, &mut machine.constants.types);
        let stack = if caught.is_some() { caught.as_slice() } else { &current.stack };
        let (to_locals, to_stack) = (self.get(frame.locals), self.get(frame.stack));
        let rule = || format!("Inconsistent stackmap frames at branch target {}", frame.bci);
        types.budget.spend(8 + to_locals.len() + to_stack.len())?;
        if stack.len() != to_stack.len() {
            let slots = |stack: &[Type]| format!("{} slots on the stack", stack.len());
            return Err(Box::new(ErrorKind::Mismatch { rule: rule(), expected: slots(to_stack), found: slots(stack) }));
        }
        for (what, from, to) in [("local", &*current.locals, to_locals), ("stack slot", stack, to_stack)] {
            for (index, &to) in to.iter().enumerate() {
                let from = local(from, index);
                if !types.is_assignable(from, to)? {
                    return Err(types.mismatch(format!("{}, in {what} {index}", rule()), to, from));
                }
            }
        }
        if current.must_construct && !frame.must_construct {
            return Err(broken(format!("{}: the frame lacks uninitializedThis", rule())));
        }
        Ok(())
    }
}
