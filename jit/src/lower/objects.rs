//! The fast paths of allocation, monitors and safepoint polls.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, types};
use heap::{
    ALIGNMENT, ELEMENTS_OFFSET, HANDLE_SIZE, LENGTH_OFFSET, LayoutKind, REFERENCE_SHIFT, SHAPE_OFFSET, Tlab, mark,
};
use memoffset::offset_of;
use runtime::LockList;
use runtime::prelude::{ClassRef, Mutator};
use smallvec::SmallVec;

use super::artifact::PREFETCH;
use super::references::Form;
use super::{Lowering, MEMORY};
use crate::ir::{Position, Routine, Value};
use crate::machine::MAX_FRESH_SIZE;

const LOCKS_TOP: usize = Mutator::LOCKS_OFFSET + offset_of!(LockList, top);
const LOCKS_END: usize = Mutator::LOCKS_OFFSET + offset_of!(LockList, end);

impl Lowering<'_> {
    pub(super) fn allocate(&mut self, value: Value, class: ClassRef, at: Position) {
        let (node, shape) = (&self.graph[value], class.shape());
        let length = node.args.first().copied();
        let fixed_size = match length {
            Some(length) => self.graph.as_constant(length).map(|length| shape.array_size(length as u32)),
            None => Some(shape.instance_size() as usize),
        };
        let length = length.map(|length| self.get(length));
        let size = match (length.filter(|_| fixed_size.is_none()), shape.element()) {
            (Some(length), Some(element)) => {
                let length = self.cursor.ins().uextend(types::I64, length);
                let bytes = self.cursor.ins().ishl_imm_u(length, i64::from(element.log2_size()));
                let padded = self.cursor.ins().iadd_imm_u(bytes, (ELEMENTS_OFFSET + ALIGNMENT - 1) as i64);
                self.cursor.ins().band_imm_s(padded, -(ALIGNMENT as i64))
            }
            _ => self.long(fixed_size.unwrap_or(0) as i64),
        };
        let slow = self.new_block_if(true);
        let address = self.take_from_buffer(class, size, length, slow);

        let [address] = self.join_slow_path(slow, [address], |l, live| {
            let routine = match (length, node.state) {
                (None, None) => Routine::NewObject,
                (None, Some(_)) => Routine::TryNewObject,
                (Some(_), None) => Routine::NewArray,
                (Some(_), Some(_)) => Routine::TryNewArray,
            };
            let mut args = SmallVec::<[_; 2]>::from_slice(&[l.int(class.address())]);
            args.extend(node.args.first().map(|&length| l.get(length)));
            l.call_preserving(routine, &args, Some((at, live)));
            let narrow = l.preserved_result();
            if let Some(state) = node.state {
                let (is_full, full) = (l.cursor.ins().icmp_imm_u(IntCC::Equal, narrow, 0), l.new_block());
                l.divert_if(is_full, full);
                l.leave_from(full, state, None);
            }
            [l.cursor.ins().ishl_imm_u(narrow, i64::from(REFERENCE_SHIFT))]
        });
        self.hold(value, Form::Address(address));
        self.fresh = fixed_size.is_some_and(|size| size <= MAX_FRESH_SIZE).then_some(value);
    }

    fn take_from_buffer(
        &mut self,
        class: ClassRef,
        size: clif::Value,
        length: Option<clif::Value>,
        slow: clif::Block,
    ) -> clif::Value {
        let thread = self.thread();
        let field = |offset: usize| Mutator::TLAB_OFFSET + offset;
        let entry = (self.settings.layout == LayoutKind::Handle).then(|| {
            let entry = self.read(types::I64, thread, field(Tlab::HANDLE_TOP_OFFSET));
            let end = self.read(types::I64, thread, field(Tlab::HANDLE_END_OFFSET));
            let has_none = self.cursor.ins().icmp(IntCC::Equal, entry, end);
            self.divert_if(has_none, slow);
            entry
        });
        let object = self.read(types::I64, thread, field(Tlab::TOP_OFFSET));
        let top = self.cursor.ins().iadd(object, size);
        let end = self.read(types::I64, thread, field(Tlab::END_OFFSET));
        let is_full = self.cursor.ins().icmp(IntCC::UnsignedGreaterThan, top, end);
        self.divert_if(is_full, slow);
        self.write(top, thread, field(Tlab::TOP_OFFSET));
        self.cursor.ins().uload8(
            types::I32,
            MEMORY.with_trap_code(Some(PREFETCH)),
            top,
            Tlab::PREFETCH_DISTANCE as i32,
        );
        let shape = self.int(class.address());
        self.write(shape, object, SHAPE_OFFSET);
        length.into_iter().for_each(|length| self.write(length, object, LENGTH_OFFSET));
        let Some(entry) = entry else { return object };
        let next = self.cursor.ins().iadd_imm_u(entry, HANDLE_SIZE as i64);
        self.write(next, thread, field(Tlab::HANDLE_TOP_OFFSET));
        let scaled = self.cursor.ins().ushr_imm_u(object, i64::from(REFERENCE_SHIFT));
        self.cursor.ins().istore32(MEMORY, scaled, entry, 0);
        self.write(shape, entry, SHAPE_OFFSET);
        entry
    }

    pub(super) fn poll(&mut self, at: Position) {
        let (thread, slow) = (self.thread(), self.new_block_if(true));
        let is_raised = self.read(types::I32, thread, Mutator::POLL_OFFSET);
        self.divert_if(is_raised, slow);
        self.join_slow_path(slow, [], |l, live| {
            l.call_preserving(Routine::Poll, &[], Some((at, live)));
            []
        });
    }

    /// The protocol is that of [`runtime::monitor`].
    pub(super) fn monitor_enter(&mut self, object: Value, at: Position) {
        let (narrow, header, thread) = (self.narrow(object), self.instance(object), self.thread());
        let (slow, held, push) = (self.new_block_if(true), self.new_block(), self.new_block());
        let (top, end) = (self.read(types::I64, thread, LOCKS_TOP), self.read(types::I64, thread, LOCKS_END));
        let is_full = self.cursor.ins().icmp(IntCC::Equal, top, end);
        self.divert_if(is_full, slow);
        let word = self.read(types::I32, header, 0);
        let is_held = self.cursor.ins().band_imm_u(word, i64::from(mark::LOCKED));
        self.divert_if(is_held, held);
        let locked = self.cursor.ins().bor_imm_u(word, i64::from(mark::LOCKED));
        let found = self.cursor.ins().atomic_cas(MEMORY, header, word, locked);
        let has_lost = self.cursor.ins().icmp(IntCC::NotEqual, found, word);
        self.divert_if(has_lost, slow);
        self.goto(push, &[narrow]);

        self.switch_to(held);
        let newest = self.cursor.ins().uload32(MEMORY, top, -8);
        let is_other = self.cursor.ins().icmp(IntCC::NotEqual, newest, narrow);
        self.divert_if(is_other, slow);
        let nested = self.cursor.ins().bor_imm_u(narrow, LockList::NESTED as i64);
        self.goto(push, &[nested]);

        self.switch_to(push);
        let entry = self.add_parameter(push, types::I64);
        self.write(entry, top, 0);
        let next = self.cursor.ins().iadd_imm_u(top, 8);
        self.write(next, thread, LOCKS_TOP);
        self.join_slow_path(slow, [], |l, live| {
            l.call_preserving(Routine::MonitorEnter, &[narrow], Some((at, live)));
            []
        });
    }

    pub(super) fn monitor_exit(&mut self, object: Value) {
        let (narrow, header, thread) = (self.narrow(object), self.instance(object), self.thread());
        let (search, wake, done) = (self.new_block_if(true), self.new_block_if(true), self.new_block());
        let top = self.read(types::I64, thread, LOCKS_TOP);
        let newest = self.cursor.ins().uload32(MEMORY, top, -8);
        let is_other = self.cursor.ins().icmp(IntCC::NotEqual, newest, narrow);
        self.divert_if(is_other, search);
        let below = self.cursor.ins().iadd_imm_s(top, -8);
        self.write(below, thread, LOCKS_TOP);
        let is_nested = self.cursor.ins().load(types::I32, MEMORY, top, -4);
        self.divert_if(is_nested, done);
        let release = self.int(-i64::from(mark::LOCKED));
        let word = self.cursor.ins().atomic_rmw(types::I32, MEMORY, AtomicRmwOp::Add, header, release);
        let is_awaited = self.cursor.ins().band_imm_u(word, i64::from(mark::PARKED));
        self.cursor.ins().brif(is_awaited, wake, &[], done, &[]);
        for (block, routine) in [(search, Routine::MonitorExit), (wake, Routine::MonitorWake)] {
            self.switch_to(block);
            self.call_preserving(routine, &[narrow], None);
            self.goto(done, &[]);
        }
        self.switch_to(done);
    }
}
