//! JNI's functions that call Java methods and constructors.
//!
//! A method knows its result type, so one function stands for all ten `Call<Type>Method` entries of a family.

use runtime::ResultRegisters;
use runtime::prelude::*;
use smallvec::SmallVec;

use super::varargs::{VaList, variadic};
use super::{Env, Object, Returned, Text};

pub(super) extern "C" fn id<const STATIC: bool>(
    env: Env,
    class: Object,
    name: Text,
    descriptor: Text,
) -> Option<MethodRef> {
    env.enter(|m| {
        let class = class.class(m)?;
        m.initialize(class)?;
        let name = vm().area.intern(name.bytes().unwrap_or(b"<init>"));
        let descriptor = descriptor.symbol();
        match vm().area.resolve_method(class, name, descriptor, class.is_interface()) {
            Ok(method) if method.is_static() == STATIC && (!method.is_constructor() || method.class() == class) => {
                Ok(Some(method))
            }
            _ => {
                let (modifier, class) = (if STATIC { "static " } else { "" }, class.name());
                Err(m.throw_new("java/lang/NoSuchMethodError", format_args!("{modifier}L{class};.{name}{descriptor}")))
            }
        }
    })
}

/// Where C has put the arguments of a call: a `va_list` or a `jvalue*`.
pub(super) trait Arguments {
    type Cursor;

    unsafe fn start(self) -> Self::Cursor;

    /// The next argument, as a `jvalue` holds it.
    unsafe fn next(cursor: &mut Self::Cursor, kind: Kind) -> u64;
}

pub(super) type List = *const VaList;
pub(super) type Array = *const u64;

impl Arguments for List {
    type Cursor = VaList;

    unsafe fn start(self) -> VaList {
        // SAFETY: C passes a list. It is copied because callers use theirs again.
        unsafe { (*self).clone() }
    }

    unsafe fn next(list: &mut VaList, kind: Kind) -> u64 {
        // SAFETY: C passes the arguments that the method declares, promoted as for any variadic function.
        unsafe {
            match kind {
                Kind::Float => (list.double() as f32).to_bits().into(),
                Kind::Double => list.double().to_bits(),
                Kind::Boolean => u64::from(list.integer() as u32 != 0),
                _ => list.integer(),
            }
        }
    }
}

impl Arguments for Array {
    type Cursor = Array;

    unsafe fn start(self) -> Array {
        self
    }

    unsafe fn next(cursor: &mut Array, _: Kind) -> u64 {
        // SAFETY: C passes a `jvalue` for each parameter. Unused bytes of the union may be unset, hence volatile.
        unsafe { std::mem::replace(cursor, cursor.add(1)).read_volatile() }
    }
}

/// The arguments for `method`, after `receiver` if it takes one.
unsafe fn collect<A: Arguments>(method: MethodRef, receiver: Option<Handle>, arguments: A) -> SmallVec<[Value; 8]> {
    let mut values = SmallVec::new();
    if !method.is_static() {
        values.push(receiver.into());
    }
    // SAFETY: the caller passes what C passed for `method`.
    let mut cursor = unsafe { arguments.start() };
    for &kind in &method.argument_kinds()[values.len()..] {
        // SAFETY: as above.
        let bits = unsafe { A::next(&mut cursor, kind) };
        values.push(match kind {
            Kind::Boolean => Value::from(bits as u8 != 0),
            Kind::Byte => Value::Int((bits as i8).into()),
            Kind::Char => Value::Int((bits as u16).into()),
            Kind::Short => Value::Int((bits as i16).into()),
            Kind::Int | Kind::Void => Value::Int(bits as i32),
            Kind::Long => Value::Long(bits as i64),
            Kind::Float => Value::Float(f32::from_bits(bits as u32)),
            Kind::Double => Value::Double(f64::from_bits(bits)),
            Kind::Reference => Object(bits as *mut u32).handle().into(),
        });
    }
    values
}

