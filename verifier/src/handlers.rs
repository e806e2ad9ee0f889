//! The exception table of a method.

use classfile::{Bci, Code, ExceptionHandler};

use crate::{
    error::{Result, malformed},
    machine::Machine,
    ty::Type,
};

/// The handlers, each with the type that it catches.
#[derive(Default)]
pub(crate) struct Handlers(pub(crate) Vec<(ExceptionHandler, Type)>);

impl Handlers {
    pub(crate) fn read(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result<()> {
        self.0.clear();
        for entry in code.exception_table() {
            let caught = entry.catch_type.map_or(Ok(Type::THROWABLE), |index| machine.constants.class(index))?;
            let types = &mut machine.constants.types;
            if !types.is_assignable(caught, Type::THROWABLE)? {
                let rule =
                    format_args!("Catch type is not a subclass of Throwable in exception handler {}", entry.handler);
                return Err(types.mismatch(rule, Type::THROWABLE, caught));
            }
            machine.need_stack(1)?;
            self.0.push((entry, caught));
        }
        Ok(())
    }

    /// Checks that every offset in the table is that of an instruction, or for an end that of the code's end.
    pub(crate) fn check_offsets(&self, is_boundary: impl Fn(Bci) -> bool) -> Result<()> {
        for (entry, _) in &self.0 {
            if entry.start >= entry.end || ![entry.start, entry.end, entry.handler].into_iter().all(&is_boundary) {
                let ExceptionHandler { start, end, handler, .. } = entry;
                return Err(malformed(format_args!(
                    "Illegal exception table range {start} to {end}, or handler {handler}"
                )));
            }
        }
        Ok(())
    }

    /// Calls `visit` for each handler that covers `at`, and returns the next offset at which another starts to.
    /// Until then, there is nothing new for a handler to see unless the locals change.
    #[inline]
    pub(crate) fn visit(
        &self,
        machine: &mut Machine<'_>,
        at: Bci,
        mut visit: impl FnMut(&mut Machine<'_>, Bci, Type) -> Result<()>,
    ) -> Result<Bci> {
        machine.spend(self.0.len())?;
        let mut next = Bci(u16::MAX);
        for &(entry, caught) in &self.0 {
            if at < entry.start {
                next = next.min(entry.start);
            } else if at < entry.end {
                visit(machine, entry.handler, caught)?;
            }
        }
        Ok(next)
    }
}
