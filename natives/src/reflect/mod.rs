//! The natives of core reflection: `Class`, its members, their invocation, `Array` and `ConstantPool`.

mod accessor;
mod array;
mod class;
mod constant_pool;
mod invocation;
mod members;
mod nesting;

pub(crate) use class::{class_name, protection_domain};
use classfile::{AttributeKind, Attributes};
pub(crate) use members::{field_object, field_of, method_object, method_of};
use runtime::prelude::*;

use crate::system::{array_of, required};

pub(crate) fn builtin(class: &str, name: &str, _descriptor: &str) -> Option<Builtin> {
    Some(match (class, name) {
        ("java/lang/Class", _) => return class::builtin(name),
        ("java/lang/reflect/Array", _) => return array::builtin(name),
        ("jdk/internal/reflect/ConstantPool", _) => return constant_pool::builtin(name),
        ("java/lang/reflect/Executable", "getParameters0") => members::parameters,
        ("java/lang/reflect/Executable", "getTypeAnnotationBytes0") => members::method_type_annotations,
        ("java/lang/reflect/Field", "getTypeAnnotationBytes0") => members::field_type_annotations,
        ("jdk/internal/reflect/Reflection", "getClassAccessFlags") => {
            |m, args| class_argument(m, args, 0).map(|class| i32::from(class.flags().bits()).into())
        }
        ("jdk/internal/reflect/Reflection", "areNestMates") => |m, args| {
            let (a, b) = (class_argument(m, args, 0)?, class_argument(m, args, 1)?);
            m.are_nestmates(a, b).map(Value::from)
        },
        ("jdk/internal/reflect/Reflection", "isCallerSensitive") => |m, args| {
            let method = required(m, args, 0).and_then(|reflected| method_of(m, reflected))?;
            Ok(method.is_caller_sensitive().into())
        },
        ("jdk/internal/reflect/MethodHandleAccessorFactory", "useNativeAccessor") => accessor::calls_through_vm,
        (_, "invoke0") if class.starts_with("jdk/internal/reflect/") => invocation::invoke,
        (_, "newInstance0") if class.starts_with("jdk/internal/reflect/") => invocation::construct,
        _ => return None,
    })
}

/// The class that a `Class` argument stands for, or `NullPointerException`.
fn class_argument(m: &mut Mutator, args: Args, index: usize) -> Result<ClassRef> {
    required(m, args, index).map(|mirror| m.get(mirror).as_class())
}

/// A `Class[]`.
pub(crate) fn class_array(m: &mut Mutator, classes: &[ClassRef]) -> Result<Handle> {
    array_of(m, vm().known.class, classes, |m, &class| m.mirror(class))
}

/// The interned string for some text of a class file, or null.
pub(crate) fn text(m: &mut Mutator, bytes: Option<&[u8]>) -> Result<Option<Handle>> {
    bytes.map(|bytes| m.intern_modified_utf8(bytes)).transpose()
}

/// The contents of an attribute as a `byte[]`, or null.
fn attribute_bytes(
    m: &mut Mutator,
    class: ClassRef,
    attributes: Attributes<'_>,
    kind: AttributeKind,
) -> Result<Option<Handle>> {
    let attribute = class.file().and_then(|file| attributes.get(file.pool(), kind));
    attribute.map(|attribute| m.new_byte_array(attribute.data)).transpose()
}

/// The generic signature among some attributes of `class`, or null.
fn signature(m: &mut Mutator, class: ClassRef, attributes: Attributes<'static>) -> Result<Option<Handle>> {
    let signature = class.file().and_then(|file| attributes.signature(file.pool()).ok().flatten());
    signature.map(|signature| m.new_string_modified_utf8(signature)).transpose()
}

fn illegal_argument(m: &mut Mutator, message: &str) -> Throw {
    m.throw_new("java/lang/IllegalArgumentException", message)
}
