//! Prints where the fields of a class in `java.base` lie: `layout JAVA_HOME java/util/HashMap`.

use std::error::Error;

use rjvm_loader::{ClassRef, Config, DefineOptions, MethodArea, Source, Symbol};

fn load(area: &MethodArea, name: Symbol) -> Result<ClassRef, Box<dyn Error>> {
    let boot = area.boot_loader();
    if let Some(class) = boot.find(name) {
        return Ok(class);
    }
    let source = area.find_boot_class(name).ok_or_else(|| format!("java.base has no class {name}"))?;
    let parsed = area.parse(boot, Source::Boot(source), DefineOptions::default())?;
    let superclass = parsed.super_name().map(|name| load(area, name)).transpose()?;
    let interfaces = parsed.interface_names().iter().map(|&name| load(area, name)).collect::<Result<Vec<_>, _>>()?;
    Ok(area.record(boot, area.derive(parsed, superclass, &interfaces)?)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, java_home, name] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: layout JAVA_HOME java/util/HashMap".into());
    };
    let area = MethodArea::new(Config { java_home: java_home.into(), ..Config::default() })?;
    let class = load(area, area.intern(name.as_bytes()))?;
    let mut fields: Vec<_> = class.ancestry().flat_map(|it| it.fields()).filter(|it| !it.is_static()).collect();
    fields.sort_by_key(|field| field.offset());
    for field in fields {
        println!("{:4} {field}", field.offset());
    }
    println!("{:4} bytes in all", class.instance_size());
    Ok(())
}
