//! The options of the `HotSpotDiagnosticMXBean`. They can be read, and none can be changed.

use runtime::Flag;
use runtime::prelude::*;

use crate::system::{NOTHING, required, string_array};

pub(super) fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "initialize" => NOTHING,
        "getInternalFlagCount" => |_, _| Ok(Value::Int(vm().flags().len() as i32)),
        "getAllFlagNames" => |m, _| string_array(m, &vm().flags().iter().map(|flag| flag.name).collect::<Vec<_>>()),
        "getFlags" => get_flags,
        _ => return None,
    })
}

/// Fills an array with the flags that are named, or with all of them, and returns how many there are.
fn get_flags(m: &mut Mutator, args: Args) -> Result<Value> {
    let mut flags = vm().flags();
    if let Some(names) = args.object(0).map(|names| m.get(names)) {
        let names: Vec<String> =
            (0..names.length()).filter_map(|at| names.element(at)).map(Ref::to_rust_string).collect();
        flags.retain(|flag| names.iter().any(|name| name == flag.name));
    }
    let out = required(m, args, 1)?;
    flags.truncate(m.get(out).length() as usize);
    for (index, flag) in (0..).zip(&flags) {
        let object = flag_object(m, m.get(out).class(), flag)?;
        m.get(out).set_element(index, Some(m.get(object)));
    }
    Ok(Value::Int(flags.len() as i32))
}

fn flag_object(m: &mut Mutator, array: ClassRef, flag: &Flag) -> Result<Handle> {
    let class = array.element();
    let origins = m.load_class(class.loader(), vm().area.intern(b"com/sun/management/VMOption$Origin"))?;
    m.initialize(origins)?;
    let statics = m.mirror(origins)?;
    let origin = origins.find_field(if flag.is_default { "DEFAULT" } else { "VM_CREATION" });
    let origin = origin.and_then(|origin| m.field(statics, origin.offset()));
    // The library only ever prints the value of a flag that cannot be written.
    let (name, value) = (m.new_string(flag.name)?, m.new_string(&flag.value)?);
    let descriptor = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    m.construct(class, descriptor, &[name.into(), value.into(), false.into(), false.into(), origin.into()])
}
