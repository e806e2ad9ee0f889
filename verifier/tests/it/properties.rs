//! What must hold for any bytes at all. The fuzz target uses this file too.

use classfile::{ClassFile, ClassFlags, FieldFlags, FormatOptions, MethodFlags, Version, build::ClassBuf};
use rjvm_verifier::{Classes, compute_frames, verify, verify_available};

/// The file of a made-up class. Every name has one, apart from those that start with `lost/`.
pub fn library_class(name: &[u8]) -> Option<Vec<u8>> {
    let (flags, parent) = match name {
        b"java/lang/Object" | [b'l', b'o', b's', b't', b'/', ..] => return None,
        b"lib/Cat" | b"lib/Dog" => (ClassFlags::SUPER, "lib/Animal"),
        b"lib/Pet" | b"java/io/Serializable" | b"java/util/List" | b"java/lang/Runnable" => {
            (ClassFlags::INTERFACE, "java/lang/Object")
        }
        _ if name.ends_with(b"Exception") => (ClassFlags::SUPER, "java/lang/Throwable"),
        _ => (ClassFlags::SUPER, "java/lang/Object"),
    };
    let mut class = ClassBuf::new(Version::java(17), flags, name, parent);
    class.add_field(FieldFlags::PROTECTED, "age", "I");
    class.add_method(MethodFlags::PROTECTED, "<init>", "(Z)V");
    class.to_bytes().ok()
}

pub fn library() -> Classes<'static> {
    Classes::new(|name| library_class(name).map(Into::into))
}

/// Nothing panics, even without the format checks; going on past missing classes changes no verdict that had none;
/// and the type checker accepts the frames that inference has computed.
pub fn verify_anything(bytes: &[u8]) {
    let Ok(class) = ClassFile::parse(bytes) else { return };
    let verdict = verify(&class, &mut library());
    match verify_available(&class, &mut library()) {
        Ok(missing) => assert_eq!(verdict.is_ok(), missing.is_empty(), "{verdict:?} {missing:?}"),
        Err(error) => assert!(verdict.is_err(), "{error}"),
    }
    let mut class = ClassBuf::from(&class);
    class.version = class.version.max(Version::java(7));
    let Ok(Ok(bytes)) = compute_frames(&mut class, &mut library()).map(|()| class.to_bytes()) else { return };
    // An illegal name, such as a class called `[I`, can mean another type in a frame.
    let class = ClassFile::parse(&bytes).unwrap();
    if let Err(error) = verify(&class, &mut library())
        && class.check_format(&FormatOptions::default()).is_ok()
    {
        let message = error.kind().to_string();
        let is_about_frames =
            ["Inconsistent stackmap", "Expecting a stack", "StackMapTable", "Operand stack", "Control flow"];
        // No frame can describe a handler around the call of `super()`.
        let is_excused = message.ends_with("lacks uninitializedThis");
        assert!(is_excused || !is_about_frames.iter().any(|start| message.starts_with(start)), "{error}");
    }
}
