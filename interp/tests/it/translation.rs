//! Compares listings with the files in `golden`. `RJVM_BLESS=1` rewrites those.

use std::path::Path;

use classfile::build::{ClassBuf, CodeBuilder, Jump};
use classfile::bytecode::{ArrayKind, BinaryOp::*, Condition, Instruction::*, Kind::*};
use classfile::{ClassFile, ClassFlags, MethodFlags, Version};
use rjvm_interp::{Source, Style, TranslateError, translate};

type Body = fn(&mut CodeBuilder<'_>);

fn listing(descriptor: &str, flags: MethodFlags, style: Style, body: Body) -> Result<String, TranslateError> {
    let mut class = ClassBuf::new(Version::java(5), ClassFlags::PUBLIC, "Test", "java/lang/Object");
    let define = |code: &mut CodeBuilder<'_>| {
        code.limits(6, 400);
        body(code);
    };
    class.define_method(flags, "test", descriptor, define).unwrap();
    let bytes = class.to_bytes().unwrap();
    let class = ClassFile::parse(&bytes).unwrap();
    let source = Source {
        code: class.methods().next().unwrap().code(class.pool()).unwrap().unwrap(),
        pool: class.pool(),
        descriptor: descriptor.as_bytes(),
        is_static: flags.contains(MethodFlags::STATIC),
        is_synchronized: flags.contains(MethodFlags::SYNCHRONIZED),
        has_leaf: false,
    };
    translate(source, style).map(|translation| translation.to_string())
}

#[track_caller]
fn check_as(name: &str, descriptor: &str, flags: MethodFlags, style: Style, body: Body) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/it/golden/{name}.txt"));
    let actual = listing(descriptor, flags, style, body).unwrap();
    if std::env::var_os("RJVM_BLESS").is_some() {
        std::fs::write(&path, &actual).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    assert!(actual == expected, "{name} is now:\n{actual}\nRJVM_BLESS=1 accepts that");
}

#[track_caller]
fn check(name: &str, descriptor: &str, body: Body) {
    check_as(name, descriptor, MethodFlags::STATIC, Style::Fast, body);
}

fn sum(code: &mut CodeBuilder<'_>) {
    let done = code.label();
    code.emit(Iconst(0)).emit(Store(Int, 1)).emit(Iconst(0)).emit(Store(Int, 2));
    let header = code.here();
    code.emit(Load(Int, 2)).emit(Load(Reference, 0)).emit(ArrayLength).jump(Jump::IfIcmp(Condition::Ge), done);
    code.emit(Load(Int, 1)).emit(Load(Reference, 0)).emit(Load(Int, 2)).emit(ArrayLoad(ArrayKind::Int));
    code.emit(Binary(Add, Int)).emit(Store(Int, 1)).emit(Iinc(2, 1)).jump(Jump::Always, header);
    code.bind(done).emit(Load(Int, 1)).emit(Return(Some(Int)));
}

#[test]
fn a_loop_tests_at_its_bottom_unless_it_is_counted() {
    check("loop", "([I)I", sum);
    check_as("loop_profiling", "([I)I", MethodFlags::STATIC, Style::Profiling, sum);
    check_as("loop_resumable", "([I)I", MethodFlags::STATIC, Style::Resumable, sum);
}

#[test]
fn a_loaded_local_is_saved_before_it_is_written() {
    check("post_increment", "([II)I", |code| {
        code.emit(Load(Reference, 0)).emit(Load(Int, 1)).emit(Iinc(1, 1)).emit(ArrayLoad(ArrayKind::Int));
        code.emit(Return(Some(Int)));
    });
}

#[test]
fn constants_become_immediates_but_not_zero_divisors() {
    check("immediates", "(JI)J", |code| {
        code.emit(Load(Long, 0)).emit(Iconst(3)).emit(Binary(Shl, Long));
        code.emit(Iconst(7)).emit(Load(Int, 2)).emit(Binary(Mul, Int)).emit(Iconst(0)).emit(Binary(Div, Int));
        code.emit(Convert(Int, Long)).emit(Binary(Add, Long)).emit(Return(Some(Long)));
    });
}

#[test]
fn a_comparison_joins_its_branch_and_keeps_the_sense_of_nan() {
    check("comparisons", "(DD)Z", |code| {
        let no = code.label();
        code.emit(Load(Double, 0)).emit(Load(Double, 2)).emit(Dcmpg).jump(Jump::If(Condition::Ge), no);
        code.emit(Load(Double, 0)).emit(Load(Double, 2)).emit(Dcmpl).jump(Jump::If(Condition::Ge), no);
        code.emit(Iconst(1)).emit(Return(Some(Int)));
        code.bind(no).emit(Iconst(0)).emit(Return(Some(Int)));
    });
}

#[test]
fn narrowing_is_dropped_only_where_it_changes_nothing() {
    check("narrowing", "([BI)C", |code| {
        code.emit(Load(Reference, 0)).emit(Iconst(0)).emit(Load(Int, 1)).emit(I2b).emit(ArrayStore(ArrayKind::Byte));
        code.emit(Load(Reference, 0)).emit(Iconst(0)).emit(ArrayLoad(ArrayKind::Byte)).emit(I2b);
        code.emit(Return(Some(Int)));
    });
}

#[test]
fn calls_name_their_arguments_in_place() {
    check("calls", "(IJLjava/lang/Object;)I", |code| {
        code.emit(Load(Int, 0)).emit(Load(Long, 1)).emit(Load(Reference, 3)).emit(Iconst(9)).emit(Load(Int, 0));
        code.invoke_static("Test", "many", "(IJLjava/lang/Object;II)I").invoke_static("Test", "one", "(I)I");
        code.emit(Return(Some(Int)));
    });
}

#[test]
fn a_synchronized_method_keeps_its_lock_in_a_register() {
    check_as("synchronized", "()I", MethodFlags::SYNCHRONIZED, Style::Fast, |code| {
        code.emit(Load(Reference, 0)).get_field("Test", "count", "I").emit(Return(Some(Int)));
    });
}

#[test]
fn with_subroutines_a_local_has_a_second_register_for_references() {
    check("subroutine", "(I)I", |code| {
        let subroutine = code.label();
        code.jump(Jump::Subroutine, subroutine).emit(Iconst(5)).emit(Store(Int, 300));
        code.emit(Load(Int, 300)).emit(Return(Some(Int)));
        code.bind(subroutine).emit(Store(Reference, 300)).emit(Iinc(0, 1000)).emit(Ret(300));
    });
}

#[test]
fn unverified_code_that_breaks_its_limits_is_refused() {
    let bodies: [Body; 3] = [
        |code| _ = code.emit(Pop).emit(Return(None)),
        |code| _ = code.emit(Lconst(0)).emit(Dup2).emit(Dup2).emit(Dup2).emit(Return(None)),
        |code| _ = code.emit(Load(Int, 400)).emit(Return(None)),
    ];
    for body in bodies {
        assert!(matches!(listing("()V", MethodFlags::STATIC, Style::Fast, body), Err(TranslateError::Invalid(_))));
    }
}
