//! Calls the Java class library from Rust: `cargo run -p rjvm-embed --example call_java`.

use rjvm_embed::{Builder, Error, Object};

fn main() -> Result<(), Error> {
    let jvm = Builder::new().option("-Xmx64m").start()?;

    let two = jvm.class("java.math.BigInteger")?.construct(("2",))?;
    let power: Object = two.call("pow", (100,))?;
    println!("2^100 = {}", power.call::<String>("toString", ())?);

    // Handles can move to other threads.
    let bits = std::thread::spawn(move || power.call::<i32>("bitLength", ())).join().expect("no panic")?;
    println!("It has {bits} bits.");

    match jvm.class("java.lang.Integer")?.call::<i32>("parseInt", ("twelve",)) {
        Err(Error::Exception(exception)) => print!("{}", exception.stack_trace),
        other => println!("{other:?}"),
    }
    Ok(())
}
