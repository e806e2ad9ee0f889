//! Two generations: young objects are copied, and old ones are compacted when enough of them have gathered.
//!
//! ```text
//! [old space ->      <- large objects][survivors 0][eden][survivors 1]
//! ```
//!
//! Eden lies between the survivor spaces, so what a young collection condemns is one range. Between collections, a
//! slot of an old object that holds a young one is on a dirty card, and the old space can be walked from any card.
//!
//! While a program keeps nearly all that it allocates, eden is bypassed and buffers come from the old space. There are
//! no young objects then, so the stores that skip the barrier do no harm.

mod policy;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use heap::{CARD_SIZE, Fate, Form, HUGE_PAGE_SIZE, Layout, Space};
use parking_lot::Mutex;

use self::policy::YoungPolicy;
use super::{Collector, OVERDRAFT};
use crate::arena::{Arena, Limits};
use crate::large_space::{LARGE_OBJECT, LargeSpace};
use crate::sizing::Sizing;
use crate::trace::Cycle;
use crate::trace::compact::compact;
use crate::trace::evacuate::{Elders, Evacuation, Evacuator};
use crate::trace::mark::Marks;
use crate::{Cause, Config, Extent, HeapError, KB, MB, Pool};

/// What may be promoted before the first full collection.
const FIRST_OLD_ROOM: usize = 32 * MB;
/// The memory whose cards one tracer scans at a time.
const STRIPE: usize = 512 * KB;
const LARGEST_EDEN: usize = 512 * MB;
/// The start of eden does without huge pages, since the smallest programs never get past it.
const SMALL_PAGED_EDEN: usize = MB;
/// Under stress, one collection in this many is a full one.
const STRESS_FULL_PERIOD: usize = 8;

struct Policy {
    young: YoungPolicy,
    old: Sizing,
    /// The size of the old generation after the last collection, without the large objects that were born since.
    tenured: usize,
    collections: usize,
}

pub(super) struct Generational<L> {
    arena: Arena,
    old: Space,
    large: LargeSpace,
    eden: Space,
    survivors: [Space; 2],
    /// Which survivor space holds objects.
    occupied: AtomicUsize,
    bypassing: AtomicBool,
    /// Large objects stay above this address, and the old space below it.
    boundary: AtomicUsize,
    policy: Mutex<Policy>,
    layout: PhantomData<fn() -> L>,
}

impl<L: Layout> Generational<L> {
    pub(super) fn new(config: &Config, limits: Limits) -> Result<Self, HeapError> {
        // Eden is four sixths of a young generation whose size is given.
        let eden = limits.young.map_or(limits.maximum / 3, |young| (young / 6 * 4).min(limits.maximum / 2));
        let eden =
            eden.clamp(4 * LARGE_OBJECT, LARGEST_EDEN.max(limits.addresses.saturating_sub(3 * limits.maximum) / 4));
        let eden = if limits.young.is_some() { eden } else { eden.min(LARGEST_EDEN) } / KB * KB;
        let [eden_addresses, survivor] = [eden + 3 * MB, eden / 4].map(|size| size.next_multiple_of(HUGE_PAGE_SIZE));
        // Spare addresses let large objects, which do not move, lie scattered without cramping the old space.
        let elders = (3 * limits.maximum + 16 * MB).min(limits.addresses - eden_addresses - 2 * survivor);
        let (arena, [elders, first, eden_range, second]) =
            Arena::new(config, limits, [elders, survivor, eden_addresses, survivor])?;
        let eden_range = eden_range.start + HUGE_PAGE_SIZE - SMALL_PAGED_EDEN..eden_range.end;
        let refused = |source| HeapError::Reserve { bytes: limits.maximum, source };
        let young = YoungPolicy::new(eden, limits.young.is_some(), limits.initial);
        let old = Sizing::new(limits.initial.saturating_sub(young.eden()), FIRST_OLD_ROOM);
        let collector = Generational {
            old: arena.space(elders.clone()),
            large: LargeSpace::new(&arena, elders).map_err(refused)?,
            eden: Space::new(&arena.mapping, eden_range, SMALL_PAGED_EDEN),
            survivors: [first, second].map(|range| arena.space(range)),
            occupied: 0.into(),
            bypassing: false.into(),
            boundary: 0.into(),
            policy: Mutex::new(Policy { young, old, tenured: 0, collections: 0 }),
            arena,
            layout: PhantomData,
        };
        collector.place_boundary();
        Ok(collector)
    }

