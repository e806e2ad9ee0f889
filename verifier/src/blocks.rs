//! The frames that inference has found at the start of each block, and how they merge.

use classfile::Bci;

use crate::{
    ErrorKind,
    error::Result,
    machine::{Frame, Machine, local},
    subroutine::Subroutines,
    ty::Type,
    types::{Mode, Types},
};

/// What is known on entry to a block.
#[derive(Clone)]
pub(crate) struct State {
    pub(crate) frame: Frame,
    pub(crate) subroutines: Subroutines,
}

pub(crate) struct Block {
    pub(crate) start: Bci,
    /// `None` until control is found to reach the block.
    pub(crate) state: Option<State>,
    /// Whether the block has yet to be run with this state.
    pub(crate) is_pending: bool,
}

/// The blocks of a method, in order of offset.
#[derive(Default)]
pub(crate) struct Blocks(pub(crate) Vec<Block>);

impl Blocks {
    /// The block that starts at `start`, which must be the start of one.
    pub(crate) fn at(&mut self, start: Bci) -> &mut Block {
        let position = self.0.partition_point(|block| block.start < start);
        &mut self.0[position]
    }

    /// Notes that control may pass to `target`: with the current stack, or else with only the exception `caught`.
    pub(crate) fn merge(
        &mut self,
        machine: &mut Machine<'_>,
        subroutines: &Subroutines,
        target: Bci,
        caught: Option<Type>,
    ) -> Result<()> {
        let (current, types) = (&machine.frame, &mut machine.constants.types);
        let stack = if caught.is_some() { caught.as_slice() } else { &current.stack };
        let size = 16 + current.locals.len() + stack.len() + subroutines.size();
        let block = self.at(target);
        let Some(State { frame, subroutines: known }) = &mut block.state else {
            types.budget.store(size)?;
            let frame = Frame { locals: current.locals.clone(), stack: stack.to_vec(), ..*current };
            (block.state, block.is_pending) = (Some(State { frame, subroutines: subroutines.clone() }), true);
            return Ok(());
        };
        types.budget.spend(size + frame.locals.len() + known.size())?;
        if frame.stack.len() != stack.len() {
            let (expected, found) = (frame.stack.len().to_string(), stack.len().to_string());
            let rule = format!("Inconsistent stack height at branch target {target}");
            return Err(Box::new(ErrorKind::Mismatch { rule, expected, found }));
        }
        for (&old, &new) in frame.stack.iter().zip(stack) {
            let is_unusable = old == Type::TOP && !new.is_wide();
            if old != new && !is_unusable && !(old.is_initialized() && new.is_initialized()) {
                return Err(types.mismatch(format_args!("Mismatched stack types at branch target {target}"), old, new));
            }
        }
        let mut changed = widen(types, &mut frame.stack, stack)? | widen(types, &mut frame.locals, &current.locals)?;
        changed |= known.merge(subroutines) | (current.must_construct && !frame.must_construct);
        frame.must_construct |= current.must_construct;
        block.is_pending |= changed;
        Ok(())
    }
}

/// Widens each of `slots` to admit its counterpart in `incoming`, and returns whether any changed.
fn widen(types: &mut Types<'_>, slots: &mut [Type], incoming: &[Type]) -> Result<bool> {
    let mut changed = false;
    for (index, slot) in slots.iter_mut().enumerate() {
        let new = local(incoming, index);
        // Keeping an interface spares loading the other class. A computed frame takes no such short cut.
        if new == *slot || types.mode == Mode::Infer && types.is_assignable(new, *slot)? {
            continue;
        }
        let joined = types.join(new, *slot)?;
        changed |= joined != *slot;
        *slot = joined;
    }
    Ok(changed)
}
