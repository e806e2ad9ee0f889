//! The state of a method at one instruction, and the checked ways to change it.

use classfile::{Bci, Code, Method, MethodFlags};

use crate::{
    constants::Constants,
    error::{Fault, Result, broken, malformed},
    ty::Type,
    types::Mode,
};

const BAD_OPERAND: &str = "Bad type on operand stack";

/// The types of the locals and operands.
///
/// A store leaves the other half of a `long` or `double` in place. That is harmless: a load tests both halves, and
/// only one store can have written both.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    /// The locals that follow these are `TOP`.
    pub(crate) locals: Vec<Type>,
    pub(crate) stack: Vec<Type>,
    /// Whether this is a constructor that may not have called another yet.
    pub(crate) must_construct: bool,
}

/// The type of a local, given those of the first few.
#[inline(always)]
pub(crate) fn local(locals: &[Type], index: usize) -> Type {
    locals.get(index).copied().unwrap_or(Type::TOP)
}

/// An interpreter of types. One serves all the methods of a class.
pub(crate) struct Machine<'a> {
    pub(crate) constants: Constants<'a>,
    pub(crate) frame: Frame,
    pub(crate) code: &'a [u8],
    /// The instruction to blame for an error.
    pub(crate) at: Option<Bci>,
    pub(crate) max_stack: usize,
    pub(crate) max_locals: usize,
    /// What the method returns; `TOP` for `void`.
    pub(crate) result: Type,
    pub(crate) is_constructor: bool,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(constants: Constants<'a>) -> Self {
        let frame = Frame { locals: Vec::with_capacity(32), stack: Vec::with_capacity(32), must_construct: false };
        Self {
            constants,
            frame,
            code: &[],
            at: None,
            max_stack: 0,
            max_locals: 0,
            result: Type::TOP,
            is_constructor: false,
        }
    }

    #[inline(always)]
    pub(crate) fn mode(&self) -> Mode {
        self.constants.types.mode
    }

    #[inline(always)]
    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.constants.types.budget.spend(steps)
    }

    /// Sets up the frame that a method starts with.
    pub(crate) fn start(&mut self, method: &Method<'a>, code: &Code<'a>) -> Result<()> {
        self.code = code.bytes;
        (self.max_stack, self.max_locals) =
            if self.mode() == Mode::Compute { (0, 0) } else { (code.max_stack.into(), code.max_locals.into()) };
        self.constants.types.budget.release();
        let (pool, this) = (self.constants.pool, self.constants.types.this);
        let (name, signature) = (method.name(pool)?, self.constants.signature(method.descriptor_index, true)?);
        self.is_constructor = name == b"<init>";
        self.result = signature.result;
        self.frame.must_construct = self.is_constructor && this != Type::OBJECT;
        self.frame.stack.clear();
        self.frame.locals.clear();
        if !method.flags.contains(MethodFlags::STATIC) && name != b"<clinit>" {
            self.frame.locals.push(if self.frame.must_construct { Type::UNINITIALIZED_THIS } else { this });
        }
        self.frame.locals.extend_from_slice(&self.constants.parameters[signature.range()]);
        self.spend(self.frame.locals.len())?;
        self.need_locals(self.frame.locals.len()).map_err(|_| malformed("Arguments can't fit into locals"))
    }

    /// Checks that the method has this many locals.
    #[inline(always)]
    pub(crate) fn need_locals(&mut self, count: usize) -> Result<()> {
        if count > self.max_locals {
            self.max_locals = raise(self.mode(), count, "Illegal local variable number")?;
        }
        Ok(())
    }

    /// Checks that the operand stack has this many slots.
    #[inline(always)]
    pub(crate) fn need_stack(&mut self, count: usize) -> Result<()> {
        if count > self.max_stack {
            self.max_stack = raise(self.mode(), count, "Operand stack overflow")?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn push_slot(&mut self, ty: Type) -> Result<()> {
        self.need_stack(self.frame.stack.len() + 1)?;
        self.frame.stack.push(ty);
        Ok(())
    }

    /// Pushes a value of one slot or two.
    #[inline(always)]
    pub(crate) fn push(&mut self, ty: Type) -> Result<()> {
        self.push_slot(ty)?;
        if ty.is_wide() { self.push_slot(Type::UPPER) } else { Ok(()) }
    }

    #[inline(always)]
    pub(crate) fn pop_slot(&mut self) -> Result<Type> {
        self.frame.stack.pop().ok_or_else(underflow)
    }

    /// Pops a value of one slot or two that may be used as an `expected`, and returns its type.
    #[inline(always)]
    pub(crate) fn pop(&mut self, expected: Type) -> Result<Type> {
        let mut found = self.pop_slot()?;
        if expected.is_wide() {
            if found != Type::UPPER {
                return Err(self.bad_operand(expected, found));
            }
            found = self.pop_slot()?;
        }
        self.expect(found, expected).map(|()| found)
    }

    /// Checks that an operand of type `found` may be used as an `expected`.
    #[inline(always)]
    pub(crate) fn expect(&mut self, found: Type, expected: Type) -> Result<()> {
        if self.constants.types.is_assignable(found, expected)? {
            Ok(())
        } else {
            Err(self.bad_operand(expected, found))
        }
    }

    /// Pops one slot whose type passes `test`.
    #[inline(always)]
    pub(crate) fn pop_if(&mut self, expected: &'static str, test: impl FnOnce(Type) -> bool) -> Result<Type> {
        let found = self.pop_slot()?;
        if test(found) { Ok(found) } else { Err(self.constants.types.unexpected(BAD_OPERAND, expected, found)) }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn bad_operand(&self, expected: Type, found: Type) -> Fault {
        // An upper half that has just been popped is better described by the half below it.
        let below = self.frame.stack.last().copied().filter(|below| found == Type::UPPER && below.is_wide());
        self.constants.types.mismatch(BAD_OPERAND, expected, below.unwrap_or(found))
    }

    /// Checks that the top `slots` of the stack, and the `under` below them, are whole values, and returns where
    /// each run starts.
    #[inline(always)]
    pub(crate) fn split_stack(&self, slots: usize, under: usize) -> Result<(usize, usize)> {
        let stack = &self.frame.stack;
        let bottom = stack.len().checked_sub(slots + under).ok_or_else(underflow)?;
        let top = bottom + under;
        // Inference makes `TOP` of an uninitialised object at a `jsr`, and lets it be moved about.
        let is_unusable = stack[bottom..].contains(&Type::TOP) && self.mode() != Mode::Infer;
        if is_unusable || stack[bottom] == Type::UPPER || stack[top] == Type::UPPER {
            let found = if is_unusable { Type::TOP } else { Type::UPPER };
            return Err(self.constants.types.unexpected(BAD_OPERAND, "a whole value", found));
        }
        Ok((top, bottom))
    }

    /// Copies the top `SLOTS` of the stack to below the next `under`.
    #[inline(always)]
    pub(crate) fn duplicate<const SLOTS: usize>(&mut self, under: usize) -> Result<()> {
        let (top, bottom) = self.split_stack(SLOTS, under)?;
        for offset in 0..SLOTS {
            self.push_slot(self.frame.stack[top + offset])?;
        }
        if under > 0 {
            self.frame.stack[bottom..top + SLOTS].rotate_right(SLOTS);
        }
        Ok(())
    }

    /// Checks that a local holds a value of the primitive type `expected`.
    #[inline(always)]
    pub(crate) fn expect_local(&self, index: usize, expected: Type) -> Result<()> {
        let locals = &self.frame.locals;
        let is_whole = !expected.is_wide() || local(locals, index + 1) == Type::UPPER;
        match local(locals, index) {
            found if found != expected => Err(self.bad_local(index, &self.constants.types.describe(expected), found)),
            _ if !is_whole => Err(self.bad_local(index + 1, "half of a long or double", local(locals, index + 1))),
            _ => Ok(()),
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn bad_local(&self, index: usize, expected: &str, found: Type) -> Fault {
        if index >= self.max_locals {
            return broken(format_args!("Illegal local variable number {index}"));
        }
        self.constants.types.unexpected(format_args!("Bad local variable type in local {index}"), expected, found)
    }

    /// Gives one local a type, and returns whether it had another.
    #[inline(always)]
    pub(crate) fn set_local(&mut self, index: usize, ty: Type) -> Result<bool> {
        if let Some(slot) = self.frame.locals.get_mut(index) {
            return Ok(std::mem::replace(slot, ty) != ty);
        }
        self.need_locals(index + 1)?;
        if index > self.frame.locals.len() {
            self.spend(index)?;
            self.frame.locals.resize(index, Type::TOP);
        }
        self.frame.locals.push(ty);
        Ok(true)
    }
}

#[cold]
#[inline(never)]
fn underflow() -> Fault {
    broken("Operand stack underflow")
}

/// The new value of a limit that has been passed, if it is being computed.
#[cold]
#[inline(never)]
fn raise(mode: Mode, count: usize, rule: &str) -> Result<usize> {
    if mode == Mode::Compute && count <= u16::MAX.into() { Ok(count) } else { Err(broken(rule)) }
}
