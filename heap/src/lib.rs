//! The memory layout of a garbage-collected heap: references, headers, shapes, allocation buffers and cards.
//!
//! The crate knows [`Shape`]s, not classes, and keeps no global state. A heap lies between 2 GB and 32 GB of the
//! address space, so a reference is an address divided by eight and needs no base.

mod bitmap;
mod card;
mod card_table;
mod handle_pool;
mod header;
mod mapping;
mod prefetch;
mod reference;
mod shape;
mod side_table;
mod space;
mod tlab;

pub use bitmap::{BLOCK_SHIFT, BLOCK_SIZE, Bitmap};
pub use card::{CARD_CLEAN, CARD_DIRTY, CARD_SHIFT, CARD_SIZE, mark_card, mark_cards};
pub use card_table::CardTable;
pub use handle_pool::{Fate, HandlePool};
pub use header::{
    ALIGNMENT, ELEMENTS_OFFSET, HEADER_SIZE, LENGTH_OFFSET, MARK_OFFSET, SHAPE_OFFSET, array_length, filler_size, mark,
    object_size, shape_of, write_filler,
};
pub use mapping::{HEAP_CEILING, HEAP_FLOOR, HUGE_PAGE_SIZE, Mapping, PAGE_SIZE};
pub use prefetch::prefetch;
pub use reference::{Direct, HANDLE_SIZE, Handles, Layout, LayoutKind, ObjRef, REFERENCE_SHIFT, Root};
pub use shape::{ElementType, Form, Owner, Shape, Strength};
pub use side_table::{SideTable, TableCell};
pub use space::Space;
pub use tlab::Tlab;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
