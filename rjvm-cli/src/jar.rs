//! A first look at the jar of `-jar`. The class library's message for one that it cannot open names no cause.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::error::Error;

/// What the record that ends a zip file starts with.
const END_SIGNATURE: &[u8] = b"PK\x05\x06";
/// The size of that record with the longest comment.
const MAX_END_SIZE: u64 = 22 + u16::MAX as u64;

/// Refuses a file that cannot be read, is cut off or is no zip file.
pub fn check(path: &Path) -> Result<(), Error> {
    if !path.is_file() {
        return Err(Error::NoJar(path.into()));
    }
    match has_end_record(path) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::NotZip(path.into())),
        Err(source) => Err(Error::UnreadableJar { path: path.into(), source }),
    }
}

fn has_end_record(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(MAX_END_SIZE);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.read_to_end(&mut tail)?;
    Ok(tail.windows(END_SIGNATURE.len()).rev().any(|bytes| bytes == END_SIGNATURE))
}
