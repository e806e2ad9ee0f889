//! The memory of the method area: chunks of low address space, arenas, 32-bit pointers and hash tables.

mod arena;
mod list;
mod low;
mod space;
mod table;

pub(crate) use arena::Arena;
pub(crate) use list::RootList;
pub(crate) use low::{AtomicLow, Low, LowSlice};
pub use space::MemoryUsage;
pub(crate) use space::Space;
pub(crate) use table::{Key, Table};
