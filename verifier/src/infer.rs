//! Verification by type inference (JVMS 4.10.2): runs each block until the frames at their starts stop changing.

use classfile::{Bci, Code, Instruction};
use foldhash::HashMap;

use crate::{
    blocks::{Block, Blocks},
    error::{Result, broken, ensure, malformed},
    handlers::Handlers,
    machine::Machine,
    step::Flow,
    subroutine::{Subroutines, forget_allocations},
    ty::Type,
    types::Mode,
};

/// The bits of [`Inferrer::marks`].
const BOUNDARY: u8 = 1;
const LEADER: u8 = 2;
/// A branch or an exception can lead here.
const TARGET: u8 = 4;

const FALLS_OFF: &str = "Falling off the end of the code";

/// The calls of one subroutine, and its return.
#[derive(Default)]
struct Calls {
    /// The offset of each `jsr`, and of the instruction after it.
    sites: Vec<(Bci, Bci)>,
    ret: Option<Bci>,
}

/// The type inferrer. One serves all the methods of a class.
#[derive(Default)]
pub(crate) struct Inferrer {
    pub(crate) blocks: Blocks,
    handlers: Handlers,
    /// What is at each offset. A `jsr` or `ret` is a block by itself, so that its frame is kept.
    marks: Vec<u8>,
    calls: HashMap<Bci, Calls>,
    subroutines: Subroutines,
    is_reachable: bool,
    /// No instruction before this offset has anything new for its handlers.
    next_event: Bci,
}

