use std::fs;

use rjvm_loader::*;

use crate::world::*;

#[test]
fn every_class_of_java_base_is_found_by_name_and_derives() {
    let world = World::new();
    let mut count = 0;
    for (path, bytes) in world.area.image().classes() {
        let Some(name) = path.strip_prefix("/java.base/").and_then(|it| it.strip_suffix(".class")) else { continue };
        if name != "module-info" {
            assert_eq!(world.boot(name).file().unwrap().bytes(), &*bytes);
            count += 1;
        }
    }
    assert!(count > 5000);
    assert_eq!(world.area.loaded_count(), count);
    assert!(world.area.find_boot_class(world.symbol("java/lang/Missing")).is_none());
}

#[test]
fn a_file_that_is_no_whole_image_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("modules");
    let real = Image::open(&java_home().join("lib/modules")).unwrap();
    let object = real.resource(b"/java.base/java/lang/Object.class").unwrap();
    let object = object.as_ptr().addr() - real.bytes().as_ptr().addr();
    for (bytes, reason) in [
        (&b"PK"[..], "is not a module image"),
        (&real.bytes()[..4096], "is cut short"),
        (&real.bytes()[..object + 10], "is damaged"),
    ] {
        fs::write(&path, bytes).unwrap();
        let error = Image::open(&path).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn appended_folders_are_searched_after_the_image_and_patches_before() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["extra/Added", "java/util/Stack", "java/util/Vector"] {
        let path = folder.path().join(format!("{name}.class"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, class(name).bytes()).unwrap();
    }
    let world = World::with(Config { boot_append: vec![folder.path().into()], ..Config::default() });
    assert_eq!(world.boot("extra/Added").module().name(), None);
    assert_eq!(world.area.boot_package_location(world.symbol("extra")), Some(folder.path()));
    assert!(!world.boot("java/util/Vector").methods().is_empty());
    world.area.patch_module("java.base", folder.path().into());
    assert!(world.boot("java/util/Stack").methods().is_empty());
}
