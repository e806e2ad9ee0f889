//! A heap and a model that are changed in step, and compared after every collection.

use heap::{Direct, ELEMENTS_OFFSET, Handles, LENGTH_OFFSET, LayoutKind, ObjRef, Owner, Strength, Tlab, mark};
use rjvm_gc::{Cause, Config, Extent, Heap, Host, ReferenceFields, Report};

use crate::model::{ANCHORED, FIRST_WEAK, Id, Model, Object, ROOTS, Reach, SLOTS};
use crate::shapes::{DISCOVERED, ID, Kind, LINK, NEXT, OWNERS, REFERENT, Shapes, slot_offset};

#[derive(Default)]
struct Roots {
    slots: [u32; SLOTS],
    pending: u32,
    died: [bool; OWNERS],
}

impl Host for Roots {
    fn roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        self.slots[..ROOTS].iter_mut().for_each(|slot| visit(slot));
    }

    fn owners(&mut self, visit: &mut dyn FnMut(Owner)) {
        (1..=OWNERS as u32).map(Owner).for_each(visit);
    }

    fn owner_roots(&mut self, owner: Owner, visit: &mut dyn FnMut(*mut u32)) {
        visit(&mut self.slots[ROOTS + owner.0 as usize - 1]);
    }

    fn live_owners(&mut self, visit: &mut dyn FnMut(Owner)) {
        visit(Owner(1));
    }

    fn owner_anchor(&mut self, owner: Owner) -> Option<ObjRef> {
        ObjRef::from_raw(self.slots[ROOTS + ANCHORED]).filter(|_| owner.0 as usize - 1 == ANCHORED)
    }

    fn weak_roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        self.slots[FIRST_WEAK..].iter_mut().for_each(|slot| visit(slot));
    }

    fn pending_references(&mut self) -> *mut u32 {
        &mut self.pending
    }

    fn reference_fields(&self) -> ReferenceFields {
        ReferenceFields { discovered: DISCOVERED as u32, next: NEXT as u32 }
    }

    fn owner_died(&mut self, owner: Owner) {
        self.died[owner.0 as usize - 1] = true;
    }
}

pub struct World {
    pub heap: Heap,
    model: Model,
    roots: Roots,
    /// Allocation takes turns between them, as threads would.
    tlabs: [Tlab; 2],
    shapes: Shapes,
}

/// The bits of the mark word that a collection must keep.
fn mark_of(id: Id) -> u32 {
    id.wrapping_mul(0x9e37_79b9) & !mark::AGE_MASK
}

impl World {
    pub fn new(config: &Config) -> World {
        let heap = Heap::new(config).unwrap();
        World {
            heap,
            model: Model::default(),
            roots: Roots::default(),
            tlabs: Default::default(),
            shapes: Shapes::new(),
        }
    }

    fn address(&self, object: u32) -> *mut u8 {
        // SAFETY: references come from the roots and from the objects that they lead to.
        unsafe { self.heap.layout().address(ObjRef::from_raw(object).expect("a reference")) }
    }

    fn read(&self, object: u32, offset: usize) -> u32 {
        // SAFETY: offsets are those of the object's kind.
        unsafe { self.address(object).add(offset).cast::<u32>().read() }
    }

    fn write(&mut self, object: u32, offset: usize, value: u32) {
        // SAFETY: offsets are those of the object's kind.
        unsafe { self.address(object).add(offset).cast::<u32>().write(value) }
    }

    fn write_reference(&mut self, object: u32, offset: usize, value: u32) {
        self.write(object, offset, value);
        // SAFETY: the slot is in this heap.
        unsafe { heap::mark_card(self.heap.card_base(), self.address(object) as usize + offset) };
    }

    /// What follows the header and the number of an object of bytes.
    fn bytes(&mut self, object: u32, length: u32) -> &mut [u8] {
        // SAFETY: the array has `length` bytes.
        unsafe { std::slice::from_raw_parts_mut(self.address(object).add(ELEMENTS_OFFSET), length as usize) }
    }

