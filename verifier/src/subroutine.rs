//! The subroutines that an instruction is inside, and the locals that each has used (JVMS 4.10.2.5).

use classfile::Bci;

use crate::{
    error::{Result, broken, ensure},
    machine::{Frame, local},
    ty::Type,
};

#[derive(Clone)]
struct Subroutine {
    entry: Bci,
    /// A bit for each local that has been read or written since the entry.
    touched: Vec<u64>,
}

/// The subroutines that control is inside on every path to some instruction, from the outermost.
#[derive(Clone, Default)]
pub(crate) struct Subroutines(Vec<Subroutine>);

impl Subroutines {
    /// The memory that this takes, in slots.
    pub(crate) fn size(&self) -> usize {
        self.0.first().map_or(0, |first| self.0.len() * (16 + 2 * first.touched.len()))
    }

    /// Notes the use of a local below `max_locals`, and returns whether that is news.
    #[inline]
    pub(crate) fn touch(&mut self, index: usize) -> bool {
        let (word, bit) = (index / 64, 1 << (index % 64));
        // What a subroutine has touched, so have those around it.
        let fresh = self.0.iter_mut().rev().take_while(|subroutine| subroutine.touched[word] & bit == 0);
        fresh.fold(false, |_, subroutine| {
            subroutine.touched[word] |= bit;
            true
        })
    }

    pub(crate) fn enter(&mut self, entry: Bci, max_locals: usize) -> Result<()> {
        ensure(self.0.iter().all(|subroutine| subroutine.entry != entry), "Recursive call to jsr entry")?;
        self.0.push(Subroutine { entry, touched: vec![0; max_locals.div_ceil(64)] });
        Ok(())
    }

    /// Leaves the subroutine at `entry` and any inside it, and returns the test for the locals that it touched.
    pub(crate) fn leave(&mut self, entry: Bci) -> Result<Touched> {
        let position = self.0.iter().position(|subroutine| subroutine.entry == entry);
        let left = position.and_then(|position| self.0.drain(position..).next());
        left.map(|subroutine| Touched(subroutine.touched)).ok_or_else(|| broken("Illegal return from subroutine"))
    }

    /// Keeps the subroutines that `other` is inside too, adds what it has touched, and returns whether that is news.
    pub(crate) fn merge(&mut self, other: &Self) -> bool {
        let (mut rest, mut changed) = (&other.0[..], false);
        self.0.retain_mut(|subroutine| {
            let Some(position) = rest.iter().position(|it| it.entry == subroutine.entry) else {
                changed = true;
                return false;
            };
            for (word, more) in subroutine.touched.iter_mut().zip(&rest[position].touched) {
                changed |= more & !*word != 0;
                *word |= more;
            }
            rest = &rest[position + 1..];
            true
        });
        changed
    }
}

/// The locals that a subroutine has used.
pub(crate) struct Touched(Vec<u64>);

impl Touched {
    /// The locals after a return: those of `inside` where the subroutine used them, and otherwise the caller's.
    pub(crate) fn combine(&self, inside: &Frame, caller: &[Type]) -> Vec<Type> {
        let pick = |index: usize| match local(caller, index) {
            _ if self.0[index / 64] >> (index % 64) & 1 != 0 => local(&inside.locals, index),
            // The subroutine may have initialised `this` through another copy.
            Type::UNINITIALIZED_THIS if !inside.must_construct => Type::TOP,
            ty => ty,
        };
        (0..inside.locals.len().max(caller.len())).map(pick).collect()
    }
}

/// Makes the results of `new` unusable, since none may pass into or out of a subroutine.
pub(crate) fn forget_allocations(frame: &mut Frame) {
    let slots = frame.locals.iter_mut().chain(&mut frame.stack);
    slots.filter(|slot| slot.allocation().is_some()).for_each(|slot| *slot = Type::TOP);
}
