//! Comparisons and type tests. They become branches where they are used, and numbers only where they must.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use runtime::prelude::{Class, ClassRef};

use super::references::Form;
use super::{Lowered, Lowering, MEMORY};
use crate::ir::{Binary, Compare, Routine, Ty, Value};

#[derive(Clone, Copy)]
pub enum Test {
    Int(IntCC, clif::Value, clif::Value),
    Float(FloatCC, clif::Value, clif::Value),
    /// A class, and a supertype that has no fixed place in its display.
    Subtype(Value, Value),
    /// These two are of nodes that are tests themselves, though not of this sort.
    Not(Value),
    Either(Value, Value),
}

impl Lowering<'_> {
    pub(super) fn compare(&mut self, value: Value, op: Compare) {
        let &[a, b] = &self.graph[value].args[..] else { unreachable!("a comparison has two operands") };
        let test = match (self.graph[a].ty, op) {
            (Ty::Ref, _) => {
                let is_address = [a, b].into_iter().any(|it| self.registers.form(it).is_some_and(Form::is_address));
                Test::Int(IntCC::Equal, self.in_form(a, is_address), self.in_form(b, is_address))
            }
            (Ty::Float | Ty::Double, Compare::Eq) => Test::Float(FloatCC::Equal, self.get(a), self.get(b)),
            (Ty::Float | Ty::Double, Compare::Le) => Test::Float(FloatCC::LessThanOrEqual, self.get(a), self.get(b)),
            (Ty::Float | Ty::Double, _) => Test::Float(FloatCC::LessThan, self.get(a), self.get(b)),
            (_, Compare::Eq) => Test::Int(IntCC::Equal, self.get(a), self.get(b)),
            (_, Compare::Lt) => Test::Int(IntCC::SignedLessThan, self.get(a), self.get(b)),
            (_, Compare::Le) => Test::Int(IntCC::SignedLessThanOrEqual, self.get(a), self.get(b)),
            (_, Compare::Below) => Test::Int(IntCC::UnsignedLessThan, self.get(a), self.get(b)),
        };
        self.values[value.index()] = Lowered::Test(test);
    }

    /// The test that a logical operation on tests amounts to.
    pub(super) fn logical_test(&self, op: Binary, a: Value, b: Value) -> Option<Test> {
        let test = |value: Value| if let Lowered::Test(test) = self.values[value.index()] { Some(test) } else { None };
        let is_simple = |test: Test| !matches!(test, Test::Either(..));
        match (op, test(a)?) {
            (Binary::Xor, inner) if self.graph.as_constant(b) == Some(1) && is_simple(inner) => Some(Test::Not(a)),
            (Binary::Or, left) if is_simple(left) && is_simple(test(b)?) => Some(Test::Either(a, b)),
            _ => None,
        }
    }

    pub(super) fn is_subtype(&mut self, value: Value) {
        let &[class, of] = &self.graph[value].args[..] else { unreachable!("a type test has two operands") };
        let test = match self.graph.as_class(of).and_then(|of| of.display_depth()) {
            Some(depth) => {
                let class = self.meta_address(class);
                Test::Int(IntCC::Equal, self.read(types::I32, class, Class::DISPLAY_OFFSET + 4 * depth), self.get(of))
            }
            None => Test::Subtype(class, of),
        };
        self.values[value.index()] = Lowered::Test(test);
    }

    fn test_of(&mut self, value: Value) -> Test {
        match self.values[value.index()] {
            Lowered::Test(test) => test,
            _ => Test::Int(IntCC::NotEqual, self.get(value), self.int(0)),
        }
    }

    /// A flag for a branch or a selection, if the test needs no branches of its own.
    fn flag(&mut self, test: Test, holds: bool) -> Option<clif::Value> {
        match test {
            Test::Int(code, a, b) => Some(self.cursor.ins().icmp(if holds { code } else { code.complement() }, a, b)),
            Test::Float(code, a, b) => Some(self.cursor.ins().fcmp(if holds { code } else { code.complement() }, a, b)),
            Test::Not(inner) => {
                let inner = self.test_of(inner);
                self.flag(inner, !holds)
            }
            Test::Subtype(..) | Test::Either(..) => None,
        }
    }

    /// 1 or 0.
    pub(super) fn truth(&mut self, test: Test) -> clif::Value {
        if let Some(flag) = self.flag(test, true) {
            return self.cursor.ins().uextend(types::I32, flag);
        }
        if let Test::Either(a, b) = test {
            let (a, b) = (self.get(a), self.get(b));
            return self.cursor.ins().bor(a, b);
        }
        let [yes, no, join] = [(); 3].map(|()| self.new_block());
        self.branch_on(test, yes, no, true);
        for (block, answer) in [(yes, 1), (no, 0)] {
            self.switch_to(block);
            let answer = self.int(answer);
            self.goto(join, &[answer]);
        }
        self.switch_to(join);
        self.add_parameter(join, types::I32)
    }

    pub(super) fn select(&mut self, value: Value) {
        let &[condition, a, b] = &self.graph[value].args[..] else { unreachable!("a selection has three operands") };
        let is_reference = self.graph[value].ty == Ty::Ref;
        let [a, b] = [a, b].map(|it| if is_reference { self.address(it) } else { self.get(it) });
        let test = self.test_of(condition);
        let flag = self.flag(test, true).unwrap_or_else(|| self.truth(test));
        let result = self.cursor.ins().select(flag, a, b);
        if is_reference { self.hold(value, Form::Address(result)) } else { self.define(value, result) }
    }

    /// Ends the current block: to `yes` if `condition` is not zero.
    pub(super) fn branch(&mut self, condition: Value, yes: clif::Block, no: clif::Block, is_likely: bool) {
        let test = self.test_of(condition);
        self.branch_on(test, yes, no, is_likely);
    }

    fn branch_on(&mut self, test: Test, yes: clif::Block, no: clif::Block, is_likely: bool) {
        match test {
            Test::Not(inner) => self.branch(inner, no, yes, !is_likely),
            Test::Either(a, b) => {
                let next = self.new_block();
                self.branch(a, yes, next, is_likely);
                self.switch_to(next);
                self.branch(b, yes, no, is_likely);
            }
            Test::Subtype(class, of) => match self.graph.as_class(of).filter(|of| !of.is_array()) {
                Some(of) => self.search_secondaries(class, of, [yes, no], is_likely),
                None => self.search_any(class, of, [yes, no]),
            },
            Test::Int(..) | Test::Float(..) => {
                let flag = self.flag(test, !is_likely).expect("a comparison has a flag");
                let (unlikely, likely) = if is_likely { (no, yes) } else { (yes, no) };
                self.cursor.ins().brif(flag, unlikely, &[], likely, &[]);
            }
        }
    }

    fn search_secondaries(&mut self, class: Value, of: ClassRef, [yes, no]: [clif::Block; 2], is_likely: bool) {
        let (actual, address, wanted) = (self.get(class), self.meta_address(class), self.int(of.address()));
        if !of.is_interface() {
            let is_same = self.cursor.ins().icmp(IntCC::Equal, actual, wanted);
            self.divert_if(is_same, yes);
        }
        let mask = self.read(types::I64, address, Class::SECONDARY_MASK_OFFSET);
        // This leaves the type's own bit on top, over the lower ones.
        let shifted = self.cursor.ins().ishl_imm_u(mask, i64::from(63 - of.secondary_bit()));
        let (zero, listed, slow) = (self.long(0), self.new_block(), self.new_block_if(true));
        self.branch_on(Test::Int(IntCC::SignedLessThan, shifted, zero), listed, no, is_likely);

        self.switch_to(listed);
        let list = self.cursor.ins().uload32(MEMORY, address, Class::SECONDARY_LIST_OFFSET as i32);
        let count = self.cursor.ins().popcnt(shifted);
        let offset = self.cursor.ins().ishl_imm_u(count, 2);
        let after = self.cursor.ins().iadd(list, offset);
        let entry = self.cursor.ins().load(types::I32, MEMORY, after, -4);
        self.branch_on(Test::Int(IntCC::Equal, entry, wanted), yes, slow, true);

        self.switch_to(slow);
        let wanted = self.int(of.address());
        self.call_preserving(Routine::IsSubtype, &[actual, wanted], None);
        let answer = self.preserved_result();
        self.cursor.ins().brif(answer, yes, &[], no, &[]);
    }

    fn search_any(&mut self, class: Value, of: Value, [yes, no]: [clif::Block; 2]) {
        let (class, of) = (self.meta_address(class), self.meta_address(of));
        let is_same = self.cursor.ins().icmp(IntCC::Equal, class, of);
        self.divert_if(is_same, yes);
        let depth = self.cursor.ins().uload8(types::I64, MEMORY, of, Class::DEPTH_OFFSET as i32);
        let is_secondary = self.cursor.ins().icmp_imm_u(IntCC::Equal, depth, Class::DISPLAY_DEPTH as i64);
        let slow = self.new_block();
        self.divert_if(is_secondary, slow);
        let offset = self.cursor.ins().ishl_imm_u(depth, 2);
        let place = self.cursor.ins().iadd(class, offset);
        let entry = self.cursor.ins().uload32(MEMORY, place, Class::DISPLAY_OFFSET as i32);
        self.branch_on(Test::Int(IntCC::Equal, entry, of), yes, no, true);

        self.switch_to(slow);
        let answer =
            self.call_function(crate::machine::is_subtype as *const () as usize, &[class, of], &[types::I32])[0];
        self.cursor.ins().brif(answer, yes, &[], no, &[]);
    }
}