#[derive(Default)]
struct Outcome {
    bits: u64,
    object: Option<Object>,
}

impl Returned for Outcome {
    fn reference(&mut self) -> Option<&mut Object> {
        self.object.as_mut()
    }
}

/// Setting both result registers lets one function stand for every result type.
fn returning(env: Env, call: impl FnOnce(&mut Mutator) -> Result<Value>) -> ResultRegisters {
    let outcome = env.enter(|m| {
        let bits = match call(m)? {
            Value::Void => 0,
            Value::Int(value) => value as u64,
            Value::Long(value) => value as u64,
            Value::Float(value) => value.to_bits().into(),
            Value::Double(value) => value.to_bits(),
            Value::Object(handle) => return Ok(Outcome { bits: 0, object: Some(handle.into()) }),
        };
        Ok(Outcome { bits, object: None })
    });
    ResultRegisters {
        integer: outcome.object.map_or(outcome.bits, |object| object.0 as u64),
        float: f64::from_bits(outcome.bits),
    }
}

pub(super) unsafe extern "C" fn call_virtual<A: Arguments>(
    env: Env,
    object: Object,
    method: MethodRef,
    arguments: A,
) -> ResultRegisters {
    returning(env, |m| {
        let receiver = object.required(m)?;
        // SAFETY: C passes the method's arguments.
        let values = unsafe { collect(method, Some(receiver), arguments) };
        if method.is_static() || method.is_constructor() {
            m.call(method, &values)
        } else {
            m.call_virtual(method, &values)
        }
    })
}

pub(super) unsafe extern "C" fn call_exact<A: Arguments>(
    env: Env,
    object: Object,
    _class: Object,
    method: MethodRef,
    arguments: A,
) -> ResultRegisters {
    returning(env, |m| {
        let receiver = object.required(m)?;
        // SAFETY: C passes the method's arguments.
        m.call(method, &unsafe { collect(method, Some(receiver), arguments) })
    })
}

pub(super) unsafe extern "C" fn call_static<A: Arguments>(
    env: Env,
    _class: Object,
    method: MethodRef,
    arguments: A,
) -> ResultRegisters {
    returning(env, |m| {
        m.initialize(method.class())?;
        // SAFETY: C passes the method's arguments.
        m.call(method, &unsafe { collect(method, None, arguments) })
    })
}

pub(super) unsafe extern "C" fn new_object<A: Arguments>(
    env: Env,
    class: Object,
    constructor: MethodRef,
    arguments: A,
) -> Object {
    env.enter(|m| {
        let class = class.class(m)?;
        let object = allocate_instance(m, class)?;
        // SAFETY: C passes the constructor's arguments.
        m.call(constructor, &unsafe { collect(constructor, Some(object), arguments) })?;
        Ok(object.into())
    })
}

variadic!(pub(super) call_virtual_variadic => call_virtual::<List>, 3);
variadic!(pub(super) call_exact_variadic => call_exact::<List>, 4);
variadic!(pub(super) call_static_variadic => call_static::<List>, 3);
variadic!(pub(super) new_object_variadic => new_object::<List>, 3);

pub(super) extern "C" fn allocate(env: Env, class: Object) -> Object {
    env.enter(|m| {
        let class = class.class(m)?;
        allocate_instance(m, class).map(Object::from)
    })
}

/// An instance on which no constructor has run.
pub(crate) fn allocate_instance(m: &mut Mutator, class: ClassRef) -> Result<Handle> {
    if class.is_primitive() || class.is_array() || class.is_interface() || class.is_abstract() {
        return Err(m.throw_new("java/lang/InstantiationException", class.external_name()));
    }
    if class == known_class!(m, "java/lang/Class")? {
        return Err(m.throw_new("java/lang/IllegalAccessException", class.external_name()));
    }
    m.initialize(class)?;
    m.new_object(class)
}
