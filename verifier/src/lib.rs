//! Verifies Java bytecode (JVMS 4.10), with no JVM.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod blocks;
mod budget;
mod check;
mod classes;
mod constants;
mod error;
mod handlers;
mod hierarchy;
mod infer;
mod machine;
mod stack_map;
mod step;
mod subroutine;
mod ty;
mod types;

pub use classes::Classes;
use classfile::{ClassFile, Code};
pub use error::{Error, ErrorKind};
pub use hierarchy::{ClassId, Hierarchy, Missing};

use crate::{
    check::Checker,
    constants::Constants,
    error::{Result, malformed},
    infer::Inferrer,
    machine::Machine,
    types::{Mode, Types},
};

/// Verifies the code of every method, as a JVM does when it links the class.
///
/// From version 50 on, the code is checked against its stack maps. Before that its types are inferred, as they also
/// are when a class of version 50 fails the check. The rest of the file is for [`ClassFile::check_format`] to judge.
pub fn verify(class: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy) -> Result<(), Error> {
    let major = class.version().major;
    if major >= 50 {
        let mut checker = Checker::default();
        let verdict = each_method(class, hierarchy, Mode::Check, &mut |machine, _, code| checker.run(machine, code));
        let is_final = |error: &Error| {
            major > 50
                || !matches!(error.kind(), ErrorKind::Mismatch { .. } | ErrorKind::Rule(_) | ErrorKind::Format(_))
        };
        if verdict.as_ref().err().is_none_or(is_final) {
            return verdict;
        }
    }
    let mut inferrer = Inferrer::default();
    each_method(class, hierarchy, Mode::Infer, &mut |machine, _, code| inferrer.run(machine, code))
}

/// Starts a machine at each method that has code, and passes it to `visit` with the method's position.
fn each_method(
    class: &ClassFile<'_>,
    hierarchy: &mut dyn Hierarchy,
    mode: Mode,
    visit: &mut dyn FnMut(&mut Machine<'_>, usize, &Code<'_>) -> Result<()>,
) -> Result<(), Error> {
    let (pool, name) = (class.pool(), class.name().unwrap_or_default());
    let types = Types::new(class, hierarchy, mode).map_err(|fault| Error::new(name, fault))?;
    let mut machine = Machine::new(Constants::new(types));
    for (position, method) in class.methods().enumerate() {
        let verdict = match method.code(pool) {
            Ok(Some(code)) => machine.start(&method, &code).and_then(|()| visit(&mut machine, position, &code)),
            Ok(None) => Ok(()),
            Err(error) => Err(malformed(error)),
        };
        if let Err(fault) = verdict {
            let text = |index| pool.utf8(index).unwrap_or_default();
            let error = Error::new(name, fault).in_method(text(method.name_index), text(method.descriptor_index));
            return Err(error.at(machine.at, machine.code));
        }
    }
    Ok(())
}
