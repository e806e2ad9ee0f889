//! The scan before translation: finds where blocks start, and gives a register to each local in use.

use classfile::bytecode::{Instructions, Kind};
use classfile::{Bci, Instruction, MethodDescriptor};
use smallvec::{SmallVec, smallvec};

use super::{MAX_REGISTERS, Result, Source, Style, TranslateError, UNUSED};
use crate::isa::Reg;

/// The most bytecode instructions of a loop's condition that are repeated at the bottom of the loop.
const MAX_CONDITION: usize = 10;

/// What is known about one bytecode offset.
#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    /// Where the block's register code starts.
    pub offset: u32,
    /// The depth of the operand stack, once the block is reached.
    pub depth: u16,
    flags: u8,
}

impl Label {
    const BLOCK: u8 = 1;
    const LOOP: u8 = 2;
    const HANDLER: u8 = 4;
    const REACHED: u8 = 8;

    pub fn starts_block(self) -> bool {
        self.flags & Self::BLOCK != 0
    }

    pub fn starts_loop(self) -> bool {
        self.flags & Self::LOOP != 0
    }

    pub fn starts_handler(self) -> bool {
        self.flags & Self::HANDLER != 0
    }

    /// Notes that control can get here, and says whether that is news.
    pub fn reach(&mut self, depth: u16) -> bool {
        let first = self.flags & Self::REACHED == 0;
        if first {
            self.flags |= Self::REACHED;
            self.depth = depth;
        }
        first
    }
}

/// The registers of the locals.
pub(super) struct Locals {
    pub registers: SmallVec<[Reg; 32]>,
    /// How many registers are taken.
    pub count: usize,
    /// Each local has one register for primitives and another for references. Inside a subroutine a local's type
    /// can depend on the caller, and this way the collector need not know it.
    pub split: bool,
    max_locals: usize,
    pub arguments: usize,
    /// A bit for each of the first 64 registers that an instruction writes.
    written: u64,
}

impl Locals {
    fn new(source: &Source<'_>, descriptor: &MethodDescriptor<'_>, split: bool) -> Result<Self> {
        let max_locals = usize::from(source.code.max_locals);
        let registers = smallvec![UNUSED; max_locals << u8::from(split)];
        let mut locals = Self { registers, count: 0, split, max_locals, arguments: 0, written: 0 };
        let receiver = (!source.is_static).then_some(Kind::Reference);
        let mut local = 0;
        for kind in receiver.into_iter().chain(descriptor.parameters().map(|parameter| parameter.kind())) {
            locals.declare(kind, local)?;
            local += kind.slots();
        }
        locals.arguments = locals.count;
        Ok(locals)
    }

    fn index(&self, kind: Kind, local: u16) -> usize {
        usize::from(local) + if self.split && kind == Kind::Reference { self.max_locals } else { 0 }
    }

    #[inline]
    fn declare(&mut self, kind: Kind, local: u16) -> Result<()> {
        if usize::from(local) >= self.max_locals {
            return Err(TranslateError::Invalid("a local is beyond max_locals"));
        }
        let index = self.index(kind, local);
        if self.registers[index] == UNUSED {
            self.registers[index] = Reg(self.count.min(MAX_REGISTERS) as u16);
            self.count += 1;
        }
        Ok(())
    }

    fn declare_written(&mut self, kind: Kind, local: u16) -> Result<()> {
        self.declare(kind, local)?;
        self.written |= 1_u64.checked_shl(self.register(kind, local).0.into()).unwrap_or(0);
        Ok(())
    }

    /// Whether any instruction writes one of the first 64 registers.
    pub fn is_written(&self, register: Reg) -> bool {
        self.written >> register.0 & 1 != 0
    }

    pub fn register(&self, kind: Kind, local: u16) -> Reg {
        self.registers[self.index(kind, local)]
    }

    /// The registers that the prologue must clear, because they count as references from then on.
    pub fn split_references(&self) -> Vec<Reg> {
        let references = self.registers[self.max_locals..].iter().copied();
        references.filter(|&register| register != UNUSED && register.index() >= self.arguments).collect()
    }
}

