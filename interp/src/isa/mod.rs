//! The instruction set of register code: opcodes, formats, decoding and printing.
#![forbid(unsafe_code)]

pub(crate) mod format;
mod instruction;
mod opcode;
mod sequences;
mod table;

pub(crate) use format::{Bank, Control, Format, Role, Word};
pub(crate) use instruction::{Instruction, instructions};
pub(crate) use opcode::{Opcode, Step};
pub(crate) use sequences::for_each_sequence;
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
