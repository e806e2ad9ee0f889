//! How a trace spells instructions and the names in them.

use classfile::{Bci, Constant, ConstantPool, CpIndex, Instruction, Opcode, mutf8};
use loader::MethodRef;

/// A name from the program, with control characters escaped so that it stays on its line.
pub(super) fn plain(name: &str) -> String {
    name.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn name(bytes: &[u8]) -> String {
    plain(&mutf8::to_str_lossy(bytes).replace('/', "."))
}

/// What the source calls a local, if the class says, and otherwise its number.
pub(super) fn local_name(method: MethodRef, bci: Bci, local: usize) -> String {
    let pool = method.class().pool().file().pool();
    let mut variables = method.code().into_iter().flat_map(|code| code.local_variables(pool));
    let variable = variables.find(|it| usize::from(it.slot) == local && bci.0.wrapping_sub(it.start.0) < it.length);
    variable.and_then(|it| pool.utf8(it.name).ok()).map_or_else(|| format!("#{local}"), name)
}

fn constant(pool: &ConstantPool<'_>, index: CpIndex) -> classfile::Result<String> {
    Ok(match pool.get(index)? {
        Constant::Integer(value) => value.to_string(),
        Constant::Long(value) => format!("{value}L"),
        Constant::Float(value) => format!("{value:?}f"),
        Constant::Double(value) => format!("{value:?}"),
        Constant::String(text) => format!("{:?}", mutf8::to_str_lossy(pool.utf8(text)?)),
        Constant::Class(text) | Constant::MethodType(text) => name(pool.utf8(text)?),
        Constant::MethodHandle { reference, .. } => constant(pool, reference)?,
        Constant::Dynamic { .. } | Constant::InvokeDynamic { .. } => name(pool.dynamic(index)?.name),
        _ => pool.member_ref(index).map(|member| format!("{}.{}", name(member.class), name(member.name)))?,
    })
}

/// The instruction at `bci`, as in `bipush 100`.
pub(super) fn instruction(method: MethodRef, bci: Bci) -> String {
    use Instruction::*;
    let bytes = method.code().map_or(&[][..], |code| code.bytes);
    let Ok((instruction, next)) = classfile::bytecode::decode(bytes, bci) else { return String::new() };
    let mnemonic = |offset| Opcode::from_byte(bytes[usize::from(bci) + offset]).map_or("", Opcode::mnemonic);
    let mnemonic = if mnemonic(0) == "wide" { format!("wide {}", mnemonic(1)) } else { mnemonic(0).into() };
    let operands = match instruction {
        _ if next.0 == bci.0 + 1 => None,
        Iconst(value) => Some(value.to_string()),
        Load(_, local) | Store(_, local) | Ret(local) => Some(local.to_string()),
        Iinc(local, delta) => Some(format!("{local}, {delta}")),
        NewArray(element) => Some(format!("{element:?}").to_lowercase()),
        _ => match instruction.constant() {
            Some(index) => constant(method.class().pool().file().pool(), index).ok(),
            None => instruction.branch_target().map(|target| target.to_string()),
        },
    };
    operands.map_or_else(|| mnemonic.clone(), |operands| format!("{mnemonic} {operands}"))
}
