//! Overriding (JVMS 5.4.5): virtual method tables, and the flags that tell compilers about overrides.
//!
//! A table has entries only for methods that classes declare. Default and abstract methods that a class gets from
//! its interfaces are selected through its interface table, so they cost nothing until they are called.

use classfile::{ClassFlags, MethodFlags};
use smallvec::SmallVec;

use super::Declared;
use crate::error::fail;
use crate::memory::Low;
use crate::method::NO_VTABLE_INDEX;
use crate::{Class, ClassRef, LinkError, Method, MethodRef, Package, Parsed};

/// How a class's table differs from its superclass's.
#[derive(Default)]
pub(super) struct Overrides {
    len: usize,
    /// Entries, each with the index of the class's own method that goes there.
    entries: SmallVec<[(u16, u16); 32]>,
    overridden: SmallVec<[MethodRef; 16]>,
}

/// Works out what each method overrides, and gives it its index.
pub(super) fn plan(
    parsed: &Parsed,
    flags: ClassFlags,
    package: &Package,
    superclass: Option<ClassRef>,
    declared: &mut [Declared<'_>],
) -> Result<Overrides, LinkError> {
    let mut plan = Overrides { len: superclass.map_or(0, |class| class.vtable().len()), ..Overrides::default() };
    for (own, Declared { signature, method }) in (0..=u16::MAX).zip(declared) {
        if !method.is_inheritable() || signature.name == b"<init>" {
            continue;
        }
        let mut shared = None;
        let above = superclass.into_iter().flat_map(Class::ancestry).filter_map(|class| class.declared(*signature));
        for inherited in above.filter(|inherited| inherited.is_overridable_from(package)) {
            if inherited.is_final() {
                let (name, class) = (parsed.name.dotted(), inherited.class());
                let (method, descriptor) = (inherited.name(), inherited.descriptor());
                fail!(IncompatibleClassChange, "class {name} overrides final method {class}.{method}{descriptor}");
            }
            if parsed.is_interface() {
                continue;
            }
            // Overriding a method also overrides whatever it overrode, so take every entry that it holds.
            let entries = (0..=u16::MAX).zip(inherited.class().vtable()).filter(|(_, entry)| entry.get() == inherited);
            plan.entries.extend(entries.map(|(index, _)| (index, own)));
            plan.overridden.push(inherited);
            shared = shared.or(inherited.vtable_index());
        }
        if method.is_final() || flags.intersects(ClassFlags::FINAL | ClassFlags::INTERFACE) {
            continue;
        }
        // A package-private method needs its own entry, since fewer methods may override it than one that it overrides.
        method.vtable_index =
            match shared.filter(|_| method.flags.intersects(MethodFlags::PUBLIC | MethodFlags::PROTECTED)) {
                Some(index) => index,
                None if plan.len < NO_VTABLE_INDEX.into() => {
                    plan.entries.push((plan.len as u16, own));
                    plan.len += 1;
                    plan.len as u16 - 1
                }
                None => fail!(Linkage, "class {} has more than 65535 virtual methods", parsed.name.dotted()),
            };
    }
    Ok(plan)
}

impl Overrides {
    /// The entries of the table, as addresses, once the class's own methods lie in the method area.
    pub fn table(&self, superclass: Option<ClassRef>, methods: &[Method]) -> SmallVec<[u32; 64]> {
        let mut table = inherited_table(superclass);
        table.resize(self.len, 0);
        for &(index, own) in &self.entries {
            table[usize::from(index)] = methods[usize::from(own)].address();
        }
        table
    }

    pub fn flag_overridden(&self) {
        self.overridden.iter().for_each(|method| method.set_overridden());
    }
}

pub(super) fn inherited_table(superclass: Option<ClassRef>) -> SmallVec<[u32; 64]> {
    superclass.map_or(&[][..], Class::vtable).iter().copied().map(Low::address).collect()
}

/// Flags each default method that `class` inherits, but that a call on one of its instances might not select.
pub(super) fn flag_overridden_defaults(class: ClassRef) {
    let Some(superclass) = class.superclass().filter(|_| !class.is_interface()) else { return };
    let has_new_interfaces = class.interfaces().iter().any(|interface| !superclass.is_subtype_of(interface));
    for interface in class.all_interfaces().filter(|interface| interface.declares_default_methods()) {
        let defaults = interface.methods().iter().zip(interface.method_keys.get());
        for (default, key) in defaults.filter(|(method, _)| method.is_inheritable() && !method.is_overridden()) {
            let declares = |other: ClassRef| {
                other.method_keys.get().contains(key)
                    && other.declared(default.signature()).is_some_and(Method::is_inheritable)
            };
            // Without new interfaces, all but the class's own methods were checked with its superclass.
            if declares(class)
                || has_new_interfaces
                    && superclass
                        .ancestry()
                        .chain(class.all_interfaces().filter(|other| !interface.is_subtype_of(other)))
                        .any(declares)
            {
                default.set_overridden();
            }
        }
    }
}

impl Method {
    /// Whether a method in `package` overrides this one without the help of a method in between.
    pub(crate) fn is_overridable_from(&self, package: &Package) -> bool {
        self.is_inheritable()
            && (self.flags.intersects(MethodFlags::PUBLIC | MethodFlags::PROTECTED)
                || self.class().runtime_package() == package)
    }
}
