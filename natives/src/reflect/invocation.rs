//! `Method.invoke` and `Constructor.newInstance`, and the conversions that they make.

use runtime::prelude::*;
use smallvec::SmallVec;

use super::members::{CONSTRUCTOR, METHOD};
use super::{illegal_argument, method_of};
use crate::fields::load;
use crate::system::required;

const MISMATCH: &str = "argument type mismatch";

type Arguments = SmallVec<[Value; 8]>;

/// An identity or widening primitive conversion (JLS 5.1.2), or `IllegalArgumentException`.
pub(super) fn widen(m: &mut Mutator, value: Value, from: Kind, to: Kind) -> Result<Value> {
    Ok(match (value, to) {
        _ if from == to => value,
        _ if from == Kind::Boolean => return Err(illegal_argument(m, MISMATCH)),
        (Value::Int(_), Kind::Short) if from == Kind::Byte => value,
        (Value::Int(_), Kind::Int) => value,
        (Value::Int(value), Kind::Long) => Value::Long(value.into()),
        (Value::Int(value), Kind::Float) => Value::Float(value as f32),
        (Value::Int(value), Kind::Double) => Value::Double(value.into()),
        (Value::Long(value), Kind::Float) => Value::Float(value as f32),
        (Value::Long(value), Kind::Double) => Value::Double(value as f64),
        (Value::Float(value), Kind::Double) => Value::Double(value.into()),
        _ => return Err(illegal_argument(m, MISMATCH)),
    })
}

/// The primitive of type `to` in a wrapper, or `IllegalArgumentException`.
pub(super) fn unwrap(m: &mut Mutator, wrapper: Option<Handle>, to: Kind) -> Result<Value> {
    let wrapper = wrapper.ok_or_else(|| m.throw_bare("java/lang/IllegalArgumentException"))?;
    let (from, value) = m.unbox(m.get(wrapper)).ok_or_else(|| illegal_argument(m, MISMATCH))?;
    widen(m, value, from, to)
}

/// A value of any type as an object.
pub(super) fn wrap(m: &mut Mutator, kind: Kind, value: Value) -> Result<Value> {
    match kind {
        Kind::Void => Ok(Value::NULL),
        Kind::Reference => Ok(value),
        _ => m.box_value(kind, value).map(Value::from),
    }
}

/// Checks the objects in `given` against the classes in `types`, and appends them to `arguments`.
fn convert(m: &mut Mutator, types: Option<Handle>, given: Option<Handle>, arguments: &mut Arguments) -> Result<()> {
    let [expected, count] = [types, given].map(|array| array.map_or(0, |array| m.get(array).length()));
    if count != expected {
        let counts = if vm().jdk.release < 18 { String::new() } else { format!(": {count} expected: {expected}") };
        return Err(illegal_argument(m, &format!("wrong number of arguments{counts}")));
    }
    for index in 0..count {
        let element = |array: Option<Handle>| array.and_then(|array| m.get(array).element(index));
        let class = element(types).map_or(vm().known.object, |mirror| mirror.as_class());
        let argument = element(given).map(|argument| m.root(argument));
        arguments.push(match argument {
            _ if class.is_primitive() => unwrap(m, argument, class.kind())?,
            Some(object) if !m.get(object).is_instance_of(class) => return Err(illegal_argument(m, MISMATCH)),
            _ => argument.into(),
        });
    }
    Ok(())
}

/// Replaces the pending exception with an `InvocationTargetException` of it.
#[cold]
fn blame_target(m: &mut Mutator) -> Throw {
    let cause = m.take_exception();
    let class = m.boot_class("java/lang/reflect/InvocationTargetException");
    let wrapper = class.and_then(|class| m.construct(class, "(Ljava/lang/Throwable;)V", &[cause.into()]));
    wrapper.map_or(Throw, |wrapper| m.throw(wrapper))
}

pub(super) fn invoke(m: &mut Mutator, args: Args) -> Result<Value> {
    let reflected = required(m, args, 0)?;
    let method = method_of(m, reflected)?;
    m.initialize(method.class())?;
    let mut arguments = Arguments::new();
    if !method.is_static() {
        let receiver = required(m, args, 1)?;
        if !m.get(receiver).is_instance_of(method.class()) {
            return Err(illegal_argument(m, "object is not an instance of declaring class"));
        }
        arguments.push(receiver.into());
    }
    let types = load!(m, reflected, METHOD, "parameterTypes");
    convert(m, types, args.object(2), &mut arguments)?;
    let result = if method.is_static() { m.call(method, &arguments) } else { m.call_virtual(method, &arguments) };
    let result = result.map_err(|Throw| blame_target(m))?;
    wrap(m, method.return_kind(), result)
}

pub(super) fn construct(m: &mut Mutator, args: Args) -> Result<Value> {
    let reflected = required(m, args, 0)?;
    let constructor = method_of(m, reflected)?;
    let class = constructor.class();
    m.initialize(class)?;
    if class.is_abstract() {
        return Err(m.throw_new("java/lang/InstantiationException", class));
    }
    let object = m.new_object(class)?;
    let mut arguments: Arguments = smallvec::smallvec![object.into()];
    let types = load!(m, reflected, CONSTRUCTOR, "parameterTypes");
    convert(m, types, args.object(1), &mut arguments)?;
    m.call(constructor, &arguments).map_err(|Throw| blame_target(m))?;
    Ok(object.into())
}
