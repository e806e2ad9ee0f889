//! References in 32 bits, for data in the method area.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

/// A `&'static T` that lies below 4 GB.
#[repr(transparent)]
pub(crate) struct Low<T: 'static>(NonZeroU32, PhantomData<&'static T>);

impl<T> Low<T> {
    #[inline(always)]
    pub fn new(value: &'static T) -> Low<T> {
        Low(low_address(value), PhantomData)
    }

    /// # Safety
    /// A `T` lies at `address` by the time that [`get`](Self::get) is called.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> Option<Low<T>> {
        NonZeroU32::new(address).map(|address| Low(address, PhantomData))
    }

    #[inline(always)]
    pub fn address(self) -> u32 {
        self.0.get()
    }

    #[inline(always)]
    pub fn get(self) -> &'static T {
        // SAFETY: the address is that of a `&'static T`.
        unsafe { &*(self.0.get() as usize as *const T) }
    }
}

impl<T> Clone for Low<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Low<T> {}

impl<T> PartialEq for Low<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

#[inline(always)]
fn low_address<T>(pointer: *const T) -> NonZeroU32 {
    u32::try_from(pointer as usize).ok().and_then(NonZeroU32::new).expect("the value lies in the method area")
}

/// A `&'static [T]` that is empty or lies below 4 GB. The address comes first.
#[repr(C)]
pub(crate) struct LowSlice<T: 'static>(NonZeroU32, u32, PhantomData<&'static T>);

impl<T> LowSlice<T> {
    pub fn new(items: &'static [T]) -> LowSlice<T> {
        let start = if items.is_empty() { std::ptr::dangling() } else { items.as_ptr() };
        LowSlice(low_address(start), items.len() as u32, PhantomData)
    }

    #[inline(always)]
    pub fn get(self) -> &'static [T] {
        // SAFETY: these are the parts of a `&'static [T]`.
        unsafe { std::slice::from_raw_parts(self.0.get() as usize as *const T, self.1 as usize) }
    }
}

impl<T> Default for LowSlice<T> {
    fn default() -> Self {
        LowSlice::new(&[])
    }
}

impl<T> Clone for LowSlice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for LowSlice<T> {}

/// An `Option<&'static T>` below 4 GB that threads share. Setting it publishes the `T`.
#[repr(transparent)]
pub(crate) struct AtomicLow<T: 'static>(AtomicU32, PhantomData<&'static T>);

impl<T> AtomicLow<T> {
    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: `set` stores only addresses of `&'static T`.
        unsafe { Low::at(self.0.load(Ordering::Acquire)) }.map(Low::get)
    }

    #[inline]
    pub fn set(&self, value: &'static T) {
        self.0.store(low_address(value).get(), Ordering::Release);
    }
}

impl<T> Default for AtomicLow<T> {
    fn default() -> Self {
        AtomicLow(AtomicU32::new(0), PhantomData)
    }
}
