//! What an entry was made from.

use std::ffi::{c_int, c_void};
use std::hash::BuildHasher;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Decoder, Encoder};
use crate::Options;

/// Names an entry by its kind, this build of rjvm, and the inputs that are added to it.
#[derive(Clone, Debug)]
pub struct Key {
    kind: &'static str,
    inputs: Encoder,
}

impl Key {
    /// Starts a key. `kind` is a word that may be part of a file name. There is none if this build of rjvm cannot be
    /// told from others.
    pub fn new(kind: &'static str) -> Option<Key> {
        let key = Key { kind, inputs: Encoder::default() }.with(kind.as_bytes());
        match build_id() {
            Some(id) => Some(key.with(id)),
            None => key.with_file(Path::new("/proc/self/exe")),
        }
    }

    /// Adds an input.
    #[must_use]
    pub fn with(mut self, input: &[u8]) -> Key {
        self.inputs.bytes(input);
        self
    }

    /// Adds the identity of a file. That includes its change time, which no program can set back.
    pub fn with_file(self, path: &Path) -> Option<Key> {
        let file = path.metadata().ok()?;
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()].map(i64::cast_unsigned);
        let numbers = [file.dev(), file.ino(), file.size()].into_iter().chain(times);
        Some(numbers.fold(self, |key, number| key.with(&number.to_ne_bytes())))
    }

    /// Adds a hash of the name of the main class or jar, without its folder or arguments.
    #[must_use]
    pub fn with_program(self, options: &Options) -> Key {
        let command = options.properties.iter().rfind(|(name, _)| name == "sun.java.command");
        let program = command.and_then(|(_, command)| command.split(' ').next()?.rsplit('/').next());
        self.with(&foldhash::quality::FixedState::default().hash_one(program).to_ne_bytes())
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        self.inputs.as_bytes()
    }

    /// Keys can share a name, so each entry holds its whole key too.
    pub(super) fn file_stem(&self) -> String {
        format!("{}-{:016x}", self.kind, foldhash::quality::FixedState::default().hash_one(self.as_bytes()))
    }
}

/// The hash that the linker gave the program or library that this code is in.
fn build_id() -> Option<&'static [u8]> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, result: *mut c_void) -> c_int {
        // SAFETY: the dynamic linker describes a loaded object.
        let (base, segments) = unsafe {
            ((*object).dlpi_addr, std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into()))
        };
        let own = (visit as *const () as u64).wrapping_sub(base);
        if !segments.iter().any(|it| it.p_type == libc::PT_LOAD && own.wrapping_sub(it.p_vaddr) < it.p_memsz) {
            return 0;
        }
        let id = segments.iter().filter(|it| it.p_type == libc::PT_NOTE).find_map(|it| {
            // SAFETY: a note segment is mapped for as long as its object, which holds this code.
            find_id(unsafe { std::slice::from_raw_parts((base + it.p_vaddr) as *const u8, it.p_memsz as usize) })
        });
        // SAFETY: `build_id` passes a place of this type.
        unsafe { result.cast::<Option<&'static [u8]>>().write(id) };
        1
    }

    let mut id = None;
    // SAFETY: `visit` has the contract of such a callback.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut id).cast()) };
    id
}

fn find_id(notes: &[u8]) -> Option<&[u8]> {
    const NT_GNU_BUILD_ID: u32 = 3;
    let mut notes = Decoder(notes);
    loop {
        let (name_size, size, kind) = (notes.number()? as usize, notes.number()? as usize, notes.number()?);
        let name = notes.0.split_off(..name_size.next_multiple_of(4))?;
        let contents = notes.0.split_off(..size.next_multiple_of(4))?;
        if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
            return Some(contents);
        }
    }
}
