//! Cranelift's output in a form that holds no address, so that another process can use it.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, ExternalName, InstBuilder, types};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{CompiledCode, FinalizedMachExceptionHandler, FinalizedRelocTarget};
use foldhash::HashMap;
use runtime::cache::{Decoder, Encoder};

use crate::machine::{KEPT_REGISTERS, Stub};

/// Where the method area starts, and where Linux puts programs and mappings. Any constant may be taken for an address
/// and any address for a constant: the first costs an instruction, and the second keeps the code from being reused.
const LOW_ADDRESSES: Range<i64> = 256 << 20..768 << 20;
const HIGH_ADDRESSES: Range<i64> = 1 << 40..1 << 47;
/// The namespace of the symbols that stand for addresses. That of stubs is 0.
const ADDRESS: u32 = 1;

/// Turns the addresses in a function into symbols, and gives their values.
pub fn extract_addresses(function: &mut clif::Function) -> Vec<i64> {
    let (mut values, mut symbols) = (Vec::new(), HashMap::default());
    let mut cursor = FuncCursor::new(function);
    while cursor.next_block().is_some() {
        while let Some(inst) = cursor.next_inst() {
            let clif::InstructionData::UnaryImm { opcode: clif::Opcode::Iconst, imm } = cursor.func.dfg.insts[inst]
            else {
                continue;
            };
            let (value, is_low) = (imm.bits(), LOW_ADDRESSES.contains(&imm.bits()));
            if !is_low && !HIGH_ADDRESSES.contains(&value) {
                continue;
            }
            let symbol = *symbols.entry(value).or_insert_with(|| {
                let name = cursor
                    .func
                    .declare_imported_user_function(clif::UserExternalName::new(ADDRESS, values.len() as u32));
                values.push(value);
                let name = ExternalName::User(name);
                cursor.func.create_global_value(clif::GlobalValueData::Symbol {
                    name,
                    offset: 0.into(),
                    colocated: is_low,
                    tls: false,
                })
            });
            if cursor.func.dfg.ctrl_typevar(inst) == types::I64 {
                cursor.func.replace(inst).symbol_value(types::I64, symbol);
            } else {
                let wide = cursor.ins().symbol_value(types::I64, symbol);
                cursor.func.replace(inst).ireduce(types::I32, wide);
            }
        }
    }
    values
}

/// Gathers what is hashed, since the hash function is fastest on long inputs.
struct Gather<'a>(&'a mut Vec<u8>);

impl Hasher for Gather<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.0)
    }
}

/// A hash of all that Cranelift's output depends on. `seed` stands for its settings and the processor's features.
pub fn digest(function: &clif::Function, seed: u64, buffer: &mut Vec<u8>) -> [u8; 16] {
    buffer.clear();
    function.stencil.hash(&mut Gather(buffer));
    xxhash_rust::xxh3::xxh3_128_with_seed(buffer, seed).to_ne_bytes()
}

pub struct Artifact {
    pub bytes: Vec<u8>,
    pub frame_size: u32,
    /// The distance from the frame pointer down to the saved references.
    pub saved_area: u32,
    /// And down to where each of [`KEPT_REGISTERS`] is saved, or zero.
    pub kept_registers: [u8; 4],
    /// For each call with a source location: that, where it returns to, and its handler or zero.
    pub calls: Vec<[u32; 3]>,
    /// Where each reference to a symbol is, the symbol's number in the function, and its size in bytes.
    relocations: Vec<[u32; 3]>,
}

/// Marks a load of a byte that stands for a prefetch, which Cranelift has no instruction for.
pub(super) const PREFETCH: clif::TrapCode = clif::TrapCode::unwrap_user(2);

/// Turns `movzx reg, byte [address]` into `prefetcht1 [address]`. They differ only in opcode and register field.
fn make_prefetch(instruction: &mut [u8]) {
    let ([0x40..=0x4f, 0x0f, opcode @ 0xb6, mode, ..] | [0x0f, opcode @ 0xb6, mode, ..]) = instruction else {
        unreachable!("Cranelift loads a byte with movzx")
    };
    (*opcode, *mode) = (0x18, *mode & !0o70 | 0o20);
}

