//! Calls into one VM, which all the tests share. They need a JDK.

mod natives;

use std::sync::LazyLock;

use rjvm_embed::{Builder, Class, Error, Jvm, Object};

static JVM: LazyLock<Jvm> =
    LazyLock::new(|| Builder::new().option("-Xmx64m").property("mood", "glad").start().unwrap());

fn class(name: &str) -> Class {
    JVM.class(name).unwrap()
}

#[test]
fn overloads_are_chosen_by_rust_types() {
    let string = class("java.lang.String");
    assert_eq!(string.call::<String>("valueOf", (true,)).unwrap(), "true");
    assert_eq!(string.call::<String>("valueOf", (0xe9_u16,)).unwrap(), "é");
    assert_eq!(string.call::<String>("valueOf", (1_i64 << 40,)).unwrap(), "1099511627776");
    assert_eq!(class("java.lang.Math").call::<f64>("max", (1.5, -2.0)).unwrap(), 1.5);
    let builder = class("java.lang.StringBuilder").construct(()).unwrap();
    builder.call::<()>("append", ("a😀",)).unwrap();
    assert_eq!(builder.call::<i32>("length", ()).unwrap(), 3);
}

#[test]
fn null_bytes_and_boxes_convert() {
    let system = class("java.lang.System");
    assert_eq!(system.call::<Option<String>>("getProperty", ("mood",)).unwrap().as_deref(), Some("glad"));
    assert_eq!(system.call::<Option<String>>("getProperty", ("absent",)).unwrap(), None);
    let copy: Vec<u8> = class("java.util.Arrays").call("copyOf", (vec![1_u8, 255], 3)).unwrap();
    assert_eq!(copy, [1, 255, 0]);
    let list = class("java.util.ArrayList").construct(()).unwrap();
    list.call::<()>("add", (7_i64,)).unwrap();
    assert_eq!(list.call::<i64>("get", (0,)).unwrap(), 7);
}

#[test]
fn exceptions_are_values() {
    let Err(Error::Exception(exception)) = class("java.lang.Integer").call::<i32>("parseInt", ("x",)) else { panic!() };
    assert_eq!(exception.to_string(), "java.lang.NumberFormatException: For input string: \"x\"");
    assert!(exception.stack_trace.contains("java.lang.Integer.parseInt("));
    assert!(matches!(JVM.class("no.Such"), Err(Error::Exception(e)) if e.class == "java.lang.ClassNotFoundException"));
}

#[test]
fn wrong_types_are_refused() {
    let length = class("java.lang.String").method("length", "()I").unwrap();
    assert_eq!(length.call::<i32>(("four",)).unwrap(), 4);
    assert!(matches!(length.call::<i32>((vec![1_u8],)), Err(Error::Mismatch(_))));
    assert!(matches!(length.call::<i32>((None::<Object>,)), Err(Error::Mismatch(_))));
    assert!(matches!(length.call::<i32>(()), Err(Error::Mismatch(_))));
    assert!(matches!(length.call::<String>(("four",)), Err(Error::Mismatch(_))));
    assert!(matches!(class("java.lang.Math").call::<i32>("abs", ("text",)), Err(Error::Mismatch(_))));
    assert!(matches!(class("java.lang.Number").construct(()), Err(Error::Exception(_))));
}

#[test]
fn handles_cross_threads_and_collections() {
    let counter = class("java.util.concurrent.atomic.AtomicInteger").construct(()).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                class("java.lang.System").call::<()>("gc", ()).unwrap();
                counter.call::<i32>("addAndGet", (10,)).unwrap();
            });
        }
    });
    assert_eq!(counter.call::<i32>("get", ()).unwrap(), 40);
}

#[test]
fn a_second_vm_is_an_error() {
    LazyLock::force(&JVM);
    assert!(matches!(Builder::new().start(), Err(Error::SecondVm)));
}
