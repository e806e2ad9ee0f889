//! Defining and finding classes.

use std::path::Path;

use classfile::FieldType;
use loader::Hidden;
use runtime::Verify;
use runtime::prelude::*;

use crate::jni;
use crate::system::required;

/// The flags of `ClassLoader.defineClass0`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const VM_ANNOTATIONS: i32 = 8;

/// A constant pool cannot hold a longer name.
const LONGEST_NAME: usize = u16::MAX as usize;

/// `ClassLoader.defineClass1(loader, name, bytes, offset, length, domain, source)`.
pub(super) fn define_from_array(m: &mut Mutator, args: Args) -> Result<Value> {
    let bytes = array_part(m, args, 2)?;
    define_for_loader(m, args, &bytes)
}

/// `ClassLoader.defineClass2(loader, name, directBuffer, offset, length, domain, source)`.
pub(super) fn define_from_buffer(m: &mut Mutator, args: Args) -> Result<Value> {
    let address = known_field!(m, "java/nio/Buffer", "address")?;
    let buffer = required(m, args, 2)?;
    let start = (m.get(buffer).get::<u64>(address) as usize + args.int(3) as usize) as *const u8;
    // SAFETY: the library passes the position and the remainder of a direct buffer, which the argument keeps alive.
    let bytes = if args.int(4) == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, args.int(4) as usize) } };
    define_for_loader(m, args, bytes)
}

fn define_for_loader(m: &mut Mutator, args: Args, bytes: &[u8]) -> Result<Value> {
    let loader = m.loader_of(args.object(0));
    let source = args.object(6).filter(|_| vm().log.is_on("class,load")).map(|source| m.get(source).to_rust_string());
    let definition = Definition { protection_domain: args.object(5), class_data: None, source: source.as_deref() };
    let class = m.define_class(loader, bytes, options(m, loader, args.object(1), bytes), definition)?;
    m.mirror(class).map(Value::from)
}

/// `ClassLoader.defineClass0(loader, lookup, name, bytes, offset, length, domain, initialize, flags, classData)`.
pub(super) fn define_for_lookup(m: &mut Mutator, args: Args) -> Result<Value> {
    let lookup = required(m, args, 1).map(|mirror| m.get(mirror).as_class())?;
    let bytes = array_part(m, args, 3)?;
    let has = |flag| args.int(8) & flag != 0;
    let nest_host = has(NESTMATE).then(|| m.nest_host(lookup)).transpose()?;
    let options = DefineOptions {
        hidden: has(HIDDEN).then_some(Hidden { nest_host, strong: has(STRONG) }),
        vm_annotations: has(VM_ANNOTATIONS),
        ..options(m, lookup.loader(), args.object(2), &bytes)
    };
    let source = vm().log.is_on("class,load").then(|| lookup.external_name());
    let definition =
        Definition { protection_domain: args.object(6), class_data: args.object(9), source: source.as_deref() };
    let class = m.define_class(lookup.loader(), &bytes, options, definition)?;
    let mirror = m.mirror(class)?;
    if args.boolean(7) { m.initialize(class) } else { m.link(class) }?;
    Ok(mirror.into())
}

/// The JDK's own classes are not checked, whichever loader reads them from the image.
fn options(m: &Mutator, loader: LoaderRef, name: Option<Handle>, bytes: &[u8]) -> DefineOptions {
    let name = name.map(|name| m.class_name_of(loader, name));
    let is_of_jdk = loader.is_boot() || name.is_some_and(|name| vm().area.is_jdk_class(loader, name, bytes));
    DefineOptions { name, trusted: is_of_jdk && vm().options.verify != Verify::All, ..DefineOptions::default() }
}