impl Inferrer {
    /// Finds the frames of the method that `machine` has started.
    pub(crate) fn run(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result<()> {
        self.survey(machine, code)?;
        self.blocks.merge(machine, &Subroutines::default(), Bci(0), None)?;
        while let Some(first) = self.blocks.0.iter().position(|block| block.is_pending) {
            machine.spend(self.blocks.0.len())?;
            for position in first..self.blocks.0.len() {
                if std::mem::take(&mut self.blocks.0[position].is_pending) {
                    self.run_block(machine, code, position)?;
                }
            }
        }
        machine.at = None;
        Ok(())
    }

    /// Whether a branch or an exception can lead to the instruction at `bci`.
    pub(crate) fn is_target(&self, bci: Bci) -> bool {
        self.marks[usize::from(bci)] & TARGET != 0
    }

    pub(crate) fn has_subroutines(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Checks the operands of every instruction, and divides the code into blocks.
    fn survey(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result<()> {
        self.marks.clear();
        self.marks.resize(code.bytes.len() + 1, 0);
        self.marks[0] = LEADER;
        self.calls.clear();
        let mut instructions = code.instructions();
        machine.at = Some(Bci(0));
        while let Some(decoded) = instructions.next() {
            let ((at, instruction), next) = (decoded?, instructions.position());
            machine.check_operands(at, instruction)?;
            self.marks[usize::from(at)] |= BOUNDARY;
            let mut mark = |offset: Bci, bits: u8| self.marks[usize::from(offset)] |= bits;
            if let Some(target) = instruction.branch_target() {
                mark(target, LEADER | TARGET);
            }
            match instruction {
                Instruction::Switch(switch) => switch.targets().for_each(|target| mark(target, LEADER | TARGET)),
                Instruction::Ret(_) => mark(at, LEADER),
                Instruction::Jsr(subroutine) => {
                    mark(at, LEADER);
                    mark(next, LEADER);
                    self.calls.entry(subroutine).or_default().sites.push((at, next));
                }
                _ => {}
            }
            if !instruction.falls_through() {
                mark(next, LEADER);
            }
            machine.at = Some(next);
        }
        machine.at = None;
        self.marks[code.bytes.len()] = BOUNDARY;

        self.handlers.read(machine, code)?;
        self.handlers.check_offsets(|bci| self.marks.get(usize::from(bci)).is_some_and(|mark| mark & BOUNDARY != 0))?;
        for (entry, _) in &self.handlers.0 {
            let is_first = entry.handler == Bci(0) && machine.mode() == Mode::Infer;
            if is_first || usize::from(entry.handler) == code.bytes.len() {
                return Err(malformed("Illegal exception table handler"));
            }
            self.marks[usize::from(entry.handler)] |= LEADER | TARGET;
        }
        self.blocks.0.clear();
        for (offset, mark) in self.marks.iter().enumerate().filter(|(_, mark)| **mark & LEADER != 0) {
            if mark & BOUNDARY == 0 {
                return Err(broken(format_args!(
                    "Illegal target of jump or branch: no instruction starts at {offset}"
                )));
            }
            self.blocks.0.push(Block { start: Bci(offset as u16), state: None, is_pending: false });
        }
        Ok(())
    }

    fn run_block(&mut self, machine: &mut Machine<'_>, code: &Code<'_>, position: usize) -> Result<()> {
        let Block { start, state: Some(state), .. } = &self.blocks.0[position] else { return Ok(()) };
        machine.frame.locals.clone_from(&state.frame.locals);
        machine.frame.stack.clone_from(&state.frame.stack);
        machine.frame.must_construct = state.frame.must_construct;
        self.subroutines.clone_from(&state.subroutines);
        let end = self.blocks.0.get(position + 1).map_or(code.bytes.len(), |next| next.start.into());
        let size = state.frame.locals.len() + state.frame.stack.len() + state.subroutines.size();
        machine.spend(size + 8 * (end - usize::from(*start)))?;

        let mut instructions = code.instructions();
        instructions.seek(*start);
        (self.is_reachable, self.next_event) = (true, Bci(0));
        while usize::from(instructions.position()) < end
            && let Some(decoded) = instructions.next()
        {
            let (at, instruction) = decoded?;
            machine.at = Some(at);
            if at >= self.next_event {
                self.next_event = self.merge_handlers(machine, at)?;
            }
            machine.step(self, at, instruction)?;
        }
        if self.is_reachable {
            ensure(end < code.bytes.len(), FALLS_OFF)?;
            self.branch(machine, Bci(end as u16))?;
        }
        Ok(())
    }

    fn merge_handlers(&mut self, machine: &mut Machine<'_>, at: Bci) -> Result<Bci> {
        let Self { handlers, blocks, subroutines, .. } = self;
        handlers
            .visit(machine, at, |machine, handler, caught| blocks.merge(machine, subroutines, handler, Some(caught)))
    }
}

impl Flow for Inferrer {
    fn branch(&mut self, machine: &mut Machine<'_>, target: Bci) -> Result<()> {
        self.blocks.merge(machine, &self.subroutines, target, None)
    }

    fn stop(&mut self) {
        self.is_reachable = false;
    }

    #[inline]
    fn touch(&mut self, index: usize) {
        if self.subroutines.touch(index) {
            self.locals_changed();
        }
    }

    fn locals_changed(&mut self) {
        self.next_event = Bci(0);
    }

    fn constructed(&mut self, machine: &mut Machine<'_>, at: Bci, was_this: bool) -> Result<()> {
        let must_construct = machine.frame.must_construct;
        machine.frame.must_construct |= was_this;
        self.merge_handlers(machine, at)?;
        machine.frame.must_construct = must_construct;
        Ok(())
    }

    fn call(&mut self, machine: &mut Machine<'_>, subroutine: Bci) -> Result<()> {
        self.stop();
        self.subroutines.enter(subroutine, machine.max_locals)?;
        machine.push_slot(Type::return_address(subroutine))?;
        forget_allocations(&mut machine.frame);
        // What follows the call depends on this frame too.
        if let Some(ret) = self.calls.get(&subroutine).and_then(|calls| calls.ret) {
            self.blocks.at(ret).is_pending = true;
        }
        self.branch(machine, subroutine)
    }

    fn leave(&mut self, machine: &mut Machine<'_>, at: Bci, subroutine: Bci) -> Result<()> {
        self.stop();
        let calls = self.calls.entry(subroutine).or_default();
        ensure(*calls.ret.get_or_insert(at) == at, "Multiple returns to single jsr")?;
        let touched = self.subroutines.leave(subroutine)?;
        forget_allocations(&mut machine.frame);
        let inside = machine.frame.clone();
        machine.spend(16 * calls.sites.len())?;
        for &(call, next) in &calls.sites {
            ensure(usize::from(next) < machine.code.len(), FALLS_OFF)?;
            if let Some(caller) = &self.blocks.at(call).state {
                machine.frame.locals = touched.combine(&inside, &caller.frame.locals);
                self.blocks.merge(machine, &self.subroutines, next, None)?;
            }
        }
        Ok(())
    }
}
