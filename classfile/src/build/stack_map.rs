//! Writing a `StackMapTable`, with each frame in its shortest form.

use alloc::vec::Vec;

use super::{Encode, Raw};
use crate::{Bci, Error, Result, attribute::VerificationType};

/// The contents of a `StackMapTable` attribute, built from whole frames.
///
/// ```
/// # use rjvm_classfile::{Bci, attribute::VerificationType::*, build::{Encode, StackMapBuf}};
/// let mut map = StackMapBuf::new(vec![Integer]);
/// map.push(Bci(9), &[Integer, Long], &[])?;
/// let mut out = Vec::new();
/// map.encode(&mut out)?;
/// assert_eq!(out, [0, 1, 252, 0, 9, 4]); // One frame, which appends a `long`.
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StackMapBuf {
    frames: Vec<u8>,
    count: u16,
    /// The least offset that the next frame can have.
    base: u16,
    /// The locals of the previous frame.
    locals: Vec<VerificationType>,
}

impl StackMapBuf {
    /// Starts a table for a method whose receiver and parameters have these types.
    pub fn new(locals: Vec<VerificationType>) -> Self {
        Self { frames: Vec::new(), count: 0, base: 0, locals }
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Adds the frame of an instruction that follows those of the others.
    pub fn push(&mut self, bci: Bci, locals: &[VerificationType], stack: &[VerificationType]) -> Result<()> {
        if !(self.base..u16::MAX).contains(&bci.0) {
            return Err(Error::expected(bci.into(), "frames in order of offset"));
        }
        let (delta, out) = (bci.0 - self.base, &mut self.frames);
        let shared = locals.len().min(self.locals.len());
        let growth =
            (locals[..shared] == self.locals[..shared]).then(|| locals.len() as isize - self.locals.len() as isize);
        match (growth, stack) {
            (Some(0), []) if delta < 64 => (delta as u8).encode(out),
            (Some(0), [top]) if delta < 64 => (64 + delta as u8, top).encode(out),
            (Some(0), [top]) => (247u8, delta, top).encode(out),
            (Some(growth @ -3..=3), []) => ((251 + growth) as u8, delta, Raw(&locals[shared..])).encode(out),
            _ => (255u8, delta, locals, stack).encode(out),
        }?;
        self.locals.clear();
        self.locals.extend_from_slice(locals);
        (self.count, self.base) = (self.count + 1, bci.0 + 1);
        Ok(())
    }
}

impl Encode for StackMapBuf {
    fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        (self.count, Raw(&self.frames)).encode(out)
    }
}