    /// Where new objects go, unless they are large.
    fn nursery(&self) -> &Space {
        if self.bypassing.load(Relaxed) { &self.old } else { &self.eden }
    }

    fn occupied_survivors(&self) -> &Space {
        &self.survivors[self.occupied.load(Relaxed)]
    }

    fn young_used(&self) -> usize {
        self.eden.used().len() + self.occupied_survivors().used().len()
    }

    /// The bytes that the maximum leaves.
    fn room(&self) -> usize {
        self.arena.limits.maximum.saturating_sub(self.used() + self.arena.handle_bytes())
    }

    /// Divides the addresses that the old space and the large objects share. The old space gets enough for a heap full
    /// of small objects, unless the heap is so large that it has only addresses for one more collection.
    fn place_boundary(&self) {
        let (reserved, maximum) = (self.old.reserved(), self.arena.limits.maximum);
        let slack = |bytes: usize| bytes + bytes / 8 + 4 * MB;
        let young = self.eden.reserved().len() + self.survivors[0].reserved().len();
        let wanted = match reserved.len() >= 3 * maximum {
            true => reserved.start + slack(maximum),
            false => self.old.used().end + slack(young),
        };
        let boundary = wanted.next_multiple_of(HUGE_PAGE_SIZE).min(self.large.extent().start);
        self.boundary.store(boundary, Relaxed);
        self.old.set_limit(boundary);
    }

    /// The young bytes for which the old space has addresses, should they all be promoted.
    fn promotion_room(&self) -> usize {
        (self.boundary.load(Relaxed) - self.old.used().end).saturating_sub(2 * MB) / 16 * 15
    }

    unsafe fn collect_young(&self, cycle: &mut Cycle<'_>, policy: &mut Policy) {
        let (arena, from) = (&self.arena, self.occupied_survivors());
        let to = &self.survivors[self.occupied.fetch_xor(1, Relaxed) ^ 1];
        let (eden, survivors) = (self.eden.reserved(), from.reserved());
        let condemned = eden.start.min(survivors.start)..eden.end.max(survivors.end);
        let allocated = self.eden.used().len();
        let tenuring_age = policy.young.tenuring_age();
        to.set_limit(to.used().end + policy.young.eden() / 4);
        // SAFETY: the world is stopped. After the trace, whatever is still in the condemned range is dead.
        unsafe {
            let elders = Elders {
                old: &self.old,
                large: &self.large,
                cards: &arena.cards,
                young_start: self.old.reserved().end,
                tenuring_age,
                stripes: self.stripes(),
                next_stripe: 0.into(),
            };
            let plan = Evacuation { condemned, survivors: to, elders: Some(elders) };
            let copied = Evacuator::finish(cycle.trace(Extent::Young, Evacuator::<L>::new(&plan)));
            let large = self.large.extent();
            arena.handles.lock().sweep_young(|at| match () {
                _ if plan.condemned.contains(&at) || (large.contains(&at) && self.large.is_unreached(at)) => Fate::Dead,
                _ if self.is_young(at) => Fate::Young(at),
                _ => Fate::Old(at),
            });
            arena.empty(&self.eden);
            arena.empty(from);
            policy.young.collected(cycle.start, allocated, copied, self.old.used().len());
            self.large.sweep_young(arena, policy.young.bypass() > 0);
        }
    }

    /// The old objects that can hold references, in pieces. Promotion starts on a fresh card above them.
    unsafe fn stripes(&self) -> Vec<Range<usize>> {
        let top = self.old.used().end;
        let padding = top.next_multiple_of(CARD_SIZE) - top;
        if let Some(gap) = self.old.claim(padding, padding) {
            // SAFETY: the gap was just claimed.
            unsafe { self.arena.cards.fill(gap) };
        }
        let mut stripes = Vec::new();
        let mut split = |range: Range<usize>| {
            stripes.extend(range.clone().step_by(STRIPE).map(|start| start..range.end.min(start + STRIPE)));
        };
        split(self.old.used());
        self.large.for_each(|object| {
            // SAFETY: the object is in the space, and its shape lives until a full collection frees it.
            let form = || unsafe { heap::shape_of(object.start as *const u8) }.form();
            if !self.large.is_young(object.start) && form() != Form::PrimitiveArray {
                split(object);
            }
        });
        stripes
    }

