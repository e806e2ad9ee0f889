//! Times calls between Rust and Java, on rjvm and through the `jni` crate on HotSpot:
//! `cargo run --release -p rjvm-embed --example call_cost`.
//!
//! A process can have one VM, so HotSpot runs in a child.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use jni::objects::JValue;
use jni::signature::{Primitive, ReturnType};
use jni::sys::{JNIEnv, jclass};
use jni::{InitArgsBuilder, JavaVM, NativeMethod};
use rjvm_embed::{Builder, Jdk};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const CALLS: i32 = 500_000;

/// The nanoseconds for one call, in the best of several rounds. A round counts its calls.
fn time(mut round: impl FnMut() -> Result<i32>) -> Result<f64> {
    (0..20).try_fold(f64::MAX, |best, _| {
        let started = Instant::now();
        assert_eq!(round()?, CALLS);
        Ok(best.min(started.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)))
    })
}

fn on_rjvm(classes: &Path) -> Result<[f64; 2]> {
    let class = Builder::new().class_path([classes]).start()?.class("Calls")?;
    class.register("addInRust", "(II)I", |a: i32, b: i32| a + b)?;
    let add = class.method("add", "(II)I")?;
    let into_java = time(|| (0..CALLS).try_fold(0, |sum, _| Ok(add.call((sum, 1))?)))?;
    Ok([into_java, time(|| Ok(class.call("callRust", (CALLS,))?))?])
}

/// This takes the fastest ways that the `jni` crate has: an unchecked call with a cached id, and a bare function.
fn on_hotspot(classes: &str) -> Result<[f64; 2]> {
    extern "system" fn add_in_rust(_: *mut JNIEnv, _: jclass, a: i32, b: i32) -> i32 {
        a + b
    }
    let vm = JavaVM::new(InitArgsBuilder::new().option(format!("-Djava.class.path={classes}")).build()?)?;
    let mut java = vm.attach_current_thread_permanently()?;
    let class = java.find_class("Calls")?;
    let native = NativeMethod { name: "addInRust".into(), sig: "(II)I".into(), fn_ptr: add_in_rust as *mut _ };
    java.register_native_methods(&class, &[native])?;
    let add = java.get_static_method_id(&class, "add", "(II)I")?;
    let into_java = time(|| {
        (0..CALLS).try_fold(0, |sum, _| {
            let (arguments, int) =
                ([sum, 1].map(|value| JValue::Int(value).as_jni()), ReturnType::Primitive(Primitive::Int));
            // SAFETY: `add` is a static method of this class, which takes two `int`s and returns one.
            Ok(unsafe { java.call_static_method_unchecked(&class, add, int, &arguments) }?.i()?)
        })
    })?;
    Ok([into_java, time(|| Ok(java.call_static_method(&class, "callRust", "(I)I", &[CALLS.into()])?.i()?))?])
}

fn main() -> Result<()> {
    if let Some(classes) = env::args().nth(1) {
        on_hotspot(&classes)?.iter().for_each(|nanoseconds| println!("{nanoseconds}"));
        return Ok(());
    }
    let (jdk, program) = (Jdk::find()?, env::current_exe()?);
    let classes = program.with_extension("classes");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/call_cost/Calls.java");
    assert!(Command::new(jdk.home().join("bin/javac")).arg("-d").arg(&classes).arg(source).status()?.success());
    let peer = Command::new(program).arg(&classes).env("JAVA_HOME", jdk.home()).output()?;
    assert!(peer.status.success(), "{}", String::from_utf8_lossy(&peer.stderr));
    let rows = ["Rust to Java", "Java to Rust"].into_iter().zip(on_rjvm(&classes)?);
    for ((name, ours), theirs) in rows.zip(str::from_utf8(&peer.stdout)?.lines()) {
        let theirs: f64 = theirs.parse()?;
        println!("{name}: rjvm {ours:.1} ns, jni on HotSpot {theirs:.1} ns, ratio {:.2}", ours / theirs);
    }
    Ok(())
}
