//! Where the System V x86-64 ABI puts arguments and results, and the assembly that moves them there and back.

use std::arch::naked_asm;
use std::mem::offset_of;

/// Where one word of a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// A general register, by its number in the instruction set.
    Integer(u8),
    /// The low half of an `xmm` register.
    Float(u8),
    /// A byte offset into the stack arguments.
    Stack(u32),
    /// The address of the function to call.
    Target,
    /// The address of the memory for a result that takes two registers.
    ReturnBuffer,
    /// The address of the memory that receives `errno`.
    CapturedState,
}

impl Place {
    /// The place that a `VMStorage` describes, if a call can use it.
    pub(super) fn decode(kind: u8, index: i32) -> Option<Place> {
        Some(match (kind, index) {
            (0, 0..=2 | 6..=9) => Place::Integer(index as u8),
            (1, 0..8) => Place::Float(index as u8),
            (3, 0..) => Place::Stack(index as u32),
            (4, 0) => Place::Target,
            (4, 1) => Place::ReturnBuffer,
            (4, 2) => Place::CapturedState,
            _ => return None,
        })
    }

    /// The room that it takes in a return buffer.
    pub(super) fn buffer_size(self) -> usize {
        if matches!(self, Place::Float(_)) { 16 } else { 8 }
    }
}

/// The registers that pass arguments or results.
#[derive(Default)]
#[repr(C)]
pub(super) struct Registers {
    integers: [u64; 10],
    floats: [u64; 8],
}

impl Registers {
    /// The register at `place`, if that is one.
    #[inline]
    pub(super) fn at(&mut self, place: Place) -> Option<&mut u64> {
        match place {
            Place::Integer(number) => self.integers.get_mut(usize::from(number)),
            Place::Float(number) => self.floats.get_mut(usize::from(number)),
            _ => None,
        }
    }
}

const FLOATS: usize = offset_of!(Registers, floats);

/// Calls `target` with `registers` and the `words` at `stack`, and stores the result registers back.
///
/// # Safety
/// They must be the function's arguments.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn call(registers: &mut Registers, target: u64, stack: *const u64, words: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi",
        "mov r10, rdi",
        "mov r11, rsi",
        "lea rax, [rcx * 8]",
        "sub rsp, rax",
        "and rsp, -16",
        "jrcxz 3f",
        "2:",
        "mov rax, [rdx + rcx * 8 - 8]",
        "mov [rsp + rcx * 8 - 8], rax",
        "dec rcx",
        "jnz 2b",
        "3:",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movsd xmm\\n, qword ptr [r10 + {floats} + 8 * \\n]",
        ".endr",
        "mov rax, [r10]",
        "mov rcx, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rsi, [r10 + 48]",
        "mov rdi, [r10 + 56]",
        "mov r8, [r10 + 64]",
        "mov r9, [r10 + 72]",
        "call r11",
        "mov r10, [rbp - 8]",
        "mov [r10], rax",
        "mov [r10 + 16], rdx",
        "movsd qword ptr [r10 + {floats}], xmm0",
        "movsd qword ptr [r10 + {floats} + 8], xmm1",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        floats = const FLOATS,
    )
}

/// Where every thunk leads, with its upcall in `r10`. Passes that, the registers and the stack arguments to
/// [`super::upcall::run`], and returns what that leaves in the registers.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn receive() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, {frame}",
        ".cfi_adjust_cfa_offset {frame}",
        "mov [rsp + 8], rcx",
        "mov [rsp + 16], rdx",
        "mov [rsp + 48], rsi",
        "mov [rsp + 56], rdi",
        "mov [rsp + 64], r8",
        "mov [rsp + 72], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movsd qword ptr [rsp + {floats} + 8 * \\n], xmm\\n",
        ".endr",
        ".irp n, 0, 3, 4, 5",
        "mov qword ptr [rsp + 8 * \\n], 0",
        ".endr",
        "mov rdi, r10",
        "mov rsi, rsp",
        "lea rdx, [rsp + {frame} + 8]",
        "call {run}",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 16]",
        "movsd xmm0, qword ptr [rsp + {floats}]",
        "movsd xmm1, qword ptr [rsp + {floats} + 8]",
        "add rsp, {frame}",
        ".cfi_adjust_cfa_offset -{frame}",
        "ret",
        ".cfi_endproc",
        floats = const FLOATS,
        frame = const size_of::<Registers>().next_multiple_of(16) + 8,
        run = sym super::upcall::run,
    )
}

/// The code of a thunk whose data, an argument for `r10` and then an address to go to, is `distance` bytes on.
pub(super) fn thunk(distance: u32) -> [u8; 16] {
    let mut code = [0xcc; 16];
    code[..3].copy_from_slice(&[0x4c, 0x8b, 0x15]); // mov r10, [rip + ...]
    code[3..7].copy_from_slice(&(distance - 7).to_le_bytes());
    code[7..9].copy_from_slice(&[0xff, 0x25]); // jmp [rip + ...]
    code[9..13].copy_from_slice(&(distance + 8 - 13).to_le_bytes());
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[repr(C)]
    struct Pair(i64, f64);

    extern "C" fn weigh(a: i64, b: i64, c: i64, d: i64, e: i64, f: i64, x: f64, g: i64, y: f32) -> Pair {
        Pair([a, b, c, d, e, f, g].iter().fold(0, |number, digit| number * 10 + digit), x - f64::from(y))
    }

    #[test]
    fn arguments_and_results_reach_their_places() {
        let mut registers = Registers::default();
        for (digit, number) in (1..).zip([7, 6, 2, 1, 8, 9]) {
            *registers.at(Place::Integer(number)).unwrap() = digit;
        }
        registers.floats[..2].copy_from_slice(&[4.5_f64.to_bits(), 0.25_f32.to_bits().into()]);
        // SAFETY: they are the function's arguments.
        unsafe { call(&mut registers, weigh as *const () as u64, [7].as_ptr(), 1) };
        assert_eq!((registers.integers[0], f64::from_bits(registers.floats[0])), (1_234_567, 4.25));
    }
}
