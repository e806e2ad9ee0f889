//! The library methods that the VM knows by name.
//!
//! An engine may expand an [`Intrinsic`] in line, call its [`Leaf`], or ignore it and call the method.

mod arrays;
mod big_integer;
mod crypto;
mod leaves;
mod table;
mod text;
mod text_output;
mod unsafe_access;

use std::sync::atomic::Ordering::Relaxed;

use loader::{ClassRef, Kind, MethodRef};

use crate::{Mutator, Slot};

/// The class that the VM defines to declare the leaves of string concatenation.
pub(crate) const CONCATENATION: &str = "java/lang/Concatenation";

/// A routine that stands for a method. It needs no frame, never throws and never reaches a safepoint.
///
/// Its arguments are the method's, receiver first; the caller has checked the receiver for null.
pub type Leaf = unsafe extern "C" fn(&Mutator, Slot, Slot, Slot, Slot, Slot) -> LeafResult;

/// What a [`Leaf`] returns, in two registers.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LeafResult {
    /// The method's result.
    pub value: Slot,
    /// 0 if the leaf has declined and changed nothing. The method must then be called in the ordinary way.
    pub done: u64,
}

impl LeafResult {
    /// The leaf leaves this call to the method.
    pub const DECLINED: LeafResult = LeafResult { value: 0, done: 0 };
}

/// What a known method does. A [`Kind`] is the type that it works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "most are named for their method")]
pub enum Intrinsic {
    /// Nothing but a leaf: engines have no reason to tell these apart.
    Routine,
    /// A function of its `double` arguments alone, with a leaf that never declines.
    PureRoutine,
    /// A method that a compiler does better to inline, with a routine for the interpreter: see [`Self::shortcut_of`].
    Shortcut,
    GetClass,
    /// `Object.hashCode`, where it is not overridden.
    HashCode,
    IdentityHashCode,
    Clone,
    ArrayCopy,
    CurrentThread,
    CurrentCarrierThread,
    OnSpinWait,
    IsInstance,
    ClassCast,
    IsAssignableFrom,
    IsArray,
    IsInterface,
    IsPrimitive,
    RefersTo,
    /// `Math.pow`, which is otherwise a `PureRoutine`.
    Power,
    /// `Preconditions.checkIndex`, which returns its index if that is below the length.
    CheckIndex(Kind),
    /// `MethodHandleImpl.isCompileConstant`.
    IsCompileConstant,
    ReachabilityFence,
    GetCallerClass,
    /// A `float` or `double` as its bits.
    ToBits(Kind),
    /// The bits of a `float` or `double` as that.
    FromBits(Kind),
    Sqrt,
    Floor,
    Ceil,
    Rint,
    Fma(Kind),
    Abs(Kind),
    Min(Kind),
    Max(Kind),
    MultiplyHigh,
    LeadingZeros(Kind),
    TrailingZeros(Kind),
    BitCount(Kind),
    ReverseBytes(Kind),
    /// `Unsafe`, object, offset.
    UnsafeGet {
        kind: Kind,
        volatile: bool,
    },
    /// `Unsafe`, object, offset, value.
    UnsafePut {
        kind: Kind,
        volatile: bool,
    },
    /// The same, ordered after earlier accesses but with no fence after it.
    UnsafePutRelease(Kind),
    /// `Unsafe`, object, offset, expected, value.
    UnsafeCompareAndSet(Kind),
    /// The same, but it returns the value that it found.
    UnsafeCompareAndExchange(Kind),
    /// `Unsafe`, object, offset, amount.
    UnsafeGetAndAdd(Kind),
    /// `Unsafe`, object, offset, value.
    UnsafeGetAndSet(Kind),
    /// A fence that this processor needs no instruction for.
    CompilerFence,
    FullFence,
    AllocateInstance,
    /// `Array.newArray`.
    NewArray,
    /// The `valueOf` of a class that boxes a primitive in its field `value`.
    Box,
    /// `StringUTF16.getChar`, whose callers check the index.
    GetChar,
    /// `StringUTF16.putChar`, likewise.
    PutChar,
    /// `BigInteger.implMultiplyToLen`, whose leaf declines unless it is given an array for the product.
    MultiplyMagnitudes,
    InvokeBasic,
    LinkToStatic,
    LinkToSpecial,
    LinkToVirtual,
    LinkToInterface,
}

impl Intrinsic {
    /// What `method` does, if the VM knows it.
    #[inline]
    pub fn of(method: MethodRef) -> Option<Intrinsic> {
        row_of(method).map(|row| row.intrinsic)
    }

    /// The routine that stands for `method`, if it has one.
    #[inline]
    pub fn leaf_of(method: MethodRef) -> Option<Leaf> {
        row_of(method).filter(|row| row.intrinsic != Intrinsic::Shortcut)?.leaf
    }

    /// The routine that an interpreter should try before it calls `method`: its leaf, or one that only it gains from.
    #[inline]
    pub fn shortcut_of(method: MethodRef) -> Option<Leaf> {
        row_of(method)?.leaf
    }

    /// Whether this is `invokeBasic` or a `linkTo` method, whose callee [`Mutator::handle_target`] picks.
    #[inline]
    pub fn is_handle_call(self) -> bool {
        use Intrinsic::*;
        matches!(self, InvokeBasic | LinkToStatic | LinkToSpecial | LinkToVirtual | LinkToInterface)
    }
}

/// A method's `intrinsic` slot holds its class's number in the table, from 1, above its row's index.
const ROW_BITS: u32 = 8;

#[inline]
fn row_of(method: MethodRef) -> Option<&'static table::Row> {
    let id = usize::from(method.slots.intrinsic.load(Relaxed));
    table::CLASSES.get((id >> ROW_BITS).checked_sub(1)?)?.1.get(id & ((1 << ROW_BITS) - 1))
}

/// Marks the known methods of a class that the boot loader has just derived.
pub(crate) fn mark_methods(class: ClassRef) {
    let Some(number) = table::CLASSES.iter().position(|&(name, _)| class.name() == name) else { return };
    for method in class.methods() {
        let name = method.name_bytes();
        let matches = |row: &table::Row| {
            name == row.name.as_bytes() && method.descriptor_bytes().starts_with(row.descriptor.as_bytes())
        };
        if let Some(index) = table::CLASSES[number].1.iter().position(matches) {
            method.slots.intrinsic.store(((number + 1) << ROW_BITS | index) as u16, Relaxed);
        }
    }
}
