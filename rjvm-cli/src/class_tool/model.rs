//! Describes a class as a tree of JSON values, which is printed as it is or as text.
//!
//! A class that parses can always be described: a part that is malformed is replaced by its error.

use bitflags::Flags;
use classfile::signature::{ClassSignature, MethodSignature, TypeSignature};
use classfile::{
    Attributes, ClassFile, ClassFlags, Constant, ConstantPool, CpIndex, FieldType, Member, Result, mutf8::to_str_lossy,
};
use serde_json::{Value, json};

use crate::attributes::{self, Owner};

/// The result of a look-up, or its error between angle brackets.
pub fn or_error(text: Result<String>) -> String {
    text.unwrap_or_else(|error| format!("<{error}>"))
}

pub fn lossy(bytes: &[u8]) -> String {
    to_str_lossy(bytes).into_owned()
}

/// The names of the flags that are set, and a number for any that have none.
pub fn flag_names<F: Flags<Bits = u16>>(flags: &F) -> Vec<String> {
    let unknown = flags.bits() & !F::all().bits();
    let names = flags.iter_names().map(|(name, _)| format!("ACC_{name}"));
    names.chain((unknown != 0).then(|| format!("{unknown:#06x}"))).collect()
}

/// The value of a constant, with the constants that it refers to looked up.
pub fn resolve(pool: &ConstantPool<'_>, index: CpIndex) -> String {
    use Constant::*;
    let member =
        |index| pool.member_ref(index).map(|it| lossy(&[it.class, b".", it.name, b":", it.descriptor].concat()));
    or_error(pool.get(index).and_then(|constant| {
        Ok(match constant {
            Utf8(text) => lossy(text),
            Integer(value) => value.to_string(),
            Float(value) => format!("{value:?}f"),
            Long(value) => format!("{value}l"),
            Double(value) => format!("{value:?}d"),
            Class(text) | String(text) | MethodType(text) | Module(text) | Package(text) => lossy(pool.utf8(text)?),
            Fieldref { .. } | Methodref { .. } | InterfaceMethodref { .. } => member(index)?,
            NameAndType { name, descriptor } => lossy(&[pool.utf8(name)?, b":", pool.utf8(descriptor)?].concat()),
            MethodHandle { kind, reference } => format!("{kind:?} {}", member(reference)?),
            Dynamic { .. } | InvokeDynamic { .. } => {
                let site = pool.dynamic(index)?;
                format!("#{}:{}:{}", site.bootstrap, lossy(site.name), lossy(site.descriptor))
            }
        })
    }))
}

/// The numbers in a constant that refers to others, as `javap` joins them.
fn references(constant: Constant<'_>) -> Option<String> {
    use Constant::*;
    Some(match constant {
        Utf8(_) | Integer(_) | Float(_) | Long(_) | Double(_) => return None,
        Class(text) | String(text) | MethodType(text) | Module(text) | Package(text) => text.to_string(),
        Fieldref { class, name_and_type }
        | Methodref { class, name_and_type }
        | InterfaceMethodref { class, name_and_type } => format!("{class}.{name_and_type}"),
        NameAndType { name, descriptor } => format!("{name}:{descriptor}"),
        MethodHandle { kind, reference } => format!("{}:{reference}", kind as u8),
        Dynamic { bootstrap, name_and_type } | InvokeDynamic { bootstrap, name_and_type } => {
            format!("#{bootstrap}:{name_and_type}")
        }
    })
}

/// `items` between `before` and `after`, or nothing if there are none.
fn list<T: ToString>(before: &str, items: impl IntoIterator<Item = T>, after: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { String::new() } else { format!("{before}{}{after}", items.join(", ")) }
}

/// The flags that Java source has words for, each followed by a space.
fn modifiers<F: Flags<Bits = u16>>(flags: &F) -> String {
    const WORDS: [&str; 10] = [
        "PUBLIC",
        "PRIVATE",
        "PROTECTED",
        "STATIC",
        "FINAL",
        "SYNCHRONIZED",
        "VOLATILE",
        "TRANSIENT",
        "NATIVE",
        "ABSTRACT",
    ];
    flags.iter_names().filter(|(name, _)| WORDS.contains(name)).map(|(name, _)| name.to_lowercase() + " ").collect()
}

fn source_name(pool: &ConstantPool<'_>, class: CpIndex) -> String {
    resolve(pool, class).replace('/', ".")
}

fn signature<'a>(attributes: Attributes<'a>, pool: &ConstantPool<'a>) -> &'a [u8] {
    attributes.signature(pool).ok().flatten().unwrap_or_default()
}

