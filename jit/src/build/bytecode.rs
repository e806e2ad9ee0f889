//! What the builder knows about a method's bytecode before it starts: blocks, loops and live locals.
//!
//! A loop is simply the range of blocks from the target of a backward jump to its source, widened so that loops nest.
//! Code may jump into the middle of one; the builder then makes a copy of the rest of that iteration.

use std::ops::Range;

use classfile::ExceptionHandler;
use classfile::bytecode::{Instruction, Kind};
use runtime::prelude::MethodRef;
use smallvec::SmallVec;

use crate::ir::{BitSet, Ty};

pub struct Bytecode {
    pub locals: usize,
    pub stack: usize,
    pub instructions: Vec<(u16, Instruction<'static>)>,
    pub blocks: Vec<Span>,
    pub handlers: Vec<ExceptionHandler>,
    /// For each instruction, the locals that are live before it.
    pub live: Vec<BitSet>,
    /// Whether every monitor is entered and left through a local that serves nothing else, as compilers arrange it.
    pub has_structured_locking: bool,
}

/// A basic block.
pub struct Span {
    pub bci: u16,
    /// Indices of its instructions.
    pub instructions: Range<usize>,
    /// If it is a loop header, the index of the first block after the loop.
    pub loop_end: Option<usize>,
    successors: SmallVec<[usize; 2]>,
    handlers: SmallVec<[usize; 2]>,
}

impl Bytecode {
    /// `None` if the method has no bytecode, or has subroutines.
    pub fn new(method: MethodRef) -> Option<Bytecode> {
        let code = method.code()?;
        let mut instructions = Vec::with_capacity(code.bytes.len() / 2 + 1);
        for decoded in code.instructions() {
            match decoded.ok()? {
                (_, Instruction::Jsr(_) | Instruction::Ret(_)) => return None,
                (bci, instruction) => instructions.push((bci.0, instruction)),
            }
        }
        let mut bytecode = Bytecode {
            locals: code.max_locals.into(),
            stack: code.max_stack.into(),
            has_structured_locking: has_structured_locking(&instructions),
            instructions,
            blocks: Vec::new(),
            handlers: code.exception_table().collect(),
            live: Vec::new(),
        };
        bytecode.find_blocks(code.bytes.len());
        bytecode.find_loops();
        bytecode.find_live_locals();
        Some(bytecode)
    }

    /// The index of the block that holds `bci`.
    pub fn block_at(&self, bci: u16) -> usize {
        self.blocks.partition_point(|block| block.bci <= bci) - 1
    }

    pub fn handlers_at(&self, bci: u16) -> impl Iterator<Item = &ExceptionHandler> {
        self.handlers.iter().filter(move |handler| (handler.start.0..handler.end.0).contains(&bci))
    }

    pub fn live_at_block(&self, block: usize) -> &BitSet {
        &self.live[self.blocks[block].instructions.start]
    }

    /// The locals that the blocks write.
    pub fn assigned_in(&self, blocks: Range<usize>) -> BitSet {
        let mut assigned = BitSet::new(self.locals);
        let range = self.blocks[blocks.start].instructions.start..self.blocks[blocks.end - 1].instructions.end;
        for (_, instruction) in &self.instructions[range] {
            if let Instruction::Store(_, local) | Instruction::Iinc(local, _) = *instruction {
                assigned.insert(local.into());
            }
        }
        assigned
    }

    /// The type of a local that is live at the start of `block`, which is the type that it is next read as.
    pub fn type_of_local(&self, block: usize, local: usize) -> Option<Ty> {
        let mut seen = BitSet::new(self.blocks.len());
        let mut work = vec![block];
        'blocks: while let Some(block) = work.pop() {
            if !seen.insert(block) {
                continue;
            }
            let span = &self.blocks[block];
            work.extend(&span.handlers);
            for (_, instruction) in &self.instructions[span.instructions.clone()] {
                match *instruction {
                    Instruction::Load(kind, index) if usize::from(index) == local => return Some(kind.into()),
                    Instruction::Iinc(index, _) if usize::from(index) == local => return Some(Ty::Int),
                    Instruction::Store(_, index) if usize::from(index) == local => continue 'blocks,
                    _ => {}
                }
            }
            work.extend(&span.successors);
        }
        None
    }

