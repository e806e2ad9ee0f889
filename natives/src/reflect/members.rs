//! `Field`, `Method`, `Constructor` and their parts. A member's `slot` is its index in its class.

use classfile::AttributeKind::{
    AnnotationDefault, RuntimeVisibleAnnotations, RuntimeVisibleParameterAnnotations, RuntimeVisibleTypeAnnotations,
};
use classfile::FieldFlags;
use runtime::prelude::*;

use super::{attribute_bytes, class_array, illegal_argument, signature, text};
use crate::fields::{instance, load};
use crate::system::array_of;

const FIELD: &str = "java/lang/reflect/Field";
pub(super) const METHOD: &str = "java/lang/reflect/Method";
pub(super) const CONSTRUCTOR: &str = "java/lang/reflect/Constructor";
const PARAMETER: &str = "java/lang/reflect/Parameter";
const COMPONENT: &str = "java/lang/reflect/RecordComponent";

pub(super) fn declared_fields(m: &mut Mutator, class: ClassRef, public_only: bool) -> Result<Handle> {
    m.link(class)?;
    let fields: Vec<_> =
        class.fields().iter().filter(|it| !public_only || it.flags().contains(FieldFlags::PUBLIC)).collect();
    let component = known_class!(m, FIELD)?;
    array_of(m, component, &fields, |m, &field| field_object(m, field))
}

pub(super) fn declared_methods(m: &mut Mutator, class: ClassRef, public_only: bool) -> Result<Handle> {
    let component = known_class!(m, METHOD)?;
    executables(m, class, component, public_only, |method| !method.name_bytes().starts_with(b"<"))
}

pub(super) fn declared_constructors(m: &mut Mutator, class: ClassRef, public_only: bool) -> Result<Handle> {
    let component = known_class!(m, CONSTRUCTOR)?;
    executables(m, class, component, public_only, Method::is_constructor)
}

fn executables(
    m: &mut Mutator,
    class: ClassRef,
    component: ClassRef,
    public_only: bool,
    wanted: fn(&Method) -> bool,
) -> Result<Handle> {
    m.link(class)?;
    let methods: Vec<_> = class.methods().iter().filter(|it| (!public_only || it.is_public()) && wanted(it)).collect();
    array_of(m, component, &methods, |m, &method| method_object(m, method))
}

fn type_mirror(m: &mut Mutator, class: ClassRef, descriptor: &[u8]) -> Result<Handle> {
    m.class_of_descriptor(class.loader(), descriptor).and_then(|class| m.mirror(class))
}

/// A new `Field`.
pub(crate) fn field_object(m: &mut Mutator, field: FieldRef) -> Result<Handle> {
    let (class, attributes) = (field.class(), field.info().map(|info| info.attributes).unwrap_or_default());
    Ok(instance!(m, FIELD, {
        "clazz": m.mirror(class)?,
        "slot": i32::from(field.index()),
        "name": m.intern_modified_utf8(field.name_bytes())?,
        "type": type_mirror(m, class, field.descriptor().as_bytes())?,
        "modifiers": i32::from((field.flags() & FieldFlags::all()).bits()),
        "trustedFinal": field.is_trusted_final(),
        "signature": signature(m, class, attributes)?,
        "annotations": attribute_bytes(m, class, attributes, RuntimeVisibleAnnotations)?,
    }))
}

/// A new `Method` or `Constructor`.
pub(crate) fn method_object(m: &mut Mutator, method: MethodRef) -> Result<Handle> {
    let (class, attributes) = (method.class(), method.info().attributes);
    let (parameters, result) = m.descriptor_classes(class.loader(), method.descriptor_bytes())?;
    let thrown = attributes.exceptions(class.pool().file().pool()).unwrap_or_default();
    let thrown = thrown.into_iter().map(|index| m.resolve_class(class, index.0)).collect::<Result<Vec<_>>>()?;
    macro_rules! executable {
        ($class:expr, { $($own:tt)* }) => {
            instance!(m, $class, {
                "clazz": m.mirror(class)?,
                "slot": i32::from(method.index()),
                "parameterTypes": class_array(m, &parameters)?,
                "exceptionTypes": class_array(m, &thrown)?,
                "modifiers": i32::from((method.flags() & classfile::MethodFlags::all()).bits()),
                "signature": signature(m, class, attributes)?,
                "annotations": attribute_bytes(m, class, attributes, RuntimeVisibleAnnotations)?,
                "parameterAnnotations": attribute_bytes(m, class, attributes, RuntimeVisibleParameterAnnotations)?,
                $($own)*
            })
        };
    }
    if method.is_constructor() {
        return Ok(executable!(CONSTRUCTOR, {}));
    }
    Ok(executable!(METHOD, {
        "name": m.intern_modified_utf8(method.name_bytes())?,
        "returnType": m.mirror(result)?,
        "annotationDefault": attribute_bytes(m, class, attributes, AnnotationDefault)?,
    }))
}

