//! Translates bytecode to register code, in one scan and one pass. Nothing is resolved, and no VM is needed.
//!
//! A frame's registers are the arguments, the other locals, a synchronized method's lock, and one for each word of
//! the operand stack. Within a block the operand stack exists only here, so loads, constants and most stores emit
//! nothing. Between blocks every stack value is in its own register.
#![forbid(unsafe_code)]

mod arithmetic;
mod control;
mod emit;
pub(crate) mod held;
mod inline;
mod members;
mod scan;
mod stack;
mod stored;
mod subroutines;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::sync::atomic::AtomicU32;

use classfile::bytecode::{Instructions, Kind};
use classfile::{Bci, ConstantPool, ExceptionHandler, FieldType, Instruction, MethodDescriptor};
use smallvec::SmallVec;

use crate::isa::{self, Op, Reg};
use emit::Emitter;
pub(crate) use inline::{Callee, Inlined, Knowledge};
pub(crate) use members::callee_descriptor;
use scan::{Label, Locals, Scan};
use stack::Entry;
pub(crate) use subroutines::Subroutines;

/// The most registers that a frame can have, which leaves room for its header in a 16-bit size.
const MAX_REGISTERS: usize = 65_500;

/// The calls, or the iterations of one loop, after which a method is worth translating again.
pub(crate) const WARM_COUNT: u32 = 400;

/// A method to translate.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// Its `Code` attribute.
    pub code: classfile::Code<'a>,
    /// The constant pool of its class.
    pub pool: &'a ConstantPool<'a>,
    /// Its descriptor.
    pub descriptor: &'a [u8],
    /// Whether it has no receiver.
    pub is_static: bool,
    /// Whether it holds a lock while it runs.
    pub is_synchronized: bool,
    /// Whether the VM has a routine to try before the bytecode.
    pub has_leaf: bool,
}

/// What a translation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// For a VM with no compiler: nothing is counted, and loops test their conditions at the bottom.
    Fast,
    /// Counts branches, calls, types and loop iterations.
    Profiling,
    /// Profiling code that can be entered at every bytecode offset, for deoptimised frames.
    Resumable,
    /// For a VM with no compiler: stops before each bytecode instruction, to print it.
    Tracing,
}

impl Style {
    pub(crate) fn is_profiling(self) -> bool {
        matches!(self, Self::Profiling | Self::Resumable)
    }

    /// Whether each bytecode instruction is a block, which finds the whole operand stack in its registers.
    fn is_stepwise(self) -> bool {
        matches!(self, Self::Resumable | Self::Tracing)
    }
}

/// Why a method cannot be translated. Only [`TooLarge`](Self::TooLarge) can happen to verified code.
#[derive(Debug, thiserror::Error)]
pub enum TranslateError {
    /// An instruction, a constant or a descriptor cannot be read.
    #[error("{0}")]
    Malformed(classfile::Error),
    /// The code breaks a rule of JVMS 4.9.
    #[error("{0}")]
    Invalid(&'static str),
    /// The locals in use and the operand stack are too many for a frame.
    #[error("the method needs more than {MAX_REGISTERS} registers")]
    TooLarge,
}

impl From<classfile::Error> for TranslateError {
    fn from(error: classfile::Error) -> Self {
        Self::Malformed(error)
    }
}

type Result<T> = std::result::Result<T, TranslateError>;

/// An offset into register code, in words, and the bytecode offset that goes with it.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(crate) struct Position {
    pub offset: u32,
    pub bci: Bci,
}

impl Position {
    /// The bytecode offset for `offset`, in a table that is sorted by offset.
    pub fn bci_at(sites: &[Position], offset: usize) -> Bci {
        let after = sites.partition_point(|site| site.offset as usize <= offset);
        after.checked_sub(1).map_or(Bci(0), |index| sites[index].bci)
    }

    /// The offset for `bci`, in a table that is sorted by bytecode offset.
    pub fn offset_of(entries: &[Position], bci: Bci) -> Option<usize> {
        entries.binary_search_by_key(&bci, |entry| entry.bci).ok().map(|index| entries[index].offset as usize)
    }
}

/// The numbers that describe a frame.
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers {
    /// How many there are. The last is spare.
    pub count: u16,
    /// How many hold arguments. They are the first.
    pub arguments: u16,
    /// The one for the bottom of the operand stack.
    pub stack: u16,
    /// Whether the one below `stack` holds a synchronized method's lock.
    pub has_lock: bool,
    /// Whether the method has `jsr` or `ret`.
    pub has_subroutines: bool,
}

