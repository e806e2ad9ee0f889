//! What the collector starts from, and which class loaders it may find dead.
//!
//! A loader that is not permanent is an [`Owner`]. It lives while an instance or mirror of one of its classes does, or
//! its `ClassLoader`, or a frame of one of its methods.

use std::ops::ControlFlow;

use gc::{Extent, ReferenceFields};
use heap::{ObjRef, Owner};
use loader::{Class, ClassRef, LoaderData, LoaderRef};

use super::Memory;
use crate::{Mutator, Ref, StoppedWorld, vm};

pub(super) struct Roots<'a> {
    world: &'a StoppedWorld,
    dead: Vec<LoaderRef>,
}

fn loader_of(owner: Owner) -> LoaderRef {
    // SAFETY: the collector knows only the owners that it was told of in this collection, and none is unloaded yet.
    unsafe { LoaderData::from_address(owner.0) }
}

impl Memory {
    /// Gives a class its mirror, unless another thread has been quicker.
    pub(crate) fn publish_mirror(&self, class: ClassRef, mirror: ObjRef) {
        let mut young = self.young_mirrors.lock();
        if class.mirror().is_null() {
            class.mirror().set(Some(mirror));
            young.push(class);
        }
    }
}

impl<'a> Roots<'a> {
    pub(super) fn new(world: &'a StoppedWorld) -> Roots<'a> {
        Roots { world, dead: Vec::new() }
    }

    /// Catches up with a collection of this extent.
    pub(super) fn finish(self, extent: Extent) {
        // SAFETY: a young collection keeps every mirror, and has updated those that are listed.
        let is_young = |mirror| extent == Extent::Young && unsafe { vm().heap.is_young(mirror) };
        vm().memory.young_mirrors.lock().retain(|class| class.mirror().get().is_some_and(is_young));
        if !self.dead.is_empty() {
            self.unload();
        }
    }

    /// The roots that belong to no loader.
    fn common_roots(&self, visit: &mut dyn FnMut(*mut u32)) {
        let vm = vm();
        // SAFETY: the world is stopped.
        self.world.threads().for_each(|thread| unsafe { thread.for_each_root(visit) });
        vm.globals.for_each_root(visit);
        if let Some(compiler) = vm.compiler() {
            compiler.roots(visit);
        }
    }

    /// Frees the loaders that the collection found dead, with their classes and code.
    fn unload(self) {
        let vm = vm();
        if vm.log.is_on("class,unload") {
            for class in self.dead.iter().flat_map(|loader| loader.held_classes()).filter(|class| !class.is_array()) {
                let (name, address) = (class.external_name(), class.address());
                vm.log.info("class,unload", format_args!("unloading class {name} {address:#018x}"));
            }
        }
        if let Some(compiler) = vm.compiler() {
            compiler.unload(&self.dead);
        }
        vm.interpreter().unload(&self.dead);
        // SAFETY: no object, frame or live loader leads to these loaders, and the engines have forgotten them.
        unsafe { vm.area.unload(&self.dead) };
    }
}

impl gc::Host for Roots<'_> {
    fn roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        self.common_roots(visit);
        vm().area.for_each_loader(|loader| {
            if loader.owner() == Owner::NONE {
                loader.for_each_root(visit);
            }
        });
    }

    fn young_roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        self.common_roots(visit);
        vm().area.for_each_loader(|loader| loader.for_each_root_but_mirrors(visit));
        vm().memory.young_mirrors.lock().iter().for_each(|class| visit(class.mirror().as_ptr()));
    }

    fn owners(&mut self, visit: &mut dyn FnMut(Owner)) {
        vm().area.for_each_loader(|loader| {
            if loader.owner() != Owner::NONE {
                visit(loader.owner());
            }
        });
    }

    fn owner_roots(&mut self, owner: Owner, visit: &mut dyn FnMut(*mut u32)) {
        loader_of(owner).for_each_root(visit);
    }

    fn owner_anchor(&mut self, owner: Owner) -> Option<ObjRef> {
        let loader = loader_of(owner);
        loader.object().get().filter(|_| !loader.is_hidden_holder())
    }

    fn live_owners(&mut self, visit: &mut dyn FnMut(Owner)) {
        // A hidden class that is still being defined has no mirror to keep it alive.
        vm().area.for_each_loader(|loader| {
            if loader.is_hidden_holder() && loader.held_classes().all(|class| class.mirror().is_null()) {
                visit(loader.owner());
            }
        });
        self.world.for_each_stack(&mut |thread| {
            thread.frames(&mut |frame| {
                visit(frame.method.class().holder().owner());
                ControlFlow::Continue(())
            });
            let Some(compiler) = vm().compiler() else { return };
            // SAFETY: the activations of a stopped thread stay in place.
            let chain = unsafe { std::iter::successors(thread.activation.as_ref(), |newer| newer.previous.as_ref()) };
            chain.for_each(|activation| compiler.holders(activation, &mut |loader| visit(loader.owner())));
        });
    }

    fn weak_roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        vm().strings.for_each_root(visit);
        vm().weak_globals.for_each_root(visit);
    }

    fn pending_references(&mut self) -> *mut u32 {
        vm().memory.pending.head.as_ptr()
    }

    fn reference_fields(&self) -> ReferenceFields {
        ReferenceFields { discovered: vm().known.reference_discovered, next: vm().known.reference_next }
    }

    fn owner_died(&mut self, owner: Owner) {
        self.dead.push(loader_of(owner));
    }

    fn describe(&self, shape: u32) -> String {
        // SAFETY: the heap check asks only about objects whose headers it has found sound.
        unsafe { Class::from_address(shape) }.external_name()
    }
}

impl Mutator {
    /// Visits every object that is reachable, through references of any strength, once.
    pub fn for_each_object(&self, world: &StoppedWorld, visit: &mut dyn FnMut(Ref<'_>)) {
        // SAFETY: the world is stopped, and stays so while `self` is borrowed.
        unsafe { vm().heap.for_each_object(&mut Roots::new(world), &mut |raw| visit(self.object(raw))) }
    }
}
