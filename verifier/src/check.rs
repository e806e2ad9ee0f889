//! Verification by type checking (JVMS 4.10.1): one pass over the code, against its declared frames.

use classfile::{Bci, Code};

use crate::{
    error::{Result, broken, ensure, malformed},
    handlers::Handlers,
    machine::Machine,
    stack_map::{StackMap, format_error},
    step::Flow,
};

const BAD_OFFSET: &str = "StackMapTable error: bad offset";

/// The type checker. One serves all the methods of a class.
#[derive(Default)]
pub(crate) struct Checker {
    map: StackMap,
    handlers: Handlers,
    /// Whether each offset is that of an instruction.
    boundaries: Vec<bool>,
    /// How many declared frames have been passed.
    passed: usize,
    is_reachable: bool,
    /// No instruction before this offset has a frame, or needs its handlers checked.
    next_event: Bci,
}

impl Checker {
    /// Checks the method that `machine` has started.
    pub(crate) fn run(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result<()> {
        self.handlers.read(machine, code)?;
        self.boundaries.clear();
        self.boundaries.resize(code.bytes.len(), false);
        if let Err(fault) = self.map.read(machine, code) {
            return self.diagnose(machine, code).and(Err(fault));
        }
        (self.passed, self.is_reachable, self.next_event) = (0, true, Bci(0));

        let mut at = Bci(0);
        self.walk(machine, code, &mut at).inspect_err(|_| machine.at = Some(at))?;
        ensure(self.passed == self.map.frames.len(), BAD_OFFSET)?;
        ensure(!self.is_reachable, "Control flow falls through code end")?;
        self.check_offsets(machine, code)
    }

    /// Looks for a fault that comes before one in the stack map. It matters at version 50, where only some faults
    /// lead to inference.
    #[cold]
    fn diagnose(&mut self, machine: &Machine<'_>, code: &Code<'_>) -> Result<()> {
        for decoded in code.instructions() {
            self.boundaries[usize::from(decoded?.0)] = true;
        }
        self.check_offsets(machine, code)?;
        let is_instruction = |bci: Bci| self.boundaries.get(usize::from(bci)) == Some(&true);
        ensure(self.map.frames.iter().all(|frame| is_instruction(frame.bci)), BAD_OFFSET)
    }

    /// Checks each instruction, keeping `at` at its offset.
    #[inline(always)]
    fn walk(&mut self, machine: &mut Machine<'_>, code: &Code<'_>, at: &mut Bci) -> Result<()> {
        let mut instructions = code.instructions();
        while usize::from(*at) < code.bytes.len() {
            self.boundaries[usize::from(*at)] = true;
            if *at >= self.next_event {
                self.arrive(machine, *at)?;
            }
            let Some(decoded) = instructions.next() else { break };
            machine.step(self, *at, decoded?.1)?;
            *at = instructions.position();
        }
        Ok(())
    }

    /// Takes up the frame that is declared at `at`, if there is one, and checks the handlers against the locals.
    #[inline(never)]
    fn arrive(&mut self, machine: &mut Machine<'_>, at: Bci) -> Result<()> {
        match self.map.frames.get(self.passed) {
            Some(&frame) if frame.bci == at => {
                if self.is_reachable {
                    self.map.admit(machine, frame, None)?;
                }
                self.map.assume(machine, frame)?;
                (self.passed, self.is_reachable) = (self.passed + 1, true);
            }
            Some(frame) if frame.bci < at => return Err(broken(BAD_OFFSET)),
            _ => ensure(self.is_reachable, "Expecting a stack map frame")?,
        }
        let next_frame = self.map.frames.get(self.passed).map_or(Bci(u16::MAX), |frame| frame.bci);
        self.next_event = next_frame.min(self.check_handlers(machine, at)?);
        Ok(())
    }

    #[inline]
    fn check_handlers(&self, machine: &mut Machine<'_>, at: Bci) -> Result<Bci> {
        self.handlers
            .visit(machine, at, |machine, handler, caught| self.map.admit(machine, self.map.at(handler)?, Some(caught)))
    }

    /// Checks that the method's tables mention only offsets where an instruction starts.
    fn check_offsets(&self, machine: &Machine<'_>, code: &Code<'_>) -> Result<()> {
        let is_boundary = |offset: usize| self.boundaries.get(offset).copied().unwrap_or(offset == code.bytes.len());
        self.handlers.check_offsets(|bci| is_boundary(bci.into()))?;
        if !self.map.allocations.iter().all(|&new| is_boundary(new.into())) {
            return Err(format_error("bad offset for Uninitialized"));
        }
        for variable in code.local_variables(machine.constants.pool) {
            let (start, length) = (usize::from(variable.start), usize::from(variable.length));
            if !is_boundary(start) || !is_boundary(start + length) {
                return Err(malformed(format_args!(
                    "Illegal local variable table start_pc {start} or length {length}"
                )));
            }
        }
        Ok(())
    }
}

impl Flow for Checker {
    #[inline]
    fn branch(&mut self, machine: &mut Machine<'_>, target: Bci) -> Result<()> {
        self.map.admit(machine, self.map.at(target)?, None)
    }

    #[inline(always)]
    fn stop(&mut self) {
        (self.is_reachable, self.next_event) = (false, Bci(0));
    }

    #[inline(always)]
    fn touch(&mut self, _: usize) {}

    #[inline(always)]
    fn locals_changed(&mut self) {
        if !self.handlers.0.is_empty() {
            self.next_event = Bci(0);
        }
    }

    #[inline]
    fn constructed(&mut self, machine: &mut Machine<'_>, at: Bci, was_this: bool) -> Result<()> {
        if self.handlers.0.is_empty() {
            return Ok(());
        }
        let must_construct = machine.frame.must_construct;
        machine.frame.must_construct |= was_this;
        self.check_handlers(machine, at)?;
        machine.frame.must_construct = must_construct;
        Ok(())
    }

    fn call(&mut self, _: &mut Machine<'_>, _: Bci) -> Result<()> {
        Err(broken("Bad instruction: jsr needs a class file older than version 51"))
    }

    fn leave(&mut self, _: &mut Machine<'_>, _: Bci, _: Bci) -> Result<()> {
        Err(broken("Bad instruction: ret needs a class file older than version 51"))
    }
}
