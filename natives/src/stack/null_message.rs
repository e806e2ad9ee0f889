//! The message of a `NullPointerException` (JEP 358): what the instruction could not do, and where the null came from.

use std::collections::BTreeMap;

use classfile::bytecode::{ArrayKind, Kind as StackKind, decode};
use classfile::mutf8::to_str_lossy;
use classfile::{Bci, Code, ConstantPool, CpIndex, FieldType, Instruction, MethodDescriptor};
use runtime::prelude::*;

/// How many fields and arrays deep an access path is spelt out.
const MAX_PATH: u32 = 5;
/// How many array indices may lie one inside another.
const MAX_NESTING: u32 = 64;

/// The instruction that pushed a slot, unless several might have.
type Source = Option<Bci>;

#[derive(Clone, Default)]
struct State {
    stack: Vec<Source>,
    /// A bit for each of the first 64 locals that has been assigned.
    written: u64,
}

/// What an instruction found when it was reached.
#[derive(Clone, Copy, Default)]
struct Operands {
    top: Source,
    second: Source,
    written: u64,
}

struct Analysis {
    method: MethodRef,
    code: Code<'static>,
    pool: &'static ConstantPool<'static>,
    operands: Vec<Operands>,
}

/// The message for a null met at `frame`, or `None` if the program made the exception itself.
pub(super) fn explain(Frame { method, bci }: Frame) -> Option<String> {
    let (code, pool) = (method.code()?, method.class().file()?.pool());
    let mut analysis = Analysis { method, code, pool, operands: vec![Operands::default(); code.bytes.len()] };
    let (action, depth) = analysis.failed_action(analysis.instruction(Bci(bci))?)?;
    let cause = analysis.state_at(Bci(bci)).and_then(|state| {
        let source = (*state.stack.iter().rev().nth(depth)?)?;
        let is_call = called(analysis.instruction(source)?).is_some();
        let subject = analysis.describe(Some(source), state.written, MAX_PATH, MAX_NESTING)?;
        Some(format!(" because {}\"{subject}\" is null", if is_call { "the return value of " } else { "" }))
    });
    Some(action + &cause.unwrap_or_default())
}

fn called(instruction: Instruction<'_>) -> Option<CpIndex> {
    use Instruction::*;
    match instruction {
        InvokeVirtual(index) | InvokeSpecial(index) | InvokeStatic(index) | InvokeInterface(index, _) => Some(index),
        _ => None,
    }
}

fn array_name(kind: ArrayKind) -> &'static str {
    ["int", "long", "float", "double", "object", "byte/boolean", "char", "short", "byte/boolean"][kind as usize]
}

fn class_name(name: &[u8]) -> String {
    match name {
        b"java/lang/Object" => "Object".to_owned(),
        b"java/lang/String" => "String".to_owned(),
        _ => to_str_lossy(name).replace('/', "."),
    }
}

