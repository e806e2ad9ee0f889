//! What a collector asks of the program whose heap it manages.

use heap::{ObjRef, Owner};

/// Where the links are in every object of a weak shape.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReferenceFields {
    /// The offset of the link of the pending list.
    pub discovered: u32,
    /// The offset of a field that is null while a final reference is active. The collector points it at the
    /// reference itself when the referent is due for finalisation.
    pub next: u32,
}

/// The roots of a heap. Every method is called on the thread that called [`Heap::collect`](crate::Heap::collect).
///
/// A slot may hold null. A method reports each slot once, and may be called more than once in a collection. In
/// between, and until the collection ends, the host must not look into the heap.
pub trait Host {
    /// Reports the slots that keep their objects alive.
    fn roots(&mut self, visit: &mut dyn FnMut(*mut u32));

    /// Reports, for a young collection, the slots of [`Host::roots`] and those of every owner. A host can save time
    /// by leaving out any that it knows not to hold a [young](crate::Heap::is_young) object.
    fn young_roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        self.roots(visit);
        let mut owners = Vec::new();
        self.owners(&mut |owner| owners.push(owner));
        owners.into_iter().for_each(|owner| self.owner_roots(owner, visit));
    }

    /// Reports every owner that can die. A young collection treats them all as live.
    fn owners(&mut self, _visit: &mut dyn FnMut(Owner)) {}

    /// Reports the slots that are roots for as long as a live object's shape names `owner`.
    fn owner_roots(&mut self, _owner: Owner, _visit: &mut dyn FnMut(*mut u32)) {}

    /// Reports the owners that are alive whether or not an object names them, such as those of running code.
    fn live_owners(&mut self, _visit: &mut dyn FnMut(Owner)) {}

    /// An object that keeps `owner` alive although its shape does not name it. It is among the owner's roots.
    fn owner_anchor(&mut self, _owner: Owner) -> Option<ObjRef> {
        None
    }

    /// Reports the slots that are updated if their object lives, and set to null if it dies.
    fn weak_roots(&mut self, _visit: &mut dyn FnMut(*mut u32)) {}

    /// The head of the list, linked through `discovered`, to which cleared references are added. It is a root that
    /// [`Host::roots`] does not report.
    fn pending_references(&mut self) -> *mut u32;

    /// Where the links are in objects of a weak shape.
    fn reference_fields(&self) -> ReferenceFields;

    /// Tells the host that no object names `owner` any more. It is called when the heap is whole again.
    fn owner_died(&mut self, _owner: Owner) {}

    /// Names the shape at an address, for the message of a failed heap check.
    fn describe(&self, shape: u32) -> String {
        format!("shape {shape:#x}")
    }
}
