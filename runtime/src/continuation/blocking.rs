//! Virtual threads that free their carrier while they wait for a monitor or on one, from JDK 24.
//!
//! The thread joins the monitor's queue as any other does, says why it waits in `VirtualThread.state`, and yields. To
//! wake it, the VM hands it to the library's unblocker thread. As with any wait, it may be woken early.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use crate::{Global, Handle, Mutator, Ref, vm};

/// Values of `VirtualThread.state`.
const RUNNING: u32 = 2;
const BLOCKING: u32 = 12;
const BLOCKED: u32 = 13;
const WAITING: u32 = 15;
const WAIT: u32 = 16;
const TIMED_WAITING: u32 = 17;
const TIMED_WAIT: u32 = 18;

static TO_UNBLOCK: Mutex<VecDeque<Global>> = Mutex::new(VecDeque::new());
static ARRIVED: Condvar = Condvar::new();

/// What other threads need of a waiter whose stack, and so whose roots, may be parked.
pub(crate) struct Unmounting {
    pub(crate) object: Global,
    thread: Global,
    fields: Fields,
}

/// The offsets of fields of `VirtualThread`.
#[derive(Clone, Copy)]
struct Fields {
    state: u32,
    notified: u32,
    timeout: u32,
}

impl Fields {
    fn of(thread: Ref<'_>) -> Option<Fields> {
        static FIELDS: std::sync::OnceLock<Option<Fields>> = std::sync::OnceLock::new();
        let offset = |name| thread.class().find_field(name).map(|field| field.offset());
        *FIELDS.get_or_init(|| {
            Some(Fields { state: offset("state")?, notified: offset("notified")?, timeout: offset("timeout")? })
        })
    }
}

impl Unmounting {
    /// Has the thread scheduled again.
    pub(crate) fn wake(&self, m: &Mutator) {
        TO_UNBLOCK.lock().push_back(Global::new(m.get(self.thread.handle())));
        ARRIVED.notify_one();
    }

    /// Tells the library that the thread has gone from waiting on the monitor to waiting for it.
    pub(crate) fn notify(&self, m: &Mutator) {
        let thread = m.get(self.thread.handle());
        thread.set::<u8>(self.fields.notified, 1);
        fence(SeqCst);
        let block = |state| matches!(state, WAIT | TIMED_WAIT).then_some(BLOCKED);
        // In any other state the thread is still on its way out, and its carrier will see `notified`.
        let _ = thread.atomic(self.fields.state).fetch_update(SeqCst, SeqCst, block);
    }
}

impl Mutator {
    /// Decides whether the coming wait at `blocker` can free the carrier. The thread is in no queue.
    pub(crate) fn prepare_to_unmount(&mut self, own_frames: usize) {
        if self.is_continuation() && vm().jdk.unmounts_at_monitors() && self.link.unmounting.is_none() {
            self.link.unmounting = self.unmounting(own_frames);
        }
    }

    fn unmounting(&self, own_frames: usize) -> Option<Box<Unmounting>> {
        let thread = self.read_root(&self.thread_object).filter(|it| Some(it.raw()) != self.carrier_object.get())?;
        let (fields, object) = (Fields::of(thread)?, self.read_root(&self.blocker)?);
        // A continuation that the thread has entered itself would yield to the thread, not to its carrier.
        if self.pinned(own_frames).is_some() || self.stacks().count() != 2 || thread.get::<u32>(fields.state) != RUNNING
        {
            return None;
        }
        thread.set::<u8>(fields.notified, 0);
        Some(Box::new(Unmounting { object: Global::new(object), thread: Global::new(thread), fields }))
    }

    /// Yields until woken, if the wait has been prepared for that, and says whether it had.
    pub(crate) fn unmount_at_monitor(&mut self, is_wait: bool, deadline: Option<Instant>) -> bool {
        let Some(Unmounting { thread, fields, .. }) = self.link.unmounting.as_deref() else { return false };
        let (thread, fields) = (thread.handle(), *fields);
        if let Some(deadline) = deadline {
            let left = deadline.saturating_duration_since(Instant::now()).as_nanos().div_ceil(1_000_000);
            self.get(thread).set::<i64>(fields.timeout, left.clamp(1, i64::MAX as u128) as i64);
        }
        let state = match (is_wait, deadline) {
            (false, _) => BLOCKING,
            (true, None) => WAITING,
            (true, Some(_)) => TIMED_WAITING,
        };
        self.get(thread).atomic(fields.state).store(state, SeqCst);
        if self.yield_continuation().is_err() {
            // There is no heap to save the stack in. The thread keeps its carrier, and looks again soon.
            self.pending.set(None);
            self.get(thread).atomic(fields.state).store(RUNNING, SeqCst);
            self.blocked(|| std::thread::sleep(std::time::Duration::from_millis(1)));
        }
        true
    }

    /// Waits for a virtual thread whose monitor has been released.
    pub fn take_thread_to_unblock(&mut self) -> Handle {
        loop {
            let next = TO_UNBLOCK.lock().pop_front();
            if let Some(thread) = next {
                return self.root(self.get(thread.handle()));
            }
            self.blocked(|| ARRIVED.wait_while(&mut TO_UNBLOCK.lock(), |threads| threads.is_empty()));
        }
    }
}
