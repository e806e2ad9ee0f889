//! Handles to classes, methods and objects, and the calls that go through them.
//!
//! Every argument is checked against the method's parameters, so no call can break the VM's type safety.

use std::fmt;
use std::sync::Arc;

use classfile::{FieldType, MethodDescriptor, MethodFlags};
use runtime::prelude::{Call, ClassRef, Global, Handle, Kind, MethodRef, Mutator, Value, vm};
use smallvec::SmallVec;

use crate::attach::{Outcome, in_java};
use crate::convert::{Typed, from_slot};
use crate::launch::call_static;
use crate::{Arguments, Error, FromJava, Jvm};

/// A Java object, which lives at least as long as any clone of this handle. Any thread can use it.
#[derive(Clone)]
pub struct Object(Arc<Global>);

/// A loaded class.
#[derive(Clone)]
pub struct Class {
    pub(crate) class: ClassRef,
    /// Keeps the class from being unloaded.
    mirror: Object,
}

/// A method that has been looked up once, to be called often.
#[derive(Clone)]
pub struct Method {
    signature: Signature,
    _class: Class,
}

/// A method and the classes of its parameters, an instance method's receiver first.
#[derive(Clone)]
struct Signature {
    method: MethodRef,
    parameters: SmallVec<[ClassRef; 8]>,
}

/// The most arguments that a call has: a receiver and the longest tuple.
const MOST_ARGUMENTS: usize = 9;

type Values = SmallVec<[Typed; MOST_ARGUMENTS]>;

fn with_receiver(receiver: Handle, arguments: impl IntoIterator<Item = Typed>) -> Values {
    [(Kind::Reference, receiver.into())].into_iter().chain(arguments).collect()
}

impl Jvm {
    /// Loads and initialises a class, such as `java.util.Map$Entry`, from the JDK or the class path.
    pub fn class(&self, name: &str) -> Result<Class, Error> {
        in_java(|m| {
            let mirror = for_name(m, name, true)?;
            Ok(Class { class: m.get(mirror).as_class(), mirror: Object::new(m, mirror) })
        })
    }

    /// A table of the header, fields and padding of a class's objects. The class is not initialised. An array class
    /// is named as in source: `int[]`.
    pub fn layout_of(&self, name: &str) -> Result<String, Error> {
        in_java(|m| {
            let element = name.trim_end_matches("[]");
            let element = match Kind::ALL.into_iter().find(|&kind| kind.name() == element && kind.size() > 0) {
                Some(kind) if kind != Kind::Reference => vm().area.primitive(kind),
                _ => for_name(m, element, false).map(|mirror| m.get(mirror).as_class())?,
            };
            let class = name.matches("[]").try_fold(element, |class, _| m.array_class(class))?;
            Ok(vm().describe_layout(class))
        })
    }
}

/// The mirror of the class that the application class loader has for a name.
fn for_name(m: &mut Mutator, name: &str, initialize: bool) -> runtime::Result<Handle> {
    let loader = call_static(m, "java/lang/ClassLoader", "getSystemClassLoader", "()Ljava/lang/ClassLoader;", &[])?;
    let arguments = [m.new_string(name)?.into(), initialize.into(), loader];
    let descriptor = "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;";
    let mirror = call_static(m, "java/lang/Class", "forName", descriptor, &arguments)?;
    Ok(mirror.object().expect("`forName` throws if it finds no class"))
}

impl Object {
    pub(crate) fn new(m: &Mutator, handle: Handle) -> Object {
        Object(Arc::new(Global::new(m.get(handle))))
    }

    pub(crate) fn handle(&self) -> Handle {
        self.0.handle()
    }

    /// Calls the public instance method of this name that best fits the arguments.
    pub fn call<R: FromJava>(&self, name: &str, arguments: impl Arguments) -> Result<R, Error> {
        in_java(|m| {
            let arguments = with_receiver(self.handle(), arguments.to_java(m)?);
            let class = m.get(self.handle()).class();
            let wanted = |method: MethodRef| !method.is_static() && !method.is_constructor();
            let (method, values) = choose(m, class, name, wanted, &arguments)?;
            call(m, method, &values)
        })
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Object").finish_non_exhaustive()
    }
}

