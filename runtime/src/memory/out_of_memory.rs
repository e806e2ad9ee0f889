//! Throwing `OutOfMemoryError` when there is no room to make one.
//!
//! The heap lends the thread a buffer, so that the error gets a stack trace like any other. If it will lend no more,
//! a spare error with no trace is thrown.

use crate::{Global, Mutator, Result, Throw, vm};

const ERROR: &str = "java/lang/OutOfMemoryError";
pub(super) const HEAP_SPACE: &str = "Java heap space";

impl Mutator {
    /// Makes the spare error, while there is still room.
    pub(crate) fn prepare_out_of_memory(&mut self) -> Result<()> {
        let error = self.new_exception(ERROR, Some(HEAP_SPACE), None)?;
        vm().memory.out_of_memory.get_or_init(|| Global::new(self.get(error)));
        Ok(())
    }

    /// Throws `OutOfMemoryError` for the heap or the method area, after doing what the options ask for in that event.
    #[cold]
    pub fn throw_out_of_memory(&mut self, message: &str) -> Throw {
        if vm().memory.out_of_memory.get().is_none() {
            return self.throw_spare_error();
        }
        self.announce_out_of_memory(message);
        let outer = std::mem::replace(&mut self.is_out_of_memory, true);
        let thrown = self.throw_new(ERROR, message);
        self.is_out_of_memory = outer;
        thrown
    }

    pub(super) fn throw_spare_error(&mut self) -> Throw {
        let Some(error) = vm().memory.out_of_memory.get() else {
            eprintln!("Error occurred during initialization of VM\nToo small maximum heap");
            vm().exit(1)
        };
        self.throw(error.handle())
    }
}
