//! Recognises the methods that are so simple that a call site does their work itself.

use classfile::Instruction::{GetField, InvokeSpecial, Load, Return};
use classfile::bytecode::{Instructions, Kind as Operand};
use loader::{Kind, MethodRef};
use runtime::{Intrinsic, Invoke, peek, vm};
use smallvec::SmallVec;

use crate::isa::Op;

/// The length of the longest method that is recognised, in bytes.
const MAX_LENGTH: usize = 5;
/// How long a chain of constructors that only call each other is followed.
const MAX_CHAIN: usize = 8;

fn short_body(method: MethodRef) -> SmallVec<[classfile::Instruction<'static>; MAX_LENGTH]> {
    let is_plain = !method.is_synchronized() && !crate::trace::is_wanted(method);
    let code = method.code().filter(|code| is_plain && code.bytes.len() <= MAX_LENGTH);
    code.into_iter().flat_map(|code| Instructions::new(code.bytes)).flatten().map(|(_, it)| it).collect()
}

/// Whether a method does nothing.
pub(super) fn is_empty(mut method: MethodRef) -> bool {
    for _ in 0..MAX_CHAIN {
        match short_body(method)[..] {
            [Return(None)] => return true,
            [Load(Operand::Reference, 0), InvokeSpecial(index), Return(None)] if method.is_constructor() => {
                let Some(call) = peek::call(method, index.0, Invoke::Special) else { break };
                method = call.method;
            }
            _ => break,
        }
    }
    false
}

/// If a method only returns a field of its receiver: the field's offset, and the variant that loads it.
pub(super) fn getter(method: MethodRef) -> Option<(u32, usize)> {
    let [Load(Operand::Reference, 0), GetField(index), Return(Some(_))] = short_body(method)[..] else { return None };
    let field = peek::field(method, index.0, false, false)?;
    let variant = match field.kind() {
        _ if method.argument_kinds().len() != 1 || field.kind() != method.return_kind() => return None,
        Kind::Int | Kind::Float | Kind::Reference => 0,
        Kind::Long | Kind::Double => 1,
        Kind::Boolean | Kind::Byte => 2,
        _ => return None,
    };
    Some((field.offset(), variant))
}

/// The instruction that does the work of a method with a leaf, if there is one.
pub(super) fn instruction_for(method: MethodRef) -> Option<Op> {
    Some(match Intrinsic::of(method)? {
        Intrinsic::Sqrt => Op::CallSqrt,
        Intrinsic::Abs(Kind::Double) => Op::CallDAbs,
        Intrinsic::Abs(Kind::Int) => Op::CallIAbs,
        Intrinsic::Min(Kind::Int) => Op::CallIMin,
        Intrinsic::Max(Kind::Int) => Op::CallIMax,
        Intrinsic::ToBits(_) | Intrinsic::FromBits(_) => Op::CallBits,
        _ if method.class() != vm().known.string => return None,
        _ if method.name_bytes() == b"length" => Op::StringLength,
        _ if method.name_bytes() == b"charAt" => Op::StringCharAt,
        _ => return None,
    })
}