impl Analysis {
    fn instruction(&self, bci: Bci) -> Option<Instruction<'static>> {
        decode(self.code.bytes, bci).ok().map(|(instruction, _)| instruction)
    }

    fn member_name(&self, index: CpIndex) -> Option<String> {
        self.pool.member_ref(index).ok().map(|member| to_str_lossy(member.name).into_owned())
    }

    fn field_slots(&self, index: CpIndex) -> Option<usize> {
        Some(FieldType::parse(self.pool.member_ref(index).ok()?.descriptor).ok()?.slots().into())
    }

    fn descriptor(&self, index: CpIndex) -> Option<MethodDescriptor<'static>> {
        let member = self.pool.member_ref(index).map(|member| member.descriptor);
        MethodDescriptor::parse(member.or_else(|_| self.pool.dynamic(index).map(|site| site.descriptor)).ok()?).ok()
    }

    fn method_name(&self, index: CpIndex) -> Option<String> {
        let parameter = |parameter: FieldType<'_>| {
            let name = parameter.to_string();
            let short =
                name.strip_prefix("java.lang.").filter(|it| it.starts_with("Object") || it.starts_with("String"));
            short.unwrap_or(&name).to_owned()
        };
        let parameters: Vec<String> = self.descriptor(index)?.parameters().map(parameter).collect();
        let class = class_name(self.pool.member_ref(index).ok()?.class);
        Some(format!("{class}.{}({})", self.member_name(index)?, parameters.join(", ")))
    }

    /// The start of the message, and how many slots lie above the null.
    fn failed_action(&self, instruction: Instruction<'_>) -> Option<(String, usize)> {
        use Instruction::*;
        Some(match instruction {
            ArrayLoad(kind) => (format!("Cannot load from {} array", array_name(kind)), 1),
            ArrayStore(kind) => {
                (format!("Cannot store to {} array", array_name(kind)), 1 + usize::from(kind.kind().slots()))
            }
            ArrayLength => ("Cannot read the array length".to_owned(), 0),
            AThrow => ("Cannot throw exception".to_owned(), 0),
            MonitorEnter => ("Cannot enter synchronized block".to_owned(), 0),
            MonitorExit => ("Cannot exit synchronized block".to_owned(), 0),
            GetField(index) => (format!("Cannot read field \"{}\"", self.member_name(index)?), 0),
            PutField(index) => {
                (format!("Cannot assign field \"{}\"", self.member_name(index)?), self.field_slots(index)?)
            }
            InvokeVirtual(index) | InvokeSpecial(index) | InvokeInterface(index, _)
                if self.member_name(index)? != "<init>" =>
            {
                (format!("Cannot invoke \"{}\"", self.method_name(index)?), self.descriptor(index)?.parameter_slots())
            }
            _ => return None,
        })
    }

    /// Follows the code in order, and again while that reaches more of it, until it reaches `goal`.
    fn state_at(&mut self, goal: Bci) -> Option<State> {
        let mut entries = BTreeMap::from([(Bci(0), State::default())]);
        for handler in self.code.exception_table() {
            entries.insert(handler.handler, State { stack: vec![None], written: 0 });
        }
        loop {
            let known = entries.len();
            let mut current: Option<State> = None;
            for (bci, instruction) in self.code.instructions().map_while(|decoded| decoded.ok()) {
                if let Some(entry) = entries.get(&bci) {
                    current = Some(current.map_or_else(|| entry.clone(), |state| state.merged(entry)));
                }
                let Some(mut state) = current.take() else { continue };
                if bci == goal {
                    return Some(state);
                }
                let mut above = state.stack.iter().rev().copied();
                let (top, second) = (above.next().flatten(), above.next().flatten());
                self.operands[usize::from(bci)] = Operands { top, second, written: state.written };
                self.step(&mut state, bci, instruction)?;
                let cases = if let Instruction::Switch(switch) = instruction { Some(switch.targets()) } else { None };
                for target in cases.into_iter().flatten().chain(instruction.branch_target()) {
                    let merged =
                        entries.get(&target).map_or_else(|| state.clone(), |entry| state.clone().merged(entry));
                    entries.insert(target, merged);
                }
                if let Instruction::Jsr(_) = instruction {
                    state.stack.pop();
                }
                current = instruction.falls_through().then_some(state);
            }
            if entries.len() == known {
                return None;
            }
        }
    }

    fn step(&self, state: &mut State, bci: Bci, instruction: Instruction<'_>) -> Option<()> {
        use Instruction::*;
        let slots = |kind: StackKind| usize::from(kind.slots());
        let (pops, pushes) = match instruction {
            Dup => return state.duplicate(1, 1),
            DupX1 => return state.duplicate(1, 2),
            DupX2 => return state.duplicate(1, 3),
            Dup2 => return state.duplicate(2, 2),
            Dup2X1 => return state.duplicate(2, 3),
            Dup2X2 => return state.duplicate(2, 4),
            Swap => return state.stack.last_chunk_mut::<2>().map(|pair| pair.reverse()),
            Store(kind, local) => {
                state.written |= (if kind.slots() == 2 { 3_u64 } else { 1 }).checked_shl(local.into()).unwrap_or(0);
                (slots(kind), 0)
            }
            Nop | Iinc(..) | Goto(_) | Ret(_) | Return(_) | CheckCast(_) => (0, 0),
            AconstNull | Iconst(_) | Fconst(_) | Ldc(_) | New(_) | Jsr(_) => (0, 1),
            Lconst(_) | Dconst(_) | Ldc2(_) => (0, 2),
            Load(kind, _) => (0, slots(kind)),
            ArrayLoad(kind) => (2, slots(kind.kind())),
            ArrayStore(kind) => (2 + slots(kind.kind()), 0),
            Pop | If(..) | IfNull(_) | IfNonNull(_) | Switch(_) | AThrow | MonitorEnter | MonitorExit => (1, 0),
            Pop2 | IfIcmp(..) | IfAcmpEq(_) | IfAcmpNe(_) => (2, 0),
            Binary(operation, kind) => (slots(kind) + if operation.is_shift() { 1 } else { slots(kind) }, slots(kind)),
            Neg(kind) => (slots(kind), slots(kind)),
            Convert(from, to) => (slots(from), slots(to)),
            I2b | I2c | I2s | NewArray(_) | ANewArray(_) | ArrayLength | InstanceOf(_) => (1, 1),
            Fcmpl | Fcmpg => (2, 1),
            Lcmp | Dcmpl | Dcmpg => (4, 1),
            MultiANewArray(_, dimensions) => (dimensions.into(), 1),
            GetStatic(index) => (0, self.field_slots(index)?),
            PutStatic(index) => (self.field_slots(index)?, 0),
            GetField(index) => (1, self.field_slots(index)?),
            PutField(index) => (1 + self.field_slots(index)?, 0),
            InvokeVirtual(index)
            | InvokeSpecial(index)
            | InvokeInterface(index, _)
            | InvokeStatic(index)
            | InvokeDynamic(index) => {
                let descriptor = self.descriptor(index)?;
                let receiver = usize::from(!matches!(instruction, InvokeStatic(_) | InvokeDynamic(_)));
                (receiver + descriptor.parameter_slots(), descriptor.return_type().map_or(0, |it| it.slots().into()))
            }
        };
        state.stack.truncate(state.stack.len().checked_sub(pops)?);
        state.stack.extend(std::iter::repeat_n(Some(bci), pushes));
        Some(())
    }

    /// The expression that `source` computes, for a user of it that saw `written`.
    fn describe(&self, source: Source, written: u64, path: u32, nesting: u32) -> Option<String> {
        use Instruction::*;
        let (bci, shorter, nesting) = (source?, path.checked_sub(1)?, nesting.checked_sub(1)?);
        let operands = self.operands[usize::from(bci)];
        let operand = |source: Source, path: u32| self.describe(source, operands.written, path, nesting);
        Some(match self.instruction(bci)? {
            AconstNull => "null".to_owned(),
            Iconst(value) => value.to_string(),
            Load(StackKind::Int | StackKind::Reference, local) => self.local_name(bci, local, written),
            ArrayLoad(ArrayKind::Int | ArrayKind::Reference) => {
                let (array, index) = (operand(operands.second, shorter), operand(operands.top, path));
                format!("{}[{}]", array.as_deref().unwrap_or("..."), index.as_deref().unwrap_or("..."))
            }
            GetStatic(index) => {
                format!("{}.{}", class_name(self.pool.member_ref(index).ok()?.class), self.member_name(index)?)
            }
            GetField(index) => {
                operand(operands.top, shorter).map_or_else(String::new, |it| it + ".") + &self.member_name(index)?
            }
            other => self.method_name(called(other)?)?,
        })
    }

    fn local_name(&self, bci: Bci, local: u16, written: u64) -> String {
        let declared = self.code.local_variables(self.pool).find(|variable| {
            variable.slot == local && bci.0.checked_sub(variable.start.0).is_some_and(|into| into <= variable.length)
        });
        if let Some(name) = declared.and_then(|variable| self.pool.utf8(variable.name).ok()) {
            return to_str_lossy(name).into_owned();
        }
        let starts = self
            .method
            .argument_kinds()
            .iter()
            .scan(0, |next, kind| Some(std::mem::replace(next, *next + 1 + u16::from(kind.is_wide()))));
        let is_unchanged = local < 64 && written >> local & 1 == 0;
        let argument = starts.into_iter().position(|start| start == local).filter(|_| is_unchanged);
        match argument.map(|index| index + usize::from(self.method.is_static())) {
            Some(0) => "this".to_owned(),
            Some(number) => format!("<parameter{number}>"),
            None => format!("<local{local}>"),
        }
    }
}

impl State {
    fn merged(mut self, other: &State) -> State {
        self.stack
            .iter_mut()
            .zip(&other.stack)
            .filter(|(ours, theirs)| **ours != **theirs)
            .for_each(|(ours, _)| *ours = None);
        self.written |= other.written;
        self
    }

    /// Copies the top `count` slots to below the top `depth`.
    fn duplicate(&mut self, count: usize, depth: usize) -> Option<()> {
        let below = self.stack.len().checked_sub(depth)?;
        self.stack.extend_from_within(self.stack.len() - count..);
        self.stack[below..].rotate_right(count);
        Some(())
    }
}
