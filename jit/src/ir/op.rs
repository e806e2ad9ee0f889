//! What a node can do.

use runtime::prelude::{ClassRef, Kind, MethodRef, Root};

use super::{Position, Trap};

/// The type of a value. The address of a class or a method is an `Int`: the method area lies below 2 GB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Int,
    Long,
    Float,
    Double,
    Ref,
    Void,
}

impl Ty {
    pub fn is_wide(self) -> bool {
        matches!(self, Ty::Long | Ty::Double)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::Float | Ty::Double)
    }
}

impl From<Kind> for Ty {
    fn from(kind: Kind) -> Ty {
        match kind {
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Ty::Int,
            Kind::Long => Ty::Long,
            Kind::Float => Ty::Float,
            Kind::Double => Ty::Double,
            Kind::Reference => Ty::Ref,
            Kind::Void => Ty::Void,
        }
    }
}

impl From<classfile::bytecode::Kind> for Ty {
    fn from(kind: classfile::bytecode::Kind) -> Ty {
        use classfile::bytecode::Kind::*;
        match kind {
            Int => Ty::Int,
            Long => Ty::Long,
            Float => Ty::Float,
            Double => Ty::Double,
            Reference => Ty::Ref,
        }
    }
}

/// The base-2 logarithm of the bytes that a field or an element takes.
pub fn log2_size(kind: Kind) -> u32 {
    match kind {
        Kind::Boolean | Kind::Byte | Kind::Void => 0,
        Kind::Char | Kind::Short => 1,
        Kind::Int | Kind::Float | Kind::Reference => 2,
        Kind::Long | Kind::Double => 3,
    }
}

/// Arithmetic with Java's meaning. The distance of a shift or a rotation is an `Int`. An integer `Div` or `Rem` comes
/// after the check that its divisor is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    And,
    Or,
    Xor,
    Min,
    Max,
    MulHigh,
    UnsignedMulHigh,
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max | MulHigh | UnsignedMulHigh)
    }
}

/// The result has the node's type, which for the bit counts is the operand's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// Java's conversion from the operand's type.
    Convert,
    /// The same bits, as another type of the same width.
    Bits,
    ToByte,
    ToChar,
    ToShort,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
}

/// Gives 1 or 0; 0 if an operand is NaN. The other relations are these, negated or with the operands exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Lt,
    /// For floating point only.
    Le,
    /// Unsigned less-than.
    Below,
}

/// Where a memory operation acts. Its first arguments name the location; the values follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// `[object]`, at a byte offset. A static field is a field of its class's mirror.
    Field(u32),
    /// `[array, index]`. The index is in bounds.
    Element,
    /// `[object or null, Long offset]`, as `Unsafe` has it. May be the same memory as any field or element.
    Raw,
    /// Like `Raw`, for a store into an array of primitives, or with null into memory outside the heap.
    Data,
    /// `[Int address]`, plus a displacement, in the method area. Never the same memory as a field or an element.
    Meta(u32),
    /// `[]`: a field of this thread's `Mutator`.
    Thread(u32),
}

impl Place {
    /// How many arguments name the location.
    pub fn arity(self) -> usize {
        match self {
            Place::Thread(_) => 0,
            Place::Field(_) | Place::Meta(_) => 1,
            Place::Element | Place::Raw | Place::Data => 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    /// A load of something that never changes.
    Immutable,
    /// A load that acquires, or a store that releases.
    Ordered,
    /// `Ordered`, and a store is not passed by a later load.
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    pub kind: Kind,
    pub order: Order,
}

/// A volatile read-modify-write that gives the old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    /// `[.., expected, new]`
    CompareExchange,
    Add,
    Exchange,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Method(MethodRef),
    /// The first argument is the address of the method, and the method's own arguments follow.
    Indirect,
    /// Selects for the first argument, the receiver.
    Interface(MethodRef),
    Runtime(Routine),
}

/// A service of the VM that compiled code calls, with the arguments that it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Routine {
    /// `[]`. This and the next five give a new exception, and do not throw it.
    NullPointer,
    /// `[index, length]`
    IndexOutOfBounds,
    /// `[object, class]`
    ClassCast,
    /// `[object]`
    ArrayStore,
    /// `[]`
    DivisionByZero,
    /// `[length]`
    NegativeSize,
    /// `[class]`
    Initialize,
    /// `[class]`
    NewObject,
    /// `[class, length]`
    NewArray,
    /// `[class, dimensions, lengths...]`
    NewMultiArray,
    /// `[object]`
    Clone,
    /// `[class]`. Like `NewObject`, but gives null if the heap is full. Only lowering calls this and the rest.
    TryNewObject,
    /// `[class, length]`
    TryNewArray,
    /// `[exception]`
    Throw,
    /// `[]`
    Poll,
    /// `[object]`
    MonitorEnter,
    /// `[object]`
    MonitorExit,
    /// `[object]`
    MonitorWake,
    /// `[class, supertype]`
    IsSubtype,
}

