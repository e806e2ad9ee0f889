//! Makes the machine code that runs whole vectors of a loop's iterations.
//!
//! A kernel is a leaf routine whose argument is a number of iterations: a positive multiple of the lanes. It takes its
//! other inputs from the thread's scratch words, and leaves the result of each reduction there.

use foldhash::HashMap;
use heap::{ELEMENTS_OFFSET, LayoutKind, REFERENCE_SHIFT};
use runtime::prelude::{Kind, Mutator};

use super::plan::{Plan, Step};
use super::x86::{Address, Assembler, Extension, Gpr, Opcode, Operand, Vector};
use crate::ir::{Binary, Graph, Op, Ty, Unary, Value, log2_size};
use crate::machine::REGISTER_ARGUMENTS;
use crate::passes::counted::Counter;
use crate::passes::loops::Variants;

/// What the caller puts in a scratch word.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Value(Value),
    Constant(Ty, i64),
    /// The distance of a shift of this type: reduced as Java says, and as wide as the type.
    Distance(Value, Ty),
    /// A stream's index in the first iteration.
    FirstIndex(usize),
}

pub struct Kernel {
    pub code: Vec<u8>,
    pub inputs: Vec<Input>,
    pub lanes: u32,
}

/// Each reduction's result is a vector's room after the one before, and the first is well after the inputs.
pub fn result_offset(reduction: usize) -> u32 {
    input_offset(64 + 8 * reduction)
}

/// The first scratch words are left alone: a type test that works out a later input may call the VM, which writes them.
pub fn input_offset(input: usize) -> u32 {
    (Mutator::SCRATCH_OFFSET + 8 * (REGISTER_ARGUMENTS + input)) as u32
}

fn scratch(offset: u32) -> Address {
    Address { base: Gpr::RDI, index: None, displacement: offset as i32 }
}

struct Generator<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    variants: &'a Variants,
    lanes: u32,
    /// The code before the loop, and the code in it.
    setup: Assembler,
    body: Assembler,
    inputs: Vec<Input>,
    broadcasts: Vec<(Input, Vector)>,
    registers: HashMap<Value, Vector>,
    /// Registers that hold something throughout are taken from the top; those of one iteration are below this.
    first_fixed: u8,
    /// The registers of one iteration that are in use, and the number of those that have ever been.
    busy: u16,
    temporaries: u8,
}

/// `None` if the processor lacks an instruction, or registers.
pub fn generate(
    graph: &Graph,
    plan: &Plan,
    counter: &Counter,
    variants: &Variants,
    extension: Extension,
    layout: LayoutKind,
) -> Option<Kernel> {
    let mut generator = Generator {
        graph,
        plan,
        variants,
        lanes: extension.vector_bytes() / plan.widest,
        setup: Assembler::new(extension),
        body: Assembler::new(extension),
        inputs: Vec::new(),
        broadcasts: Vec::new(),
        registers: HashMap::default(),
        first_fixed: 16,
        busy: 0,
        temporaries: 0,
    };
    let addresses = generator.addresses(layout)?;
    generator.iteration(counter, &addresses)?;
    let start = generator.setup.start_loop();
    generator.setup.code.append(&mut generator.body.code);
    generator.setup.end_loop(start, generator.lanes, Gpr::RSI);
    generator.fold_reductions()?;
    generator.setup.leave();
    Some(Kernel { code: generator.setup.code, inputs: generator.inputs, lanes: generator.lanes })
}

