//! Reference objects: which referents are cleared, and which are kept for a finaliser (see `java.lang.ref`).

use heap::{Layout, ObjRef, Strength, shape_of};

use super::work::Crew;
use super::{Cycle, Tracer};

/// A reference object that the trace reached, with a referent that it did not follow.
#[derive(Clone, Copy)]
struct Discovered {
    reference: ObjRef,
    address: *mut u8,
    referent: *mut u32,
}

impl Cycle<'_> {
    /// Decides the fate of every discovered reference, from the strongest kind to the weakest.
    ///
    /// # Safety
    /// Everything that is strongly reachable has been traced.
    pub(super) unsafe fn settle_references<T: Tracer>(&mut self, crew: &mut Crew<T>) {
        let next = self.host.reference_fields().next as usize;
        let mut phantoms = Vec::new();
        // SAFETY: discovered references are live objects of a weak shape, at the place where the trace left them.
        unsafe {
            // Objects that are kept for a finaliser can lead to more references, hence the loop.
            while !crew.lead.findings().references.is_empty() {
                let mut finals = Vec::new();
                for reference in std::mem::take(&mut crew.lead.findings().references) {
                    let address = T::Layout::address(reference);
                    let Some((strength, offset)) = shape_of(address).referent() else { continue };
                    let found = Discovered { reference, address, referent: address.add(offset as usize).cast() };
                    match strength {
                        Strength::Soft | Strength::Weak => self.clear_if_dead(&mut crew.lead, found),
                        Strength::Final if !update_referent(&mut crew.lead, found) => finals.push(found),
                        Strength::Final => {}
                        Strength::Phantom => phantoms.push(found),
                    }
                }
                for &found in &finals {
                    crew.lead.keep(found.referent);
                    crew.lead.stored(found.referent);
                }
                // The references' own slots may still be on the stack, so they are written only after it is empty.
                self.close(crew);
                for found in finals {
                    store(&mut crew.lead, found.address.add(next).cast(), found.reference.raw());
                    self.add_pending(&mut crew.lead, found);
                }
            }
            for found in phantoms {
                self.clear_if_dead(&mut crew.lead, found);
            }
        }
    }

    unsafe fn clear_if_dead<T: Tracer>(&mut self, tracer: &mut T, found: Discovered) {
        // SAFETY: `found` is a live reference object.
        unsafe {
            if !update_referent(tracer, found) {
                *found.referent = 0;
                self.add_pending(tracer, found);
            }
        }
    }

    unsafe fn add_pending<T: Tracer>(&mut self, tracer: &mut T, found: Discovered) {
        let (head, link) = (self.host.pending_references(), self.host.reference_fields().discovered as usize);
        // SAFETY: the host vouches for the head of its list, and for the link being inside every reference object.
        unsafe { store(tracer, found.address.add(link).cast(), head.replace(found.reference.raw())) };
        self.pending_references += 1;
    }
}

/// Points the reference at where its referent went, or returns false if that has not been reached.
unsafe fn update_referent<T: Tracer>(tracer: &mut T, found: Discovered) -> bool {
    // SAFETY: the slot is that of a live reference object, and has not been updated yet.
    unsafe {
        let survivor = ObjRef::from_raw(*found.referent).and_then(|referent| tracer.survivor(referent));
        survivor.map(|survivor| store(tracer, found.referent, survivor.raw())).is_some()
    }
}

unsafe fn store<T: Tracer>(tracer: &mut T, slot: *mut u32, value: u32) {
    // SAFETY: the slot is in a live object.
    unsafe {
        *slot = value;
        tracer.stored(slot);
    }
}
