//! What the inspector asks of Linux.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// Makes SIGUSR1 a request for the page.
pub fn listen_for_requests() {
    extern "C" fn on_signal(_: libc::c_int) {
        REQUESTED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler has the signature that `signal` asks for, and only stores to an atomic.
    unsafe { libc::signal(libc::SIGUSR1, on_signal as *const () as usize) };
}

pub fn take_request() -> bool {
    REQUESTED.swap(false, Ordering::Relaxed)
}

/// The processor time that a thread of this process has used, unless it has ended.
pub fn processor_time(thread: libc::pid_t) -> Option<Duration> {
    // The kernel's id for a thread's clock, as `pthread_getcpuclockid` makes it.
    let clock = (!thread << 3) | 6;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a place for the answer.
    let status = unsafe { libc::clock_gettime(clock, &raw mut time) };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// The bytes of the process that are in memory.
pub fn resident_size() -> Option<u64> {
    let pages: u64 = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * heap::PAGE_SIZE as u64)
}
