//! Loader constraints (JVMS 5.3.4): promises that two loaders mean the same class by a name.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::error::fail;
use crate::kind::{element_class, types};
use crate::{ClassRef, LinkError, LoaderRef, MethodArea, MethodRef, Symbol};

/// For each name, disjoint groups of loaders that must agree on it.
#[derive(Default)]
pub(crate) struct Constraints(HashMap<Symbol, SmallVec<[Group; 1]>>);

#[derive(Default)]
struct Group {
    /// The class that they agree on, once one of them has it.
    class: Option<ClassRef>,
    loaders: HashSet<LoaderRef>,
}

impl Constraints {
    /// Notes that `loader` now has `class`, or returns the other class that it was bound to have.
    pub fn admit(&mut self, loader: LoaderRef, class: ClassRef) -> Result<(), ClassRef> {
        let mut groups = self.0.get_mut(&class.name()).into_iter().flatten();
        match groups.find(|group| group.loaders.contains(loader)).map(|group| *group.class.get_or_insert(class)) {
            Some(agreed) if agreed != class => Err(agreed),
            _ => Ok(()),
        }
    }

    /// Binds two loaders, unless they already differ.
    fn bind(&mut self, name: Symbol, loaders: [LoaderRef; 2]) -> bool {
        let groups = self.0.entry(name).or_default();
        let places = loaders.map(|loader| groups.iter().position(|group| group.loaders.contains(loader)));
        let mut classes = loaders
            .iter()
            .filter_map(|loader| loader.find(name))
            .chain(places.iter().flatten().filter_map(|&place| groups[place].class));
        let class = classes.next();
        if classes.any(|other| Some(other) != class) {
            return false;
        }
        let place = match places {
            [Some(a), Some(b)] if a != b => {
                let merged = groups.swap_remove(a.max(b));
                groups[a.min(b)].loaders.extend(merged.loaders);
                a.min(b)
            }
            [Some(place), _] | [_, Some(place)] => place,
            [None, None] => {
                groups.push(Group::default());
                groups.len() - 1
            }
        };
        groups[place].class = class;
        groups[place].loaders.extend(loaders);
        true
    }

    /// Forgets dead loaders and their classes.
    pub fn purge(&mut self) {
        self.0.retain(|_, groups| {
            groups.retain(|group| {
                group.class.take_if(|class| class.holder().is_dead());
                group.loaders.retain(|loader| !loader.is_dead());
                group.loaders.len() > 1
            });
            !groups.is_empty()
        });
    }
}

impl MethodArea {
    /// Binds two loaders to agree on every class in a field or method descriptor, or names one on which they differ.
    pub fn constrain(&self, descriptor: Symbol, a: LoaderRef, b: LoaderRef) -> Result<(), Symbol> {
        self.constrain_text(descriptor.as_bytes(), a, b)
    }

    pub(super) fn constrain_text(&self, descriptor: &[u8], a: LoaderRef, b: LoaderRef) -> Result<(), Symbol> {
        if a == b {
            return Ok(());
        }
        // Only the boot and platform loaders define classes in `java`, and they share no package.
        for name in types(descriptor).filter_map(element_class).filter(|name| !name.starts_with(b"java/")) {
            let name = self.intern(name);
            let agreed = a.find(name).is_some_and(|class| b.find(name) == Some(class));
            if !agreed && !self.constraints.lock().bind(name, [a, b]) {
                return Err(name);
            }
        }
        Ok(())
    }

    /// Imposes the constraints between methods and those that they override or implement (JVMS 5.4.2).
    pub fn link(&self, class: ClassRef) -> Result<(), LinkError> {
        let Some(superclass) = class.superclass().filter(|_| !class.loader().is_boot() && !class.is_interface()) else {
            return Ok(());
        };
        // `Object` has no method whose descriptor leaves the package `java`.
        for above in
            superclass.ancestry().filter(|above| above.loader() != class.loader() && above.superclass().is_some())
        {
            for method in class.methods().iter().filter(|method| method.is_inheritable() && !method.is_constructor()) {
                if let Some(inherited) = above.declared(method.signature())
                    && inherited.is_overridable_from(class.runtime_package())
                {
                    self.constrain_override(class, method, inherited)?;
                }
            }
        }
        let has_new_interfaces = class.interfaces().iter().any(|interface| !superclass.is_subtype_of(interface));
        for interface in class.all_interfaces() {
            if !has_new_interfaces && interface.loader() == class.loader() {
                continue;
            }
            for inherited in interface.methods().iter().filter(|method| method.is_inheritable()) {
                let mut names = types(inherited.descriptor_bytes()).filter_map(element_class);
                if names.all(|name| name.starts_with(b"java/")) {
                    continue;
                }
                let default =
                    || class.maximally_specific(inherited.signature()).into_iter().find(|method| !method.is_abstract());
                if let Some(selected) = class.implementation(inherited).or_else(default) {
                    self.constrain_override(class, selected, inherited)?;
                }
            }
        }
        Ok(())
    }

    fn constrain_override(&self, class: ClassRef, selected: MethodRef, inherited: MethodRef) -> Result<(), LinkError> {
        let (below, above) = (selected.class(), inherited.class());
        let (ours, theirs) = (below.loader(), above.loader());
        let Err(offender) = self.constrain_text(inherited.descriptor_bytes(), ours, theirs) else { return Ok(()) };
        let offender = offender.dotted();
        if above.is_interface() {
            fail!(
                Linkage,
                "loader constraint violation in interface itable initialization for class {class}: when selecting method \
                 '{inherited}' the class loader {theirs} for super interface {above}, and the class loader {ours} of the \
                 selected method's {}, {below} have different Class objects for the type {offender} used in the \
                 signature ({}; {})",
                below.kind_name(),
                crate::describe_origin_and_parent(above),
                crate::describe_origin_and_parent(below)
            );
        }
        fail!(
            Linkage,
            "loader constraint violation for class {class}: when selecting overriding method '{selected}' the class \
             loader {ours} of the selected method's type {below} and the class loader {theirs} for its super type {above} \
             have different Class objects for the type {offender} used in the signature ({}; {})",
            crate::describe_origin_and_parent(below),
            crate::describe_origin_and_parent(above)
        )
    }
}
