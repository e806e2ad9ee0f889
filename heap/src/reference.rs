//! References, and the two ways in which one leads to its object.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A reference is an address shifted right by this many bits.
pub const REFERENCE_SHIFT: u32 = 3;

/// The size of a handle-pool entry: `[scaled instance address: u32][shape: u32]`.
pub const HANDLE_SIZE: usize = 8;

/// A reference that is not null. It is valid until the next collection, unless it is kept in a root.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjRef(NonZeroU32);

const _: () = assert!(size_of::<Option<ObjRef>>() == 4);

impl ObjRef {
    /// The reference with these bits, or `None` for zero.
    #[inline(always)]
    pub const fn from_raw(raw: u32) -> Option<ObjRef> {
        match NonZeroU32::new(raw) {
            Some(raw) => Some(ObjRef(raw)),
            None => None,
        }
    }

    /// The reference to the object or handle entry at `address`.
    ///
    /// # Safety
    /// `address` is a multiple of eight inside a heap.
    #[inline(always)]
    pub const unsafe fn from_target(address: usize) -> ObjRef {
        // SAFETY: a heap lies between 2 GB and 32 GB, so the scaled address is a `u32` above zero.
        ObjRef(unsafe { NonZeroU32::new_unchecked((address >> REFERENCE_SHIFT) as u32) })
    }

    /// The bits that a field holds for this reference.
    #[inline(always)]
    pub const fn raw(self) -> u32 {
        self.0.get()
    }

    /// The bits that a field holds for a reference that may be null.
    #[inline(always)]
    pub const fn bits(reference: Option<ObjRef>) -> u32 {
        match reference {
            Some(reference) => reference.raw(),
            None => 0,
        }
    }

    /// What the reference points at: the object in the direct layout, its entry in the handle layout.
    #[inline(always)]
    pub const fn target(self) -> usize {
        (self.raw() as usize) << REFERENCE_SHIFT
    }

    /// The address of the object's [`Shape`](crate::Shape), which is at the same place in both layouts.
    ///
    /// # Safety
    /// The reference is valid.
    #[inline(always)]
    pub unsafe fn shape_address(self) -> u32 {
        // SAFETY: both an object and a handle entry have the shape word at this offset.
        unsafe { *((self.target() + crate::SHAPE_OFFSET) as *const u32) }
    }
}

impl fmt::Debug for ObjRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ObjRef({:#x})", self.target())
    }
}

/// The layout as a run-time value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LayoutKind {
    /// A reference is the object's scaled address.
    #[default]
    Direct,
    /// A reference is the scaled address of a pool entry, and a move changes only that entry.
    Handle,
}

impl LayoutKind {
    /// Both layouts.
    pub const ALL: [LayoutKind; 2] = [LayoutKind::Direct, LayoutKind::Handle];

    /// `direct` or `handle`.
    pub const fn name(self) -> &'static str {
        match self {
            LayoutKind::Direct => "direct",
            LayoutKind::Handle => "handle",
        }
    }

    /// The address of the object's header.
    ///
    /// # Safety
    /// `r` is a valid reference of a heap with this layout.
    #[inline(always)]
    pub unsafe fn address(self, r: ObjRef) -> *mut u8 {
        // SAFETY: the caller's contract is that of `Layout::address`.
        unsafe {
            match self {
                LayoutKind::Direct => Direct::address(r),
                LayoutKind::Handle => Handles::address(r),
            }
        }
    }
}

/// The layout as a type parameter, so that code for one pays nothing for the other.
pub trait Layout: 'static {
    /// This layout as a value.
    const KIND: LayoutKind;

    /// The address of the object's header.
    ///
    /// # Safety
    /// `r` is a valid reference of a heap with this layout.
    unsafe fn address(r: ObjRef) -> *mut u8;
}

/// See [`LayoutKind::Direct`].
pub struct Direct;

impl Layout for Direct {
    const KIND: LayoutKind = LayoutKind::Direct;

    #[inline(always)]
    unsafe fn address(r: ObjRef) -> *mut u8 {
        r.target() as *mut u8
    }
}

/// See [`LayoutKind::Handle`].
pub struct Handles;

impl Layout for Handles {
    const KIND: LayoutKind = LayoutKind::Handle;

    #[inline(always)]
    unsafe fn address(r: ObjRef) -> *mut u8 {
        // SAFETY: a valid reference points at an entry, whose first word is the scaled instance address.
        let scaled = unsafe { *(r.target() as *const u32) };
        ((scaled as usize) << REFERENCE_SHIFT) as *mut u8
    }
}

/// A slot outside the heap that the collector rewrites, provided that its host reports it.
#[repr(transparent)]
#[derive(Debug, Default)]
pub struct Root(AtomicU32);

impl Root {
    /// A slot that holds `value`.
    #[inline]
    pub const fn new(value: Option<ObjRef>) -> Root {
        Root(AtomicU32::new(ObjRef::bits(value)))
    }

    /// The reference in the slot. It sees the object as whoever called [`Root::set`] left it.
    #[inline(always)]
    pub fn get(&self) -> Option<ObjRef> {
        ObjRef::from_raw(self.0.load(Acquire))
    }

    /// Publishes `value` to [`Root::get`].
    #[inline(always)]
    pub fn set(&self, value: Option<ObjRef>) {
        self.0.store(ObjRef::bits(value), Release);
    }

    /// Whether the slot holds null.
    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    /// The slot itself, for the collector and for generated code.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut u32 {
        self.0.as_ptr()
    }
}