impl Class {
    /// Calls the public static method of this name that best fits the arguments.
    pub fn call<R: FromJava>(&self, name: &str, arguments: impl Arguments) -> Result<R, Error> {
        in_java(|m| {
            let mut arguments = arguments.to_java(m)?;
            let (method, values) = choose(m, self.class, name, |method| method.is_static(), arguments.as_mut())?;
            m.initialize(method.class())?;
            call(m, method, &values)
        })
    }

    /// Makes an instance, with the public constructor that best fits the arguments.
    pub fn construct(&self, arguments: impl Arguments) -> Result<Object, Error> {
        in_java(|m| {
            if self.class.is_abstract() {
                return Err(m.throw_new("java/lang/InstantiationException", self.class.external_name()).into());
            }
            let object = m.new_object(self.class)?;
            let arguments = with_receiver(object, arguments.to_java(m)?);
            let (constructor, values) =
                choose(m, self.class, "<init>", |method| method.class() == self.class, &arguments)?;
            call::<()>(m, constructor, &values)?;
            Ok(Object::new(m, object))
        })
    }

    /// The public method with this name and descriptor, such as `"max"` and `"(II)I"`.
    pub fn method(&self, name: &str, descriptor: &str) -> Result<Method, Error> {
        in_java(|m| {
            let mut methods = public_methods(self.class, name).into_iter();
            let method = methods.find(|method| method.descriptor() == descriptor && !method.is_constructor());
            let missing =
                || Error::Mismatch(format!("{} has no public method {name}{descriptor}", self.class.external_name()));
            let method = method.ok_or_else(missing)?;
            m.initialize(method.class())?;
            Ok(Method { signature: Signature::of(m, method)?, _class: self.clone() })
        })
    }

    /// Its `java.lang.Class` object.
    pub fn as_object(&self) -> &Object {
        &self.mirror
    }
}

impl Method {
    /// Calls it. An instance method takes its receiver as the first argument, and is dispatched on it.
    #[inline]
    pub fn call<R: FromJava>(&self, arguments: impl Arguments) -> Result<R, Error> {
        in_java(|m| {
            let (method, mut arguments) = (self.signature.method, arguments.to_java(m)?);
            let arguments = arguments.as_mut();
            if !self.signature.fit(m, arguments, true)? {
                return Err(Error::Mismatch(format!("{method} cannot take ({})", type_names(m, arguments))).into());
            }
            call(m, method, arguments)
        })
    }
}

/// The class that a type in a method's descriptor names.
pub fn class_of(m: &mut Mutator, method: MethodRef, named: FieldType<'_>) -> runtime::Result<ClassRef> {
    match named.class_name() {
        Some(name) => m.load_class(method.class().loader(), vm().area.intern(name)),
        None => m.class_of_descriptor(method.class().loader(), &[named.letter()]),
    }
}

/// The value as one of class `wanted`, if it is one.
pub fn fit(m: &mut Mutator, wanted: ClassRef, (kind, value): Typed, may_box: bool) -> runtime::Result<Option<Value>> {
    let value = match wanted.kind() {
        same if same == kind => value,
        Kind::Reference if may_box && kind != Kind::Void => m.box_value(kind, value)?.into(),
        _ => return Ok(None),
    };
    Ok(match value {
        Value::Object(Some(object)) if !m.get(object).is_instance_of(wanted) => None,
        value => Some(value),
    })
}

impl Signature {
    fn of(m: &mut Mutator, method: MethodRef) -> Outcome<Signature> {
        let descriptor =
            MethodDescriptor::parse(method.descriptor().as_bytes()).expect("the loader checks descriptors");
        let mut parameters = SmallVec::from_iter((!method.is_static()).then(|| method.class()));
        for parameter in descriptor.parameters() {
            parameters.push(class_of(m, method, parameter)?);
        }
        Ok(Signature { method, parameters })
    }

    /// Whether the arguments fit. Those that need it are boxed in place.
    #[inline(always)]
    fn fit(&self, m: &mut Mutator, arguments: &mut [Typed], may_box: bool) -> runtime::Result<bool> {
        if arguments.len() != self.parameters.len() {
            return Ok(false);
        }
        for (argument, &parameter) in arguments.iter_mut().zip(&self.parameters) {
            if argument.0 == parameter.kind() && argument.0 != Kind::Reference {
                continue;
            }
            let Some(value) = fit(m, parameter, *argument, may_box)? else { return Ok(false) };
            *argument = (parameter.kind(), value);
        }
        Ok(self.method.is_static() || !matches!(arguments, [(_, Value::Object(None)), ..]))
    }

