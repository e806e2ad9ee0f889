//! Starting, adopting and ending Java threads, and waiting for the last of them.

use std::sync::mpsc;

use parking_lot::{Condvar, Mutex};

use super::statistics::TOTALS;
use super::{Parker, Status};
use crate::stack::{Stack, native_size};
use crate::{Global, Handle, Mutator, Result, known_method, vm};

/// How many threads that are not daemons are alive.
static USER_THREADS: Mutex<usize> = Mutex::new(0);
static USER_THREAD_ENDED: Condvar = Condvar::new();

impl Mutator {
    /// `Thread.start0`: runs `thread` on a new OS thread. A `stack_size` of 0 asks for the default.
    pub fn start_thread(&mut self, thread: Handle, stack_size: usize) -> Result<()> {
        let object = self.get(thread);
        if object.is_live_thread() || object.thread_status() != Status::New as i32 {
            return Err(self.throw_bare("java/lang/IllegalThreadStateException"));
        }
        let stack_size = if stack_size == 0 { vm().options.default_stack_size() } else { stack_size };
        let name = object.object(vm().known.thread_name).map(|name| name.to_rust_string()).unwrap_or_default();
        let keeps_vm_alive = !object.is_daemon_thread();
        let global = Global::new(object);
        let parker = Parker::acquire();
        // The thread is alive, and is listed, by the time that `start` returns.
        object.set_parker(Some(parker));
        object.set_thread_status(Status::Runnable);
        *USER_THREADS.lock() += usize::from(keeps_vm_alive);
        let (listed, wait_until_listed) = mpsc::sync_channel::<()>(0);
        let spawned = self.blocked(|| {
            let stack = Stack::new(stack_size)?;
            let builder = std::thread::Builder::new().name(name.replace('\0', " ")).stack_size(native_size(stack_size));
            builder.spawn(move || {
                let mut m = Mutator::attach_with(stack, parker);
                m.keeps_vm_alive = keeps_vm_alive;
                m.set_thread_object(global.handle());
                drop((global, listed));
                m.scope(|m| m.run_thread().is_ok());
                m.end_thread();
            })?;
            // The new thread never sends: it drops its end.
            let _ = wait_until_listed.recv();
            std::io::Result::Ok(())
        });
        spawned.map_err(|_| {
            self.get(thread).set_parker(None);
            self.get(thread).set_thread_status(Status::New);
            parker.release();
            *USER_THREADS.lock() -= usize::from(keeps_vm_alive);
            self.throw_new(
                "java/lang/OutOfMemoryError",
                "unable to create native thread: possibly out of memory or process/resource limits reached",
            )
        })
    }

    fn set_thread_object(&mut self, thread: Handle) {
        let thread = Some(self.get(thread).raw());
        self.thread_object.set(thread);
        self.carrier_object.set(thread);
        TOTALS.thread_started();
    }

    fn run_thread(&mut self) -> Result<()> {
        let run = known_method!(self, "java/lang/Thread", "run", "()V")?;
        let thread = self.current_thread();
        self.call_virtual(run, &[thread.into()]).map(drop)
    }

    /// Gives a thread that the library did not start its `Thread` object. The group defaults to `main`.
    pub fn adopt_thread(&mut self, name: &str, group: Option<Handle>, daemon: bool) -> Result<()> {
        self.scope(|m| {
            let group = group.or_else(crate::boot::main_group).expect("the VM has booted");
            let thread = m.construct_own_thread(name, group, daemon)?;
            m.announce_attached_thread(thread, group)
        })
        .inspect_err(|_| self.forget_thread())
    }

    /// Makes this thread's `Thread`, which is current before its constructor runs.
    pub(crate) fn construct_own_thread(&mut self, name: &str, group: Handle, daemon: bool) -> Result<Handle> {
        let known = &vm().known;
        self.initialize(known.thread)?;
        let thread = self.new_object(known.thread)?;
        self.get(thread).set_parker(Some(self.parker));
        self.set_thread_object(thread);
        self.prepare_attached_thread(thread)?;
        let name = self.new_string(name)?;
        let constructor =
            known_method!(self, "java/lang/Thread", "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V")?;
        self.call(constructor, &[thread.into(), group.into(), name.into()])?;
        if let Some(fields) = self.get(thread).thread_fields() {
            fields.set(known.thread_daemon, u8::from(daemon));
        }
        self.set_status(Status::Runnable);
        self.keeps_vm_alive = !daemon;
        *USER_THREADS.lock() += usize::from(!daemon);
        Ok(thread)
    }

    /// Ends the Java thread: reports a pending exception as uncaught, releases its monitors and wakes those that
    /// join it. The mutator stays attached, with no `Thread`.
    pub fn end_thread(&mut self) {
        if self.carrier_object.get().is_none() {
            return;
        }
        self.scope(|m| {
            let thread = m.current_thread();
            if let Some(exception) = m.take_exception() {
                m.dispatch_uncaught(thread, exception);
            }
            // As in `java`, a failure of the library's own clean-up is ignored.
            let _ = known_method!(m, "java/lang/Thread", "exit", "()V").and_then(|exit| m.call(exit, &[thread.into()]));
            m.pending.set(None);
            m.release_all_monitors();
            let _ = m.synchronized(thread, |m| {
                m.set_status(Status::Terminated);
                m.get(thread).set_parker(None);
                m.notify(thread, true)
            });
        });
        self.forget_thread();
    }

    /// Gives an exception to `thread`'s handler for uncaught ones.
    pub fn dispatch_uncaught(&mut self, thread: Handle, exception: Handle) {
        let handled = known_method!(self, "java/lang/Thread", "dispatchUncaughtException", "(Ljava/lang/Throwable;)V")
            .and_then(|dispatch| self.call(dispatch, &[thread.into(), exception.into()]));
        if let (Err(_), Some(second)) = (handled, self.take_exception()) {
            let name = self.get(thread).object(vm().known.thread_name).map(|name| name.to_rust_string());
            eprintln!(
                "\nException: {} thrown from the UncaughtExceptionHandler in thread \"{}\"",
                self.get(second).class().external_name(),
                name.unwrap_or_default()
            );
        }
    }

    fn forget_thread(&mut self) {
        if let Some(thread) = self.read_root(&self.carrier_object) {
            thread.set_parker(None);
            TOTALS.thread_ended(self.allocated_bytes());
        }
        self.parker.stop.lock().take();
        self.thread_object.set(None);
        self.carrier_object.set(None);
        if std::mem::take(&mut self.keeps_vm_alive) {
            *USER_THREADS.lock() -= 1;
            USER_THREAD_ENDED.notify_all();
        }
    }

    /// JNI's `DestroyJavaVM`: ends this Java thread, waits for all others that are not daemons, and runs the shutdown
    /// hooks. Daemon threads go on until [`Mutator::halt`].
    pub fn shut_down(&mut self) {
        self.end_thread();
        let adopted = self.adopt_thread("DestroyJavaVM", None, false).is_ok();
        let own = usize::from(self.keeps_vm_alive);
        self.blocked(|| {
            USER_THREAD_ENDED.wait_while(&mut USER_THREADS.lock(), |alive| *alive > own);
        });
        // Without memory for a `Thread` the hooks cannot be started, and there is nobody to report that to.
        if adopted {
            let _ = known_method!(self, "java/lang/Shutdown", "shutdown", "()V").and_then(|run| self.call(run, &[]));
        }
        self.pending.set(None);
    }
}
