//! The few routines that have to be written in assembly.
//!
//! A stub that calls the VM first makes a frame and notes it in the thread's [`Run`], which is where walks start.

use std::arch::naked_asm;

use memoffset::offset_of;
use runtime::prelude::{MethodRef, Mutator};

use super::deoptimize::deoptimize;
use super::frames::{Outcome, Run, find_handler};
use super::routines::{call_out, run_routine, select};

/// The numbers of the registers that a compiled method keeps for its caller, in the order that [`Stub::Exit`] has them.
pub const KEPT_REGISTERS: [u8; 4] = [3, 12, 13, 14];

/// What compiled code can call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stub {
    /// The code of a method that is not compiled.
    CallOut,
    /// Takes a [`Routine`](crate::ir::Routine) in place of a method.
    Runtime,
    /// The same, but it keeps every register and leaves its result in the first scratch entry.
    Preserving,
    /// Takes an interface's method, and goes on to the one that the receiver has for it.
    Select,
    /// Runs the rest of its caller in the interpreter, and returns in its place.
    Exit,
}

impl Stub {
    pub const ALL: [Stub; 5] = [Stub::CallOut, Stub::Runtime, Stub::Preserving, Stub::Select, Stub::Exit];

    pub fn address(self) -> usize {
        [call_out_stub, runtime_stub, preserving_stub, select_stub, exit_stub][self as usize] as usize
    }

    /// Code that jumps to the stub from anywhere.
    pub fn veneer(self) -> [u8; 16] {
        let mut bytes = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc, 0, 0, 0, 0, 0, 0, 0, 0];
        bytes[8..].copy_from_slice(&self.address().to_le_bytes());
        bytes
    }
}

/// Calls compiled code with the arguments in the thread's scratch area.
///
/// # Safety
///
/// `code` takes those arguments, and the thread's newest activation is a [`Run`] with no frames.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn enter(method: MethodRef, m: *mut Mutator, code: usize) -> Outcome {
    naked_asm!(
        "push rbp; mov rbp, rsp",
        "push rbx; push r12; push r13; push r14; push r15; push rax",
        "mov r15, rsi; mov rax, rdx",
        "mov rsi, [r15 + {scratch}]; mov rdx, [r15 + {scratch} + 8]; mov rcx, [r15 + {scratch} + 16]",
        "mov r8, [r15 + {scratch} + 24]; mov r9, [r15 + {scratch} + 32]",
        "call rax",
        "xor edx, edx",
        "add rsp, 8; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
        scratch = const Mutator::SCRATCH_OFFSET,
    )
}

/// Jumped to by a stub whose routine threw. Goes on at a handler, or else returns from [`enter`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn unwind() {
    naked_asm!(
        "mov rdi, r15; call {find_handler}",
        "mov rbp, rdx; test rax, rax; jz 2f",
        "mov rsp, [r15 + {scratch}]; jmp rax",
        "2: mov edx, 1",
        "lea rsp, [rbp - 40]; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
        find_handler = sym find_handler,
        scratch = const Mutator::SCRATCH_OFFSET,
    )
}

/// A stub that calls `$function(first argument, mutator)`, with the other arguments in the scratch area.
macro_rules! stub {
    ($name:ident: [$($before:literal),*] $function:ident [$($after:literal),*]) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                "push rbp; mov rbp, rsp",
                $($before,)*
                "mov rax, [r15 + {activation}]; mov [rax + {last_frame}], rbp",
                "mov [r15 + {scratch}], rsi; mov [r15 + {scratch} + 8], rdx; mov [r15 + {scratch} + 16], rcx",
                "mov [r15 + {scratch} + 24], r8; mov [r15 + {scratch} + 32], r9",
                "mov rsi, r15; call {function}",
                "test edx, edx; jnz {unwind}",
                $($after,)*
                activation = const Mutator::ACTIVATION_OFFSET,
                last_frame = const offset_of!(Run, last_frame),
                scratch = const Mutator::SCRATCH_OFFSET,
                function = sym $function,
                unwind = sym unwind,
            )
        }
    };
}

stub!(call_out_stub: [] call_out ["pop rbp; ret"]);
stub!(exit_stub: ["push r14; push r13; push r12; push rbx; mov rdi, rsp"] deoptimize [
    "pop rbx; pop r12; pop r13; pop r14",
    "mov rsp, [rbp]; pop rbp; ret"
]);
stub!(runtime_stub: [] run_routine ["pop rbp; ret"]);
stub!(select_stub: [] select [
    "mov rdi, rax",
    "mov rsi, [r15 + {scratch}]; mov rdx, [r15 + {scratch} + 8]; mov rcx, [r15 + {scratch} + 16]",
    "mov r8, [r15 + {scratch} + 24]; mov r9, [r15 + {scratch} + 32]",
    "pop rbp; jmp [rdi + 8]"
]);
const _: () = assert!(runtime::prelude::Method::ENTRY_OFFSET == 8);
stub!(preserving_stub: [
    "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
    "sub rsp, 264",
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
    "movaps [rsp + 16 * \\n], xmm\\n",
    ".endr"
] run_routine [
    "mov [r15 + {scratch}], rax",
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15",
    "movaps xmm\\n, [rsp + 16 * \\n]",
    ".endr",
    "add rsp, 264",
    "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax",
    "pop rbp; ret"
]);
