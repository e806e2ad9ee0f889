//! Runs Cranelift, and reads from its output what the VM needs to know about the code.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachExceptionHandler, FinalizedRelocTarget};

use super::{Settings, lower};
use crate::compile::Bailout;
use crate::ir::Graph;
use crate::machine::{Stub, Tables};

/// A frame is made before the stack's limit is tested, so it must fit in the room that is kept beyond that.
const MAX_FRAME_SIZE: u32 = 24 << 10;

/// Machine code that has no address yet.
pub struct Assembly {
    pub bytes: Vec<u8>,
    /// Where a 32-bit distance to a stub belongs.
    pub relocations: Vec<(u32, Stub)>,
    pub tables: Tables,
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
            ("unwind_info", "false"),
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
            if let Some(range) = range.filter(|range| range.start < call.ret_addr && !range.loc.is_default()) {
                let handler = call.exception_handlers.iter().find_map(|handler| match *handler {
                    FinalizedMachExceptionHandler::Default(offset) => Some(offset),
                    _ => None,
                });
                tables.sites.push(emitted[range.loc.bits() as usize].placed(call.ret_addr, handler));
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
