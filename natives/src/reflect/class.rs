//! The natives of `java.lang.Class`.

use classfile::AttributeKind::{RuntimeVisibleAnnotations, RuntimeVisibleTypeAnnotations};
use classfile::{Attributes, Version};
use runtime::prelude::*;

use super::{attribute_bytes, class_argument, class_array, members, nesting, signature};
use crate::fields::{instance, load, store};
use crate::system::required;

/// A native whose receiver is given as the class that it stands for.
macro_rules! on_class {
    (|$m:ident, $class:ident $(, $args:ident)?| $body:expr) => {
        |$m, args| {
            let $class = $m.get(args.this()).as_class();
            $(let $args = args;)?
            let result: Result<_> = $body;
            result.map(Value::from)
        }
    };
}

/// The queries that cannot fail, such as `isArray`, are intrinsics and never come here.
pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "registerNatives" => |_, _| Ok(Value::Void),
        "getPrimitiveClass" => primitive_class,
        "isAssignableFrom" => on_class!(|m, class, args| class_argument(m, args, 1).map(|it| it.is_subtype_of(class))),
        "initClassName" => on_class!(|m, class| class_name(m, class)),
        "getInterfaces0" => on_class!(|m, class| class_array(m, class.interfaces())),
        "getClassAccessFlagsRaw0" => {
            on_class!(|m, class| Ok(if class.is_array() { 0 } else { i32::from(class.flags().bits()) }))
        }
        "getClassFileVersion0" => on_class!(|m, class| {
            let version = class.element().file().map_or(Version::java(vm().jdk.release as u8), |file| file.version());
            Ok(i32::from(version.minor) << 16 | i32::from(version.major))
        }),
        "isRecord0" => on_class!(|m, class| Ok(class.is_record())),

        "getProtectionDomain0" => on_class!(|m, class| Ok(protection_domain(m, class))),
        "getSigners" => |m, args| {
            m.field(args.this(), vm().known.class_signers)
                .map(|signers| m.clone_object(signers))
                .transpose()
                .map(Value::from)
        },
        "setSigners" => on_class!(|m, class, args| {
            m.set_field(args.this(), vm().known.class_signers, class.file().and(args.object(1)));
            Ok(())
        }),

        "getGenericSignature0" => on_class!(|m, class| signature(m, class, attributes(class))),
        "getRawAnnotations" => {
            on_class!(|m, class| attribute_bytes(m, class, attributes(class), RuntimeVisibleAnnotations))
        }
        "getRawTypeAnnotations" => {
            on_class!(|m, class| attribute_bytes(m, class, attributes(class), RuntimeVisibleTypeAnnotations))
        }
        "getConstantPool" => on_class!(|m, class, args| match class.file() {
            Some(_) => Ok(Some(instance!(m, "jdk/internal/reflect/ConstantPool", { "constantPoolOop": args.this() }))),
            None => Ok(None),
        }),

        "getDeclaredFields0" => on_class!(|m, class, args| members::declared_fields(m, class, args.boolean(1))),
        "getDeclaredMethods0" => on_class!(|m, class, args| members::declared_methods(m, class, args.boolean(1))),
        "getDeclaredConstructors0" => {
            on_class!(|m, class, args| members::declared_constructors(m, class, args.boolean(1)))
        }
        "getRecordComponents0" => on_class!(|m, class| members::record_components(m, class)),

        "getDeclaredClasses0" => on_class!(|m, class| nesting::member_classes(m, class)),
        "getDeclaringClass0" => on_class!(|m, class| nesting::declaring_class(m, class)),
        "getSimpleBinaryName0" => on_class!(|m, class| nesting::simple_name(m, class)),
        "getEnclosingMethod0" => on_class!(|m, class| nesting::enclosing_method(m, class)),
        "getNestHost0" => on_class!(|m, class| m.nest_host(class).and_then(|host| m.mirror(host))),
        "getNestMembers0" => on_class!(|m, class| nesting::nest_members(m, class)),
        "getPermittedSubclasses0" => on_class!(|m, class| nesting::permitted_subclasses(m, class)),
        _ => return None,
    })
}

fn attributes(class: ClassRef) -> Attributes<'static> {
    class.file().map(|file| file.attributes()).unwrap_or_default()
}

/// `Class.getName`.
pub(crate) fn class_name(m: &mut Mutator, class: ClassRef) -> Result<Handle> {
    let mirror = m.mirror(class)?;
    if let Some(name) = load!(m, mirror, "java/lang/Class", "name") {
        return Ok(name);
    }
    let name = m.intern_modified_utf8(&class.external_name_bytes())?;
    store!(m, mirror, "java/lang/Class", { "name": name });
    Ok(name)
}

/// The `ProtectionDomain` of a class. Arrays and primitive types have none.
pub(crate) fn protection_domain(m: &Mutator, class: ClassRef) -> Option<Handle> {
    m.read_root(class.mirror())?.object(vm().known.class_protection_domain).map(|domain| m.root(domain))
}

fn primitive_class(m: &mut Mutator, args: Args) -> Result<Value> {
    let name = required(m, args, 0).map(|name| m.get(name).to_rust_string())?;
    match Kind::ALL.into_iter().find(|&kind| kind != Kind::Reference && kind.name() == name) {
        Some(kind) => m.mirror(vm().area.primitive(kind)).map(Value::from),
        None => Err(m.throw_new("java/lang/ClassNotFoundException", name)),
    }
}
