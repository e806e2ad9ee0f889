//! Tracing by copying: every object reached in the condemned range moves out of it, depth first.
//!
//! In the direct layout a moved object's header becomes `[new reference][FORWARDED]`. In the handle layout its entry
//! changes instead, and slots stay as they are. A task is the address of a slot in the heap.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use heap::{ALIGNMENT, CARD_SIZE, CardTable, Form, Layout, LayoutKind, ObjRef, REFERENCE_SHIFT, Shape, Space};
use heap::{mark, prefetch};

use super::Tracer;
use super::slots::{for_each_element, for_each_slot_in};
use super::work::{Findings, Task};
use crate::KB;
use crate::large_space::LargeSpace;

/// A shape word that no shape has.
const FORWARDED: u64 = 1;
/// The memory that a tracer takes at a time to copy into.
pub(crate) const COPY_BUFFER: usize = 32 * KB;
/// Larger objects get memory of their own, so at most this much of a buffer is wasted.
const BUFFERED_SIZE: usize = COPY_BUFFER / 16;

/// What the tracers of one evacuation share.
pub(crate) struct Evacuation<'a> {
    pub(crate) condemned: Range<usize>,
    /// Where objects go, unless they are promoted.
    pub(crate) survivors: &'a Space,
    /// The rest of the heap, if only the young generation is collected. It lies below the young one.
    pub(crate) elders: Option<Elders<'a>>,
}

pub(crate) struct Elders<'a> {
    pub(crate) old: &'a Space,
    pub(crate) large: &'a LargeSpace,
    pub(crate) cards: &'a CardTable,
    /// The lowest address of the young generation.
    pub(crate) young_start: usize,
    /// Objects that have survived this many collections are promoted.
    pub(crate) tenuring_age: u32,
    /// The memory whose dirty cards are roots, in pieces that start on a card.
    pub(crate) stripes: Vec<Range<usize>>,
    pub(crate) next_stripe: AtomicUsize,
}

/// The bytes that an evacuation copied.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Copied {
    /// Of objects that had survived no collection before.
    pub(crate) newborn: usize,
    /// Of those that had survived exactly one.
    pub(crate) second_time: usize,
}

pub(crate) struct Evacuator<'a, L> {
    plan: &'a Evacuation<'a>,
    findings: Findings,
    condemned: Range<usize>,
    /// No object below this address needs a look.
    floor: usize,
    young_start: usize,
    tenuring_age: u32,
    survivor_buffer: Range<usize>,
    old_buffer: Range<usize>,
    by_age: [usize; mark::MAX_AGE as usize + 1],
    dirty_cards: Vec<usize>,
    layout: PhantomData<fn() -> L>,
}

impl<'a, L: Layout> Evacuator<'a, L> {
    pub(crate) fn new(plan: &'a Evacuation<'a>) -> Self {
        let elders = plan.elders.as_ref();
        Evacuator {
            plan,
            findings: Findings::default(),
            condemned: plan.condemned.clone(),
            floor: elders.map_or(ALIGNMENT, |elders| elders.large.lowest_young().unwrap_or(elders.young_start)),
            young_start: elders.map_or(0, |elders| elders.young_start),
            tenuring_age: elders.map_or(u32::MAX, |elders| elders.tenuring_age),
            survivor_buffer: 0..0,
            old_buffer: 0..0,
            by_age: Default::default(),
            dirty_cards: Vec::new(),
            layout: PhantomData,
        }
    }

    /// Gives back what is left of the tracers' buffers.
    ///
    /// # Safety
    /// The trace is over.
    pub(crate) unsafe fn finish(tracers: Vec<Self>) -> Copied {
        let mut copied = Copied::default();
        for tracer in tracers {
            // SAFETY: the rest of a buffer is the tracer's own, and unwritten.
            unsafe {
                tracer.plan.survivors.give_back(tracer.survivor_buffer.clone());
                tracer.abandon_old(tracer.old_buffer.clone());
            }
            copied.newborn += tracer.by_age[0];
            copied.second_time += tracer.by_age[1];
        }
        copied
    }

