//! Exact garbage collectors for the objects of `rjvm-heap`.

mod config;
mod host;
mod report;

pub use config::{CollectorKind, Config, HeapError};
pub use host::{Host, ReferenceFields};
pub use report::{Cause, Extent, Pool, Report, Totals, Usage};

use heap::{LayoutKind, ObjRef, Shape, Tlab};

/// A heap and its collector.
pub struct Heap {
    layout: LayoutKind,
}

#[allow(clippy::missing_safety_doc)]
impl Heap {
    pub fn new(config: &Config) -> Result<Heap, HeapError> {
        Ok(Heap { layout: config.layout })
    }
    pub fn card_base(&self) -> usize {
        todo!()
    }
    pub fn layout(&self) -> LayoutKind {
        self.layout
    }
    pub fn collector(&self) -> CollectorKind {
        todo!()
    }
    pub unsafe fn allocate(&self, _: &mut Tlab, _: *const Shape, _size: usize, _length: Option<u32>) -> Option<ObjRef> {
        todo!()
    }
    pub fn retire(&self, _: &mut Tlab) {
        todo!()
    }
    pub unsafe fn collect(&self, _: Cause, _: &mut dyn Host) -> Report {
        todo!()
    }
    pub fn usage(&self) -> Usage {
        todo!()
    }
    pub fn totals(&self, _: Extent) -> Totals {
        todo!()
    }
}
