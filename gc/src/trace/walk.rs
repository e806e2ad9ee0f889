//! A walk over the live objects that changes nothing, for tools that look at the heap.

use heap::{ALIGNMENT, Bitmap, LayoutKind, ObjRef, shape_of};

use super::{all_roots, for_each_slot};
use crate::Host;
use crate::arena::Arena;

/// Visits every object that the roots lead to, once.
///
/// # Safety
/// The world is stopped.
pub(crate) unsafe fn walk(arena: &Arena, layout: LayoutKind, host: &mut dyn Host, visit: &mut dyn FnMut(ObjRef)) {
    let seen = Bitmap::new(arena.mapping.start()..arena.mapping.end()).expect("address space for a heap walk");
    let mut stack = Vec::new();
    let reach = |stack: &mut Vec<ObjRef>, slot: *mut u32| {
        // SAFETY: the slot is a root, or is in a live object.
        let reference = ObjRef::from_raw(unsafe { *slot });
        stack.extend(reference.filter(|reference| seen.mark::<false>(reference.target(), ALIGNMENT)));
    };
    all_roots(host, None, &mut |slot| reach(&mut stack, slot));
    while let Some(reference) = stack.pop() {
        visit(reference);
        // SAFETY: the reference was read from a root or a live object.
        unsafe {
            let object = layout.address(reference);
            for_each_slot(object as usize, shape_of(object), |slot| reach(&mut stack, slot));
        }
    }
}
