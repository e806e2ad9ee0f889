//! When to collect, the roots, and what follows a collection.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use gc::{Cause, ReferenceFields};
use heap::ObjRef;
use loader::ClassRef;

use crate::{Global, Handle, Mutator, Result, StoppedWorld, Throw, vm};

struct Roots<'a>(&'a StoppedWorld);

impl gc::Host for Roots<'_> {
    fn roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        let vm = vm();
        // SAFETY: the world is stopped.
        self.0.threads().for_each(|thread| unsafe { thread.for_each_root(visit) });
        vm.globals.for_each_root(visit);
        vm.area.for_each_loader(|loader| loader.for_each_root(visit));
        if let Some(compiler) = vm.compiler() {
            compiler.roots(visit);
        }
    }

    fn weak_roots(&mut self, visit: &mut dyn FnMut(*mut u32)) {
        vm().strings.for_each_root(visit);
        vm().weak_globals.for_each_root(visit);
    }

    fn pending_references(&mut self) -> *mut u32 {
        vm().memory.pending_references.as_ptr()
    }

    fn reference_fields(&self) -> ReferenceFields {
        ReferenceFields { discovered: vm().known.reference_discovered, next: vm().known.reference_next }
    }
}

impl Mutator {
    #[cold]
    pub(super) fn allocate_slowly(&mut self, class: ClassRef, size: usize, length: Option<u32>) -> Result<ObjRef> {
        // SAFETY: as for the fast path, whose arguments these are.
        let attempt = |m: &mut Mutator| unsafe { vm().heap.allocate(&mut m.tlab, class.shape(), size, length) };
        self.safepoint();
        let mut causes = [Cause::Allocation { bytes: size }, Cause::LastResort { bytes: size }].into_iter().peekable();
        while let Some(&cause) = causes.peek() {
            let seen = vm().memory.collections.load(Relaxed);
            if let Some(object) = attempt(self) {
                return Ok(object);
            }
            // Allocating before the world goes on means that no other thread can take the room first.
            match self.collect_then(cause, Some(seen), attempt) {
                Some(Some(object)) => return Ok(object),
                Some(None) => drop(causes.next()),
                None if self.critical_depth != 0 => break,
                None => {}
            }
        }
        Err(self.throw_out_of_memory())
    }

    /// Collects and runs `then`, unless a critical section is open or there have been more than `seen` collections.
    fn collect_then<T>(&mut self, cause: Cause, seen: Option<u64>, then: impl FnOnce(&mut Mutator) -> T) -> Option<T> {
        let memory = &vm().memory;
        let result = self.stop_the_world(|m, world| {
            if seen.is_some_and(|seen| seen != memory.collections.load(Relaxed))
                || memory.critical_threads.load(Relaxed) != 0
            {
                return None;
            }
            // SAFETY: the world is stopped, and all TLABs are retired before the collection.
            unsafe {
                world.thread_pointers().iter().for_each(|&thread| vm().heap.retire(&mut (*thread).tlab));
                vm().heap.collect(cause, &mut Roots(world));
            }
            memory.collections.fetch_add(1, Relaxed);
            if !memory.pending_references.is_null() {
                let _guard = memory.pending_lock.lock();
                memory.pending_arrived.notify_all();
            }
            Some(then(m))
        });
        if result.is_none() && memory.critical_threads.load(Relaxed) != 0 {
            self.blocked(|| std::thread::sleep(Duration::from_micros(100)));
        }
        result
    }

    /// `System.gc`.
    pub fn collect_garbage(&mut self) {
        while self.critical_depth == 0 && self.collect_then(Cause::Explicit, None, |_| ()).is_none() {}
    }

    /// Makes the error that is thrown when the heap is full, while there is still room.
    pub(crate) fn prepare_out_of_memory(&mut self) -> Result<()> {
        let error = self.new_exception("java/lang/OutOfMemoryError", Some("Java heap space"), None)?;
        vm().memory.out_of_memory.get_or_init(|| Global::new(self.get(error)));
        Ok(())
    }

    fn throw_out_of_memory(&mut self) -> Throw {
        self.throw(vm().memory.out_of_memory.get().expect("the heap is large enough to start the VM").handle())
    }

    /// Keeps every object in place until [`Mutator::leave_critical`].
    pub fn enter_critical(&mut self) {
        self.critical_depth += 1;
        if self.critical_depth == 1 {
            vm().memory.critical_threads.fetch_add(1, Relaxed);
        }
    }

    /// Ends one [`Mutator::enter_critical`].
    pub fn leave_critical(&mut self) {
        if self.critical_depth == 1 {
            vm().memory.critical_threads.fetch_sub(1, Relaxed);
        }
        self.critical_depth = self.critical_depth.saturating_sub(1);
    }

    /// Whether any cleared references wait for the library.
    pub fn has_pending_references(&self) -> bool {
        !vm().memory.pending_references.is_null()
    }

    /// Takes the list of cleared references.
    pub fn take_pending_references(&mut self) -> Option<Handle> {
        let head = &vm().memory.pending_references;
        head.get().inspect(|_| head.set(None)).map(|list| self.push_local(list))
    }

    /// Waits until there are cleared references.
    pub fn wait_for_pending_references(&mut self) {
        let memory = &vm().memory;
        while !self.has_pending_references() {
            self.blocked(|| {
                memory
                    .pending_arrived
                    .wait_while(&mut memory.pending_lock.lock(), |()| memory.pending_references.is_null())
            });
        }
    }
}
