//! Translates what touches the heap or the constant pool: fields, arrays, constants, locks and calls.

use classfile::bytecode::{ArrayKind, Instructions, Kind};
use classfile::{Constant, ConstantPool, CpIndex, FieldType, Instruction, MethodDescriptor};
use smallvec::SmallVec;

use super::arithmetic::narrowing;
use super::inline::Invocation;
use super::stack::{Entry, Operand};
use super::{Result, TranslateError, Translator};
use crate::frame::HEADER_SLOTS;
use crate::isa::{Op, Opcode, Reg};

/// The descriptor of the member or call site at `index`.
fn descriptor<'a>(pool: &ConstantPool<'a>, index: CpIndex) -> Result<&'a [u8]> {
    use Constant::*;
    let (Fieldref { name_and_type, .. }
    | Methodref { name_and_type, .. }
    | InterfaceMethodref { name_and_type, .. }
    | InvokeDynamic { name_and_type, .. }) = pool.get(index)?
    else {
        return Err(pool.mismatch(index, "a member or a call site").into());
    };
    let NameAndType { descriptor, .. } = pool.get(name_and_type)? else {
        return Err(pool.mismatch(name_and_type, "NameAndType").into());
    };
    Ok(pool.utf8(descriptor)?)
}

/// The descriptor that an invoke instruction names, and whether it passes a receiver.
pub(crate) fn callee_descriptor<'a>(
    pool: &ConstantPool<'a>,
    invoke: Instruction<'_>,
) -> Result<(MethodDescriptor<'a>, bool)> {
    let index = invoke.constant().ok_or(TranslateError::Invalid("not a call"))?;
    let has_receiver = !matches!(invoke, Instruction::InvokeStatic(_) | Instruction::InvokeDynamic(_));
    Ok((MethodDescriptor::parse(descriptor(pool, index)?)?, has_receiver))
}

impl<'a> Translator<'a> {
    /// `width` is a kind that takes as many words as the constant.
    pub(super) fn load_constant(&mut self, index: CpIndex, width: Kind) -> Result<()> {
        match self.source.pool.get(index)? {
            Constant::Integer(value) => self.push_constant(width, value.into()),
            Constant::Float(value) => self.push_constant(width, (value.to_bits() as i32).into()),
            Constant::Long(value) => self.push_constant(width, value),
            Constant::Double(value) => self.push_constant(width, value.to_bits() as i64),
            _ => self.produce(Op::Constant, width, &[], &[]),
        }
        Ok(())
    }