fn member<T>(
    m: &mut Mutator,
    class: Option<Handle>,
    slot: i32,
    members: fn(&Class) -> &'static [T],
) -> Result<&'static T> {
    let found = class.and_then(|class| members(m.get(class).as_class()).get(slot as usize));
    found.ok_or_else(|| m.throw_new("java/lang/InternalError", "the reflected member does not exist"))
}

/// The field that a `Field` stands for.
pub(crate) fn field_of(m: &mut Mutator, reflected: Handle) -> Result<FieldRef> {
    let (class, slot) = (load!(m, reflected, FIELD, "clazz"), load!(m, reflected, FIELD, "slot" as i32));
    member(m, class, slot, Class::all_fields)
}

/// The method that a `Method` or `Constructor` stands for.
pub(crate) fn method_of(m: &mut Mutator, reflected: Handle) -> Result<MethodRef> {
    let method_class = known_class!(m, METHOD)?;
    let (class, slot) = if m.get(reflected).class() == method_class {
        (load!(m, reflected, METHOD, "clazz"), load!(m, reflected, METHOD, "slot" as i32))
    } else {
        (load!(m, reflected, CONSTRUCTOR, "clazz"), load!(m, reflected, CONSTRUCTOR, "slot" as i32))
    };
    member(m, class, slot, Class::methods)
}

pub(super) fn method_type_annotations(m: &mut Mutator, args: Args) -> Result<Value> {
    let method = method_of(m, args.this())?;
    attribute_bytes(m, method.class(), method.info().attributes, RuntimeVisibleTypeAnnotations).map(Value::from)
}

pub(super) fn field_type_annotations(m: &mut Mutator, args: Args) -> Result<Value> {
    let field = field_of(m, args.this())?;
    let attributes = field.info().map(|info| info.attributes).unwrap_or_default();
    attribute_bytes(m, field.class(), attributes, RuntimeVisibleTypeAnnotations).map(Value::from)
}

/// `Executable.getParameters0`, which is null without a `MethodParameters` attribute.
pub(super) fn parameters(m: &mut Mutator, args: Args) -> Result<Value> {
    let method = method_of(m, args.this())?;
    let pool = method.class().pool().file().pool();
    let Ok(Some(entries)) = method.info().attributes.method_parameters(pool) else { return Ok(Value::NULL) };
    let (component, entries): (_, Vec<_>) = (known_class!(m, PARAMETER)?, (0..).zip(entries).collect());
    let array =
        array_of(m, component, &entries, |m, &(index, entry): &(i32, classfile::attribute::MethodParameter)| {
            let name = entry.name.map(|name| pool.utf8(name)).transpose();
            let name = name.map_err(|_| illegal_argument(m, "Wrong type at constant pool index"))?;
            Ok(instance!(m, PARAMETER, {
                "name": text(m, name)?,
                "modifiers": i32::from(entry.flags.bits()),
                "executable": args.this(),
                "index": index,
            }))
        });
    array.map(Value::from)
}

pub(super) fn record_components(m: &mut Mutator, class: ClassRef) -> Result<Option<Handle>> {
    let Some(entries) = class.file().and_then(|file| file.record_components().ok().flatten()) else { return Ok(None) };
    let (component, entries): (_, Vec<_>) = (known_class!(m, COMPONENT)?, entries.collect());
    let array = array_of(m, component, &entries, |m, entry| {
        let (name, descriptor) = (class.pool().text(entry.name.0), class.pool().text(entry.descriptor.0));
        let accessor = class.declared_method(name, &[b"()", descriptor].concat());
        Ok(instance!(m, COMPONENT, {
            "clazz": m.mirror(class)?,
            "name": m.intern_modified_utf8(name)?,
            "type": type_mirror(m, class, descriptor)?,
            "accessor": accessor.map(|accessor| method_object(m, accessor)).transpose()?,
            "signature": signature(m, class, entry.attributes)?,
            "annotations": attribute_bytes(m, class, entry.attributes, RuntimeVisibleAnnotations)?,
            "typeAnnotations": attribute_bytes(m, class, entry.attributes, RuntimeVisibleTypeAnnotations)?,
        }))
    });
    array.map(Some)
}
