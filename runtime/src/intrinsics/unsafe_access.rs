//! The memory accesses of `Unsafe`.
//!
//! Java code that calls these has promised that the object and offset, or the address, lead to a value of the type.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicU32, fence};

use super::leaves::Object;
use crate::Mutator;

/// Where an access goes: into an object, or to an absolute address.
#[derive(Clone, Copy)]
pub(super) struct Place {
    address: *mut u8,
    in_heap: bool,
}

impl Place {
    #[inline(always)]
    pub(super) fn new(object: Object<'_>, offset: i64) -> Place {
        // The sum is of integers: a pointer that was derived from null may not be used, whatever is added to it.
        let base = object.map_or(0, |object| object.address() as usize);
        Place { address: base.wrapping_add(offset as usize) as *mut u8, in_heap: object.is_some() }
    }

    #[inline(always)]
    pub(super) fn get<T: Copy>(self) -> T {
        // SAFETY: by the Java caller's promise. On x86-64 this is one load, which orders like a volatile one.
        unsafe { self.address.cast::<T>().read_unaligned() }
    }

    #[inline(always)]
    pub(super) fn put<T: Copy>(self, value: T, volatile: bool) -> Place {
        // SAFETY: by the Java caller's promise. On x86-64 this is one store, which orders like a release.
        unsafe { self.address.cast::<T>().write_unaligned(value) };
        if volatile {
            fence(SeqCst);
        }
        self
    }

    /// For an `int` or a reference.
    #[inline(always)]
    pub(super) fn word<'a>(self) -> &'a AtomicU32 {
        // SAFETY: by the Java caller's promise, which for an atomic access includes alignment.
        unsafe { AtomicU32::from_ptr(self.address.cast()) }
    }

    #[inline(always)]
    pub(super) fn long<'a>(self) -> &'a AtomicI64 {
        // SAFETY: as in `word`.
        unsafe { AtomicI64::from_ptr(self.address.cast()) }
    }

    /// The write barrier, for a store of a reference. No safepoint comes between the two, so either may be first.
    #[inline(always)]
    pub(super) fn barrier(self, m: &Mutator) -> Place {
        if self.in_heap {
            // SAFETY: the address is inside an object, and the cards cover the heap.
            unsafe { heap::mark_card(m.card_base, self.address as usize) };
        }
        self
    }
}
