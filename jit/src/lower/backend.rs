//! Runs Cranelift, and reads from its output what the VM needs to know about the code.

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{SourceLoc, StackSlot};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use super::artifact::{self, Artifact};
use super::{Settings, lower};
use crate::compile::Bailout;
use crate::ir::Graph;
use crate::machine::{Stub, Tables};

/// A frame is made before the stack's limit is tested, so it must fit in the room that is kept beyond that.
const MAX_FRAME_SIZE: u32 = 24 << 10;

/// Is given the name of a stage, and its text.
type Show<'a> = &'a dyn Fn(&str, &str);

/// Machine code that has no address yet.
pub struct Assembly {
    pub bytes: Vec<u8>,
    /// Where a 32-bit distance to a stub belongs.
    pub relocations: Vec<(u32, Stub)>,
    pub tables: Tables,
    /// Whether it is from the product that the back end was given.
    pub is_reused: bool,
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

    fn at(location: u32) -> Mark {
        let index = location as usize / 4;
        if location & 2 == 0 { Mark::Site(index) } else { Mark::Guard(index) }
    }
}

pub struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
    /// A hash of the settings and of the processor's features.
    seed: u64,
    buffer: Vec<u8>,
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
        let settings = isa.flags().iter().chain(isa.isa_flags()).map(|setting| setting.to_string()).collect::<String>();
        Some(Backend {
            isa,
            context: Context::new(),
            seed: xxhash_rust::xxh3::xxh3_64(settings.as_bytes()),
            buffer: Vec::new(),
        })
    }

    pub fn release_memory(&mut self) {
        (self.context, self.buffer) = (Context::new(), Vec::new());
        // SAFETY: the call has no preconditions.
        unsafe { libc::malloc_trim(0) };
    }

    /// `product`, if there is one, is the record of an earlier compilation or empty, and becomes that of this one.
    /// `show`, if there is one, is given Cranelift's input and output as text.
    pub fn assemble(
        &mut self,
        graph: &Graph,
        settings: Settings,
        product: Option<&mut Vec<u8>>,
        show: Option<Show<'_>>,
    ) -> Result<Assembly, Bailout> {
        self.context.clear();
        let function = &mut self.context.func;
        // Cranelift's `clear` leaves these, which would pile up and change the digest.
        function.dfg.exception_tables.clear();
        let (mut tables, saved_area) = lower(graph, settings, function)?;
        let addresses = if product.is_some() { artifact::extract_addresses(function) } else { Vec::new() };
        show.inspect(|show| show("Cranelift IR", &function.to_string()));
        let product = product.map(|product| (product, artifact::digest(function, self.seed, &mut self.buffer)));
        let stored =
            product.as_ref().filter(|_| show.is_none()).and_then(|(bytes, digest)| Artifact::decode(bytes, *digest));
        let is_reused = stored.is_some();
        let mut artifact = stored.map_or_else(|| self.compile(graph, saved_area, show), Ok)?;
        if let Some((product, digest)) = product.filter(|_| !is_reused) {
            *product = artifact.encode(digest);
        }
        let relocations = artifact.link(&self.context.func, &addresses);
        (tables.frame_size, tables.saved_area) = (artifact.frame_size, artifact.saved_area);
        tables.kept_registers = artifact.kept_registers;
        let emitted = std::mem::take(&mut tables.sites);
        for &[location, return_offset, handler] in &artifact.calls {
            match Mark::at(location) {
                Mark::Site(index) => tables.sites.push(emitted[index].placed(return_offset, handler)),
                Mark::Guard(index) => tables.guards[index].return_offset = return_offset,
            }
        }
        Ok(Assembly { bytes: artifact.bytes, relocations, tables, is_reused })
    }

    fn compile(&mut self, graph: &Graph, saved_area: StackSlot, show: Option<Show<'_>>) -> Result<Artifact, Bailout> {
        self.context.set_disasm(show.is_some());
        if let Err(error) = self.context.compile(&*self.isa, &mut ControlPlane::default()) {
            assert!(!self.isa.flags().enable_verifier(), "{}: {:?}", graph.method, error.inner);
            return Err(Bailout("Cranelift refused it"));
        }
        let compiled = self.context.compiled_code().expect("the function was just compiled");
        show.zip(compiled.vcode.as_ref()).inspect(|(show, text)| show("machine code", text));
        let artifact =
            Artifact::new(compiled, saved_area).ok_or(Bailout("it needs an instruction that this processor lacks"))?;
        if artifact.frame_size > MAX_FRAME_SIZE { Err(Bailout::TOO_LARGE) } else { Ok(artifact) }
    }
}
