//! The Rust types that stand for Java's.

use runtime::prelude::*;

use crate::Object;
use crate::call::type_names;

/// A value with its Java type, which `Value` does not tell for the small integers.
pub type Typed = (Kind, Value);

/// The conversions run inside the VM, where the host's code must not, so nothing outside can name these traits.
pub mod sealed {
    use super::*;

    pub trait To {
        fn to_java(&self, m: &mut Mutator) -> Result<Typed>;

        /// The value, if it is a primitive, which needs no VM.
        #[inline(always)]
        fn as_primitive(&self) -> Option<Typed> {
            None
        }
    }

    pub trait From: Sized {
        /// None: the value is of another type.
        fn from_java(m: &Mutator, value: Typed) -> Option<Self>;

        /// The short way, for a primitive of exactly this type.
        #[inline(always)]
        fn from_primitive(_: &Mutator, _: Kind, _: Slot) -> Option<Self> {
            None
        }
    }

    pub trait All {
        type Values: AsMut<[Typed]> + IntoIterator<Item = Typed>;
        fn to_java(&self, m: &mut Mutator) -> Result<Self::Values>;
    }
}

/// An argument: `bool`, `i8`, `u16` (a `char`), `i16`, `i32`, `i64`, `f32`, `f64`, a string, a slice, array or `Vec`
/// of numbers or strings (`[u8]` is a `byte[]`), an [`Object`], or an `Option` of one, where `None` is `null`.
/// A number is boxed if the method takes an object.
pub trait ToJava: sealed::To {}
impl<T: sealed::To + ?Sized> ToJava for T {}

/// A result: a number or `bool` (boxed or not), `String`, a `Vec` of numbers or strings, [`Object`], or an
/// `Option` of one if it may be `null`. `()` discards any result.
pub trait FromJava: sealed::From {}
impl<T: sealed::From> FromJava for T {}

/// A tuple of up to eight [`ToJava`] values.
pub trait Arguments: sealed::All {}
impl<T: sealed::All> Arguments for T {}

/// Converts what a frame's slot holds, or else says what it is and should have been.
#[inline(always)]
pub fn from_slot<T: FromJava>(m: &Mutator, kind: Kind, slot: Slot) -> std::result::Result<T, String> {
    #[inline(never)]
    fn convert<T: FromJava>(m: &Mutator, kind: Kind, slot: Slot) -> std::result::Result<T, String> {
        let value = (kind, Value::from_slot(m, kind, slot));
        T::from_java(m, value)
            .ok_or_else(|| format!("{}, which is not a {}", type_names(m, &[value]), std::any::type_name::<T>()))
    }
    T::from_primitive(m, kind, slot).map_or_else(|| convert(m, kind, slot), Ok)
}

fn reference(handle: Handle) -> Typed {
    (Kind::Reference, handle.into())
}

fn object(m: &Mutator, (_, value): Typed) -> Option<Ref<'_>> {
    if let Value::Object(Some(handle)) = value { Some(m.get(handle)) } else { None }
}

macro_rules! primitives {
    ($($type:ty: $kind:ident as $variant:ident, |$value:ident| $narrow:expr;)*) => {$(
        impl sealed::To for $type {
            #[inline]
            fn to_java(&self, _: &mut Mutator) -> Result<Typed> {
                Ok((Kind::$kind, Value::$variant((*self).into())))
            }

            #[inline(always)]
            fn as_primitive(&self) -> Option<Typed> {
                Some((Kind::$kind, Value::$variant((*self).into())))
            }
        }

        impl sealed::From for $type {
            #[inline]
            fn from_java(m: &Mutator, value: Typed) -> Option<Self> {
                match object(m, value).and_then(|boxed| m.unbox(boxed)).unwrap_or(value) {
                    (Kind::$kind, Value::$variant($value)) => Some($narrow),
                    _ => None,
                }
            }

            #[inline(always)]
            fn from_primitive(m: &Mutator, kind: Kind, slot: Slot) -> Option<Self> {
                match Value::from_slot(m, Kind::$kind, slot) {
                    Value::$variant($value) if kind == Kind::$kind => Some($narrow),
                    _ => None,
                }
            }
        }
    )*};
}

primitives! {
    bool: Boolean as Int, |value| value != 0;
    i8: Byte as Int, |value| value as i8;
    u16: Char as Int, |value| value as u16;
    i16: Short as Int, |value| value as i16;
    i32: Int as Int, |value| value;
    i64: Long as Long, |value| value;
    f32: Float as Float, |value| value;
    f64: Double as Double, |value| value;
}

