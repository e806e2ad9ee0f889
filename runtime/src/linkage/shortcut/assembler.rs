//! Writing the small classes that shortcuts define. They are never verified, so they have no stack maps.

use classfile::build::{ClassBuf, CodeBuilder, Jump, Label, MethodBuf};
use classfile::{Bci, ClassFlags, CpIndex, FieldFlags, Instruction, MethodFlags, Opcode, Version, bytecode};

use crate::prelude::*;

/// Java 8's version, the last in which any method of a class may assign its final fields.
const VERSION: Version = Version::java(8);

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
pub(super) struct ClassWriter {
    class: ClassBuf,
    /// Whether a method did not fit the class file format.
    too_large: bool,
}

impl ClassWriter {
    pub(super) fn new(name: &[u8], interfaces: &[ClassRef]) -> ClassWriter {
        let flags = ClassFlags::SUPER | ClassFlags::FINAL | ClassFlags::SYNTHETIC;
        let mut class = ClassBuf::new(VERSION, flags, name, "java/lang/Object");
        interfaces.iter().for_each(|interface| class.add_interface(interface.name().as_bytes()));
        ClassWriter { class, too_large: false }
    }

    pub(super) fn field(&mut self, flags: FieldFlags, field: Member<'_>) {
        self.class.add_field(flags, field.name, field.descriptor);
    }

    /// Adds a method that has no body.
    pub(super) fn declare(&mut self, flags: MethodFlags, name: &[u8], descriptor: &[u8]) {
        self.class.add_method(flags, name, descriptor);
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
        let mut method = MethodBuf::new(&mut self.class.pool, flags, name, descriptor);
        let mut assembler = Assembler(CodeBuilder::new(&mut self.class.pool));
        assembler.0.limits(stack as u16, locals as u16);
        body(&mut assembler);
        let defined = assembler.0.finish().and_then(|code| method.set_code(&mut self.class.pool, &code));
        self.too_large |= defined.is_err() || locals > u8::MAX.into() || stack > u16::MAX.into();
        self.class.methods.push(method);
    }

    /// The class file, unless it is too large to be one.
    pub(super) fn finish(self) -> Option<Vec<u8>> {
        self.class.to_bytes().ok().filter(|_| !self.too_large)
    }
}

/// How many slots the parameters of a method take.
pub(super) fn parameter_slots(descriptor: &[u8]) -> usize {
    classfile::MethodDescriptor::parse(descriptor).map_or(0, |descriptor| descriptor.parameter_slots())
}

/// The body of a method, written with opcodes and the VM's kinds.
pub(super) struct Assembler<'c>(CodeBuilder<'c>);

/// A forward branch that has no target yet.
#[must_use]
pub(super) struct Branch(Label);

/// The kind that a value has on the operand stack.
fn on_stack(kind: Kind) -> Option<bytecode::Kind> {
    Some(match kind {
        Kind::Void => return None,
        Kind::Long => bytecode::Kind::Long,
        Kind::Float => bytecode::Kind::Float,
        Kind::Double => bytecode::Kind::Double,
        Kind::Reference => bytecode::Kind::Reference,
        _ => bytecode::Kind::Int,
    })
}

/// Passes `then` the instruction that has this opcode, and this operand if it takes one.
fn with_instruction<T>(opcode: Opcode, operand: CpIndex, then: impl FnOnce(Instruction<'_>) -> T) -> T {
    let [high, low] = operand.0.to_be_bytes();
    then(bytecode::decode(&[opcode as u8, high, low], Bci(0)).expect("a short instruction").0)
}

impl Assembler<'_> {
    pub(super) fn op(&mut self, opcode: Opcode) {
        self.op_with(opcode, CpIndex(0));
    }

    fn op_with(&mut self, opcode: Opcode, operand: CpIndex) {
        with_instruction(opcode, operand, |instruction| self.0.emit(instruction));
    }

    pub(super) fn int(&mut self, value: usize) {
        self.0.emit(Instruction::Iconst(value as i32));
    }

    pub(super) fn string(&mut self, text: &[u8]) {
        self.0.string(text);
    }

    /// Pushes a local, and returns the number of the next.
    pub(super) fn load(&mut self, kind: Kind, local: usize) -> usize {
        let kind = on_stack(kind).expect("a value");
        self.0.emit(Instruction::Load(kind, local as u16));
        local + usize::from(kind.slots())
    }

    /// Pops a value of one slot into a local.
    pub(super) fn store(&mut self, kind: Kind, local: usize) {
        self.0.emit(Instruction::Store(on_stack(kind).expect("a value"), local as u16)).limits(0, local as u16 + 1);
    }

    /// Replaces the length on the stack with a `byte[]`.
    pub(super) fn new_bytes(&mut self) {
        self.0.emit(Instruction::NewArray(bytecode::ArrayKind::Byte));
    }

    /// Returns the value on the stack.
    pub(super) fn finish(&mut self, kind: Kind) {
        self.0.emit(Instruction::Return(on_stack(kind)));
    }

    /// An instruction whose operand is a class.
    pub(super) fn with_class(&mut self, opcode: Opcode, name: &[u8]) {
        let index = self.0.pool().class(name);
        self.op_with(opcode, index);
    }

    pub(super) fn with_field(&mut self, opcode: Opcode, field: Member<'_>) {
        let index = self.0.pool().field(field.class, field.name, field.descriptor);
        self.op_with(opcode, index);
    }

    /// A call of a method of a class.
    pub(super) fn call(&mut self, opcode: Opcode, method: Member<'_>) {
        let index = self.0.pool().method(method.class, method.name, method.descriptor);
        self.op_with(opcode, index);
    }

    /// A call of a method of an interface.
    pub(super) fn call_interface(&mut self, opcode: Opcode, method: Member<'_>) {
        if opcode == Opcode::Invokeinterface {
            self.0.invoke_interface(method.class, method.name, method.descriptor);
        } else {
            let index = self.0.pool().interface_method(method.class, method.name, method.descriptor);
            self.op_with(opcode, index);
        }
    }

    pub(super) fn branch(&mut self, opcode: Opcode) -> Branch {
        let (jump, _) = with_instruction(opcode, CpIndex(0), Jump::of).expect("a branch");
        let label = self.0.label();
        self.0.jump(jump, label);
        Branch(label)
    }

    /// Makes a branch lead to the next instruction.
    pub(super) fn land(&mut self, Branch(label): Branch) {
        self.0.bind(label);
    }
}