    /// Whether each parameter is a subtype of the other's. Receivers do not count.
    fn is_as_specific_as(&self, other: &Signature) -> bool {
        let pairs = self.parameters.iter().zip(&other.parameters).skip(usize::from(!self.method.is_static()));
        pairs.into_iter().all(|(&own, &other)| own == other || own.is_subtype_of(other))
    }
}

/// The public methods of this name that a class declares or inherits, subclasses' before superclasses'.
fn public_methods(class: ClassRef, name: &str) -> Vec<MethodRef> {
    let mut types: Vec<ClassRef> = std::iter::successors(Some(class), |class| class.superclass()).collect();
    let mut next = 0;
    while let Some(&current) = types.get(next) {
        let new: Vec<ClassRef> = current.interfaces().iter().copied().filter(|found| !types.contains(found)).collect();
        types.extend(new);
        next += 1;
    }
    let is_callable = |method: &MethodRef| {
        let is_inherited = method.class() == class || !(method.is_static() && method.class().is_interface());
        method.name() == name
            && name != "<clinit>"
            && method.flags().contains(MethodFlags::PUBLIC)
            && is_inherited
            && !method.is_signature_polymorphic()
    };
    types.into_iter().flat_map(|class| class.methods()).filter(is_callable).collect()
}

/// Picks among overloads as Java does: first without boxing, and then the most specific.
fn choose(
    m: &mut Mutator,
    class: ClassRef,
    name: &str,
    wanted: impl Fn(MethodRef) -> bool,
    arguments: &[Typed],
) -> Outcome<(MethodRef, Values)> {
    let methods: Vec<MethodRef> = public_methods(class, name).into_iter().filter(|&method| wanted(method)).collect();
    let mut problem = "fits";
    for may_box in [false, true] {
        let mut fitting = Vec::new();
        for &method in methods.iter().filter(|method| method.argument_kinds().len() == arguments.len()) {
            let signature = Signature::of(m, method)?;
            let mut values = Values::from_slice(arguments);
            if signature.fit(m, &mut values, may_box)? {
                fitting.push((signature, values));
            }
        }
        if let Some((best, values)) =
            fitting.iter().find(|(one, _)| fitting.iter().all(|(other, _)| one.is_as_specific_as(other)))
        {
            return Ok((best.method, values.clone()));
        } else if !fitting.is_empty() {
            problem = "is the best fit for";
            break;
        }
    }
    let receiver = methods.first().is_some_and(|method| !method.is_static());
    let given = type_names(m, &arguments[usize::from(receiver)..]);
    let candidates: String = methods.iter().map(|method| format!("\n    {method}")).collect();
    Err(Error::Mismatch(format!("no public method {}.{name} {problem} ({given}){candidates}", class.external_name()))
        .into())
}

/// Calls a method, whose class is initialised if it is static, with values that [`Signature::fit`] has passed.
#[inline(always)]
fn call<R: FromJava>(m: &mut Mutator, method: MethodRef, values: &[Typed]) -> Outcome<R> {
    let target = match values {
        [(_, Value::Object(Some(receiver))), ..] if !method.is_static() && !method.is_constructor() => {
            m.select(m.get(*receiver).class(), &Call::virtual_of(method, method.class()))?
        }
        _ => method,
    };
    let mut slots = [0; MOST_ARGUMENTS];
    slots.iter_mut().zip(values).for_each(|(slot, (_, value))| *slot = value.to_slot(m));
    // SAFETY: the values fit the method, and were read since the last safepoint.
    let result = unsafe { m.invoke(target, slots.as_mut_ptr()) }?;
    from_slot(m, method.return_kind(), result).map_err(|got| Error::Mismatch(format!("{method} returned {got}")).into())
}

#[cold]
pub fn type_names(m: &Mutator, values: &[Typed]) -> String {
    let name = |&(kind, value): &Typed| match value {
        Value::Object(None) => "null".to_owned(),
        Value::Object(Some(object)) => m.get(object).class().external_name(),
        _ => vm().area.primitive(kind).external_name(),
    };
    values.iter().map(name).collect::<Vec<_>>().join(", ")
}
