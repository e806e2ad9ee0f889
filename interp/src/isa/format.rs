//! The shapes that instructions have.
//!
//! An instruction is a run of 32-bit words: a 16-bit opcode and 16-bit operands, padded to a word, then its
//! words, then (in profiling code) its counters, then a tail if its length varies.

use {Bank::*, Role::*};

/// One of the three accumulators: machine registers that repeat the latest result of their type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bank {
    /// `int`, `long` and references.
    Integer,
    Single,
    Double,
}

/// What a 16-bit operand is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The register for the result. Always the first operand.
    Out(Bank),
    /// A register read as a primitive.
    In(Bank),
    /// A register read as a reference.
    Object,
    /// A register that is copied, so it holds a reference if the copy is used as one.
    Copied,
    /// Not a register.
    Number,
    /// Part of a call's operands: see [`Instruction::arguments`](super::Instruction::arguments).
    Argument,
}

/// What follows the 16-bit operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Word {
    Int,
    /// Takes two words.
    Long,
    /// A distance in bytes from the start of the instruction.
    Target,
    /// Zero until the instruction is linked.
    Link,
}

/// Where control goes next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Control {
    /// To the next instruction, or also to a [`Word::Target`].
    Continues,
    /// Only to its targets, if it has any.
    Ends,
    /// A count, the lowest key, and a target for each key and for the default.
    TableSwitch,
    /// A count, the keys, and a target for each key and for the default.
    LookupSwitch,
    Calls,
}

/// The shape of an instruction, and what the translator must know about its effects.
#[derive(Clone, Copy)]
pub struct Format {
    pub operands: &'static [Role],
    pub words: &'static [Word],
    /// How many words of profile follow, in profiling code.
    pub counters: usize,
    pub control: Control,
    /// Bit `n` is set if variant `n` exists. Except in calls, variant `n + 1` takes operand `n` from its accumulator.
    pub variants: u8,
    /// It can throw, or has a profile, so its bytecode offset is recorded.
    pub observable: bool,
    /// It can reach a safepoint and go on, after which the integer accumulator may hold a stale reference.
    pub collects: bool,
    /// It starts unlinked.
    pub links: bool,
    /// Its handler depends on the heap's layout.
    pub uses_heap: bool,
    /// Its handler depends on whether the code is profiling.
    pub uses_profile: bool,
}

impl Format {
    const fn new(operands: &'static [Role], words: &'static [Word]) -> Self {
        let mut variants = 1;
        let mut index = 0;
        while index < operands.len() && index < 3 {
            if matches!(operands[index], In(_) | Object | Copied) {
                variants |= 2 << index;
            }
            index += 1;
        }
        Self {
            operands,
            words,
            counters: 0,
            control: Control::Continues,
            variants,
            observable: false,
            collects: false,
            links: false,
            uses_heap: false,
            uses_profile: false,
        }
    }

    const fn throws(self) -> Self {
        Self { observable: true, ..self }
    }

    const fn heap(self) -> Self {
        Self { uses_heap: true, ..self.throws() }
    }

    const fn collects(self) -> Self {
        Self { collects: true, ..self.throws() }
    }

    const fn links(self) -> Self {
        Self { links: true, ..self.heap().collects() }
    }

    const fn counted(self, counters: usize) -> Self {
        Self { counters, uses_profile: true, ..self.throws() }
    }

    const fn control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    const fn ends(self) -> Self {
        self.control(Control::Ends)
    }

    const fn variants(self, variants: u8) -> Self {
        Self { variants, ..self }
    }

    /// For an instruction that is too rare or too slow to gain from an accumulator.
    const fn cold(self) -> Self {
        self.variants(1)
    }

    pub const fn has_variant(&self, variant: usize) -> bool {
        self.variants >> variant & 1 != 0
    }

    /// The number of words that the opcode and the operands take.
    pub const fn head(&self) -> usize {
        (self.operands.len() + 2) / 2
    }

    /// The index of the first counter.
    pub const fn first_counter(&self) -> usize {
        let mut length = self.head();
        let mut index = 0;
        while index < self.words.len() {
            length += if matches!(self.words[index], Word::Long) { 2 } else { 1 };
            index += 1;
        }
        length
    }

