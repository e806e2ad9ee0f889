//! Just enough 64-bit little-endian ELF: reading a library's symbol names, and writing one that holds only addresses.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const HEADER_SIZE: usize = 64;
const PROGRAM_HEADER_SIZE: usize = 56;
const SECTION_HEADER_SIZE: usize = 64;
const SYMBOL_SIZE: u64 = 24;
/// Magic number, 64-bit, little-endian, version 1.
const IDENTITY: &[u8] = b"\x7fELF\x02\x01\x01";

const SHT_DYNSYM: u64 = 11;
const SHN_ABS: u16 = 0xfff1;
const GLOBAL_FUNCTION: u8 = 0x12;
const VER_FLG_BASE: u16 = 1;

const DT_NULL: u64 = 0;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
const DT_SONAME: u64 = 14;
const DT_VERSYM: u64 = 0x6fff_fff0;
const DT_VERDEF: u64 = 0x6fff_fffc;
const DT_VERDEFNUM: u64 = 0x6fff_fffd;

/// The string table of a library's dynamic symbols: names, each ended by a NUL.
pub(super) fn dynamic_names(file: &File) -> io::Result<Vec<u8>> {
    const LARGEST_TABLE: u64 = 1 << 24;
    let invalid = || io::Error::new(io::ErrorKind::InvalidData, "not a 64-bit ELF shared library");
    let read = |offset: u64, size: u64| {
        let mut bytes = vec![0; Some(size).filter(|&size| size <= LARGEST_TABLE).ok_or_else(invalid)? as usize];
        file.read_exact_at(&mut bytes, offset).map(|()| bytes)
    };
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));

    let header = read(0, HEADER_SIZE as u64)?;
    if !header.starts_with(IDENTITY) {
        return Err(invalid());
    }
    let table = read(number(&header[40..48]), number(&header[60..62]) * SECTION_HEADER_SIZE as u64)?;
    let sections = || table.chunks_exact(SECTION_HEADER_SIZE);
    let symbols = sections().find(|section| number(&section[4..8]) == SHT_DYNSYM).ok_or_else(invalid)?;
    let strings = sections().nth(number(&symbols[40..44]) as usize).ok_or_else(invalid)?;
    read(number(&strings[24..32]), number(&strings[32..40]))
}

