#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod blocks;
mod budget;
mod check;
mod classes;
mod constants;
mod error;
mod frames;
mod handlers;
mod hierarchy;
mod infer;
mod machine;
mod stack_map;
mod step;
mod subroutine;
mod ty;
mod types;

use std::collections::BTreeSet;

pub use classes::Classes;
use classfile::{ClassFile, Code};
pub use error::{Error, ErrorKind};
pub use frames::compute_frames;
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
///
/// The [crate's page](crate) has an example.
pub fn verify(class: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy) -> Result<(), Error> {
    judge(class, hierarchy, false).map(drop)
}

/// Like [`verify`], but goes on past the classes that the hierarchy lacks, taking each to fit wherever it is used.
///
/// It returns their names in order, and the class has verified only if there are none. An error is a fault that no
/// further classes could cure.
///
/// ```
/// # use classfile::{ClassFile, ClassFlags, Instruction::*, MethodFlags, Version, build::ClassBuf, bytecode::Kind};
/// # use rjvm_verifier::{Classes, verify_available};
/// let mut class = ClassBuf::new(Version::java(17), ClassFlags::SUPER, "Zoo", "java/lang/Object");
/// class.define_method(MethodFlags::STATIC, "widen", "(LCat;)LAnimal;", |code| {
///     code.emit(Load(Kind::Reference, 0)).emit(Return(Some(Kind::Reference))).limits(1, 1);
/// })?;
/// let missing = verify_available(&ClassFile::parse(&class.to_bytes()?)?, &mut Classes::new(|_| None))?;
/// assert_eq!(missing, ["Animal"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify_available(class: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy) -> Result<Vec<String>, Error> {
    judge(class, hierarchy, true)
}

fn judge(class: &ClassFile<'_>, hierarchy: &mut dyn Hierarchy, goes_on: bool) -> Result<Vec<String>, Error> {
    // What type checking has missed still counts after a fall-back, since a JVM would have stopped there.
    let mut missing = goes_on.then(BTreeSet::new);
    let mut run = |mode, visit: &mut Visit<'_>| {
        let mut machine = machine(class, hierarchy, mode)?;
        machine.constants.types.missing = missing.take();
        let verdict = each_method(&mut machine, visit);
        missing = machine.constants.types.missing;
        verdict.map(|()| missing.iter().flatten().cloned().collect())
    };
    let major = class.version().major;
    if major >= 50 {
        use ErrorKind::{Format, Mismatch, Rule};
        let mut checker = Checker::default();
        match run(Mode::Check, &mut |machine, _, code| checker.run(machine, code)) {
            Err::<_, Error>(error) if major == 50 && matches!(error.kind(), Mismatch { .. } | Rule(_) | Format(_)) => {}
            verdict => return verdict,
        }
    }
    let mut inferrer = Inferrer::default();
    run(Mode::Infer, &mut |machine, _, code| inferrer.run(machine, code))
}

fn machine<'a>(class: &'a ClassFile<'a>, hierarchy: &'a mut dyn Hierarchy, mode: Mode) -> Result<Machine<'a>, Error> {
    let types = Types::new(class, hierarchy, mode).map_err(|fault| Error::new(b"<Unknown>", *fault))?;
    Ok(Machine::new(Constants::new(types)))
}

/// What to do with a machine that has started a method, given that method's position and code.
type Visit<'v> = dyn FnMut(&mut Machine<'_>, usize, &Code<'_>) -> Result<()> + 'v;

fn each_method(machine: &mut Machine<'_>, visit: &mut Visit<'_>) -> Result<(), Error> {
    let (pool, Types { class, name, .. }) = (machine.constants.pool, &machine.constants.types);
    let (class, name) = (*class, *name);
    for (position, method) in class.methods().enumerate() {
        let verdict = match method.code(pool) {
            Ok(Some(code)) => machine.start(&method, &code).and_then(|()| visit(machine, position, &code)),
            Ok(None) => Ok(()),
            Err(error) => Err(malformed(error)),
        };
        if let Err(fault) = verdict {
            let text = |index| pool.utf8(index).unwrap_or_default();
            let error = Error::new(name, *fault).in_method(text(method.name_index), text(method.descriptor_index));
            return Err(error.at(machine.at, machine.code));
        }
    }
    Ok(())
}
