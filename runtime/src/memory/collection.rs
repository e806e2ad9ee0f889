//! When to collect, and what holds a collection off.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gc::Cause;
use heap::ObjRef;
use loader::ClassRef;

use super::report::Pause;
use super::roots::Roots;
use crate::{Mutator, Result, StoppedWorld, vm};

/// How long a thread sleeps between two looks at a JNI critical section, or at a collection that waits for one.
const CRITICAL_NAP: Duration = Duration::from_micros(50);

impl Mutator {
    #[cold]
    pub(super) fn allocate_slowly(&mut self, class: ClassRef, size: usize, length: Option<u32>) -> Result<ObjRef> {
        // SAFETY: as for the fast path, whose arguments these are.
        let attempt = |m: &mut Mutator| unsafe { vm().heap.allocate(&mut m.tlab, class.shape(), size, length) };
        self.safepoint();
        for cause in [Cause::Allocation { bytes: size }, Cause::LastResort { bytes: size }] {
            loop {
                let seen = vm().memory.collections.load(Relaxed);
                if let Some(object) = attempt(self) {
                    return Ok(object);
                } else if self.critical_depth != 0 || self.is_out_of_memory {
                    // SAFETY: the thread is running, so no collection is.
                    let object = if unsafe { vm().heap.lend(&mut self.tlab) } { attempt(self) } else { None };
                    return object.ok_or_else(|| self.throw_spare_error());
                }
                // Allocating before the world goes on means that no other thread can take the room first.
                match self.collect_then(cause, Some(seen), attempt) {
                    Some(Some(object)) => return Ok(object),
                    Some(None) => break,
                    None => {}
                }
            }
        }
        Err(self.throw_out_of_memory(super::out_of_memory::HEAP_SPACE))
    }

    /// Collects and runs `then` before any other thread does, unless there have been more than `seen` collections.
    fn collect_then<T>(&mut self, cause: Cause, seen: Option<u64>, then: impl Fn(&mut Mutator) -> T) -> Option<T> {
        let memory = &vm().memory;
        let _turn = memory.turn.try_lock().unwrap_or_else(|| self.blocked(|| memory.turn.lock()));
        while seen.is_none_or(|seen| seen == memory.collections.load(Relaxed)) {
            let result = self.stop_the_world(|m, world| {
                let must_wait = world.threads().any(|thread| thread.critical_depth != 0);
                memory.is_waiting_for_critical.store(must_wait, Relaxed);
                (!must_wait).then(|| {
                    collect(cause, world);
                    then(m)
                })
            });
            if result.is_some() {
                return result;
            }
            self.blocked(|| std::thread::sleep(CRITICAL_NAP));
        }
        None
    }

    /// Collects, unless this thread's own critical section forbids that.
    pub(super) fn collect_for(&mut self, cause: Cause) {
        if self.critical_depth == 0 {
            self.collect_then(cause, None, |_| ());
        }
    }

    /// `System.gc`.
    pub fn collect_garbage(&mut self) {
        if !vm().options.disable_explicit_gc {
            self.collect_for(Cause::Explicit);
        }
    }

    /// Unloads the classes that are no longer reachable. As a `last_resort`, soft references do not keep them.
    pub fn collect_classes(&mut self, last_resort: bool) {
        self.collect_for(if last_resort { Cause::LastResort { bytes: 0 } } else { Cause::Owners });
    }

    /// Keeps every object in place until [`Mutator::leave_critical`]. This is a safepoint.
    pub fn enter_critical(&mut self) {
        while self.critical_depth == 0 && vm().memory.is_waiting_for_critical.load(Relaxed) {
            self.blocked(|| std::thread::sleep(CRITICAL_NAP));
        }
        self.critical_depth += 1;
    }

    /// Ends one [`Mutator::enter_critical`].
    pub fn leave_critical(&mut self) {
        self.critical_depth = self.critical_depth.saturating_sub(1);
    }
}

fn collect(cause: Cause, world: &StoppedWorld) {
    let vm = vm();
    // SAFETY: the world is stopped, so no thread is using its buffer.
    world.thread_pointers().iter().for_each(|&thread| vm.heap.retire(unsafe { &mut (*thread).tlab }));
    let pause = Pause::begin(vm.memory.collections.fetch_add(1, Relaxed));
    let mut roots = Roots::new(world);
    // SAFETY: the world is stopped, every buffer is retired, and the engines report their frames and mark cards.
    let report = unsafe { vm.heap.collect(cause, &mut roots) };
    roots.finish(report.extent);
    pause.end(report);
    if report.pending_references > 0 {
        vm.memory.pending.announce();
    }
}
