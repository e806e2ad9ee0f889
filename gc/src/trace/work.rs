//! A tracer's stack of tasks, and how several tracers share their work.
//!
//! A trace starts on one thread, with no atomic operations. Only if it goes on long enough to pay for waking the gang
//! do the others join. A tracer that runs dry then waits for another to give up the older half of its stack.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashSet;
use heap::{Form, ObjRef, Owner, Shape, Strength};
use parking_lot::Mutex;

use super::Tracer;
use super::slots::{elements, for_each_element};
use crate::arena::Arena;
use crate::gang::wait_until;

/// The tasks that one thread does before it calls the others: about a quarter of a millisecond.
const SOLO_TASKS: usize = 40_000;
/// The tasks between two looks at whether another tracer is waiting.
const BATCH: usize = 256;
/// The elements of an array that make one task.
const ARRAY_SLICE: usize = 256 * size_of::<u32>();

/// A value whose meaning is the tracer's, or a run of array elements. A run has its size above its address.
#[derive(Clone, Copy)]
pub(crate) struct Task(pub(super) usize);

impl Task {
    const SIZE_SHIFT: u32 = 48;

    #[inline(always)]
    pub(super) fn as_elements(self) -> Option<Range<usize>> {
        let (start, size) = (self.0 & ((1 << Task::SIZE_SHIFT) - 1), self.0 >> Task::SIZE_SHIFT);
        (size != 0).then_some(start..start + size)
    }
}

/// What one tracer has yet to do, and what it has come across.
#[derive(Default)]
pub(crate) struct Findings {
    pub(super) stack: Vec<Task>,
    /// Reference objects whose referents were not followed.
    pub(super) references: Vec<ObjRef>,
    pub(super) owners: HashSet<Owner>,
    last_owner: Owner,
    pub(super) clears_soft: bool,
    pub(super) next_offset: u32,
}

impl Findings {
    pub(super) fn fork(&self) -> Findings {
        Findings { clears_soft: self.clears_soft, next_offset: self.next_offset, ..Findings::default() }
    }

    #[inline(always)]
    pub(super) fn note_owner(&mut self, shape: &Shape) {
        if shape.owner() != Owner::NONE && shape.owner() != self.last_owner {
            self.note_new_owner(shape.owner());
        }
    }

    #[cold]
    fn note_new_owner(&mut self, owner: Owner) {
        self.last_owner = owner;
        self.owners.insert(owner);
    }

    /// Visits the strong slots of an object that has just been reached. A long array is left as tasks instead, and a
    /// reference object is noted. Returns false if not every slot was visited.
    ///
    /// # Safety
    /// `reference` leads to `object`, and `shape` is what [`heap::shape_of`] gives for it.
    #[inline(always)]
    pub(super) unsafe fn scan(
        &mut self,
        reference: ObjRef,
        object: usize,
        shape: &Shape,
        mut visit: impl FnMut(&mut Vec<Task>, *mut u32),
    ) -> bool {
        // Last to first, so that the stack gives them back in order.
        for &offset in shape.reference_offsets().iter().rev() {
            visit(&mut self.stack, (object + offset as usize) as *mut u32);
        }
        match shape.form() {
            Form::ReferenceArray => {
                // SAFETY: the shape says that this is an array.
                let slots = unsafe { elements(object) };
                if slots.len() > ARRAY_SLICE {
                    self.push_slices(slots);
                    return false;
                }
                for_each_element(slots, |slot| visit(&mut self.stack, slot));
                true
            }
            Form::Weak => {
                // SAFETY: the shape says that this is a reference object.
                if let Some(slot) = unsafe { self.discover(reference, object, shape) } {
                    visit(&mut self.stack, slot);
                }
                false
            }
            _ => true,
        }
    }

    #[cold]
    fn push_slices(&mut self, slots: Range<usize>) {
        let slice = |start: usize| Task(start | (slots.end - start).min(ARRAY_SLICE) << Task::SIZE_SHIFT);
        self.stack.extend(slots.clone().step_by(ARRAY_SLICE).rev().map(slice));
    }

