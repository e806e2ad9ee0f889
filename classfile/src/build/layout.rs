//! Gives branches their sizes, and so labels their offsets.
//!
//! Branches are kept apart from the other instructions. Each starts short, and is widened if its target turns out to
//! be too far away; that can push other targets out of reach, so it is repeated until nothing changes.

use alloc::vec::Vec;

use super::{Jump, Label, too_large};
use crate::{Bci, Error, Opcode, Result, bytecode::Condition};

pub(super) const LONG_METHOD: &str = "a method of more than 65535 bytes";

/// A place in the code: after so many bytes of plain instructions, and so many branches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) bytes: usize,
    pub(super) branches: usize,
}

#[derive(Debug)]
pub(super) enum Branch {
    Near(Jump, Label),
    Far(Jump, Label),
    /// The default, and the cases in order of key.
    Switch(Label, Vec<(i32, Label)>),
}

/// The instructions of a method, before they have offsets.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub(super) plain: Vec<u8>,
    /// Each branch, with the number of plain bytes before it.
    pub(super) branches: Vec<(usize, Branch)>,
    pub(super) labels: Vec<Option<Place>>,
    /// For each number of branches, the size of that many.
    growth: Vec<usize>,
}

/// The range of keys of a switch, if a table is no larger than a list of pairs.
fn table_range(cases: &[(i32, Label)]) -> Option<(i32, i32)> {
    let (low, high) = (cases.first()?.0, cases.last()?.0);
    (i64::from(high) - i64::from(low) + 2 <= 2 * cases.len() as i64).then_some((low, high))
}

impl Branch {
    fn size(&self, at: usize) -> usize {
        match self {
            Self::Near(..) => 3,
            Self::Far(Jump::Always | Jump::Subroutine, _) => 5,
            Self::Far(..) => 8,
            Self::Switch(_, cases) => {
                let words =
                    table_range(cases).map_or(2 + 2 * cases.len(), |(low, high)| 4 + high.abs_diff(low) as usize);
                4 - at % 4 + 4 * words
            }
        }
    }
}

impl Jump {
    fn opcode(self) -> u8 {
        match self {
            Self::Always => Opcode::Goto as u8,
            Self::If(condition) => Opcode::Ifeq as u8 + condition as u8,
            Self::IfIcmp(condition) => Opcode::IfIcmpeq as u8 + condition as u8,
            Self::IfAcmpEq => Opcode::IfAcmpeq as u8,
            Self::IfAcmpNe => Opcode::IfAcmpne as u8,
            Self::IfNull => Opcode::Ifnull as u8,
            Self::IfNonNull => Opcode::Ifnonnull as u8,
            Self::Subroutine => Opcode::Jsr as u8,
        }
    }

    /// The jump that is taken when this one is not.
    fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::If(condition) => Self::If(Condition::negate(condition)),
            Self::IfIcmp(condition) => Self::IfIcmp(Condition::negate(condition)),
            Self::IfAcmpEq => Self::IfAcmpNe,
            Self::IfAcmpNe => Self::IfAcmpEq,
            Self::IfNull => Self::IfNonNull,
            Self::IfNonNull => Self::IfNull,
            Self::Always | Self::Subroutine => return None,
        })
    }
}

impl Draft {
    pub(super) fn here(&self) -> Place {
        Place { bytes: self.plain.len(), branches: self.branches.len() }
    }

    /// The offset of a label, once the branches have been measured.
    pub(super) fn offset(&self, label: Label) -> Result<Bci> {
        let place = self.labels.get(label.0).copied().flatten();
        let place = place.ok_or_else(|| Error::expected(0, "each label that is used to be bound"))?;
        Ok(Bci((place.bytes + self.growth[place.branches]) as u16))
    }

    /// Finds the sizes of the branches as they are now, and returns that of the code.
    fn measure(&mut self) -> Result<usize> {
        let mut growth = 0;
        self.growth.clear();
        self.growth.push(0);
        for (bytes, branch) in &self.branches {
            growth += branch.size(bytes + growth);
            self.growth.push(growth);
        }
        Some(self.plain.len() + growth).filter(|&len| len <= u16::MAX.into()).ok_or_else(|| too_large(LONG_METHOD))
    }

    pub(super) fn assemble(&mut self) -> Result<Vec<u8>> {
        let len = loop {
            let (len, mut has_grown) = (self.measure()?, false);
            for position in 0..self.branches.len() {
                if let (bytes, Branch::Near(jump, target)) = self.branches[position]
                    && (self.offset(target)?.0 as isize - (bytes + self.growth[position]) as isize + 0x8000) >> 16 != 0
                {
                    (self.branches[position].1, has_grown) = (Branch::Far(jump, target), true);
                }
            }
            if !has_grown {
                break len;
            }
        };
        let (mut out, mut copied) = (Vec::with_capacity(len), 0);
        for (bytes, branch) in &self.branches {
            out.extend_from_slice(&self.plain[copied..*bytes]);
            copied = *bytes;
            self.write(branch, len, &mut out)?;
        }
        out.extend_from_slice(&self.plain[copied..]);
        Ok(out)
    }

    fn write(&self, branch: &Branch, len: usize, out: &mut Vec<u8>) -> Result<()> {
        let distance = |from: usize, target: Label| match usize::from(self.offset(target)?) {
            to if to < len => Ok((to as i32 - from as i32).to_be_bytes()),
            _ => Err(Error::expected(from, "an instruction at the target of a branch")),
        };
        let at = out.len();
        match *branch {
            Branch::Near(jump, target) => {
                out.push(jump.opcode());
                out.extend(&distance(at, target)?[2..]);
            }
            Branch::Far(jump, target) => {
                if let Some(opposite) = jump.opposite() {
                    out.extend([opposite.opcode(), 0, 8]);
                }
                let distance = distance(out.len(), target)?;
                out.push(if jump == Jump::Subroutine { Opcode::JsrW } else { Opcode::GotoW } as u8);
                out.extend(distance);
            }
            Branch::Switch(default, ref cases) => {
                let range = table_range(cases);
                out.push(if range.is_some() { Opcode::Tableswitch } else { Opcode::Lookupswitch } as u8);
                out.resize(out.len().next_multiple_of(4), 0);
                out.extend(distance(at, default)?);
                if let Some((low, high)) = range {
                    out.extend([low, high].map(i32::to_be_bytes).as_flattened());
                    let mut cases = cases.iter().peekable();
                    for key in low..=high {
                        out.extend(distance(at, cases.next_if(|case| case.0 == key).map_or(default, |case| case.1))?);
                    }
                } else {
                    out.extend((cases.len() as u32).to_be_bytes());
                    for &(key, target) in cases {
                        out.extend([key.to_be_bytes(), distance(at, target)?].as_flattened());
                    }
                }
            }
        }
        Ok(())
    }
}