    pub(super) fn field_type(&self, index: CpIndex) -> Result<FieldType<'a>> {
        let letter = descriptor(self.source.pool, index)?.first();
        // Only the kind matters, so every reference is an object of no particular class.
        Ok(letter.and_then(|&letter| FieldType::primitive(letter)).unwrap_or(FieldType::Object(b"")))
    }

    pub(super) fn get_field(&mut self, index: CpIndex, is_static: bool) -> Result<()> {
        use {FieldType::*, Op::*};
        let field = self.field_type(index)?;
        let (of_object, of_class) = match field {
            Boolean | Byte => (GetFieldI8, GetStaticI8),
            Char => (GetFieldU16, GetStaticU16),
            Short => (GetFieldI16, GetStaticI16),
            Long => (GetField64, GetStatic64),
            Float => (GetFieldF32, GetStatic32),
            Double => (GetFieldF64, GetStatic64),
            _ => (GetField32, GetStatic32),
        };
        if !is_static {
            self.unary(of_object, Kind::Reference, field.kind());
        } else if let Some(value) = self.knowledge.and_then(|knowledge| knowledge.constant(self.method, index)) {
            self.push_constant(field.kind(), value);
            return Ok(());
        } else {
            self.produce(of_class, field.kind(), &[], &[]);
        }
        narrowing(field).into_iter().for_each(|conversion| self.out.assume_narrowed(conversion));
        Ok(())
    }

    pub(super) fn put_field(&mut self, index: CpIndex, is_static: bool) -> Result<()> {
        use {FieldType::*, Op::*};
        let field = self.field_type(index)?;
        let (of_object, of_class) = match field {
            Boolean => (PutFieldBool, PutStaticBool),
            Byte => (PutField8, PutStatic8),
            Char | Short => (PutField16, PutStatic16),
            Int | Float => (PutField32, PutStatic32),
            Long | Double => (PutField64, PutStatic64),
            _ => (PutFieldObject, PutStaticObject),
        };
        let value = self.pop_register(field.kind());
        if is_static {
            self.out.emit(of_class, &[value], &[]);
        } else {
            let object = self.pop_register(Kind::Reference);
            self.out.emit(of_object, &[object, value], &[]);
        }
        Ok(())
    }

    pub(super) fn load_element(&mut self, element: ArrayKind) {
        use Op::*;
        let op = [Load32, Load64, LoadF32, LoadF64, Load32, LoadI8, LoadU16, LoadI16, LoadI8][element as usize];
        let index = self.pop_register(Kind::Int);
        let array = self.pop_register(Kind::Reference);
        self.produce(op, element.kind(), &[array, index], &[]);
    }

    pub(super) fn store_element(&mut self, element: ArrayKind) {
        use Op::*;
        let op = [Store32, Store64, StoreF32, StoreF64, StoreObject, Store8, Store16, Store16, Store8];
        let value = self.pop_register(element.kind());
        let index = self.pop_register(Kind::Int);
        let array = self.pop_register(Kind::Reference);
        self.out.emit(op[element as usize], &[array, index, value], &[]);
    }

    pub(super) fn new_array(&mut self, element: ArrayKind) {
        let log2_size = [2, 3, 2, 3, 2, 0, 1, 1, 0][element as usize];
        let length = self.pop_register(Kind::Int);
        self.produce(Op::NewArray, Kind::Reference, &[length, log2_size], &[]);
    }

    pub(super) fn new_arrays(&mut self, dimensions: u8) {
        let base = self.below(dimensions.into());
        (base..self.stack.len()).for_each(|depth| self.settle(depth));
        self.stack.truncate(base);
        self.produce(Op::NewArrays, Kind::Reference, &[self.top().0, dimensions.into()], &[]);
    }

    pub(super) fn monitor(&mut self, op: Op) {
        let object = self.pop_register(Kind::Reference);
        self.out.emit(op, &[object], &[]);
    }

    /// Whether this is the constructor of `Object`, which does nothing: `new` registers finalisable objects.
    pub(super) fn is_object_constructor(&self, index: CpIndex) -> bool {
        let member = self.source.pool.member_ref(index);
        member.is_ok_and(|it| it.class == b"java/lang/Object" && it.name == b"<init>" && it.descriptor == b"()V")
    }

    pub(super) fn invoke(&mut self, op: Op, invoke: Instruction<'_>, cursor: &mut Instructions<'a>) -> Result<()> {
        let (descriptor, has_receiver) = callee_descriptor(self.source.pool, invoke)?;
        let mut call = Invocation { op, arguments: SmallVec::new(), descriptor, top: self.top() };
        let mut words = 0;
        let mut add = |kind: Kind| {
            call.arguments.push((kind, Operand { entry: Entry::Padding, home: Reg(words) }));
            words += kind.slots();
        };
        has_receiver.then(|| add(Kind::Reference));
        descriptor.parameters().for_each(|parameter| add(parameter.kind()));
        let base = self.below(words.into());
        for (_, argument) in &mut call.arguments {
            let depth = base + argument.home.index();
            *argument = Operand { entry: self.stack[depth], home: self.home(depth) };
        }
        self.stack.truncate(base);

        if let Some(callee) = self.knowledge.and_then(|knowledge| knowledge.callee(self.method, self.out.bci, invoke))
            && self.inline(&call, callee, cursor)?
        {
            return Ok(());
        }
        self.emit_call(&call);
        if let Some(returns) = descriptor.return_type() {
            self.push(returns.kind(), Entry::Stack(self.top()));
            narrowing(returns).into_iter().for_each(|conversion| self.out.assume_narrowed(conversion));
        }
        Ok(())
    }

    /// Emits a call whose result goes above the operand stack.
    pub(super) fn emit_call(&mut self, call: &Invocation<'_>) {
        let mut arguments = SmallVec::<[u16; 16]>::new();
        call.arguments.iter().for_each(|&(_, argument)| arguments.push(self.register(argument)));
        let result = self.top();
        let count = arguments.len() as u16;
        let (variant, [first, second, third]) = match arguments[..] {
            [] => (0, [0, count, 0]),
            [a] => (0, [a, count, 0]),
            [a, b] => (1, [a, b, 0]),
            [a, b, c] => (2, [a, b, c]),
            [a, ..] => (Opcode::ARGUMENT_LIST, [a, count, 0]),
        };
        let distance = self.registers.count + HEADER_SLOTS as u16;
        self.out.emit_variant(call.op, variant, &[result.0, distance, first, second, third], &[]);
        if variant == Opcode::ARGUMENT_LIST {
            // The list is copied four at a time.
            arguments.resize(arguments.len().next_multiple_of(4), first);
            arguments.chunks(2).for_each(|pair| self.out.append(u32::from(pair[0]) | u32::from(pair[1]) << 16));
        }
    }
}
