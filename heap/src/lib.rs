//! The memory layout of a garbage-collected heap: references, headers, shapes, allocation buffers and cards.
//!
//! The crate knows [`Shape`]s, not classes, and keeps no global state. A heap lies between 2 GB and 32 GB of the
//! address space, so a reference is an address divided by eight and needs no base.

mod card;
mod header;
mod mapping;
mod reference;
mod shape;
mod tlab;

pub use card::{CARD_CLEAN, CARD_DIRTY, CARD_SHIFT, CARD_SIZE, mark_card, mark_cards};
pub use header::{
    ALIGNMENT, ELEMENTS_OFFSET, HEADER_SIZE, LENGTH_OFFSET, MARK_OFFSET, SHAPE_OFFSET, array_length, mark, object_size,
    shape_of,
};
pub use mapping::{HEAP_CEILING, HEAP_FLOOR, HUGE_PAGE_SIZE, Mapping, PAGE_SIZE};
pub use reference::{Direct, HANDLE_SIZE, Handles, Layout, LayoutKind, ObjRef, REFERENCE_SHIFT, Root};
pub use shape::{ElementType, Form, Owner, Shape, Strength};
pub use tlab::Tlab;
