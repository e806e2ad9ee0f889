//! Encodes the few x86-64 instructions that vector kernels use. Cranelift's vectors stop at 128 bits.

/// The widest vector instructions that a kernel may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extension {
    Avx2,
    Avx512,
}

impl Extension {
    pub fn of_this_processor() -> Option<Extension> {
        use std::arch::is_x86_feature_detected as has;
        // Processors that have AVX-512 but no VBMI2 lower their clock when they use it.
        if has!("avx512vl") && has!("avx512bw") && has!("avx512dq") && has!("avx512vbmi2") {
            return Some(Extension::Avx512);
        }
        has!("avx2").then_some(Extension::Avx2)
    }

    pub fn vector_bytes(self) -> u32 {
        if self == Extension::Avx2 { 32 } else { 64 }
    }
}

/// A general register, by its number.
#[derive(Clone, Copy)]
pub struct Gpr(u8);

impl Gpr {
    pub const RAX: Gpr = Gpr(0);
    /// The first two arguments of a C function.
    pub const RDI: Gpr = Gpr(7);
    pub const RSI: Gpr = Gpr(6);
    /// The rest of those that a C function may change.
    pub const FREE: [Gpr; 6] = [Gpr(1), Gpr(2), Gpr(8), Gpr(9), Gpr(10), Gpr(11)];
}

/// A vector register, from 0 to 15.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Vector(pub u8);

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Gpr,
    /// With the base-2 logarithm of its scale.
    pub index: Option<(Gpr, u32)>,
    pub displacement: i32,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Vector),
    Memory(Address),
}

/// A vector instruction, as the opcode column of the processor's manual gives it.
#[derive(Clone, Copy)]
pub struct Opcode {
    /// None, 66, F3 or F2, as 0 to 3.
    prefix: u8,
    /// 0F, 0F38 or 0F3A, as 1 to 3.
    map: u8,
    byte: u8,
    /// The W bit of the EVEX form, and of the VEX form if there is one.
    evex_w: bool,
    vex_w: Option<bool>,
}

impl Opcode {
    const fn new(prefix: u8, map: u8, byte: u8) -> Opcode {
        Opcode { prefix, map, byte, evex_w: false, vex_w: Some(false) }
    }

    /// `0F byte`
    pub const fn single(byte: u8) -> Opcode {
        Opcode::new(0, 1, byte)
    }

    /// `66 0F byte`
    pub const fn packed(byte: u8) -> Opcode {
        Opcode::new(1, 1, byte)
    }

    /// `66 0F 38 byte`
    pub const fn packed38(byte: u8) -> Opcode {
        Opcode::new(1, 2, byte)
    }

    /// The same, with the prefix F3.
    pub const fn repeated(self) -> Opcode {
        Opcode { prefix: 2, ..self }
    }

    /// For lanes of 64 bits.
    pub const fn wide(self) -> Opcode {
        Opcode { evex_w: true, ..self }
    }

    /// For lanes of 64 bits, where the W bit alone says so.
    pub const fn wide_by_w(self) -> Opcode {
        Opcode { evex_w: true, vex_w: Some(true), ..self }
    }

    pub const fn avx512_only(self) -> Opcode {
        Opcode { vex_w: None, ..self }
    }

    pub const LOAD: Opcode = Opcode::packed(0x6f).repeated();
    pub const STORE: Opcode = Opcode::packed(0x7f).repeated();
    pub const SHUFFLE: Opcode = Opcode::packed(0x70);
}

pub struct Assembler {
    extension: Extension,
    pub code: Vec<u8>,
}

impl Assembler {
    pub fn new(extension: Extension) -> Assembler {
        Assembler { extension, code: Vec::new() }
    }

