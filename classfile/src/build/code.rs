//! Building a method body from instructions and labels.

use alloc::vec::Vec;

use super::{
    AttributeBuf, CodeBuf, PoolBuf, Text, instruction,
    layout::{Branch, Draft},
};
use crate::{
    AttributeKind, AttributeValue, Bci, Code, CpIndex, Error, ExceptionHandler, Instruction, MethodDescriptor, Result,
    attribute::{LineNumber, LocalVariable},
    bytecode::Condition,
};

/// A place in the code of one [`CodeBuilder`]. It may be used before it is [bound](CodeBuilder::bind).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(super) usize);

/// When a [jump](CodeBuilder::jump) is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Jump {
    /// `goto`.
    Always,
    /// `ifeq` and the like: compares an `int` with zero.
    If(Condition),
    /// `if_icmpeq` and the like.
    IfIcmp(Condition),
    /// `if_acmpeq`.
    IfAcmpEq,
    /// `if_acmpne`.
    IfAcmpNe,
    /// `ifnull`.
    IfNull,
    /// `ifnonnull`.
    IfNonNull,
    /// `jsr`.
    Subroutine,
}

impl Jump {
    /// The jump that an instruction makes, with its target. A switch makes none.
    ///
    /// ```
    /// # use rjvm_classfile::{Bci, Instruction, build::Jump};
    /// assert_eq!(Jump::of(Instruction::Goto(Bci(4))), Some((Jump::Always, Bci(4))));
    /// ```
    pub fn of(instruction: Instruction<'_>) -> Option<(Self, Bci)> {
        use Instruction::*;
        Some(match instruction {
            If(condition, target) => (Self::If(condition), target),
            IfIcmp(condition, target) => (Self::IfIcmp(condition), target),
            IfAcmpEq(target) => (Self::IfAcmpEq, target),
            IfAcmpNe(target) => (Self::IfAcmpNe, target),
            IfNull(target) => (Self::IfNull, target),
            IfNonNull(target) => (Self::IfNonNull, target),
            Goto(target) => (Self::Always, target),
            Jsr(target) => (Self::Subroutine, target),
            _ => return None,
        })
    }
}

/// An entry for one of the two tables of locals, whose scope lies between two labels.
#[derive(Debug)]
struct Scoped {
    table: AttributeKind,
    scope: [Label; 2],
    variable: LocalVariable,
}

/// Builds the body of a method. It picks the shortest form of each instruction, and widens jumps that need it.
///
/// Its methods can be chained. The first mistake, such as a label that is bound twice, is reported by
/// [`finish`](Self::finish).
///
/// ```
/// # use rjvm_classfile::{Instruction::*, build::{CodeBuilder, PoolBuf}};
/// let mut pool = PoolBuf::default();
/// let mut code = CodeBuilder::new(&mut pool);
/// let (start, handler) = (code.here(), code.label());
/// code.line(3).get_static("java/lang/System", "out", "Ljava/io/PrintStream;").string("Hello");
/// code.invoke_virtual("java/io/PrintStream", "println", "(Ljava/lang/String;)V").emit(Return(None));
/// let caught = code.pool().class("java/lang/RuntimeException");
/// code.bind(handler).emit(AThrow).catch(start, handler, handler, Some(caught));
/// let body = code.finish()?;
/// assert_eq!((body.bytes.len(), body.exception_table.len()), (10, 1));
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Debug)]
pub struct CodeBuilder<'p> {
    pool: &'p mut PoolBuf,
    draft: Draft,
    limits: (u16, u16),
    handlers: Vec<([Label; 3], Option<CpIndex>)>,
    lines: Vec<(Label, u16)>,
    variables: Vec<Scoped>,
    /// While code is being copied, the label of its offset 0. Those of the other offsets follow.
    origin: Option<usize>,
    error: Option<Error>,
}

macro_rules! member_instructions {
    ($($(#[$doc:meta])* $name:ident: $instruction:ident($constant:ident);)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, class: impl Text, name: impl Text, descriptor: impl Text) -> &mut Self {
            let index = self.pool.$constant(class, name, descriptor);
            self.emit(Instruction::$instruction(index))
        }
    )*};
}

impl<'p> CodeBuilder<'p> {
    /// Starts a body whose constants go into `pool`.
    pub fn new(pool: &'p mut PoolBuf) -> Self {
        let (draft, limits, handlers, lines, variables) = Default::default();
        Self { pool, draft, limits, handlers, lines, variables, origin: None, error: None }
    }

    /// The pool, for the operands of instructions.
    pub fn pool(&mut self) -> &mut PoolBuf {
        self.pool
    }

    /// Whether nothing has been emitted.
    pub fn is_empty(&self) -> bool {
        self.draft.plain.is_empty() && self.draft.branches.is_empty() && self.error.is_none()
    }

