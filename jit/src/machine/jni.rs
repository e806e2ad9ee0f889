//! The entry through which compiled code calls a JNI function, on x86-64.
//!
//! It does what [`Mutator::call_native`] does, with each argument's place worked out beforehand. The method and its
//! function are read at run time, so one adapter serves all methods of a signature, and none is ever freed.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Relaxed, Release};

use foldhash::HashMap;
use memoffset::offset_of;
use parking_lot::Mutex;
use runtime::JniFrame;
use runtime::prelude::{Class, Kind, Method, MethodRef, Mutator};

use super::frames::Run;
use super::{Extent, REGISTER_ARGUMENTS, Space, Stub, x86_64};

/// Whether the method is static, its arguments and its result.
type Signature = (bool, &'static [Kind], Kind);

static ADAPTERS: LazyLock<Mutex<HashMap<Signature, (usize, Extent)>>> = LazyLock::new(Mutex::default);

/// Gives a native method an adapter as its entry, if it is bound to a JNI function and takes no lock.
#[inline]
pub(super) fn install(method: MethodRef) {
    if JniFrame::suits(method)
        && method.slots.entry.load(Relaxed) == Stub::CallOut.address()
        && let Some(entry) = adapter((method.is_static(), method.argument_kinds(), method.return_kind()))
    {
        method.slots.entry.store(entry, Release);
    }
}

#[cold]
fn adapter(signature: Signature) -> Option<usize> {
    let mut adapters = ADAPTERS.lock();
    if let Some(&(entry, _)) = adapters.get(&signature) {
        return Some(entry);
    }
    let (code, offset) = generate(signature);
    let mut extent = Space::get()?.take(code.len())?;
    extent.fill(code, &[]);
    let entry = extent.start() + offset;
    adapters.insert(signature, (entry, extent));
    Some(entry)
}

type Register = u8;
const RAX: Register = 0;
const RCX: Register = 1;
const RDX: Register = 2;
const RSP: Register = 4;
const RBP: Register = 5;
const RSI: Register = 6;
const RDI: Register = 7;
const R10: Register = 10;
const R11: Register = 11;
const THREAD: Register = 15;
/// Where both conventions have their arguments after the first.
const ARGUMENTS: [Register; REGISTER_ARGUMENTS] = [RSI, RDX, RCX, 8, 9];
const FLOAT_ARGUMENTS: Register = 8;

/// A base register and a displacement.
type Address = (Register, i32);

fn thread(offset: usize) -> Address {
    (THREAD, offset as i32)
}

/// The words below the frame pointer: the runtime's record, the scope to go back to, the result, the arguments.
const RECORD: i32 = -32;
const SCOPE: i32 = RECORD - 8 * JniFrame::SCOPE_OFFSETS.len() as i32;
const RESULT: i32 = SCOPE - 8;

/// The code, and the offset of its entry.
fn generate((is_static, kinds, result): Signature) -> (Vec<u8>, usize) {
    let mut a = Assembler(Vec::new());
    let decline = a.here();
    a.jump_far(Stub::CallOut.address());
    let throw = a.here();
    a.bytes(&[0x48, 0x89, 0xec]); // mov rsp, rbp
    a.jump_far(x86_64::unwind as *const () as usize);

    let entry = a.here();
    a.load(RAX, (RDI, JniFrame::FUNCTION_OFFSET as i32));
    a.lea(R10, (RAX, -1));
    a.bytes(&[0x49, 0xc1, 0xea, JniFrame::FUNCTION_BITS]); // shr r10
    a.branch_back(NOT_EQUAL, decline);
    a.memory(true, &[0x3b], RSP, thread(Mutator::NATIVE_LIMIT_OFFSET)); // cmp
    a.branch_back(BELOW, decline);

    let first = RESULT - 8 * kinds.len() as i32;
    let slot = |index: usize| (RBP, first + 8 * index as i32);
    let frame_size = (-first as usize + 8 * kinds.len()).next_multiple_of(16);
    a.bytes(&[0x55, 0x48, 0x89, 0xe5]); // push rbp; mov rbp, rsp
    a.lea(RSP, (RBP, -(frame_size as i32)));
    for index in 0..kinds.len() {
        match ARGUMENTS.get(index) {
            Some(&register) => a.store(slot(index), register),
            None => a.copy(slot(index), thread(Mutator::SCRATCH_OFFSET + 8 * index)),
        }
    }
    open_frame(&mut a, slot(0));
    pass_arguments(&mut a, is_static, kinds, slot);
    a.set_word(thread(JniFrame::STATE_OFFSET), JniFrame::IN_NATIVE);
    a.bytes(&[0xff, 0xd0]); // call rax
    if matches!(result, Kind::Float | Kind::Double) {
        a.bytes(&[0x66, 0x48, 0x0f, 0x7e, 0xc0]); // movq rax, xmm0
    }
    leave_native(&mut a);
    for (place, offset) in (SCOPE..).step_by(8).zip(JniFrame::SCOPE_OFFSETS) {
        a.copy(thread(offset), (RBP, place));
    }
    a.copy(thread(Mutator::ACTIVATION_OFFSET), (RBP, RECORD));
    a.test_word(thread(Mutator::PENDING_OFFSET));
    a.branch_back(NOT_EQUAL, throw);
    a.bytes(match result {
        Kind::Boolean => &[0x84, 0xc0, 0x0f, 0x95, 0xc0, 0x0f, 0xb6, 0xc0], // test al, al; setne al; movzx eax, al
        Kind::Byte => &[0x0f, 0xbe, 0xc0],                                  // movsx eax, al
        Kind::Char => &[0x0f, 0xb7, 0xc0],                                  // movzx eax, ax
        Kind::Short => &[0x0f, 0xbf, 0xc0],                                 // movsx eax, ax
        Kind::Reference => &[0x48, 0x85, 0xc0, 0x74, 0x02, 0x8b, 0x00],     // unless rax is null, mov eax, [rax]
        _ => &[],
    });
    a.bytes(&[0xc9, 0xc3]); // leave; ret
    (a.0, entry)
}

/// Notes the compiled frames beneath, links the native method's record, and saves the handle scope.
fn open_frame(a: &mut Assembler, arguments: Address) {
    a.load(R10, thread(Mutator::ACTIVATION_OFFSET));
    a.store((R10, offset_of!(Run, last_frame) as i32), RBP);
    a.store((RBP, RECORD), R10);
    a.constant(R10, JniFrame::kind_address());
    a.store((RBP, RECORD + 8), R10);
    a.store((RBP, RECORD + 16), RDI);
    a.lea(R10, arguments);
    a.store((RBP, RECORD + 24), R10);
    a.lea(R10, (RBP, RECORD));
    a.store(thread(Mutator::ACTIVATION_OFFSET), R10);
    for (place, offset) in (SCOPE..).step_by(8).zip(JniFrame::SCOPE_OFFSETS) {
        a.copy((RBP, place), thread(offset));
    }
}

fn pass_arguments(a: &mut Assembler, is_static: bool, kinds: &[Kind], slot: impl Fn(usize) -> Address) {
    let (mut integers, mut floats, mut stack) = (ARGUMENTS.into_iter(), 0..FLOAT_ARGUMENTS, (0..).step_by(8));
    if is_static {
        a.memory(false, &[0x8b], R10, (RDI, Method::CLASS_OFFSET as i32));
        a.lea(integers.next().expect("no register is taken yet"), (R10, Class::MIRROR_OFFSET as i32));
    }
    a.lea(RDI, thread(0));
    for (index, &kind) in kinds.iter().enumerate() {
        let is_float = matches!(kind, Kind::Float | Kind::Double);
        if is_float && let Some(register) = floats.next() {
            a.bytes(&[0xf2]);
            a.memory(false, &[0x0f, 0x10], register, slot(index)); // movsd
            continue;
        }
        let register = if is_float { None } else { integers.next() };
        let word = register.unwrap_or(R10);
        a.memory(kind != Kind::Reference, &[0x8b], word, slot(index));
        if kind == Kind::Reference {
            a.test_word(slot(index));
            a.skip_if(EQUAL, |a| a.lea(word, slot(index)));
        }
        if register.is_none() {
            a.store((RSP, stack.next().expect("the range has no end")), word);
        }
    }
}

/// [`Mutator::leave_native`], keeping `rax`.
fn leave_native(a: &mut Assembler) {
    extern "C" fn safepoint(m: &mut Mutator) {
        m.safepoint();
    }
    a.constant(R10, JniFrame::RUNNING as usize);
    a.memory(false, &[0x87], R10, thread(JniFrame::STATE_OFFSET)); // xchg
    a.test_word(thread(Mutator::POLL_OFFSET));
    a.skip_if(EQUAL, |a| {
        a.store((RBP, RESULT), RAX);
        a.lea(RDI, thread(0));
        a.constant(RAX, safepoint as *const () as usize);
        a.bytes(&[0xff, 0xd0]); // call rax
        a.load(RAX, (RBP, RESULT));
    });
}

const BELOW: u8 = 2;
const EQUAL: u8 = 4;
const NOT_EQUAL: u8 = 5;

/// The few instructions that an adapter needs. `copy` and `jump_far` use `r11`.
struct Assembler(Vec<u8>);

impl Assembler {
    fn here(&self) -> usize {
        self.0.len()
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// An instruction on a register and memory, of 64 bits if `is_wide`.
    fn memory(&mut self, is_wide: bool, opcode: &[u8], register: Register, (base, displacement): Address) {
        let short = i8::try_from(displacement).is_ok();
        self.0.push(0x40 | u8::from(is_wide) << 3 | register >> 3 << 2 | base >> 3);
        self.bytes(opcode);
        self.0.push(if short { 0x40 } else { 0x80 } | (register & 7) << 3 | base & 7);
        if base == RSP {
            self.0.push(0x24);
        }
        self.bytes(&displacement.to_le_bytes()[..if short { 1 } else { 4 }]);
    }

    fn load(&mut self, register: Register, from: Address) {
        self.memory(true, &[0x8b], register, from);
    }

    fn store(&mut self, to: Address, register: Register) {
        self.memory(true, &[0x89], register, to);
    }

    fn lea(&mut self, register: Register, address: Address) {
        self.memory(true, &[0x8d], register, address);
    }

    fn copy(&mut self, to: Address, from: Address) {
        self.load(R11, from);
        self.store(to, R11);
    }

    fn set_word(&mut self, to: Address, value: u32) {
        self.memory(false, &[0xc7], 0, to);
        self.bytes(&value.to_le_bytes());
    }

    /// Compares 32 bits with zero.
    fn test_word(&mut self, address: Address) {
        self.memory(false, &[0x83], 7, address);
        self.0.push(0);
    }

    fn constant(&mut self, register: Register, value: usize) {
        self.bytes(&[0x48 | register >> 3, 0xb8 | register & 7]);
        self.bytes(&value.to_le_bytes());
    }

    fn jump_far(&mut self, target: usize) {
        self.constant(R11, target);
        self.bytes(&[0x41, 0xff, 0xe3]);
    }

    fn branch_back(&mut self, condition: u8, target: usize) {
        self.bytes(&[0x0f, 0x80 | condition]);
        self.bytes(&(target as i32 - (self.here() + 4) as i32).to_le_bytes());
    }

    fn skip_if(&mut self, condition: u8, body: impl FnOnce(&mut Assembler)) {
        self.bytes(&[0x70 | condition, 0]);
        let start = self.here();
        body(self);
        self.0[start - 1] = i8::try_from(self.here() - start).expect("the body is short") as u8;
    }
}
