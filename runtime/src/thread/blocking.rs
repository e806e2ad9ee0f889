//! Parking, sleeping and interrupts.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::time::{Duration, Instant};

use super::Status;
use crate::{Global, Mutator, Ref, Result, Throw, vm};

impl Mutator {
    /// Whether the thread's interrupt flag is set. It stays as it is.
    pub fn is_interrupted(&self) -> bool {
        self.read_root(&self.carrier_object).is_some_and(|thread| thread.get::<u8>(vm().known.thread_interrupted) != 0)
    }

    /// Clears the interrupt flag, and says whether it was set.
    pub(crate) fn take_interrupt(&self) -> bool {
        let thread = self.read_root(&self.carrier_object).filter(|_| self.is_interrupted());
        thread.inspect(|thread| thread.set::<u8>(vm().known.thread_interrupted, 0)).is_some()
    }

    /// Wakes a `Thread` whose interrupt flag the library has just set.
    pub fn interrupt(&self, thread: Ref<'_>) {
        if let Some(parker) = thread.parker() {
            parker.signal.set();
            parker.permit.set();
        }
    }

    /// `Thread.stop`: interrupts a `Thread`, and has it throw `exception` where it next sleeps, waits or parks.
    pub fn stop_thread(&self, thread: Ref<'_>, exception: Ref<'_>) {
        if let Some(parker) = thread.parker() {
            *parker.stop.lock() = Some(Global::new(exception));
            thread.set::<u8>(vm().known.thread_interrupted, 1);
            self.interrupt(thread);
        }
    }

    /// Throws what `Thread.stop` has left for this thread, if anything.
    pub fn check_stop(&mut self) -> Result<()> {
        if self.is_interrupted() { self.throw_stop() } else { Ok(()) }
    }

    fn throw_stop(&mut self) -> Result<()> {
        let Some(exception) = self.parker.stop.lock().take() else { return Ok(()) };
        self.take_interrupt();
        Err(self.throw(exception.handle()))
    }

    /// Throws what ends an interrupted wait.
    pub(crate) fn throw_interrupted(&mut self, message: Option<&str>) -> Throw {
        self.throw_stop().err().unwrap_or_else(|| self.throw_caused("java/lang/InterruptedException", message, None))
    }

    /// `LockSupport.unpark`.
    pub fn unpark(&self, thread: Ref<'_>) {
        if let Some(parker) = thread.parker() {
            parker.permit.set();
        }
    }

    /// `LockSupport.park`, for at most `timeout`.
    pub fn park(&mut self, timeout: Option<Duration>) {
        let parker = self.parker;
        if parker.permit.try_take() || self.is_interrupted() || timeout == Some(Duration::ZERO) {
            return;
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        self.set_status(if timeout.is_some() { Status::TimedParked } else { Status::Parked });
        self.blocked(|| parker.permit.wait(deadline));
        self.set_status(Status::Runnable);
        fence(SeqCst);
    }

    /// `Thread.sleep`.
    pub fn sleep(&mut self, duration: Duration) -> Result<()> {
        let parker = self.parker;
        let deadline = Instant::now().checked_add(duration);
        if duration.is_zero() && !self.is_interrupted() {
            self.blocked(std::thread::yield_now);
            return Ok(());
        }
        self.set_status(Status::Sleeping);
        while !self.is_interrupted() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            self.blocked(|| parker.signal.wait(deadline));
        }
        self.set_status(Status::Runnable);
        if self.take_interrupt() {
            return Err(self.throw_interrupted(Some("sleep interrupted")));
        }
        Ok(())
    }
}
