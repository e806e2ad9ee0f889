//! Finding what is alive: the order of roots, owners and reference objects, which is the same for every collector.
//!
//! A [`Tracer`] decides what reaching an object means. [`evacuate`] copies it and [`mark`] sets its bits.

pub(crate) mod compact;
pub(crate) mod evacuate;
pub(crate) mod mark;
mod references;
mod slots;
mod walk;
mod work;

use std::time::Instant;

use foldhash::HashSet;
use heap::{Layout, ObjRef, Owner};

pub(crate) use self::slots::for_each_slot;
pub(crate) use self::walk::walk;
use self::work::{Crew, Findings};
use crate::arena::Arena;
use crate::{Cause, Extent, Host};

/// One thread's part in a trace. Its unsafe methods need the world stopped and the heap whole.
pub(crate) trait Tracer: Send + Sync + Sized {
    type Layout: Layout;

    /// The tracer's stack, and what it has come across.
    fn findings(&mut self) -> &mut Findings;

    /// A tracer with no work, for another thread.
    fn fork(&self) -> Self;

    /// Keeps the object in `slot` alive and updates the slot now. No other tracer is running.
    unsafe fn keep(&mut self, slot: *mut u32);

    /// Does about `quota` tasks, and returns false if there are none left. `SHARED` says that other tracers run too.
    unsafe fn work<const SHARED: bool>(&mut self, quota: usize) -> bool;

    /// What `reference` has become, or `None` if its object has not been reached.
    unsafe fn survivor(&self, reference: ObjRef) -> Option<ObjRef>;

    /// The write barrier, for a store that the collector made to a slot in the heap.
    unsafe fn stored(&mut self, _slot: *mut u32) {}
}

/// One collection.
pub(crate) struct Cycle<'a> {
    pub(crate) arena: &'a Arena,
    pub(crate) host: &'a mut dyn Host,
    pub(crate) cause: Cause,
    pub(crate) start: Instant,
    clears_soft: bool,
    dead_owners: HashSet<Owner>,
    pending_references: usize,
}

/// Visits the strong roots, and those of every owner that is not among `dead`.
pub(crate) fn all_roots(host: &mut dyn Host, dead: Option<&HashSet<Owner>>, visit: &mut dyn FnMut(*mut u32)) {
    host.roots(visit);
    visit(host.pending_references());
    let mut owners = Vec::new();
    host.owners(&mut |owner| owners.push(owner));
    for owner in owners.into_iter().filter(|owner| dead.is_none_or(|dead| !dead.contains(owner))) {
        host.owner_roots(owner, visit);
    }
}

impl<'a> Cycle<'a> {
    pub(crate) fn new(arena: &'a Arena, host: &'a mut dyn Host, cause: Cause, clears_soft: bool) -> Cycle<'a> {
        Cycle {
            arena,
            host,
            cause,
            clears_soft,
            start: Instant::now(),
            dead_owners: HashSet::default(),
            pending_references: 0,
        }
    }

    /// Reaches everything that is alive, and settles reference objects and weak roots. Returns the tracers that took
    /// part, of which the first is `tracer`.
    ///
    /// # Safety
    /// That of [`Heap::collect`](crate::Heap::collect).
    pub(crate) unsafe fn trace<T: Tracer>(&mut self, extent: Extent, mut tracer: T) -> Vec<T> {
        let findings = tracer.findings();
        findings.clears_soft = self.clears_soft && extent == Extent::Full;
        findings.next_offset = self.host.reference_fields().next;
        if extent == Extent::Full {
            self.host.owners(&mut |owner| _ = self.dead_owners.insert(owner));
            self.host.live_owners(&mut |owner| _ = findings.owners.insert(owner));
        }
        // SAFETY: the host reports valid slots, and the caller has stopped the world.
        unsafe {
            let keep = &mut |slot| tracer.keep(slot);
            keep(self.host.pending_references());
            match extent {
                Extent::Young => self.host.young_roots(keep),
                Extent::Full => self.host.roots(keep),
            }
            let mut crew = Crew::new(tracer);
            self.close(&mut crew);
            self.settle_references(&mut crew);
            let tracer = &crew.lead;
            self.host.weak_roots(&mut |slot| {
                if let Some(reference) = ObjRef::from_raw(*slot) {
                    let survivor = tracer.survivor(reference);
                    if survivor != Some(reference) {
                        *slot = ObjRef::bits(survivor);
                    }
                }
            });
            crew.disband()
        }
    }

    /// Traces until no object, and no owner named by one, leads to anything new.
    unsafe fn close<T: Tracer>(&mut self, crew: &mut Crew<T>) {
        loop {
            // SAFETY: the world is stopped.
            unsafe { crew.drain(self.arena) };
            let mut owners = std::mem::take(&mut crew.lead.findings().owners);
            if owners.is_disjoint(&self.dead_owners) {
                // SAFETY: an owner's roots are as they were before the collection, until it is found to be alive.
                let is_reached = |anchor| unsafe { crew.lead.survivor(anchor) }.is_some();
                owners
                    .extend(self.dead_owners.iter().filter(|&&it| self.host.owner_anchor(it).is_some_and(is_reached)));
            }
            owners.retain(|owner| self.dead_owners.remove(owner));
            if owners.is_empty() {
                return;
            }
            for owner in owners {
                // SAFETY: the host reports valid slots.
                self.host.owner_roots(owner, &mut |slot| unsafe { crew.lead.keep(slot) });
            }
        }
    }

    /// Visits every slot outside the heap that may hold a reference after a trace.
    pub(crate) fn surviving_roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        all_roots(self.host, Some(&self.dead_owners), visit);
        self.host.weak_roots(visit);
    }

    /// Tells the host which owners died, and returns how many references were added to its pending list.
    pub(crate) fn finish(self) -> usize {
        self.dead_owners.into_iter().for_each(|owner| self.host.owner_died(owner));
        self.pending_references
    }
}
