//! What the management beans report about threads.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use super::Status;
use crate::{Mutator, vm};

/// Figures for all the platform threads of the VM.
pub static TOTALS: Totals = Totals {
    started: AtomicU64::new(0),
    live: AtomicU64::new(0),
    peak: AtomicU64::new(0),
    allocated_by_ended: AtomicU64::new(0),
    times_stalls: AtomicBool::new(false),
};

/// The type of [`TOTALS`].
pub struct Totals {
    /// How many have started.
    pub started: AtomicU64,
    /// How many are alive.
    pub live: AtomicU64,
    /// The most that were alive at once.
    pub peak: AtomicU64,
    /// The bytes that those which have ended allocated.
    pub allocated_by_ended: AtomicU64,
    /// Whether stalls are timed as well as counted.
    pub times_stalls: AtomicBool,
}

impl Totals {
    pub(super) fn thread_started(&self) {
        self.started.fetch_add(1, Relaxed);
        self.peak.fetch_max(self.live.fetch_add(1, Relaxed) + 1, Relaxed);
    }

    pub(super) fn thread_ended(&self, allocated: u64) {
        self.live.fetch_sub(1, Relaxed);
        self.allocated_by_ended.fetch_add(allocated, Relaxed);
    }
}

/// How often and how long one thread has stopped for one kind of reason. Only that thread starts and ends a stall.
#[derive(Default)]
pub struct Stalls {
    count: AtomicU64,
    nanoseconds: AtomicU64,
    /// When the present stall began, if it is timed, and otherwise 0.
    since: AtomicU64,
}

fn now() -> u64 {
    vm().started.elapsed().as_nanos() as u64
}

impl Stalls {
    /// How many there have been.
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    /// How long the timed ones have lasted, the present one included.
    pub fn time(&self) -> Duration {
        let present = Some(self.since.load(Relaxed)).filter(|&since| since != 0).map_or(0, |since| now() - since);
        Duration::from_nanos(self.nanoseconds.load(Relaxed) + present)
    }

    /// Forgets the time so far.
    pub fn reset_time(&self) {
        self.nanoseconds.store(0, Relaxed);
    }

    pub(super) fn reset(&self) {
        self.count.store(0, Relaxed);
        self.reset_time();
    }

    fn begin(&self) {
        self.count.store(self.count() + 1, Relaxed);
        if TOTALS.times_stalls.load(Relaxed) {
            self.since.store(now(), Relaxed);
        }
    }

    fn end(&self) {
        if self.since.load(Relaxed) != 0 {
            self.nanoseconds.store(self.time().as_nanos() as u64, Relaxed);
            self.since.store(0, Relaxed);
        }
    }
}

impl Mutator {
    /// The thread's waits to enter a monitor, and then its sleeps, parks and waits on one.
    pub fn stalls(&self) -> &[Stalls; 2] {
        &self.parker.stalls
    }

    /// The bytes that the thread has allocated.
    pub fn allocated_bytes(&self) -> u64 {
        self.tlab.allocated()
    }

    pub(super) fn count_stall(&self, status: Status) {
        let [blocked, waited] = self.stalls();
        blocked.end();
        waited.end();
        match status {
            Status::New | Status::Runnable | Status::Terminated => {}
            Status::Blocked => blocked.begin(),
            _ => waited.begin(),
        }
    }
}
