//! The natives of `jdk.internal.reflect.ConstantPool`, through which the library reads annotations.

use classfile::{Constant as Entry, ConstantPool, CpIndex, Tag};
use runtime::prelude::*;

use super::{class_argument, field_object, illegal_argument, method_object};
use crate::system::array_of;

/// A native that reads one constant, which must match the pattern.
macro_rules! constant {
    (|$m:ident, $class:pat_param, $index:pat_param| $pattern:pat => $body:expr) => {
        |$m, args| {
            let (class, index) = locate($m, args)?;
            let ($class, $index) = (class, index);
            let Ok($pattern) = pool(class).get(index) else { return Err(wrong_type($m)) };
            let result: Result<_> = $body;
            result.map(Value::from)
        }
    };
}

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "getSize0" => |m, args| class_argument(m, args, 1).map(|class| i32::from(pool(class).count()).into()),
        "getTagAt0" => {
            |m, args| locate(m, args).map(|(class, index)| pool(class).tag(index).map_or(0, |tag| tag as i32).into())
        }
        "getIntAt0" => constant!(|m, _, _| Entry::Integer(value) => Ok(value)),
        "getLongAt0" => constant!(|m, _, _| Entry::Long(value) => Ok(value)),
        "getFloatAt0" => constant!(|m, _, _| Entry::Float(value) => Ok(value)),
        "getDoubleAt0" => constant!(|m, _, _| Entry::Double(value) => Ok(value)),
        "getUTF8At0" => constant!(|m, _, _| Entry::Utf8(text) => m.new_string_modified_utf8(text)),
        "getStringAt0" => {
            constant!(|m, class, _| Entry::String(text) => m.intern_modified_utf8(class.pool().text(text.0)))
        }
        "getClassAt0" => {
            constant!(|m, class, index| Entry::Class(_) => m.resolve_class(class, index.0).and_then(|it| m.mirror(it)))
        }
        "getClassAtIfLoaded0" => {
            constant!(|m, class, index| Entry::Class(_) => peek::class(class, index.0).map(|it| m.mirror(it)).transpose())
        }
        "getClassRefIndexAt0" => |m, args| member(m, args).map(|(_, member)| i32::from(member.class_index.0).into()),
        "getNameAndTypeRefIndexAt0" => constant!(|m, _, _| Entry::Fieldref { name_and_type, .. }
            | Entry::Methodref { name_and_type, .. }
            | Entry::InterfaceMethodref { name_and_type, .. }
            | Entry::InvokeDynamic { name_and_type, .. } => Ok(i32::from(name_and_type.0))),
        "getNameAndTypeRefInfoAt0" => constant!(|m, class, _| Entry::NameAndType { name, descriptor } => {
            strings(m, &[name, descriptor].map(|text| class.pool().text(text.0)))
        }),
        "getMemberRefInfoAt0" => |m, args| {
            let (_, member) = member(m, args)?;
            strings(m, &[member.class, member.name, member.descriptor]).map(Value::from)
        },
        "getFieldAt0" => |m, args| reflected(m, args, true, true),
        "getFieldAtIfLoaded0" => |m, args| reflected(m, args, true, false),
        "getMethodAt0" => |m, args| reflected(m, args, false, true),
        "getMethodAtIfLoaded0" => |m, args| reflected(m, args, false, false),
        _ => return None,
    })
}

fn pool(class: ClassRef) -> &'static ConstantPool<'static> {
    class.pool().file().pool()
}

fn wrong_type(m: &mut Mutator) -> Throw {
    illegal_argument(m, "Wrong type at constant pool index")
}

fn locate(m: &mut Mutator, args: Args) -> Result<(ClassRef, CpIndex)> {
    let class = class_argument(m, args, 1)?;
    match u16::try_from(args.int(2)) {
        Ok(index) if (1..pool(class).count()).contains(&index) => Ok((class, CpIndex(index))),
        _ => Err(illegal_argument(m, "Constant pool index out of bounds")),
    }
}

fn member(m: &mut Mutator, args: Args) -> Result<(ClassRef, classfile::MemberRef<'static>)> {
    let (class, index) = locate(m, args)?;
    pool(class).member_ref(index).map(|member| (class, member)).map_err(|_| wrong_type(m))
}

fn strings(m: &mut Mutator, texts: &[&[u8]]) -> Result<Handle> {
    array_of(m, vm().known.string, texts, |m, text| m.new_string_modified_utf8(text))
}

/// The `Field`, `Method` or `Constructor` that a constant names.
fn reflected(m: &mut Mutator, args: Args, is_field: bool, loads: bool) -> Result<Value> {
    let (from, member) = member(m, args)?;
    if is_field != (member.tag == Tag::Fieldref) {
        return Err(wrong_type(m));
    }
    let named = if loads {
        Some(m.resolve_class(from, member.class_index.0)?)
    } else {
        peek::class(from, member.class_index.0)
    };
    let Some(named) = named else { return Ok(Value::NULL) };
    let (area, [name, descriptor]) = (vm().area, [member.name, member.descriptor].map(|text| vm().area.intern(text)));
    let object = if is_field {
        area.resolve_field(named, name, descriptor).map(|field| field_object(m, field))
    } else {
        area.resolve_method(named, name, descriptor, named.is_interface()).map(|method| method_object(m, method))
    };
    let sort = if is_field { "field" } else { "method" };
    let missing =
        |_| Err(m.throw_new("java/lang/RuntimeException", format_args!("Unable to look up {sort} in target class")));
    object.unwrap_or_else(missing).map(Value::from)
}
