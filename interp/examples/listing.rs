//! Prints the register code of each method of a class file: `cargo run --example listing Some.class`.

use std::error::Error;

use classfile::{ClassFile, MethodFlags, mutf8};
use rjvm_interp::{Source, Style, translate};

fn main() -> Result<(), Box<dyn Error>> {
    let bytes = std::fs::read(std::env::args_os().nth(1).ok_or("usage: listing FILE.class")?)?;
    let class = ClassFile::parse(&bytes)?;
    let pool = class.pool();
    for method in class.methods() {
        let Some(code) = method.code(pool)? else { continue };
        let source = Source {
            code,
            pool,
            descriptor: method.descriptor(pool)?,
            is_static: method.flags.contains(MethodFlags::STATIC),
            is_synchronized: method.flags.contains(MethodFlags::SYNCHRONIZED),
            has_leaf: false,
        };
        println!("{}{}", mutf8::to_str_lossy(method.name(pool)?), mutf8::to_str_lossy(source.descriptor));
        println!("{}", translate(source, Style::Fast)?);
    }
    Ok(())
}