    fn find_blocks(&mut self, length: usize) {
        let mut starts = BitSet::new(length + 1);
        for handler in &self.handlers {
            for bci in [handler.start, handler.end, handler.handler] {
                starts.insert(bci.0.into());
            }
        }
        for (_, instruction) in &self.instructions {
            for target in targets(instruction) {
                starts.insert(target.into());
            }
        }
        let mut ended = true;
        for (index, &(bci, instruction)) in self.instructions.iter().enumerate() {
            match self.blocks.last_mut() {
                Some(block) if !ended && !starts.contains(bci.into()) => block.instructions.end += 1,
                _ => {
                    let (successors, handlers) = (SmallVec::new(), SmallVec::new());
                    self.blocks.push(Span {
                        bci,
                        instructions: index..index + 1,
                        loop_end: None,
                        successors,
                        handlers,
                    });
                }
            }
            ended = !instruction.falls_through() || instruction.branch_target().is_some();
        }
        for block in 0..self.blocks.len() {
            let last = &self.instructions[self.blocks[block].instructions.end - 1].1;
            let next = (last.falls_through() && block + 1 < self.blocks.len()).then_some(block + 1);
            self.blocks[block].successors = targets(last).map(|bci| self.block_at(bci)).chain(next).collect();
            self.blocks[block].handlers =
                self.handlers_at(self.blocks[block].bci).map(|handler| self.block_at(handler.handler.0)).collect();
        }
    }

    fn find_loops(&mut self) {
        for block in 0..self.blocks.len() {
            let span = &self.blocks[block];
            let headers: SmallVec<[usize; 2]> =
                span.successors.iter().chain(&span.handlers).copied().filter(|&target| target <= block).collect();
            for header in headers {
                self.blocks[header].loop_end = Some(block + 1);
            }
        }
        for header in (0..self.blocks.len()).rev() {
            let Some(mut end) = self.blocks[header].loop_end else { continue };
            let mut inner = header + 1;
            while inner < end {
                inner = self.blocks[inner].loop_end.unwrap_or(inner + 1);
                end = end.max(inner);
            }
            self.blocks[header].loop_end = Some(end);
        }
    }

    fn find_live_locals(&mut self) {
        let none = BitSet::new(self.locals);
        self.live = vec![none.clone(); self.instructions.len()];
        let has_loops = self.blocks.iter().any(|span| span.loop_end.is_some());
        loop {
            let mut changed = false;
            for span in self.blocks.iter().rev() {
                let live_at = |blocks: &[usize]| {
                    let mut live = none.clone();
                    blocks.iter().for_each(|&block| live.union(self.live_at_block(block)));
                    live
                };
                let (mut live, caught) = (live_at(&span.successors), live_at(&span.handlers));
                for index in span.instructions.clone().rev() {
                    match self.instructions[index].1 {
                        Instruction::Store(_, local) => live.remove(local.into()),
                        Instruction::Load(_, local) | Instruction::Iinc(local, _) => _ = live.insert(local.into()),
                        _ => {}
                    }
                    live.union(&caught);
                    if self.live[index] != live {
                        self.live[index] = live.clone();
                        changed = true;
                    }
                }
            }
            if !(changed && has_loops) {
                return;
            }
        }
    }
}

fn targets(instruction: &Instruction<'static>) -> impl Iterator<Item = u16> + use<> {
    let switch = if let Instruction::Switch(switch) = instruction { Some(switch.targets()) } else { None };
    instruction.branch_target().into_iter().chain(switch.into_iter().flatten()).map(|bci| bci.0)
}

fn has_structured_locking(instructions: &[(u16, Instruction<'_>)]) -> bool {
    let mut locked = SmallVec::<[u16; 4]>::new();
    instructions.windows(2).all(|pair| match (pair[0].1, pair[1].1) {
        (Instruction::Store(_, local) | Instruction::Load(_, local), Instruction::MonitorEnter) => {
            locked.push(local);
            true
        }
        (Instruction::Load(Kind::Reference, local), Instruction::MonitorExit) => locked.contains(&local),
        (_, Instruction::MonitorEnter | Instruction::MonitorExit) => false,
        _ => true,
    })
}
