//! The instruction set of register code: opcodes, formats, decoding and printing.
#![forbid(unsafe_code)]

pub(crate) mod format;
mod instruction;
mod table;

pub(crate) use format::{Bank, Control, Format, Role, Word};
pub(crate) use instruction::{Instruction, instructions};
pub(crate) use table::for_each_op;

/// A register of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Reg(pub u16);

impl Reg {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

macro_rules! define_ops {
    ($($name:ident $text:literal $format:ident => $method:ident $(::<$($generic:tt),*>)? ($($argument:expr),*);)*) => {
        /// A row of the table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u16)]
        pub(crate) enum Op { $($name),* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$name),*];
            const FORMATS: &[Format] = &[$(format::$format),*];

            pub const fn mnemonic(self) -> &'static str {
                match self { $(Op::$name => $text),* }
            }
        }
    };
}
for_each_op!(define_ops);

impl Op {
    /// How many rows link. They are the first ones.
    pub const LINKED: usize = {
        let mut count = 0;
        while Op::FORMATS[count].links {
            count += 1;
        }
        count
    };

    #[inline(always)]
    pub const fn format(self) -> &'static Format {
        &Self::FORMATS[self as usize]
    }

    /// [`Format::length`], from a table.
    #[inline(always)]
    pub fn length(self, profiling: bool) -> usize {
        static LENGTHS: [[u8; 2]; Op::ALL.len()] = {
            let mut lengths = [[0; 2]; Op::ALL.len()];
            let mut row = 0;
            while row < Op::ALL.len() {
                lengths[row] = [Op::FORMATS[row].length(false) as u8, Op::FORMATS[row].length(true) as u8];
                row += 1;
            }
            lengths
        };
        LENGTHS[self as usize][usize::from(profiling)].into()
    }
}

/// The first 16 bits of an instruction, and an index into the table of handlers.
///
/// There are four for each row, one for each variant. Those of the rows that link are then repeated, as the
/// opcodes of instructions that have not been linked yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Opcode(pub u16);

impl Opcode {
    pub const VARIANTS: usize = 4;
    pub const FIRST_UNLINKED: usize = Op::ALL.len() * Self::VARIANTS;
    pub const COUNT: usize = Self::FIRST_UNLINKED + Op::LINKED * Self::VARIANTS;
    /// The variant of a call that has more than three arguments, in a tail.
    pub const ARGUMENT_LIST: usize = 3;

    pub const fn new(op: Op, variant: usize) -> Self {
        Self((op as usize * Self::VARIANTS + variant) as u16)
    }

    /// The opcode that links the instruction, and is then replaced by `self` or another of the same format.
    pub const fn unlinked(self) -> Self {
        Self(self.0 + Self::FIRST_UNLINKED as u16)
    }

    pub const fn is_unlinked(self) -> bool {
        self.0 as usize >= Self::FIRST_UNLINKED
    }

    pub const fn op(self) -> Op {
        Op::ALL[self.0 as usize % Self::FIRST_UNLINKED / Self::VARIANTS]
    }

    pub const fn variant(self) -> usize {
        self.0 as usize % Self::VARIANTS
    }
}
