//! Computing limits and frames, and the limits on work.

use classfile::{
    Bci,
    Instruction::*,
    attribute::VerificationType,
    build::{ClassBuf, Jump},
    bytecode::{Condition, Kind::*},
};
use rjvm_verifier::{ErrorKind, compute_frames};

use crate::{assert_refused, class_with, properties::library, verdict};

/// Chooses between two values, so that they meet on the stack.
fn choice(release: u8, first: &str, second: &str) -> ClassBuf {
    class_with(release, "test", &format!("(Z{first}{second})V"), &|code| {
        let (other, done) = (code.label(), code.label());
        code.emit(Load(Int, 0)).jump(Jump::If(Condition::Eq), other).emit(Load(Reference, 1)).jump(Jump::Always, done);
        code.bind(other).emit(Load(Reference, 2)).bind(done).emit(Return(None));
    })
}

#[test]
fn types_meet_at_their_common_superclass() {
    for (first, second, common) in [
        ("Llib/Cat;", "Llib/Dog;", "lib/Animal"),
        ("Llib/Cat;", "LTest;", "lib/Animal"),
        ("Llib/Cat;", "Llib/Pet;", "java/lang/Object"),
        ("[[Llib/Cat;", "[[Llib/Dog;", "[[Llib/Animal;"),
        ("[[I", "[Llib/Dog;", "[Ljava/lang/Object;"),
        ("[I", "[J", "java/lang/Object"),
    ] {
        let mut class = choice(17, first, second);
        compute_frames(&mut class, &mut library()).unwrap();
        verdict(&class).unwrap();
        let (pool, code) = (class.pool.view(), class.methods[0].code(&class.pool).unwrap().unwrap());
        assert_eq!((code.max_stack, code.max_locals), (1, 3));
        let mut last = code.attributes.stack_map(&pool).unwrap().last().unwrap().unwrap();
        let Some(VerificationType::Object(index)) = last.stack.next() else { panic!("no object") };
        assert_eq!(pool.class_name(index).unwrap(), common.as_bytes());
    }
}

#[test]
fn a_missing_class_leaves_the_class_alone() {
    let mut class = choice(17, "Llib/Cat;", "Llost/Thing;");
    assert_refused(compute_frames(&mut class, &mut library()), "cannot find lost/Thing");
    assert_eq!(class, choice(17, "Llib/Cat;", "Llost/Thing;"));
    assert_eq!(compute_frames(&mut choice(5, "Llib/Cat;", "Llost/Thing;"), &mut library()), Ok(()));
}

#[test]
fn dead_code_is_erased_and_leaves_its_handlers() {
    let mut class = class_with(17, "test", "(I)V", &|code| {
        let (start, live) = (code.here(), code.label());
        code.jump(Jump::Always, live).emit(Pop).emit(Pop);
        let handler = code.bind(live).emit(Return(None)).here();
        code.emit(Iinc(0, 1)).emit(AThrow).catch(start, handler, handler, None);
    });
    compute_frames(&mut class, &mut library()).unwrap();
    verdict(&class).unwrap();
    let code = class.methods[0].code(&class.pool).unwrap().unwrap();
    assert_eq!(code.bytes[3..5], [0x00, 0xbf]);
    assert!(code.exception_table().map(|it| (it.start, it.end)).eq([(Bci(0), Bci(3)), (Bci(5), Bci(6))]));
}

#[test]
fn frames_that_would_fill_the_memory_are_refused() {
    let mut class = class_with(5, "test", "()V", &|code| {
        code.limits(1, u16::MAX).emit(Iconst(0)).emit(Store(Int, u16::MAX - 1));
        for _ in 0..20_000 {
            let next = code.label();
            code.jump(Jump::Always, next).bind(next);
        }
        code.emit(Return(None));
    });
    assert_eq!(*verdict(&class).unwrap_err().kind(), ErrorKind::TooComplex);
    assert_eq!(*compute_frames(&mut class, &mut library()).unwrap_err().kind(), ErrorKind::TooComplex);
}

#[test]
fn handlers_that_would_take_hours_are_refused() {
    let class = class_with(5, "test", "()V", &|code| {
        let start = code.limits(1, u16::MAX).emit(Iconst(0)).emit(Store(Int, u16::MAX - 1)).here();
        for _ in 0..15_000 {
            code.emit(Iconst(0)).emit(Store(Int, 0)).emit(Fconst(0.0)).emit(Store(Float, 0));
        }
        let handler = code.emit(Return(None)).here();
        code.emit(AThrow);
        (0..60_000).for_each(|_| _ = code.catch(start, handler, handler, None));
    });
    assert_eq!(*verdict(&class).unwrap_err().kind(), ErrorKind::TooComplex);
}
