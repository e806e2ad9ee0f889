//! Signature-polymorphic methods (JVMS 2.9.3), and their instances for particular descriptors.

use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::kind::{kind_of, types};
use crate::symbol::LazySymbol;
use crate::{Class, Kind, Method, MethodArea, MethodRef, Symbol};

#[derive(Default)]
pub(crate) struct PolymorphicInstances(Mutex<HashMap<(MethodRef, Symbol), MethodRef>>);

impl Class {
    pub(crate) fn has_polymorphic_methods(&self) -> bool {
        (self.name() == "java/lang/invoke/MethodHandle" || self.name() == "java/lang/invoke/VarHandle")
            && self.loader().is_boot()
    }

    pub(super) fn polymorphic_method(&self, name: &[u8]) -> Option<MethodRef> {
        let methods = if self.has_polymorphic_methods() { self.methods() } else { &[] };
        methods.iter().find(|method| method.is_signature_polymorphic() && method.name_bytes() == name)
    }
}

impl MethodArea {
    /// A native method like `generic` that takes and returns the basic types of `descriptor`: `Object` for every
    /// reference, and `int` for the small integers.
    pub fn polymorphic_instance(&self, generic: MethodRef, descriptor: Symbol) -> MethodRef {
        let descriptor = self.intern(&erase(descriptor.as_bytes()));
        self.polymorphic.0.lock().entry((generic, descriptor)).or_insert_with(|| {
            let mut instance = Method {
                class: generic.class,
                descriptor: LazySymbol::new(descriptor),
                is_instance: true,
                ..self.new_method(generic.flags, generic.name_index, generic.position)
            };
            *instance.slots.intrinsic.get_mut() = generic.slots.intrinsic.load(Relaxed);
            generic.class().holder().arena.put(instance)
        })
    }
}

fn erase(descriptor: &[u8]) -> SmallVec<[u8; 256]> {
    let mut erased = SmallVec::from_slice(b"(");
    let mut kinds = types(descriptor).map(kind_of).peekable();
    while let Some(kind) = kinds.next() {
        if kinds.peek().is_none() {
            erased.push(b')');
        }
        match kind {
            Kind::Reference => erased.extend_from_slice(b"Ljava/lang/Object;"),
            primitive => erased.push(primitive.widened().letter()),
        }
    }
    erased
}

#[cfg(test)]
mod tests {
    #[test]
    fn descriptors_erase_to_basic_types() {
        assert_eq!(&*super::erase(b"(Z[IJLp/Q;)C"), b"(ILjava/lang/Object;JLjava/lang/Object;)I");
        assert_eq!(&*super::erase(b"()V"), b"()V");
    }
}
