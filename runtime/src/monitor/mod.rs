//! Monitors: `synchronized`, `wait` and `notify`.
//!
//! The mark word has two bits for them. `LOCKED` says that some thread holds the monitor; which one, and how often,
//! is in that thread's [`LockList`]. `PARKED` says that whoever releases it must look for a thread to wake. Nothing
//! is ever inflated.
//!
//! Generated code may inline these fast paths, and must call the functions in all other cases:
//!
//! - **Enter**, if `top != end`: when `LOCKED` is clear, set it by compare-and-swap and push the reference; when the
//!   low half of `top[-1]` is the object, push the reference with [`LockList::NESTED`].
//! - **Exit**, if the low half of `top[-1]` is the object: pop it. Unless it was `NESTED`, atomically subtract `LOCKED`
//!   from the mark word and, if `PARKED` was set, call [`Mutator::monitor_wake`], which is not a safepoint.

mod lock_list;
mod queue;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use heap::ObjRef;
use heap::mark::{LOCKED, PARKED};

pub use lock_list::LockList;
use queue::{Queue, Queues, Waiter};

use crate::thread::Status;
use crate::{Handle, Mutator, Ref, Result, Throw};

/// How often a thread looks at a held monitor before it sleeps. The pauses in between double.
const SPINS: u32 = 8;
/// How long a virtual thread that cannot leave its carrier sleeps before it looks at a monitor again.
const PINNED_PATIENCE: Duration = Duration::from_millis(8);

impl Mutator {
    /// `monitorenter`. It is a safepoint if it has to wait.
    ///
    /// # Safety
    ///
    /// `object` was read since the last safepoint.
    #[inline(always)]
    pub unsafe fn monitor_enter(&mut self, object: ObjRef) {
        // SAFETY: the caller's promise is the same.
        if !unsafe { self.try_monitor_enter(object) } {
            self.enter_held(object);
        }
    }

    /// Enters a monitor if that needs no waiting and no search. It is never a safepoint.
    ///
    /// # Safety
    ///
    /// `object` was read since the last safepoint.
    #[inline(always)]
    pub unsafe fn try_monitor_enter(&mut self, object: ObjRef) -> bool {
        // SAFETY: the caller's promise is the same.
        let entry = if try_lock(unsafe { self.object(object) }, LOCKED) {
            u64::from(object.raw())
        } else if self.locks.newest() as u32 == object.raw() {
            u64::from(object.raw()) | LockList::NESTED
        } else {
            return false;
        };
        self.locks.push(entry);
        true
    }

    #[cold]
    fn enter_held(&mut self, object: ObjRef) {
        if self.locks.contains(object) {
            return self.locks.push(u64::from(object.raw()) | LockList::NESTED);
        }
        self.blocker.set(Some(object));
        self.acquire_blocker(LOCKED, 1);
    }

