//! The places in code that remember a class which can be unloaded before that code is.

use std::collections::HashSet;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use heap::Owner;
use loader::{ClassRef, LoaderRef};
use parking_lot::Mutex;

use crate::code::Code;

struct Entry {
    /// The owner of `cell`.
    holder: LoaderRef,
    /// The owner of the class.
    referent: LoaderRef,
    cell: &'static AtomicU32,
    /// What makes the cell forget the class.
    cleared: u32,
}

/// It is never held across a safepoint.
static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// Has `cleared` stored in `cell`, which belongs to `code`, when `class` is unloaded.
pub(crate) fn watch(code: &Code, class: ClassRef, cell: &'static AtomicU32, cleared: u32) {
    let (holder, referent) = (code.method().class().holder(), class.holder());
    if referent != holder && referent.owner() != Owner::NONE {
        ENTRIES.lock().push(Entry { holder, referent, cell, cleared });
    }
}

/// Clears what remembers a class of these loaders. The world is stopped.
pub(crate) fn forget(dead: &[LoaderRef]) {
    let dead: HashSet<u32> = dead.iter().map(|loader| loader.address()).collect();
    ENTRIES.lock().retain(|entry| {
        let [holder_died, referent_died] = [entry.holder, entry.referent].map(|it| dead.contains(&it.address()));
        if referent_died && !holder_died {
            entry.cell.store(entry.cleared, Relaxed);
        }
        !holder_died && !referent_died
    });
}
