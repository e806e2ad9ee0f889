use rjvm_loader::ErrorKind::*;
use rjvm_loader::*;

use crate::world::*;

fn run(class: ClassRef) -> MethodRef {
    class.find_method("run", "()V").unwrap()
}

#[test]
fn a_package_private_method_is_overridden_only_from_its_package_or_through_one_that_is() {
    let world = World::new();
    let app = world.loader("app");
    let define =
        |name, parent, flags| world.define(app, &class(name).extends(parent).method(flags, "run", "()V")).unwrap();
    let base = define("p/Base", "java/lang/Object", 0);
    let outside = define("q/Outside", "p/Base", PUBLIC);
    assert_eq!(world.area.select(outside, run(base)), Ok(run(base)));
    assert!(!run(base).is_overridden());
    define("p/Wider", "p/Base", PUBLIC);
    let through = define("q/Through", "p/Wider", PUBLIC | FINAL);
    assert_eq!(world.area.select(through, run(base)), Ok(run(through)));
    assert!(run(base).is_overridden());
}

#[test]
fn the_most_specific_default_method_is_selected() {
    let world = World::new();
    let app = world.loader("app");
    let define = |outline: Outline| world.define(app, &outline).unwrap();
    let top = define(interface("Top").method(PUBLIC, "run", "()V"));
    let left = define(interface("Left").implements("Top").method(PUBLIC, "run", "()V"));
    define(interface("Right").implements("Top").method(PUBLIC, "run", "()V"));
    define(interface("Again").implements("Top").method(PUBLIC | ABSTRACT, "run", "()V"));
    let select = |outline| world.area.select(define(outline), run(top));
    assert_eq!(select(class("A").implements("Top").implements("Left")), Ok(run(left)));
    assert_fails(select(class("B").implements("Left").implements("Right")), IncompatibleClassChange, "Conflicting");
    assert_fails(select(class("C").implements("Again")), AbstractMethod, "Receiver class C does not define");
    assert_fails(select(class("D")), IncompatibleClassChange, "does not implement the requested interface");
}

#[test]
fn members_are_resolved_through_supertypes_and_checked_for_access() {
    let world = World::new();
    let (area, app) = (world.area, world.loader("app"));
    let define = |outline: Outline| world.define(app, &outline).unwrap();
    let constants = define(interface("Constants").field(PUBLIC | STATIC | FINAL, "x", "I"));
    let base = define(class("Base").field(PUBLIC, "x", "I").method(PRIVATE | NATIVE, "run", "()V"));
    let sub = define(class("Sub").extends("Base").implements("Constants"));
    let [x, int, name, void] = ["x", "I", "run", "()V"].map(|text| world.symbol(text));
    assert_eq!(area.resolve_field(sub, x, int).unwrap().class(), constants);
    assert_fails(area.resolve_field(sub, name, int), NoSuchField, "run");
    assert_eq!(area.resolve_method(sub, name, void, false), Ok(run(base)));
    assert_fails(area.resolve_method(sub, x, void, false), NoSuchMethod, "'void Sub.x()'");
    assert_fails(area.resolve_method(sub, name, void, true), IncompatibleClassChange, "interface was expected");
    assert_fails(area.check_method_access(sub, sub, run(base), false), IllegalAccess, "private method");
    assert_eq!(area.check_method_access(sub, sub, run(base), true), Ok(()));
}

#[test]
fn loaders_that_are_bound_cannot_disagree_later() {
    let world = World::new();
    let [a, b, c] = ["a", "b", "c"].map(|name| world.loader(name));
    let descriptor = world.symbol("([LShared;)V");
    world.area.constrain(descriptor, a, b).unwrap();
    let shared = world.define(a, &class("Shared")).unwrap();
    assert_fails(world.define(b, &class("Shared")), Linkage, "loader constraint violation: loader 'b'");
    assert_eq!(world.area.record(b, shared), Ok(shared));
    world.define(c, &class("Shared")).unwrap();
    assert_eq!(world.area.constrain(descriptor, b, c), Err(world.symbol("Shared")));
}

#[test]
fn a_class_in_another_module_needs_a_read_and_an_export() {
    let world = World::new();
    let (area, app) = (world.area, world.loader("app"));
    let module = |name, package| {
        let (name, packages) = (world.symbol(name), &[world.symbol(package)]);
        area.define_module(app, ModuleDefinition { name, version: None, location: None, is_open: false, packages })
    };
    let (user, library) = (module("user", "u").unwrap(), module("library", "l").unwrap());
    assert_fails(module("other", "l"), IllegalState, "is already in another module, library,");
    let [from, to] = ["u/Main", "l/Api"].map(|name| world.define(app, &class(name)).unwrap());
    assert_fails(area.check_class_access(from, to), IllegalAccess, "module user does not read module library");
    user.add_reads(Some(library));
    assert_fails(area.check_class_access(from, to), IllegalAccess, "does not export l to module user");
    library.add_exports(world.symbol("l"), ExportTarget::Module(user)).unwrap();
    assert_eq!(area.check_class_access(from, to), Ok(()));
    assert_eq!((user.read_modules(), library.exports().len()), (vec![Some(library)], 1));
}