    /// Keeps the old space walkable over memory that was claimed and not used.
    unsafe fn abandon_old(&self, rest: Range<usize>) {
        if let Some(elders) = &self.plan.elders {
            // SAFETY: the caller claimed `rest` and wrote nothing there.
            unsafe {
                if !elders.old.give_back(rest.clone()) {
                    elders.cards.fill(rest);
                }
            }
        }
    }

    /// Pushes a slot if its object may be young.
    #[inline(always)]
    unsafe fn consider(floor: usize, stack: &mut Vec<Task>, slot: *mut u32) {
        // SAFETY: the slot is in an object, so it holds null or a reference.
        let address = unsafe {
            match L::KIND {
                LayoutKind::Direct => (*slot as usize) << REFERENCE_SHIFT,
                LayoutKind::Handle => ObjRef::from_raw(*slot).map_or(0, |reference| Self::locate(reference)),
            }
        };
        if address >= floor {
            prefetch(address);
            stack.push(Task(slot as usize));
        }
    }

    /// The address that `reference` leads to now. Another tracer may be changing its entry.
    #[inline(always)]
    unsafe fn locate(reference: ObjRef) -> usize {
        match L::KIND {
            LayoutKind::Direct => reference.target(),
            LayoutKind::Handle => {
                // SAFETY: the reference is valid, so its entry is.
                let entry = unsafe { AtomicU32::from_ptr(reference.target() as *mut u32) };
                (entry.load(Acquire) as usize) << REFERENCE_SHIFT
            }
        }
    }

    #[inline(always)]
    fn is_condemned(&self, address: usize) -> bool {
        address.wrapping_sub(self.condemned.start) < self.condemned.end - self.condemned.start
    }

    /// Keeps the object in `slot` alive, updates the slot, and returns whether the object is still young.
    #[inline(always)]
    unsafe fn visit<const SHARED: bool>(&mut self, slot: *mut u32, reference: ObjRef) -> bool {
        // SAFETY: `reference` was read from the slot, which only this tracer updates.
        unsafe {
            let address = Self::locate(reference);
            if !self.is_condemned(address) {
                return address >= self.young_start || (address >= self.floor && self.reach_large(reference, address));
            }
            let copy = self.evacuate::<SHARED>(reference, address);
            if L::KIND == LayoutKind::Direct {
                *slot = ObjRef::from_target(copy).raw();
            }
            copy >= self.young_start
        }
    }

    #[cold]
    unsafe fn reach_large(&mut self, reference: ObjRef, address: usize) -> bool {
        let Some(elders) = &self.plan.elders else { return false };
        if elders.large.reach(address) {
            let floor = self.floor;
            // SAFETY: `reference` leads to the object, and only the first tracer to reach it gets here.
            unsafe {
                let shape = heap::shape_of(address as *const u8);
                self.findings.scan(reference, address, shape, |stack, slot| Self::consider(floor, stack, slot));
            }
        }
        elders.large.is_young(address)
    }

