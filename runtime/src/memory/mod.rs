//! Allocation, and the VM's side of collection.

mod allocation;
mod collection;
mod heap_dump;
mod layout;
mod out_of_memory;
mod references;
mod report;
mod roots;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use self::references::PendingList;
use self::report::History;
pub use self::report::{Collection, METASPACE, cause_name};
use crate::Global;

/// What the VM keeps between collections.
#[derive(Default)]
pub struct Memory {
    pending: PendingList,
    /// Held by the thread that is to collect next. Others wait for it only while they count as stopped.
    turn: Mutex<()>,
    /// How many collections have run.
    collections: AtomicU64,
    /// Set while a collection waits for JNI critical sections to end, so that no new ones start.
    is_waiting_for_critical: AtomicBool,
    /// The error for when there is no room to make one.
    out_of_memory: OnceLock<Global>,
    /// The classes whose mirrors may be young. A young collection skips all others.
    young_mirrors: Mutex<Vec<loader::ClassRef>>,
    history: Mutex<History>,
    listener: OnceLock<fn(&Collection)>,
}

impl Memory {
    /// How many collections have run.
    #[inline]
    pub fn collections(&self) -> u64 {
        self.collections.load(std::sync::atomic::Ordering::Relaxed)
    }
}
