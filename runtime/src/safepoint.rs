//! Stopping the world.
//!
//! A thread is either running, and polls, or stopped, and touches no object: it is in native code or is blocked. To
//! stop the world, a thread takes the list of threads, raises every poll flag and waits until the others are stopped.
//! It holds the list until it is done, so a thread that finds its flag raised waits by taking the list in its turn.
//!
//! A running thread never waits for a lock that can be held across a safepoint.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::Duration;

use parking_lot::{RwLock, RwLockWriteGuard};

use crate::{Mutator, vm};

pub(crate) const RUNNING: u32 = 0;
pub(crate) const STOPPED: u32 = 1;

struct Threads(Vec<*mut Mutator>);

// SAFETY: a mutator is listed only while it lives, and others use it only through atomics, or while it is stopped.
unsafe impl Send for Threads {}
// SAFETY: as above.
unsafe impl Sync for Threads {}

static THREADS: RwLock<Threads> = RwLock::new(Threads(Vec::new()));

/// Proof that all other threads are stopped. They go on when it is dropped.
pub struct StoppedWorld {
    threads: RwLockWriteGuard<'static, Threads>,
}

impl StoppedWorld {
    /// Every attached thread, the caller included, oldest first.
    pub fn threads(&self) -> impl Iterator<Item = &Mutator> {
        // SAFETY: listed mutators are alive, and are stopped while `self` exists.
        self.threads.0.iter().map(|&thread| unsafe { &*thread })
    }

    /// The same, for a caller that changes them.
    pub fn thread_pointers(&self) -> &[*mut Mutator] {
        &self.threads.0
    }
}

impl Drop for StoppedWorld {
    fn drop(&mut self) {
        self.threads().for_each(Mutator::lower_poll);
    }
}

impl Mutator {
    /// Lists a new, stopped mutator, and lets it run.
    pub(crate) fn register(&mut self) {
        THREADS.write().0.push(self);
        self.leave_native();
    }

    pub(crate) fn unregister(&mut self) {
        self.enter_native();
        let this: *mut Mutator = self;
        let threads = &mut THREADS.write().0;
        if let Some(index) = threads.iter().rposition(|&thread| thread == this) {
            threads.remove(index);
        }
    }

    fn lower_poll(&self) {
        self.entry_limit.store(self.native_limit, Relaxed);
        self.poll.store(0, Relaxed);
    }

    /// Moves the limit of the OS stack, without losing a request to stop.
    pub fn set_native_limit(&mut self, limit: usize) {
        let old = std::mem::replace(&mut self.native_limit, limit);
        // If this fails a poll is raised, and lowering it will store the new limit.
        let _ = self.entry_limit.compare_exchange(old, limit, Relaxed, Relaxed);
    }

    /// Lets a waiting collection, or other operation on the stopped world, happen.
    #[inline]
    pub fn safepoint(&mut self) {
        if self.poll.load(Relaxed) != 0 {
            self.wait_for_world();
        }
    }

    #[cold]
    fn wait_for_world(&mut self) {
        self.enter_native();
        // While the list is held here nobody is stopping the world, and whoever does so next sees this thread run.
        let _list = THREADS.read();
        self.state.store(RUNNING, SeqCst);
    }

    /// Makes the thread count as stopped. It must touch no object until [`Mutator::leave_native`].
    #[inline(always)]
    pub fn enter_native(&mut self) {
        self.state.store(STOPPED, Release);
    }

    /// Makes the thread run again, once the world does.
    #[inline(always)]
    pub fn leave_native(&mut self) {
        // This store and load pair with those in `stop_the_world`: at least one side sees the other's store.
        self.state.store(RUNNING, SeqCst);
        if self.poll.load(SeqCst) != 0 {
            self.wait_for_world();
        }
    }

    /// Whether the thread counts as stopped.
    pub fn is_in_native(&self) -> bool {
        self.state.load(Relaxed) == STOPPED
    }

    /// Runs `work`, which may block but touches no object, while the thread counts as stopped.
    #[inline]
    pub fn blocked<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.enter_native();
        let result = work();
        self.leave_native();
        result
    }

    /// Runs `work` while all other threads are stopped. It must not reach a safepoint itself.
    pub fn stop_the_world<T>(&mut self, work: impl FnOnce(&mut Mutator, &StoppedWorld) -> T) -> T {
        self.enter_native();
        let world = StoppedWorld { threads: THREADS.write() };
        for thread in world.threads() {
            thread.poll.store(1, SeqCst);
            thread.entry_limit.store(usize::MAX, SeqCst);
        }
        for thread in world.threads() {
            let mut tries = 0_u32;
            while thread.state.load(SeqCst) == RUNNING {
                tries += 1;
                match tries {
                    0..200 => std::hint::spin_loop(),
                    200..2000 => std::thread::yield_now(),
                    _ => std::thread::sleep(Duration::from_micros(50)),
                }
            }
        }
        self.lower_poll();
        self.state.store(RUNNING, Relaxed);
        work(self, &world)
    }

    /// Runs `work` on the list of attached threads, which go on running.
    pub(crate) fn with_thread_list<T>(&mut self, work: impl FnOnce(&Mutator, &[*mut Mutator]) -> T) -> T {
        self.enter_native();
        let list = THREADS.read();
        self.state.store(RUNNING, SeqCst);
        work(self, &list.0)
    }

    /// Stops all other threads for good, and ends the VM with `status`.
    pub fn halt(&mut self, status: i32) -> ! {
        self.stop_the_world(|m, world| {
            if let Some(observer) = vm().observer() {
                observer.halting(m, world);
            }
            vm().exit(status)
        })
    }
}
