//! `jsr` and `ret`.

use classfile::{
    Instruction::*,
    build::{CodeBuilder, Jump, Label},
    bytecode::Kind::*,
};
use rjvm_verifier::Error;

use crate::{assert_refused, class_with, verdict};

/// Calls a subroutine once with an `int` in local 0 and once with a `float`, and reads the local after each call.
fn called_twice(release: u8, subroutine: fn(&mut CodeBuilder<'_>, Label)) -> Result<(), Error> {
    verdict(&class_with(release, "test", "()V", &|code| {
        let entry = code.label();
        for (value, kind) in [(Iconst(0), Int), (Fconst(0.0), Float)] {
            code.emit(value).emit(Store(kind, 0)).jump(Jump::Subroutine, entry).emit(Load(kind, 0)).emit(Pop);
        }
        subroutine(code.emit(Return(None)).bind(entry).emit(Store(Reference, 1)), entry);
    }))
}

#[test]
fn untouched_locals_keep_the_callers_types() {
    assert_eq!(called_twice(5, |code, _| _ = code.emit(Ret(1))), Ok(()));
    assert_eq!(called_twice(6, |code, _| _ = code.emit(Ret(1))), Ok(()));
    assert_refused(called_twice(7, |code, _| _ = code.emit(Ret(1))), "jsr needs");
}

#[test]
fn a_store_in_an_inner_subroutine_reaches_the_outer_caller() {
    let verdict = called_twice(5, |code, _| {
        let inner = code.label();
        code.jump(Jump::Subroutine, inner).emit(Ret(1));
        code.bind(inner).emit(Store(Reference, 2)).emit(AconstNull).emit(Store(Reference, 0)).emit(Ret(2));
    });
    assert_refused(verdict, "expected int, found null");
}

#[test]
fn a_store_before_an_exception_reaches_the_caller() {
    let verdict = called_twice(5, |code, _| {
        let start = code.here();
        let end = code.emit(AconstNull).emit(Store(Reference, 0)).emit(AconstNull).emit(AThrow).here();
        code.emit(Pop).emit(Ret(1)).catch(start, end, end, None);
    });
    assert_refused(verdict, "expected int, found top");
}

#[test]
fn return_addresses_are_not_values() {
    assert_refused(called_twice(5, |code, _| _ = code.emit(Load(Reference, 1))), "found returnAddress");
    assert_refused(called_twice(5, |code, _| _ = code.emit(Ret(0))), "expected returnAddress");
    assert_refused(called_twice(5, |code, entry| _ = code.jump(Jump::Subroutine, entry)), "Recursive call");
}

#[test]
fn a_subroutine_returns_only_while_it_is_active() {
    let class = class_with(5, "test", "()V", &|code| {
        let (entry, ret) = (code.label(), code.label());
        code.jump(Jump::Subroutine, entry).jump(Jump::Always, ret);
        code.bind(entry).emit(Store(Reference, 0)).bind(ret).emit(Ret(0));
    });
    assert_refused(verdict(&class), "Illegal return from subroutine");
}
