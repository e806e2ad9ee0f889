//! Defining modules, their relations, and the boot loader's packages.

use loader::{ExportTarget, ModuleDefinition, Package};
use runtime::prelude::*;

use crate::system::{array_of, required};

const ILLEGAL_ARGUMENT: &str = "java/lang/IllegalArgumentException";

/// `Module.defineModule0(module, isOpen, version, location, packageNames)`.
pub(super) fn define(m: &mut Mutator, args: Args) -> Result<Value> {
    let object = required(m, args, 0)?;
    let loader = m.loader_of_module(object)?;
    let name = known_field!(m, "java/lang/Module", "name").map(|offset| m.field(object, offset))?;
    let name = name.ok_or_else(|| m.throw_new(ILLEGAL_ARGUMENT, "Module name cannot be null"))?;
    let symbol = |text: Handle| loader.intern(&m.get(text).to_modified_utf8());
    let (name, version, location) = (symbol(name), args.object(2).map(symbol), args.object(3).map(symbol));
    let package = |names: Ref<'_>, index| {
        let name = names.element(index).filter(|name| name.class() == vm().known.string)?;
        Some(loader.intern(&name.to_internal_name()))
    };
    let packages = match args.object(4).map(|names| m.get(names)) {
        Some(names) => (0..names.length()).map(|index| package(names, index)).collect(),
        None => Some(Vec::new()),
    };
    let packages = &packages.ok_or_else(|| m.throw_new(ILLEGAL_ARGUMENT, "Bad package name"))?;
    let definition = ModuleDefinition { name, version, location, is_open: args.boolean(1), packages };
    m.define_module(object, definition).map(|_| Value::Void)
}

/// `BootLoader.setBootLoaderUnnamedModule0(module)`.
pub(super) fn set_boot_unnamed(m: &mut Mutator, args: Args) -> Result<Value> {
    let object = required(m, args, 0)?;
    m.attach_module(vm().area.boot_loader().unnamed_module(), object).map(Value::from)
}

/// The module that the argument at `index` stands for.
fn module_at(m: &mut Mutator, args: Args, index: usize) -> Result<ModuleRef> {
    required(m, args, index).and_then(|object| m.module_of(object))
}

/// `Module.addReads0(from, to)`, where null stands for every unnamed module.
pub(super) fn add_reads(m: &mut Mutator, args: Args) -> Result<Value> {
    let to = args.object(1).map(|_| module_at(m, args, 1)).transpose()?;
    module_at(m, args, 0)?.add_reads(to);
    Ok(().into())
}

/// `Module.addExports0(from, package, to)`.
pub(super) fn export_to_module(m: &mut Mutator, args: Args) -> Result<Value> {
    let to = module_at(m, args, 2)?;
    export(m, args, ExportTarget::Module(to))
}

/// `Module.addExportsToAll0(from, package)`.
pub(super) fn export_to_all(m: &mut Mutator, args: Args) -> Result<Value> {
    export(m, args, ExportTarget::All)
}

/// `Module.addExportsToAllUnnamed0(from, package)`.
pub(super) fn export_to_unnamed(m: &mut Mutator, args: Args) -> Result<Value> {
    export(m, args, ExportTarget::AllUnnamed)
}

fn export(m: &mut Mutator, args: Args, to: ExportTarget) -> Result<Value> {
    let from = module_at(m, args, 0)?;
    let package = required(m, args, 1).map(|name| m.class_name_of(from.loader(), name))?;
    from.add_exports(package, to).map(Value::from).map_err(|error| m.throw_link(error))
}

/// `BootLoader.getSystemPackageNames()`: the internal names of the packages that have a loaded class.
pub(super) fn boot_package_names(m: &mut Mutator, _: Args) -> Result<Value> {
    let packages: Vec<_> = vm().area.boot_loader().packages().filter(|package| location(package).is_some()).collect();
    array_of(m, vm().known.string, &packages, |m, package| m.new_string_modified_utf8(package.name().as_bytes()))
        .map(Value::from)
}

/// `BootLoader.getSystemPackageLocation(internalName)`.
pub(super) fn boot_package_location(m: &mut Mutator, args: Args) -> Result<Value> {
    let area = vm().area;
    let name = args.object(0).and_then(|name| area.existing_symbol(&m.get(name).to_modified_utf8()));
    let location = name.and_then(|name| area.boot_loader().find_package(name)).and_then(location);
    location.map(|location| m.new_string(&location)).transpose().map(Value::from)
}

/// Where the boot loader took the package's classes from, if it has loaded any.
fn location(package: &Package) -> Option<String> {
    let appended = || Some(vm().area.boot_package_location(package.name())?.to_string_lossy().into_owned());
    package.has_classes().then(|| package.module().location().map(|uri| uri.to_string()).or_else(appended))?
}
