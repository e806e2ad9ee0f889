//! Sliding marked objects together, in one pass over the heap.
//!
//! An object's new address is that of its block plus the marked bytes before it in the block, so no header is needed to
//! forward it. Threads take chunks in order. Each updates its chunk's references in place, waits until the chunks that
//! lie where it is going have left, and then moves it.
//!
//! A prefix of the heap with next to no garbage stays where it is, and chunks in it that refer to nothing that moves
//! are not read at all.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use heap::{BLOCK_SHIFT, BLOCK_SIZE, CardTable, Fate, Layout, LayoutKind, REFERENCE_SHIFT, SideTable, Space};
use heap::{object_size, shape_of};

use super::mark::{CHUNK_SIZE, Marks};
use super::{Cycle, for_each_slot};
use crate::gang::wait_until;
use crate::{Cause, MB};

/// The prefix may hold one byte of garbage in this many.
const DEAD_WOOD: usize = 32;
/// With less live data than this, waking the gang costs more than it saves.
const SHARED_ABOVE: usize = 2 * MB;

/// The objects that start in one chunk.
struct Piece {
    /// From the first object boundary in the chunk to the first in the next.
    source: Range<usize>,
    moved: AtomicBool,
}

struct Compaction<'a> {
    marks: &'a Marks,
    /// Where objects are recorded, if the space must stay walkable.
    cards: Option<&'a CardTable>,
    /// Objects below this address stay.
    prefix_end: usize,
    /// For each block above the prefix, the scaled address to which its first marked word goes.
    destinations: SideTable<AtomicU32, BLOCK_SHIFT>,
    pieces: Vec<Piece>,
}

/// Slides the live objects of `target`, and then those of `others`, to the bottom of `target`. `others` are in order of
/// address, lie above `target` and start on a chunk. `large` are the live objects that stay where they are.
///
/// # Safety
/// `marks` are those of this cycle, and `target` has room for everything.
pub(crate) unsafe fn compact<L: Layout>(
    cycle: &mut Cycle<'_>,
    marks: &Marks,
    target: &Space,
    others: &[Range<usize>],
    large: &[usize],
    cards: Option<&CardTable>,
) {
    let arena = cycle.arena;
    let used = target.used();
    let is_short = used.len() > arena.limits.maximum / 4 * 3;
    let exact = arena.stress || is_short || !matches!(cycle.cause, Cause::Allocation { .. });
    let (compaction, top) = Compaction::plan(cycle, marks, used.clone(), others, exact, cards);
    // SAFETY: every slot that is updated holds null or a reference to a marked object, and is visited once. Pieces
    // and large objects are shared out by a counter, so each is one thread's.
    unsafe {
        match L::KIND {
            LayoutKind::Direct => cycle.surviving_roots(&mut |slot| compaction.update(slot)),
            LayoutKind::Handle => arena.sweep_handles(|address| {
                if marks.bits.is_marked(address) { Fate::Old(compaction.forward(address)) } else { Fate::Dead }
            }),
        }
        let (next_piece, next_large) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || {
            while L::KIND == LayoutKind::Direct
                && let Some(&object) = large.get(next_large.fetch_add(1, Relaxed))
            {
                for_each_slot(object, shape_of(object as *const u8), |slot| compaction.update(slot));
            }
            let claims = std::iter::repeat_with(|| next_piece.fetch_add(1, Relaxed));
            claims
                .take_while(|&index| index < compaction.pieces.len())
                .for_each(|index| compaction.process::<L>(index));
        };
        if top - used.start > SHARED_ABOVE {
            arena.gang.run(&work, work)
        } else {
            work()
        }
        arena.poison(top..used.end);
        target.set_used(used.start..top);
    }
}

fn chunks(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let starts = (range.start & !(CHUNK_SIZE - 1)..range.end).step_by(CHUNK_SIZE);
    starts.map(move |start| start..range.end.min(start + CHUNK_SIZE))
}