    /// Copies a condemned object unless that has been done, and returns the address of the copy.
    #[inline(always)]
    unsafe fn evacuate<const SHARED: bool>(&mut self, reference: ObjRef, address: usize) -> usize {
        // SAFETY: the object is whole but for a header that another tracer may replace, which is read only once. The
        // copy goes to memory that this tracer claimed, and is published by a release.
        unsafe {
            let header_cell = AtomicU64::from_ptr(address as *mut u64);
            let header = header_cell.load(Acquire);
            if L::KIND == LayoutKind::Direct && header >> 32 == FORWARDED {
                return (header as u32 as usize) << REFERENCE_SHIFT;
            }
            let shape = (*((header >> 32) as *const Shape)).resolve(address as *const u8);
            let size = match shape.form() {
                Form::PrimitiveArray | Form::ReferenceArray => shape.array_size(heap::array_length(address as _)),
                _ => shape.instance_size() as usize,
            };
            let age = (header as u32 & mark::AGE_MASK) >> mark::AGE_SHIFT;
            let copy = self.allocate(size, age);
            copy_object(address, copy, size);
            *(copy as *mut u64) = header + (u64::from(age < mark::MAX_AGE) << mark::AGE_SHIFT);

            let scaled = (copy >> REFERENCE_SHIFT) as u32;
            let entry = AtomicU32::from_ptr(reference.target() as *mut u32);
            let forwarding = FORWARDED << 32 | u64::from(scaled);
            let winner = match (L::KIND, SHARED) {
                (LayoutKind::Direct, false) => {
                    header_cell.store(forwarding, Relaxed);
                    None
                }
                (LayoutKind::Handle, false) => {
                    entry.store(scaled, Relaxed);
                    None
                }
                (LayoutKind::Direct, true) => {
                    header_cell.compare_exchange(header, forwarding, AcqRel, Acquire).err().map(|word| word as u32)
                }
                (LayoutKind::Handle, true) => {
                    entry.compare_exchange((address >> REFERENCE_SHIFT) as u32, scaled, AcqRel, Acquire).err()
                }
            };
            if let Some(winner) = winner {
                // The losing copy becomes a filler, which also keeps the old space walkable.
                heap::write_filler(copy..copy + size);
                return (winner as usize) << REFERENCE_SHIFT;
            }

            self.by_age[age as usize] += size;
            if self.young_start == 0 {
                self.findings.note_owner(shape);
            }
            let moved = if L::KIND == LayoutKind::Direct { ObjRef::from_target(copy) } else { reference };
            let floor = self.floor;
            self.findings.scan(moved, copy, shape, |stack, slot| Self::consider(floor, stack, slot));
            copy
        }
    }

    #[inline(always)]
    fn allocate(&mut self, size: usize, age: u32) -> usize {
        let promoted = age >= self.tenuring_age;
        let buffer = if promoted { &mut self.old_buffer } else { &mut self.survivor_buffer };
        let address = buffer.start;
        if address + size > buffer.end {
            return self.allocate_slowly(size, age);
        }
        buffer.start += size;
        if promoted && let Some(elders) = &self.plan.elders {
            elders.cards.record(address, size);
        }
        address
    }

    #[cold]
    fn allocate_slowly(&mut self, size: usize, age: u32) -> usize {
        let preferred = if size > BUFFERED_SIZE { size } else { COPY_BUFFER };
        if age < self.tenuring_age {
            if let Some(run) = self.plan.survivors.claim(size, preferred) {
                if size <= BUFFERED_SIZE {
                    self.survivor_buffer = run.start + size..run.end;
                }
                return run.start;
            }
            self.tenuring_age = 0;
            assert!(self.plan.elders.is_some(), "a half of the heap has room for all of the other");
            return self.allocate(size, age);
        }
        let elders = self.plan.elders.as_ref().expect("only a young collection promotes");
        if size <= BUFFERED_SIZE {
            // SAFETY: the rest of the buffer is this tracer's own, and unwritten.
            unsafe { self.abandon_old(self.old_buffer.clone()) };
        }
        let run = elders.old.claim(size, preferred).expect("the old space had room for the whole young generation");
        if size <= BUFFERED_SIZE {
            self.old_buffer = run.start + size..run.end;
        }
        elders.cards.record(run.start, size);
        run.start
    }

    /// Pushes the slots on the dirty cards of the next stripe. Returns the work done, or `None` after the last stripe.
    unsafe fn scan_stripe(&mut self) -> Option<usize> {
        const AHEAD: usize = 4;
        let elders = self.plan.elders.as_ref()?;
        let stripe = elders.stripes.get(elders.next_stripe.fetch_add(1, Relaxed))?;
        let (cards, floor, stack) = (&mut self.dirty_cards, self.floor, &mut self.findings.stack);
        let fetch = |card: usize| {
            prefetch(elders.cards.object_at(card));
            (card..card + CARD_SIZE).step_by(64).for_each(prefetch);
        };
        cards.clear();
        // SAFETY: the stripe is this tracer's, and none of its slots has been pushed, so no other touches its cards.
        // It is walkable: objects and fillers follow each other, and each has been recorded.
        unsafe {
            elders.cards.take_dirty(stripe.clone(), |card| cards.push(card));
            cards.iter().take(AHEAD).for_each(|&card| fetch(card));
            for (index, &card) in cards.iter().enumerate() {
                cards.get(index + AHEAD).inspect(|&&ahead| fetch(ahead));
                let window = card..stripe.end.min(card + CARD_SIZE);
                let mut object = elders.cards.object_at(card);
                while object < window.end {
                    if let Some(size) = heap::filler_size(object as *const u8) {
                        object += size;
                        continue;
                    }
                    let shape = heap::shape_of(object as *const u8);
                    for_each_slot_in(object, shape, window.clone(), |slot| Self::consider(floor, stack, slot));
                    object += heap::object_size(object as *const u8);
                }
            }
        }
        Some(4 + 16 * cards.len())
    }
}