    fn try_allocate(&mut self, kind: Kind) -> Option<u32> {
        let (shape, size) = (self.shapes.of(kind), self.shapes.size(kind));
        let tlab = &mut self.tlabs[self.model.objects.len() / 100 % 2];
        // SAFETY: the buffer is this heap's, and the size is that of the shape.
        unsafe {
            let fast = match self.heap.layout() {
                LayoutKind::Direct => tlab.allocate::<Direct>(shape, size),
                LayoutKind::Handle => tlab.allocate::<Handles>(shape, size),
            };
            fast.or_else(|| self.heap.allocate(tlab, shape, size, kind.length())).map(ObjRef::raw)
        }
    }

    /// Puts a new object in a root. A reference object refers to what was there. Returns false if the heap is full.
    pub fn allocate(&mut self, root: usize, kind: Kind) -> bool {
        let bytes = self.shapes.size(kind);
        let mut causes = [Cause::Allocation { bytes }, Cause::LastResort { bytes }].into_iter();
        let object = loop {
            match (self.try_allocate(kind), causes.next()) {
                (Some(object), _) => break object,
                (None, Some(cause)) => _ = self.collect(cause),
                (None, None) => return false,
            }
        };
        assert_eq!([self.read(object, 0), self.read(object, ID)], [0, 0], "a new object is zeroed");
        assert!(self.bytes(object, (bytes - ELEMENTS_OFFSET) as u32).iter().all(|&byte| byte == 0));
        let id = self.model.objects.len() as Id;
        self.write(object, 0, mark_of(id));
        self.write(object, ID, id);
        let mut referent = None;
        match kind {
            Kind::Array(length) | Kind::Bytes(length) => self.write(object, LENGTH_OFFSET, length),
            Kind::Extended => self.write(object, LINK, std::ptr::from_ref(self.shapes.extension()) as usize as u32),
            Kind::Reference(_) => {
                self.write(object, REFERENT, self.roots.slots[root]);
                referent = self.model.roots[root];
            }
            Kind::Pair | Kind::Owned(_) => {}
        }
        if let Kind::Bytes(length) = kind {
            self.bytes(object, length).fill(id as u8);
        }
        self.model.objects.push(Object { kind, slots: vec![None; kind.slots()], referent, is_due: false });
        (self.roots.slots[root], self.model.roots[root]) = (object, Some(id));
        true
    }

    /// Copies one root, or null, to another.
    pub fn assign(&mut self, to: usize, from: Option<usize>) {
        self.roots.slots[to] = from.map_or(0, |from| self.roots.slots[from]);
        self.model.roots[to] = from.and_then(|from| self.model.roots[from]);
    }

    fn slot(&self, root: usize, index: usize) -> Option<(usize, usize)> {
        let id = self.model.roots[root]? as usize;
        Some((id, index.checked_rem(self.model.objects[id].slots.len())?))
    }

    /// Stores the root `value` in a slot of the object in the root `holder`, if that has slots.
    pub fn store(&mut self, holder: usize, index: usize, value: usize) {
        if let Some((id, index)) = self.slot(holder, index) {
            self.model.objects[id].slots[index] = self.model.roots[value];
            self.write_reference(self.roots.slots[holder], slot_offset(index), self.roots.slots[value]);
        }
    }

    /// Loads a slot of the object in the root `holder`, if that has slots, into the root `to`.
    pub fn load(&mut self, to: usize, holder: usize, index: usize) {
        if let Some((id, index)) = self.slot(holder, index) {
            self.roots.slots[to] = self.read(self.roots.slots[holder], slot_offset(index));
            self.model.roots[to] = self.model.objects[id].slots[index];
        }
    }

    /// Collects, checks that nothing died too early or, in a full collection, too late, and compares the graphs.
    pub fn collect(&mut self, cause: Cause) -> Report {
        self.tlabs.iter_mut().for_each(|tlab| self.heap.retire(tlab));
        // SAFETY: there is one thread, its buffers are retired, and it keeps references only in its roots.
        let report = unsafe { self.heap.collect(cause, &mut self.roots) };
        let is_full = report.extent == Extent::Full;
        assert!(is_full || matches!(cause, Cause::Allocation { .. }));
        assert!(report.after <= self.heap.maximum());

        let live_owners = if is_full { 1 } else { OWNERS };
        assert!(report.cleared_soft || !matches!(cause, Cause::LastResort { .. }));
        let kept = &[Strength::Soft, Strength::Final][usize::from(report.cleared_soft)..];
        let strong = self.model.reach(live_owners, &kept[..kept.len() - 1]);
        let alive = self.model.reach(live_owners, kept);
        self.take_pending(report.pending_references, &strong, &alive);
        for (owner, died) in std::mem::take(&mut self.roots.died).into_iter().enumerate() {
            assert_eq!(died, !alive.owners[owner], "whether owner {owner} died");
            if died {
                self.assign(ROOTS + owner, None);
            }
        }
        for slot in FIRST_WEAK..SLOTS {
            match self.model.roots[slot].map(|id| alive.objects[id as usize]) {
                Some(true) | None => {}
                Some(false) if is_full => self.model.roots[slot] = None,
                // A young collection may keep a dead object, but the model has lost track of its references.
                Some(false) => self.assign(slot, None),
            }
        }
        if is_full {
            self.check_nothing_is_overdue(&strong, &alive);
        }
        self.compare();
        report
    }

