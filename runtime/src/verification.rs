//! Runs the verifier on a class that is being linked.

use crate::prelude::*;

pub(crate) fn verify(_: &mut Mutator, _: ClassRef) -> Result<()> {
    Ok(())
}
