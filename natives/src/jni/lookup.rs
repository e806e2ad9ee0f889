//! Finding a native method's C function by its name (JNI specification, "Resolving Native Method Names").

use std::ffi::{CString, c_void};
use std::fmt::Write;

use runtime::prelude::*;

use crate::libjvm::Library;

/// Looks in `libjava` for a boot class, and then in the libraries of the class's loader.
pub(crate) fn find_function(m: &mut Mutator, method: MethodRef, libjava: &Library) -> Result<*const c_void> {
    let mut name = String::from("Java_");
    mangle(&mut name, method.class().name().as_bytes());
    name.push('_');
    mangle(&mut name, method.name().as_bytes());
    let short = name.len();
    let descriptor = method.descriptor().as_bytes();
    name.push_str("__");
    mangle(&mut name, &descriptor[1..descriptor.iter().rposition(|&byte| byte == b')').unwrap_or(1)]);
    let names = [&name[..short], &name];

    if method.class().loader().is_boot()
        && let Some(function) = names.iter().find_map(|&name| libjava.find(&CString::new(name).ok()?))
    {
        return Ok(function);
    }
    for name in names {
        let address = m.scope(|m| ask_loader(m, method, name))?;
        if address != 0 {
            return Ok(address as *const c_void);
        }
    }
    Err(m.throw_new("java/lang/UnsatisfiedLinkError", format_args!("'{method}'")))
}

fn ask_loader(m: &mut Mutator, method: MethodRef, name: &str) -> Result<i64> {
    let class_loader = known_class!(m, "java/lang/ClassLoader")?;
    let loader = m.root_raw(ObjRef::bits(method.class().loader().object().get()));
    let name = m.new_string(name)?;
    // Newer libraries also check that the class's module may use native code.
    const CHECKED: &str = "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
    let address = if let Some(find) = class_loader.find_method("findNative", CHECKED) {
        let class = m.mirror(method.class())?;
        let java_name = m.new_string_modified_utf8(method.name().as_bytes())?;
        m.call(find, &[loader.into(), class.into(), name.into(), java_name.into()])?
    } else {
        let find =
            known_method!(m, "java/lang/ClassLoader", "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J")?;
        m.call(find, &[loader.into(), name.into()])?
    };
    Ok(address.long())
}

/// Appends a name, given in modified UTF-8, in the form that C identifiers allow.
fn mangle(out: &mut String, name: &[u8]) {
    for unit in classfile::mutf8::units(name) {
        match u8::try_from(unit) {
            Ok(b'/') => out.push('_'),
            Ok(b'_') => out.push_str("_1"),
            Ok(b';') => out.push_str("_2"),
            Ok(b'[') => out.push_str("_3"),
            Ok(byte) if byte.is_ascii_alphanumeric() => out.push(byte.into()),
            _ => write!(out, "_0{unit:04x}").expect("writing to a string cannot fail"),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_what_c_does_not_allow() {
        let mut out = String::new();
        super::mangle(&mut out, "[Lp/Caf\u{e9}$a_b;".as_bytes());
        assert_eq!(out, "_3Lp_Caf_000e9_00024a_1b_2");
    }
}