/// A shared object with no code, whose symbols are absolute addresses in this process, all of one `version`.
pub(super) fn shared_object(soname: &str, version: &str, symbols: &[(&str, *const c_void)]) -> Vec<u8> {
    const SEGMENTS: usize = 3;
    let mut out = Image(vec![0; HEADER_SIZE + SEGMENTS * PROGRAM_HEADER_SIZE]);
    out.0.reserve(symbols.len() * 72);

    let strings = out.align();
    out.0.push(0);
    let mut add_string = |text: &str| {
        let offset = out.0.len() as u32 - strings as u32;
        out.0.extend_from_slice(text.as_bytes());
        out.0.push(0);
        offset
    };
    let versions = [(soname, add_string(soname)), (version, add_string(version))];
    let names: Vec<u32> = symbols.iter().map(|(name, _)| add_string(name)).collect();
    let strings_size = out.0.len() as u64 - strings;

    let symbol_table = out.align();
    out.u64(0).u64(0).u64(0);
    for (&(_, address), &name) in symbols.iter().zip(&names) {
        out.u32(name).u16(GLOBAL_FUNCTION.into()).u16(SHN_ABS).u64(address as u64).u64(0);
    }

    // Every symbol that any library imports is first sought here, so the table is sparse to make misses quick.
    let hash_table = out.align();
    let mut buckets = vec![0; symbols.len() * 4 + 1];
    let mut chains = vec![0];
    for (index, (name, _)) in (1..).zip(symbols) {
        let bucket = hash(name) as usize % buckets.len();
        chains.push(std::mem::replace(&mut buckets[bucket], index));
    }
    out.u32(buckets.len() as u32).u32(chains.len() as u32);
    for &word in buckets.iter().chain(&chains) {
        out.u32(word);
    }

    let symbol_versions = out.align();
    out.u16(0);
    for _ in symbols {
        out.u16(2);
    }

    let version_table = out.align();
    for ((name, offset), (flags, index, next)) in versions.into_iter().zip([(VER_FLG_BASE, 1, 28), (0, 2, 0)]) {
        out.u16(1).u16(flags).u16(index).u16(1).u32(hash(name)).u32(20).u32(next); // Elf64_Verdef
        out.u32(offset).u32(0); // Elf64_Verdaux
    }

    let dynamic = out.align();
    for (tag, value) in [
        (DT_SONAME, versions[0].1.into()),
        (DT_HASH, hash_table),
        (DT_STRTAB, strings),
        (DT_STRSZ, strings_size),
        (DT_SYMTAB, symbol_table),
        (DT_SYMENT, SYMBOL_SIZE),
        (DT_VERSYM, symbol_versions),
        (DT_VERDEF, version_table),
        (DT_VERDEFNUM, 2),
        (DT_NULL, 0),
    ] {
        out.u64(tag).u64(value);
    }
    let end = out.align();

    let mut head = Image(IDENTITY.to_vec());
    head.0.resize(16, 0);
    head.u16(libc::ET_DYN).u16(libc::EM_X86_64).u32(1).u64(0).u64(HEADER_SIZE as u64).u64(0).u32(0);
    head.u16(HEADER_SIZE as u16).u16(PROGRAM_HEADER_SIZE as u16).u16(SEGMENTS as u16).u16(0).u16(0).u16(0);
    // Without PT_GNU_STACK the linker would make every thread's stack executable.
    let segments: [_; SEGMENTS] =
        [(libc::PT_LOAD, 0, end, 4096), (libc::PT_DYNAMIC, dynamic, end - dynamic, 8), (libc::PT_GNU_STACK, 0, 0, 16)];
    for (kind, start, size, alignment) in segments {
        head.u32(kind).u32(libc::PF_R | libc::PF_W).u64(start).u64(start).u64(start).u64(size).u64(size).u64(alignment);
    }
    out.0[..head.0.len()].copy_from_slice(&head.0);
    out.0
}

/// The System V ABI's symbol hash.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0u32, |hash, byte| {
        let sum = (hash << 4).wrapping_add(byte.into());
        (sum ^ (sum >> 24 & 0xf0)) & 0x0fff_ffff
    })
}

struct Image(Vec<u8>);

impl Image {
    /// Pads to eight bytes, and returns the offset reached.
    fn align(&mut self) -> u64 {
        self.0.resize(self.0.len().next_multiple_of(8), 0);
        self.0.len() as u64
    }

    fn u16(&mut self, value: u16) -> &mut Self {
        self.0.extend_from_slice(&value.to_le_bytes());
        self
    }

    fn u32(&mut self, value: u32) -> &mut Self {
        self.0.extend_from_slice(&value.to_le_bytes());
        self
    }

    fn u64(&mut self, value: u64) -> &mut Self {
        self.0.extend_from_slice(&value.to_le_bytes());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::libjvm::{Library, install};

    #[test]
    fn the_dynamic_linker_finds_each_symbol_at_its_address() {
        let names: Vec<String> = (0..300).map(|i| format!("rjvm_test_symbol_{i}")).collect();
        let symbols: Vec<_> =
            (1usize..).zip(&names).map(|(i, name)| (name.as_str(), (i << 12) as *const c_void)).collect();
        install(&shared_object("librjvm-test.so", "TEST_1", &symbols)).unwrap();
        let library = Library::open(c"librjvm-test.so", libc::RTLD_NOW | libc::RTLD_NOLOAD).unwrap();
        for (name, address) in symbols {
            assert_eq!(library.find(&std::ffi::CString::new(name).unwrap()), Some(address));
        }
        assert_eq!(library.find(c"rjvm_test_symbol_300"), None);
    }

    #[test]
    fn reads_the_names_that_a_program_imports() {
        let names = dynamic_names(&File::open(std::env::current_exe().unwrap()).unwrap()).unwrap();
        assert!(names.split(|&byte| byte == 0).any(|name| name == b"dlopen"));
    }

    #[test]
    fn refuses_a_file_that_is_not_a_library() {
        let manifest = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).unwrap();
        assert_eq!(dynamic_names(&manifest).unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}