    fn fail(&mut self, expected: &'static str) -> &mut Self {
        self.error.get_or_insert_with(|| Error::expected(0, expected));
        self
    }

    /// Raises `max_stack` and `max_locals` to at least these numbers of slots. They start at zero.
    pub fn limits(&mut self, max_stack: u16, max_locals: u16) -> &mut Self {
        self.limits = (self.limits.0.max(max_stack), self.limits.1.max(max_locals));
        self
    }

    /// Makes a label that has no place yet.
    pub fn label(&mut self) -> Label {
        self.draft.labels.push(None);
        Label(self.draft.labels.len() - 1)
    }

    /// Places a label at the next instruction.
    pub fn bind(&mut self, label: Label) -> &mut Self {
        let here = self.draft.here();
        match self.draft.labels.get_mut(label.0) {
            Some(place @ None) => *place = Some(here),
            _ => return self.fail("a label to be bound only once, by the builder that made it"),
        }
        self
    }

    /// Makes a label for the next instruction.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Adds an instruction. A number that no instruction can hold is loaded from the pool.
    ///
    /// An instruction that branches is allowed only during [`copy`](Self::copy), where its targets are offsets in the
    /// old code. Otherwise use [`jump`](Self::jump) and [`switch`](Self::switch).
    pub fn emit(&mut self, instruction: Instruction<'_>) -> &mut Self {
        if instruction::encode(instruction, self.pool, &mut self.draft.plain).is_some() {
            return self;
        }
        let Some(origin) = self.origin else {
            return self.fail("an instruction that the JVM has, with no offset in it");
        };
        let label = |bci: Bci| Label(origin + usize::from(bci));
        match (instruction, Jump::of(instruction)) {
            (_, Some((jump, target))) => self.jump(jump, label(target)),
            (Instruction::Switch(switch), _) => {
                self.switch(switch.cases().map(|(key, target)| (key, label(target))), label(switch.default()))
            }
            _ => self.fail("an instruction that the JVM has"),
        }
    }

    /// Adds a jump. One of more than 32 KB becomes a `goto_w`, behind the opposite test if it has a condition.
    pub fn jump(&mut self, jump: Jump, target: Label) -> &mut Self {
        self.draft.branches.push((self.draft.plain.len(), Branch::Near(jump, target)));
        self
    }

