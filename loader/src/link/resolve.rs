//! Looks up the field or method that a symbolic reference names (JVMS 5.4.3.2 to 5.4.3.4).

use classfile::mutf8::to_str_lossy;
use smallvec::SmallVec;

use crate::error::fail;
use crate::kind::{method_name, source_name};
use crate::method::Signature;
use crate::{Class, ClassRef, FieldRef, LinkError, MethodArea, MethodRef};

impl MethodArea {
    /// The field that a reference to a member of `class` names.
    pub fn resolve_field(
        &self,
        class: ClassRef,
        name: impl AsRef<[u8]>,
        descriptor: impl AsRef<[u8]>,
    ) -> Result<FieldRef, LinkError> {
        self.find_field(class, name.as_ref(), descriptor.as_ref())
    }

    fn find_field(&self, class: ClassRef, name: &[u8], descriptor: &[u8]) -> Result<FieldRef, LinkError> {
        let declared = |class: ClassRef| {
            let mut fields = class.fields().iter();
            fields.find(|field| field.name_bytes() == name && class.pool().text(field.descriptor_index) == descriptor)
        };
        // Depth first, and interfaces before the superclass. An interface is searched once, however often it is met.
        let mut pending: SmallVec<[ClassRef; 16]> = smallvec::smallvec![class];
        let mut seen = SmallVec::<[ClassRef; 16]>::new();
        while let Some(next) = pending.pop() {
            if next.is_interface() {
                if seen.contains(&next) {
                    continue;
                }
                seen.push(next);
            }
            if let Some(field) = declared(next) {
                return Ok(field);
            }
            pending.extend(next.superclass().filter(|_| !next.is_interface()));
            pending.extend(next.interfaces().iter().rev().copied());
        }
        let name = to_str_lossy(name);
        if self.rules().release < 21 {
            fail!(NoSuchField, "{name}");
        }
        fail!(NoSuchField, "Class {class} does not have member field '{} {name}'", source_name(descriptor))
    }

    /// The method that a `Methodref` or, with `interface_ref`, an `InterfaceMethodref` names. For a
    /// signature-polymorphic name that is the generic method, whatever the descriptor.
    pub fn resolve_method(
        &self,
        class: ClassRef,
        name: impl AsRef<[u8]>,
        descriptor: impl AsRef<[u8]>,
        interface_ref: bool,
    ) -> Result<MethodRef, LinkError> {
        self.find_method(class, Signature::new(name.as_ref(), descriptor.as_ref()), interface_ref)
    }

    fn find_method(
        &self,
        class: ClassRef,
        signature: Signature<'_>,
        interface_ref: bool,
    ) -> Result<MethodRef, LinkError> {
        match (class.is_interface(), interface_ref) {
            (true, false) => fail!(IncompatibleClassChange, "Found interface {class}, but class was expected"),
            (false, true) => fail!(IncompatibleClassChange, "Found class {class}, but interface was expected"),
            _ => {}
        }
        let found = if signature.name == b"<init>" {
            class.declared(signature)
        } else {
            class
                .lookup_in_classes(signature)
                .or_else(|| class.ancestry().find_map(|class| class.polymorphic_method(signature.name)))
                .or_else(|| {
                    let candidates = class.maximally_specific(signature);
                    candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
                })
        };
        if let Some(method) = found {
            return Ok(method);
        }
        let name = to_str_lossy(signature.name);
        if name == "<init>" && class.lookup_in_classes(signature).is_some() {
            fail!(NoSuchMethod, "{class}: method '{}' not found", method_name(name, signature.descriptor));
        }
        fail!(NoSuchMethod, "'{}'", method_name(format_args!("{class}.{name}"), signature.descriptor))
    }
}

impl Class {
    /// Searches this class and its superclasses. An interface gets only the public instance methods of `Object`.
    pub(super) fn lookup_in_classes(&self, signature: Signature<'_>) -> Option<MethodRef> {
        let found = self.ancestry().find_map(|class| class.declared(signature))?;
        (!self.is_interface() || found.class() == self || found.is_public() && !found.is_static()).then_some(found)
    }

    /// The maximally-specific superinterface methods (JVMS 5.4.3.3).
    pub(super) fn maximally_specific(&self, signature: Signature<'_>) -> SmallVec<[MethodRef; 2]> {
        let mut best = SmallVec::<[MethodRef; 2]>::new();
        let declared = self.all_interfaces().filter_map(|interface| interface.declared(signature));
        for method in declared.filter(|method| method.is_inheritable()) {
            if !best.iter().any(|other| other.class().is_subtype_of(method.class())) {
                best.retain(|other| !method.class().is_subtype_of(other.class()));
                best.push(method);
            }
        }
        if best.len() > 1 {
            let order = self.interfaces_in_declaration_order();
            best.sort_by_key(|method| order.get_index_of(method.class()));
        }
        best
    }

    /// Each superinterface once, depth first, which is the order in which errors name them.
    fn interfaces_in_declaration_order(&self) -> indexmap::IndexSet<ClassRef, foldhash::fast::RandomState> {
        let mut order = indexmap::IndexSet::default();
        let mut pending = vec![self.to_ref()];
        while let Some(next) = pending.pop() {
            if order.insert(next) {
                pending.extend(next.interfaces().iter().rev().copied().chain(next.superclass()));
            }
        }
        order
    }
}
