//! What sort of value each local and each word of the operand stack holds, and how an instruction changes that.

use classfile::bytecode::Kind;
use classfile::{Bci, Constant, ConstantPool, CpIndex, FieldType, Instruction};

use super::callee_descriptor;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Held {
    /// No value, a value that depends on the path, or the second word of one.
    Nothing,
    Value(Kind),
    /// What a `jsr` to this subroutine pushes.
    Address(Bci),
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct State {
    pub locals: Vec<Held>,
    pub stack: Vec<Held>,
}

pub(crate) fn words(kind: Kind) -> impl Iterator<Item = Held> {
    [Held::Value(kind), Held::Nothing].into_iter().take(kind.slots().into())
}

/// The kind of a field, or of a loadable constant.
fn kind_of(pool: &ConstantPool<'_>, index: CpIndex) -> Option<Kind> {
    let descriptor = match pool.get(index).ok()? {
        Constant::Integer(_) => b"I",
        Constant::Long(_) => b"J",
        Constant::Float(_) => b"F",
        Constant::Double(_) => b"D",
        Constant::Dynamic { .. } => pool.dynamic(index).ok()?.descriptor,
        Constant::Fieldref { .. } => pool.member_ref(index).ok()?.descriptor,
        _ => b"L",
    };
    Some(FieldType::primitive(*descriptor.first()?).map_or(Kind::Reference, |it| it.kind()))
}

impl State {
    /// Copies the top `words` words to beneath the `under` words below them.
    fn duplicate(&mut self, words: usize, under: usize) -> Option<()> {
        let place = self.stack.len().checked_sub(words + under)?;
        let top = self.stack[place + under..].to_vec();
        self.stack.splice(place..place, top);
        Some(())
    }

    fn store(&mut self, kind: Kind, local: usize) -> Option<()> {
        let value = self.stack.split_off(self.stack.len().checked_sub(kind.slots().into())?);
        self.locals.get_mut(local..local + value.len())?.copy_from_slice(&value);
        if let Some(before @ Held::Value(Kind::Long | Kind::Double)) = self.locals[..local].last_mut() {
            *before = Held::Nothing;
        }
        Some(())
    }

    pub fn apply(&mut self, pool: &ConstantPool<'_>, instruction: Instruction<'_>) -> Option<()> {
        use {Instruction::*, Kind::*};
        let (popped, pushed) = match instruction {
            Store(kind, local) => return self.store(kind, local.into()),
            Dup => return self.duplicate(1, 0),
            DupX1 => return self.duplicate(1, 1),
            DupX2 => return self.duplicate(1, 2),
            Dup2 => return self.duplicate(2, 0),
            Dup2X1 => return self.duplicate(2, 1),
            Dup2X2 => return self.duplicate(2, 2),
            Swap => self.duplicate(1, 1).map(|()| (1, None))?,
            Nop | Iinc(..) | Goto(_) | Jsr(_) | Ret(_) | Return(_) | AThrow | CheckCast(_) | Neg(_) => (0, None),
            I2b | I2c | I2s => (0, None),
            AconstNull | New(_) => (0, Some(Reference)),
            Iconst(_) => (0, Some(Int)),
            Lconst(_) => (0, Some(Long)),
            Fconst(_) => (0, Some(Float)),
            Dconst(_) => (0, Some(Double)),
            Ldc(index) | Ldc2(index) | GetStatic(index) => (0, Some(kind_of(pool, index)?)),
            Load(kind, _) => (0, Some(kind)),
            ArrayLoad(element) => (2, Some(element.kind())),
            ArrayStore(element) => (2 + element.kind().slots(), None),
            Pop | If(..) | IfNull(_) | IfNonNull(_) | Switch(_) | MonitorEnter | MonitorExit => (1, None),
            Pop2 | IfIcmp(..) | IfAcmpEq(_) | IfAcmpNe(_) => (2, None),
            Binary(op, kind) => (if op.is_shift() { 1 } else { kind.slots() }, None),
            Convert(from, to) => (from.slots(), Some(to)),
            Fcmpl | Fcmpg => (2, Some(Int)),
            Lcmp | Dcmpl | Dcmpg => (4, Some(Int)),
            GetField(index) => (1, Some(kind_of(pool, index)?)),
            PutStatic(index) => (kind_of(pool, index)?.slots(), None),
            PutField(index) => (1 + kind_of(pool, index)?.slots(), None),
            NewArray(_) | ANewArray(_) => (1, Some(Reference)),
            MultiANewArray(_, dimensions) => (dimensions.into(), Some(Reference)),
            ArrayLength | InstanceOf(_) => (1, Some(Int)),
            InvokeVirtual(_) | InvokeSpecial(_) | InvokeStatic(_) | InvokeInterface(..) | InvokeDynamic(_) => {
                let (descriptor, has_receiver) = callee_descriptor(pool, instruction).ok()?;
                let arguments: u16 = descriptor.parameters().map(|it| it.kind().slots()).sum();
                (arguments + u16::from(has_receiver), descriptor.return_type().map(|it| it.kind()))
            }
        };
        self.stack.truncate(self.stack.len().checked_sub(popped.into())?);
        self.stack.extend(pushed.into_iter().flat_map(words));
        Some(())
    }
}