    fn take_pending(&mut self, count: usize, strong: &Reach, alive: &Reach) {
        let mut reference = std::mem::take(&mut self.roots.pending);
        for _ in 0..count {
            let id = self.read(reference, ID) as usize;
            let object = &mut self.model.objects[id];
            let Kind::Reference(strength) = object.kind else { panic!("{:?} is pending", object.kind) };
            let referent = object.referent.expect("a reference is pending only once") as usize;
            let reach = if strength == Strength::Phantom { alive } else { strong };
            assert!(!reach.objects[referent] && !object.is_due, "{strength:?} reference {id} is pending too early");
            match strength {
                Strength::Final => object.is_due = true,
                _ => object.referent = None,
            }
            let next = self.read(reference, DISCOVERED);
            self.write_reference(reference, DISCOVERED, 0);
            reference = next;
        }
        assert_eq!(reference, 0, "the pending list is as long as the report says");
    }

    fn check_nothing_is_overdue(&self, strong: &Reach, alive: &Reach) {
        for (id, object) in self.model.objects.iter().enumerate().filter(|&(id, _)| alive.objects[id]) {
            if let (Kind::Reference(strength), Some(referent), false) = (object.kind, object.referent, object.is_due) {
                let reach = if strong.objects[id] && strength != Strength::Phantom { strong } else { alive };
                assert!(reach.objects[referent as usize], "{strength:?} reference {id} should be pending");
            }
        }
    }

    /// Checks that a walk of the heap visits exactly what the model reaches.
    pub fn check_walk(&mut self) {
        let mut objects = Vec::new();
        // SAFETY: there is one thread.
        unsafe { self.heap.for_each_object(&mut self.roots, &mut |object| objects.push(object.raw())) };
        let mut visited: Vec<_> = objects.into_iter().map(|object| self.read(object, ID) as usize).collect();
        visited.sort_unstable();
        let reach = self.model.reach(OWNERS, &[Strength::Soft, Strength::Weak, Strength::Final, Strength::Phantom]);
        assert_eq!(visited, (0..reach.objects.len()).filter(|&id| reach.objects[id]).collect::<Vec<_>>());
    }

    /// Walks both graphs from the roots. Each object of the model must be one object of the heap, with its contents.
    pub fn compare(&mut self) {
        let mut found = vec![0; self.model.objects.len()];
        let mut stack: Vec<_> = self.model.roots.into_iter().zip(self.roots.slots).collect();
        while let Some((id, object)) = stack.pop() {
            assert_eq!(id, (object != 0).then(|| self.read(object, ID)));
            let Some(id) = id else { continue };
            let earlier = std::mem::replace(&mut found[id as usize], object);
            if earlier != 0 {
                assert_eq!(earlier, object, "object {id} exists twice");
                continue;
            }
            let expected = &self.model.objects[id as usize];
            assert_eq!(self.read(object, 0) & !mark::AGE_MASK, mark_of(id));
            assert_eq!(self.read(object, 4) as usize, std::ptr::from_ref(self.shapes.of(expected.kind)) as usize);
            let slots = expected.slots.iter().enumerate();
            stack.extend(slots.map(|(index, &id)| (id, self.read(object, slot_offset(index)))));
            match expected.kind {
                Kind::Reference(_) => {
                    assert_eq!(self.read(object, NEXT), if expected.is_due { object } else { 0 });
                    stack.push((expected.referent, self.read(object, REFERENT)));
                }
                Kind::Bytes(length) => assert!(self.bytes(object, length).iter().all(|&byte| byte == id as u8)),
                _ => {}
            }
        }
    }
}
