//! A `switch` whose labels are all classes, as `SwitchBootstraps.typeSwitch` would make it.

use classfile::{MethodFlags, Opcode};

use super::assembler::ClassWriter;
use super::{Attempt, Link, Site, require};
use crate::prelude::*;

/// The adapter takes the selector and the first label to try. It returns the index of the first label that matches,
/// their number if none does, or -1 for null.
pub(super) fn link(m: &mut Mutator, site: &Site) -> Attempt<Link> {
    let caller = site.from.class();
    let mut helper = ClassWriter::new(&site.helper_name("$$TypeSwitch")?, &[]);
    let labels =
        site.arguments.iter().map(|&index| site.pool.class_name(index)).collect::<classfile::Result<Vec<_>>>()?;
    let (parameters, result) = m.descriptor_classes(caller.loader(), site.descriptor)?;
    require(
        parameters.iter().map(|class| class.kind()).eq([Kind::Reference, Kind::Int]) && result.kind() == Kind::Int,
    )?;
    site.arguments.iter().try_for_each(|index| m.resolve_class(caller, index.0).map(drop))?;
    helper.method(MethodFlags::STATIC, b"typeSwitch", site.descriptor, 3, |code| {
        code.op(Opcode::Iload1);
        code.int(labels.len() + 1);
        code.call(Opcode::Invokestatic, super::assembler::member("java/util/Objects", "checkIndex", "(II)I"));
        code.op(Opcode::Pop);
        code.op(Opcode::Aload0);
        let present = code.branch(Opcode::Ifnonnull);
        code.op(Opcode::IconstM1);
        code.op(Opcode::Ireturn);
        code.land(present);
        for (index, label) in labels.iter().enumerate() {
            code.op(Opcode::Aload0);
            code.with_class(Opcode::Instanceof, label);
            let other = code.branch(Opcode::Ifeq);
            code.op(Opcode::Iload1);
            code.int(index);
            let tried = code.branch(Opcode::IfIcmpgt);
            code.int(index);
            code.op(Opcode::Ireturn);
            code.land(other);
            code.land(tried);
        }
        code.int(labels.len());
        code.op(Opcode::Ireturn);
    });
    site.define_adapter(m, helper)
}