impl Registers {
    pub fn lock(self) -> Option<Reg> {
        self.has_lock.then(|| Reg(self.stack - 1))
    }
}

/// A method's register code. Unless a VM has had methods inlined in it, it holds no address. It prints as a listing.
pub struct Translation {
    pub(crate) words: Vec<u32>,
    pub(crate) style: Style,
    pub(crate) registers: Registers,
    /// The offset at which the prologue ends.
    pub(crate) body: u32,
    pub(crate) inlined: Vec<Inlined>,
    /// The instructions whose bytecode offsets matter, sorted by offset.
    pub(crate) sites: Vec<Position>,
    /// Where the code can be entered from outside, sorted by bytecode offset.
    pub(crate) entries: Vec<Position>,
    /// The register of each local, or [`UNUSED`]. With subroutines, a second run gives those for references.
    pub(crate) locals: SmallVec<[Reg; 32]>,
}

/// Stands for a local that no instruction names.
pub(crate) const UNUSED: Reg = Reg(u16::MAX);

impl Translation {
    /// What stands for a method that has no bytecode.
    pub(crate) fn empty(arguments: u16, style: Style) -> Self {
        let registers = Registers { count: arguments + 1, arguments, stack: arguments, ..Registers::default() };
        let (words, inlined, sites, entries, locals) = Default::default();
        Self { words, style, registers, body: 0, inlined, sites, entries, locals }
    }

    /// The size of the instructions, in bytes.
    pub fn size(&self) -> usize {
        size_of_val(&self.words[..])
    }
}

impl fmt::Display for Translation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = self.words.iter().copied().map(AtomicU32::new).collect();
        isa::instructions(&words, self.style.is_profiling())
            .try_for_each(|instruction| writeln!(f, "{:4}: {instruction}", instruction.offset))
    }
}

/// Translates a method.
pub fn translate(source: Source<'_>, style: Style) -> Result<Translation> {
    translate_with(source, style, None)
}

/// Translates a method, given its address and what the VM knows.
pub(crate) fn translate_with(
    source: Source<'_>,
    style: Style,
    known: Option<(u32, &dyn Knowledge)>,
) -> Result<Translation> {
    let descriptor = MethodDescriptor::parse(source.descriptor)?;
    let scan = scan::scan(&source, &descriptor, style)?;
    let known = known.filter(|_| scan.has_links && style == Style::Fast);
    let mut translator = Translator::new(source, &descriptor, style, scan, 0)?;
    translator.out.prepare(source.code.bytes, style.is_profiling());
    if let Some((method, knowledge)) = known {
        (translator.method, translator.knowledge) = (method, Some(knowledge));
    }
    if !source.is_static && !translator.locals.is_written(Reg(0)) {
        translator.receiver = Some(Entry::Local { register: Reg(0), is_reference: true });
    }
    translator.run()
}

struct Translator<'a> {
    source: Source<'a>,
    style: Style,
    registers: Registers,
    returns: Option<FieldType<'a>>,
    /// One for each byte of the bytecode, and one for its end.
    labels: Vec<Label>,
    locals: Locals,
    /// Compiled loop code takes over every local that is live in the bytecode, so the collector must keep a
    /// reference up to date even if it is only loaded and dropped.
    keeps_unused_loads: bool,
    subroutines: Subroutines,
    has_handlers: bool,
    unreached_handlers: SmallVec<[ExceptionHandler; 4]>,
    out: Emitter,
    /// One entry for each word of the operand stack.
    stack: SmallVec<[Entry; 16]>,
    /// The operand stack has overflowed or underflowed.
    stack_fault: bool,
    /// The blocks that are known to be reachable, and not yet translated.
    ready: BinaryHeap<Reverse<Bci>>,
    jumps: SmallVec<[control::Jump; 16]>,
    /// Where the last block goes on. It takes an instruction only if another block comes next.
    pending_jump: Option<Bci>,
    /// The instructions being translated are a copy of a loop's condition, at the bottom of the loop.
    inverting: bool,
    entries: Vec<Position>,
    knowledge: Option<&'a dyn Knowledge>,
    /// What `knowledge` calls the method.
    method: u32,
    /// What stands for `this`, if that is never written.
    receiver: Option<Entry>,
    /// The call, if the method is being inlined.
    caller: Option<inline::Caller>,
}

/// Whether a block goes on after an instruction.
#[derive(PartialEq)]
enum Flow {
    Continues,
    Ends,
}