    fn blocker_object(&self) -> Ref<'_> {
        self.read_root(&self.blocker).expect("the thread is at a monitor")
    }

    /// Waits for the monitor of `blocker`, and enters it `count` times. A thread that has been in the entry queue
    /// takes it with `PARKED`, because waking it cleared that bit for those behind it.
    fn acquire_blocker(&mut self, mut bits: u32, count: usize) {
        let me = Waiter(self);
        'acquire: loop {
            let object = self.blocker_object();
            for round in 0..SPINS {
                if try_lock(object, bits) {
                    break 'acquire;
                }
                (0..1 << round).for_each(|_| std::hint::spin_loop());
            }
            self.prepare_to_unmount(0);
            let object = self.blocker_object();
            let mut queues = Queues::lock(object);
            if object
                .mark()
                .fetch_update(Relaxed, Relaxed, |mark| (mark & LOCKED != 0).then_some(mark | PARKED))
                .is_err()
            {
                continue;
            }
            queues.push(Queue::Entry, me);
            drop(queues);
            self.wait_in_entry_queue();
            bits = LOCKED | PARKED;
        }
        let entry = u64::from(self.blocker_object().raw().raw());
        self.locks.push(entry);
        (1..count).for_each(|_| self.locks.push(entry | LockList::NESTED));
        self.blocker.set(None);
        if self.link.unmounting.take().is_none() && bits & PARKED != 0 {
            self.set_status(Status::Runnable);
        }
    }

    /// Returns once the thread is out of the entry queue.
    fn wait_in_entry_queue(&mut self) {
        let (me, parker) = (Waiter(self), self.parker);
        // The thread that is woken in this one's place may be a virtual one that needs this very carrier.
        let is_impatient = self.link.unmounting.is_none() && self.is_continuation();
        if self.link.unmounting.is_none() {
            self.set_status(Status::Blocked);
        }
        loop {
            if !self.unmount_at_monitor(false, None) {
                self.blocked(|| parker.signal.wait(is_impatient.then(|| Instant::now() + PINNED_PATIENCE)));
            }
            let mut queues = Queues::lock(self.blocker_object());
            if !queues.contains(Queue::Entry, me) || is_impatient && queues.remove(Queue::Entry, me) {
                return;
            }
        }
    }

    /// `monitorexit`. It is a safepoint only if it throws.
    ///
    /// # Safety
    ///
    /// `object` was read since the last safepoint.
    #[inline(always)]
    pub unsafe fn monitor_exit(&mut self, object: ObjRef) -> Result<()> {
        let mut entry = self.locks.newest();
        if entry as u32 == object.raw() {
            self.locks.top = self.locks.top.wrapping_sub(1);
        } else {
            entry = self.remove_older_entry(object)?;
        }
        if entry & LockList::NESTED == 0 {
            // SAFETY: the caller's promise is the same.
            unlock(unsafe { self.object(object) });
        }
        Ok(())
    }

    #[cold]
    fn remove_older_entry(&mut self, object: ObjRef) -> Result<u64> {
        self.locks.remove(object).ok_or_else(|| self.throw_not_owner())
    }

    /// Wakes a thread that waits for the monitor that this one has just released.
    ///
    /// # Safety
    ///
    /// `object` was read since the last safepoint.
    pub unsafe fn monitor_wake(&self, object: ObjRef) {
        // SAFETY: the caller's promise is the same.
        wake_one(unsafe { self.object(object) });
    }

    /// Enters the monitor of the object behind a handle.
    pub fn lock(&mut self, object: Handle) {
        // SAFETY: the reference is read just before the call.
        unsafe { self.monitor_enter(self.get(object).raw()) }
    }

    /// Leaves the monitor of the object behind a handle.
    pub fn unlock(&mut self, object: Handle) -> Result<()> {
        // SAFETY: the reference is read just before the call.
        unsafe { self.monitor_exit(self.get(object).raw()) }
    }

    /// Runs `work` inside a monitor.
    pub fn synchronized<T>(&mut self, object: Handle, work: impl FnOnce(&mut Mutator) -> Result<T>) -> Result<T> {
        self.lock(object);
        let result = work(self);
        self.unlock(object).and(result)
    }

    /// `Thread.holdsLock`.
    pub fn holds_lock(&self, object: Ref<'_>) -> bool {
        self.locks.contains(object.raw())
    }

    /// Releases what a thread that is ending entered through JNI.
    pub(crate) fn release_all_monitors(&mut self) {
        while let Some(object) = ObjRef::from_raw(self.locks.newest() as u32) {
            // SAFETY: the lock list is a root. The exit cannot fail, since the entry is there.
            let _ = unsafe { self.monitor_exit(object) };
        }
    }

    /// `Object.wait`. A timeout of 0 is no timeout.
    pub fn wait(&mut self, object: Handle, millis: i64) -> Result<()> {
        let Ok(millis) = u64::try_from(millis) else {
            return Err(self.throw_new("java/lang/IllegalArgumentException", "timeout value is negative"));
        };
        if !self.holds_lock(self.get(object)) {
            return Err(self.throw_not_owner());
        }
        if self.take_interrupt() {
            return Err(self.throw_interrupted(None));
        }
        let deadline = Instant::now().checked_add(Duration::from_millis(millis)).filter(|_| millis != 0);
        let (me, parker) = (Waiter(self), self.parker);
        let raw = self.get(object).raw();
        let count = std::iter::from_fn(|| self.locks.remove(raw)).count();
        self.blocker.set(Some(raw));
        self.prepare_to_unmount(1);
        if self.link.unmounting.is_none() {
            self.set_status(if millis == 0 { Status::Waiting } else { Status::TimedWaiting });
        }
        Queues::lock(self.blocker_object()).push(Queue::Wait, me);
        unlock(self.blocker_object());

        let notified = loop {
            if !self.unmount_at_monitor(true, deadline) {
                self.blocked(|| parker.signal.wait(deadline));
            }
            let give_up = self.is_interrupted() || deadline.is_some_and(|deadline| Instant::now() >= deadline);
            let mut queues = Queues::lock(self.blocker_object());
            if !queues.contains(Queue::Wait, me) {
                queues.remove(Queue::Entry, me);
                break true;
            }
            if give_up {
                queues.remove(Queue::Wait, me);
                break false;
            }
        };
        self.acquire_blocker(LOCKED | PARKED, count);
        // JLS 17.2.4: a thread that was both notified and interrupted must not lose the notification.
        if !notified && self.take_interrupt() {
            return Err(self.throw_interrupted(None));
        }
        Ok(())
    }

    /// `Object.notify` or, if `all`, `Object.notifyAll`.
    pub fn notify(&mut self, object: Handle, all: bool) -> Result<()> {
        let object = self.get(object);
        if !self.holds_lock(object) {
            return Err(self.throw_not_owner());
        }
        // A thread that waits gives the object a hash first.
        if object.mark().load(Relaxed) >> heap::mark::HASH_SHIFT == 0 {
            return Ok(());
        }
        let mut queues = Queues::lock(object);
        while let Some(waiter) = queues.pop(Queue::Wait) {
            waiter.notify(self);
            queues.push(Queue::Entry, waiter);
            object.mark().fetch_or(PARKED, Relaxed);
            if !all {
                break;
            }
        }
        Ok(())
    }

    fn throw_not_owner(&mut self) -> Throw {
        self.throw_new("java/lang/IllegalMonitorStateException", "current thread is not owner")
    }
}

#[inline(always)]
fn try_lock(object: Ref<'_>, bits: u32) -> bool {
    let mark = object.mark().load(Relaxed);
    mark & LOCKED == 0 && object.mark().compare_exchange(mark, mark | bits, Acquire, Relaxed).is_ok()
}

#[inline(always)]
fn unlock(object: Ref<'_>) {
    if object.mark().fetch_sub(LOCKED, Release) & PARKED != 0 {
        wake_one(object);
    }
}

#[cold]
fn wake_one(object: Ref<'_>) {
    let mut queues = Queues::lock(object);
    object.mark().fetch_and(!PARKED, Relaxed);
    let parker = queues.pop(Queue::Entry).and_then(|waiter| waiter.wake(object.thread()));
    drop(queues);
    if let Some(parker) = parker {
        parker.signal.set();
    }
}