    /// Notes a reference object, or returns its referent's slot if that counts as strong.
    #[cold]
    unsafe fn discover(&mut self, reference: ObjRef, object: usize, shape: &Shape) -> Option<*mut u32> {
        let (strength, offset) = shape.referent()?;
        let field = |offset: u32| (object + offset as usize) as *mut u32;
        // SAFETY: both fields are inside every reference object.
        let (referent, next) = unsafe { (*field(offset), *field(self.next_offset)) };
        match strength {
            _ if referent == 0 => None,
            Strength::Soft if !self.clears_soft => Some(field(offset)),
            Strength::Final if next != 0 => Some(field(offset)),
            _ => {
                self.references.push(reference);
                None
            }
        }
    }
}

/// The tracers of one collection.
pub(super) struct Crew<T> {
    pub(super) lead: T,
    helpers: Vec<T>,
}

impl<T: Tracer> Crew<T> {
    pub(super) fn new(lead: T) -> Crew<T> {
        Crew { lead, helpers: Vec::new() }
    }

    pub(super) fn disband(mut self) -> Vec<T> {
        self.helpers.insert(0, self.lead);
        self.helpers
    }

    /// Does all the tasks, and gathers what the helpers found in the lead's findings.
    ///
    /// # Safety
    /// The world is stopped.
    pub(super) unsafe fn drain(&mut self, arena: &Arena) {
        // SAFETY: no other tracer is running.
        let mut solo = |quota| unsafe { self.lead.work::<false>(quota) };
        if !solo(if arena.stress { SOLO_TASKS / 4 } else { SOLO_TASKS }) {
            return;
        } else if arena.gang.helpers() == 0 {
            while solo(usize::MAX) {}
            return;
        }
        self.helpers.resize_with(arena.gang.helpers(), || self.lead.fork());
        let idle = Mutex::new(self.helpers.iter_mut());
        let exchange = Exchange { state: Mutex::new((Vec::new(), 1)), waiting: 0.into(), changes: 0.into() };
        let help = || {
            let Some(tracer) = idle.lock().next() else { return };
            if exchange.join() {
                // SAFETY: the world is stopped.
                unsafe { exchange.work(tracer) };
            }
        };
        // SAFETY: the world is stopped.
        arena.gang.run(&help, || unsafe { exchange.work(&mut self.lead) });
        for helper in &mut self.helpers {
            self.lead.findings().references.append(&mut helper.findings().references);
            self.lead.findings().owners.extend(helper.findings().owners.drain());
        }
    }
}

struct Exchange {
    /// The stacks on offer, and the number of tracers at work. The trace is over when there are neither.
    state: Mutex<(Vec<Vec<Task>>, usize)>,
    waiting: AtomicUsize,
    /// Counts changes of the state, so that waiting needs no lock.
    changes: AtomicUsize,
}

impl Exchange {
    fn join(&self) -> bool {
        let (offers, working) = &mut *self.state.lock();
        let open = *working > 0 || !offers.is_empty();
        *working += usize::from(open);
        open
    }

    unsafe fn work<T: Tracer>(&self, tracer: &mut T) {
        loop {
            // SAFETY: the world is stopped.
            while unsafe { tracer.work::<true>(BATCH) } {
                let stack = &mut tracer.findings().stack;
                if stack.len() > 1 && self.waiting.load(Relaxed) > 0 {
                    self.offer(stack);
                }
            }
            let Some(stack) = self.take() else { return };
            tracer.findings().stack.extend(stack);
        }
    }

    fn offer(&self, stack: &mut Vec<Task>) {
        let (offers, _) = &mut *self.state.lock();
        if offers.len() < self.waiting.load(Relaxed) {
            // Every other task: the oldest tend to be the largest, so this splits the work evenly.
            let mut given = Vec::with_capacity(stack.len() / 2 + 1);
            let mut give = false;
            stack.retain(|&task| {
                give = !give;
                given.extend(give.then_some(task));
                !give
            });
            offers.push(given);
            self.changes.fetch_add(1, Relaxed);
        }
    }

    fn take(&self) -> Option<Vec<Task>> {
        let mut state = self.state.lock();
        state.1 -= 1;
        self.waiting.fetch_add(1, Relaxed);
        loop {
            if let Some(stack) = state.0.pop() {
                state.1 += 1;
                self.waiting.fetch_sub(1, Relaxed);
                return Some(stack);
            } else if state.1 == 0 {
                self.changes.fetch_add(1, Relaxed);
                return None;
            }
            let seen = self.changes.load(Relaxed);
            drop(state);
            wait_until(|| self.changes.load(Relaxed) != seen);
            state = self.state.lock();
        }
    }
}
