//! `System.exit` ends the VM, so this test has a process of its own.

use rjvm_embed::{Builder, Error};

#[test]
fn exit_comes_back_as_a_value() {
    let jvm = Builder::new().start().unwrap();
    let system = jvm.class("java.lang.System").unwrap();
    assert!(matches!(system.call::<()>("exit", (3,)), Err(Error::Exit(3))));
    assert!(matches!(system.call::<i64>("nanoTime", ()), Err(Error::Exit(3))));
}
