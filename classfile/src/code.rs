//! The `Code` attribute (JVMS 4.7.3).

use crate::{
    Attributes, Bci, ConstantPool, CpIndex, Error, Record, Result, Table,
    attribute::{LineNumber, LocalVariable},
    bytecode::Instructions,
    reader::{Reader, be16, record},
};

record! {
    /// An entry of a method's exception table.
    #[doc = example!(r##"let entry = run.code(pool)?.unwrap().exception_table().get(0).unwrap();
assert!(entry.covers(Bci(7)) && !entry.covers(entry.end));
assert_eq!(pool.class_name(entry.catch_type.unwrap())?, b"java/lang/RuntimeException");"##)]
    ExceptionHandler {
        /// The first instruction covered.
        start: Bci = Bci,
        /// The offset just past the last instruction covered.
        end: Bci = Bci,
        /// The handler's first instruction.
        handler: Bci = Bci,
        /// The `Class` constant of what is caught, or `None` for everything.
        catch_type: Option<CpIndex> = CpIndex::optional,
    }
}

impl ExceptionHandler {
    /// Whether the instruction at `bci` is covered.
    #[inline]
    pub fn covers(&self, bci: Bci) -> bool {
        self.start <= bci && bci < self.end
    }
}

/// The body of a method.
#[doc = example!(r##"let code = pick.code(pool)?.unwrap();
assert_eq!(code.instructions().next(), Some(Ok((Bci(0), Instruction::Load(Kind::Int, 0)))));
assert!(code.exception_table().is_empty());
assert_eq!((code.line_numbers(pool).count(), code.line_at(pool, Bci(30))), (5, Some(16)));"##)]
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// The greatest depth of the operand stack, in slots.
    pub max_stack: u16,
    /// The number of local variable slots, parameters included.
    pub max_locals: u16,
    /// The bytecode: 1 to 65535 bytes.
    pub bytes: &'a [u8],
    /// The file offset of `bytes`.
    pub offset: u32,
    /// The attributes of the body.
    pub attributes: Attributes<'a>,
    handlers: &'a [u8],
}

impl<'a> Code<'a> {
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let head: [u8; 8] = reader.array("the sizes of a method body")?;
        let (offset, len) = (reader.offset(), be16(&head, 6));
        if be16(&head, 4) != 0 || len == 0 {
            return Err(Error::expected(offset - 4, "a code length from 1 to 65535"));
        }
        Ok(Self {
            max_stack: be16(&head, 0),
            max_locals: be16(&head, 2),
            offset: offset as u32,
            bytes: reader.take(len.into(), "bytecode")?,
            handlers: reader.table::<ExceptionHandler>("the exception table")?.as_bytes(),
            attributes: Attributes::read(reader)?,
        })
    }

    /// The instructions with their offsets. The iterator ends after its first error.
    #[inline]
    pub fn instructions(&self) -> Instructions<'a> {
        Instructions::located(self.bytes, self.offset)
    }

    /// The exception table, in the order in which it is searched.
    #[inline]
    pub fn exception_table(&self) -> Table<'a, ExceptionHandler> {
        Table::new(self.handlers)
    }

    /// The entries of all `LineNumberTable` attributes. A malformed attribute is skipped.
    pub fn line_numbers<'p>(&self, pool: &'p ConstantPool<'a>) -> impl Iterator<Item = LineNumber> + use<'a, 'p> {
        self.entries(pool, b"LineNumberTable")
    }

    /// The entries of all `LocalVariableTable` attributes. A malformed attribute is skipped.
    pub fn local_variables<'p>(&self, pool: &'p ConstantPool<'a>) -> impl Iterator<Item = LocalVariable> + use<'a, 'p> {
        self.entries(pool, b"LocalVariableTable")
    }

    /// The source line of the instruction at `bci`, as a stack trace gives it.
    pub fn line_at(&self, pool: &ConstantPool<'a>, bci: Bci) -> Option<u16> {
        let mut best: Option<LineNumber> = None;
        for entry in self.line_numbers(pool) {
            if entry.start == bci {
                return Some(entry.line);
            }
            if entry.start < bci && best.is_none_or(|best| entry.start >= best.start) {
                best = Some(entry);
            }
        }
        best.map(|entry| entry.line)
    }

    fn entries<'p, T: Record>(
        &self,
        pool: &'p ConstantPool<'a>,
        name: &'static [u8],
    ) -> impl Iterator<Item = T> + use<'a, 'p, T> {
        let tables = self.attributes.find_all(pool, name);
        tables.flat_map(|attribute| attribute.whole(|reader| reader.table("a table")).unwrap_or_default())
    }
}
