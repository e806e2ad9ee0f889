//! Links an instruction when it first runs: resolves its constant, writes its links, and picks its final opcode.

use std::sync::atomic::Ordering::{Relaxed, Release};

use classfile::Instruction as Bytecode;
use heap::Root;
use loader::{Class, ClassRef, Kind, MethodRef};
use parking_lot::Mutex;
use runtime::{Call, Constant, Dispatch, Intrinsic, Mutator, Result, vm};

use super::promotion::invoke_kind;
use super::{Step, class_of_operand, shortcuts};
use crate::code::{self, Code};
use crate::isa::{self, Instruction, Op, Opcode};
use crate::profile::Types;
use crate::run::Run;
use crate::weak;

/// Held while an instruction is rewritten, and never across a safepoint.
static REWRITING: Mutex<()> = Mutex::new(());

/// The operand of a call that is its receiver.
const RECEIVER: usize = 2;

/// How many calls make a profile.
const PROFILED_CALLS: u32 = 32;

/// What an instruction becomes.
struct Linked {
    op: Op,
    /// The variant, if it is not the one that the instruction has.
    variant: Option<usize>,
    links: [u32; 3],
    /// A class that must be initialised. While that is under way, other threads must still come here, and wait.
    needs: Option<ClassRef>,
    /// The class of receiver that the links are right for.
    caches: Option<ClassRef>,
    /// Whether this is for good, or only for this once.
    is_final: bool,
}

impl Linked {
    fn new(op: Op, links: [u32; 3]) -> Linked {
        Linked { op, variant: None, links, needs: None, caches: None, is_final: true }
    }
}

fn address(root: &'static Root) -> u32 {
    root.as_ptr() as usize as u32
}

/// The instruction being linked.
struct Site<'a> {
    run: &'a Run<'a>,
    method: MethodRef,
    bci: u16,
    bytecode: Bytecode<'static>,
    instruction: Instruction<'static>,
}