pub(super) struct Scan {
    pub labels: Vec<Label>,
    pub locals: Locals,
    pub has_loops: bool,
    /// Whether it has a call or a static field, which are what a second translation can improve.
    pub has_links: bool,
}

pub(super) fn scan(source: &Source<'_>, descriptor: &MethodDescriptor<'_>, style: Style) -> Result<Scan> {
    let mut split = false;
    loop {
        match scan_with(source, Locals::new(source, descriptor, split)?, style)? {
            Some(scan) => return Ok(scan),
            None => split = true,
        }
    }
}

/// Gives `None` on meeting a subroutine, unless the locals are split.
fn scan_with(source: &Source<'_>, mut locals: Locals, style: Style) -> Result<Option<Scan>> {
    let bytes = source.code.bytes;
    let mut labels = vec![Label::default(); bytes.len() + 1];
    let (mut has_loops, mut has_links) = (false, false);
    let mut cursor = Instructions::new(bytes);
    while let Some(decoded) = cursor.next() {
        let (bci, instruction) = decoded?;
        let mut mark = |target: Bci| {
            has_loops |= target <= bci;
            labels[usize::from(target)].flags |= if target <= bci { Label::BLOCK | Label::LOOP } else { Label::BLOCK };
        };
        match instruction {
            Instruction::Load(kind, local) => locals.declare(kind, local)?,
            Instruction::Store(kind, local) => locals.declare_written(kind, local)?,
            Instruction::GetStatic(_)
            | Instruction::InvokeVirtual(_)
            | Instruction::InvokeSpecial(_)
            | Instruction::InvokeStatic(_)
            | Instruction::InvokeInterface(..) => has_links = true,
            Instruction::Iinc(local, _) => locals.declare_written(Kind::Int, local)?,
            Instruction::Jsr(_) | Instruction::Ret(_) if !locals.split => return Ok(None),
            Instruction::Ret(local) => locals.declare(Kind::Reference, local)?,
            Instruction::Jsr(target) => [target, cursor.position()].into_iter().for_each(mark),
            Instruction::Switch(switch) => switch.targets().for_each(mark),
            Instruction::Goto(target) if target <= bci && style == Style::Fast => {
                mark(target);
                if let Some(body) = loop_body(bytes, target) {
                    labels[usize::from(body)].flags |= Label::BLOCK;
                }
            }
            _ => instruction.branch_target().into_iter().for_each(&mut mark),
        }
        if style.is_stepwise() {
            labels[usize::from(bci)].flags |= Label::BLOCK;
        }
    }
    for handler in source.code.exception_table() {
        let flags = [(handler.start, 0), (handler.end, 0), (handler.handler, Label::HANDLER)];
        for (bci, flag) in flags {
            let label = labels.get_mut(usize::from(bci));
            label.ok_or(TranslateError::Invalid("an exception handler is outside the code"))?.flags |=
                Label::BLOCK | flag;
        }
    }
    Ok(Some(Scan { labels, locals, has_loops, has_links }))
}

/// If the loop at `header` starts with a short condition that writes no local, gives the offset after its branch.
pub(super) fn loop_body(bytes: &[u8], header: Bci) -> Option<Bci> {
    use Instruction::*;
    let mut cursor = Instructions::new(bytes);
    cursor.seek(header);
    for _ in 0..MAX_CONDITION {
        match cursor.next()?.ok()?.1 {
            If(..) | IfIcmp(..) | IfAcmpEq(_) | IfAcmpNe(_) | IfNull(_) | IfNonNull(_) => {
                return Some(cursor.position());
            }
            AconstNull | Iconst(_) | Lconst(_) | Fconst(_) | Dconst(_) | Ldc(_) | Ldc2(_) | Load(..) => {}
            Binary(..) | Convert(..) | Lcmp | Fcmpl | Fcmpg | Dcmpl | Dcmpg => {}
            ArrayLength | ArrayLoad(_) | GetField(_) | GetStatic(_) | InvokeVirtual(_) | InvokeInterface(..) => {}
            _ => return None,
        }
    }
    None
}
