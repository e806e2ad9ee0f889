//! Opcodes: the numbers of handlers.
//!
//! A row has a handler for each of its variants, and common rows have several copies of each. A processor predicts a
//! jump that always goes to one place much sooner than one that does not, so the translator spreads instructions over
//! the copies: each then tends to have one successor in a hot loop.

use super::Op;

/// The first 16 bits of an instruction, and an index into the table of handlers.
///
/// Those of the rows that link are repeated at the end, as the opcodes of instructions that are not linked yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Opcode(pub u16);

impl Op {
    /// How many copies there are of each of the row's handlers: a power of two, up to [`Opcode::MAX_COPIES`].
    pub const fn copies(self) -> usize {
        use Op::*;
        match self {
            GetField32 => 16,
            Move | MoveObject | Const32 | IAdd | IAddSmall | Load32 | PutField32 | PutFieldObject | GetStatic32 => 8,
            IfIEqImm | IfINeImm | IfILt | IfILe | IfNull | IfNotNull | Goto | DAdd | DMul => 8,
            Return | ReturnObject | ReturnVoid | ReturnImm => 8,
            CallStatic | CallSpecial | CallVirtual | CallFinal | CallInterface | New | CheckCast | Length => 4,
            ISub | IMul | IAnd | IOr | IXor | IMulImm | IAndImm | IShlImm | IShrImm | IUshrImm | I2L => 4,
            LAdd | LMul | LXor | LAndImm | LUshrImm | DSub | GetFieldI8 | GetField64 | GetFieldF64 => 4,
            LoadI8 | LoadF64 | Store32 | IfIEq | IfINe | IfILtImm | IfIGeImm | IfIGtImm | IfILeImm => 4,
            PutField64 | PutFieldBool | GetStaticI8 | Constant | InstanceOf | FinalGetter | VirtualGetter => 2,
            CallStaticLeaf | CallEmpty | ReturnBool | IfSame | IfNotSame | I2B | I2C | I2D | Loop => 2,
            LSub | LAnd | LOr | LAddImm | LMulImm | LShlImm | LShrImm | DDiv | DAddImm | DMulImm | FAdd | FMul => 2,
            LoadU16 | Load64 | LoadF32 | Store8 | Store16 | Store64 | StoreF64 | StoreObject => 2,
            _ => 1,
        }
    }
}

/// For each row and variant its first opcode, and after the last row the number of opcodes.
const FIRST: [[u16; Opcode::VARIANTS]; Op::ALL.len() + 1] = {
    let mut first = [[0; Opcode::VARIANTS]; Op::ALL.len() + 1];
    let (mut index, mut next) = (0, 0);
    while index <= Op::ALL.len() * Opcode::VARIANTS {
        let (row, variant) = (index / Opcode::VARIANTS, index % Opcode::VARIANTS);
        first[row][variant] = next as u16;
        if row < Op::ALL.len() && Op::ALL[row].format().has_variant(variant) {
            next += Op::ALL[row].copies();
        }
        index += 1;
    }
    first
};

#[derive(Clone, Copy)]
struct Meaning {
    op: Op,
    variant: u8,
    copy: u8,
}

static MEANINGS: [Meaning; Opcode::COUNT] = {
    let mut meanings = [Meaning { op: Op::Invalid, variant: 0, copy: 0 }; Opcode::COUNT];
    let mut index = 0;
    while index < Op::ALL.len() * Opcode::VARIANTS {
        let (op, variant) = (Op::ALL[index / Opcode::VARIANTS], index % Opcode::VARIANTS);
        let mut copy = 0;
        while copy < op.copies() && op.format().has_variant(variant) {
            let opcode = Opcode::copy_of(op, variant, copy);
            meanings[opcode.0 as usize] = Meaning { op, variant: variant as u8, copy: copy as u8 };
            if op.format().links {
                meanings[opcode.unlinked().0 as usize] = meanings[opcode.0 as usize];
            }
            copy += 1;
        }
        index += 1;
    }
    meanings
};

impl Opcode {
    pub const VARIANTS: usize = 4;
    pub const MAX_COPIES: usize = 16;
    const FIRST_UNLINKED: u16 = FIRST[Op::ALL.len()][0];
    pub const COUNT: usize = (Self::FIRST_UNLINKED + FIRST[Op::LINKED][0]) as usize;
    /// The variant of a call that has more than three arguments, in a tail.
    pub const ARGUMENT_LIST: usize = 3;

    pub const fn new(op: Op, variant: usize) -> Self {
        Self::copy_of(op, variant, 0)
    }

    /// `copy` wraps around at the number of copies.
    #[inline]
    pub const fn copy_of(op: Op, variant: usize, copy: usize) -> Self {
        let first: &[_] = &FIRST;
        Self(first[op as usize][variant] + (copy & (op.copies() - 1)) as u16)
    }

    /// The opcode that links the instruction, and is then replaced by `self` or another of the same format.
    pub const fn unlinked(self) -> Self {
        Self(self.0 + Self::FIRST_UNLINKED)
    }

    pub const fn is_unlinked(self) -> bool {
        self.0 >= Self::FIRST_UNLINKED
    }

    #[inline]
    pub fn op(self) -> Op {
        MEANINGS[usize::from(self.0)].op
    }

    #[inline]
    pub fn variant(self) -> usize {
        MEANINGS[usize::from(self.0)].variant.into()
    }

    #[inline]
    pub fn copy(self) -> usize {
        MEANINGS[usize::from(self.0)].copy.into()
    }
}
