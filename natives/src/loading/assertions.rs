//! Which `assert` statements run, by the `-ea` and `-da` flags.

use runtime::Assertions;
use runtime::prelude::*;

use crate::system::string_array;

/// `Class.desiredAssertionStatus0(Class)`.
pub(super) fn desired_status(m: &mut Mutator, args: Args) -> Result<Value> {
    let class = m.get(args.this()).as_class();
    let name = || class.external_name();
    Ok((!class.is_primitive() && is_enabled(&vm().options.assertions, name, class.loader().is_boot())).into())
}

/// The most specific setting counts, and among equals the last.
fn is_enabled(flags: &Assertions, class: impl FnOnce() -> String, is_system: bool) -> bool {
    let default = if is_system { flags.system } else { flags.user };
    if flags.classes.is_empty() && flags.packages.is_empty() {
        return default;
    }
    fn parent(name: &str) -> Option<&str> {
        name.rsplit_once('.').map(|(parent, _)| parent)
    }
    let setting = |list: &[(String, bool)], name: &str| list.iter().rfind(|(it, _)| it == name).map(|&(_, on)| on);
    let class = class();
    let mut packages = std::iter::successors(Some(parent(&class).unwrap_or_default()), |package| parent(package));
    setting(&flags.classes, &class).or_else(|| packages.find_map(|it| setting(&flags.packages, it))).unwrap_or(default)
}

/// `ClassLoader.retrieveDirectives()`.
pub(super) fn directives(m: &mut Mutator, _: Args) -> Result<Value> {
    const CLASS: &str = "java/lang/AssertionStatusDirectives";
    let flags = &vm().options.assertions;
    let class = m.boot_class(CLASS)?;
    let directives = m.construct(class, "()V", &[])?;
    for (list, names, states) in
        [(&flags.classes, "classes", "classEnabled"), (&flags.packages, "packages", "packageEnabled")]
    {
        let (names, states) = (m.boot_field(CLASS, names)?, m.boot_field(CLASS, states)?);
        let array = string_array(m, &list.iter().map(|(name, _)| name).collect::<Vec<_>>())?;
        m.set_field(directives, names, array.object());
        let array = m.new_primitive_array(Kind::Boolean, list.len() as i32)?;
        m.get(array).elements::<u8>().iter().zip(list).for_each(|(cell, &(_, on))| cell.set(on.into()));
        m.set_field(directives, states, Some(array));
    }
    let default = m.boot_field(CLASS, "deflt")?;
    m.get(directives).set(default, u8::from(flags.user));
    Ok(directives.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_and_latest_flag_counts() {
        let list = |items: &[(&str, bool)]| items.iter().map(|&(name, on)| (name.to_owned(), on)).collect();
        let flags = Assertions {
            user: false,
            system: true,
            classes: list(&[("a.b.On", false), ("a.b.On", true)]),
            packages: list(&[("a.b", false), ("a", true), ("", true)]),
        };
        let enabled = |name: &str| is_enabled(&flags, || name.to_owned(), false);
        assert_eq!(["a.b.On", "a.b.c.D", "a.bc.D", "Top", "other.D"].map(enabled), [true, false, true, true, false]);
        assert!(is_enabled(&flags, || "java.util.List".to_owned(), true));
    }
}
