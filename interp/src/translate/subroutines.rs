//! Finds the subroutine that each `ret` leaves, and the operand stack with which each subroutine returns.
//!
//! In verified code every path to an instruction agrees on both, so each instruction is visited once.

use std::collections::BTreeMap;

use classfile::bytecode::{Kind, decode};
use classfile::{Bci, Code, ConstantPool, Instruction};

use super::held::{Held, State};

/// What is known on one path.
#[derive(Clone, Default)]
struct Path {
    /// It has only the operand stack.
    state: State,
    /// For each local, the subroutine of the last return address that was put in it, and where that was done.
    addresses: BTreeMap<u16, (Bci, Bci)>,
}

#[derive(Default)]
struct Subroutine {
    /// The instruction after each `jsr`, and the path to that `jsr`. The first is the one that was followed inside.
    calls: Vec<(Bci, Path)>,
    exit: Option<Path>,
}

impl Subroutine {
    /// Where the calls from `first` on go on: with their own addresses, but for those that the subroutine stored.
    fn returns(&self, first: usize) -> impl Iterator<Item = (Bci, Path)> {
        self.exit.iter().flat_map(move |exit| {
            self.calls[first..].iter().map(move |(next, caller)| {
                let mut addresses = caller.addresses.clone();
                let inherited = &self.calls[0].1.addresses;
                addresses.extend(exit.addresses.iter().filter(|&(local, it)| inherited.get(local) != Some(it)));
                (*next, Path { state: exit.state.clone(), addresses })
            })
        })
    }
}

/// The subroutines of a method, each named by the offset of its start.
#[derive(Default)]
pub(crate) struct Subroutines {
    all: BTreeMap<Bci, Subroutine>,
    left_at: BTreeMap<Bci, Bci>,
}

impl Subroutines {
    pub fn new(code: &Code<'_>, pool: &ConstantPool<'_>) -> Subroutines {
        let mut found = Subroutines::default();
        let mut seen = vec![false; code.bytes.len()];
        let mut handlers: Vec<_> = code.exception_table().collect();
        let mut work = vec![(Bci(0), Path::default())];
        while let Some((bci, mut path)) = work.pop() {
            if seen.get_mut(usize::from(bci)).is_none_or(|seen| std::mem::replace(seen, true)) {
                continue;
            }
            for handler in handlers.extract_if(.., |handler| handler.covers(bci)) {
                let state = State { stack: vec![Held::Value(Kind::Reference)], ..State::default() };
                work.push((handler.handler, Path { state, addresses: path.addresses.clone() }));
            }
            let Ok((instruction, next)) = decode(code.bytes, bci) else { continue };
            match instruction {
                Instruction::Jsr(entry) => {
                    let subroutine = found.all.entry(entry).or_default();
                    subroutine.calls.push((next, path.clone()));
                    work.extend(subroutine.returns(subroutine.calls.len() - 1));
                    if subroutine.calls.len() == 1 {
                        path.state.stack.push(Held::Address(entry));
                        work.push((entry, path));
                    }
                }
                Instruction::Ret(local) => {
                    let Some(&(entry, _)) = path.addresses.get(&local) else { continue };
                    found.left_at.insert(bci, entry);
                    let subroutine = found.all.entry(entry).or_default();
                    subroutine.exit = Some(path);
                    work.extend(subroutine.returns(0));
                }
                Instruction::Store(kind, local) => {
                    let stack = &mut path.state.stack;
                    if let Some(&Held::Address(entry)) = stack.last() {
                        path.addresses.insert(local, (entry, bci));
                    }
                    stack.truncate(stack.len().saturating_sub(kind.slots().into()));
                    work.push((next, path));
                }
                _ if path.state.apply(pool, instruction).is_none() => {}
                Instruction::Switch(switch) => work.extend(switch.targets().map(|target| (target, path.clone()))),
                _ => {
                    work.extend(instruction.branch_target().map(|target| (target, path.clone())));
                    work.extend(instruction.falls_through().then_some((next, path)));
                }
            }
        }
        found
    }

    /// The operand stack after a call of the subroutine at `entry`, unless that never returns.
    pub fn stack_after(&self, entry: Bci) -> Option<&[Held]> {
        Some(&self.all.get(&entry)?.exit.as_ref()?.state.stack)
    }

    /// The subroutine that the `ret` at `bci` returns from.
    pub fn left_at(&self, bci: Bci) -> Option<Bci> {
        self.left_at.get(&bci).copied()
    }
}
