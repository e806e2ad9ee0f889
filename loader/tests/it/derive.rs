use rjvm_loader::*;

use crate::world::*;

#[test]
fn a_subclass_fills_the_gaps_of_its_superclass() {
    let world = World::new();
    let app = world.loader("app");
    let base = world.define(app, &class("A").field(0, "flag", "Z").field(0, "big", "J")).unwrap();
    let outline = class("B").extends("A").field(0, "link", "LA;").field(0, "small", "S").field(STATIC, "all", "J");
    let sub = world.define(app, &outline).unwrap();
    let offset = |class: ClassRef, name| class.find_field(name).unwrap().offset();
    assert_eq!([offset(base, "big"), offset(base, "flag"), offset(sub, "small"), offset(sub, "link")], [8, 16, 18, 20]);
    assert_eq!((sub.instance_size(), sub.shape().reference_offsets()), (24, &[20][..]));
}

#[test]
fn wrong_supertypes_and_names_are_refused() {
    use ErrorKind::*;
    let world = World::new();
    let app = world.loader("app");
    world.define(app, &class("p/Inner").flags(0)).unwrap();
    for (outline, kind, words) in [
        (class("A").extends("java/lang/String"), IncompatibleClassChange, "cannot inherit from final class"),
        (class("A").extends("java/lang/Runnable"), IncompatibleClassChange, "as super class"),
        (class("A").implements("java/lang/Thread"), IncompatibleClassChange, "it is not an interface"),
        (class("A").implements("java/lang/constant/ConstantDesc"), IncompatibleClassChange, "sealed interface"),
        (class("A").method(PUBLIC, "notify", "()V"), IncompatibleClassChange, "overrides final method"),
        (class("A").extends("p/Inner"), IllegalAccess, "cannot access its superclass p.Inner"),
        (class("java/lang/A"), Security, "Prohibited package name: java.lang"),
    ] {
        assert_fails(world.define(app, &outline), kind, words);
    }
    let options = DefineOptions { name: Some(world.symbol("B")), ..DefineOptions::default() };
    assert_fails(world.define_from(app, Source::Bytes(&class("A").bytes()), options), NoClassDefFound, "wrong name");
    assert!(app.find(world.symbol("A")).is_none());
}

#[test]
fn arrays_are_subtypes_as_their_components_are() {
    let world = World::new();
    let array = |class| world.area.array_of(class).unwrap();
    let [object, string, text, cloneable] =
        ["java/lang/Object", "java/lang/String", "java/lang/CharSequence", "java/lang/Cloneable"]
            .map(|it| world.boot(it));
    world.boot("java/io/Serializable");
    let ints = array(world.area.primitive(Kind::Int));
    assert_eq!(array(array(string)).name(), "[[Ljava/lang/String;");
    for (sub, of) in [(array(string), array(text)), (array(ints), array(cloneable)), (array(text), array(object))] {
        assert!(sub.is_subtype_of(of) && !of.is_subtype_of(sub), "{sub} and {of}");
    }
    assert!(ints.is_subtype_of(cloneable) && !ints.is_subtype_of(array(object)));
}

#[test]
fn a_hidden_class_has_a_name_of_its_own_and_is_in_no_table() {
    let world = World::new();
    let app = world.loader("app");
    let options = DefineOptions { hidden: Some(Hidden::default()), ..DefineOptions::default() };
    let [a, b] = [(); 2].map(|()| world.define_from(app, Source::Bytes(&class("p/H").bytes()), options).unwrap());
    assert!(a.external_name().starts_with("p.H/0x") && a.name() != b.name());
    assert!(a.loader() == app && a.holder().is_hidden_holder() && app.initiated_classes().next().is_none());
}

#[test]
fn unloading_makes_room_under_the_limit() {
    let world = World::with(Config { max_metaspace: Some(1 << 20), ..Config::default() });
    world.boot("java/lang/Object");
    let fill = || {
        let mut loaders = Vec::new();
        loop {
            loaders.push(world.loader("plugin"));
            if let Err(error) = world.define(loaders[loaders.len() - 1], &class("A").method(PUBLIC, "run", "()V")) {
                assert_eq!(error.to_string(), "java.lang.OutOfMemoryError: Metaspace");
                return loaders;
            }
        }
    };
    let first = fill();
    // SAFETY: nothing uses these loaders again.
    unsafe { world.area.unload(&first) };
    assert_eq!(world.area.unloaded_count(), first.len() as u64 - 1);
    assert!(first.len() > 100 && fill().len() == first.len());
}