macro_rules! references {
    ($($type:ty => |$m:pat_param, $value:ident| $make:expr;)*) => {$(
        impl sealed::To for $type {
            fn to_java(&self, $m: &mut Mutator) -> Result<Typed> {
                let $value = self;
                $make.map(reference)
            }
        }
    )*};
}

references! {
    str => |m, text| m.new_string(text);
    String => |m, text| m.new_string(text);
    [&str] => |m, texts| string_array(m, texts);
    [String] => |m, texts| string_array(m, texts);
    // The result of a native method outlives the `Object` that the closure returned.
    Object => |m, object| Ok(m.root(m.get(object.handle())));
}

fn array_length(length: usize) -> i32 {
    length.try_into().unwrap_or(i32::MAX)
}

macro_rules! arrays {
    ($($type:ty: $kind:ident,)*) => {$(
        impl sealed::To for [$type] {
            fn to_java(&self, m: &mut Mutator) -> Result<Typed> {
                let array = m.new_primitive_array(Kind::$kind, array_length(self.len()))?;
                m.get(array).elements().iter().zip(self).for_each(|(element, &value)| element.set(value));
                Ok(reference(array))
            }
        }

        impl sealed::From for Vec<$type> {
            fn from_java(m: &Mutator, value: Typed) -> Option<Self> {
                let array = object(m, value).filter(|array| array.class().component().is_some_and(|it| it.kind() == Kind::$kind))?;
                Some(array.elements().iter().map(std::cell::Cell::get).collect())
            }
        }
    )*};
}

arrays! {
    u8: Byte,
    u16: Char,
    i16: Short,
    i32: Int,
    i64: Long,
    f32: Float,
    f64: Double,
}

fn string_array(m: &mut Mutator, texts: &[impl AsRef<str>]) -> Result<Handle> {
    let array = m.new_object_array(vm().known.string, array_length(texts.len()))?;
    for (index, text) in (0..).zip(texts) {
        m.scope(|m| m.new_string(text.as_ref()).map(|text| m.get(array).set_element(index, Some(m.get(text)))))?;
    }
    Ok(array)
}

impl sealed::From for Vec<String> {
    fn from_java(m: &Mutator, value: Typed) -> Option<Vec<String>> {
        let array = object(m, value).filter(|array| array.class().component() == Some(vm().known.string))?;
        (0..array.length()).map(|index| array.element(index).map(Ref::to_rust_string)).collect()
    }
}

impl<T> sealed::To for Vec<T>
where
    [T]: sealed::To,
{
    fn to_java(&self, m: &mut Mutator) -> Result<Typed> {
        self[..].to_java(m)
    }
}

impl<T, const N: usize> sealed::To for [T; N]
where
    [T]: sealed::To,
{
    fn to_java(&self, m: &mut Mutator) -> Result<Typed> {
        self[..].to_java(m)
    }
}

impl<T: sealed::To + ?Sized> sealed::To for &T {
    fn to_java(&self, m: &mut Mutator) -> Result<Typed> {
        T::to_java(self, m)
    }
}

impl<T: sealed::To> sealed::To for Option<T> {
    fn to_java(&self, m: &mut Mutator) -> Result<Typed> {
        self.as_ref().map_or(Ok((Kind::Reference, Value::NULL)), |value| value.to_java(m))
    }
}

impl sealed::From for () {
    fn from_java(_: &Mutator, _: Typed) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn from_primitive(_: &Mutator, _: Kind, _: Slot) -> Option<()> {
        Some(())
    }
}

impl sealed::From for String {
    fn from_java(m: &Mutator, value: Typed) -> Option<String> {
        object(m, value).filter(|object| object.class().name() == "java/lang/String").map(Ref::to_rust_string)
    }
}

impl sealed::From for Object {
    fn from_java(m: &Mutator, (_, value): Typed) -> Option<Object> {
        if let Value::Object(Some(handle)) = value { Some(Object::new(m, handle)) } else { None }
    }
}

impl<T: sealed::From> sealed::From for Option<T> {
    fn from_java(m: &Mutator, value: Typed) -> Option<Option<T>> {
        if let Value::Object(None) = value.1 { Some(None) } else { T::from_java(m, value).map(Some) }
    }
}

impl sealed::All for () {
    type Values = [Typed; 0];

    fn to_java(&self, _: &mut Mutator) -> Result<Self::Values> {
        Ok([])
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: ToJava),*> sealed::All for ($($name,)*) {
            type Values = [Typed; [$($index),*].len()];

            #[inline]
            fn to_java(&self, m: &mut Mutator) -> Result<Self::Values> {
                Ok([$(self.$index.to_java(m)?),*])
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