impl<'a> Translator<'a> {
    /// `base` is the first of the method's registers.
    fn new(source: Source<'a>, descriptor: &MethodDescriptor<'a>, style: Style, scan: Scan, base: u16) -> Result<Self> {
        let Scan { labels, locals, has_loops, .. } = scan;
        let stack = usize::from(base) + locals.count + usize::from(source.is_synchronized);
        let count = stack + usize::from(source.code.max_stack) + 1;
        if count > MAX_REGISTERS {
            return Err(TranslateError::TooLarge);
        }
        let registers = Registers {
            count: count as u16,
            arguments: locals.arguments as u16,
            stack: stack as u16,
            has_lock: source.is_synchronized,
            has_subroutines: locals.split,
        };
        let subroutines =
            if locals.split { Subroutines::new(&source.code, source.pool) } else { Subroutines::default() };
        let handlers: SmallVec<_> = source.code.exception_table().collect();
        Ok(Translator {
            source,
            style,
            registers,
            returns: descriptor.return_type(),
            labels,
            locals,
            keeps_unused_loads: has_loops && style.is_profiling(),
            subroutines,
            has_handlers: !handlers.is_empty(),
            unreached_handlers: handlers,
            out: Emitter::new(),
            stack: SmallVec::new(),
            stack_fault: false,
            ready: BinaryHeap::new(),
            jumps: SmallVec::new(),
            pending_jump: None,
            inverting: false,
            entries: Vec::new(),
            knowledge: None,
            method: 0,
            receiver: None,
            caller: None,
        })
    }

    fn run(mut self) -> Result<Translation> {
        self.prologue();
        let body = self.out.offset();
        self.blocks()?;
        self.emit_pending_jump();
        self.resolve_jumps();
        self.entries.sort_unstable_by_key(|entry| entry.bci);
        let Self { style, registers, entries, locals, out, .. } = self;
        let registers = Registers { count: registers.count.max(out.register_count), ..registers };
        let (words, sites, inlined) = out.finish();
        Ok(Translation { words, style, registers, body, inlined, sites, entries, locals: locals.registers })
    }

    /// Translates each block that can be reached.
    fn blocks(&mut self) -> Result<()> {
        let mut next = Some(Bci(0));
        self.labels[0].reach(0);
        while let Some(start) = next {
            self.block(start)?;
            next = self.ready.pop().map(|Reverse(bci)| bci);
        }
        if self.stack_fault {
            return Err(TranslateError::Invalid("the operand stack overflows, underflows or varies in depth"));
        }
        Ok(())
    }

    /// Whether to count down to another translation, at the method's start or at a loop's header.
    fn counts_down(&self, header: Option<Bci>) -> bool {
        self.knowledge.is_some_and(|knowledge| knowledge.counts(header))
    }

    fn prologue(&mut self) {
        if self.source.has_leaf {
            self.out.emit(Op::Leaf, &[], &[]);
        }
        if self.counts_down(None) {
            self.out.emit(Op::WarmCall, &[], &[WARM_COUNT]);
        }
        for register in self.locals.split_references() {
            self.out.emit(Op::Const32, &[register.0], &[0]);
        }
        if let Some(lock) = self.registers.lock() {
            if self.source.is_static {
                self.out.emit(Op::Mirror, &[lock.0], &[]);
            } else {
                self.out.emit(Op::MoveObject, &[lock.0, 0], &[]);
            }
            self.out.emit(Op::Lock, &[lock.0], &[]);
        }
    }

    fn block(&mut self, start: Bci) -> Result<()> {
        self.begin_block(start);
        let offset = self.out.offset();
        let mut cursor = Instructions::new(self.source.code.bytes);
        cursor.seek(start);
        self.translate_from(&mut cursor)?;
        if self.keeps_unused_loads && self.has_handlers && self.out.offset() == offset {
            // What the block's handlers read is live here, even though it does nothing.
            self.out.emit(Op::Nop, &[], &[]);
        }
        Ok(())
    }

