//! Runs Cranelift, and reads from its output what the VM needs to know about the code.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, SourceLoc};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachExceptionHandler, FinalizedRelocTarget};

use super::{Settings, lower};
use crate::compile::Bailout;
use crate::ir::Graph;
use crate::machine::{KEPT_REGISTERS, Stub, Tables};

/// A frame is made before the stack's limit is tested, so it must fit in the room that is kept beyond that.
const MAX_FRAME_SIZE: u32 = 24 << 10;

/// Machine code that has no address yet.
pub struct Assembly {
    pub bytes: Vec<u8>,
    /// Where a 32-bit distance to a stub belongs.
    pub relocations: Vec<(u32, Stub)>,
    pub tables: Tables,
}

/// What a call instruction is for. It travels through Cranelift as a source location.
#[derive(Clone, Copy)]
pub enum Mark {
    Site(usize),
    Guard(usize),
}

impl Mark {
    /// Cranelift keeps the difference from the first location, where -1 means none. These never differ by one.
    pub fn location(self) -> SourceLoc {
        SourceLoc::new(match self {
            Mark::Site(index) => 4 * index as u32,
            Mark::Guard(index) => 4 * index as u32 + 2,
        })
    }

    fn at(location: SourceLoc) -> Option<Mark> {
        let index = location.bits() as usize / 4;
        (!location.is_default()).then(|| if location.bits() & 2 == 0 { Mark::Site(index) } else { Mark::Guard(index) })
    }
}

pub struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
}

impl Backend {
    /// `None` if Cranelift has no back end for this processor. With `verify`, it checks its input.
    pub fn new(verify: bool) -> Option<Backend> {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_verifier", if verify { "true" } else { "false" }),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "true"),
        ] {
            flags.set(name, value).ok()?;
        }
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        Some(Backend { isa, context: Context::new() })
    }

    /// `show`, if there is one, is given Cranelift's input and output as text.
    pub fn assemble(
        &mut self,
        graph: &Graph,
        settings: Settings,
        show: Option<&dyn Fn(&str, &str)>,
    ) -> Result<Assembly, Bailout> {
        self.context.clear();
        let (mut tables, saved_area) = lower(graph, settings, &mut self.context.func)?;
        show.inspect(|show| show("Cranelift IR", &self.context.func.to_string()));
        self.context.set_disasm(show.is_some());
        if let Err(error) = self.context.compile(&*self.isa, &mut ControlPlane::default()) {
            assert!(!self.isa.flags().enable_verifier(), "{}: {:?}", graph.method, error.inner);
            return Err(Bailout("Cranelift refused it"));
        }
        let compiled = self.context.compiled_code().expect("the function was just compiled");
        show.zip(compiled.vcode.as_ref()).inspect(|(show, text)| show("machine code", text));
        let buffer = &compiled.buffer;
        let layout = buffer.frame_layout().filter(|layout| layout.frame_to_fp_offset <= MAX_FRAME_SIZE);
        let layout = layout.ok_or(Bailout::TOO_LARGE)?;
        tables.frame_size = layout.frame_to_fp_offset;
        tables.saved_area = layout.frame_to_fp_offset - layout.stackslots[saved_area].offset;

        let (ranges, emitted) = (buffer.get_srclocs_sorted(), std::mem::take(&mut tables.sites));
        for call in buffer.call_sites() {
            let range = ranges.get(ranges.partition_point(|range| range.end < call.ret_addr));
            match range.filter(|range| range.start < call.ret_addr).and_then(|range| Mark::at(range.loc)) {
                Some(Mark::Site(index)) => {
                    let handler = call.exception_handlers.iter().find_map(|handler| match *handler {
                        FinalizedMachExceptionHandler::Default(offset) => Some(offset),
                        _ => None,
                    });
                    tables.sites.push(emitted[index].placed(call.ret_addr, handler));
                }
                Some(Mark::Guard(index)) => tables.guards[index].return_offset = call.ret_addr,
                None => {}
            }
        }
        let mut area = 0;
        for (_, step) in &buffer.unwind_info {
            match *step {
                UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => area = offset_downward_to_clobbers,
                UnwindInst::SaveReg { clobber_offset, reg } => {
                    let index = KEPT_REGISTERS.iter().position(|&kept| kept == reg.hw_enc());
                    tables.kept_registers[index.expect("no other register is saved")] = (area - clobber_offset) as u8;
                }
                _ => {}
            }
        }
        let names = self.context.func.params.user_named_funcs();
        let relocations = buffer.relocs().iter().map(|relocation| match (relocation.kind, &relocation.target) {
            (Reloc::X86CallPCRel4, &FinalizedRelocTarget::ExternalName(ExternalName::User(name))) => {
                Ok((relocation.offset, Stub::ALL[names[name].index as usize]))
            }
            _ => Err(Bailout("it needs an instruction that this processor lacks")),
        });
        Ok(Assembly { bytes: buffer.data().to_vec(), relocations: relocations.collect::<Result<_, _>>()?, tables })
    }
}
