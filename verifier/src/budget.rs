//! The limits on time and memory. Verification multiplies the sizes of a method's tables, so a small file could
//! otherwise keep it busy for hours.

use crate::error::{Result, too_complex};

/// The steps that one class may take, beyond one pass over its bytes. A step looks at one slot, handler or superclass.
const STEPS: usize = 1 << 28;

/// The slots that the stored frames of one method may have in all.
const SLOTS: usize = 1 << 24;

pub(crate) struct Budget {
    steps: usize,
    slots: usize,
}

impl Budget {
    pub(crate) fn new() -> Self {
        Self { steps: STEPS, slots: SLOTS }
    }

    /// Notes that the frames of the previous method are gone.
    pub(crate) fn release(&mut self) {
        self.slots = SLOTS;
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps = self.steps.checked_sub(steps).ok_or_else(too_complex)?;
        Ok(())
    }

    #[inline]
    pub(crate) fn store(&mut self, slots: usize) -> Result<()> {
        self.slots = self.slots.checked_sub(slots).ok_or_else(too_complex)?;
        self.spend(slots)
    }
}