/// An object that is known at compile time, named by a slot that the collector keeps up to date.
#[derive(Clone, Copy)]
pub struct Object(pub &'static Root);

impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Object {}

impl std::hash::Hash for Object {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// An operation that reads through a reference comes after the checks that make it safe (null, bounds, class), and
/// nothing but that order ties it to them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Op {
    /// In no block. An `Int` is sign-extended, a float is its bits, and the only `Ref` is null.
    Const(i64),
    /// In no block. Never null. Different nodes are different objects.
    Object(Object),
    /// In no block, and used only by states and other virtual objects: an object that deoptimisation allocates.
    /// The number is an index into [`super::Graph::virtuals`], and the arguments are the values of its fields.
    Virtual(u32),
    Param(u16),
    /// One argument for each predecessor of its block, in order.
    Phi,
    Binary(Binary),
    Unary(Unary),
    Compare(Compare),
    /// `[condition, if not zero, if zero]`
    Select,
    /// `[a, b, c]`: `a * b + c`, rounded once.
    Fma,
    /// `[object]`: the address of its class.
    ClassOf,
    /// `[object or null]`: like `ClassOf`, but for null the class `void`, which is a subtype of nothing.
    ClassOrVoid,
    /// `[array]`
    Length,
    /// `[class, supertype]`: 1 or 0.
    IsSubtype,
    /// `[receiver]`: not zero if a loaded class overrides the method. It must be read after the receiver is known.
    Overridden(MethodRef),
    Load(Access),
    /// Narrows the value to the kind, and marks the card of a reference.
    Store(Access),
    Atomic(Atomic, Access),
    /// No memory operation moves across it. A full one also keeps the processor from doing so.
    Fence {
        full: bool,
    },
    /// `[condition]`: deoptimises to the node's state unless `(condition != 0) == holds`.
    Guard {
        holds: bool,
        trap: Trap,
    },
    /// Ends the block before a loop. Its state is the loop's start, for guards that passes move there; they use its
    /// trap, and must not if that has failed before. It makes no code, and is dropped before lowering.
    LoopEntry {
        trap: Trap,
        failed: bool,
    },
    /// A safepoint that may change any memory and throw. Unless it is followed by [`super::Terminator::Catch`], an
    /// exception leaves the compiled method.
    Call(Target, Position),
    /// Calls a [`runtime::intrinsics::Leaf`] at this address: no safepoint and no exception. A pure one touches no
    /// memory that can change.
    Leaf {
        function: usize,
        pure: bool,
    },
    /// `[leaf]`: 0 if the leaf declined, and then it did nothing. Directly follows the leaf.
    LeafDone,
    /// The exception that was caught. The first node of a handler block.
    Exception,
    /// A safepoint. If the heap is full it deoptimises to its state; with no state, the error leaves the method.
    New(ClassRef, Position),
    /// `[length]`, which is not negative; the class is the array's. Otherwise like `New`.
    NewArray(ClassRef, Position),
    /// `[object]`. A safepoint.
    MonitorEnter(Position),
    /// `[object]`, whose monitor the thread holds.
    MonitorExit(Position),
    /// A safepoint.
    Poll(Position),
    /// `[object]`: it is reachable until here. This makes no code.
    KeepAlive,
}

impl Op {
    /// Whether the node is in no block, and usable anywhere.
    pub fn floats(self) -> bool {
        matches!(self, Op::Const(_) | Op::Object(_) | Op::Virtual(_))
    }

    /// Whether equal arguments always give an equal result, with no other effect.
    pub fn is_pure(self) -> bool {
        match self {
            Op::Binary(_) | Op::Unary(_) | Op::Compare(_) | Op::Select | Op::Fma => true,
            Op::ClassOf | Op::ClassOrVoid | Op::Length | Op::IsSubtype | Op::Overridden(_) | Op::LeafDone => true,
            Op::Load(access) => access.order == Order::Immutable,
            Op::Leaf { pure, .. } => pure,
            _ => false,
        }
    }

    /// Whether the node must stay even if its value is not used.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load(access) => matches!(access.order, Order::Ordered | Order::Volatile),
            Op::Const(_) | Op::Object(_) | Op::Virtual(_) | Op::Param(_) | Op::Phi | Op::New(..) => false,
            other => !other.is_pure(),
        }
    }

    /// Whether every field and element may have changed afterwards.
    pub fn changes_all_memory(self) -> bool {
        match self {
            Op::Load(access) => matches!(access.order, Order::Ordered | Order::Volatile),
            Op::Store(access) => access.place == Place::Raw || access.order == Order::Volatile,
            Op::Leaf { pure, .. } => !pure,
            Op::Atomic(..) | Op::Fence { .. } | Op::Call(..) | Op::MonitorEnter(_) => true,
            _ => false,
        }
    }

    /// Where in the bytecode the node is, if the collector can run during it.
    pub fn safepoint(self) -> Option<Position> {
        match self {
            Op::Call(_, at) | Op::New(_, at) | Op::NewArray(_, at) => Some(at),
            Op::MonitorEnter(at) | Op::Poll(at) => Some(at),
            _ => None,
        }
    }
}
