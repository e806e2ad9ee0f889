//! Chooses the method that a call runs (JVMS 5.4.6, and `invokespecial` in 6.5).

use crate::class::Traits;
use crate::error::fail;
use crate::kind::method_name;
use crate::{Class, ClassRef, LinkError, Method, MethodArea, MethodRef};

impl MethodArea {
    /// The method that `invokevirtual` or `invokeinterface` runs on an instance of `receiver`. It is never abstract.
    /// The choice for an interface's method is remembered for [`Class::interface_method`].
    pub fn select(&self, receiver: ClassRef, resolved: MethodRef) -> Result<MethodRef, LinkError> {
        let declaring = resolved.class();
        if !receiver.is_subtype_of(declaring) {
            fail!(IncompatibleClassChange, "Class {receiver} does not implement the requested interface {declaring}");
        }
        if let Some(index) = resolved.vtable_index() {
            return concrete(receiver, resolved, receiver.virtual_method(index));
        }
        if resolved.is_statically_bound() {
            return concrete(receiver, resolved, resolved);
        }
        if let Some(selected) = receiver.interface_method(resolved) {
            return Ok(selected);
        }
        let selected = match receiver.implementation(resolved) {
            Some(method) if !method.is_public() => fail!(
                IllegalAccess,
                "'{}'",
                method_name(format_args!("{receiver}.{}", method.name()), method.descriptor_bytes())
            ),
            Some(method) => concrete(receiver, resolved, method)?,
            None => default_method(receiver, resolved)?,
        };
        Ok(receiver.interface_table.insert(&receiver.holder().arena, resolved, selected))
    }

    /// The method that an `invokespecial` in `from` runs, where `named` is the class in its symbolic reference.
    pub fn select_special(&self, from: ClassRef, named: ClassRef, resolved: MethodRef) -> Result<MethodRef, LinkError> {
        if resolved.is_constructor() {
            return Ok(resolved);
        }
        let is_accessor = from.traits.contains(Traits::ACCESSOR);
        if named.is_interface() && named != from && !from.interfaces().contains(&named) && !is_accessor {
            fail!(
                IncompatibleClassChange,
                "Interface method reference: '{resolved}', is in an indirect superinterface of {from}"
            );
        }
        if resolved.is_static() {
            fail!(IncompatibleClassChange, "Expecting non-static method '{resolved}'");
        }
        let is_super_call = !named.is_interface() && named != from && from.is_subtype_of(named);
        let start = from.superclass().filter(|_| is_super_call).unwrap_or(named);
        let selected = if resolved.class() == start {
            Some(resolved)
        } else if start.is_interface() {
            start.lookup_in_classes(resolved.signature())
        } else {
            let signature = resolved.signature();
            start.ancestry().find_map(|class| class.declared(signature).filter(|method| !method.is_static()))
        };
        match selected {
            Some(method) if method.is_abstract() => fail!(AbstractMethod, "'{method}'"),
            Some(method) => Ok(method),
            None => default_method(start, resolved),
        }
    }
}

impl Class {
    /// The method of this class or a superclass that implements an interface's method.
    pub(super) fn implementation(&self, method: &Method) -> Option<MethodRef> {
        let signature = method.signature();
        self.ancestry().find_map(|class| class.declared(signature).filter(|method| method.is_inheritable()))
    }

    /// `class`, `abstract class` or `interface`.
    pub(crate) fn kind_name(&self) -> &'static str {
        match (self.is_interface(), self.is_abstract()) {
            (true, _) => "interface",
            (false, true) => "abstract class",
            (false, false) => "class",
        }
    }
}

fn default_method(receiver: ClassRef, resolved: MethodRef) -> Result<MethodRef, LinkError> {
    let mut candidates = receiver.maximally_specific(resolved.signature());
    let first = candidates.first().copied().unwrap_or(resolved);
    candidates.retain(|method| !method.is_abstract());
    match candidates[..] {
        [only] => Ok(only),
        [] => concrete(receiver, resolved, first),
        _ => {
            let names: Vec<_> =
                candidates.iter().map(|method| format!("{}.{}", method.class().name(), method.name())).collect();
            fail!(IncompatibleClassChange, "Conflicting default methods: {}", names.join(" "))
        }
    }
}

fn concrete(receiver: ClassRef, resolved: MethodRef, selected: MethodRef) -> Result<MethodRef, LinkError> {
    if !selected.is_abstract() {
        return Ok(selected);
    }
    let modifier = if resolved.is_abstract() { "abstract " } else { "" };
    let name = method_name(resolved.name(), resolved.descriptor_bytes());
    let declaring = resolved.class();
    let chosen =
        if selected == resolved { String::new() } else { format!(" Selected method is 'abstract {selected}'.") };
    fail!(
        AbstractMethod,
        "Receiver class {receiver} does not define or inherit an implementation of the resolved method \
         '{modifier}{name}' of {} {declaring}.{chosen}",
        declaring.kind_name()
    )
}