impl Generator<'_> {
    fn lane_bytes(&self, ty: Ty) -> u32 {
        match ty {
            Ty::Int => self.plan.int_bytes,
            _ if ty.is_wide() => 8,
            _ => 4,
        }
    }

    fn bytes(&self, ty: Ty) -> u32 {
        self.lanes * self.lane_bytes(ty)
    }

    fn input(&mut self, input: Input) -> Address {
        let index = self.inputs.iter().position(|&it| it == input).unwrap_or_else(|| {
            self.inputs.push(input);
            self.inputs.len() - 1
        });
        scratch(input_offset(index))
    }

    /// Points a register at each stream. Streams that differ by a constant share one.
    fn addresses(&mut self, layout: LayoutKind) -> Option<Vec<Address>> {
        let (mut free, mut addresses) = (Gpr::FREE.into_iter(), Vec::<Address>::new());
        for (number, stream) in self.plan.streams.iter().enumerate() {
            let scale = log2_size(stream.kind);
            let shared = self.plan.streams.iter().zip(&addresses).find_map(|(other, address)| {
                let distance = i16::try_from(stream.index.constant - other.index.constant).ok()?;
                let is_beside = other.array == stream.array && other.index.terms == stream.index.terms;
                is_beside.then_some(Address {
                    displacement: address.displacement + (i32::from(distance) << scale),
                    ..*address
                })
            });
            addresses.push(match shared {
                Some(address) => address,
                None => {
                    let (base, array, first) =
                        (free.next()?, self.input(Input::Value(stream.array)), self.input(Input::FirstIndex(number)));
                    self.setup.load_unsigned(base, array);
                    self.setup.shift_left(base, REFERENCE_SHIFT);
                    if layout == LayoutKind::Handle {
                        self.setup.load_unsigned(base, Address { base, index: None, displacement: 0 });
                        self.setup.shift_left(base, REFERENCE_SHIFT);
                    }
                    self.setup.load_signed(Gpr::RAX, first);
                    let address = Address { base, index: Some((Gpr::RAX, scale)), displacement: 0 };
                    self.setup.load_address(base, Address { displacement: ELEMENTS_OFFSET as i32, ..address });
                    address
                }
            });
        }
        Some(addresses)
    }

    fn fixed_register(&mut self) -> Option<Vector> {
        self.first_fixed = self.first_fixed.checked_sub(1).filter(|&number| number >= self.temporaries)?;
        Some(Vector(self.first_fixed))
    }

    fn temporary(&mut self) -> Option<Vector> {
        let number = Some(self.busy.trailing_ones() as u8).filter(|&number| number < self.first_fixed)?;
        self.busy |= 1 << number;
        self.temporaries = self.temporaries.max(number + 1);
        Some(Vector(number))
    }

    /// A new register with the input in every lane.
    fn filled(&mut self, input: Input, ty: Ty) -> Option<Vector> {
        let op = match self.lane_bytes(ty) {
            1 => Opcode::packed38(0x78),
            2 => Opcode::packed38(0x79),
            4 => Opcode::packed38(0x58),
            _ => Opcode::packed38(0x59).wide(),
        };
        let (register, from) = (self.fixed_register()?, self.input(input));
        self.setup.vector(op, self.bytes(ty), register, None, Operand::Memory(from))?;
        Some(register)
    }

    fn broadcast(&mut self, input: Input, ty: Ty) -> Option<Vector> {
        if let Some(&(_, register)) = self.broadcasts.iter().find(|it| it.0 == input) {
            return Some(register);
        }
        self.filled(input, ty).inspect(|&register| self.broadcasts.push((input, register)))
    }

    fn constant(&mut self, ty: Ty, bits: i64) -> Option<Vector> {
        self.broadcast(Input::Constant(ty, bits), ty)
    }

    fn register(&mut self, value: Value) -> Option<Vector> {
        if self.variants.contains(value) {
            self.registers.get(&value).copied()
        } else {
            self.broadcast(Input::Value(value), self.graph[value].ty)
        }
    }

    /// The counter's value in each lane of the first vector.
    fn count_up(&mut self, counter: &Counter) -> Option<Vector> {
        let register = self.filled(Input::Value(counter.start), Ty::Int)?;
        let first = self.inputs.len();
        self.inputs.extend(
            (0..i64::from(self.lanes) / 2).map(|pair| Input::Constant(Ty::Long, (2 * pair + 1) << 32 | (2 * pair))),
        );
        let offsets = Operand::Memory(scratch(input_offset(first)));
        self.setup.vector(
            binary_opcode(Binary::Add, Ty::Int, 4)?,
            self.bytes(Ty::Int),
            register,
            Some(register),
            offsets,
        )?;
        Some(register)
    }

    fn iteration(&mut self, counter: &Counter, addresses: &[Address]) -> Option<()> {
        let (graph, plan) = (self.graph, self.plan);
        let uses = |step: &Step, value: Value| match *step {
            Step::Load(..) => false,
            Step::Store(stored, _) => stored == value,
            Step::Compute(node) => graph[node].args.contains(&value),
        };
        for reduction in &plan.reductions {
            let ty = graph[reduction.phi].ty;
            let register = self.filled(Input::Constant(ty, reduction.identity(ty)), ty)?;
            self.registers.insert(reduction.phi, register);
        }
        if plan.steps.iter().any(|step| uses(step, counter.phi)) {
            let register = self.count_up(counter)?;
            self.registers.insert(counter.phi, register);
        }
        for (position, &step) in plan.steps.iter().enumerate() {
            match step {
                Step::Load(value, stream) => {
                    let register = self.temporary()?;
                    self.transfer(register, plan.streams[stream].kind, addresses[stream], false)?;
                    self.registers.insert(value, register);
                }
                Step::Store(value, stream) => {
                    let register = self.register(value)?;
                    self.transfer(register, plan.streams[stream].kind, addresses[stream], true)?;
                }
                Step::Compute(value) => {
                    let closes = plan.reductions.iter().find(|reduction| graph[reduction.phi].args[1] == value);
                    let register =
                        if let Some(reduction) = closes { self.registers[&reduction.phi] } else { self.temporary()? };
                    self.compute(value, register)?;
                    self.registers.insert(value, register);
                }
            }
            let later = &plan.steps[position + 1..];
            let live = self.registers.iter().filter(|entry| later.iter().any(|step| uses(step, *entry.0)));
            self.busy &= live.fold(0, |set, (_, register)| set | 1 << register.0);
        }
        if let Some(&register) = self.registers.get(&counter.phi) {
            let step = self.constant(Ty::Int, self.lanes.into())?;
            self.binary(Binary::Add, Ty::Int, register, register, step)?;
        }
        Some(())
    }

    fn transfer(&mut self, register: Vector, kind: Kind, address: Address, is_store: bool) -> Option<()> {
        let op = match (kind, is_store) {
            _ if self.lane_bytes(kind.into()) == 1 << log2_size(kind) => {
                if is_store {
                    Opcode::STORE
                } else {
                    Opcode::LOAD
                }
            }
            (Kind::Byte | Kind::Boolean, false) => Opcode::packed38(0x21),
            (Kind::Short, false) => Opcode::packed38(0x23),
            (Kind::Char, false) => Opcode::packed38(0x33),
            (Kind::Byte, true) => Opcode::packed38(0x31).repeated().avx512_only(),
            (Kind::Short | Kind::Char, true) => Opcode::packed38(0x33).repeated().avx512_only(),
            _ => return None,
        };
        let mut register = register;
        if kind == Kind::Boolean && is_store {
            let (one, masked) = (self.constant(Ty::Int, 1)?, self.temporary()?);
            self.binary(Binary::And, Ty::Int, masked, register, one)?;
            register = masked;
        }
        self.body.vector(op, self.bytes(kind.into()), register, None, Operand::Memory(address))
    }

    fn binary(&mut self, op: Binary, ty: Ty, result: Vector, a: Vector, b: Vector) -> Option<()> {
        self.body.vector(
            binary_opcode(op, ty, self.lane_bytes(ty))?,
            self.bytes(ty),
            result,
            Some(a),
            Operand::Register(b),
        )
    }

    fn with_constant(&mut self, op: Binary, ty: Ty, result: Vector, a: Vector, constant: i64) -> Option<()> {
        let b = self.constant(ty, constant)?;
        self.binary(op, ty, result, a, b)
    }

    fn compute(&mut self, value: Value, result: Vector) -> Option<()> {
        let node = &self.graph[value];
        let (ty, a, from) = (node.ty, self.register(node.args[0])?, self.graph[node.args[0]].ty);
        let op = match node.op {
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft)) => {
                let distance = Some(node.args[1]).filter(|&it| !self.variants.contains(it))?;
                let distance = self.broadcast(Input::Distance(distance, ty), ty)?;
                return self.binary(op, ty, result, a, distance);
            }
            Op::Binary(op) => {
                let b = self.register(node.args[1])?;
                return self.binary(op, ty, result, a, b);
            }
            Op::Unary(op) => op,
            _ => return None,
        };
        let (bits, sign) = if ty.is_wide() { (Ty::Long, i64::MIN) } else { (Ty::Int, i32::MIN.into()) };
        let opcode = match (op, from, ty) {
            (Unary::Neg, Ty::Float | Ty::Double, _) => return self.with_constant(Binary::Xor, bits, result, a, sign),
            (Unary::Abs, Ty::Float | Ty::Double, _) => return self.with_constant(Binary::And, bits, result, a, !sign),
            (Unary::Neg, ..) => {
                let zero = self.constant(ty, 0)?;
                return self.binary(Binary::Sub, ty, result, zero, a);
            }
            (Unary::ToByte | Unary::ToChar | Unary::ToShort, ..) if self.plan.int_bytes < 4 => Opcode::LOAD,
            (Unary::ToChar, ..) => return self.with_constant(Binary::And, ty, result, a, 0xffff),
            (Unary::ToByte | Unary::ToShort, ..) => {
                let distance = if op == Unary::ToByte { 24 } else { 16 };
                self.with_constant(Binary::Shl, ty, result, a, distance)?;
                return self.with_constant(Binary::Shr, ty, result, result, distance);
            }
            (Unary::Bits, ..) => Opcode::LOAD,
            (Unary::Abs, Ty::Int, _) => Opcode::packed38(0x1e),
            (Unary::Abs, Ty::Long, _) => Opcode::packed38(0x1f).wide().avx512_only(),
            (Unary::Sqrt, Ty::Double, _) => Opcode::packed(0x51).wide(),
            (Unary::Convert, Ty::Int, Ty::Long) => Opcode::packed38(0x25),
            (Unary::Convert, Ty::Int, Ty::Float) => Opcode::single(0x5b),
            (Unary::Convert, Ty::Int, Ty::Double) => Opcode::packed(0xe6).repeated(),
            (Unary::Convert, Ty::Float, Ty::Double) => Opcode::single(0x5a),
            (Unary::Convert, Ty::Double, Ty::Float) => Opcode::packed(0x5a).wide(),
            _ => return None,
        };
        self.body.vector(opcode, self.bytes(ty).max(self.bytes(from)), result, None, Operand::Register(a))
    }

    /// Folds each accumulator in halves, down to its first lane.
    fn fold_reductions(&mut self) -> Option<()> {
        for (number, reduction) in self.plan.reductions.iter().enumerate() {
            let ty = self.graph[reduction.phi].ty;
            let (op, sum) = (binary_opcode(reduction.op, ty, self.lane_bytes(ty))?, self.registers[&reduction.phi]);
            let at = |offset| Operand::Memory(scratch(result_offset(number) + offset));
            let (mut bytes, spare) = (self.bytes(ty), Vector(0));
            while bytes > 16 {
                self.setup.vector(Opcode::STORE, bytes, sum, None, at(0))?;
                bytes /= 2;
                self.setup.vector(op, bytes, sum, Some(sum), at(bytes))?;
            }
            // The first of these exchanges the halves of 128 bits, and the second the halves of each 64.
            for order in [0x4e, 0xb1].into_iter().take(if ty == Ty::Long { 1 } else { 2 }) {
                self.setup.vector(Opcode::SHUFFLE, 16, spare, None, Operand::Register(sum))?;
                self.setup.code.push(order);
                self.setup.vector(op, 16, sum, Some(sum), Operand::Register(spare))?;
            }
            self.setup.vector(Opcode::STORE, 16, sum, None, at(0))?;
        }
        Some(())
    }
}

