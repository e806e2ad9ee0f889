//! Tests of the public API. `tests/cases/verify` in the workspace compares verdicts with HotSpot's.

mod frames;
mod properties;
mod random;
mod rules;
mod subroutines;

use classfile::{
    ClassFile, ClassFlags, MethodFlags, Version,
    build::{ClassBuf, CodeBuilder},
};
use rjvm_verifier::{Error, verify};

use crate::properties::library;

type Body<'b> = &'b dyn Fn(&mut CodeBuilder<'_>);

/// A subclass of `lib/Animal` with one method, which has room for eight operands and locals but no frames.
fn class_with(release: u8, name: &str, descriptor: &str, body: Body<'_>) -> ClassBuf {
    let mut class = ClassBuf::new(Version::java(release), ClassFlags::SUPER, "Test", "lib/Animal");
    let flags = if name == "test" { MethodFlags::STATIC } else { MethodFlags::empty() };
    class.define_method(flags, name, descriptor, |code| body(code.limits(8, 8))).unwrap();
    class
}

fn verdict(class: &ClassBuf) -> Result<(), Error> {
    verify(&ClassFile::parse(&class.to_bytes().unwrap()).unwrap(), &mut library())
}

#[track_caller]
fn assert_refused(verdict: Result<(), Error>, complaint: &str) {
    let message = verdict.expect_err("it should be refused").to_string();
    assert!(message.contains(complaint), "{message}");
}
