//! Java values, as they pass between Rust code and frames.

use loader::Kind;

use crate::{Handle, Mutator};

/// One value of any type in a frame. An `int`, a `float` or a reference is in the low half, and the high half is
/// then unspecified. Smaller integers are extended to 32 bits.
pub type Slot = u64;

/// An argument or result that stays valid across safepoints.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// No value.
    Void,
    /// A `boolean`, `byte`, `char`, `short` or `int`.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// A reference.
    Object(Option<Handle>),
}

macro_rules! conversions {
    ($($from:ty => |$value:pat_param| $convert:expr,)*) => {$(
        impl From<$from> for Value {
            #[inline]
            fn from($value: $from) -> Value {
                $convert
            }
        }
    )*};
}

conversions! {
    () => |()| Value::Void,
    bool => |value| Value::Int(value.into()),
    i32 => |value| Value::Int(value),
    i64 => |value| Value::Long(value),
    f32 => |value| Value::Float(value),
    f64 => |value| Value::Double(value),
    Handle => |value| Value::Object(Some(value)),
    Option<Handle> => |value| Value::Object(value),
}

macro_rules! accessors {
    ($($name:ident: $variant:ident -> $type:ty,)*) => {$(
        /// The value, which the caller knows to be of this type.
        ///
        /// # Panics
        ///
        /// If it is of another.
        #[inline]
        #[track_caller]
        pub fn $name(self) -> $type {
            match self {
                Value::$variant(value) => value,
                other => panic!("expected {}, found {other:?}", stringify!($name)),
            }
        }
    )*};
}

impl Value {
    /// Java's `null`.
    pub const NULL: Value = Value::Object(None);

    accessors! {
        int: Int -> i32,
        long: Long -> i64,
        float: Float -> f32,
        double: Double -> f64,
        object: Object -> Option<Handle>,
    }

    /// Whether an `Int` is not zero.
    #[inline]
    #[track_caller]
    pub fn boolean(self) -> bool {
        self.int() != 0
    }

    /// The value as a frame holds it. A reference in it is good until the next safepoint.
    #[inline]
    pub fn to_slot(self, m: &Mutator) -> Slot {
        match self {
            Value::Void | Value::Object(None) => 0,
            Value::Int(value) => Slot::from(value as u32),
            Value::Long(value) => value as Slot,
            Value::Float(value) => value.to_bits().into(),
            Value::Double(value) => value.to_bits(),
            Value::Object(Some(handle)) => m.get(handle).raw().raw().into(),
        }
    }

    /// The value that a frame's slot of type `kind` holds.
    #[inline]
    pub fn from_slot(m: &Mutator, kind: Kind, slot: Slot) -> Value {
        match kind {
            Kind::Void => Value::Void,
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Value::Int(slot as i32),
            Kind::Long => Value::Long(slot as i64),
            Kind::Float => Value::Float(f32::from_bits(slot as u32)),
            Kind::Double => Value::Double(f64::from_bits(slot)),
            Kind::Reference => Value::Object(m.root_raw(slot as u32)),
        }
    }
}

/// The arguments of a running native method; the receiver is the first. The collector keeps them up to date.
#[derive(Clone, Copy)]
pub struct Args {
    first: *mut Slot,
    count: usize,
}

impl Args {
    /// # Safety
    ///
    /// `first` points to `count` slots, which stay rooted and in place while the value is used.
    pub(crate) unsafe fn new(first: *mut Slot, count: usize) -> Args {
        Args { first, count }
    }

    /// How many there are.
    #[inline]
    pub fn count(self) -> usize {
        self.count
    }

    /// The address of an argument.
    #[inline]
    pub fn address(self, index: usize) -> *mut Slot {
        assert!(index < self.count, "no such argument");
        self.first.wrapping_add(index)
    }

    /// An argument of any type.
    #[inline]
    pub fn slot(self, index: usize) -> Slot {
        // SAFETY: `address` checks the index, and the slots are in place by the contract of `new`.
        unsafe { self.address(index).read() }
    }

    /// A `byte`, `char`, `short` or `int` argument.
    #[inline]
    pub fn int(self, index: usize) -> i32 {
        self.slot(index) as i32
    }

    /// A `boolean` argument.
    #[inline]
    pub fn boolean(self, index: usize) -> bool {
        self.int(index) != 0
    }

    /// A `long` argument.
    #[inline]
    pub fn long(self, index: usize) -> i64 {
        self.slot(index) as i64
    }

    /// A `float` argument.
    #[inline]
    pub fn float(self, index: usize) -> f32 {
        f32::from_bits(self.slot(index) as u32)
    }

    /// A `double` argument.
    #[inline]
    pub fn double(self, index: usize) -> f64 {
        f64::from_bits(self.slot(index))
    }

    /// A reference argument.
    #[inline]
    pub fn object(self, index: usize) -> Option<Handle> {
        // SAFETY: the low half of a reference argument is a root slot, by the contract of `new`.
        unsafe { Handle::from_slot(self.address(index).cast()) }
    }

    /// The receiver of an instance method, which the caller has checked for null.
    #[inline]
    pub fn this(self) -> Handle {
        self.object(0).expect("a receiver is never null")
    }
}
