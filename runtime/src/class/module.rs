//! Ties the VM's modules to their `java.lang.Module` objects.

use std::sync::atomic::Ordering::{Acquire, Release};

use loader::{LoaderRef, Module, ModuleDefinition, ModuleRef};

use crate::{Handle, Mutator, Result, known_field, vm};

const MODULE: &str = "java/lang/Module";

impl Mutator {
    /// Defines the named module that `object` stands for.
    pub fn define_module(&mut self, object: Handle, definition: ModuleDefinition<'_>) -> Result<ModuleRef> {
        let loader = self.loader_of_module(object)?;
        let module = vm().area.define_module(loader, definition).map_err(|error| self.throw_link(error))?;
        self.attach_module(module, object).map(|()| module)
    }

    /// Gives a module its object. The classes that the module has already get it too.
    pub fn attach_module(&mut self, module: ModuleRef, object: Handle) -> Result<()> {
        let link = known_field!(self, MODULE, "vm_module")?;
        let area = vm().area;
        module.object().set(Some(self.get(object).raw()));
        self.get(object).atomic(link).store(module.address(), Release);
        if module == area.java_base() || module == area.boot_loader().unnamed_module() {
            // With the world stopped, no thread is between reading the module's object and publishing a mirror.
            self.stop_the_world(|m, _| {
                area.for_each_loader(|loader| {
                    let classes = loader.held_classes().filter(|class| class.module() == module);
                    for mirror in classes.filter_map(|class| m.read_root(class.mirror())) {
                        mirror.set_object(vm().known.class_module, Some(m.get(object)));
                    }
                });
            });
        }
        Ok(())
    }

    /// The module that a `java.lang.Module` stands for.
    pub fn module_of(&mut self, object: Handle) -> Result<ModuleRef> {
        let (link, name) = (known_field!(self, MODULE, "vm_module")?, known_field!(self, MODULE, "name")?);
        match self.get(object).atomic(link).load(Acquire) {
            0 if self.get(object).object(name).is_none() => Ok(self.loader_of_module(object)?.unnamed_module()),
            0 => Err(self.throw_new("java/lang/IllegalArgumentException", "the module is not defined to the VM")),
            // SAFETY: the field only ever gets a module's address, and the object keeps that module's loader alive.
            address => Ok(unsafe { Module::from_address(address) }),
        }
    }

    /// The loader of a `java.lang.Module`.
    pub fn loader_of_module(&mut self, module: Handle) -> Result<LoaderRef> {
        let offset = known_field!(self, MODULE, "loader")?;
        let loader = self.field(module, offset);
        Ok(self.loader_of(loader))
    }
}
