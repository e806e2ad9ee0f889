//! Frames on the Java stack, and addresses in register code.
//!
//! ```text
//! ... caller's registers | header | arguments, locals, lock, operand stack | header | ...
//!                                 ^ Frame
//! ```
//!
//! The stack grows upward. Frames and code are only ever reached from a running interpreter or a stopped thread, and
//! the translator keeps every register within its frame, so the accessors here are safe for the rest of the crate.

use runtime::Slot;

use crate::code::Code;
use crate::isa::{Opcode, Reg};

/// The size of a [`Header`].
pub(crate) const HEADER_SLOTS: usize = size_of::<Header>() / size_of::<Slot>();

/// An address in register code. All of that is below 2 GB.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Pc(usize);

impl Pc {
    /// # Safety
    ///
    /// `address` is in the instructions of a [`Code`].
    #[inline(always)]
    pub unsafe fn new(address: u32) -> Pc {
        Pc(address as usize)
    }

    #[inline(always)]
    pub fn address(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn bits_mut(&mut self) -> &mut usize {
        &mut self.0
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut u32 {
        self.0 as *mut u32
    }

    /// The address this many bytes away, which must be in the same code.
    #[inline(always)]
    pub fn offset(self, bytes: isize) -> Pc {
        Pc(self.0.wrapping_add_signed(bytes))
    }

    /// Reads a part of the instruction, `bytes` from its start.
    #[inline(always)]
    pub fn read<T: Copy>(self, bytes: usize) -> T {
        // With debug assertions `read_unaligned` takes the address of a local, which rules out sibling calls.
        #[repr(C, packed)]
        struct Unaligned<T>(T);
        // SAFETY: formats say where an instruction's parts are. Links are written before the opcode that reads them.
        unsafe { (*(self.0.wrapping_add(bytes) as *const Unaligned<T>)).0 }
    }

    #[inline(always)]
    pub fn opcode(self) -> Opcode {
        self.read(0)
    }
}

/// The first two operands of a call.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub(crate) struct Link {
    /// The caller's register for the result.
    pub result: Reg,
    /// How many slots the caller's frame is below the callee's. It is 0 if the caller is not interpreted.
    pub distance: u16,
}

/// What lies just below a frame's registers.
#[repr(C, align(8))]
struct Header {
    link: Link,
    /// The address of the instruction after the call.
    resume: u32,
    code: u32,
}

/// The address of a frame's first register.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Frame(*mut Slot);

impl Frame {
    /// The place for a frame above the first free slot of a Java stack.
    ///
    /// # Safety
    ///
    /// The caller checks [`Frame::fits`] and calls [`Frame::open`] before any other use.
    #[inline(always)]
    pub unsafe fn above(top: *mut Slot) -> Frame {
        Frame(top.wrapping_add(HEADER_SLOTS))
    }

    #[inline(always)]
    pub fn bits_mut(&mut self) -> &mut *mut Slot {
        &mut self.0
    }

    /// The place for the frame of a call from this one.
    #[inline(always)]
    pub fn callee(self, distance: u16) -> Frame {
        Frame(self.0.wrapping_add(distance.into()))
    }

    /// Whether a frame for `code` ends below `limit`.
    #[inline(always)]
    pub fn fits(self, code: &Code, limit: *mut Slot) -> bool {
        self.0.wrapping_byte_add(code.frame_bytes()) <= limit
    }

    #[inline(always)]
    fn header(self) -> *mut Header {
        self.0.wrapping_sub(HEADER_SLOTS).cast()
    }

    /// Writes the header.
    #[inline(always)]
    pub fn open(self, link: Link, resume: Pc, code: &Code) {
        // SAFETY: the frame fits the stack, and its header is above its caller's registers.
        unsafe { self.header().write(Header { link, resume: resume.address(), code: code.address() }) };
    }

    #[inline(always)]
    pub fn code(self) -> &'static Code {
        // SAFETY: `open` wrote the address of code, whose class the frame keeps loaded.
        unsafe { Code::at((*self.header()).code) }
    }

    /// Makes the frame run other code, which must fit.
    pub fn set_code(self, code: &Code) {
        // SAFETY: as in `open`.
        unsafe { (*self.header()).code = code.address() };
    }

    /// What a return needs: the caller's frame, its register for the result, and where it goes on. An outermost
    /// frame gives itself, and an instruction that leaves the interpreter.
    #[inline(always)]
    pub fn exit(self) -> (Frame, Reg, Pc) {
        // SAFETY: `open` wrote the header.
        unsafe {
            let header = &*self.header();
            (Frame(self.0.sub(header.link.distance.into())), header.link.result, Pc::new(header.resume))
        }
    }

    /// The interpreted caller, with an address in the middle of its call.
    #[inline]
    pub fn caller(self) -> Option<(Frame, Pc)> {
        let (caller, _, resume) = self.exit();
        (caller != self).then(|| (caller, resume.offset(-4)))
    }

    /// The address of a register, or of the end of the frame.
    #[inline(always)]
    pub fn slot(self, index: usize) -> *mut Slot {
        self.0.wrapping_add(index)
    }

    #[inline(always)]
    pub fn get(self, register: Reg) -> Slot {
        // SAFETY: the register is in the frame, and the stack's memory is always initialised.
        unsafe { self.slot(register.index()).read() }
    }

    #[inline(always)]
    pub fn set(self, register: Reg, value: Slot) {
        // SAFETY: the register is in the frame, which belongs to this thread.
        unsafe { self.slot(register.index()).write(value) }
    }
}
