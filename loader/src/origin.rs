//! Says in messages which module and loader a class comes from.

use crate::{Class, Module};

/// `java.lang.String is in module java.base of loader 'bootstrap'`.
pub fn describe_origin(class: &Class) -> String {
    format!("{class} is in {}", home(class.module()))
}

/// [`describe_origin`], and then the parent of the class's loader.
pub fn describe_origin_and_parent(class: &Class) -> String {
    let parent = class.loader().parent_description().map(|parent| format!(", parent loader {parent}"));
    describe_origin(class) + &parent.unwrap_or_default()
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
    match module.version().filter(|_| !module.is_of_jdk()) {
        Some(version) => format!("{module}@{version} of loader {}", module.loader()),
        None => format!("{module} of loader {}", module.loader()),
    }
}
