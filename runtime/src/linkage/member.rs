//! Resolving the field or method behind a method handle (JVMS 5.4.3.5).

use classfile::{CpIndex, ReferenceKind};
use loader::ErrorKind;

use super::is_basic_call;
use crate::prelude::*;

type Linked<T> = core::result::Result<T, LinkError>;

/// A symbolic reference to the member of a method handle.
#[derive(Clone, Copy)]
pub struct MemberRequest {
    /// What the handle does with the member.
    pub kind: ReferenceKind,
    /// The class in which the search starts.
    pub named: ClassRef,
    /// The member's name.
    pub name: Symbol,
    /// Its descriptor.
    pub descriptor: Symbol,
    /// The class whose access and loader count. The library's own lookups have none, and may use anything.
    pub caller: Option<ClassRef>,
    /// Whether the caller only stands in for one, as that of `MethodHandles.publicLookup` does.
    pub is_unconditional: bool,
}

/// A field or a method.
#[derive(Clone, Copy)]
pub enum Member {
    /// A field.
    Field(FieldRef),
    /// A method.
    Method(MethodRef),
}

impl MemberRequest {
    /// The request that a `MethodHandle` constant of `from` makes, with its class resolved.
    pub(super) fn of_constant(
        m: &mut Mutator,
        from: ClassRef,
        kind: ReferenceKind,
        reference: CpIndex,
    ) -> Result<Self> {
        let loader::MemberRef { class_index, name, descriptor, is_interface } = from.pool().member(reference.0);
        let named = m.resolve_class(from, class_index)?;
        let (name, descriptor) = (from.holder().intern(name), from.holder().intern(descriptor));
        let request = MemberRequest { kind, named, name, descriptor, caller: Some(from), is_unconditional: false };
        if !request.is_field() && named.is_interface() != is_interface {
            let (found, expected) = if is_interface { ("class", "interface") } else { ("interface", "class") };
            let message = format_args!("Found {found} {named}, but {expected} was expected");
            return Err(m.throw_new("java/lang/IncompatibleClassChangeError", message));
        }
        Ok(request)
    }

    fn is_field(&self) -> bool {
        self.kind as u8 <= ReferenceKind::PutStatic as u8
    }

    /// Finds the member. The inner error says why there is none that the caller may use.
    ///
    /// A signature-polymorphic method that needs an adapter is given as its generic method.
    pub fn resolve(&self, m: &mut Mutator) -> Result<Linked<Member>> {
        if self.is_field() {
            return Ok(self.field().map(Member::Field));
        }
        let is_interface = match self.kind {
            ReferenceKind::InvokeVirtual => false,
            ReferenceKind::InvokeInterface => true,
            _ => self.named.is_interface(),
        };
        let found = vm().area.resolve_method(self.named, self.name, self.descriptor, is_interface);
        let nestmates = match (self.caller, &found) {
            (Some(caller), Ok(method)) if method.is_private() => m.are_nestmates(caller, method.class())?,
            _ => false,
        };
        Ok(found.and_then(|method| self.check(method, nestmates)).map(Member::Method))
    }

    /// The library checks access to fields itself, which leaves the loader constraint.
    fn field(&self) -> Linked<FieldRef> {
        let area = vm().area;
        let field = area.resolve_field(self.named, self.name, self.descriptor)?;
        let caller = self.caller.filter(|_| !self.is_unconditional);
        match caller.map(|caller| area.check_field_access(caller, self.named, field, true)) {
            Some(Err(error)) if error.kind != ErrorKind::IllegalAccess => Err(error),
            _ => Ok(field),
        }
    }

    fn check(&self, method: MethodRef, nestmates: bool) -> Linked<MethodRef> {
        let area = vm().area;
        if let Some(caller) = self.caller.filter(|_| !(self.is_unconditional && method.is_public())) {
            area.check_method_access(caller, self.named, method, nestmates)?;
        }
        if method.is_static() != (self.kind == ReferenceKind::InvokeStatic) {
            let expected = if method.is_static() { "Expecting non-static" } else { "Expected static" };
            let message = format!("{expected} method '{method}'");
            return Err(LinkError { kind: ErrorKind::IncompatibleClassChange, message });
        }
        if method.is_signature_polymorphic() && is_basic_call(method) {
            return Ok(area.polymorphic_instance(method, self.descriptor));
        }
        if self.kind == ReferenceKind::InvokeSpecial {
            area.select_special(self.caller.unwrap_or(self.named), self.named, method)?;
        }
        Ok(method)
    }
}