/// A copy of the bytes that three arguments give as array, offset and length.
pub(crate) fn array_part(m: &mut Mutator, args: Args, index: usize) -> Result<Vec<u8>> {
    const ERROR: &str = "java/lang/ArrayIndexOutOfBoundsException";
    let array = required(m, args, index)?;
    let (start, length) = (i64::from(args.int(index + 1)), i64::from(args.int(index + 2)));
    if length < 0 {
        return Err(m.throw_bare(ERROR));
    }
    let (bytes, end) = (m.get(array).bytes(), start + length);
    let size = bytes.len();
    match usize::try_from(start).ok().and_then(|start| bytes.get(start..end as usize)) {
        Some(part) => Ok(part.to_vec()),
        None => Err(m.throw_new(ERROR, format_args!("Array region {start}..{end} out of bounds for length {size}"))),
    }
}

/// `Class.forName0(name, initialize, loader, caller)`.
pub(super) fn for_name(m: &mut Mutator, args: Args) -> Result<Value> {
    const NOT_FOUND: &str = "java/lang/ClassNotFoundException";
    let dotted = required(m, args, 0)?;
    if m.get(dotted).string_units().any(|unit| unit == u16::from(b'/')) {
        let name = m.get(dotted).to_rust_string();
        return Err(m.throw_new(NOT_FOUND, name));
    }
    let name = m.get(dotted).to_internal_name();
    let loader = m.loader_of(args.object(2));
    let class = if is_class_name(&name) { m.find_class(loader, loader.intern(&name))? } else { None };
    let class = class.ok_or_else(|| m.throw_new(NOT_FOUND, classfile::mutf8::to_str_lossy(&name)))?;
    let mirror = m.mirror(class)?;
    if args.boolean(1) {
        m.initialize(class)?;
    }
    Ok(mirror.into())
}

/// Whether a loader may be asked for this internal name.
fn is_class_name(name: &[u8]) -> bool {
    match name {
        _ if name.len() > LONGEST_NAME => false,
        [b'[', ..] => FieldType::parse(name).is_ok(),
        [] | [b'/', ..] => false,
        _ => !name.iter().any(|byte| b";[".contains(byte)) && !name.windows(2).any(|pair| pair == b"//"),
    }
}

/// `ClassLoader.findBootstrapClass(name)`.
pub(super) fn find_bootstrap(m: &mut Mutator, args: Args) -> Result<Value> {
    let area = vm().area;
    let name = args.object(0).map(|name| m.get(name).to_internal_name());
    let Some(name) = name.filter(|name| is_class_name(name) && area.may_find_boot_class(name)) else {
        return Ok(Value::NULL);
    };
    let class = m.find_class(area.boot_loader(), area.intern(&name))?;
    class.map(|class| m.mirror(class)).transpose().map(Value::from)
}

/// `loader.findLoadedClass0(name)`.
pub(super) fn find_loaded(m: &mut Mutator, args: Args) -> Result<Value> {
    let loader = m.loader_of(args.object(0));
    let name = args.object(1).and_then(|name| vm().area.existing_symbol(&m.get(name).to_internal_name()));
    name.and_then(|name| loader.find(name)).map(|class| m.mirror(class)).transpose().map(Value::from)
}

/// `NativeImageBuffer.getNativeMap(path)`: the library shares the VM's mapping of `lib/modules`.
pub(super) fn image_buffer(m: &mut Mutator, args: Args) -> Result<Value> {
    let path = required(m, args, 0).map(|path| m.get(path).to_rust_string())?;
    let image = vm().area.image();
    if image.path() != Path::new(&path) {
        return Ok(Value::NULL);
    }
    jni::new_direct_buffer(m, image.bytes().as_ptr().cast_mut().cast(), image.bytes().len() as i64).map(Value::from)
}

#[cfg(test)]
mod tests {
    use super::is_class_name;

    #[test]
    fn only_well_formed_names_reach_a_loader() {
        for name in ["A", "a/b/C$1", "a b-c", "[[I", "[La/B;"] {
            assert!(is_class_name(name.as_bytes()), "{name}");
        }
        for name in ["", "/A", "a//B", "La/B;", "A[]", "[", "[V", "[La/B", &"x".repeat(65_536)] {
            assert!(!is_class_name(name.as_bytes()), "{name}");
        }
    }
}
