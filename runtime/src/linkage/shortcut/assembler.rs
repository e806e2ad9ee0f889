//! Writing the small classes that shortcuts define. They are never verified, so they have no stack maps.

use classfile::{ClassFlags, FieldFlags, MethodFlags, Opcode, Tag};
use foldhash::HashMap;

use crate::prelude::*;

/// Java 8's version, the last in which any method of a class may assign its final fields.
const HEADER: [u8; 8] = [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 52];

/// A field or method, as an instruction names it.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub(super) class: &'a [u8],
    pub(super) name: &'a [u8],
    pub(super) descriptor: &'a [u8],
}

/// The member with these parts.
pub(super) fn member<'a>(class: &'a str, name: &'a str, descriptor: &'a str) -> Member<'a> {
    Member { class: class.as_bytes(), name: name.as_bytes(), descriptor: descriptor.as_bytes() }
}

/// A final, synthetic subclass of `Object`.
#[derive(Default)]
pub(super) struct ClassWriter {
    pool: Vec<u8>,
    indices: HashMap<Vec<u8>, u16>,
    /// Everything from the access flags to the interfaces.
    head: Vec<u8>,
    fields: (u16, Vec<u8>),
    methods: (u16, Vec<u8>),
    /// Whether something did not fit the class file format.
    too_large: bool,
}

fn put(out: &mut Vec<u8>, values: &[u16]) {
    out.extend(values.iter().flat_map(|value| value.to_be_bytes()));
}

impl ClassWriter {
    pub(super) fn new(name: &[u8], interfaces: &[ClassRef]) -> ClassWriter {
        let mut class = ClassWriter::default();
        let flags = ClassFlags::SUPER | ClassFlags::FINAL | ClassFlags::SYNTHETIC;
        let mut head = vec![flags.bits(), class.class(name), class.class(b"java/lang/Object"), interfaces.len() as u16];
        head.extend(interfaces.iter().map(|interface| class.class(interface.name().as_bytes())));
        put(&mut class.head, &head);
        class
    }

    fn narrow(&mut self, size: usize) -> u16 {
        self.too_large |= size > i16::MAX as usize;
        size as u16
    }

    fn constant(&mut self, tag: Tag, words: &[u16], text: &[u8]) -> u16 {
        let mut entry = Vec::with_capacity(5 + text.len());
        entry.push(tag as u8);
        put(&mut entry, words);
        entry.extend(text);
        let next = self.narrow(self.indices.len() + 1);
        *self.indices.entry(entry).or_insert_with_key(|entry| {
            self.pool.extend(entry);
            next
        })
    }

    fn text(&mut self, text: &[u8]) -> u16 {
        let length = self.narrow(text.len());
        self.constant(Tag::Utf8, &[length], text)
    }

    fn class(&mut self, name: &[u8]) -> u16 {
        let name = self.text(name);
        self.constant(Tag::Class, &[name], &[])
    }

    fn reference(&mut self, tag: Tag, member: Member<'_>) -> u16 {
        let parts = [self.text(member.name), self.text(member.descriptor)];
        let parts = [self.class(member.class), self.constant(Tag::NameAndType, &parts, &[])];
        self.constant(tag, &parts, &[])
    }

    pub(super) fn field(&mut self, flags: FieldFlags, field: Member<'_>) {
        let words = [flags.bits(), self.text(field.name), self.text(field.descriptor), 0];
        self.fields.0 += 1;
        put(&mut self.fields.1, &words);
    }

    /// Adds a method that has no body.
    pub(super) fn declare(&mut self, flags: MethodFlags, name: &[u8], descriptor: &[u8]) {
        let words = [flags.bits(), self.text(name), self.text(descriptor), 0];
        self.methods.0 += 1;
        put(&mut self.methods.1, &words);
    }

