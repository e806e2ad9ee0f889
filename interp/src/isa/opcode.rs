//! Opcodes: the numbers of handlers.
//!
//! A row has a handler for each of its variants, and common rows have several copies of each. A processor predicts a
//! jump that always goes to one place much sooner than one that does not, so the translator spreads instructions over
//! the copies: each then tends to have one successor in a hot loop.
//!
//! Some opcodes of a variant stand for a fused sequence that starts with it. Their handler goes straight on into the
//! code of the following instructions, with no dispatch. Those instructions stay as they are, so nothing else needs to
//! know of fusion, and a jump into the middle of a sequence is fine.

use std::ops::Range;

use super::{Op, for_each_sequence};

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
            CallStaticLeaf | StringLength | StringCharAt | IfClass | IfNotOverridden | NullCheck => 2,
            CallEmpty | ReturnBool | IfSame | IfNotSame | I2B | I2C | I2D | Loop => 2,
            LSub | LAnd | LOr | LAddImm | LMulImm | LShlImm | LShrImm | DDiv | DAddImm | DMulImm | FAdd | FMul => 2,
            LoadU16 | Load64 | LoadF32 | Store8 | Store16 | Store64 | StoreF64 | StoreObject => 2,
            _ => 1,
        }
    }
}

/// A row in one of its variants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Step(u16);

impl Step {
    const COUNT: usize = Op::ALL.len() * Opcode::VARIANTS;

    pub const fn new(op: Op, variant: usize) -> Step {
        Step((op as usize * Opcode::VARIANTS + variant) as u16)
    }

    const fn index(self) -> usize {
        self.0 as usize
    }

    const fn op(self) -> Op {
        Op::ALL[self.index() / Opcode::VARIANTS]
    }

    /// How many of its opcodes stand for it alone.
    const fn copies(self) -> usize {
        if self.op().format().has_variant(self.index() % Opcode::VARIANTS) { self.op().copies() } else { 0 }
    }

    /// Its opcodes, once it is linked.
    pub const fn opcodes(self) -> Range<u16> {
        NUMBERING.steps[self.index()].opcode..NUMBERING.steps[self.index() + 1].opcode
    }
}

struct Sequence {
    copies: usize,
    steps: &'static [Step],
}

macro_rules! define_sequences {
    ($($copies:literal * $($op:ident $variant:literal),*;)*) => {
        const SEQUENCES: &[Sequence] = &[$(Sequence { copies: $copies, steps: &[$(Step::new(Op::$op, $variant)),*] }),*];
    };
}
for_each_sequence!(define_sequences);

/// Where the opcodes of a step start, and its sequences.
#[derive(Clone, Copy)]
struct Start {
    opcode: u16,
    sequence: u16,
    copies: u16,
}

struct Numbering {
    /// The last entry gives the totals.
    steps: [Start; Step::COUNT + 1],
    /// The first opcode of each sequence.
    sequences: [u16; SEQUENCES.len()],
}

static NUMBERING: Numbering = {
    let mut next = Start { opcode: 0, sequence: 0, copies: 0 };
    let mut numbering = Numbering { steps: [next; Step::COUNT + 1], sequences: [0; SEQUENCES.len()] };
    let mut step = Step(0);
    while step.index() < Step::COUNT {
        numbering.steps[step.index()] = Start { copies: step.copies() as u16, ..next };
        next.opcode += step.copies() as u16;
        while (next.sequence as usize) < SEQUENCES.len() && SEQUENCES[next.sequence as usize].steps[0].0 == step.0 {
            numbering.sequences[next.sequence as usize] = next.opcode;
            next.opcode += SEQUENCES[next.sequence as usize].copies as u16;
            next.sequence += 1;
        }
        step.0 += 1;
    }
    assert!(next.sequence as usize == SEQUENCES.len(), "sequences are in the order of their first steps");
    numbering.steps[Step::COUNT] = next;
    numbering
};

/// The step of each opcode.
static STEPS: [Step; Opcode::COUNT] = {
    let mut steps = [Step(0); Opcode::COUNT];
    let mut step = Step(0);
    while step.index() < Step::COUNT {
        let mut opcode = Opcode(step.opcodes().start);
        while opcode.0 < step.opcodes().end {
            steps[opcode.0 as usize] = step;
            if step.op().format().links {
                steps[opcode.unlinked().0 as usize] = step;
            }
            opcode.0 += 1;
        }
        step.0 += 1;
    }
    steps
};

impl Opcode {
    pub const VARIANTS: usize = 4;
    pub const MAX_COPIES: usize = 16;
    const FIRST_UNLINKED: u16 = NUMBERING.steps[Step::COUNT].opcode;
    pub const COUNT: usize = (Self::FIRST_UNLINKED + NUMBERING.steps[Op::LINKED * Self::VARIANTS].opcode) as usize;
    /// The variant of a call that has more than three arguments, in a tail.
    pub const ARGUMENT_LIST: usize = 3;

    pub const fn new(op: Op, variant: usize) -> Self {
        Self::copy_of(Step::new(op, variant), 0)
    }

    /// `copy` wraps around at the number of copies.
    #[inline]
    pub const fn copy_of(step: Step, copy: usize) -> Self {
        let start = &NUMBERING.steps[step.index()];
        Self(start.opcode + (copy as u16 & (start.copies - 1)))
    }

    /// A copy of the sequence that has this place in the list.
    #[inline]
    pub const fn of_sequence(sequence: usize, copy: usize) -> Self {
        Self(NUMBERING.sequences[sequence] + (copy & (SEQUENCES[sequence].copies - 1)) as u16)
    }

    /// A copy of the longest sequence that `steps` starts with.
    #[inline]
    pub fn fusing(steps: &[Step], copy: usize) -> Option<Self> {
        let (first, second) = (steps.first()?.index(), steps.get(1)?);
        let mut listed = usize::from(NUMBERING.steps[first].sequence)..NUMBERING.steps[first + 1].sequence.into();
        let fits = |steps_of: &[Step]| steps_of[1] == *second && steps.starts_with(steps_of);
        listed.find(|&sequence| fits(SEQUENCES[sequence].steps)).map(|sequence| Self::of_sequence(sequence, copy))
    }

    /// The opcode that links the instruction, and is then replaced by `self` or another of the same format.
    pub const fn unlinked(self) -> Self {
        Self(self.0 + Self::FIRST_UNLINKED)
    }

    /// What an unlinked opcode becomes if its instruction turns out to be `step`.
    pub fn linked_as(self, step: Step) -> Self {
        let linked = Self(self.0 - Self::FIRST_UNLINKED);
        if self.step() == step { linked } else { Self::copy_of(step, linked.0.into()) }
    }

    pub const fn is_unlinked(self) -> bool {
        self.0 >= Self::FIRST_UNLINKED
    }

    #[inline]
    fn step(self) -> Step {
        STEPS[usize::from(self.0)]
    }

    #[inline]
    pub fn op(self) -> Op {
        self.step().op()
    }

    #[inline]
    pub fn variant(self) -> usize {
        self.step().index() % Self::VARIANTS
    }
}