    /// The number of words, without any tail.
    pub const fn length(&self, profiling: bool) -> usize {
        self.first_counter() + if profiling { self.counters } else { 0 }
    }
}

const I: Role = In(Integer);
const F: Role = In(Single);
const D: Role = In(Double);
const TO_I: Role = Out(Integer);
const TO_F: Role = Out(Single);
const TO_D: Role = Out(Double);
const LINK: &[Word] = &[Word::Link];
const TWO_LINKS: &[Word] = &[Word::Link; 2];

const fn operation(operands: &'static [Role]) -> Format {
    Format::new(operands, &[])
}

/// The counters are of the times that it was taken, and not taken.
const fn branch(operands: &'static [Role]) -> Format {
    Format::new(operands, &[Word::Target]).counted(2)
}

const fn call(words: &'static [Word], counters: usize) -> Format {
    let format = Format::new(&[TO_I, Number, Argument, Argument, Argument], words);
    format.links().counted(counters).control(Control::Calls).variants(0b1111)
}

pub const NOTHING: Format = operation(&[]);
pub const MOVE: Format = operation(&[TO_I, Copied]);
pub const MOVE_OBJECT: Format = operation(&[TO_I, Object]);
pub const CONST_32: Format = Format::new(&[TO_I], &[Word::Int]);
pub const CONST_64: Format = Format::new(&[TO_I], &[Word::Long]);
pub const CONSTANT: Format = Format::new(&[TO_I], LINK).links();
pub const MIRROR: Format = operation(&[TO_I]);

pub const I_I: Format = operation(&[TO_I, I]);
pub const I_F: Format = operation(&[TO_I, F]);
pub const I_D: Format = operation(&[TO_I, D]);
pub const F_I: Format = operation(&[TO_F, I]);
pub const F_F: Format = operation(&[TO_F, F]);
pub const F_D: Format = operation(&[TO_F, D]);
pub const D_I: Format = operation(&[TO_D, I]);
pub const D_F: Format = operation(&[TO_D, F]);
pub const D_D: Format = operation(&[TO_D, D]);
pub const I_II: Format = operation(&[TO_I, I, I]);
pub const F_FF: Format = operation(&[TO_F, F, F]);
pub const D_DD: Format = operation(&[TO_D, D, D]);
pub const DIVIDE: Format = I_II.throws();
pub const COLD_I_II: Format = I_II.cold();
pub const COLD_I_FF: Format = operation(&[TO_I, F, F]).cold();
pub const COLD_I_DD: Format = operation(&[TO_I, D, D]).cold();
pub const COLD_F_FF: Format = F_FF.cold();
pub const COLD_D_DD: Format = D_DD.cold();
pub const I_IMM_32: Format = Format::new(&[TO_I, I], &[Word::Int]);
pub const I_IMM_64: Format = Format::new(&[TO_I, I], &[Word::Long]);
pub const D_IMM: Format = Format::new(&[TO_D, D], &[Word::Long]);
pub const I_SMALL: Format = operation(&[TO_I, I, Number]);