    /// Ends a bypass of eden: everything is old, so there is nothing to trace.
    unsafe fn tenure_everything(&self) {
        self.arena.handles.lock().forget_young();
        // SAFETY: the world is stopped, and no object is young afterwards.
        unsafe {
            self.arena.cards.clean(self.old.used());
            self.large.sweep_all(&self.arena, |_| true);
        }
    }

    unsafe fn collect_all(&self, cycle: &mut Cycle<'_>, policy: &mut Policy) {
        let (arena, old) = (&self.arena, self.old.used());
        let before = policy.tenured.max(old.len());
        let mut young = [self.eden.used(), self.occupied_survivors().used()];
        young.sort_by_key(|range| range.start);
        // SAFETY: the world is stopped, and the budget left the old space addresses for the whole young generation.
        unsafe {
            let marks =
                Marks::trace::<L>(cycle, &[old.clone(), young[0].clone(), young[1].clone()], self.large.extent());
            self.large.sweep_all(arena, |object| marks.bits.is_marked(object));
            let mut large = Vec::new();
            self.large.for_each(|object| large.push(object.start));
            compact::<L>(cycle, &marks, &self.old, &young, &large, Some(&arena.cards));
            arena.cards.clean(old);
            arena.empty(&self.eden);
            arena.empty(self.occupied_survivors());
        }
        policy.old.collected(cycle.cause, cycle.start, before, self.used() + arena.handle_bytes());
        policy.young.emptied();
    }

    /// The size of the old generation at which a full collection is due. It leaves the young one a part of the room.
    fn full_threshold(&self, policy: &Policy) -> usize {
        let live = policy.old.live();
        policy.old.threshold().min(live + self.arena.limits.maximum.saturating_sub(live) / 8 * 7)
    }

    /// Gives back the memory that the program is not expected to fill before the next collections.
    unsafe fn trim(&self, policy: &Policy, everything: bool) {
        let spare = |bytes: usize| if everything { 0 } else { bytes.min(self.room()) };
        let eden = policy.young.eden();
        // SAFETY: the world is stopped.
        unsafe {
            self.eden.trim(spare(eden));
            self.survivors.iter().for_each(|space| space.trim(spare(eden / 4)));
            let before_boundary = (self.boundary.load(Relaxed) - self.old.used().end).saturating_sub(HUGE_PAGE_SIZE);
            self.old.trim(spare(self.full_threshold(policy).saturating_sub(policy.tenured)).min(before_boundary));
            self.large.trim(spare(2 * eden + 32 * MB), self.boundary.load(Relaxed));
        }
    }
}

impl<L: Layout> Collector for Generational<L> {
    fn arena(&self) -> &Arena {
        &self.arena
    }

    fn claim_buffer(&self, least: usize, most: usize) -> Option<Range<usize>> {
        self.nursery().claim(least, most)
    }

    fn claim_object(&self, size: usize) -> Option<Range<usize>> {
        if size >= LARGE_OBJECT {
            return self.large.claim(size, self.boundary.load(Relaxed));
        }
        let run = self.nursery().claim_zeroed(size)?;
        if self.bypassing.load(Relaxed) {
            self.arena.cards.record(run.start, size);
        }
        Some(run)
    }

    unsafe fn retire(&self, filled: Range<usize>, rest: Range<usize>) -> bool {
        // SAFETY: `filled` holds whole objects, and the rest is unwritten and given up.
        unsafe {
            if !self.bypassing.load(Relaxed) {
                return self.eden.give_back(rest);
            }
            let mut object = filled.start;
            while object < filled.end {
                let size = heap::object_size(object as *const u8);
                self.arena.cards.record(object, size);
                object += size;
            }
            let returned = self.old.give_back(rest.clone());
            if !returned {
                self.arena.cards.fill(rest);
            }
            returned
        }
    }