    /// `register = op(first, second)` on vectors of `bytes`. `None` if the processor has no such instruction.
    pub fn vector(
        &mut self,
        op: Opcode,
        bytes: u32,
        register: Vector,
        first: Option<Vector>,
        second: Operand,
    ) -> Option<()> {
        let (index, base) = match second {
            Operand::Register(Vector(number)) => (0, number),
            Operand::Memory(address) => (address.index.map_or(0, |index| index.0.0), address.base.0),
        };
        let extensions = !((register.0 >> 3) << 7 | (index >> 3) << 6 | (base >> 3) << 5) & 0xe0;
        let first = (!first.map_or(0, |it| it.0) & 15) << 3;
        let length = (bytes.max(16) / 16).ilog2() as u8;
        if self.extension == Extension::Avx512 {
            let second_byte = u8::from(op.evex_w) << 7 | first | 4 | op.prefix;
            self.code.extend([0x62, extensions | 0x10 | op.map, second_byte, length << 5 | 8]);
        } else {
            self.code.extend([0xc4, extensions | op.map, u8::from(op.vex_w?) << 7 | first | length << 2 | op.prefix]);
        }
        self.code.push(op.byte);
        match second {
            Operand::Register(Vector(number)) => self.code.push(0xc0 | (register.0 & 7) << 3 | number & 7),
            Operand::Memory(address) => self.address(register.0, address),
        }
        Some(())
    }

    /// Always with a 32-bit displacement, which EVEX does not scale.
    fn address(&mut self, register: u8, Address { base, index, displacement }: Address) {
        let (index, scale) = index.map_or((4, 0), |(index, scale)| (index.0 & 7, scale as u8));
        self.code.extend([0x84 | (register & 7) << 3, scale << 6 | index << 3 | base.0 & 7]);
        self.code.extend(displacement.to_le_bytes());
    }

    fn scalar(&mut self, is_wide: bool, opcode: u8, Gpr(register): Gpr, address: Address) {
        let index = address.index.map_or(0, |index| index.0.0);
        self.code.extend([
            0x40 | u8::from(is_wide) << 3 | (register >> 3) << 2 | (index >> 3) << 1 | address.base.0 >> 3,
            opcode,
        ]);
        self.address(register, address);
    }

    pub fn load_unsigned(&mut self, register: Gpr, from: Address) {
        self.scalar(false, 0x8b, register, from);
    }

    pub fn load_signed(&mut self, register: Gpr, from: Address) {
        self.scalar(true, 0x63, register, from);
    }

    pub fn load_address(&mut self, register: Gpr, address: Address) {
        self.scalar(true, 0x8d, register, address);
    }

    pub fn shift_left(&mut self, Gpr(register): Gpr, distance: u32) {
        self.code.extend([0x48 | register >> 3, 0xc1, 0xe0 | register & 7, distance as u8]);
    }

    /// Starts a loop that counts in `rax` from 0, and gives the place of its first instruction.
    pub fn start_loop(&mut self) -> usize {
        self.code.extend([0x31, 0xc0]);
        self.code.len()
    }

    /// Adds `step` to `rax`, and goes back to `start` while that is below `limit`. Both are 32 bits.
    pub fn end_loop(&mut self, start: usize, step: u32, Gpr(limit): Gpr) {
        self.code.extend([0x83, 0xc0, step as u8, 0x40 | limit >> 3, 0x3b, 0xc0 | limit & 7, 0x0f, 0x82]);
        let distance = start as i32 - (self.code.len() + 4) as i32;
        self.code.extend(distance.to_le_bytes());
    }

    /// `vzeroupper`, which spares later 128-bit code a penalty, and `ret`.
    pub fn leave(&mut self) {
        self.code.extend([0xc5, 0xf8, 0x77, 0xc3]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodes_both_forms_of_an_addition() {
        let add = |extension: Extension| {
            let mut assembler = Assembler::new(extension);
            let second = Operand::Register(Vector(10));
            assembler.vector(Opcode::packed(0xd4).wide(), extension.vector_bytes(), Vector(1), Some(Vector(2)), second);
            assembler.code
        };
        // vpaddq ymm1, ymm2, ymm10, and the same on zmm registers.
        assert_eq!(add(Extension::Avx2), [0xc4, 0xc1, 0x6d, 0xd4, 0xca]);
        assert_eq!(add(Extension::Avx512), [0x62, 0xd1, 0xed, 0x48, 0xd4, 0xca]);
    }

    #[test]
    fn refuses_what_the_processor_lacks() {
        let op = Opcode::packed38(0x40).wide().avx512_only();
        assert_eq!(Assembler::new(Extension::Avx2).vector(op, 32, Vector(0), None, Operand::Register(Vector(0))), None);
    }
}
