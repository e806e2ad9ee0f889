//! A translation as the cache holds it.
//!
//! Only profiling code is stored, which depends on nothing but the bytecode and whether the method has a leaf.

use classfile::Bci;
use runtime::cache::{Decoder, Encoder};

use super::{Position, Registers, Style, Translation};
use crate::isa::Reg;

impl Translation {
    /// Gives no bytes for code of another style.
    pub(crate) fn encode(&self, has_leaf: bool) -> Encoder {
        let mut out = Encoder::default();
        if self.style != Style::Profiling {
            return out;
        }
        let Registers { count, arguments, stack, has_lock, has_subroutines } = self.registers;
        let head = [has_leaf.into(), has_lock.into(), has_subroutines.into(), count, arguments, stack];
        for numbers in [&head[..], &self.locals.iter().map(|local| local.0).collect::<Vec<_>>()] {
            out.table(numbers, |number| number.to_ne_bytes());
        }
        out.number(self.body);
        out.table(&self.words, |word| word.to_ne_bytes());
        for positions in [&self.sites, &self.entries] {
            out.table(positions, |&Position { offset, bci }| {
                let ([a, b, c, d], [e, f]) = (offset.to_ne_bytes(), bci.0.to_ne_bytes());
                [a, b, c, d, e, f]
            });
        }
        out
    }

    /// Gives `None` unless the bytes hold what translating the method would give now.
    pub(crate) fn decode(bytes: &[u8], style: Style, has_leaf: bool) -> Option<Translation> {
        let mut input = Decoder(bytes);
        let head = <[_; 6]>::try_from(input.table()?).ok()?.map(u16::from_ne_bytes);
        let [had_leaf, has_lock, has_subroutines, count, arguments, stack] = head;
        (style == Style::Profiling && had_leaf == u16::from(has_leaf)).then_some(())?;
        let (has_lock, has_subroutines) = (has_lock != 0, has_subroutines != 0);
        let position = |&[a, b, c, d, e, f]: &[u8; 6]| Position {
            offset: u32::from_ne_bytes([a, b, c, d]),
            bci: Bci(u16::from_ne_bytes([e, f])),
        };
        Some(Translation {
            registers: Registers { count, arguments, stack, has_lock, has_subroutines },
            locals: input.table()?.iter().map(|&bytes| Reg(u16::from_ne_bytes(bytes))).collect(),
            body: input.number()?,
            words: input.table()?.iter().copied().map(u32::from_ne_bytes).collect(),
            sites: input.table()?.iter().map(position).collect(),
            entries: input.table()?.iter().map(position).collect(),
            ..Translation::empty(0, style)
        })
    }
}
