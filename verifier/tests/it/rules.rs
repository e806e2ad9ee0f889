//! The rules that memory safety rests on, in both verifiers.

use std::cell::RefCell;

use classfile::{
    Bci, ClassFile, FieldFlags,
    Instruction::*,
    Opcode,
    build::{CodeBuf, Jump},
    bytecode::{ArrayKind, Condition, Kind::*},
};
use rjvm_verifier::{Classes, ErrorKind, verify, verify_available};

use crate::{
    Body, assert_refused, class_with,
    properties::{library, library_class},
    verdict,
};

/// Checks that both verifiers accept a method with no branches, or refuse it with `complaint`.
#[track_caller]
fn check(name: &str, descriptor: &str, complaint: Option<&str>, body: Body<'_>) {
    for release in [5, 17] {
        let mut class = class_with(release, name, descriptor, &|code| {
            body(code);
            code.emit(Return(None));
        });
        class.add_field(FieldFlags::empty(), "own", "I");
        match complaint {
            Some(complaint) => assert_refused(verdict(&class), complaint),
            None => verdict(&class).unwrap(),
        }
    }
}

#[test]
fn an_error_names_its_place_and_the_types() {
    let class = class_with(17, "test", "(Llib/Cat;)Llib/Dog;", &|code| {
        _ = code.emit(Load(Reference, 0)).emit(Return(Some(Reference)))
    });
    let error = verdict(&class).unwrap_err();
    assert_eq!((error.class(), error.bci(), error.opcode()), ("Test", Some(Bci(1)), Some(Opcode::Areturn)));
    let message = "Test.test(Llib/Cat;)Llib/Dog; @1 (areturn): Bad return type: expected lib/Dog, found lib/Cat";
    assert_eq!(error.to_string(), message);
}

#[test]
fn references_follow_the_hierarchy() {
    for (from, to, fits) in [
        ("Llib/Cat;", "Llib/Animal;", true),
        ("Llib/Animal;", "Llib/Cat;", false),
        ("Ljava/lang/Object;", "Llib/Pet;", true),
        ("Llib/Pet;", "Llib/Animal;", false),
        ("[Llib/Cat;", "[Llib/Animal;", true),
        ("[Llib/Cat;", "[[Llib/Cat;", false),
        ("[Llib/Cat;", "Llib/Pet;", false),
        ("[[I", "[Ljava/io/Serializable;", true),
        ("[I", "[Ljava/lang/Object;", false),
        ("[Z", "[B", false),
        ("Ljava/lang/Object;", "[I", false),
    ] {
        check("test", &format!("({from})V"), (!fits).then_some("Bad type on operand stack"), &|code| {
            code.emit(Load(Reference, 0)).put_static("Test", "field", to);
        });
    }
}

#[test]
fn a_long_cannot_be_split() {
    for splitter in [Pop, Dup, Swap, DupX1, Store(Int, 0), Store(Reference, 0)] {
        check("test", "()V", Some("Bad type"), &|code| _ = code.emit(Iconst(0)).emit(Lconst(0)).emit(splitter));
    }
    for splitter in [Pop2, Dup2, DupX1, Swap] {
        check("test", "()V", Some("Bad type"), &|code| _ = code.emit(Lconst(0)).emit(Iconst(0)).emit(splitter));
    }
    for (kind, value, local) in [(Int, Iconst(0), 1), (Int, Iconst(0), 2), (Long, Lconst(0), 0), (Long, Lconst(0), 2)] {
        check("test", "(IJ)V", Some("Bad local variable type"), &|code| {
            code.emit(value).emit(Store(kind, local)).emit(Load(Long, 1));
        });
    }
}

#[test]
fn the_limits_hold() {
    check("test", "()V", Some("underflow"), &|code| _ = code.emit(Pop));
    check("test", "()V", Some("overflow"), &|code| (0..9).for_each(|_| _ = code.emit(AconstNull)));
    check("test", "()V", Some("Illegal local"), &|code| _ = code.emit(Lconst(0)).emit(Store(Long, 7)));
    check("test", "([I)V", Some("expected [J, found [I"), &|code| {
        code.emit(Load(Reference, 0)).emit(Iconst(0)).emit(ArrayLoad(ArrayKind::Long));
    });
    for release in [5, 17] {
        assert_refused(verdict(&class_with(release, "test", "()V", &|code| _ = code.emit(Nop))), "end");
        let mut class = class_with(release, "test", "()V", &|code| _ = code.emit(Nop));
        // The `goto` leads to its own operand.
        let code = CodeBuf { bytes: vec![0xa7, 0, 1], ..CodeBuf::default() };
        class.methods[0].set_code(&mut class.pool, &code).unwrap();
        assert_refused(verdict(&class), "target");
    }
}

