//! What each instruction does to the types (JVMS 4.10.1.9). Checking and inference share these rules, and differ in
//! how they follow control.

use classfile::{
    Bci, CpIndex, Instruction,
    bytecode::{ArrayKind, Kind},
    mutf8::to_str_lossy,
};

use crate::{
    constants::{Invoke, Member, Role},
    error::{Result, broken, ensure},
    machine::{Machine, local},
    ty::Type,
    types::Mode,
};

/// Follows control out of an instruction.
pub(crate) trait Flow {
    /// Control may go to `target` with the current frame.
    fn branch(&mut self, machine: &mut Machine<'_>, target: Bci) -> Result<()>;

    /// Control does not go on to the next instruction.
    fn stop(&mut self);

    /// A local was read or written.
    fn touch(&mut self, index: usize);

    /// The type of a local has changed.
    fn locals_changed(&mut self);

    /// A constructor has been called at `at`. It may throw after it has initialised its object.
    fn constructed(&mut self, machine: &mut Machine<'_>, at: Bci, was_this: bool) -> Result<()>;

    /// A `jsr`.
    fn call(&mut self, machine: &mut Machine<'_>, subroutine: Bci) -> Result<()>;

    /// A `ret`, at `at`, from `subroutine`.
    fn leave(&mut self, machine: &mut Machine<'_>, at: Bci, subroutine: Bci) -> Result<()>;
}

impl Machine<'_> {
    /// Checks the instruction at `at` against the frame, and applies it.
    #[inline(always)]
    pub(crate) fn step(&mut self, flow: &mut impl Flow, at: Bci, instruction: Instruction<'_>) -> Result<()> {
        use Instruction::*;
        match instruction {
            Nop => Ok(()),
            AconstNull => self.push(Type::NULL),
            Iconst(_) => self.push(Type::INT),
            Lconst(_) => self.push(Type::LONG),
            Fconst(_) => self.push(Type::FLOAT),
            Dconst(_) => self.push(Type::DOUBLE),
            Ldc(index) | Ldc2(index) => {
                let ty = self.constants.loadable(index, matches!(instruction, Ldc2(_)))?;
                self.push(ty)
            }
            Load(kind, index) => self.load(flow, kind, index.into()),
            Store(kind, index) => self.store(flow, kind, index.into()),
            Iinc(index, _) => {
                flow.touch(index.into());
                self.expect_local(index.into(), Type::INT)
            }
            ArrayLoad(element) => {
                let ty = self.pop_element(element)?;
                self.push(ty)
            }
            ArrayStore(element) => {
                self.pop(if element == ArrayKind::Reference { Type::OBJECT } else { Type::of(element.kind()) })?;
                self.pop_element(element).map(drop)
            }
            Pop => self.split_stack(1, 0).map(|(top, _)| self.frame.stack.truncate(top)),
            Pop2 => self.split_stack(2, 0).map(|(top, _)| self.frame.stack.truncate(top)),
            Dup => self.duplicate::<1>(0),
            DupX1 => self.duplicate::<1>(1),
            DupX2 => self.duplicate::<1>(2),
            Dup2 => self.duplicate::<2>(0),
            Dup2X1 => self.duplicate::<2>(1),
            Dup2X2 => self.duplicate::<2>(2),
            Swap => self.split_stack(1, 1).map(|(top, bottom)| self.frame.stack.swap(top, bottom)),
            Binary(operation, kind) => {
                self.pop(if operation.is_shift() { Type::INT } else { Type::of(kind) })?;
                self.convert(kind, kind)
            }
            Neg(kind) => self.convert(kind, kind),
            Convert(from, to) => self.convert(from, to),
            I2b | I2c | I2s => self.convert(Kind::Int, Kind::Int),
            Lcmp => self.compare(Kind::Long),
            Fcmpl | Fcmpg => self.compare(Kind::Float),
            Dcmpl | Dcmpg => self.compare(Kind::Double),
            If(_, target) => {
                self.pop(Type::INT)?;
                flow.branch(self, target)
            }
            IfIcmp(_, target) => {
                self.pop(Type::INT)?;
                self.pop(Type::INT)?;
                flow.branch(self, target)
            }
            IfAcmpEq(target) | IfAcmpNe(target) => {
                self.pop_identity()?;
                self.pop_identity()?;
                flow.branch(self, target)
            }
            IfNull(target) | IfNonNull(target) => {
                self.pop_if("a reference", Type::is_reference)?;
                flow.branch(self, target)
            }
            Goto(target) => {
                flow.stop();
                flow.branch(self, target)
            }
            Jsr(subroutine) => flow.call(self, subroutine),
            Ret(index) => {
                let found = local(&self.frame.locals, index.into());
                let subroutine =
                    found.subroutine().ok_or_else(|| self.bad_local(index.into(), "returnAddress", found))?;
                flow.touch(index.into());
                flow.leave(self, at, subroutine)
            }
            Switch(switch) => {
                self.constants.check_switch(&switch, self.code, at.into())?;
                self.pop(Type::INT)?;
                flow.stop();
                switch.targets().try_for_each(|target| flow.branch(self, target))
            }
            Return(kind) => {
                flow.stop();
                self.finish(kind)
            }
            GetStatic(index) => {
                let field = self.constants.field(index)?;
                self.push(field.signature.result)
            }
            PutStatic(index) => {
                let field = self.constants.field(index)?;
                self.pop(field.signature.result).map(drop)
            }
            GetField(index) => {
                let (field, receiver) = (self.constants.field(index)?, self.pop_slot()?);
                self.access(index, field, receiver)?;
                self.push(field.signature.result)
            }
            PutField(index) => self.put_field(index),
            InvokeVirtual(index) => self.invoke(flow, at, index, Invoke::Virtual),
            InvokeSpecial(index) => self.invoke(flow, at, index, Invoke::Special),
            InvokeStatic(index) => self.invoke(flow, at, index, Invoke::Static),
            InvokeInterface(index, count) => self.invoke(flow, at, index, Invoke::Interface(count)),
            InvokeDynamic(index) => self.invoke(flow, at, index, Invoke::Dynamic),
            // No frame that reaches a `new` can hold an earlier result of it, since the first one to do so did not.
            New(index) => self.constants.instantiable(index).and_then(|_| self.push_slot(Type::uninitialized(at))),
            NewArray(element) => self.allocate(Type::primitive_array(element), 1),
            ANewArray(index) => self.constants.array_of(index).and_then(|ty| self.allocate(ty, 1)),
            MultiANewArray(index, lengths) => {
                self.constants.multi_array(index, lengths).and_then(|ty| self.allocate(ty, lengths))
            }
            ArrayLength => {
                self.pop_if("an array", |ty| ty.is_array() || ty == Type::NULL)?;
                self.push(Type::INT)
            }
            AThrow => {
                flow.stop();
                self.pop(Type::THROWABLE).map(drop)
            }
            CheckCast(index) | InstanceOf(index) => {
                let ty = self.constants.class(index)?;
                self.pop_if("an initialized reference", Type::is_initialized)?;
                self.push_slot(if matches!(instruction, CheckCast(_)) { ty } else { Type::INT })
            }
            MonitorEnter | MonitorExit => self.pop_identity(),
        }
    }

    /// Makes those checks of [`step`](Self::step) that need no frame, for code that may be unreachable.
    pub(crate) fn check_operands(&mut self, at: Bci, instruction: Instruction<'_>) -> Result<()> {
        use Instruction::*;
        let constants = &mut self.constants;
        match instruction {
            Load(kind, index) | Store(kind, index) => self.need_locals(usize::from(index) + usize::from(kind.slots())),
            Iinc(index, _) | Ret(index) => self.need_locals(usize::from(index) + 1),
            Ldc(index) => constants.loadable(index, false).map(drop),
            Ldc2(index) => constants.loadable(index, true).map(drop),
            Switch(switch) => constants.check_switch(&switch, self.code, at.into()),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => constants.field(index).map(drop),
            InvokeVirtual(index) => constants.callee(index, Invoke::Virtual).map(drop),
            InvokeSpecial(index) => constants.callee(index, Invoke::Special).map(drop),
            InvokeStatic(index) => constants.callee(index, Invoke::Static).map(drop),
            InvokeInterface(index, count) => constants.callee(index, Invoke::Interface(count)).map(drop),
            InvokeDynamic(index) => constants.callee(index, Invoke::Dynamic).map(drop),
            New(index) => constants.instantiable(index).map(drop),
            ANewArray(index) => constants.array_of(index).map(drop),
            MultiANewArray(index, lengths) => constants.multi_array(index, lengths).map(drop),
            CheckCast(index) | InstanceOf(index) => constants.class(index).map(drop),
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn load(&mut self, flow: &mut impl Flow, kind: Kind, index: usize) -> Result<()> {
        flow.touch(index);
        if kind == Kind::Reference {
            let found = local(&self.frame.locals, index);
            return if found.is_reference() {
                self.push_slot(found)
            } else {
                Err(self.bad_local(index, "a reference", found))
            };
        }
        if kind.slots() == 2 {
            flow.touch(index + 1);
        }
        self.expect_local(index, Type::of(kind))?;
        self.push(Type::of(kind))
    }

    #[inline(always)]
    fn store(&mut self, flow: &mut impl Flow, kind: Kind, index: usize) -> Result<()> {
        let ty = match kind {
            Kind::Reference => self.pop_if("a reference", |ty| ty.is_reference() || ty.subroutine().is_some())?,
            _ => self.pop(Type::of(kind))?,
        };
        let mut changed = self.set_local(index, ty)?;
        flow.touch(index);
        if kind.slots() == 2 {
            changed |= self.set_local(index + 1, Type::UPPER)?;
            flow.touch(index + 1);
        }
        if changed {
            flow.locals_changed();
        }
        Ok(())
    }

    #[inline(always)]
    fn convert(&mut self, from: Kind, to: Kind) -> Result<()> {
        self.pop(Type::of(from))?;
        self.push(Type::of(to))
    }

    fn compare(&mut self, kind: Kind) -> Result<()> {
        self.pop(Type::of(kind))?;
        self.convert(kind, Kind::Int)
    }

    /// Pops a reference to compare or lock. Only type checking lets it be uninitialised.
    fn pop_identity(&mut self) -> Result<()> {
        match self.mode() {
            Mode::Infer => self.pop_if("an initialized reference", Type::is_initialized).map(drop),
            _ => self.pop_if("a reference", Type::is_reference).map(drop),
        }
    }

    /// Pops an index and an array, and returns the type that loading from it gives.
    fn pop_element(&mut self, element: ArrayKind) -> Result<Type> {
        self.pop(Type::INT)?;
        if element == ArrayKind::Reference {
            let array = self.pop_if("an array of references", |ty| ty == Type::NULL || ty.component().is_some())?;
            return Ok(array.component().unwrap_or(Type::NULL));
        }
        let (found, expected) = (self.pop_slot()?, Type::primitive_array(element));
        let is_boolean = element == ArrayKind::Byte && found == Type::primitive_array(ArrayKind::Boolean);
        if found == expected || found == Type::NULL || is_boolean {
            return Ok(Type::of(element.kind()));
        }
        Err(self.bad_operand(expected, found))
    }

    fn allocate(&mut self, array: Type, lengths: u8) -> Result<()> {
        (0..lengths).try_for_each(|_| self.pop(Type::INT).map(drop))?;
        self.push_slot(array)
    }

    fn finish(&mut self, kind: Option<Kind>) -> Result<()> {
        let Some(kind) = kind else {
            ensure(self.result == Type::TOP, "Method expects a return value")?;
            // Inference also comes here from a handler around the call, where `this` can be half made.
            let is_unfinished = self.is_constructor && self.frame.must_construct;
            return ensure(!is_unfinished, "Constructor must call super() or this() before return");
        };
        let found = match kind {
            Kind::Reference => self.pop_if("a reference", Type::is_reference)?,
            _ => self.pop(Type::of(kind))?,
        };
        ensure(self.result != Type::TOP, "Method does not expect a return value")?;
        let types = &mut self.constants.types;
        if types.is_assignable(found, self.result)? {
            Ok(())
        } else {
            Err(types.mismatch("Bad return type", self.result, found))
        }
    }

    /// Checks the receiver of a field instruction.
    #[inline(always)]
    fn access(&mut self, index: CpIndex, field: Member, receiver: Type) -> Result<()> {
        ensure(!field.owner.is_array() || self.mode() == Mode::Infer, "Expecting reference to class, not to an array")?;
        self.expect(receiver, field.owner)?;
        self.constants.check_protected(index, field, receiver)
    }

    fn put_field(&mut self, index: CpIndex) -> Result<()> {
        let field = self.constants.field(index)?;
        self.pop(field.signature.result)?;
        let receiver = self.pop_slot()?;
        // A constructor may set the fields that its own class declares before it calls another.
        if receiver == Type::UNINITIALIZED_THIS && field.owner == self.constants.types.this {
            let (class, reference) = (self.constants.types.class, self.constants.pool.member_ref(index)?);
            self.spend(8 * class.fields().len())?;
            if class.find_field(reference.name, reference.descriptor).is_some() {
                return Ok(());
            }
        }
        self.access(index, field, receiver)
    }

    #[inline(always)]
    fn invoke(&mut self, flow: &mut impl Flow, at: Bci, index: CpIndex, invoke: Invoke) -> Result<()> {
        let callee = self.constants.callee(index, invoke)?;
        for position in callee.signature.range().rev() {
            let (found, expected) = (self.pop_slot()?, self.constants.parameters[position]);
            if found != expected {
                self.check_argument(found, position)?;
            }
        }
        match invoke {
            Invoke::Static | Invoke::Dynamic => {}
            Invoke::Special if callee.role == Role::Constructor => return self.construct(flow, at, index, callee),
            Invoke::Special => {
                let receiver = self.pop_slot()?;
                self.expect(receiver, self.constants.types.this)?;
                // Inference knows a superclass only by its name, which may stand for another class here.
                if self.mode() == Mode::Infer {
                    self.expect(receiver, callee.owner)?;
                }
            }
            Invoke::Virtual | Invoke::Interface(_) => {
                let receiver = self.pop_slot()?;
                self.expect(receiver, callee.owner)?;
                if invoke == Invoke::Virtual {
                    self.constants.check_protected(index, callee, receiver)?;
                }
            }
        }
        if callee.signature.result == Type::TOP { Ok(()) } else { self.push(callee.signature.result) }
    }

    /// Checks an argument whose type is not that of the parameter slot at `position`.
    fn check_argument(&mut self, found: Type, position: usize) -> Result<()> {
        match self.constants.parameters[position] {
            Type::UPPER => Err(self.bad_operand(self.constants.parameters[position - 1], found)),
            expected => self.expect(found, expected),
        }
    }

    /// The rest of a call to a constructor, after its arguments.
    fn construct(&mut self, flow: &mut impl Flow, at: Bci, index: CpIndex, callee: Member) -> Result<()> {
        let is_new = |ty: Type| ty.is_reference() && !ty.is_initialized();
        let object = self.pop_if("an uninitialized object", is_new)?;
        let class = match object.allocation() {
            Some(new) => {
                let Some(&[high, low]) = self.code.get(usize::from(new) + 1..usize::from(new) + 3) else {
                    return Err(broken("Expecting new instruction"));
                };
                let class = self.constants.class(CpIndex(u16::from_be_bytes([high, low])))?;
                if class != callee.owner {
                    return Err(self.constants.types.mismatch("Call to wrong <init> method", class, callee.owner));
                }
                self.constants.check_protected(index, callee, class)?;
                class
            }
            None if callee.owner == self.constants.types.this || callee.owner == self.constants.superclass()? => {
                self.frame.must_construct = false;
                self.constants.types.this
            }
            None => {
                let types = &self.constants.types;
                let expected = format!("{} or its superclass", to_str_lossy(&types.class_name(types.this)));
                return Err(types.unexpected("Bad <init> method call", &expected, callee.owner));
            }
        };
        self.spend(self.frame.locals.len() + self.frame.stack.len())?;
        for (index, slot) in self.frame.locals.iter_mut().enumerate().filter(|(_, slot)| **slot == object) {
            *slot = class;
            flow.touch(index);
            flow.locals_changed();
        }
        self.frame.stack.iter_mut().filter(|slot| **slot == object).for_each(|slot| *slot = class);
        flow.constructed(self, at, object == Type::UNINITIALIZED_THIS)
    }
}
