//! `rjvm-class`, and the class-file libraries on the classes of a real JDK.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;

use classfile::build::{ClassBuf, CodeBuilder, Jump};
use classfile::bytecode::{Instruction::*, Kind};
use classfile::signature::{ClassSignature, MethodSignature, TypeSignature};
use classfile::{ClassFile, ClassFlags, MethodFlags, Version};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Run, run};

const TOOL: &str = env!("CARGO_BIN_EXE_rjvm-class");

fn class(release: u8, name: &str, descriptor: &str, body: impl FnOnce(&mut CodeBuilder<'_>)) -> Vec<u8> {
    let mut class = ClassBuf::new(Version::java(release), ClassFlags::SUPER, name, "java/lang/Object");
    class.define_method(MethodFlags::STATIC, "convert", descriptor, |code| body(code.limits(1, 1))).unwrap();
    class.to_bytes().unwrap()
}

/// A class whose one method returns its argument.
fn converter(name: &str, descriptor: &str) -> Vec<u8> {
    class(17, name, descriptor, |code| _ = code.emit(Load(Kind::Reference, 0)).emit(Return(Some(Kind::Reference))))
}

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

#[track_caller]
fn assert_says(run: &Run, status: i32, phrases: &[&str]) {
    let output = format!("{}{}", run.stdout, run.stderr);
    assert!(run.status == Some(status) && phrases.iter().all(|phrase| output.contains(phrase)), "{output}");
}

#[test]
fn failures_and_missing_types_are_reported_apart() {
    let folder = folder(&[
        ("Good.class", &converter("Good", "(Ljava/lang/Long;)Ljava/lang/Number;")),
        ("Bad.class", &converter("Bad", "(Ljava/lang/Long;)Ljava/lang/String;")),
        ("Needy.class", &converter("Needy", "(Llib/Error;)Ljava/lang/Throwable;")),
        ("Cut.class", b"\xca\xfe\xba\xbe\0\0"),
    ]);
    let phrases = [
        "@1 (areturn): Bad return type: expected java/lang/String, found java/lang/Long",
        "Cut.class: byte 0x4: truncated",
        "lib/Error, needed by ./Needy.class",
        "4 classes: 1 verified, 2 failed, 1 undecided",
    ];
    assert_says(&run(TOOL, &folder, &["verify", "."]), 1, &phrases);
    assert_says(&run(TOOL, &folder, &["verify", "Needy.class"]), 0, &["1 undecided"]);

    let mut jar = zip::ZipWriter::new(File::create(folder.path().join("lib.jar")).unwrap());
    jar.start_file("lib/Error.class", zip::write::SimpleFileOptions::default()).unwrap();
    let error = ClassBuf::new(Version::java(17), ClassFlags::SUPER, "lib/Error", "java/lang/Exception");
    jar.write_all(&error.to_bytes().unwrap()).unwrap();
    jar.finish().unwrap();
    assert_says(&run(TOOL, &folder, &["verify", "-cp", "*", "Needy.class"]), 0, &["1 class: 1 verified"]);
    assert_says(&run(TOOL, &folder, &["verify", "Needy.class", "lib.jar"]), 0, &["2 classes: 2 verified"]);
    let json: Value = serde_json::from_str(&run(TOOL, &folder, &["dump", "--json", "lib.jar"]).stdout).unwrap();
    assert_eq!(json[0]["superclass"], "java/lang/Exception");
}

#[test]
fn a_dump_shows_the_code_and_escapes_text() {
    let bytes = class(17, "p/Say", "([I)V", |code| _ = code.line(7).string("a\n\x1b[2J").emit(Return(None)));
    let folder = folder(&[("Say.class", &bytes)]);
    let phrases = ["class p.Say\n", "static void convert(int[]);", "0: ldc", r"// String a\n\u{1b}[2J", "line 7: 0"];
    assert_says(&run(TOOL, &folder, &["dump", "Say.class"]), 0, &phrases);
    let json: Value = serde_json::from_str(&run(TOOL, &folder, &["dump", "--json", "Say.class"]).stdout).unwrap();
    assert_eq!(json["methods"][0]["attributes"][0]["value"]["instructions"][0]["constant"]["value"], "a\n\x1b[2J");
}

#[test]
fn wrong_commands_and_files_are_named() {
    let folder = folder(&[("empty.jar", b""), ("Notes.class", b"notes")]);
    assert_says(&run(TOOL, &folder, &["verify", "Gone.class"]), 2, &["cannot read Gone.class"]);
    assert_says(&run(TOOL, &folder, &["verify", "empty.jar"]), 2, &["cannot read empty.jar"]);
    assert_says(&run(TOOL, &folder, &["dump", "Notes.class"]), 1, &["Notes.class: byte 0x0: magic number"]);
    assert_says(&run(TOOL, &folder, &["dump", ".", "a.B"]), 2, &["has no class a.B"]);
    assert_says(&run(TOOL, &self::folder(&[]), &["verify", "."]), 2, &["found no class files"]);
    assert_says(&run(TOOL, &folder, &["list", "."]), 2, &["unknown command `list`"]);
    assert_says(&run(TOOL, &folder, &["verify", "--json", "."]), 2, &["--json"]);
}

#[test]
fn huge_frames_are_refused_under_a_cap_on_memory_and_time() {
    let bytes = class(5, "Huge", "()V", |code| {
        code.limits(1, u16::MAX).emit(Iconst(0)).emit(Store(Kind::Int, u16::MAX - 1));
        for _ in 0..20_000 {
            let next = code.label();
            code.jump(Jump::Always, next).bind(next);
        }
        code.emit(Return(None));
    });
    let capped = r#"ulimit -d 200000 && ulimit -t 10 && exec "$0" verify Huge.class"#;
    assert_says(&run("sh", &folder(&[("Huge.class", &bytes)]), &["-c", capped, TOOL]), 1, &["Too complex"]);
}

#[test]
fn the_jdk_verifies() {
    let modules = embed::Jdk::find().unwrap().home().join("lib/modules");
    assert_says(&run(TOOL, &folder(&[]), &["verify", modules.to_str().unwrap()]), 0, &["0 failed, 0 undecided"]);
}

#[test]
fn the_jdk_is_written_back_exactly_and_verifies_with_new_frames() {
    let image = loader::Image::open(&embed::Jdk::find().unwrap().home().join("lib/modules")).unwrap();
    let files: Vec<_> = image.classes().collect();
    let classes: Vec<_> = files.iter().map(|(_, bytes)| ClassFile::parse(bytes).unwrap()).collect();
    let by_name: HashMap<_, _> = classes.iter().map(|class| (class.name().unwrap(), class.bytes())).collect();
    let mut hierarchy = verifier::Classes::new(|name| by_name.get(name).map(|&bytes| bytes.into()));
    assert!(classes.len() > 5000);
    for class in &classes {
        let signature =
            |attributes: classfile::Attributes<'_>| attributes.signature(class.pool()).unwrap().map(<[u8]>::to_vec);
        assert!(signature(class.attributes()).is_none_or(|it| ClassSignature::parse(&it).is_ok()), "{class:?}");
        assert!(class.fields().filter_map(|it| signature(it.attributes)).all(|it| TypeSignature::parse(&it).is_ok()));
        assert!(
            class.methods().filter_map(|it| signature(it.attributes)).all(|it| MethodSignature::parse(&it).is_ok())
        );

        let mut copy = ClassBuf::from(class);
        assert!(copy.to_bytes().unwrap() == class.bytes(), "{class:?}");
        copy.rewrite_methods(|code, _, old| _ = code.emit(Nop).copy(old, |code, _, it| _ = code.emit(it))).unwrap();
        verifier::compute_frames(&mut copy, &mut hierarchy).unwrap();
        verifier::verify(&ClassFile::parse(&copy.to_bytes().unwrap()).unwrap(), &mut hierarchy).unwrap();
    }
}