#[test]
fn objects_are_constructed_once_before_use() {
    let construct =
        |code: &mut classfile::build::CodeBuilder<'_>, class| _ = code.invoke_special(class, "<init>", "()V");
    check("test", "()V", Some("found uninitialized(0)"), &|code| {
        _ = code.with_class(New, "lib/Cat").get_field("lib/Cat", "age", "I")
    });
    check("test", "()V", Some("wrong <init>"), &|code| construct(code.with_class(New, "lib/Cat"), "lib/Animal"));
    check("test", "()V", Some("expected an uninitialized object"), &|code| {
        construct(code.with_class(New, "lib/Cat").emit(Dup), "lib/Cat");
        construct(code, "lib/Cat");
    });
    check("<init>", "()V", Some("must call super()"), &|_| {});
    check("<init>", "()V", Some("Bad <init>"), &|code| construct(code.emit(Load(Reference, 0)), "java/lang/Object"));
    for (field, complaint) in [("own", None), ("age", Some("found uninitializedThis"))] {
        check("<init>", "()V", complaint, &|code| {
            code.emit(Load(Reference, 0)).emit(Iconst(1)).put_field("Test", field, "I");
            construct(code.emit(Load(Reference, 0)), "lib/Animal");
        });
    }
}

#[test]
fn protected_members_need_a_receiver_of_this_class() {
    let bad = Some("Bad access to protected data");
    for (receiver, complaint) in [("LTest;", None), ("Llib/Cat;", bad), ("Llib/Animal;", bad)] {
        check("test", &format!("({receiver})V"), complaint, &|code| {
            code.emit(Load(Reference, 0)).get_field("lib/Animal", "age", "I");
        });
    }
    for (receiver, complaint) in [("[I", None), ("Ljava/lang/Object;", bad)] {
        check("test", &format!("({receiver})V"), complaint, &|code| {
            code.emit(Load(Reference, 0)).invoke_virtual("java/lang/Object", "clone", "()Ljava/lang/Object;");
        });
    }
    check("test", "()V", bad, &|code| {
        _ = code.with_class(New, "lib/Animal").emit(Iconst(0)).invoke_special("lib/Animal", "<init>", "(Z)V")
    });
}

#[test]
fn only_version_50_falls_back_to_inference() {
    let frameless = |release| {
        verdict(&class_with(release, "test", "(I)V", &|code| {
            let top = code.here();
            code.emit(Load(Int, 0)).jump(Jump::If(Condition::Eq), top).emit(Return(None));
        }))
    };
    assert_eq!((frameless(5), frameless(6)), (Ok(()), Ok(())));
    assert_refused(frameless(7), "Expecting a stackmap frame at branch target 0");
}

#[test]
fn a_class_is_loaded_only_if_the_verdict_depends_on_it() {
    let class = class_with(17, "test", "(Llost/Thing;)V", &|code| {
        for to in ["Llost/Thing;", "Ljava/lang/Object;", "Llib/Pet;"] {
            code.emit(Load(Reference, 0)).put_static("lost/Holder", "field", to);
        }
        code.emit(AconstNull).put_static("lost/Holder", "field", "Llost/Other;").emit(Return(None));
    });
    let asked = RefCell::new(Vec::new());
    let mut classes = Classes::new(|name| {
        asked.borrow_mut().push(String::from_utf8(name.to_vec()).unwrap());
        library_class(name).map(Into::into)
    });
    verify(&ClassFile::parse(&class.to_bytes().unwrap()).unwrap(), &mut classes).unwrap();
    assert_eq!(*asked.borrow(), ["lib/Animal", "java/lang/Object", "Test", "lib/Pet"]);
}

#[test]
fn a_missing_class_hides_no_fault() {
    let class = class_with(17, "test", "(Llost/Thing;)V", &|code| {
        code.emit(Load(Reference, 0)).put_static("Test", "field", "Llib/Cat;").emit(Pop);
    });
    assert_eq!(*verdict(&class).unwrap_err().kind(), ErrorKind::Missing("lost/Thing".into()));
    let bytes = class.to_bytes().unwrap();
    assert_refused(verify_available(&ClassFile::parse(&bytes).unwrap(), &mut library()).map(drop), "underflow");
}

#[test]
fn a_circular_hierarchy_is_missing() {
    let class = class_with(17, "test", "(Llib/Cat;)V", &|code| _ = code.emit(Load(Reference, 0)).emit(AThrow));
    let mut classes = Classes::new(|name| {
        let circular = classfile::build::ClassBuf::new(class.version, class.flags, name, "lib/Animal");
        Some(circular.to_bytes().unwrap().into())
    });
    assert_refused(
        verify(&ClassFile::parse(&class.to_bytes().unwrap()).unwrap(), &mut classes),
        "cannot find lib/Animal",
    );
}

#[test]
fn a_class_that_type_checking_missed_counts_after_the_fall_back() {
    let class = class_with(6, "test", "([I)V", &|code| {
        code.emit(Load(Reference, 0)).put_static("Test", "field", "Llib/Pet;").emit(Return(None));
    });
    let bytes = class.to_bytes().unwrap();
    let mut classes = Classes::new(|name| library_class(name).filter(|_| name != b"lib/Pet").map(Into::into));
    assert_refused(verify(&ClassFile::parse(&bytes).unwrap(), &mut classes), "cannot find lib/Pet");
    assert_eq!(verify_available(&ClassFile::parse(&bytes).unwrap(), &mut classes).unwrap(), ["lib/Pet"]);
}
