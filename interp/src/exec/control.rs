//! The handlers of branches, switches and loop headers.
//!
//! Code that is not profiling polls at each jump, once it is at the target. Profiling code polls at loop headers.

use std::sync::atomic::Ordering::Relaxed;

use heap::Layout;
use loader::Method;
use runtime::Slot;

use super::{Exec, Next, Value};
use crate::profile::bump;
use crate::slow;

impl<L: Layout, const OP: usize, const P: bool, const V: usize, N: Next> Exec<L, OP, P, V, N> {
    #[inline(always)]
    fn jump(mut self, distance: i32) -> Slot {
        self.0.pc = self.0.pc.offset(distance as isize);
        if !P && self.0.must_poll() { self.slowly(slow::poll) } else { self.0.go(self.0.pc) }
    }

    #[inline(always)]
    pub(super) fn goto(self) -> Slot {
        let distance = self.word(0);
        self.jump(distance)
    }

    #[inline(always)]
    pub(super) fn branch(self, is_taken: bool) -> Slot {
        if is_taken {
            // This keeps the branch a branch. A conditional move would make every later instruction wait for it.
            // SAFETY: it is no instruction.
            unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) };
            self.count(0);
            self.goto()
        } else {
            self.count(1);
            self.next()
        }
    }

    #[inline(always)]
    pub(super) fn compare<A: Value>(self, test: impl FnOnce(&A, &A) -> bool) -> Slot {
        let is_taken = test(&self.input(0), &self.input(1));
        self.branch(is_taken)
    }

    #[inline(always)]
    pub(super) fn compare_immediate<A: Value>(self, test: impl FnOnce(&A, &A) -> bool) -> Slot {
        let is_taken = test(&self.input(0), &self.word(1));
        self.branch(is_taken)
    }

    #[inline(always)]
    pub(super) fn test_null<const IS_NULL: bool>(self) -> Slot {
        let is_taken = (self.input::<u32>(0) == 0) == IS_NULL;
        self.branch(is_taken)
    }

    /// Takes target number `case` of a switch whose `count` targets, and then default, start at word `first`.
    #[inline(always)]
    fn take_case(self, first: usize, count: usize, case: usize) -> Slot {
        if P {
            bump(self.cell(Self::WORDS + 4 * (first + count + 1 + case)));
        }
        let distance = self.word(first + case);
        self.jump(distance)
    }

    #[inline(always)]
    pub(super) fn table_switch(self) -> Slot {
        let count = self.word::<u32>(0);
        let case = self.input::<u32>(0).wrapping_sub(self.word(1)).min(count);
        self.take_case(2, count as usize, case as usize)
    }

    #[inline(always)]
    pub(super) fn lookup_switch(self) -> Slot {
        let (count, key) = (self.word::<u32>(0) as usize, self.input::<i32>(0));
        let (mut low, mut size) = (0, count);
        while size > 1 {
            let half = size / 2;
            low = std::hint::select_unpredictable(self.word::<i32>(1 + low + half) <= key, low + half, low);
            size -= half;
        }
        // With no cases, this compares the default's target, and picks the default either way.
        let case = if self.word::<i32>(1 + low) == key { low } else { count };
        self.take_case(1 + count, count, case)
    }

    /// The return address goes in the high half, so that the collector takes it for null.
    #[inline(always)]
    pub(super) fn jsr(mut self) -> Slot {
        self.write(u64::from(self.0.pc.offset(Self::LENGTH as isize).address()) << 32);
        self.0.go(self.0.pc.offset(self.word::<i32>(0) as isize))
    }

    /// It jumps forward, so it needs no poll, and leaves the accumulators alone.
    #[inline(always)]
    pub(super) fn guard<const BY_CLASS: bool>(self) -> Slot {
        let expected = self.word::<u32>(1);
        let holds = self.object(0).is_some_and(|receiver| match BY_CLASS {
            true => receiver.class().address() == expected,
            // SAFETY: the translator was given the address of a method that outlives this code.
            false => !unsafe { Method::from_address(expected) }.is_overridden(),
        });
        if holds { self.0.go(self.0.pc.offset(self.word::<i32>(0) as isize)) } else { self.aside(Exec::nothing) }
    }

    #[inline(always)]
    pub(super) fn null_check(self) -> Slot {
        if self.object(0).is_some() { self.next() } else { self.slowly(slow::null_pointer) }
    }

    #[inline(always)]
    pub(super) fn count_down(self) -> Slot {
        let counter = self.cell(Self::WORDS);
        let Some(left) = counter.load(Relaxed).checked_sub(1) else { return self.slowly(slow::promote) };
        counter.store(left, Relaxed);
        self.next()
    }

    #[inline(always)]
    pub(super) fn loop_header(self) -> Slot {
        if bump(self.counter(0)) >= self.counter(1).load(Relaxed) || self.0.must_poll() {
            return self.slowly(slow::loop_header);
        }
        self.next()
    }
}