impl Artifact {
    /// `None` if the code calls a library function, for want of an instruction.
    pub fn new(compiled: &CompiledCode, saved_area: clif::StackSlot) -> Option<Artifact> {
        let (buffer, layout) = (&compiled.buffer, compiled.buffer.frame_layout()?);
        let ranges = buffer.get_srclocs_sorted();
        let calls = buffer.call_sites().filter_map(|call| {
            let range = ranges.get(ranges.partition_point(|range| range.end < call.ret_addr));
            let range = range.filter(|range| range.start < call.ret_addr && !range.loc.is_default())?;
            let handler = call.exception_handlers.iter().find_map(|handler| match *handler {
                FinalizedMachExceptionHandler::Default(offset) => Some(offset),
                _ => None,
            });
            Some([range.loc.bits(), call.ret_addr, handler.unwrap_or(0)])
        });
        let relocations = buffer.relocs().iter().map(|relocation| {
            let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else { return None };
            let size = [(Reloc::X86CallPCRel4, 4), (Reloc::Abs8, 8)].into_iter().find(|it| it.0 == relocation.kind)?.1;
            Some([relocation.offset, name.as_u32(), size])
        });
        let (mut area, mut kept_registers) = (0, [0; 4]);
        for (_, step) in &buffer.unwind_info {
            match *step {
                UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => area = offset_downward_to_clobbers,
                UnwindInst::SaveReg { clobber_offset, reg } => {
                    let index = KEPT_REGISTERS.iter().position(|&kept| kept == reg.hw_enc());
                    kept_registers[index.expect("no other register is saved")] = (area - clobber_offset) as u8;
                }
                _ => {}
            }
        }
        let mut bytes = buffer.data().to_vec();
        for load in buffer.traps().iter().filter(|trap| trap.code == PREFETCH) {
            make_prefetch(&mut bytes[load.offset as usize..]);
        }
        Some(Artifact {
            kept_registers,
            bytes,
            frame_size: layout.frame_to_fp_offset,
            saved_area: layout.frame_to_fp_offset - layout.stackslots[saved_area].offset,
            calls: calls.collect(),
            relocations: relocations.collect::<Option<_>>()?,
        })
    }

    pub fn encode(&self, digest: [u8; 16]) -> Vec<u8> {
        let mut to = Encoder::default();
        to.bytes(&digest);
        to.bytes(&self.bytes);
        [self.frame_size, self.saved_area, u32::from_ne_bytes(self.kept_registers)]
            .into_iter()
            .for_each(|number| to.number(number));
        for rows in [&self.calls, &self.relocations] {
            to.list(rows, |to, row| row.iter().for_each(|&number| to.number(number)));
        }
        to.as_bytes().to_vec()
    }

    /// `None` unless it was made from a function with this digest.
    pub fn decode(bytes: &[u8], digest: [u8; 16]) -> Option<Artifact> {
        let mut from = Decoder(bytes);
        let row = |from: &mut Decoder<'_>| Some([from.number()?, from.number()?, from.number()?]);
        from.bytes().filter(|&stored| stored == digest)?;
        let (bytes, frame_size, saved_area) = (from.bytes()?.to_vec(), from.number()?, from.number()?);
        let kept_registers = from.number()?.to_ne_bytes();
        Some(Artifact {
            bytes,
            frame_size,
            saved_area,
            kept_registers,
            calls: from.list(row)?,
            relocations: from.list(row)?,
        })
    }

    /// Writes the `addresses` of `function` into the code, and gives the places that refer to stubs.
    pub fn link(&mut self, function: &clif::Function, addresses: &[i64]) -> Vec<(u32, Stub)> {
        let mut stubs = Vec::new();
        for &[offset, name, size] in &self.relocations {
            let name = &function.params.user_named_funcs()[clif::UserExternalNameRef::from_u32(name)];
            if name.namespace != ADDRESS {
                stubs.push((offset, Stub::ALL[name.index as usize]));
                continue;
            }
            let (offset, size) = (offset as usize, size as usize);
            self.bytes[offset..offset + size].copy_from_slice(&addresses[name.index as usize].to_le_bytes()[..size]);
            if size == 4 {
                // `lea r64, [rip + distance]` becomes `mov r64, address`, which is as long.
                let [prefix, opcode, operands] = &mut self.bytes[offset - 3..offset] else {
                    unreachable!("there are three")
                };
                assert!(*prefix & 0xfb == 0x48 && *opcode == 0x8d, "a near symbol is loaded by lea");
                (*prefix, *opcode, *operands) = (0x48 | *prefix >> 2 & 1, 0xc7, 0xc0 | *operands >> 3 & 7);
            }
        }
        stubs
    }
}
