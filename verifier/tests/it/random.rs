//! The properties, on random programs and on damaged copies of them.

use classfile::{
    Instruction::*,
    build::{ClassBuf, CodeBuilder, Jump, Label},
    bytecode::{ArrayKind, Condition, Kind::*},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};
use rjvm_verifier::compute_frames;

use crate::{
    class_with,
    properties::{library, verify_anything},
    verdict,
};

const STATEMENTS: u8 = 18;

/// Emits one statement. Most leave the stack as it was, so that many programs are good.
fn statement(code: &mut CodeBuilder<'_>, which: u8, local: u16, target: Label) {
    let value = |code: &mut CodeBuilder<'_>, class| {
        _ = code.emit(AconstNull).with_class(CheckCast, class).emit(Store(Reference, local))
    };
    match which {
        0 => value(code, "lib/Cat"),
        1 => value(code, "lib/Dog"),
        2 => value(code, "lib/Pet"),
        3 => value(code, "[Llib/Cat;"),
        4 => value(code, "[[I"),
        5 => _ = code.emit(Iconst(0)).emit(Store(Int, local)),
        6 => _ = code.emit(Lconst(0)).emit(Store(Long, local)),
        7 => _ = code.emit(Load(Reference, local)).invoke_static("Test", "feed", "(Llib/Animal;)V"),
        8 => _ = code.emit(Load(Reference, local)).emit(Iconst(0)).emit(ArrayLoad(ArrayKind::Reference)).emit(Pop),
        9 => _ = code.emit(Load(Long, local)).emit(Pop2),
        10 => _ = code.with_class(New, "lib/Cat").emit(Store(Reference, local)),
        11 => _ = code.emit(Load(Reference, local)).invoke_special("lib/Cat", "<init>", "()V"),
        12 => _ = code.jump(Jump::Always, target),
        13 => _ = code.emit(Iconst(0)).switch([(1, target)], target),
        14 => _ = code.emit(Return(None)),
        _ => _ = code.emit(Iconst(0)).jump(Jump::If(Condition::Eq), target),
    }
}

fn program(release: u8, statements: &[(u8, u16, Index)], covered: (Index, Index)) -> ClassBuf {
    class_with(release, "test", "(Llib/Cat;Llib/Dog;Llib/Cat;)V", &|code| {
        let labels: Vec<_> = statements.iter().map(|_| code.label()).collect();
        for (&label, (which, local, target)) in labels.iter().zip(statements) {
            statement(code.bind(label), *which, *local, *target.get(&labels));
        }
        let handler = code.emit(Return(None)).here();
        code.emit(Pop).jump(Jump::Always, *covered.1.get(&labels)).catch(
            *covered.0.get(&labels),
            handler,
            handler,
            None,
        );
    })
}

#[test]
fn the_two_verifiers_agree_and_survive_damage() {
    let config = Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let inputs = (vec((0..STATEMENTS, 0..3u16, any::<Index>()), 1..10), any::<(Index, Index)>(), any::<(Index, u8)>());
    let accepted = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&inputs, |(statements, covered, (at, byte))| {
        let (old, mut new) = (program(5, &statements, covered), program(17, &statements, covered));
        let is_good = compute_frames(&mut new, &mut library()).and_then(|()| verdict(&new)).is_ok();
        // Inference keeps an interface where a computed frame has `Object`, but neither is an `Animal` or an array.
        prop_assert_eq!(verdict(&old).is_ok(), is_good);
        accepted.set(accepted.get() + usize::from(is_good));
        for mut class in [old, new] {
            verify_anything(&class.to_bytes().unwrap());
            *at.get_mut(&mut class.methods[0].attributes[0].data) = byte;
            verify_anything(&class.to_bytes().unwrap());
        }
        Ok(())
    });
    outcome.unwrap();
    assert!((500..2500).contains(&accepted.get()), "{accepted:?}");
}
