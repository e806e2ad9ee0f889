//! Access control (JVMS 5.4.4).

use classfile::MethodFlags;

use crate::class::Traits;
use crate::error::fail;
use crate::{Class, ClassRef, FieldRef, LinkError, MethodArea, MethodRef, ModuleRef, Package, describe_origins};

/// Why a class is out of reach.
pub(crate) enum Denial {
    Private,
    Unread,
    Unexported,
}

/// Whether code in the package `from` may use the class or interface `to`.
pub(crate) fn class_access(from: &'static Package, to: &Class) -> Result<(), Denial> {
    let package = to.runtime_package();
    if from == package {
        Ok(())
    } else if !to.is_public() {
        Err(Denial::Private)
    } else if !from.module().reads(package.module()) {
        Err(Denial::Unread)
    } else if !package.is_exported_to(from.module()) {
        Err(Denial::Unexported)
    } else {
        Ok(())
    }
}

impl Denial {
    /// The message for a denial that the module system made.
    pub fn explain(&self, from: &str, module: ModuleRef, to: &Class) -> String {
        let (ours, theirs) = (module.identified(), to.module().identified());
        let reason = match self {
            Denial::Unread => format!("{ours} does not read {theirs}"),
            _ => format!("{theirs} does not export {} to {ours}", to.runtime_package().name().dotted()),
        };
        format!("class {from} (in {ours}) cannot access class {to} (in {theirs}) because {reason}")
    }
}

impl MethodArea {
    /// Checks that `from` may use the class `to`, or the element type of the array `to`.
    pub fn check_class_access(&self, from: ClassRef, to: ClassRef) -> Result<(), LinkError> {
        let to = to.element();
        match class_access(from.runtime_package(), to) {
            Ok(()) => Ok(()),
            Err(_) if to.is_primitive() || from.traits.contains(Traits::ACCESSOR) => Ok(()),
            Err(Denial::Private) => {
                fail!(IllegalAccess, "failed to access class {to} from class {from} ({})", describe_origins(to, from))
            }
            Err(denial) => fail!(IllegalAccess, "{}", denial.explain(&from.external_name(), from.module(), to)),
        }
    }

    /// Checks that `from` may use a field through the class `named`, and imposes the field's loader constraint.
    /// `nestmates` matters only for a private field of another class.
    pub fn check_field_access(
        &self,
        from: ClassRef,
        named: ClassRef,
        field: FieldRef,
        nestmates: bool,
    ) -> Result<(), LinkError> {
        // Fields and methods have the same bits for access and for `static`.
        let (declaring, flags) = (field.class(), MethodFlags::from_bits_retain(field.flags().bits()));
        if !member_access(from, named, declaring, flags, nestmates) {
            let origins = describe_origins(from, declaring);
            fail!(IllegalAccess, "class {from} tried to access {}field {field} ({origins})", restriction(flags));
        }
        let (ours, theirs) = (from.loader(), declaring.loader());
        if let Err(offender) = self.constrain_text(declaring.pool().text(field.descriptor_index), ours, theirs) {
            fail!(
                Linkage,
                "loader constraint violation: when resolving field \"{}\" of type {offender}, the class loader {ours} of \
                 the current class, {from}, and the class loader {theirs} for the field's defining {}, {declaring}, have \
                 different Class objects for type {offender} ({}; {})",
                field.name(),
                declaring.kind_name(),
                crate::describe_origin_and_parent(from),
                crate::describe_origin_and_parent(declaring),
                offender = offender.dotted(),
            );
        }
        Ok(())
    }

    /// Checks that `from` may use a method through the class `named`, and imposes the method's loader constraints.
    /// `nestmates` matters only for a private method of another class.
    pub fn check_method_access(
        &self,
        from: ClassRef,
        named: ClassRef,
        method: MethodRef,
        nestmates: bool,
    ) -> Result<(), LinkError> {
        let declaring = method.class();
        let is_array_clone = named.is_array() && method.name_bytes() == b"clone";
        if !is_array_clone && !member_access(from, named, declaring, method.flags(), nestmates) {
            let abstractness = if method.is_abstract() { "abstract " } else { "" };
            let (restriction, origins) = (restriction(method.flags()), describe_origins(from, declaring));
            fail!(
                IllegalAccess,
                "class {from} tried to access {abstractness}{restriction}method '{method}' ({origins})"
            );
        }
        let (ours, theirs) = (from.loader(), declaring.loader());
        if ours != theirs
            && let Err(offender) = self.constrain_text(method.descriptor_bytes(), ours, theirs)
        {
            fail!(
                Linkage,
                "loader constraint violation: when resolving {}method '{method}' the class loader {ours} of the current \
                 class, {}, and the class loader {theirs} for the method's defining class, {}, have different Class \
                 objects for the type {offender} used in the signature ({}; {})",
                if named.is_interface() { "interface " } else { "" },
                from.name(),
                declaring.name(),
                crate::describe_origin_and_parent(from),
                crate::describe_origin_and_parent(declaring)
            );
        }
        Ok(())
    }
}

fn member_access(from: ClassRef, named: ClassRef, declaring: ClassRef, flags: MethodFlags, nestmates: bool) -> bool {
    if flags.contains(MethodFlags::PUBLIC) || from == declaring || from.traits.contains(Traits::ACCESSOR) {
        return true;
    }
    if flags.contains(MethodFlags::PRIVATE) {
        return nestmates;
    }
    from.runtime_package() == declaring.runtime_package()
        || flags.contains(MethodFlags::PROTECTED)
            && from.is_subtype_of(declaring)
            && (flags.contains(MethodFlags::STATIC) || from.is_subtype_of(named) || named.is_subtype_of(from))
}

fn restriction(flags: MethodFlags) -> &'static str {
    if flags.contains(MethodFlags::PROTECTED) {
        "protected "
    } else if flags.contains(MethodFlags::PRIVATE) {
        "private "
    } else {
        ""
    }
}