    /// Translates up to the end of the block.
    fn translate_from(&mut self, cursor: &mut Instructions<'a>) -> Result<()> {
        loop {
            let Some(decoded) = cursor.next() else {
                self.out.emit(Op::Invalid, &[], &[]);
                return Ok(());
            };
            let (bci, instruction) = decoded?;
            self.out.bci = bci;
            if self.instruction(instruction, cursor)? == Flow::Ends {
                return Ok(());
            }
            if self.labels[usize::from(Instructions::position(cursor))].starts_block() && !self.inverting {
                self.continue_at(Instructions::position(cursor));
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: Instruction<'a>, cursor: &mut Instructions<'a>) -> Result<Flow> {
        use Instruction::*;
        match instruction {
            Nop => {}
            AconstNull => self.push_constant(Kind::Reference, 0),
            Iconst(value) => self.push_constant(Kind::Int, value.into()),
            Lconst(value) => self.push_constant(Kind::Long, value),
            Fconst(value) => self.push_constant(Kind::Float, (value.to_bits() as i32).into()),
            Dconst(value) => self.push_constant(Kind::Double, value.to_bits() as i64),
            Ldc(index) => self.load_constant(index, Kind::Int)?,
            Ldc2(index) => self.load_constant(index, Kind::Long)?,
            Load(kind, local) => self.load(kind, local),
            Store(kind, local) => self.store(kind, local),
            Iinc(local, delta) => self.increment(local, delta),
            Pop => self.discard(1),
            Pop2 => self.discard(2),
            Dup => self.duplicate(1, 0),
            DupX1 => self.duplicate(1, 1),
            DupX2 => self.duplicate(1, 2),
            Dup2 => self.duplicate(2, 0),
            Dup2X1 => self.duplicate(2, 1),
            Dup2X2 => self.duplicate(2, 2),
            Swap => self.swap(),
            Binary(op, kind) => self.binary(op, kind),
            Neg(kind) => self.negate(kind),
            Convert(from, to) => self.convert(from, to),
            I2b => self.narrow_before(Op::I2B, cursor),
            I2c => self.narrow_before(Op::I2C, cursor),
            I2s => self.narrow_before(Op::I2S, cursor),
            Lcmp => return Ok(self.three_way(Op::LCmp, Kind::Long, cursor)),
            Fcmpl => return Ok(self.three_way(Op::FCmpL, Kind::Float, cursor)),
            Fcmpg => return Ok(self.three_way(Op::FCmpG, Kind::Float, cursor)),
            Dcmpl => return Ok(self.three_way(Op::DCmpL, Kind::Double, cursor)),
            Dcmpg => return Ok(self.three_way(Op::DCmpG, Kind::Double, cursor)),
            If(..) | IfIcmp(..) | IfAcmpEq(_) | IfAcmpNe(_) | IfNull(_) | IfNonNull(_) => {
                return Ok(self.conditional(instruction, Instructions::position(cursor)));
            }
            Goto(target) => return self.goto(target),
            Jsr(target) => return Ok(self.jsr(target, Instructions::position(cursor))),
            Ret(local) => return Ok(self.ret(local)),
            Switch(switch) => return Ok(self.switch(switch)),
            Return(kind) => return Ok(self.return_value(kind)),
            AThrow => return Ok(self.throw()),
            ArrayLoad(element) => self.load_element(element),
            ArrayStore(element) => self.store_element(element),
            ArrayLength => self.unary(Op::Length, Kind::Reference, Kind::Int),
            GetField(index) => self.get_field(index, false)?,
            GetStatic(index) => self.get_field(index, true)?,
            PutField(index) => self.put_field(index, false)?,
            PutStatic(index) => self.put_field(index, true)?,
            InvokeVirtual(_) | InvokeInterface(..) => self.invoke(Op::CallVirtual, instruction, cursor)?,
            InvokeSpecial(index) if self.is_object_constructor(index) => self.discard(1),
            InvokeSpecial(_) => self.invoke(Op::CallSpecial, instruction, cursor)?,
            InvokeStatic(_) => self.invoke(Op::CallStatic, instruction, cursor)?,
            InvokeDynamic(_) => self.invoke(Op::CallAdapter, instruction, cursor)?,
            New(_) => self.produce(Op::New, Kind::Reference, &[], &[]),
            NewArray(element) => self.new_array(element),
            ANewArray(_) => self.new_array(classfile::bytecode::ArrayKind::Reference),
            MultiANewArray(_, dimensions) => self.new_arrays(dimensions),
            CheckCast(_) => self.unary(Op::CheckCast, Kind::Reference, Kind::Reference),
            InstanceOf(_) => self.unary(Op::InstanceOf, Kind::Reference, Kind::Int),
            MonitorEnter => self.monitor(Op::Lock),
            MonitorExit => self.monitor(Op::Unlock),
        }
        Ok(Flow::Continues)
    }
}