fn binary_opcode(op: Binary, ty: Ty, lane_bytes: u32) -> Option<Opcode> {
    use Binary::*;
    if ty.is_float() {
        let byte = [(Add, 0x58), (Mul, 0x59), (Sub, 0x5c), (Div, 0x5e)].into_iter().find(|it| it.0 == op)?.1;
        return Some(if ty == Ty::Float { Opcode::single(byte) } else { Opcode::packed(byte).wide() });
    }
    let by_size = |bytes: [u8; 4]| {
        let opcode = Opcode::packed(bytes[lane_bytes.ilog2() as usize]);
        if lane_bytes == 8 { opcode.wide() } else { opcode }
    };
    let byte = match op {
        Add => return Some(by_size([0xfc, 0xfd, 0xfe, 0xd4])),
        Sub => return Some(by_size([0xf8, 0xf9, 0xfa, 0xfb])),
        And => return Some(Opcode::packed(0xdb)),
        Or => return Some(Opcode::packed(0xeb)),
        Xor => return Some(Opcode::packed(0xef)),
        Mul if lane_bytes == 2 => return Some(Opcode::packed(0xd5)),
        Mul => 0x40,
        Min => 0x39,
        Max => 0x3d,
        Shl => 0x47,
        Ushr => 0x45,
        Shr => 0x46,
        RotateLeft => 0x15,
        Div | Rem | MulHigh | UnsignedMulHigh => return None,
    };
    let opcode = if lane_bytes == 8 { Opcode::packed38(byte).wide_by_w() } else { Opcode::packed38(byte) };
    let needs_avx512 = op == RotateLeft || lane_bytes == 8 && !matches!(op, Shl | Ushr);
    Some(if needs_avx512 { opcode.avx512_only() } else { opcode })
}