impl<'a> Site<'a> {
    fn new(run: &'a Run<'a>) -> Site<'a> {
        let (method, bci, bytecode) = run.top().code().origin(run.pc.get());
        Site { run, method, bci: bci.0, bytecode, instruction: run.instruction() }
    }

    fn index(&self) -> u16 {
        self.bytecode.constant().map_or(0, |index| index.0)
    }

    fn resolve(&self, m: &mut Mutator) -> Result<Linked> {
        use Bytecode::*;
        let (op, class) = (self.instruction.op(), self.method.class());
        Ok(match self.bytecode {
            GetField(_) => self.field(m, false, false)?,
            PutField(_) => self.field(m, false, true)?,
            GetStatic(_) => self.field(m, true, false)?,
            PutStatic(_) => self.field(m, true, true)?,
            Ldc(index) | Ldc2(index) => match m.resolve_constant(class, index.0)? {
                Constant::Object(root) => Linked::new(Op::Constant, [address(root), 0, 0]),
                Constant::Primitive(_, value) => Linked::new(Op::Constant64, [self.keep(value), 0, 0]),
            },
            New(index) => {
                let class = m.resolve_class(class, index.0)?;
                let links = [class.address(), class.shape().instance_size(), 0];
                if class.is_abstract() || class.is_interface() || class == vm().known.class {
                    return Ok(Linked::new(Op::NewSlowly, links));
                }
                m.initialize(class)?;
                let op = if class.has_finalizer() { Op::NewSlowly } else { Op::New };
                Linked { needs: Some(class), ..Linked::new(op, links) }
            }
            NewArray(element) => {
                let kind = Kind::from_letter(element.letter()).expect("the letter of a primitive type");
                Linked::new(op, [vm().known.primitive_array(kind).address(), 0, 0])
            }
            ANewArray(index) => {
                let component = m.resolve_class(class, index.0)?;
                Linked::new(op, [m.array_class(component)?.address(), 0, 0])
            }
            MultiANewArray(index, _) => Linked::new(op, [m.resolve_class(class, index.0)?.address(), 0, 0]),
            CheckCast(index) | InstanceOf(index) => {
                let class = m.resolve_class(class, index.0)?;
                let secondary = if op == Op::CheckCast { Op::CheckCastSecondary } else { Op::InstanceOfSecondary };
                match class.display_depth() {
                    Some(depth) => Linked::new(op, [class.address(), (Class::DISPLAY_OFFSET + 4 * depth) as u32, 0]),
                    None => Linked::new(secondary, [class.address(), 0, 0]),
                }
            }
            _ => self.call(m)?,
        })
    }

    fn field(&self, m: &mut Mutator, is_static: bool, is_write: bool) -> Result<Linked> {
        let field = m.resolve_field(self.method, self.index(), is_static, is_write)?;
        let mut op = self.instruction.op();
        if is_write && field.is_volatile() {
            // The rows for volatile fields repeat the plain ones, in the same order.
            op = Op::ALL[op as usize + Op::PutFieldBoolSync as usize - Op::PutFieldBool as usize];
        }
        if is_static {
            m.initialize(field.class())?;
        }
        let links = [field.offset(), address(field.class().mirror()), 0];
        Ok(Linked { needs: is_static.then(|| field.class()), ..Linked::new(op, links) })
    }

    fn resolve_call(&self, m: &mut Mutator) -> Result<Call> {
        match invoke_kind(self.bytecode) {
            Some(kind) => m.resolve_call(self.method, self.index(), kind),
            None => m.resolve_dynamic_call(self.method, self.bci, self.index()),
        }
    }

    /// Keeps a value for as long as the code lives, and gives its address.
    fn keep<T>(&self, value: T) -> u32 {
        code::put(self.run.top().code().method().class().holder(), value)
    }

    /// Links to the code of `callee`.
    fn to(&self, m: &mut Mutator, op: Op, callee: MethodRef, [second, third]: [u32; 2]) -> Result<Linked> {
        Ok(Linked::new(op, [Code::of(m, callee, self.run.engine.style)?.address(), second, third]))
    }

    /// Links to the leaf of `callee`, unless the compiler would inline the method and has no profile of it yet.
    fn to_leaf(&self, m: &mut Mutator, op: Op, plain: Op, callee: MethodRef) -> Result<Linked> {
        let code = Code::of(m, callee, self.run.engine.style)?;
        let is_early =
            code.is_profiling() && Intrinsic::leaf_of(callee).is_none() && code.invocations() < PROFILED_CALLS;
        let op = if is_early { plain } else { shortcuts::instruction_for(callee).unwrap_or(op) };
        let links = [code.address(), vm().known.string_value, vm().known.string_coder];
        Ok(Linked { is_final: !is_early, ..Linked::new(op, links) })
    }

    fn call(&self, m: &mut Mutator) -> Result<Linked> {
        let call = self.resolve_call(m)?;
        let (op, callee) = (self.instruction.op(), call.method);
        let has_leaf = Intrinsic::shortcut_of(callee).is_some() && !crate::trace::is_wanted(callee);
        if callee.is_static() {
            m.initialize(callee.class())?;
            let linked = match op {
                Op::CallStatic if has_leaf => self.to_leaf(m, Op::CallStaticLeaf, op, callee)?,
                Op::CallStatic if shortcuts::is_empty(callee) => Linked::new(Op::CallStaticEmpty, [1, 0, 0]),
                Op::CallStatic => self.to(m, op, callee, [0; 2])?,
                _ => {
                    let links = [call.appendix.map_or(0, address), u32::from(op != Op::CallAdapter)];
                    self.to(m, Op::CallAdapter, callee, links)?
                }
            };
            return Ok(Linked { needs: Some(callee.class()), ..linked });
        }
        if op == Op::CallSpecial {
            return match call.checks_receiver() {
                true => self.to(m, Op::CallInterfaceSpecial, callee, [0; 2]),
                false if shortcuts::is_empty(callee) => Ok(Linked::new(Op::CallEmpty, [1, 0, 0])),
                false => self.to(m, op, callee, [0; 2]),
            };
        }
        if call.dispatch == Dispatch::Direct && !call.checks_receiver() {
            return match shortcuts::getter(callee) {
                _ if has_leaf => self.to_leaf(m, Op::CallFinalLeaf, Op::CallFinal, callee),
                Some((offset, variant)) => {
                    Ok(Linked { variant: Some(variant), ..Linked::new(Op::FinalGetter, [offset, 0, 0]) })
                }
                None => self.to(m, Op::CallFinal, callee, [0; 2]),
            };
        }
        let receiver = class_of_operand(m, self.run, RECEIVER)?;
        let callee = m.select(receiver, &call)?;
        let (op, getter, selector) = match call.dispatch {
            Dispatch::Virtual(index) if !call.checks_receiver() => {
                (Op::CallVirtual, Op::VirtualGetter, (Class::VTABLE_OFFSET + 4 * usize::from(index)) as u32)
            }
            _ => (Op::CallInterface, Op::InterfaceGetter, self.keep(call)),
        };
        let linked = match shortcuts::getter(callee) {
            Some((offset, variant)) => {
                Linked { variant: Some(variant), ..Linked::new(getter, [offset, receiver.address(), selector]) }
            }
            None => self.to(m, op, callee, [receiver.address(), selector])?,
        };
        Ok(Linked { caches: Some(receiver), ..linked })
    }

    /// Whether no other thread can run the instruction too early, now that it is known to need `class`.
    fn may_skip_check_of(&self, class: ClassRef) -> bool {
        class.is_initialized() || self.method.name_bytes() == b"<clinit>"
    }
}

