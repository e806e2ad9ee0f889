//! What is kept about a piece of compiled code.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicI32};

use foldhash::HashMap;
use runtime::prelude::{Frame, LoaderRef, MethodRef};

use super::Extent;
use crate::compile::Unit;
use crate::ir::{Graph, Position, Trap, VirtualObject};

pub struct Code {
    pub unit: Unit,
    pub start: usize,
    pub size: usize,
    /// Its own memory, and then that of the vector kernels that it calls.
    pub extents: Vec<Extent>,
    /// For a loop entry, the locals that are its arguments.
    pub locals: Vec<u16>,
    /// The loaders that it refers to, apart from the boot loader.
    pub holders: Vec<LoaderRef>,
    /// The size of its graph.
    pub nodes: usize,
    pub has_loops: bool,
    /// How many more calls it takes until more inlining is worth a second compilation.
    pub countdown: Option<Box<AtomicI32>>,
    pub tables: Tables,
}

/// The facts about code that walking, unwinding and deoptimisation need.
#[derive(Default)]
pub struct Tables {
    /// The distance from the frame pointer down to the stack pointer.
    pub frame_size: u32,
    /// And down to the saved references.
    pub saved_area: u32,
    /// And down to where each of [`super::KEPT_REGISTERS`] is saved, or zero.
    pub kept_registers: [u8; 4],
    /// By rising address.
    pub sites: Vec<CallSite>,
    /// Lists of saved references, which sites point into.
    pub slots: Vec<u16>,
    positions: Vec<Place>,
    pub guards: Vec<Guard>,
    pub exits: Vec<Exit>,
    pub constants: Vec<u64>,
    /// While code is being made: the index of each position that has been added.
    indices: HashMap<Position, u32>,
}

/// A [`Position`], without its graph.
struct Place {
    method: MethodRef,
    bci: u16,
    caller: u32,
}

const NOWHERE: u32 = u32::MAX;
static HIDDEN: CallSite = CallSite::new(NOWHERE, 0..0);

/// A call through which a walk can reach a frame.
#[derive(Clone)]
pub struct CallSite {
    return_offset: u32,
    /// Zero if an exception leaves the frame.
    pub handler_offset: u32,
    position: u32,
    slots: Range<u32>,
}

impl CallSite {
    pub const fn new(position: u32, slots: Range<u32>) -> CallSite {
        CallSite { return_offset: 0, handler_offset: 0, position, slots }
    }

    pub fn placed(&self, return_offset: u32, handler_offset: u32) -> CallSite {
        CallSite { return_offset, handler_offset, ..self.clone() }
    }
}

/// A reason to take an exit.
pub struct Guard {
    pub exit: u32,
    /// Of its call of the VM. Zero if it shares that with others.
    pub return_offset: u32,
    pub trap: Option<Trap>,
    pub has_failed: AtomicBool,
}

impl Guard {
    pub fn new(exit: u32, trap: Option<Trap>) -> Guard {
        Guard { exit, return_offset: 0, trap, has_failed: AtomicBool::new(false) }
    }
}

/// How to rebuild the interpreter's frames.
pub struct Exit {
    /// Innermost first.
    pub frames: Box<[ExitFrame]>,
    pub objects: Box<[VirtualObject]>,
    /// The values of each frame, then the exception or null, then the fields of each object.
    pub locations: Box<[Location]>,
}

/// See [`crate::ir::StateData`].
pub struct ExitFrame {
    pub method: MethodRef,
    pub bci: u16,
    pub locals: u16,
    pub values: u32,
}

/// Where an exit finds a value.
#[derive(Clone, Copy)]
pub enum Location {
    Small(i16),
    /// In [`Tables::constants`].
    Constant(u16),
    /// In the root whose address is in [`Tables::constants`].
    Root(u16),
    /// In the thread's scratch area, like the next two.
    Number(u16),
    Narrow(u16),
    Address(u16),
    /// Among the frame's saved references.
    Saved(u16),
    /// It is one of [`Exit::objects`].
    Virtual(u16),
}

impl Tables {
    pub fn add_position(&mut self, graph: &Graph, position: Position) -> u32 {
        if let Some(&index) = self.indices.get(&position) {
            return index;
        }
        let data = graph[position];
        let caller = data.caller.map_or(NOWHERE, |caller| self.add_position(graph, caller));
        self.positions.push(Place { method: data.method, bci: data.bci, caller });
        *self.indices.entry(position).or_insert(self.positions.len() as u32 - 1)
    }

    pub fn add_constant(&mut self, bits: u64) -> u16 {
        self.constants.iter().rposition(|&constant| constant == bits).unwrap_or_else(|| {
            self.constants.push(bits);
            self.constants.len() - 1
        }) as u16
    }

    /// Gives back the memory that only making the code needed.
    pub fn shrink(&mut self) {
        self.indices = HashMap::default();
        self.sites.shrink_to_fit();
        self.slots.shrink_to_fit();
        self.positions.shrink_to_fit();
        self.guards.shrink_to_fit();
        self.exits.shrink_to_fit();
    }

    /// The frames that a site stands for, innermost first.
    pub fn frames(&self, site: &CallSite) -> impl Iterator<Item = Frame> {
        let place = |index: u32| self.positions.get(index as usize);
        std::iter::successors(place(site.position), move |inner| place(inner.caller))
            .map(|place| Frame { method: place.method, bci: place.bci })
    }

    pub fn live_slots(&self, site: &CallSite) -> &[u16] {
        &self.slots[site.slots.start as usize..site.slots.end as usize]
    }
}

impl Code {
    /// The code that calls of a method now enter. It is freed only at a safepoint.
    #[inline]
    pub fn of(method: MethodRef) -> Option<&'static Code> {
        // SAFETY: the slot holds null or the method's code.
        unsafe { method.slots.compiled.load(Acquire).cast::<Code>().as_ref() }
    }

    #[inline]
    pub fn has_earned_more(&self) -> bool {
        self.countdown.as_ref().is_some_and(|countdown| countdown.load(Relaxed) < 0)
    }

    /// A call that was given no site hides its frame, and keeps nothing in it alive.
    pub fn site(&self, return_address: usize) -> &CallSite {
        let (offset, sites) = ((return_address - self.start) as u32, &self.tables.sites);
        sites.binary_search_by_key(&offset, |site| site.return_offset).map_or(&HIDDEN, |index| &sites[index])
    }
}
