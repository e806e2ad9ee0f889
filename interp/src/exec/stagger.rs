//! Gives handlers entry points that differ in their lowest address bits. This is for x86-64.
//!
//! A processor tells the jumps of one handler apart by a hash of the latest jumps' targets. Some, such as AMD's Zen 3,
//! take only the lowest bits of each, and the compiler aligns every function to 16 bytes, so all handlers would look
//! alike and most dispatches would be mispredicted. So each handler starts with up to three four-byte no-ops, and the
//! table points past them.

use super::{Handler, Machine, Next};

const NO_OP: u32 = u32::from_le_bytes([0x0f, 0x1f, 0x40, 0x00]);

/// Emits the no-ops for one handler. The text is different for each copy, which also keeps the optimiser from
/// merging the copies.
#[inline(always)]
pub(super) fn pad<N: Next, const COPY: usize>(mut machine: Machine) -> Machine {
    // SAFETY: the instructions do nothing. Naming the registers only keeps other instructions from coming first.
    unsafe {
        std::arch::asm!(
            ".fill ({hash} + {copy}) & 3, 4, {no_op}",
            hash = const N::HASH,
            copy = const COPY,
            no_op = const NO_OP,
            inout("rdi") *machine.pc.bits_mut(),
            inout("rsi") *machine.frame.bits_mut(),
            inout("rdx") machine.integer,
            options(nostack, preserves_flags),
        );
    }
    machine
}

/// The address after the no-ops that a handler starts with, if it does.
pub(super) fn entry(handler: Handler) -> Handler {
    let mut address = handler as *const u32;
    // SAFETY: machine code can be read, functions are padded to 16 bytes, and skipping a no-op changes nothing.
    unsafe {
        while address.read_unaligned() == NO_OP {
            address = address.add(1);
        }
        std::mem::transmute::<*const u32, Handler>(address)
    }
}
