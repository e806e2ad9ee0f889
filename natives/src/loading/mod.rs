//! The natives of class loaders and modules.

mod assertions;
mod classes;
mod modules;

pub(crate) use classes::array_part;
use runtime::prelude::*;

pub(crate) fn builtin(class: &str, name: &str, _descriptor: &str) -> Option<Builtin> {
    Some(match (class, name) {
        ("java/lang/Class", "forName0") => classes::for_name,
        ("java/lang/ClassLoader", "registerNatives") => |_, _| Ok(Value::Void),
        ("java/lang/ClassLoader", "defineClass0") => classes::define_for_lookup,
        ("java/lang/ClassLoader", "defineClass1") => classes::define_from_array,
        ("java/lang/ClassLoader", "defineClass2") => classes::define_from_buffer,
        ("java/lang/ClassLoader", "findBootstrapClass") => classes::find_bootstrap,
        ("java/lang/ClassLoader", "findLoadedClass0") => classes::find_loaded,
        ("jdk/internal/jimage/NativeImageBuffer", "getNativeMap") => classes::image_buffer,

        ("java/lang/Class", "desiredAssertionStatus0") => assertions::desired_status,
        ("java/lang/ClassLoader", "retrieveDirectives") => assertions::directives,

        ("java/lang/Module", "defineModule0") => modules::define,
        ("java/lang/Module", "addReads0") => modules::add_reads,
        ("java/lang/Module", "addExports0") => modules::export_to_module,
        ("java/lang/Module", "addExportsToAll0") => modules::export_to_all,
        ("java/lang/Module", "addExportsToAllUnnamed0") => modules::export_to_unnamed,
        ("jdk/internal/loader/BootLoader", "setBootLoaderUnnamedModule0") => modules::set_boot_unnamed,
        ("jdk/internal/loader/BootLoader", "getSystemPackageNames") => modules::boot_package_names,
        ("jdk/internal/loader/BootLoader", "getSystemPackageLocation") => modules::boot_package_location,
        _ => return None,
    })
}

pub(crate) fn exports() -> Vec<(&'static str, *const std::ffi::c_void)> {
    Vec::new()
}
