//! Loads, stores, atomic operations and the write barrier.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, types};
use heap::{CARD_DIRTY, CARD_SHIFT, ELEMENTS_OFFSET, LENGTH_OFFSET, LayoutKind, SHAPE_OFFSET};
use memoffset::offset_of;
use runtime::prelude::{Class, Kind, Method, Mutator};

use super::references::Form;
use super::{Lowering, MEMORY, type_of};
use crate::ir::{Access, Atomic, Binary, Op, Order, Place, Ty, Unary, Value, log2_size};

/// A base and a displacement.
pub type Address = (clif::Value, i32);

impl Lowering<'_> {
    /// An address in the method area, as a pointer.
    pub(super) fn meta_address(&mut self, value: Value) -> clif::Value {
        if let Some(address) = self.graph.as_constant(value) {
            return self.long(address);
        }
        let address = self.get(value);
        self.cursor.ins().uextend(types::I64, address)
    }

    pub(super) fn load_header(&mut self, value: Value) {
        let node = &self.graph[value];
        let result = match node.op {
            Op::Overridden(method) => {
                let method = self.long(method.address());
                self.cursor.ins().uload8(types::I32, MEMORY, method, Method::OVERRIDDEN_OFFSET as i32)
            }
            Op::Length => {
                let array = self.instance(node.args[0]);
                self.read(types::I32, array, LENGTH_OFFSET)
            }
            _ => {
                let mut object = self.address(node.args[0]);
                if node.op == Op::ClassOrVoid {
                    // The display of `void` holds its own address, and so can stand in for a header.
                    let own_entry = Class::DISPLAY_OFFSET + 4 * self.settings.void.display_depth().unwrap_or(0);
                    let header = self.long(self.settings.void.address() + (own_entry - SHAPE_OFFSET) as u32);
                    object = self.cursor.ins().select(object, object, header);
                }
                self.read(types::I32, object, SHAPE_OFFSET)
            }
        };
        self.define(value, result);
    }

    pub(super) fn locate(&mut self, access: Access, args: &[Value]) -> Address {
        match access.place {
            Place::Field(offset) => (self.instance(args[0]), offset as i32),
            Place::Meta(offset) => (self.meta_address(args[0]), offset as i32),
            Place::Thread(offset) => (self.thread(), offset as i32),
            Place::Element => self.locate_element(args[0], args[1], log2_size(access.kind)),
            Place::Raw | Place::Data => {
                let base = self.raw_base(args[0]);
                if let Some(offset) = self.graph.as_constant(args[1]).and_then(|it| i32::try_from(it).ok()) {
                    return (base, offset);
                }
                let offset = self.get(args[1]);
                (self.cursor.ins().iadd(base, offset), 0)
            }
        }
    }

    fn locate_element(&mut self, array: Value, index: Value, scale: u32) -> Address {
        let (base, node) = (self.instance(array), &self.graph[index]);
        let displacement =
            |index: i64| (0..1 << 24).contains(&index).then(|| (ELEMENTS_OFFSET as i64 + (index << scale)) as i32);
        if let Some(displacement) = self.graph.as_constant(index).and_then(displacement) {
            return (base, displacement);
        }
        // An index that is in bounds has not wrapped around, so the accesses of an unrolled loop can share a register.
        let (counter, step) = match (node.op, &node.args[..]) {
            (Op::Binary(Binary::Add), &[counter, step]) => {
                (counter, self.graph.as_constant(step).and_then(displacement))
            }
            _ => (index, displacement(0)),
        };
        let (wide, displacement) = match step.filter(|_| self.graph[counter].op == Op::Phi) {
            Some(displacement) => (self.widen(counter), displacement),
            None => {
                let index = self.get(index);
                (self.cursor.ins().uextend(types::I64, index), ELEMENTS_OFFSET as i32)
            }
        };
        // Cranelift folds the shift of the first operand into the address, and that must not be the reference's.
        let offset = self.cursor.ins().ishl_imm_u(wide, i64::from(scale));
        (self.cursor.ins().iadd(offset, base), displacement)
    }

    fn widen(&mut self, index: Value) -> clif::Value {
        if let Some(&(_, wide)) = self.widened.iter().find(|entry| entry.0 == index) {
            return wide;
        }
        let narrow = self.get(index);
        let wide = self.cursor.ins().sextend(types::I64, narrow);
        self.widened.push((index, wide));
        wide
    }

    /// The address of an object, or zero for null.
    fn raw_base(&mut self, object: Value) -> clif::Value {
        let address = self.address(object);
        if self.settings.layout == LayoutKind::Direct || self.graph.as_constant(object).is_some() {
            return address;
        }
        let (null, join) = (self.new_block(), self.new_block());
        let is_null = self.cursor.ins().icmp_imm_u(IntCC::Equal, address, 0);
        self.divert_if(is_null, null);
        let instance = self.instance_at(address);
        self.goto(join, &[instance]);
        self.switch_to(null);
        self.goto(join, &[address]);
        self.switch_to(join);
        self.add_parameter(join, types::I64)
    }

    fn pointer(&mut self, (base, offset): Address) -> clif::Value {
        if offset == 0 { base } else { self.cursor.ins().iadd_imm_s(base, i64::from(offset)) }
    }

    /// On x86-64 every load acquires.
    pub(super) fn load(&mut self, value: Value, access: Access) {
        let (base, offset) = self.locate(access, &self.graph[value].args);
        let ins = self.cursor.ins();
        let result = match access.kind {
            Kind::Boolean if access.place == Place::Raw => {
                let byte = ins.uload8(types::I32, MEMORY, base, offset);
                let flag = self.cursor.ins().icmp_imm_u(IntCC::NotEqual, byte, 0);
                self.cursor.ins().uextend(types::I32, flag)
            }
            Kind::Boolean => ins.uload8(types::I32, MEMORY, base, offset),
            Kind::Byte => ins.sload8(types::I32, MEMORY, base, offset),
            Kind::Char => ins.uload16(types::I32, MEMORY, base, offset),
            Kind::Short => ins.sload16(types::I32, MEMORY, base, offset),
            Kind::Reference => {
                let narrow = ins.uload32(MEMORY, base, offset);
                return self.hold(value, Form::Narrow(narrow));
            }
            kind => ins.load(type_of(kind.into()), MEMORY, base, offset),
        };
        self.define(value, result);
    }

    /// On x86-64 every store releases.
    pub(super) fn store(&mut self, access: Access, args: &[Value]) {
        let (address, mut value) = (self.locate(access, args), args[access.place.arity()]);
        let narrowing = match (self.graph[value].op, access.kind.size()) {
            (Op::Unary(Unary::ToByte), 1) | (Op::Unary(Unary::ToChar | Unary::ToShort), 1 | 2) => Some(0),
            _ => None,
        };
        value = narrowing.map_or(value, |operand| self.graph[value].args[operand]);
        let is_plain_float = self.graph[value].ty.is_float() && self.graph.as_constant(value).is_none();
        let is_volatile = access.order == Order::Volatile;
        let mut bits = if is_plain_float && !is_volatile { self.get(value) } else { self.bits(value) };
        if let size @ (1 | 2) = access.kind.size() {
            let ty = if size == 1 { types::I8 } else { types::I16 };
            bits = match self.graph.as_constant(value) {
                Some(constant) => self.cursor.ins().iconst(ty, constant),
                None => self.cursor.ins().ireduce(ty, bits),
            };
        }
        if is_volatile {
            let (ty, pointer) = (self.cursor.func.dfg.value_type(bits), self.pointer(address));
            self.cursor.ins().atomic_rmw(ty, MEMORY, AtomicRmwOp::Xchg, pointer, bits);
        } else {
            self.cursor.ins().store(MEMORY, bits, address.0, address.1);
        }
        self.barrier(access, address, args[0], value);
    }

    fn barrier(&mut self, access: Access, address: Address, object: Value, value: Value) {
        let is_in_heap = matches!(access.place, Place::Field(_) | Place::Element | Place::Raw);
        let is_null = |value: Value| self.graph.as_constant(value).is_some();
        if self.graph[value].ty != Ty::Ref
            || !is_in_heap
            || is_null(value)
            || is_null(object)
            || self.fresh == Some(object)
        {
            return;
        }
        let (slot, thread) = (self.pointer(address), self.thread());
        let index = self.cursor.ins().ushr_imm_u(slot, i64::from(CARD_SHIFT));
        let table = self.read(types::I64, thread, offset_of!(Mutator, card_base));
        let card = self.cursor.ins().iadd(table, index);
        let dirty = self.cursor.ins().iconst(types::I8, i64::from(CARD_DIRTY));
        self.write(dirty, card, 0);
    }

    pub(super) fn atomic(&mut self, value: Value, op: Atomic, access: Access) {
        let args = &self.graph[value].args;
        let (address, new) = (self.locate(access, args), args[args.len() - 1]);
        let (pointer, bits) = (self.pointer(address), self.bits(new));
        let ty = self.cursor.func.dfg.value_type(bits);
        let old = match op {
            Atomic::CompareExchange => {
                let expected = self.bits(args[args.len() - 2]);
                self.cursor.ins().atomic_cas(MEMORY, pointer, expected, bits)
            }
            Atomic::Add => self.cursor.ins().atomic_rmw(ty, MEMORY, AtomicRmwOp::Add, pointer, bits),
            Atomic::Exchange => self.cursor.ins().atomic_rmw(ty, MEMORY, AtomicRmwOp::Xchg, pointer, bits),
        };
        self.barrier(access, address, args[0], new);
        self.define_from_bits(value, old);
    }

    /// A locked instruction is cheaper than `mfence`.
    pub(super) fn full_fence(&mut self) {
        let (thread, zero) = (self.thread(), self.int(0));
        let pointer = self.pointer((thread, Self::scratch(0) as i32));
        self.cursor.ins().atomic_rmw(types::I32, MEMORY, AtomicRmwOp::Add, pointer, zero);
    }
}
