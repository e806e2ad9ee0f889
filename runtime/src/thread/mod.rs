//! Java threads: their life, their status, and their ways to sleep.

mod blocking;
mod lifecycle;
mod parker;
pub mod statistics;

pub(crate) use parker::Parker;

use crate::{Handle, Mutator, Ref, vm};

/// The values of `Thread.threadStatus`, which are sets of JVMTI's thread-state bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[expect(missing_docs, reason = "each is named for its state")]
pub enum Status {
    New = 0,
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

impl<'gc> Ref<'gc> {
    /// The object with a platform `Thread`'s status, group and daemon flag, once its constructor has made it.
    pub fn thread_fields(self) -> Option<Ref<'gc>> {
        vm().known.thread_holder.map_or(Some(self), |holder| self.object(holder))
    }

    /// A platform `Thread`'s status, as the bits of a [`Status`].
    pub fn thread_status(self) -> i32 {
        self.thread_fields().map_or(Status::New as i32, |fields| fields.get(vm().known.thread_status))
    }

    /// Whether a `Thread` is a daemon.
    pub fn is_daemon_thread(self) -> bool {
        self.thread_fields().is_none_or(|fields| fields.get::<u8>(vm().known.thread_daemon) != 0)
    }

    /// Whether a platform `Thread` has started and not yet ended.
    pub fn is_live_thread(self) -> bool {
        self.parker().is_some()
    }

    pub(crate) fn set_thread_status(self, status: Status) {
        if let Some(fields) = self.thread_fields() {
            fields.set(vm().known.thread_status, status as i32);
        }
    }

    fn parker(self) -> Option<&'static Parker> {
        // SAFETY: only `set_parker` writes `eetop`, and parkers are never freed.
        unsafe { (self.get::<u64>(vm().known.thread_eetop) as *const Parker).as_ref() }
    }

    fn set_parker(self, parker: Option<&'static Parker>) {
        self.set(vm().known.thread_eetop, parker.map_or(0, |parker| std::ptr::from_ref(parker) as u64));
    }
}

impl Mutator {
    /// `Thread.currentThread()`.
    ///
    /// # Panics
    ///
    /// If the thread has no `Thread` object.
    pub fn current_thread(&self) -> Handle {
        self.root(self.read_root(&self.thread_object).expect("the thread has a Thread"))
    }

    /// The `Thread` objects of all live platform threads, oldest first.
    pub fn all_threads(&mut self) -> Vec<Handle> {
        self.with_thread_list(|m, threads| {
            // SAFETY: listed mutators are alive, and a root is atomic.
            let objects = threads.iter().filter_map(|&thread| m.read_root(unsafe { &(*thread).carrier_object }));
            objects.filter(|object| object.is_live_thread()).map(|object| m.root(object)).collect()
        })
    }

    /// Runs `work` with the mutator of a `Thread`, unless that is not alive or not mounted, while the world is stopped.
    pub fn inspect_thread<T>(&mut self, thread: Handle, work: impl FnOnce(&Mutator, &Mutator) -> T) -> Option<T> {
        self.stop_the_world(|m, world| {
            let wanted = Some(m.get(thread).raw());
            let stack = world.threads().find_map(|other| match other.carrier_object.get() == wanted {
                true => Some(other.carrier()),
                false => Some(other).filter(|other| other.is_continuation() && other.thread_object.get() == wanted),
            });
            stack.map(|other| work(m, other))
        })
    }

    pub(crate) fn set_status(&self, status: Status) {
        self.count_stall(status);
        if let Some(thread) = self.read_root(&self.carrier_object) {
            thread.set_thread_status(status);
        }
    }
}
