//! Nests (JVMS 5.4.4).

use loader::ClassRef;

use crate::{Mutator, Result, Throw};

impl Mutator {
    /// The host of a class's nest. A class whose claim to a host does not hold is its own.
    pub fn nest_host(&mut self, class: ClassRef) -> Result<ClassRef> {
        if let Some(host) = class.cached_nest_host() {
            return Ok(host);
        }
        let claim = class.file().filter(|_| !class.is_hidden()).and_then(|file| file.nest_host().ok().flatten());
        let host = match claim.map(|index| self.resolve_class(class, index.0)) {
            Some(Ok(host)) if accepts(host, class) => host,
            Some(Err(Throw)) if self.pending_is("java/lang/VirtualMachineError") => return Err(Throw),
            Some(Err(Throw)) => {
                self.pending.set(None);
                class
            }
            _ => class,
        };
        class.set_nest_host(host);
        Ok(host)
    }

    /// Whether two classes may use each other's private members.
    pub fn are_nestmates(&mut self, a: ClassRef, b: ClassRef) -> Result<bool> {
        Ok(a == b || self.nest_host(a)? == self.nest_host(b)?)
    }
}

fn accepts(host: ClassRef, member: ClassRef) -> bool {
    let lists_member = |file: &classfile::ClassFile<'_>| {
        let mut members = file.nest_members().into_iter().flatten();
        members.any(|index| file.pool().class_name(index).is_ok_and(|name| name == member.name().as_bytes()))
    };
    host.loader() == member.loader() && host.package() == member.package() && host.file().is_some_and(lists_member)
}
