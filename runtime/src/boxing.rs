//! Primitives inside `Integer` and its siblings.

use std::sync::OnceLock;

use loader::{ClassRef, Kind};

use crate::{Handle, Mutator, Ref, Result, Value};

/// The wrapper classes, in the order of [`Kind`].
pub(crate) const WRAPPERS: [(Kind, &str); 8] = [
    (Kind::Boolean, "java/lang/Boolean"),
    (Kind::Byte, "java/lang/Byte"),
    (Kind::Char, "java/lang/Character"),
    (Kind::Short, "java/lang/Short"),
    (Kind::Int, "java/lang/Integer"),
    (Kind::Long, "java/lang/Long"),
    (Kind::Float, "java/lang/Float"),
    (Kind::Double, "java/lang/Double"),
];

fn value_offset(wrapper: ClassRef) -> u32 {
    wrapper.find_field("value").expect("a wrapper has a value").offset()
}

impl Ref<'_> {
    /// Reads a field or array element of any type.
    pub fn value_at(self, m: &Mutator, kind: Kind, offset: u32) -> Value {
        match kind {
            Kind::Boolean => Value::Int(self.get::<u8>(offset).into()),
            Kind::Byte => Value::Int(self.get::<i8>(offset).into()),
            Kind::Char => Value::Int(self.get::<u16>(offset).into()),
            Kind::Short => Value::Int(self.get::<i16>(offset).into()),
            Kind::Int => Value::Int(self.get(offset)),
            Kind::Long => Value::Long(self.get(offset)),
            Kind::Float => Value::Float(self.get(offset)),
            Kind::Double => Value::Double(self.get(offset)),
            Kind::Reference => Value::Object(self.object(offset).map(|object| m.root(object))),
            Kind::Void => Value::Void,
        }
    }

    /// Writes a field or array element of any type. An `Int` is narrowed to `kind`.
    pub fn set_value_at(self, m: &Mutator, kind: Kind, offset: u32, value: Value) {
        match kind {
            Kind::Boolean => self.set(offset, value.int() as u8 & 1),
            Kind::Byte => self.set(offset, value.int() as u8),
            Kind::Char | Kind::Short => self.set(offset, value.int() as u16),
            Kind::Int => self.set(offset, value.int()),
            Kind::Long => self.set(offset, value.long()),
            Kind::Float => self.set(offset, value.float()),
            Kind::Double => self.set(offset, value.double()),
            Kind::Reference => self.set_object(offset, value.object().map(|object| m.get(object))),
            Kind::Void => {}
        }
    }
}

impl Mutator {
    /// A new wrapper for a primitive of type `kind`.
    ///
    /// # Panics
    ///
    /// If `kind` is not a primitive type.
    pub fn box_value(&mut self, kind: Kind, value: Value) -> Result<Handle> {
        static FOUND: [OnceLock<(ClassRef, u32)>; 8] = [const { OnceLock::new() }; 8];
        let (class, offset) = crate::known::cached(&FOUND[kind as usize], || {
            self.boot_class(WRAPPERS[kind as usize].1).map(|class| (class, value_offset(class)))
        })?;
        self.initialize(class)?;
        let wrapper = self.new_object(class)?;
        self.get(wrapper).set_value_at(self, kind, offset, value);
        Ok(wrapper)
    }

    /// The primitive in a wrapper, with its type; `None` for any other object.
    pub fn unbox(&self, object: Ref<'_>) -> Option<(Kind, Value)> {
        let class = object.class();
        let &(kind, _) =
            WRAPPERS.iter().find(|&&(_, name)| class.name() == name).filter(|_| class.loader().is_boot())?;
        // A wrapper's one instance field comes straight after the header.
        debug_assert_eq!(value_offset(class) as usize, heap::HEADER_SIZE);
        Some((kind, object.value_at(self, kind, heap::HEADER_SIZE as u32)))
    }
}
