//! C variadic functions, which stable Rust cannot define, for the System V x86-64 ABI (its section 3.5.7).

use std::arch::naked_asm;

const INTEGER_AREA: u32 = 6 * 8;
const REGISTER_AREA: u32 = INTEGER_AREA + 8 * 16;

/// What a C `va_list` parameter points to.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u64,
}

impl VaList {
    /// The next integer or pointer. Bits beyond its C type are unspecified.
    ///
    /// # Safety
    /// The next argument must be of such a type.
    pub(crate) unsafe fn integer(&mut self) -> u64 {
        let offset = self.integer_offset;
        self.integer_offset = (offset + 8).min(INTEGER_AREA);
        // SAFETY: the caller says that there is such an argument.
        unsafe { self.read(offset, INTEGER_AREA) }
    }

    /// The next `double`, which is also how a `float` is passed.
    ///
    /// # Safety
    /// The next argument must be of such a type.
    pub(crate) unsafe fn double(&mut self) -> f64 {
        let offset = self.float_offset;
        self.float_offset = (offset + 16).min(REGISTER_AREA);
        // SAFETY: the caller says that there is such an argument.
        f64::from_bits(unsafe { self.read(offset, REGISTER_AREA) })
    }

    unsafe fn read(&mut self, offset: u32, limit: u32) -> u64 {
        // SAFETY: arguments are in the saved registers until those run out, and then on the stack.
        unsafe {
            if offset < limit {
                return *self.registers.byte_add(offset as usize);
            }
            self.stack = self.stack.add(1);
            *self.stack.sub(1)
        }
    }
}

/// Defines `$name`, a C function with `$fixed` (3 or 4) integer parameters and then `...`, that calls `$target` with
/// those parameters and a `*mut VaList`.
macro_rules! variadic {
    ($visibility:vis $name:ident => $target:path, $fixed:literal) => {
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                "mov r11, [rip + {target}@GOTPCREL]",
                "mov r10d, {fixed} * 8",
                "jmp {forward}",
                target = sym $target,
                fixed = const $fixed,
                forward = sym $crate::jni::varargs::forward,
            )
        }
    };
}
pub(crate) use variadic;

/// Builds a `VaList` that starts `r10` bytes into the integer registers, and calls `r11` with it.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn forward() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 200", // The registers, then the list.
        ".cfi_adjust_cfa_offset 200",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movsd qword ptr [rsp + 48 + 16 * \\n], xmm\\n",
        ".endr",
        "lea r8, [rsp + 176]",
        "lea rax, [rsp + 208]",
        "mov dword ptr [r8], r10d",
        "mov dword ptr [r8 + 4], 48",
        "mov [r8 + 8], rax",
        "mov [r8 + 16], rsp",
        "cmp r10d, 24",
        "cmove rcx, r8", // The list is the fourth argument rather than the fifth.
        "call r11",
        "add rsp, 200",
        ".cfi_adjust_cfa_offset -200",
        "ret",
        ".cfi_endproc",
    )
}
