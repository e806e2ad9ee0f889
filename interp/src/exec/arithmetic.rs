//! The handlers of constants, moves and arithmetic. The table of instructions gives each its operation.

use heap::{Layout, ObjRef};
use runtime::Slot;

use super::{Exec, Next, Value};
use crate::slow;

impl<L: Layout, const OP: usize, const P: bool, const V: usize, N: Next> Exec<L, OP, P, V, N> {
    #[inline(always)]
    pub(super) fn const_32(self) -> Slot {
        let value = i64::from(self.word::<i32>(0));
        self.produce(value)
    }

    #[inline(always)]
    pub(super) fn const_64(self) -> Slot {
        let value = self.word::<i64>(0);
        self.produce(value)
    }

    /// Loads a root, or the cell of a dynamic constant that is a number.
    #[inline(always)]
    pub(super) fn constant<T: Value>(self) -> Slot {
        // SAFETY: the linker wrote the address of a `T` that lives as long as the code.
        let value = unsafe { (self.word::<u32>(0) as usize as *const T).read() };
        self.produce(value)
    }

    /// A class has its mirror before any of its code runs.
    #[inline(always)]
    pub(super) fn mirror(self) -> Slot {
        let mirror = self.0.frame.code().method().class().mirror().get();
        self.produce(ObjRef::bits(mirror))
    }

    #[inline(always)]
    pub(super) fn unary<A: Value, R: Value>(self, operation: impl FnOnce(A) -> R) -> Slot {
        let result = operation(self.input(1));
        self.produce(result)
    }

    #[inline(always)]
    pub(super) fn binary<A: Value, B: Value, R: Value>(self, operation: impl FnOnce(A, B) -> R) -> Slot {
        let result = operation(self.input(1), self.input(2));
        self.produce(result)
    }

    #[inline(always)]
    pub(super) fn with_immediate<A: Value>(self, operation: impl FnOnce(A, A) -> A) -> Slot {
        let result = operation(self.input(1), self.word(0));
        self.produce(result)
    }

    #[inline(always)]
    pub(super) fn with_small<A: Value>(self, operation: impl FnOnce(A, u32) -> A) -> Slot {
        let result = operation(self.input(1), self.operand(2).into());
        self.produce(result)
    }

    #[inline(always)]
    pub(super) fn divide<A: Value + Into<i64>>(self, operation: impl FnOnce(A, A) -> A) -> Slot {
        if self.input::<A>(2).into() == 0 { self.slowly(slow::division_by_zero) } else { self.binary(operation) }
    }

    #[inline(always)]
    pub(super) fn divide_by_immediate<A: Value + Into<i64>>(self, operation: impl FnOnce(A, A) -> A) -> Slot {
        let divisor: i64 = self.word::<A>(0).into();
        // SAFETY: the translator emits no such instruction for these two divisors.
        unsafe {
            std::hint::assert_unchecked(divisor != 0);
            std::hint::assert_unchecked(divisor != -1);
        }
        self.with_immediate(operation)
    }
}