    /// Adds a method whose operand stack takes at most `stack` slots.
    pub(super) fn method(
        &mut self,
        flags: MethodFlags,
        name: &[u8],
        descriptor: &[u8],
        stack: usize,
        body: impl FnOnce(&mut Assembler<'_>),
    ) {
        let locals = parameter_slots(descriptor) + usize::from(!flags.contains(MethodFlags::STATIC));
        let mut assembler = Assembler { class: self, code: Vec::new(), locals };
        body(&mut assembler);
        let Assembler { code, locals, .. } = assembler;
        self.too_large |= locals > usize::from(u8::MAX);
        let (stack, length) = (self.narrow(stack), self.narrow(code.len()));
        let head = [flags.bits(), self.text(name), self.text(descriptor), 1, self.text(b"Code")];
        self.methods.0 += 1;
        put(&mut self.methods.1, &head);
        put(&mut self.methods.1, &[0, length.wrapping_add(12), stack, locals as u16, 0, length]);
        self.methods.1.extend(code);
        put(&mut self.methods.1, &[0, 0]);
    }

    /// The class file, unless it is too large to be one.
    pub(super) fn finish(self) -> Option<Vec<u8>> {
        let counts = [self.indices.len() as u16 + 1, self.fields.0, self.methods.0, 0].map(u16::to_be_bytes);
        let [constants, fields, methods, attributes] = &counts;
        let parts: [&[u8]; 9] =
            [&HEADER, constants, &self.pool, &self.head, fields, &self.fields.1, methods, &self.methods.1, attributes];
        (!self.too_large).then(|| parts.concat())
    }
}

/// How many slots the parameters of a method take.
pub(super) fn parameter_slots(descriptor: &[u8]) -> usize {
    classfile::MethodDescriptor::parse(descriptor).map_or(0, |descriptor| descriptor.parameter_slots())
}

/// The body of a method.
pub(super) struct Assembler<'c> {
    class: &'c mut ClassWriter,
    code: Vec<u8>,
    locals: usize,
}

/// A forward branch that has no target yet.
#[must_use]
pub(super) struct Branch(usize);

impl Assembler<'_> {
    pub(super) fn op(&mut self, opcode: Opcode) {
        self.code.push(opcode as u8);
    }

    fn op_with(&mut self, opcode: Opcode, operand: u16) {
        self.op(opcode);
        put(&mut self.code, &[operand]);
    }

    /// The one for `kind` among five opcodes that start with that for `int`.
    fn typed(&mut self, first: Opcode, kind: Kind) {
        self.code.push(first as u8 + (kind.widened() as u8 - Kind::Int as u8));
    }

    pub(super) fn int(&mut self, value: usize) {
        let value = self.class.narrow(value);
        self.op_with(Opcode::Sipush, value);
    }

    pub(super) fn string(&mut self, text: &[u8]) {
        let text = self.class.text(text);
        let index = self.class.constant(Tag::String, &[text], &[]);
        self.op_with(Opcode::LdcW, index);
    }

    /// Pushes a local, and returns the number of the next.
    pub(super) fn load(&mut self, kind: Kind, local: usize) -> usize {
        self.typed(Opcode::Iload, kind);
        self.code.push(local as u8);
        local + 1 + usize::from(kind.is_wide())
    }

    /// Pops a value of one slot into a local.
    pub(super) fn store(&mut self, kind: Kind, local: usize) {
        self.typed(Opcode::Istore, kind);
        self.code.push(local as u8);
        self.locals = self.locals.max(local + 1);
    }

    /// Replaces the length on the stack with a `byte[]`.
    pub(super) fn new_bytes(&mut self) {
        const T_BYTE: u8 = 8;
        self.code.extend([Opcode::Newarray as u8, T_BYTE]);
    }

    /// Returns the value on the stack.
    pub(super) fn finish(&mut self, kind: Kind) {
        self.typed(Opcode::Ireturn, kind);
    }

    /// An instruction whose operand is a class.
    pub(super) fn with_class(&mut self, opcode: Opcode, name: &[u8]) {
        let index = self.class.class(name);
        self.op_with(opcode, index);
    }

    pub(super) fn with_field(&mut self, opcode: Opcode, field: Member<'_>) {
        let index = self.class.reference(Tag::Fieldref, field);
        self.op_with(opcode, index);
    }

    /// A call of a method of a class.
    pub(super) fn call(&mut self, opcode: Opcode, method: Member<'_>) {
        let index = self.class.reference(Tag::Methodref, method);
        self.op_with(opcode, index);
    }

    /// A call of a method of an interface.
    pub(super) fn call_interface(&mut self, opcode: Opcode, method: Member<'_>) {
        let index = self.class.reference(Tag::InterfaceMethodref, method);
        self.op_with(opcode, index);
        if opcode == Opcode::Invokeinterface {
            self.code.extend([(parameter_slots(method.descriptor) + 1) as u8, 0]);
        }
    }

    pub(super) fn branch(&mut self, opcode: Opcode) -> Branch {
        self.op_with(opcode, 0);
        Branch(self.code.len() - 3)
    }

    /// Makes a branch lead to the next instruction.
    pub(super) fn land(&mut self, Branch(from): Branch) {
        let distance = (self.code.len() - from) as u16;
        self.code[from + 1..from + 3].copy_from_slice(&distance.to_be_bytes());
    }
}