pub const GOTO: Format = Format { uses_profile: true, ..Format::new(&[], &[Word::Target]).ends() };
pub const IF_II: Format = branch(&[I, I]);
pub const IF_FF: Format = branch(&[F, F]);
pub const IF_DD: Format = branch(&[D, D]);
pub const IF_OBJECT: Format = branch(&[Object]);
pub const IF_OBJECTS: Format = branch(&[Object, Object]);
pub const IF_IMM_32: Format = Format::new(&[I], &[Word::Target, Word::Int]).counted(2);
pub const IF_IMM_64: Format = Format::new(&[I], &[Word::Target, Word::Long]).counted(2);
pub const TABLE_SWITCH: Format = operation(&[I]).counted(0).control(Control::TableSwitch);
pub const LOOKUP_SWITCH: Format = operation(&[I]).counted(0).control(Control::LookupSwitch);
pub const JSR: Format = Format::new(&[TO_I], &[Word::Target]).ends();
/// The target is not where it goes, but the start of the subroutine that it leaves.
pub const RET: Format = Format::new(&[I], &[Word::Target]).ends().cold();
/// The operand is the depth of the operand stack. The counters are of iterations, and the count at which to report.
pub const LOOP: Format = operation(&[Number]).counted(2).collects();
/// The word counts down to the method's next translation.
pub const COUNTDOWN: Format = Format::new(&[], &[Word::Int]).throws();
/// Goes to an inlined method if the receiver has this class, or if this method is not overridden.
pub const GUARD: Format = Format::new(&[Object], &[Word::Target, Word::Int]);
pub const NULL_CHECK: Format = operation(&[Object]).throws();
pub const TRACE: Format = NOTHING.collects();
pub const RETURN: Format = operation(&[I]).ends();
pub const RETURN_OBJECT: Format = operation(&[Object]).ends();
pub const RETURN_IMM: Format = Format::new(&[], &[Word::Int]).ends();
pub const END: Format = NOTHING.ends();
pub const THROW: Format = operation(&[Object]).throws().ends().cold();
pub const INVALID: Format = END.throws();
pub const MONITOR: Format = operation(&[Object]).heap().collects().cold();

pub const LENGTH: Format = operation(&[TO_I, Object]).heap();
pub const LOAD_I: Format = operation(&[TO_I, Object, I]).heap();
pub const LOAD_F: Format = operation(&[TO_F, Object, I]).heap();
pub const LOAD_D: Format = operation(&[TO_D, Object, I]).heap();
pub const STORE_I: Format = operation(&[Object, I, I]).heap();
pub const STORE_F: Format = operation(&[Object, I, F]).heap();
pub const STORE_D: Format = operation(&[Object, I, D]).heap();
pub const STORE_OBJECT: Format = operation(&[Object, I, Object]).heap();

/// Links to the field's offset.
pub const GET_I: Format = Format::new(&[TO_I, Object], LINK).links();
pub const GET_F: Format = Format::new(&[TO_F, Object], LINK).links();
pub const GET_D: Format = Format::new(&[TO_D, Object], LINK).links();
pub const PUT: Format = Format::new(&[Object, I], LINK).links();
pub const PUT_OBJECT: Format = Format::new(&[Object, Object], LINK).links();
/// Links to the field's offset, and the root that holds its class's mirror.
pub const GET_STATIC: Format = Format::new(&[TO_I], TWO_LINKS).links();
pub const PUT_STATIC: Format = Format::new(&[I], TWO_LINKS).links();
pub const PUT_STATIC_OBJECT: Format = Format::new(&[Object], TWO_LINKS).links();

/// Links to the class, and the size of an instance.
pub const NEW: Format = Format::new(&[TO_I], TWO_LINKS).links();
/// The number is the logarithm of an element's size. Links to the array class.
pub const NEW_ARRAY: Format = Format::new(&[TO_I, I, Number], LINK).links();
/// The first of the consecutive registers that hold the lengths, and their number. Links to the array class.
pub const NEW_ARRAYS: Format = Format::new(&[TO_I, I, Number], LINK).links().cold();
/// Links to the class, and its place in displays. The counter is the address of the types seen.
pub const TYPE_TEST: Format = Format::new(&[TO_I, Object], TWO_LINKS).links().counted(1);

/// Links to the callee's code. The counter is of executions.
pub const SHORT_CALL: Format = call(LINK, 1);
/// Links to the callee's code, the receiver class that this is right for, and a selector for other receivers.
/// The counters are of executions with that class, and the address of the other types seen.
pub const LONG_CALL: Format = call(&[Word::Link; 3], 2);
/// A [`LONG_CALL`] whose first link is a field's offset, and whose variant gives the field's width.
pub const GETTER: Format = LONG_CALL.variants(0b111);
pub const UNARY_CALL: Format = SHORT_CALL.variants(0b01);
pub const BINARY_CALL: Format = SHORT_CALL.variants(0b10);
/// A [`LONG_CALL`] whose last links are the offsets of a string's bytes and of its coder.
pub const STRING_LENGTH: Format = LONG_CALL.variants(0b01);
pub const STRING_CHAR: Format = LONG_CALL.variants(0b10);
