//! Says in messages which module and loader a class comes from.

use crate::{Class, Module};

/// `java.lang.String is in module java.base of loader 'bootstrap'`.
pub fn describe_origin(class: &Class) -> String {
    format!("{class} is in {}", home(class.module()))
}

/// [`describe_origin`] of two classes, in one phrase if they share a module.
pub fn describe_origins(a: &Class, b: &Class) -> String {
    describe_newcomer(&a.external_name(), a.module(), b)
}

/// [`describe_origins`] where the first class is not derived yet.
pub(crate) fn describe_newcomer(name: &str, module: &Module, other: &Class) -> String {
    if module == other.module() {
        format!("{name} and {other} are in {}", home(module))
    } else {
        format!("{name} is in {}; {}", home(module), describe_origin(other))
    }
}

fn home(module: &Module) -> String {
    // The JDK's own modules go without their version.
    let in_jdk = module.location().is_some_and(|location| {
        location.as_bytes().starts_with(b"jrt:/java.") || location.as_bytes().starts_with(b"jrt:/jdk.")
    });
    match module.version().filter(|_| !in_jdk) {
        Some(version) => format!("{module}@{version} of loader {}", module.loader()),
        None => format!("{module} of loader {}", module.loader()),
    }
}
