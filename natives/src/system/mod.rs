//! The natives of the core classes: objects, threads, `Unsafe`, signals, references and the VM's own state.

mod continuation;
mod environment;
mod memory_access;
mod object;
mod scoped_memory;
mod signal;
mod thread;

use std::ffi::c_void;

pub(crate) use environment::{available_processors, vm_arguments};
use runtime::prelude::*;
pub(crate) use signal::survive_failed_writes;
pub(crate) use thread::all_threads;

pub(crate) fn builtin(class: &str, name: &str, descriptor: &str) -> Option<Builtin> {
    match class {
        "jdk/internal/misc/Unsafe" => memory_access::builtin(name),
        "jdk/internal/misc/Signal" => signal::builtin(name),
        "jdk/internal/misc/ScopedMemoryAccess" => scoped_memory::builtin(name, descriptor),
        "java/lang/Thread" => thread::builtin(name),
        _ => object::builtin(class, name)
            .or_else(|| environment::builtin(class, name))
            .or_else(|| continuation::builtin(class, name)),
    }
}

pub(crate) fn exports() -> Vec<(&'static str, *const c_void)> {
    environment::exports()
}

/// A native that has no effect on this VM.
pub(crate) const NOTHING: Builtin = |_, _| Ok(Value::Void);
pub(crate) const TRUE: Builtin = |_, _| Ok(true.into());
pub(crate) const FALSE: Builtin = |_, _| Ok(false.into());

/// The argument at `index`, or `NullPointerException`.
pub(crate) fn required(m: &mut Mutator, args: Args, index: usize) -> Result<Handle> {
    args.object(index).ok_or_else(|| m.throw_bare("java/lang/NullPointerException"))
}

/// An array of `component` with an element made from each item.
pub(crate) fn array_of<T>(
    m: &mut Mutator,
    component: ClassRef,
    items: &[T],
    mut make: impl FnMut(&mut Mutator, &T) -> Result<Handle>,
) -> Result<Handle> {
    let array = m.new_object_array(component, items.len() as i32)?;
    for (index, item) in (0..).zip(items) {
        m.scope(|m| make(m, item).map(|element| m.get(array).set_element(index, Some(m.get(element)))))?;
    }
    Ok(array)
}

pub(crate) fn string_array(m: &mut Mutator, strings: &[impl AsRef<str>]) -> Result<Value> {
    let string = known_class!(m, "java/lang/String")?;
    array_of(m, string, strings, |m, text| m.new_string(text.as_ref())).map(Value::from)
}
