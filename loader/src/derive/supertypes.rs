//! Checks that a new class may extend and implement what it names (JVMS 5.3.5, steps 3 and 4).

use classfile::ClassFlags;

use crate::class::Traits;
use crate::error::fail;
use crate::link::{Denial, class_access};
use crate::{ClassRef, LinkError, Package, Parsed};

pub(super) fn check(
    parsed: &Parsed,
    package: &'static Package,
    traits: Traits,
    superclass: Option<ClassRef>,
    interfaces: &[ClassRef],
) -> Result<(), LinkError> {
    let name = || parsed.name.dotted();
    if let Some(interface) = interfaces.iter().find(|interface| !interface.is_interface()) {
        let (name, origin) = (name(), crate::describe_origin(interface));
        fail!(
            IncompatibleClassChange,
            "class {name} can not implement {interface}, because it is not an interface ({origin})"
        );
    }
    if let Some(superclass) = superclass {
        if superclass.is_interface() {
            fail!(IncompatibleClassChange, "class {} has interface {superclass} as super class", name());
        }
        if superclass.is_final() {
            fail!(IncompatibleClassChange, "class {} cannot inherit from final class {superclass}", name());
        }
        // Only reflection's own loaders may define the classes that are exempt from access checks.
        if traits.contains(Traits::ACCESSOR) && !parsed.loader.is_boot() && !parsed.loader.is_reflective() {
            let (name, loader) = (name(), parsed.loader);
            fail!(
                IllegalAccess,
                "class {name} loaded by {loader} cannot access jdk/internal/reflect superclass {superclass}"
            );
        }
    }
    for &supertype in superclass.iter().chain(interfaces) {
        let role = if supertype.is_interface() { "superinterface" } else { "superclass" };
        if supertype.traits.contains(Traits::SEALED) && !permits(supertype, parsed, package) {
            let verb = match (supertype.is_interface(), parsed.is_interface()) {
                (false, _) => "inherit from sealed class",
                (true, true) => "extend sealed interface",
                (true, false) => "implement sealed interface",
            };
            fail!(IncompatibleClassChange, "class {} cannot {verb} {supertype}", name());
        }
        match class_access(package, supertype) {
            Err(_) if traits.contains(Traits::ACCESSOR) => {}
            Err(Denial::Private) => {
                let abstractness = if supertype.is_abstract() && !supertype.is_interface() { "abstract " } else { "" };
                let origins = crate::origin::describe_newcomer(&name(), package.module(), supertype);
                fail!(IllegalAccess, "class {} cannot access its {abstractness}{role} {supertype} ({origins})", name());
            }
            Err(denial) => {
                let check = if supertype.is_interface() { "check" } else { "access check" };
                fail!(IllegalAccess, "{role} {check} failed: {}", denial.explain(&name(), package.module(), supertype))
            }
            Ok(()) => {}
        }
    }
    Ok(())
}

fn permits(sealed: ClassRef, parsed: &Parsed, package: &'static Package) -> bool {
    let is_public = parsed.contents.file().flags().contains(ClassFlags::PUBLIC);
    if sealed.module() != package.module() || !is_public && sealed.runtime_package() != package {
        return false;
    }
    let file = sealed.pool().file();
    let Ok(Some(permitted)) = file.permitted_subclasses() else { return false };
    let is_named = |index| file.pool().class_name(index) == Ok(parsed.name.as_bytes());
    parsed.options.hidden.is_none() && permitted.into_iter().any(is_named)
}
