//! The pool and the code builder.

use proptest::{collection::btree_set, prelude::*};
use rjvm_classfile::{
    Bci, Constant, CpIndex, Instruction,
    Instruction::*,
    Opcode, Result,
    build::{ClassBuf, CodeBuf, CodeBuilder, Jump, PoolBuf},
    bytecode::{ArrayKind, BinaryOp, Condition, Instructions, Kind, decode},
};

use crate::{FIXTURES, seeded};

fn build(body: impl FnOnce(&mut CodeBuilder<'_>)) -> Result<CodeBuf> {
    let mut pool = PoolBuf::default();
    let mut code = CodeBuilder::new(&mut pool);
    body(&mut code);
    code.finish()
}

fn nops(code: &mut CodeBuilder<'_>, count: usize) {
    (0..count).for_each(|_| _ = code.emit(Nop));
}

/// The instructions other than `nop`.
fn listing(code: &CodeBuf) -> Vec<(u16, Instruction<'_>)> {
    Instructions::new(&code.bytes).map(Result::unwrap).filter(|it| it.1 != Nop).map(|(at, it)| (at.0, it)).collect()
}

#[test]
fn every_opcode_is_encoded_as_it_is_decoded() {
    let mut seen = 0;
    for opcode in 0..=u8::MAX {
        for operands in [[4, 5, 0, 0, 0], [0, 5, 1, 0, 0], [0x15, 1, 0, 0, 0], [0x3a, 1, 0, 0, 0], [0x84, 0, 1, 1, 0]] {
            let bytes = [&[opcode][..], &operands].concat();
            let Ok((instruction, len)) = decode(&bytes, Bci(0)) else { continue };
            if instruction.branch_target().is_none() {
                let built = build(|code| _ = code.emit(instruction)).unwrap();
                assert_eq!(decode(&built.bytes, Bci(0)).unwrap().0, instruction);
                assert!(built.bytes.len() <= len.into(), "{instruction:?}");
                seen += 1;
            }
        }
    }
    assert!(seen > 800);
}

#[test]
fn large_numbers_go_into_the_pool() {
    let mut pool = PoolBuf::default();
    let mut code = CodeBuilder::new(&mut pool);
    code.emit(Iconst(1 << 20)).emit(Lconst(2)).emit(Fconst(-0.0)).emit(Dconst(-0.0));
    let code = code.finish().unwrap();
    let constants =
        listing(&code).into_iter().map(|(_, it)| format!("{:?}", pool.view().get(it.constant().unwrap()).unwrap()));
    assert_eq!(constants.collect::<Vec<_>>(), ["Integer(1048576)", "Long(2)", "Float(-0.0)", "Double(-0.0)"]);
}

#[test]
fn jumps_widen_only_when_they_must() {
    let forward = |gap| {
        build(|code| {
            let target = code.label();
            code.jump(Jump::If(Condition::Lt), target);
            nops(code, gap);
            code.bind(target).emit(AThrow);
        })
        .unwrap()
    };
    assert_eq!(listing(&forward(32764)), [(0, If(Condition::Lt, Bci(32767))), (32767, AThrow)]);
    assert_eq!(listing(&forward(32765)), [(0, If(Condition::Ge, Bci(8))), (3, Goto(Bci(32773))), (32773, AThrow)]);
    for (gap, opcode) in [(32768, Opcode::Goto), (32769, Opcode::GotoW)] {
        let backward = build(|code| {
            let target = code.here();
            nops(code, gap);
            code.jump(Jump::Always, target);
        });
        let backward = backward.unwrap();
        assert_eq!((backward.bytes[gap], listing(&backward)), (opcode as u8, vec![(gap as u16, Goto(Bci(0)))]));
    }
}

#[test]
fn one_wide_jump_can_widen_another() {
    let code = build(|code| {
        let (near, far) = (code.label(), code.label());
        code.jump(Jump::Always, near).jump(Jump::Subroutine, far);
        nops(code, 32761);
        code.bind(near).emit(Pop);
        nops(code, 10);
        code.bind(far).emit(AThrow);
    });
    assert_eq!(listing(&code.unwrap()), [(0, Goto(Bci(32771))), (5, Jsr(Bci(32782))), (32771, Pop), (32782, AThrow)]);
}

#[test]
fn mistakes_are_reported() {
    let complaint = |body: fn(&mut CodeBuilder<'_>)| build(body).unwrap_err().to_string();
    assert!(complaint(|_| {}).contains("at least one instruction"));
    assert!(complaint(|code| nops(code, 65536)).contains("65535 bytes"));
    assert!(complaint(|code| _ = code.emit(Goto(Bci(0)))).contains("no offset"));
    assert!(complaint(|code| _ = code.emit(Binary(BinaryOp::Shl, Kind::Float))).contains("that the JVM has"));
    assert!(complaint(|code| _ = code.emit(NewArray(ArrayKind::Reference))).contains("that the JVM has"));
    let unbound = complaint(|code| {
        let label = code.label();
        code.jump(Jump::Always, label);
    });
    assert!(unbound.contains("to be bound"));
    let twice = complaint(|code| {
        let label = code.here();
        code.emit(Nop).bind(label);
    });
    assert!(twice.contains("only once"));
}

#[test]
fn a_copy_moves_the_tables_with_the_code() {
    let mut class = ClassBuf::parse(FIXTURES[0]).unwrap();
    class.rewrite_methods(|code, _, old| _ = code.emit(Nop).copy(old, |code, _, it| _ = code.emit(it))).unwrap();
    let pool = class.pool.view();
    let run = class.methods.iter().find(|method| pool.utf8(method.name_index) == Ok(b"run")).unwrap();
    let code = run.code(&class.pool).unwrap().unwrap();
    let entry = code.exception_table().next().unwrap();
    assert_eq!([entry.start, entry.end, entry.handler], [Bci(1), Bci(13), Bci(16)]);
    assert_eq!([6, 7].map(|at| code.line_at(&pool, Bci(at))), [Some(26), Some(27)]);
    assert!(code.local_variables(&pool).map(|it| (it.start.0, it.length)).eq([(7, 6), (17, 5), (1, 22)]));
}

#[test]
fn a_parsed_pool_shares_its_constants() {
    let mut class = ClassBuf::parse(FIXTURES[0]).unwrap();
    let count = class.pool.view().count();
    assert_eq!(class.pool.method("java/lang/Object", "<init>", "()V"), CpIndex(1));
    assert!(class.pool.add(Constant::Long(1 << 40)).0 < count);
    assert_eq!(class.to_bytes().unwrap(), FIXTURES[0]);
    assert_eq!([class.pool.add(Constant::Long(5)), class.pool.utf8("new")], [CpIndex(count), CpIndex(count + 2)]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_switch_keeps_its_cases(
        keys in btree_set(prop_oneof![4 => -4..8, 1 => Just(i32::MIN), 1 => Just(i32::MAX)], 0..8),
        padding in 0..4usize,
    ) {
        let code = build(|code| {
            nops(code, padding);
            let (labels, default) = (keys.iter().map(|&key| (key, code.label())).collect::<Vec<_>>(), code.label());
            code.switch(labels.iter().rev().copied(), default);
            labels.iter().for_each(|&(_, label)| _ = code.bind(label).emit(Pop));
            code.bind(default).emit(AThrow);
        }).unwrap();
        let (Switch(switch), next) = decode(&code.bytes, Bci(padding as u16)).unwrap() else { panic!("no switch") };
        prop_assert_eq!(usize::from(switch.default()), code.bytes.len() - 1);
        let cases = switch.cases().filter(|&(_, target)| target != switch.default());
        prop_assert!(cases.eq(keys.into_iter().zip((next.0..).map(Bci))));
    }
}
