//! Decodes and prints instructions. The handlers do not use this: they know their formats when they are compiled.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering::Acquire};

use super::{Control, Format, Op, Opcode, Reg, Role, Word};

/// A view of one instruction. Its words are atomic because other threads may be linking it, or counting.
#[derive(Clone, Copy)]
pub(crate) struct Instruction<'a> {
    code: &'a [AtomicU32],
    profiling: bool,
    /// Where it starts, in words.
    pub offset: usize,
    pub opcode: Opcode,
}

/// Every instruction of `code`, in order.
pub(crate) fn instructions(code: &[AtomicU32], profiling: bool) -> impl Iterator<Item = Instruction<'_>> {
    let at = move |offset| (offset < code.len()).then(|| Instruction::at(code, offset, profiling));
    std::iter::successors(at(0), move |previous| at(previous.end()))
}

impl<'a> Instruction<'a> {
    pub fn at(code: &'a [AtomicU32], offset: usize, profiling: bool) -> Self {
        Self { code, profiling, offset, opcode: Opcode(code[offset].load(Acquire) as u16) }
    }

    pub fn op(&self) -> Op {
        self.opcode.op()
    }

    pub fn format(&self) -> &'static Format {
        self.op().format()
    }

    fn raw(&self, index: usize) -> u32 {
        self.code[self.offset + index].load(Acquire)
    }

    fn half(&self, index: usize) -> u16 {
        (self.raw(index / 2) >> (index % 2 * 16)) as u16
    }

    pub fn operand(&self, index: usize) -> u16 {
        self.half(index + 1)
    }

    pub fn register(&self, index: usize) -> Reg {
        Reg(self.operand(index))
    }

    /// A word after the operands.
    pub fn cell(&self, index: usize) -> &'a AtomicU32 {
        &self.code[self.offset + self.format().head() + index]
    }

    pub fn word(&self, index: usize) -> u32 {
        self.cell(index).load(Acquire)
    }

    pub fn counter(&self, index: usize) -> &'a AtomicU32 {
        &self.code[self.offset + self.format().first_counter() + index]
    }

    /// The register that the instruction writes.
    pub fn result(&self) -> Option<Reg> {
        matches!(self.format().operands.first(), Some(Role::Out(_))).then(|| self.register(0))
    }

    /// The operand that is read from an accumulator.
    pub fn accumulated(&self) -> Option<usize> {
        self.opcode.variant().checked_sub(1).filter(|_| self.format().control != Control::Calls)
    }

    /// The arguments of a call.
    ///
    /// Variants 1 and 2 have two and three, as operands. Variant 0 (at most one) and the variant with a list have
    /// the first argument and then the count.
    pub fn arguments(&self) -> impl Iterator<Item = Reg> + use<'a> {
        let (first, count) = match self.opcode.variant() {
            _ if matches!(self.op(), Op::VirtualGetter | Op::InterfaceGetter | Op::FinalGetter) => (3, 1),
            0 => (3, self.operand(3).into()),
            Opcode::ARGUMENT_LIST => (2 * self.op().length(self.profiling), self.operand(3).into()),
            variant => (3, variant + 1),
        };
        let this = *self;
        (first..first + count).map(move |index| Reg(this.half(index)))
    }

    /// For a switch, the word at which its targets start, and their number.
    fn switch_targets(&self) -> Option<(usize, usize)> {
        match self.format().control {
            Control::TableSwitch => Some((2, self.word(0) as usize + 1)),
            Control::LookupSwitch => Some((1 + self.word(0) as usize, self.word(0) as usize + 1)),
            _ => None,
        }
    }

    /// How often a switch in profiling code took each of its targets.
    pub fn switch_counts(&self) -> impl Iterator<Item = u32> + use<'a> {
        let (first, count) = self.switch_targets().unwrap_or_default();
        let this = *self;
        (first + count..first + 2 * count).map(move |index| this.word(index))
    }

    /// The offsets that it can jump to. A switch's default comes last.
    pub fn targets(&self) -> impl Iterator<Item = usize> + use<'a> {
        let branches = self.format().words.first() == Some(&Word::Target);
        let (first, count) = self.switch_targets().unwrap_or((0, branches.into()));
        let this = *self;
        (first..first + count).map(move |index| this.offset.wrapping_add_signed(this.word(index) as i32 as isize / 4))
    }

    pub fn falls_through(&self) -> bool {
        matches!(self.format().control, Control::Continues | Control::Calls)
    }

    /// The offset of the next instruction.
    pub fn end(&self) -> usize {
        let tail = match self.switch_targets() {
            Some((first, count)) => first + count * (1 + usize::from(self.profiling)),
            None if self.format().control == Control::Calls && self.opcode.variant() == Opcode::ARGUMENT_LIST => {
                usize::from(self.operand(3)).div_ceil(4) * 2
            }
            None => 0,
        };
        self.offset + self.op().length(self.profiling) + tail
    }
}

/// Prints nothing that linking or profiling fills in. `^` marks a register that is read from its accumulator.
impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format = self.format();
        let mut parts = Vec::new();
        for (index, role) in format.operands.iter().enumerate() {
            let operand = self.operand(index);
            match role {
                Role::Argument => {}
                Role::Number if format.control == Control::Calls => {}
                Role::Number => parts.push(format!("#{}", operand as i16)),
                _ => parts.push(format!("{}r{operand}", if self.accumulated() == Some(index) { "^" } else { "" })),
            }
        }
        for (index, word) in format.words.iter().enumerate() {
            let long = || u64::from(self.word(index)) | u64::from(self.word(index + 1)) << 32;
            match word {
                Word::Int => parts.push(format!("#{}", self.word(index) as i32)),
                Word::Long if format.operands[0] == Role::Out(super::Bank::Double) => {
                    parts.push(format!("#{:?}", f64::from_bits(long())));
                }
                Word::Long => parts.push(format!("#{}", long() as i64)),
                Word::Target | Word::Link => {}
            }
        }
        if format.control == Control::Calls {
            let arguments: Vec<_> = self.arguments().map(|argument| format!("r{}", argument.0)).collect();
            parts.push(format!("({})", arguments.join(", ")));
        }
        parts.extend(self.targets().enumerate().map(|(index, target)| match format.control {
            Control::TableSwitch | Control::LookupSwitch if index == self.word(0) as usize => format!("else @{target}"),
            Control::TableSwitch => format!("{}: @{target}", self.word(1).wrapping_add(index as u32) as i32),
            Control::LookupSwitch => format!("{}: @{target}", self.word(1 + index) as i32),
            _ => format!("@{target}"),
        }));
        f.write_str(format!("{:<16} {}", self.op().mnemonic(), parts.join(", ")).trim_end())
    }
}