#[inline(always)]
unsafe fn copy_object(from: usize, to: usize, size: usize) {
    /// Copies the first and the last `N` bytes, which is all of them if there are at most twice as many.
    #[inline(always)]
    unsafe fn ends<const N: usize>(from: usize, to: usize, size: usize) {
        for offset in [0, size - N] {
            // SAFETY: both ranges have `size` bytes, which is at least `N`.
            unsafe { ((to + offset) as *mut [u8; N]).write(((from + offset) as *const [u8; N]).read()) };
        }
    }
    // SAFETY: the caller vouches for both ranges. The header is left to it.
    unsafe {
        let (from, to, size) = (from + 8, to + 8, size - 8);
        match size {
            0 => {}
            1..=16 => ends::<8>(from, to, size),
            17..=32 => ends::<16>(from, to, size),
            33..=64 => ends::<32>(from, to, size),
            _ => std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, size),
        }
    }
}

impl<L: Layout> Tracer for Evacuator<'_, L> {
    type Layout = L;

    fn findings(&mut self) -> &mut Findings {
        &mut self.findings
    }

    fn fork(&self) -> Self {
        Evacuator { findings: self.findings.fork(), ..Evacuator::new(self.plan) }
    }

    #[inline]
    unsafe fn keep(&mut self, slot: *mut u32) {
        // SAFETY: the slot is valid, and no other tracer is running.
        unsafe {
            if let Some(reference) = ObjRef::from_raw(*slot) {
                self.visit::<false>(slot, reference);
            }
        }
    }

    unsafe fn work<const SHARED: bool>(&mut self, mut quota: usize) -> bool {
        // SAFETY: tasks are slots of live objects, and each slot is pushed once.
        unsafe {
            while quota > 0 {
                quota -= 1;
                let Some(task) = self.findings.stack.pop() else {
                    let Some(effort) = self.scan_stripe() else { return false };
                    quota = quota.saturating_sub(effort);
                    continue;
                };
                if let Some(slots) = task.as_elements() {
                    for_each_element(slots, |slot| Self::consider(self.floor, &mut self.findings.stack, slot));
                    continue;
                }
                let slot = task.0 as *mut u32;
                let young = self.visit::<SHARED>(slot, ObjRef::from_raw(*slot).unwrap_unchecked());
                if young
                    && task.0 < self.young_start
                    && let Some(elders) = &self.plan.elders
                {
                    elders.cards.dirty(task.0);
                }
            }
        }
        true
    }

    #[inline]
    unsafe fn survivor(&self, reference: ObjRef) -> Option<ObjRef> {
        // SAFETY: the reference was valid when the collection began, and condemned memory has not been reused.
        unsafe {
            let address = Self::locate(reference);
            if !self.is_condemned(address) {
                let is_large = (self.floor..self.young_start).contains(&address);
                let dead =
                    is_large && self.plan.elders.as_ref().is_some_and(|elders| elders.large.is_unreached(address));
                return (!dead).then_some(reference);
            }
            let header = *(address as *const u64);
            ObjRef::from_raw(header as u32).filter(|_| header >> 32 == FORWARDED)
        }
    }

    unsafe fn stored(&mut self, slot: *mut u32) {
        // SAFETY: the slot has just been written with null or a reference to a survivor.
        let address = unsafe { ObjRef::from_raw(*slot).map_or(0, |reference| Self::locate(reference)) };
        if let Some(elders) = self.plan.elders.as_ref().filter(|_| address >= self.floor) {
            elders.cards.dirty(slot as usize);
        }
    }
}
