//! The natives of `java.lang.reflect.Array`.

use runtime::prelude::*;

use super::invocation::{unwrap, widen, wrap};
use super::{class_argument, illegal_argument};
use crate::system::required;

const MAX_DIMENSIONS: usize = 255;

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    macro_rules! by_type {
        ($($kind:ident)*) => {$(
            if name == concat!("get", stringify!($kind)) {
                return Some(|m, args| get_primitive(m, args, Kind::$kind));
            } else if name == concat!("set", stringify!($kind)) {
                return Some(|m, args| set_primitive(m, args, Kind::$kind));
            }
        )*};
    }
    by_type!(Boolean Byte Char Short Int Long Float Double);
    Some(match name {
        "getLength" => |m, args| array(m, args).map(|(array, _)| m.get(array).length().into()),
        "get" => get,
        "set" => set,
        "newArray" => new_array,
        "multiNewArray" => new_multi_array,
        _ => return None,
    })
}

/// The first argument, and its component type.
fn array(m: &mut Mutator, args: Args) -> Result<(Handle, ClassRef)> {
    let array = required(m, args, 0)?;
    let component = m.get(array).class().component().ok_or_else(|| illegal_argument(m, "Argument is not an array"))?;
    Ok((array, component))
}

fn primitive_array(m: &mut Mutator, args: Args) -> Result<(Handle, Kind)> {
    match array(m, args)? {
        (array, component) if component.is_primitive() => Ok((array, component.kind())),
        _ => Err(illegal_argument(m, "Argument is not an array of primitive type")),
    }
}

/// The second argument, if the array has such an element.
fn index(m: &mut Mutator, args: Args, array: Handle) -> Result<i32> {
    let index = Some(args.int(1)).filter(|index| (0..m.get(array).length()).contains(index));
    index.ok_or_else(|| m.throw_bare("java/lang/ArrayIndexOutOfBoundsException"))
}

fn read(m: &Mutator, array: Handle, kind: Kind, index: i32) -> Value {
    let (array, at) = (m.get(array), index as usize);
    match kind {
        Kind::Boolean | Kind::Byte => Value::Int(array.elements::<i8>()[at].get().into()),
        Kind::Char => Value::Int(array.elements::<u16>()[at].get().into()),
        Kind::Short => Value::Int(array.elements::<i16>()[at].get().into()),
        Kind::Int | Kind::Float => Value::from_slot(m, kind, array.elements::<u32>()[at].get().into()),
        Kind::Long | Kind::Double => Value::from_slot(m, kind, array.elements::<u64>()[at].get()),
        Kind::Reference | Kind::Void => array.element(index).map(|element| m.root(element)).into(),
    }
}

fn write_primitive(m: &Mutator, array: Handle, kind: Kind, index: i32, value: Value) {
    let (array, at, bits) = (m.get(array), index as usize, value.to_slot(m));
    match kind.size() {
        1 => array.elements()[at].set(bits as u8),
        2 => array.elements()[at].set(bits as u16),
        4 => array.elements()[at].set(bits as u32),
        _ => array.elements()[at].set(bits),
    }
}

fn get(m: &mut Mutator, args: Args) -> Result<Value> {
    let (array, component) = array(m, args)?;
    let value = index(m, args, array).map(|index| read(m, array, component.kind(), index))?;
    wrap(m, component.kind(), value)
}

fn get_primitive(m: &mut Mutator, args: Args, wanted: Kind) -> Result<Value> {
    let (array, kind) = primitive_array(m, args)?;
    let value = index(m, args, array).map(|index| read(m, array, kind, index))?;
    widen(m, value, kind, wanted)
}

fn set(m: &mut Mutator, args: Args) -> Result<Value> {
    let ((array, component), element) = (array(m, args)?, args.object(2));
    if component.is_primitive() && element.is_none() {
        return Err(m.throw_bare("java/lang/IllegalArgumentException"));
    }
    let index = index(m, args, array)?;
    if component.is_primitive() {
        let value = unwrap(m, element, component.kind())?;
        write_primitive(m, array, component.kind(), index, value);
    } else if element.is_none_or(|element| m.get(element).is_instance_of(component)) {
        m.get(array).set_element(index, element.map(|element| m.get(element)));
    } else {
        return Err(illegal_argument(m, "array element type mismatch"));
    }
    Ok(Value::Void)
}

fn set_primitive(m: &mut Mutator, args: Args, given: Kind) -> Result<Value> {
    let (array, kind) = primitive_array(m, args)?;
    let index = index(m, args, array)?;
    let value = widen(m, Value::from_slot(m, given, args.slot(2)), given, kind)?;
    write_primitive(m, array, kind, index, value);
    Ok(Value::Void)
}

/// The array type with `dimensions` more dimensions than `component`, for arrays of these lengths.
fn array_type(m: &mut Mutator, component: ClassRef, lengths: &[i32]) -> Result<ClassRef> {
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(m.throw_new("java/lang/NegativeArraySizeException", negative));
    }
    let existing = std::iter::successors(component.component(), |class| class.component()).count();
    if component.kind() == Kind::Void || existing + lengths.len() > MAX_DIMENSIONS {
        return Err(m.throw_bare("java/lang/IllegalArgumentException"));
    }
    lengths.iter().try_fold(component, |class, _| m.array_class(class))
}

fn new_array(m: &mut Mutator, args: Args) -> Result<Value> {
    let (component, length) = (class_argument(m, args, 0)?, args.int(1));
    let class = component.array_class().map_or_else(|| array_type(m, component, &[length]), Ok)?;
    m.new_array(class, length).map(Value::from)
}

fn new_multi_array(m: &mut Mutator, args: Args) -> Result<Value> {
    let (component, lengths) = (class_argument(m, args, 0)?, required(m, args, 1)?);
    if !(1..=MAX_DIMENSIONS).contains(&(m.get(lengths).length() as usize)) {
        return Err(m.throw_bare("java/lang/IllegalArgumentException"));
    }
    let lengths: Vec<i32> = m.get(lengths).elements().iter().map(std::cell::Cell::get).collect();
    let class = array_type(m, component, &lengths)?;
    m.new_multi_array(class, &lengths).map(Value::from)
}
