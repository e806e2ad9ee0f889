//! The graph that a heap is compared with. Nothing in it moves or is freed.

use heap::Strength;

use crate::shapes::{Kind, OWNERS};

/// An object's place in [`Model::objects`].
pub type Id = u32;

pub const ROOTS: usize = 12;
/// The roots are followed by one slot for each owner, and then by the weak roots.
pub const FIRST_WEAK: usize = ROOTS + OWNERS;
pub const SLOTS: usize = FIRST_WEAK + 4;

/// The owner that also lives while the object in its slot does.
pub const ANCHORED: usize = 2;

pub struct Object {
    pub kind: Kind,
    pub slots: Vec<Option<Id>>,
    pub referent: Option<Id>,
    /// Whether this is a final reference that has been handed over.
    pub is_due: bool,
}

#[derive(Default)]
pub struct Model {
    pub objects: Vec<Object>,
    pub roots: [Option<Id>; SLOTS],
}

/// Which objects and owners a trace reaches.
pub struct Reach {
    pub objects: Vec<bool>,
    pub owners: [bool; OWNERS],
}

impl Model {
    /// What the roots lead to, through the referents that are `followed`. The first `live_owners` are roots too.
    pub fn reach(&self, live_owners: usize, followed: &[Strength]) -> Reach {
        let owners = std::array::from_fn(|owner| owner < live_owners);
        let mut reach = Reach { objects: vec![false; self.objects.len()], owners };
        let mut stack: Vec<Id> = self.roots[..ROOTS + live_owners].iter().flatten().copied().collect();
        while let Some(id) = stack.pop() {
            if std::mem::replace(&mut reach.objects[id as usize], true) {
                continue;
            }
            let object = &self.objects[id as usize];
            reach.owners[ANCHORED] |= self.roots[ROOTS + ANCHORED] == Some(id);
            stack.extend(object.slots.iter().flatten());
            match object.kind {
                Kind::Reference(strength) if object.is_due || followed.contains(&strength) => {
                    stack.extend(object.referent)
                }
                Kind::Owned(owner) => {
                    reach.owners[owner] = true;
                    stack.extend(self.roots[ROOTS + owner]);
                }
                _ => {}
            }
        }
        reach
    }
}
