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
    /// The stack that each thread is on.
    running: Vec<*mut Mutator>,
    _list: RwLockWriteGuard<'static, Threads>,
}

impl StoppedWorld {
    /// Every attached thread, the caller included, oldest first. One that carries a continuation is given as that;
    /// [`Mutator::stacks`] leads to the rest.
    pub fn threads(&self) -> impl Iterator<Item = &Mutator> {
        // SAFETY: listed mutators are alive, and are stopped while `self` exists.
        self.running.iter().map(|&thread| unsafe { &*thread })
    }

    /// The same, for a caller that changes them.
    pub fn thread_pointers(&self) -> &[*mut Mutator] {
        &self.running
    }

    /// Reports every stack that has frames: those of threads, and those of parked continuations. Of the latter only
    /// the methods can be read, since their references are saved elsewhere.
    pub fn for_each_stack(&self, visit: &mut dyn FnMut(&Mutator)) {
        self.threads().flat_map(Mutator::stacks).for_each(&mut *visit);
        // SAFETY: the world is stopped while `self` exists.
        unsafe { crate::continuation::for_each_parked(visit) };
    }
}

impl Drop for StoppedWorld {
    fn drop(&mut self) {
        self.threads().for_each(Mutator::lower_poll);
    }
}

/// Asks the stack that an OS thread is on to stop, and returns that stack.
unsafe fn raise_poll(thread: *mut Mutator) -> *mut Mutator {
    // SAFETY: the caller passes a listed mutator. A continuation's stays mapped for good, and the fields are atomic.
    unsafe {
        let running = Mutator::running_on(thread);
        if (*running).poll.load(SeqCst) == 0 {
            (*running).poll.store(1, SeqCst);
            (*running).entry_limit.store(usize::MAX, SeqCst);
        }
        running
    }
}

/// Returns the stack on which an OS thread has stopped. It may change stacks first, so each is asked in turn.
unsafe fn wait_until_stopped(thread: *mut Mutator) -> *mut Mutator {
    let mut tries = 0_u32;
    loop {
        // SAFETY: as in `raise_poll`.
        unsafe {
            let running = raise_poll(thread);
            if (*running).state.load(SeqCst) == STOPPED && Mutator::running_on(thread) == running {
                return running;
            }
        }
        tries = tries.saturating_add(1);
        match tries {
            0..200 => std::hint::spin_loop(),
            200..2000 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(50)),
        }
    }
}

impl Mutator {
    /// Lists a new mutator, and lets it run.
    pub(crate) fn register(&mut self) {
        self.enter_native();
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
        // A stack that was left while its flag was raised still has it raised.
        self.lower_poll();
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
        let list = THREADS.write();
        for &thread in &list.0 {
            // SAFETY: listed mutators are alive.
            unsafe { raise_poll(thread) };
        }
        // SAFETY: as above.
        let running = list.0.iter().map(|&thread| unsafe { wait_until_stopped(thread) }).collect();
        let world = StoppedWorld { running, _list: list };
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
