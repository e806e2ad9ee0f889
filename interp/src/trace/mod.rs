//! `--trace`: prints each bytecode instruction of a method, with the locals and the operand stack that it finds.

mod kinds;
mod text;

use std::io::Write;

use classfile::bytecode::Kind;
use classfile::{Bci, mutf8};
use loader::MethodRef;
use parking_lot::Mutex;
use runtime::{Mutator, Result, Slot, vm};

use crate::code::Code;
use crate::isa::Reg;
use crate::run::Run;
use crate::slow::Step;
use crate::translate::UNUSED;
pub(crate) use kinds::prepare;
use kinds::{Held, State};

/// The most characters of a string that are shown.
const MAX_STRING: usize = 40;

/// Whether the user asked to trace a method.
#[inline]
pub(crate) fn is_wanted(method: MethodRef) -> bool {
    let targets = &vm().options.trace;
    !targets.is_empty() && is_among(targets, method)
}

#[cold]
fn is_among(targets: &[(String, String)], method: MethodRef) -> bool {
    static REPORTED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let class = method.class();
    let class_name = class.external_name();
    let is_named = |method: MethodRef, name: &str| mutf8::to_str_lossy(method.name_bytes()) == name;
    let names = || targets.iter().filter(|(class, _)| *class == class_name).map(|(_, name)| name);
    for missing in names().filter(|name| !class.methods().iter().any(|it| is_named(it, name) && it.code().is_some())) {
        let warning = format!("rjvm: --trace: {class_name} declares no method {missing} that has bytecode");
        let mut reported = REPORTED.lock();
        if !reported.contains(&warning) {
            let _ = writeln!(std::io::stderr(), "{warning}");
            reported.push(warning);
        }
    }
    names().any(|name| is_named(method, name))
}

/// The values of a frame, each with its place among the locals or on the stack, and its register.
fn values(code: &Code, state: &State) -> [Vec<(usize, Held, Reg)>; 2] {
    let register = |local: usize, held| {
        let is_split =
            code.registers.has_subroutines && matches!(held, Held::Value(Kind::Reference) | Held::Address(_));
        code.locals()[local + if is_split { state.locals.len() } else { 0 }]
    };
    let locals = state.locals.iter().enumerate().map(|(local, &held)| (local, held, register(local, held)));
    let stack = (code.registers.stack..).zip(&state.stack).map(|(register, &held)| (0, held, Reg(register)));
    let is_shown = |&(_, held, register): &(usize, Held, Reg)| held != Held::Nothing && register != UNUSED;
    [locals.filter(is_shown).collect(), stack.filter(is_shown).collect()]
}

/// The registers that the trace at `bci` reads as references.
pub(crate) fn references(code: &Code, bci: Bci) -> impl Iterator<Item = Reg> {
    let all = values(code, &kinds::at(code.method(), bci)).into_iter().flatten();
    all.filter(|&(_, held, _)| held == Held::Value(Kind::Reference)).map(|(_, _, register)| register)
}

fn show(m: &Mutator, held: Held, slot: Slot) -> String {
    match held {
        Held::Value(Kind::Int) => (slot as i32).to_string(),
        Held::Value(Kind::Long) => format!("{}L", slot as i64),
        Held::Value(Kind::Float) => format!("{:?}f", f32::from_bits(slot as u32)),
        Held::Value(Kind::Double) => format!("{:?}", f64::from_bits(slot)),
        // SAFETY: `references` keeps the register up to date.
        Held::Value(Kind::Reference) => match unsafe { m.object_in(slot) } {
            None => "null".into(),
            Some(string) if string.class() == vm().known.string => {
                let start: Vec<u16> = string.string_units().take(MAX_STRING).collect();
                let more = if string.string_units().len() > MAX_STRING { "..." } else { "" };
                format!("{:?}{more}", String::from_utf16_lossy(&start))
            }
            Some(object) => match object.class().component() {
                Some(component) => format!("{}[{}]", text::plain(&component.external_name()), object.length()),
                None => text::plain(&object.class().external_name()),
            },
        },
        Held::Address(_) | Held::Nothing => "return address".into(),
    }
}

pub(crate) fn print(m: &mut Mutator, run: &Run<'_>) -> Result<Step> {
    let frame = run.top();
    let (code, method) = (frame.code(), frame.code().method());
    let bci = code.bci(run.pc.get());
    let [locals, stack] = values(code, &kinds::at(method, bci));
    let value = |&(_, held, register): &(usize, Held, Reg)| show(m, held, frame.get(register));
    let local = |local: &(usize, Held, Reg)| format!("{}={}", text::local_name(method, bci, local.0), value(local));
    let line = format!(
        "{} {:>4}: {:<24} locals [{}]  stack [{}]\n",
        text::plain(&format!("{}.{}", method.class(), method.name())),
        bci.0,
        text::instruction(method, bci),
        locals.iter().map(local).collect::<Vec<_>>().join(", "),
        stack.iter().map(value).collect::<Vec<_>>().join(", "),
    );
    // A closed standard output is no reason to stop the program.
    let _ = m.blocked(|| std::io::stdout().write_all(line.as_bytes()));
    Ok(Step::Next)
}
