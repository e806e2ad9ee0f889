//! Adding classes, and giving their native methods Rust bodies.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use rjvm_embed::{Class, Error, Jdk, Object};

use crate::{JVM, class};

/// Compiles a class of `tests/java` into a jar of its own, with the JDK's tools.
fn jar_of(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("embed jars/{name}"));
    std::fs::create_dir_all(&folder).unwrap();
    let tool = |tool: &str, arguments: &[&str]| {
        let mut command = Command::new(Jdk::find().unwrap().home().join("bin").join(tool));
        assert!(command.current_dir(&folder).args(arguments).status().unwrap().success());
    };
    tool("javac", &["-d", ".", &format!("{}/tests/java/{name}.java", env!("CARGO_MANIFEST_DIR"))]);
    tool("jar", &["cf", "classes.jar", &format!("{name}.class")]);
    folder.join("classes.jar")
}

static CALLBACKS: LazyLock<Class> = LazyLock::new(|| {
    JVM.add_jar_bytes(&std::fs::read(jar_of("Callbacks")).unwrap()).unwrap();
    class("Callbacks")
});

#[track_caller]
fn thrown<T>(result: Result<T, Error>) -> String {
    let Err(Error::Exception(exception)) = result else { panic!("no exception") };
    exception.to_string()
}

#[test]
fn jars_are_added_while_the_vm_runs() {
    assert_eq!(thrown(JVM.class("OnDisk")), "java.lang.ClassNotFoundException: OnDisk");
    JVM.add_jar(jar_of("OnDisk")).unwrap();
    assert_eq!(class("OnDisk").as_object().call::<String>("getName", ()).unwrap(), "OnDisk");
    assert!(thrown(JVM.add_jar("no-such.jar")).contains("no-such.jar"));
    assert!(thrown(JVM.add_jar_bytes(b"no jar")).starts_with("java.util.zip.ZipException"));
}

#[test]
fn arrays_convert() {
    assert_eq!(CALLBACKS.call::<i32>("sum", ([1, 2, 39],)).unwrap(), 42);
    let words: Vec<String> =
        class("java.util.regex.Pattern").call::<Object>("compile", (",",)).unwrap().call("split", ("a,é",)).unwrap();
    assert_eq!(words, ["a", "é"]);
    assert_eq!(class("java.lang.String").call::<String>("join", ("+", words)).unwrap(), "a+é");
}

#[test]
fn closures_keep_their_data_and_call_back() {
    let offset = 1_i64 << 40;
    CALLBACKS.register("add", "(IJ)J", move |a: i32, b: i64| i64::from(a) + b + offset).unwrap();
    assert_eq!(CALLBACKS.call::<i64>("add", (-1, 3_i64)).unwrap(), offset + 2);

    let greet = |this: Object, name: String| -> Result<String, Error> {
        class("java.lang.System").call::<()>("gc", ())?;
        Ok(format!("{name} and {}", this.call::<String>("toString", ())?))
    };
    CALLBACKS.register("greet", "(Ljava/lang/String;)Ljava/lang/String;", greet).unwrap();
    let object = CALLBACKS.construct(()).unwrap();
    assert_eq!(object.call::<String>("greet", ("Rust",)).unwrap(), "Rust and Java");
    assert!(thrown(object.call::<String>("greet", (None::<&str>,))).starts_with("java.lang.IllegalArgumentException"));
}

#[test]
fn a_later_closure_replaces_one_that_is_hot() {
    CALLBACKS.register("half", "(D)F", |value: f64| value as f32 / 2.0).unwrap();
    assert_eq!(CALLBACKS.call::<f64>("halves", (4_000_000,)).unwrap(), 3e6);
    CALLBACKS.register("half", "(D)F", |_: f64| 0.25_f32).unwrap();
    assert_eq!(CALLBACKS.call::<f64>("halves", (400,)).unwrap(), 100.0);
}

#[test]
fn failures_become_exceptions() {
    let parse = |text: String| class("java.lang.Integer").call::<i32>("parseInt", (text,));
    CALLBACKS.register("parse", "(Ljava/lang/String;)I", parse).unwrap();
    assert!(thrown(CALLBACKS.call::<i32>("parse", ("x",))).starts_with("java.lang.NumberFormatException"));

    CALLBACKS.register("fail", "(Z)V", |panics: bool| if panics { panic!("oh") } else { Err::<(), _>("no") }).unwrap();
    assert_eq!(thrown(CALLBACKS.call::<()>("fail", (false,))), "java.lang.RuntimeException: no");
    assert_eq!(thrown(CALLBACKS.call::<()>("fail", (true,))), "java.lang.Error: Rust code panicked: oh");
}

#[test]
fn a_closure_cannot_break_the_types() {
    let descriptor = "(Ljava/lang/Object;)Ljava/lang/Number;";
    assert!(matches!(CALLBACKS.register("wrong", descriptor, || 1), Err(Error::Mismatch(_))));
    assert!(matches!(CALLBACKS.register("sum", "([I)I", |_: Object| 1), Err(Error::Mismatch(_))));
    assert!(matches!(class("java.lang.System").register("nanoTime", "()J", || 0_i64), Err(Error::Mismatch(_))));
    CALLBACKS.register("wrong", descriptor, |any: Object| any).unwrap();
    assert_eq!(CALLBACKS.call::<i32>("wrong", (5,)).unwrap(), 5);
    assert!(thrown(CALLBACKS.call::<Object>("wrong", ("text",))).starts_with("java.lang.ClassCastException"));
}