/// The handler of every unlinked opcode.
pub(crate) fn link(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let site = Site::new(run);
    let (instruction, code) = (site.instruction, run.top().code());
    if !instruction.opcode.is_unlinked() {
        return Ok(Step::Again);
    }
    // JVMS 6.5: a type test of null resolves nothing.
    if matches!(instruction.op(), Op::CheckCast | Op::InstanceOf) && run.top().get(instruction.register(1)) as u32 == 0
    {
        if code.is_profiling() {
            Types::attach(code, instruction.counter(0)).null_seen.store(1, Relaxed);
        }
        let class = runtime::peek::class(site.method.class(), site.index());
        if class.is_none() {
            return Ok(Step::Produce(0));
        }
    }
    let linked = m.scope(|m| site.resolve(m))?;
    let opcode =
        instruction.opcode.linked_as(isa::Step::new(linked.op, linked.variant.unwrap_or(instruction.opcode.variant())));

    let _guard = REWRITING.lock();
    let first = &code.words()[instruction.offset];
    let unlinked = first.load(Relaxed);
    if !Opcode(unlinked as u16).is_unlinked() {
        return Ok(Step::Again);
    }
    let links = linked.links.into_iter().take(instruction.format().words.len());
    links.enumerate().for_each(|(index, link)| instruction.cell(index).store(link, Relaxed));
    if !linked.is_final || linked.needs.is_some_and(|class| !site.may_skip_check_of(class)) {
        return Ok(Step::As(opcode));
    }
    first.store(unlinked & !0xffff | u32::from(opcode.0), Release);
    if let Some(class) = linked.caches {
        weak::watch(code, class, first, unlinked);
    }
    Ok(Step::Again)
}

/// Prepares a call for a receiver that its instruction cannot handle yet, or throws what selection does.
pub(crate) fn select(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let (site, code) = (Site::new(run), run.top().code());
    let call = m.scope(|m| site.resolve_call(m))?;
    let receiver = class_of_operand(m, run, RECEIVER)?;
    let callee = m.select(receiver, &call)?;
    Code::of(m, callee, run.engine.style)?;
    if code.is_profiling() && site.instruction.format().counters == 2 {
        Types::attach(code, site.instruction.counter(1)).add(code, receiver);
    }
    Ok(Step::Again)
}
