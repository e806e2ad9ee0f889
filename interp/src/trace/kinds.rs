//! Works out what sort of value each local and each word of the operand stack holds, at each instruction.

use std::collections::BTreeMap;
use std::sync::Arc;

use classfile::bytecode::{Kind, decode};
use classfile::{Bci, Code, Instruction, MethodDescriptor};
use loader::MethodRef;
use parking_lot::Mutex;

pub(super) use crate::translate::held::{Held, State};
use crate::translate::{Subroutines, held::words};

type States = BTreeMap<Bci, Arc<State>>;

/// The states of each traced method, by its address. It is never held across a safepoint.
static METHODS: Mutex<BTreeMap<u32, States>> = Mutex::new(BTreeMap::new());

/// Analyses a method that is being translated for tracing.
pub(crate) fn prepare(method: MethodRef, code: &Code<'_>) {
    METHODS.lock().insert(method.address(), analyse(method, code));
}

/// The state before the instruction at `bci` of a prepared method.
pub(super) fn at(method: MethodRef, bci: Bci) -> Arc<State> {
    METHODS.lock().get(&method.address()).and_then(|states| states.get(&bci)).cloned().unwrap_or_default()
}

fn analyse(method: MethodRef, code: &Code<'_>) -> States {
    let pool = method.class().pool().file().pool();
    let parameters = MethodDescriptor::parse(method.descriptor_bytes()).into_iter().flat_map(|it| it.parameters());
    let kinds = (!method.is_static()).then_some(Kind::Reference).into_iter().chain(parameters.map(|it| it.kind()));
    let mut locals: Vec<Held> = kinds.flat_map(words).collect();
    locals.resize(code.max_locals.into(), Held::Nothing);

    let subroutines = Subroutines::new(code, pool);
    let mut states = States::new();
    let mut work = vec![(Bci(0), State { locals, stack: Vec::new() })];
    while let Some((bci, mut state)) = work.pop() {
        if let Some(known) = states.get(&bci) {
            let pairs = state.locals.iter_mut().zip(&known.locals).chain(state.stack.iter_mut().zip(&known.stack));
            pairs.filter(|(new, old)| *new != *old).for_each(|(new, _)| *new = Held::Nothing);
            if state == **known {
                continue;
            }
        }
        states.insert(bci, Arc::new(state.clone()));
        for handler in code.exception_table().filter(|handler| handler.covers(bci)) {
            let stack = vec![Held::Value(Kind::Reference)];
            work.push((handler.handler, State { locals: state.locals.clone(), stack }));
        }
        let Ok((instruction, next)) = decode(code.bytes, bci) else { continue };
        if let Instruction::Jsr(target) = instruction {
            let stack = [&state.stack[..], &[Held::Address(target)]].concat();
            work.push((target, State { locals: state.locals.clone(), stack }));
            work.extend(subroutines.stack_after(target).map(|stack| (next, State { stack: stack.to_vec(), ..state })));
        } else if state.apply(pool, instruction).is_some() {
            let cases = if let Instruction::Switch(switch) = instruction { switch.targets().collect() } else { vec![] };
            let targets = instruction.branch_target().into_iter().chain(instruction.falls_through().then_some(next));
            work.extend(targets.chain(cases).map(|target| (target, state.clone())));
        }
    }
    states
}
