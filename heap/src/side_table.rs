//! Tables beside the heap that hold one cell for each fixed-size piece of it.

use std::io;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use crate::{Mapping, PAGE_SIZE};

/// A type that a [`SideTable`] can hold.
///
/// # Safety
/// Zeroed memory is a valid value of the type.
pub unsafe trait TableCell: Sync {}
// SAFETY: any bits are a valid integer.
unsafe impl TableCell for AtomicU8 {}
// SAFETY: any bits are a valid integer.
unsafe impl TableCell for AtomicU32 {}
// SAFETY: any bits are a valid integer.
unsafe impl TableCell for AtomicU64 {}

/// One `T` for every `1 << SHIFT` bytes of an address range, zero at first. Only touched cells take memory.
pub struct SideTable<T, const SHIFT: u32> {
    mapping: Mapping,
    first: usize,
    len: usize,
    cells: PhantomData<T>,
}

impl<T: TableCell, const SHIFT: u32> SideTable<T, SHIFT> {
    /// A table for the addresses of `covered`, its end included.
    pub fn new(covered: Range<usize>) -> io::Result<Self> {
        let first = covered.start >> SHIFT;
        let len = (covered.end >> SHIFT) - first + 1;
        Ok(SideTable { mapping: Mapping::anywhere(len * size_of::<T>())?, first, len, cells: PhantomData })
    }

    #[inline(always)]
    fn all(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned and has room for `len` cells, which are valid when zeroed.
        unsafe { std::slice::from_raw_parts(self.mapping.start() as *const T, self.len) }
    }

    /// The cell for `address`.
    #[inline(always)]
    pub fn at(&self, address: usize) -> &T {
        &self.all()[(address >> SHIFT).wrapping_sub(self.first)]
    }

    /// The cells for the pieces that `range` touches.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> &[T] {
        if range.is_empty() {
            return &[];
        }
        &self.all()[(range.start >> SHIFT) - self.first..=((range.end - 1) >> SHIFT) - self.first]
    }

    /// Where the cell for address zero would be, so that generated code finds a cell with a shift and an add.
    pub fn biased_base(&self) -> usize {
        self.mapping.start().wrapping_sub(self.first * size_of::<T>())
    }

    /// Faults in the cells for `range` at once.
    pub fn populate(&self, range: Range<usize>) {
        let cells = self.slice(range).as_ptr_range();
        if !cells.is_empty() {
            let (start, end) = (cells.start as usize, cells.end as usize);
            self.mapping.populate(start & !(PAGE_SIZE - 1)..end.next_multiple_of(PAGE_SIZE));
        }
    }
}