    unsafe fn collect(&self, cycle: &mut Cycle<'_>) -> Extent {
        let policy = &mut *self.policy.lock();
        let was_bypassing = self.bypassing.swap(false, Relaxed);
        let occupied = || self.old.used().len() + self.large.used() + self.arena.handle_bytes();
        let old_before = self.old.used().len();
        policy.collections += 1;
        if was_bypassing {
            policy.tenured = occupied();
        }
        let mut full = !matches!(cycle.cause, Cause::Allocation { .. })
            || policy.tenured >= self.full_threshold(policy)
            // Should everything survive, the copies must fit too.
            || self.young_used() > self.room()
            || (self.arena.stress && policy.collections.is_multiple_of(STRESS_FULL_PERIOD));
        // SAFETY: the contracts are the same.
        unsafe {
            if !full {
                if was_bypassing {
                    self.tenure_everything();
                    policy.young.emptied();
                } else {
                    self.collect_young(cycle, policy);
                }
                self.place_boundary();
                full =
                    self.room() < cycle.cause.bytes() + LARGE_OBJECT || self.promotion_room() < self.young_used() + MB;
            }
            if full {
                self.collect_all(cycle, policy);
                self.place_boundary();
            }
            if cycle.cause.shrinks() {
                policy.young.relax();
            }
            policy.tenured = occupied();
            self.bypassing.store(policy.young.bypass() > 0, Relaxed);
            self.trim(policy, cycle.cause.shrinks());
        }
        if !cycle.cause.shrinks() {
            let promoted = if full { 0 } else { self.old.used().len().saturating_sub(old_before) };
            self.arena.prepare(&self.old, promoted.max(policy.young.bypass()).min(self.room()));
        }
        if full { Extent::Full } else { Extent::Young }
    }

    fn budget(&self, waiting: usize) -> usize {
        let policy = self.policy.lock();
        let room = self.room();
        let wanted = if self.bypassing.load(Relaxed) { policy.young.bypass() } else { policy.young.eden() };
        // Half of the room is kept for copies, until it is so small that only full collections make sense.
        let copies_fit = room.saturating_sub(self.young_used()) / 2;
        let usual = if room > self.arena.limits.maximum / 16 { wanted.min(copies_fit) } else { room };
        let usual = usual.min(self.promotion_room().saturating_sub(self.young_used()));
        self.eden.set_limit(self.eden.used().end + (usual + waiting.min(LARGE_OBJECT) + OVERDRAFT) / 8 * 8);
        if waiting <= room { usual + waiting } else { usual }.min(room)
    }

    fn used(&self) -> usize {
        self.old.used().len() + self.large.used() + self.young_used()
    }

    fn pools(&self, free: usize) -> Vec<Pool> {
        let pool = |name, used: usize, free: usize, maximum: usize| {
            let maximum = maximum.min(self.arena.limits.maximum);
            Pool { name, used: used.min(maximum), committed: (used + free).min(maximum), maximum }
        };
        let (eden, survivors) = (&self.eden, self.occupied_survivors());
        let eden_free = free.min(self.policy.lock().young.eden().saturating_sub(eden.used().len()));
        let tenured = self.old.used().len() + self.large.used() + self.arena.handle_bytes();
        vec![
            pool("Eden Space", eden.used().len(), eden_free, eden.reserved().len()),
            pool("Survivor Space", survivors.used().len(), 0, survivors.reserved().len()),
            pool("Tenured Gen", tenured, free - eden_free, usize::MAX),
        ]
    }

    fn is_young(&self, object: usize) -> bool {
        object >= self.old.reserved().end || (object >= self.boundary.load(Relaxed) && self.large.is_young(object))
    }

    fn holds(&self, address: usize) -> bool {
        [&self.old, &self.eden, self.occupied_survivors()].iter().any(|space| space.used().contains(&address))
            || (address >= self.boundary.load(Relaxed) && self.large.extent().contains(&address))
    }

    fn barrier_held(&self, holder: usize, slot: usize, target: usize) -> bool {
        self.bypassing.load(Relaxed)
            || self.is_young(holder)
            || !self.is_young(target)
            || self.arena.cards.is_dirty(slot)
    }
}
