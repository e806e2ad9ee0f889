//! The frames of a `StackMapTable`, expanded from their stored form.

use std::fmt::Display;

use classfile::{
    Bci, Code, List, Opcode,
    attribute::{FrameLocals, VerificationType},
};

use crate::{
    ErrorKind,
    error::{Fault, Result, broken},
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

#[cold]
#[inline(never)]
pub(crate) fn format_error(what: impl Display) -> Fault {
    Box::new(ErrorKind::StackMapFormat(what.to_string()))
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
        for frame in code.attributes.stack_map(machine.constants.pool).map_err(format_error)? {
            let frame = frame.map_err(format_error)?;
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
                    if locals.end as usize != self.slots.len() {
                        machine.constants.types.budget.store(self.get(locals).len())?;
                        let start = self.slots.len() as u32;
                        self.slots.extend_from_within(locals.start as usize..locals.end as usize);
                        locals.start = start;
                    }
                    locals.end = self.append(machine, types)?.end;
                }
                FrameLocals::Full(types) => locals = self.append(machine, types)?,
            }
            let stack = self.append(machine, frame.stack)?;
            if !is_same {
                machine.spend(self.get(locals).len())?;
                must_construct = self.get(locals).contains(&Type::UNINITIALIZED_THIS);
            }
            if self.get(locals).len() > machine.max_locals || self.get(stack).len() > machine.max_stack {
                return Err(format_error("bad type array size"));
            }
            self.frames.push(Declared { bci: frame.bci, must_construct, locals, stack });
        }
        Ok(())
    }

    #[inline(always)]
    fn append(&mut self, machine: &mut Machine<'_>, types: List<'_, VerificationType>) -> Result<Span> {
        let start = self.slots.len() as u32;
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
                    machine.constants.class(index).map_err(|_| format_error("bad class index"))?
                }
                VerificationType::Uninitialized(new) => {
                    if machine.code.get(usize::from(new)) != Some(&(Opcode::New as u8)) {
                        return Err(format_error("bad offset for Uninitialized"));
                    }
                    self.allocations.push(new);
                    Type::uninitialized(new)
                }
            };
            self.slots.push(ty);
            if ty.is_wide() {
                self.slots.push(Type::UPPER);
            }
        }
        machine.constants.types.budget.store(self.slots.len() - start as usize)?;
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