    /// Adds a `tableswitch` or a `lookupswitch`, whichever is smaller. The keys may come in any order.
    pub fn switch(&mut self, cases: impl IntoIterator<Item = (i32, Label)>, default: Label) -> &mut Self {
        let mut cases: Vec<_> = cases.into_iter().collect();
        cases.sort_unstable_by_key(|&(key, _)| key);
        if cases.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return self.fail("the keys of a switch to differ");
        }
        self.draft.branches.push((self.draft.plain.len(), Branch::Switch(default, cases)));
        self
    }

    /// Adds an `ldc` of a string.
    pub fn string(&mut self, text: impl Text) -> &mut Self {
        let index = self.pool.string(text);
        self.emit(Instruction::Ldc(index))
    }

    /// Adds an instruction whose operand is a class, such as `code.with_class(Instruction::New, "java/util/Date")`.
    pub fn with_class(&mut self, instruction: fn(CpIndex) -> Instruction<'static>, name: impl Text) -> &mut Self {
        let index = self.pool.class(name);
        self.emit(instruction(index))
    }

    member_instructions! {
        /// Adds a `getstatic`.
        get_static: GetStatic(field);
        /// Adds a `putstatic`.
        put_static: PutStatic(field);
        /// Adds a `getfield`.
        get_field: GetField(field);
        /// Adds a `putfield`.
        put_field: PutField(field);
        /// Adds an `invokevirtual`.
        invoke_virtual: InvokeVirtual(method);
        /// Adds an `invokespecial` of a method of a class. For an interface's, use [`PoolBuf::interface_method`].
        invoke_special: InvokeSpecial(method);
        /// Adds an `invokestatic` of a method of a class. For an interface's, use [`PoolBuf::interface_method`].
        invoke_static: InvokeStatic(method);
    }

    /// Adds an `invokeinterface`.
    pub fn invoke_interface(&mut self, interface: impl Text, name: impl Text, descriptor: impl Text) -> &mut Self {
        let slots = MethodDescriptor::parse(&descriptor.to_modified_utf8()).map(|it| it.parameter_slots() + 1);
        let Ok(Ok(slots)) = slots.map(u8::try_from) else {
            return self.fail("a method descriptor whose parameters take at most 254 slots");
        };
        let index = self.pool.interface_method(interface, name, descriptor);
        self.emit(Instruction::InvokeInterface(index, slots))
    }

    /// Adds an entry to the end of the exception table, for the `Class` constant `caught` or else for everything. It
    /// is left out if there is no code from `start` up to `end`.
    pub fn catch(&mut self, start: Label, end: Label, handler: Label, caught: Option<CpIndex>) -> &mut Self {
        self.handlers.push(([start, end, handler], caught));
        self
    }

    /// Says that the instructions from here on belong to this line of the source.
    pub fn line(&mut self, line: u16) -> &mut Self {
        let start = self.here();
        self.lines.push((start, line));
        self
    }

    /// Names a local for debuggers, from `start` up to `end`.
    pub fn local(&mut self, slot: u16, name: impl Text, descriptor: impl Text, start: Label, end: Label) -> &mut Self {
        let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
        let variable = LocalVariable { start: Bci(0), length: 0, name, descriptor, slot };
        self.variables.push(Scoped { table: AttributeKind::LocalVariableTable, scope: [start, end], variable });
        self
    }

    /// Passes each instruction of `old`, which must use the same pool, to `edit`, to emit it or something else.
    ///
    /// Branches, handlers, line numbers and local names follow the instructions to their new offsets, and lead to
    /// the first thing that `edit` emits for one. The limits are kept. Other attributes of the body are dropped: the
    /// stack map, type annotations and unknown ones, whose offsets would be stale.
    pub fn copy(&mut self, old: &Code<'_>, mut edit: impl FnMut(&mut Self, Bci, Instruction<'_>)) -> &mut Self {
        let (origin, len) = (self.draft.labels.len(), old.bytes.len());
        self.draft.labels.resize(origin + len + 2, None);
        // An offset past the end gets a label that is never bound.
        let label = |offset: usize| Label(origin + offset.min(len + 1));
        for ExceptionHandler { start, end, handler, catch_type } in old.exception_table() {
            self.handlers.push(([start, end, handler].map(|bci| label(bci.into())), catch_type));
        }
        for attribute in old.attributes {
            let (table, variables) = match attribute.decode(&self.pool.view()) {
                Ok(AttributeValue::LocalVariableTable(entries)) => (AttributeKind::LocalVariableTable, entries),
                Ok(AttributeValue::LocalVariableTypeTable(entries)) => (AttributeKind::LocalVariableTypeTable, entries),
                Ok(AttributeValue::LineNumberTable(lines)) => {
                    self.lines.extend(lines.map(|entry| (label(entry.start.into()), entry.line)));
                    continue;
                }
                _ => continue,
            };
            self.variables.extend(variables.map(|variable| {
                let start = usize::from(variable.start);
                Scoped { table, scope: [label(start), label(start + usize::from(variable.length))], variable }
            }));
        }
        let outer = self.origin.replace(origin);
        for decoded in old.instructions() {
            match decoded {
                Ok((bci, instruction)) => edit(self.bind(label(bci.into())), bci, instruction),
                Err(error) => self.error = self.error.take().or(Some(error)),
            }
        }
        self.origin = outer;
        self.bind(label(len)).limits(old.max_stack, old.max_locals)
    }

    /// Lays out the code.
    pub fn finish(mut self) -> Result<CodeBuf> {
        if self.is_empty() {
            self.fail("at least one instruction");
        }
        self.error.map_or(Ok(()), Err)?;
        let bytes = self.draft.assemble()?;
        let (draft, (max_stack, max_locals)) = (&self.draft, self.limits);
        let mut exception_table = Vec::new();
        for ([start, end, handler], catch_type) in self.handlers {
            let (start, end, handler) = (draft.offset(start)?, draft.offset(end)?, draft.offset(handler)?);
            if start > end || start < end && usize::from(handler) == bytes.len() {
                return Err(Error::expected(start.into(), "a range that runs forwards, and code at its handler"));
            }
            exception_table.extend((start < end).then_some(ExceptionHandler { start, end, handler, catch_type }));
        }

        // Debugging entries that have no code are left out.
        let inside = |label| draft.offset(label).ok().filter(|&bci| usize::from(bci) < bytes.len());
        let mut attributes = Vec::new();
        let lines = self.lines.iter().filter_map(|&(start, line)| Some(LineNumber { start: inside(start)?, line }));
        if let lines @ [_, ..] = &*lines.collect::<Vec<_>>() {
            attributes.push(AttributeBuf::new(self.pool, AttributeKind::LineNumberTable.name(), lines)?);
        }
        for table in [AttributeKind::LocalVariableTable, AttributeKind::LocalVariableTypeTable] {
            let place = |&Scoped { scope: [start, end], variable, .. }: &Scoped| {
                let start = inside(start)?;
                Some(LocalVariable { start, length: draft.offset(end).ok()?.0.checked_sub(start.0)?, ..variable })
            };
            let variables: Vec<_> = self.variables.iter().filter(|it| it.table == table).filter_map(place).collect();
            if !variables.is_empty() {
                attributes.push(AttributeBuf::new(self.pool, table.name(), variables)?);
            }
        }
        Ok(CodeBuf { max_stack, max_locals, bytes, exception_table, attributes })
    }
}
