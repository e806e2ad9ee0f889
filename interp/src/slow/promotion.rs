//! In a VM with no compiler, translates a method again once it is warm, with its short callees inlined.

use std::sync::atomic::Ordering::Relaxed;

use classfile::{Bci, CpIndex, Instruction as Bytecode};
use heap::Owner;
use loader::{Class, ClassRef, Kind, Method, MethodRef};
use runtime::{Call, Dispatch, Intrinsic, Invoke, Mutator, Result, peek, vm};

use super::{Step, shortcuts};
use crate::code::{self, Code};
use crate::frame::Frame;
use crate::isa::{Control, Instruction, Op};
use crate::run::Run;
use crate::translate::{Callee, Knowledge, WARM_COUNT};

/// The longest method that is inlined, in bytes of bytecode.
const MAX_LENGTH: usize = 72;
/// The most translations of one method. Each after the second is for a loop that had not run before.
const MAX_GENERATIONS: usize = 5;

/// What is known before a method first runs.
pub(crate) struct Cold;

impl Knowledge for Cold {
    fn counts(&self, _: Option<Bci>) -> bool {
        true
    }

    fn callee(&self, _: u32, _: Bci, _: Bytecode<'_>) -> Option<Callee> {
        None
    }

    fn constant(&self, _: u32, _: CpIndex) -> Option<i64> {
        None
    }
}

/// What is known once `code` is warm.
struct Warm<'a> {
    m: &'a Mutator,
    code: &'static Code,
}

fn method_at(address: u32) -> MethodRef {
    // SAFETY: the translator names only the method that is running, and callees that outlive it.
    unsafe { Method::from_address(address) }
}

impl Warm<'_> {
    /// The one class of receiver that a call has had, if that outlives the code being made.
    fn only_receiver(&self, from: MethodRef, bci: Bci) -> Option<ClassRef> {
        let is_cached = |call: &Instruction<'_>| {
            matches!(call.op(), Op::CallVirtual | Op::CallInterface) && !call.opcode.is_unlinked()
        };
        let cached = |code: &'static Code| code.instructions_at(bci).find(is_cached).map(|call| (code, call));
        let (code, call) = Code::existing(from)?.generations().filter_map(cached).last()?;
        // SAFETY: a linked call's class is loaded.
        let class = unsafe { Class::from_address(call.word(1)) };
        let outlives = class.holder().owner() == Owner::NONE || class.holder() == self.code.method().class().holder();
        (outlives && !code.may_have_missed(code.pc(call.offset))).then_some(class)
    }

    /// The method that a call is likely to run, and the guard that makes sure.
    fn target(&self, from: MethodRef, bci: Bci, call: Call) -> Option<(MethodRef, Option<(Op, u32)>)> {
        match call.dispatch {
            Dispatch::Direct => (!call.checks_receiver()).then_some((call.method, None)),
            Dispatch::Virtual(_) if !call.checks_receiver() && !call.method.is_overridden() => {
                Some((call.method, Some((Op::IfNotOverridden, call.method.address()))))
            }
            _ => {
                let class = self.only_receiver(from, bci)?;
                Some((vm().area.select(class, call.method).ok()?, Some((Op::IfClass, class.address()))))
            }
        }
    }
}

impl Knowledge for Warm<'_> {
    fn counts(&self, header: Option<Bci>) -> bool {
        let counter = header.and_then(|header| self.code.find_entry(header)).map(|pc| self.code.instruction(pc));
        let has_not_run = counter.is_some_and(|it| it.op() == Op::WarmLoop && it.word(0) == WARM_COUNT);
        has_not_run && self.code.generations().count() + 1 < MAX_GENERATIONS
    }

    fn callee(&self, from: u32, bci: Bci, invoke: Bytecode<'_>) -> Option<Callee> {
        let (from, index) = (method_at(from), invoke.constant()?.0);
        let kind = invoke_kind(invoke)?;
        // A call that has never been resolved has never run.
        from.class().pool().get(index)?;
        let call = peek::call(from, index, kind).filter(|call| call.appendix.is_none())?;
        let (method, guard) = self.target(from, bci, call)?;
        let body =
            method.code().filter(|body| body.bytes.len() <= MAX_LENGTH && body.exception_table().count() == 0)?;
        // An `invokespecial` in an interface checks its receiver against the class of the frame's method.
        let is_special = |(_, it)| matches!(it, Bytecode::InvokeSpecial(_));
        let is_refused = method.is_synchronized()
            || [from, self.code.method()].contains(&method)
            || method.is_static() != (kind == Invoke::Static)
            || method.is_static() && !method.class().is_initialized()
            || method.class().is_interface() && body.instructions().flatten().any(is_special)
            || Intrinsic::of(method).is_some()
            || guard.is_some() && shortcuts::getter(method).is_some()
            || method.has_reserved_stack_access()
            || crate::trace::is_wanted(method);
        let (source, needs_null_check) = (code::source(method, body), !method.is_constructor());
        (!is_refused).then(|| Callee { method: method.address(), source, guard, needs_null_check })
    }

    fn constant(&self, from: u32, index: CpIndex) -> Option<i64> {
        let field = peek::field(method_at(from), index.0, true, false)?;
        // Before version 53, any method of a class may write its final fields.
        let is_fixed = field.is_final() && field.class().file()?.version().major >= 53;
        let class = Some(field.class()).filter(|class| is_fixed && class.is_initialized())?;
        let (statics, offset) = (self.m.read_root(class.mirror())?, field.offset());
        Some(match field.kind() {
            Kind::Boolean | Kind::Byte => statics.get::<i8>(offset).into(),
            Kind::Char => statics.get::<u16>(offset).into(),
            Kind::Short => statics.get::<i16>(offset).into(),
            Kind::Int | Kind::Float => statics.get::<i32>(offset).into(),
            Kind::Long | Kind::Double => statics.get(offset),
            Kind::Reference | Kind::Void => return None,
        })
    }
}

pub(super) fn invoke_kind(invoke: Bytecode<'_>) -> Option<Invoke> {
    match invoke {
        Bytecode::InvokeVirtual(_) => Some(Invoke::Virtual),
        Bytecode::InvokeSpecial(_) => Some(Invoke::Special),
        Bytecode::InvokeStatic(_) => Some(Invoke::Static),
        Bytecode::InvokeInterface(..) => Some(Invoke::Interface),
        _ => None,
    }
}

/// A countdown has run out: moves the frame to the method's newest code, which is made now if this is still that.
pub(crate) fn promote(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let (frame, counter) = (run.top(), run.instruction());
    let old = frame.code();
    let new = old.replace(&Warm { m, code: old }).filter(|new| frame.fits(new, m.java_limit));
    let start = new.and_then(|new| match counter.op() {
        Op::WarmLoop => new.find_entry(old.bci(run.pc.get())),
        _ => Some(new.pc(0)),
    });
    let Some((new, start)) = new.zip(start) else {
        counter.cell(0).store(WARM_COUNT << 16, Relaxed);
        return Ok(Step::Next);
    };
    counter.cell(0).store(0, Relaxed);
    relink_caller(frame, new);
    frame.set_code(new);
    Ok(Step::Go(start))
}

/// Makes the call that opened `frame` go to `new` from now on. Either code is right, so this needs no lock.
fn relink_caller(frame: Frame, new: &Code) {
    let Some((caller, pc)) = frame.caller() else { return };
    let call = caller.code().call_around(pc);
    if call.format().control == Control::Calls {
        let _ = call.cell(0).compare_exchange(frame.code().address(), new.address(), Relaxed, Relaxed);
    }
}
