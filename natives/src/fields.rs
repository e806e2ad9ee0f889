//! Reading and writing the fields of the library's own objects, by name.

use runtime::prelude::*;

/// A Rust value that has the type of some Java field.
pub(crate) trait FieldValue {
    fn store(self, m: &Mutator, object: Handle, offset: u32);
}

impl FieldValue for i32 {
    fn store(self, m: &Mutator, object: Handle, offset: u32) {
        m.get(object).set(offset, self);
    }
}

impl FieldValue for bool {
    fn store(self, m: &Mutator, object: Handle, offset: u32) {
        m.get(object).set(offset, u8::from(self));
    }
}

impl FieldValue for Option<Handle> {
    fn store(self, m: &Mutator, object: Handle, offset: u32) {
        m.set_field(object, offset, self);
    }
}

impl FieldValue for Handle {
    fn store(self, m: &Mutator, object: Handle, offset: u32) {
        m.set_field(object, offset, Some(self));
    }
}

/// Writes fields that a boot class declares. It returns from the caller if one is missing.
macro_rules! store {
    ($m:expr, $object:expr, $class:expr, { $($name:literal: $value:expr),* $(,)? }) => {{$(
        let value = $value;
        let offset = runtime::known_field!($m, $class, $name)?;
        $crate::fields::FieldValue::store(value, $m, $object, offset);
    )*}};
}

/// Reads a reference field, or a primitive one of the given type. It returns from the caller if that is missing.
macro_rules! load {
    ($m:expr, $object:expr, $class:expr, $name:literal) => {{
        let offset = runtime::known_field!($m, $class, $name)?;
        $m.field($object, offset)
    }};
    ($m:expr, $object:expr, $class:expr, $name:literal as $type:ty) => {{
        let offset = runtime::known_field!($m, $class, $name)?;
        $m.get($object).get::<$type>(offset)
    }};
}

/// An instance of a boot class with these fields, made without a constructor.
macro_rules! instance {
    ($m:expr, $class:expr, $fields:tt) => {{
        let class = runtime::known_class!($m, $class)?;
        $m.initialize(class)?;
        let object = $m.new_object(class)?;
        $crate::fields::store!($m, object, $class, $fields);
        object
    }};
}

pub(crate) use {instance, load, store};
