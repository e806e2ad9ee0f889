//! Moving the processor from one OS stack to another, on x86-64.

use std::arch::naked_asm;

/// The registers that a callee must preserve, in the System V ABI.
const SAVED_REGISTERS: usize = 6;

/// Suspends the caller, whose stack pointer goes to `save`, and goes on where `to` was suspended.
///
/// # Safety
///
/// `to` came from [`prepare`] or from a `save`, and has not been resumed since.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn switch(save: *mut usize, to: usize) {
    naked_asm!(
        ".irp register, rbp, rbx, r12, r13, r14, r15",
        "push \\register",
        ".endr",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        ".irp register, r15, r14, r13, r12, rbx, rbp",
        "pop \\register",
        ".endr",
        "ret",
    )
}

/// Makes an empty stack look suspended, so that resuming it calls `start(argument)`.
///
/// # Safety
///
/// `top` is the end of an unused stack, and is aligned to 16 bytes.
pub(super) unsafe fn prepare<T>(top: *mut u8, start: unsafe extern "C" fn(*mut T) -> !, argument: *mut T) -> usize {
    let frame: [usize; SAVED_REGISTERS + 1] =
        [0, 0, 0, start as usize, argument as usize, 0, first_frame as *const () as usize];
    // SAFETY: the frame goes just below the end of the stack.
    unsafe {
        let place = top.cast::<[usize; SAVED_REGISTERS + 1]>().sub(1);
        place.write(frame);
        place as usize
    }
}

/// Calls `r12(rbx)`. An unwinder stops here.
#[unsafe(naked)]
unsafe extern "C" fn first_frame() {
    naked_asm!(".cfi_startproc", ".cfi_undefined rip", "mov rdi, rbx", "call r12", "ud2", ".cfi_endproc")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Counter {
        outside: usize,
        inside: usize,
        value: u32,
    }

    unsafe extern "C" fn count(counter: *mut Counter) -> ! {
        let mut next = 0;
        loop {
            next += 10;
            // SAFETY: the test is suspended at `outside`, and keeps the counter alive.
            unsafe {
                (*counter).value = next;
                switch(&raw mut (*counter).inside, (*counter).outside);
            }
        }
    }

    #[test]
    fn a_stack_keeps_its_variables_while_it_is_suspended() {
        let mut stack = vec![0_u128; 1024];
        let mut counter = Counter::default();
        let counter = &raw mut counter;
        // SAFETY: the stack outlives its use, and each side resumes the other once.
        unsafe {
            (*counter).inside = prepare(stack.as_mut_ptr_range().end.cast(), count, counter);
            for expected in [10, 20, 30] {
                switch(&raw mut (*counter).outside, (*counter).inside);
                assert_eq!((*counter).value, expected);
            }
        }
    }
}
