//! How a thread sleeps, and how others wake it.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const EMPTY: i32 = 0;
const SET: i32 = 1;
const SLEEPING: i32 = -1;

/// A permit that any thread can give and one thread waits for. A wait may end early, so waiters test their condition
/// in a loop.
#[derive(Default)]
pub(crate) struct Event(AtomicI32);

impl Event {
    /// Takes the permit if it is there.
    pub(crate) fn try_take(&self) -> bool {
        self.0.swap(EMPTY, Acquire) == SET
    }

    /// Takes the permit, waiting for it until `deadline`.
    pub(crate) fn wait(&self, deadline: Option<Instant>) {
        if self.0.fetch_sub(1, Acquire) == SET {
            return;
        }
        while self.0.load(Acquire) == SLEEPING {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                break;
            }
            let timeout =
                left.map(|left| libc::timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos().into() });
            self.futex(libc::FUTEX_WAIT, SLEEPING, timeout.as_ref());
        }
        self.0.swap(EMPTY, Acquire);
    }

    /// Gives the permit.
    pub(crate) fn set(&self) {
        if self.0.swap(SET, Release) == SLEEPING {
            self.futex(libc::FUTEX_WAKE, 1, None);
        }
    }

    fn futex(&self, operation: i32, value: i32, timeout: Option<&libc::timespec>) {
        let timeout = timeout.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: both pointers are valid during the call. Every way that it can fail is an early wake.
        unsafe {
            libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, value, timeout)
        };
    }
}

/// A thread's events. Its address is the `Thread`'s `eetop`.
///
/// Parkers are reused and never freed, so waking a thread that has just ended only wakes another one early.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Parker {
    /// The permit of `LockSupport`.
    pub(crate) permit: Event,
    /// For monitors and sleep, which must not use up that permit.
    pub(crate) signal: Event,
    pub(super) stalls: [super::statistics::Stalls; 2],
    /// What `Thread.stop` wants the thread to throw.
    pub(super) stop: Mutex<Option<crate::Global>>,
}

static UNUSED: Mutex<Vec<&'static Parker>> = Mutex::new(Vec::new());

impl Parker {
    pub(crate) fn acquire() -> &'static Parker {
        let parker = UNUSED.lock().pop().unwrap_or_else(|| Box::leak(Box::default()));
        parker.permit.try_take();
        parker.stalls.iter().for_each(|stalls| stalls.reset());
        parker
    }

    pub(crate) fn release(&'static self) {
        UNUSED.lock().push(self);
    }
}
