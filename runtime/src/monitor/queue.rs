//! The threads that wait for monitors or on them.
//!
//! Queues are found by identity hash, which a move does not change, and exist only while a thread is in them. A
//! bucket is locked only by running threads, and never across a safepoint.

use std::collections::VecDeque;
use std::sync::LazyLock;

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};

use crate::{Mutator, Ref};

/// A thread in a queue. Its `blocker` is the object, and it stays until it has locked the bucket and found itself gone.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Waiter(pub(super) *const Mutator);

// SAFETY: other threads use only the mutator's roots, which are atomic, and what stays fixed while it is in a queue.
unsafe impl Send for Waiter {}

impl Waiter {
    /// The waiter's mutator. Callers hold the bucket.
    fn mutator(&self) -> &Mutator {
        // SAFETY: a thread outlives its time in a queue.
        unsafe { &*self.0 }
    }

    fn waits_for(self, object: Ref<'_>) -> bool {
        match &self.mutator().link.unmounting {
            Some(unmounting) => object.thread().get(unmounting.object.handle()) == object,
            None => self.mutator().blocker.get() == Some(object.raw()),
        }
    }

    /// Wakes a waiter that is not on a carrier. For any other, returns what to wake once the bucket is free.
    pub(super) fn wake(self, m: &Mutator) -> Option<&'static crate::thread::Parker> {
        let Some(unmounting) = &self.mutator().link.unmounting else { return Some(self.mutator().parker) };
        unmounting.wake(m);
        None
    }

    /// Shows a waiter that has been notified as waiting to enter.
    pub(super) fn notify(self, m: &Mutator) {
        if let Some(unmounting) = &self.mutator().link.unmounting {
            unmounting.notify(m);
        } else if let Some(thread) = m.read_root(&self.mutator().carrier_object) {
            thread.set_thread_status(crate::thread::Status::Blocked);
        }
    }
}

/// Which of a monitor's two queues.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Queue {
    /// Threads that want the monitor.
    Entry,
    /// Threads in `Object.wait`.
    Wait,
}

type Bucket = HashMap<(i32, Queue), VecDeque<Waiter>>;

static BUCKETS: LazyLock<[Mutex<Bucket>; 32]> = LazyLock::new(Default::default);

/// One object's queues, locked.
pub(super) struct Queues<'gc> {
    bucket: MutexGuard<'static, Bucket>,
    object: Ref<'gc>,
    hash: i32,
}

impl<'gc> Queues<'gc> {
    pub(super) fn lock(object: Ref<'gc>) -> Queues<'gc> {
        let hash = object.identity_hash();
        Queues { bucket: BUCKETS[hash as usize % BUCKETS.len()].lock(), object, hash }
    }

    pub(super) fn push(&mut self, queue: Queue, waiter: Waiter) {
        self.bucket.entry((self.hash, queue)).or_default().push_back(waiter);
    }

    /// Takes out the thread that has waited longest.
    pub(super) fn pop(&mut self, queue: Queue) -> Option<Waiter> {
        let object = self.object;
        self.take(queue, |waiter| waiter.waits_for(object))
    }

    /// Takes `waiter` out, and says whether it was there.
    pub(super) fn remove(&mut self, queue: Queue, waiter: Waiter) -> bool {
        self.take(queue, |other| other == waiter).is_some()
    }

    pub(super) fn contains(&self, queue: Queue, waiter: Waiter) -> bool {
        self.bucket.get(&(self.hash, queue)).is_some_and(|waiters| waiters.contains(&waiter))
    }

    fn take(&mut self, queue: Queue, wanted: impl Fn(Waiter) -> bool) -> Option<Waiter> {
        let waiters = self.bucket.get_mut(&(self.hash, queue))?;
        let waiter = waiters.remove(waiters.iter().position(|&waiter| wanted(waiter))?);
        if waiters.is_empty() {
            self.bucket.remove(&(self.hash, queue));
        }
        waiter
    }
}