fn class_declaration(class: &ClassFile<'_>) -> String {
    let (pool, mut flags) = (class.pool(), class.flags());
    let (parameters, superclass, interfaces) = match ClassSignature::parse(signature(class.attributes(), pool)) {
        Ok(it) => (list("<", it.type_parameters, ">"), Some(it.superclass.to_string()), list(" ", it.interfaces, "")),
        Err(_) => {
            let interfaces = list(" ", class.interfaces().map(|index| source_name(pool, index)), "");
            (String::new(), class.super_class().map(|index| source_name(pool, index)), interfaces)
        }
    };
    let is_interface = flags.contains(ClassFlags::INTERFACE);
    flags.set(ClassFlags::ABSTRACT, flags.contains(ClassFlags::ABSTRACT) && !is_interface);
    let (word, inherits) = if is_interface { ("interface", " extends") } else { ("class", " implements") };
    let (word, inherits) = (
        if flags.contains(ClassFlags::MODULE) { "module" } else { word },
        if interfaces.is_empty() { "" } else { inherits },
    );
    let superclass = list(" extends ", superclass.filter(|name| name != "java.lang.Object"), "");
    let name = source_name(pool, class.this_class());
    format!("{}{word} {name}{parameters}{superclass}{inherits}{interfaces}", modifiers(&flags))
}

fn field_declaration<'a>(field: &classfile::Field<'a>, pool: &ConstantPool<'a>) -> Result<String> {
    let ty = match TypeSignature::parse(signature(field.attributes, pool)) {
        Ok(generic) => generic.to_string(),
        Err(_) => FieldType::parse(field.descriptor(pool)?)?.to_string(),
    };
    Ok(format!("{}{ty} {}", modifiers(&field.flags), lossy(field.name(pool)?)))
}

fn method_declaration<'a>(method: &classfile::Method<'a>, class: &ClassFile<'a>) -> Result<String> {
    let pool = class.pool();
    // A descriptor is a signature too.
    let MethodSignature { type_parameters, parameters, result, throws } =
        match MethodSignature::parse(signature(method.attributes, pool)) {
            Ok(generic) => generic,
            Err(_) => MethodSignature::parse(method.descriptor(pool)?)?,
        };
    let head = match method.name(pool)? {
        b"<clinit>" => return Ok("static {}".into()),
        b"<init>" => source_name(pool, class.this_class()),
        name => format!("{} {}", result.map_or("void".into(), |ty| ty.to_string()), lossy(name)),
    };
    let declared = method.attributes.exceptions(pool)?.map(|index| source_name(pool, index));
    let throws = if throws.is_empty() { list(" throws ", declared, "") } else { list(" throws ", throws, "") };
    let (modifiers, generics) = (modifiers(&method.flags), list("<", type_parameters, "> "));
    Ok(format!("{modifiers}{generics}{head}({}){throws}", list("", parameters, "")))
}

fn member<F: Flags<Bits = u16>>(
    member: &Member<'_, F>,
    declaration: Result<String>,
    pool: &ConstantPool<'_>,
    owner: Owner,
) -> Value {
    let mut value = json!({
        "name": resolve(pool, member.name_index),
        "descriptor": resolve(pool, member.descriptor_index),
        "declaration": or_error(declaration),
        "access_flags": member.flags.bits(),
        "flags": flag_names(&member.flags),
    });
    value["attributes"] = attributes::all(member.attributes, pool, owner);
    value
}

pub fn class(file: &str, class: &ClassFile<'_>) -> Value {
    let pool = class.pool();
    let mut value = json!({
        "file": file,
        "size": class.bytes().len(),
        "name": resolve(pool, class.this_class()),
        "declaration": class_declaration(class),
        "minor_version": class.version().minor,
        "major_version": class.version().major,
        "access_flags": class.flags().bits(),
        "flags": flag_names(&class.flags()),
        "superclass": class.super_class().map(|index| resolve(pool, index)),
        "interfaces": class.interfaces().map(|index| resolve(pool, index)).collect::<Vec<_>>(),
    });
    let constant = |(index, tag): (CpIndex, _)| {
        let references = pool.get(index).ok().and_then(references);
        json!({ "index": index.0, "tag": format!("{tag:?}"), "references": references, "value": resolve(pool, index) })
    };
    // `json!` would copy these trees.
    value["constants"] = pool.tags().map(constant).collect();
    value["fields"] = class.fields().map(|it| member(&it, field_declaration(&it, pool), pool, Owner::Other)).collect();
    value["methods"] =
        class.methods().map(|it| member(&it, method_declaration(&it, class), pool, Owner::Method)).collect();
    value["attributes"] = attributes::all(class.attributes(), pool, Owner::Class);
    value
}