impl<'a> Compaction<'a> {
    /// Works out where everything goes, and returns the new top too.
    fn plan(
        cycle: &Cycle<'_>,
        marks: &'a Marks,
        target: Range<usize>,
        others: &[Range<usize>],
        exact: bool,
        cards: Option<&'a CardTable>,
    ) -> (Compaction<'a>, usize) {
        let (mut prefix_chunks_end, mut live) = (target.start, 0);
        for chunk in chunks(target.clone()).take_while(|chunk| chunk.len() == CHUNK_SIZE) {
            let marked = marks.bits.marked_in_blocks(chunk.clone());
            live += marked;
            let dead = chunk.end - target.start - live;
            if dead > if exact { 0 } else { target.len() / DEAD_WOOD } {
                break;
            } else if dead <= live / DEAD_WOOD && marked > CHUNK_SIZE / 2 {
                prefix_chunks_end = chunk.end;
            }
        }

        let destinations = SideTable::new(cycle.arena.objects.clone()).expect("address space for a forwarding table");
        let prefix_end = marks.first_boundary(prefix_chunks_end);
        let mut compaction = Compaction { marks, cards, prefix_end, destinations, pieces: Vec::new() };
        // The object that overhangs the prefix is counted like any other, and so lands where it is.
        let mut top = prefix_chunks_end;
        for chunk in std::iter::once(&target).chain(others).flat_map(|space| chunks(space.clone())) {
            let is_empty = marks.bits.next_marked(chunk.clone()) == chunk.end;
            if chunk.start >= prefix_chunks_end {
                if is_empty {
                    continue;
                }
                let cells = compaction.destinations.slice(chunk.clone());
                for (block, cell) in chunk.clone().step_by(BLOCK_SIZE).zip(cells) {
                    cell.store((top >> REFERENCE_SHIFT) as u32, Relaxed);
                    top += marks.bits.marked_in_blocks(block..block + 1);
                }
            }
            let end = if chunk.len() == CHUNK_SIZE { marks.first_boundary(chunk.end) } else { chunk.end };
            let source = marks.first_boundary(chunk.start)..end;
            if source.start < chunk.end {
                compaction.pieces.push(Piece { source, moved: AtomicBool::new(false) });
            }
        }
        (compaction, top)
    }

    /// The new address of a marked object.
    #[inline(always)]
    fn forward(&self, address: usize) -> usize {
        if address < self.prefix_end || self.marks.large.contains(&address) {
            return address;
        }
        let block = (self.destinations.at(address).load(Relaxed) as usize) << REFERENCE_SHIFT;
        block + self.marks.bits.marked_before(address)
    }

    #[inline(always)]
    unsafe fn update(&self, slot: *mut u32) {
        // SAFETY: the slot is valid, and only this thread updates it.
        unsafe {
            let address = (*slot as usize) << REFERENCE_SHIFT;
            if address >= self.prefix_end {
                *slot = (self.forward(address) >> REFERENCE_SHIFT) as u32;
            }
        }
    }

    unsafe fn process<L: Layout>(&self, index: usize) {
        let (bits, source) = (&self.marks.bits, self.pieces[index].source.clone());
        let stays = source.start < self.prefix_end;
        let updates = L::KIND == LayoutKind::Direct && self.marks.may_refer_above(source.start, self.prefix_end);
        let records = self.cards.filter(|_| !stays);
        let first = bits.next_marked(source.clone());
        let destination = if first < source.end { self.forward(first) } else { first };
        // SAFETY: marked runs are whole objects, and those of this piece are this thread's. Where they go is either
        // garbage, this piece, or a piece that has moved, as the acquire below sees.
        unsafe {
            let mut to = destination;
            for run in bits.marked_runs(source.clone()) {
                let mut object = run.start;
                while object < run.end && (updates || records.is_some()) {
                    let size = object_size(object as *const u8);
                    if updates {
                        for_each_slot(object, shape_of(object as *const u8), |slot| self.update(slot));
                    }
                    records.inspect(|cards| cards.record(to + (object - run.start), size));
                    object += size;
                }
                to += run.len();
            }
            if !stays {
                let below = self.pieces[..index].partition_point(|piece| piece.source.start < to);
                let in_the_way = self.pieces[..below].iter().rev().take_while(|piece| piece.source.end > destination);
                in_the_way.for_each(|piece| wait_until(|| piece.moved.load(Acquire)));
                let mut to = destination;
                for run in bits.marked_runs(source) {
                    if to != run.start {
                        std::ptr::copy(run.start as *const u8, to as *mut u8, run.len());
                    }
                    to += run.len();
                }
            } else if let Some(cards) = self.cards {
                // Dead objects may name shapes that are about to be freed.
                bits.gaps(source).for_each(|gap| cards.fill(gap));
            }
        }
        self.pieces[index].moved.store(true, Release);
    }
}
