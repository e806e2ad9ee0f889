//! Encodes instructions, and keeps track of which registers the accumulators repeat.

use classfile::Bci;

use super::{Inlined, Position, UNUSED};
use crate::isa::{Bank, Control, Op, Opcode, Reg, Role, Step};

const ANY: (i32, i32) = (i32::MIN, i32::MAX);

pub(super) struct Emitter {
    words: Vec<u32>,
    sites: Vec<Position>,
    /// Each instruction so far, and its offset.
    steps: Vec<Step>,
    offsets: Vec<u32>,
    pub inlined: Vec<Inlined>,
    /// The most registers that an inlined method reaches.
    pub register_count: u16,
    profiling: bool,
    /// For each bank, the register whose value it has.
    pub accumulators: [Reg; 3],
    /// The last instruction, if it has a result and only it leads here: its offset, and the result's bank.
    producer: Option<(usize, Bank)>,
    /// The values that the last result can have, if it is an `int`.
    range: (i32, i32),
    /// For each row, the copy of its handlers to use next.
    copies: [u8; Op::ALL.len()],
    /// The bytecode instruction being translated.
    pub bci: Bci,
}

impl Emitter {
    pub fn new() -> Self {
        Self {
            words: Vec::new(),
            sites: Vec::new(),
            steps: Vec::new(),
            offsets: Vec::new(),
            inlined: Vec::new(),
            register_count: 0,
            profiling: false,
            // A call leaves the first argument in the integer accumulator.
            accumulators: [Reg(0), UNUSED, UNUSED],
            producer: None,
            copies: [0; Op::ALL.len()],
            range: ANY,
            bci: Bci(0),
        }
    }

    /// Gets ready for a method.
    pub fn prepare(&mut self, bytecode: &[u8], profiling: bool) {
        let length = bytecode.len();
        self.words.reserve(2 * length + 8);
        self.sites.reserve(length / 3 + 1);
        self.steps.reserve(length / 2 + 4);
        self.offsets.reserve(length / 2 + 4);
        self.profiling = profiling;
        // Short methods should not all use the same copies.
        self.copies.fill(bytecode.iter().take(16).fold(length as u8, |sum, &byte| sum.wrapping_add(byte)));
    }

    pub fn offset(&self) -> u32 {
        self.words.len() as u32
    }

    /// Notes that control can get here from elsewhere.
    pub fn join(&mut self) {
        self.accumulators = [UNUSED; 3];
        self.producer = None;
    }

    /// Records that the code from here on belongs to the current bytecode instruction.
    pub fn record_site(&mut self) {
        let site = Position { offset: self.offset(), bci: self.bci };
        match self.sites.last_mut() {
            Some(last) if last.offset == site.offset => *last = site,
            _ => self.sites.push(site),
        }
    }

    /// Emits an instruction in the variant that reads an accumulator, if one has an operand. Missing words are zero.
    pub fn emit(&mut self, op: Op, operands: &[u16], words: &[u32]) {
        let format = op.format();
        let mut variant = 0;
        for (index, (role, &operand)) in format.operands.iter().zip(operands).enumerate() {
            let bank = match *role {
                Role::In(bank) => bank,
                Role::Object | Role::Copied => Bank::Integer,
                _ => continue,
            };
            if self.accumulators[bank as usize].0 == operand && format.variants & (2 << index) != 0 {
                variant = index + 1;
            }
        }
        self.emit_variant(op, variant, operands, words);
    }

    pub fn emit_variant(&mut self, op: Op, variant: usize, operands: &[u16], words: &[u32]) {
        let format = op.format();
        let start = self.words.len();
        if format.observable {
            self.record_site();
        }
        let copy = &mut self.copies[op as usize];
        *copy = copy.wrapping_add(1);
        let opcode = Opcode::copy_of(Step::new(op, variant), usize::from(*copy));
        self.steps.push(Step::new(op, variant));
        self.offsets.push(start as u32);
        let opcode = if format.links { opcode.unlinked() } else { opcode };
        // Appending a fixed number of words and cutting back is quicker than a call to fill memory.
        self.words.extend_from_slice(&[opcode.0.into(), 0, 0, 0, 0, 0, 0, 0]);
        self.words.truncate(start + op.length(self.profiling));
        let instruction = &mut self.words[start..];
        for (index, &operand) in (1..).zip(operands) {
            instruction[index / 2] |= u32::from(operand) << (index % 2 * 16);
        }
        for (index, &word) in (format.head()..).zip(words) {
            instruction[index] = word;
        }

        if format.control == Control::Calls {
            self.accumulators = [UNUSED; 3];
        } else if format.collects {
            self.accumulators[Bank::Integer as usize] = UNUSED;
        }
        self.producer = None;
        if let Some(&Role::Out(bank)) = format.operands.first() {
            self.producer = Some((start, bank));
            self.range = match op {
                Op::I2B | Op::LoadI8 | Op::GetFieldI8 | Op::GetStaticI8 => range_of(Op::I2B),
                Op::I2C | Op::LoadU16 | Op::GetFieldU16 | Op::GetStaticU16 => range_of(Op::I2C),
                Op::I2S | Op::LoadI16 | Op::GetFieldI16 | Op::GetStaticI16 => range_of(Op::I2S),
                Op::InstanceOf => (0, 1),
                Op::IAndImm if words[0] as i32 >= 0 => (0, words[0] as i32),
                _ => ANY,
            };
            self.define(Reg(operands[0]), bank);
        }
    }

    fn define(&mut self, register: Reg, bank: Bank) {
        self.accumulators = self.accumulators.map(|held| if held == register { UNUSED } else { held });
        self.accumulators[bank as usize] = register;
    }

    /// Notes that the last result is one that `conversion` does not change.
    pub fn assume_narrowed(&mut self, conversion: Op) {
        self.range = range_of(conversion);
    }

    /// Whether `register` has just been given a value that `conversion` does not change.
    pub fn is_narrowed(&self, register: Reg, conversion: Op) -> bool {
        let (min, max) = range_of(conversion);
        let is_latest = self.producer.is_some_and(|(offset, _)| self.words[offset] >> 16 == u32::from(register.0));
        is_latest && min <= self.range.0 && self.range.1 <= max
    }

    /// Makes the last instruction write `to`, if it writes `from`.
    pub fn retarget(&mut self, from: Reg, to: Reg) -> bool {
        let Some((offset, bank)) = self.producer else { return false };
        let first = &mut self.words[offset];
        if *first >> 16 != u32::from(from.0) {
            return false;
        }
        *first = *first & 0xffff | u32::from(to.0) << 16;
        self.define(to, bank);
        true
    }

    /// Adds a word to the tail of the last instruction.
    pub fn append(&mut self, word: u32) {
        self.words.push(word);
    }

    pub fn patch(&mut self, offset: u32, word: u32) {
        self.words[offset as usize] = word;
    }

    /// Gives each instruction that starts a sequence that sequence's opcode.
    fn fuse(&mut self) {
        for (index, &offset) in self.offsets.iter().enumerate() {
            let word = &mut self.words[offset as usize];
            let plain = Opcode(*word as u16);
            if let Some(fused) = Opcode::fusing(&self.steps[index..], usize::from(plain.0)) {
                *word = *word & !0xffff | u32::from(if plain.is_unlinked() { fused.unlinked() } else { fused }.0);
            }
        }
    }

    pub fn finish(mut self) -> (Vec<u32>, Vec<Position>, Vec<Inlined>) {
        self.fuse();
        (self.words, self.sites, self.inlined)
    }
}

/// The least and the greatest result of `i2b`, `i2c` or `i2s`, or of the return of a `boolean`.
pub(super) fn range_of(conversion: Op) -> (i32, i32) {
    match conversion {
        Op::ReturnBool => (0, 1),
        Op::I2B => (i8::MIN.into(), i8::MAX.into()),
        Op::I2C => (0, u16::MAX.into()),
        _ => (i16::MIN.into(), i16::MAX.into()),
    }
}

/// The two words of a 64-bit immediate.
pub(super) fn halves(value: i64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}
