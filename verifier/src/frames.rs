//! Computes the limits and the `StackMapTable` of each method, from the frames that inference finds.

use std::ops::Range;

use classfile::{
    AttributeKind, Bci, ClassFile, Code, ExceptionHandler, Opcode,
    attribute::VerificationType,
    build::{AttributeBuf, ClassBuf, CodeBuf, PoolBuf, StackMapBuf},
};

use crate::{
    Error, Hierarchy, each_method,
    error::{Result, ensure, malformed},
    infer::Inferrer,
    machine::{Machine, local},
    ty::Type,
    types::{Mode, Types},
};

/// Works out `max_stack`, `max_locals` and the `StackMapTable` of every method, in place of those that it has.
///
/// The hierarchy is asked only where two different classes meet, for their common superclass. Unreachable code has no
/// types, so it becomes `nop`s and an `athrow`. A class older than version 50 gets only the limits. After an error
/// the class is as it was.
///
/// This refuses code whose stack or locals make no sense, but takes each reference to suit its use: it is for
/// [`verify`](crate::verify) to judge that.
///
/// ```
/// use classfile::build::{ClassBuf, Jump};
/// use classfile::bytecode::{Condition, Instruction::*, Kind::Int};
/// use classfile::{ClassFile, ClassFlags, MethodFlags, Version};
/// use rjvm_verifier::{Classes, compute_frames, verify};
///
/// let mut class = ClassBuf::new(Version::java(17), ClassFlags::PUBLIC, "Numbers", "java/lang/Object");
/// class.define_method(MethodFlags::STATIC, "abs", "(I)I", |code| {
///     let done = code.label();
///     code.emit(Load(Int, 0)).emit(Dup).jump(Jump::If(Condition::Ge), done);
///     code.emit(Neg(Int)).bind(done).emit(Return(Some(Int)));
/// })?;
/// let mut classes = Classes::new(|_| None);
/// compute_frames(&mut class, &mut classes)?;
/// assert_eq!(class.methods[0].code(&class.pool)?.unwrap().max_stack, 2);
/// verify(&ClassFile::parse(&class.to_bytes()?)?, &mut classes)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compute_frames(class: &mut ClassBuf, hierarchy: &mut dyn Hierarchy) -> Result<(), Error> {
    let name = class.pool.view().class_name(class.this_class).unwrap_or_default();
    let refuse = |error| Error::new(name, *malformed(error));
    let bytes = class.to_bytes().map_err(refuse)?;
    let file = ClassFile::parse(&bytes).map_err(refuse)?;
    let (mut result, mut inferrer) = (ClassBuf::from(&file), Inferrer::default());
    each_method(&mut crate::machine(&file, hierarchy, Mode::Compute)?, &mut |machine, position, code| {
        let body = complete(machine, &mut inferrer, code, &mut result.pool)?;
        result.methods[position].set_code(&mut result.pool, &body).map_err(malformed)
    })?;
    *class = result;
    Ok(())
}

/// The body of the method that `machine` has started, with its limits and frames.
fn complete(
    machine: &mut Machine<'_>,
    inferrer: &mut Inferrer,
    code: &Code<'_>,
    pool: &mut PoolBuf,
) -> Result<CodeBuf> {
    let parameters = machine.frame.locals.clone();
    inferrer.run(machine, code)?;
    for variable in code.local_variables(machine.constants.pool) {
        let is_wide = matches!(machine.constants.pool.utf8(variable.descriptor), Ok(b"J" | b"D"));
        machine.need_locals(usize::from(variable.slot) + 1 + usize::from(is_wide))?;
    }
    let (mut body, major) = (CodeBuf::from(code), machine.constants.major);
    body.attributes.retain(|attribute| !attribute.is(pool, AttributeKind::StackMapTable));
    ensure(major <= 50 || !inferrer.has_subroutines(), "jsr needs a class file older than version 51")?;
    if major >= 50 && !inferrer.has_subroutines() {
        let dead = dead_ranges(inferrer, code.bytes.len());
        machine.spend(dead.len() * body.exception_table.len())?;
        machine.need_stack(dead.len().min(1))?;
        erase(&mut body, &dead)?;
        let map = stack_map(&mut machine.constants.types, inferrer, &parameters, pool)?;
        if !map.is_empty() {
            body.attributes.push(AttributeBuf::new(pool, AttributeKind::StackMapTable.name(), map).map_err(malformed)?);
        }
    }
    (body.max_stack, body.max_locals) = (machine.max_stack as u16, machine.max_locals as u16);
    Ok(body)
}

/// The longest runs of code that control never reaches, in order.
fn dead_ranges(inferrer: &Inferrer, len: usize) -> Vec<Range<Bci>> {
    let (mut ranges, mut start) = (Vec::new(), None);
    for block in &inferrer.blocks.0 {
        match block.state {
            None => start = start.or(Some(block.start)),
            Some(_) => ranges.extend(start.take().map(|start| start..block.start)),
        }
    }
    ranges.extend(start.map(|start| start..Bci(len as u16)));
    ranges
}

/// Makes each dead range throw the one thing on its stack, and takes it out of the exception table.
fn erase(body: &mut CodeBuf, dead: &[Range<Bci>]) -> Result<()> {
    for range in dead {
        body.bytes[range.start.into()..range.end.into()].fill(Opcode::Nop as u8);
        body.bytes[usize::from(range.end) - 1] = Opcode::Athrow as u8;
    }
    for mut entry in std::mem::take(&mut body.exception_table) {
        for range in dead.iter().take_while(|range| range.start < entry.end) {
            if entry.start < range.start {
                body.exception_table.push(ExceptionHandler { end: range.start, ..entry });
            }
            entry.start = entry.start.max(range.end);
        }
        body.exception_table.extend(Some(entry).filter(|entry| entry.start < entry.end));
        ensure(body.exception_table.len() <= u16::MAX.into(), "Too many exception handlers around unreachable code")?;
    }
    Ok(())
}

fn stack_map(
    types: &mut Types<'_>,
    inferrer: &Inferrer,
    parameters: &[Type],
    pool: &mut PoolBuf,
) -> Result<StackMapBuf> {
    let blocks = &inferrer.blocks.0;
    let mut frames = Vec::new();
    for (position, block) in blocks.iter().enumerate() {
        match &block.state {
            Some(state) if inferrer.is_target(block.start) => {
                frames.push((block.start, &*state.frame.locals, &*state.frame.stack));
            }
            // The first block is never dead.
            None if blocks[position - 1].state.is_some() => frames.push((block.start, &[], &[Type::THROWABLE])),
            _ => {}
        }
    }
    if frames.is_empty() {
        return Ok(StackMapBuf::new(Vec::new()));
    }
    let mut map = StackMapBuf::new(entries(types, parameters, pool)?);
    for (bci, locals, stack) in frames {
        map.push(bci, &entries(types, locals, pool)?, &entries(types, stack, pool)?).map_err(malformed)?;
    }
    Ok(map)
}

/// The entries that a stack map has for these slots, without those at the end that are unusable.
fn entries(types: &mut Types<'_>, slots: &[Type], pool: &mut PoolBuf) -> Result<Vec<VerificationType>> {
    let (mut entries, mut index) = (Vec::with_capacity(slots.len()), 0);
    while let Some(&ty) = slots.get(index) {
        let is_pair = ty.is_wide() && local(slots, index + 1) == Type::UPPER;
        index += 1 + usize::from(is_pair);
        entries.push(match ty {
            Type::INT => VerificationType::Integer,
            Type::FLOAT => VerificationType::Float,
            Type::LONG if is_pair => VerificationType::Long,
            Type::DOUBLE if is_pair => VerificationType::Double,
            Type::NULL => VerificationType::Null,
            Type::UNINITIALIZED_THIS => VerificationType::UninitializedThis,
            _ if ty.is_named() => {
                let name = types.class_name(ty);
                let (index, cost) = (pool.class(&*name), name.len() / 8);
                types.budget.spend(cost)?;
                VerificationType::Object(index)
            }
            _ => ty.allocation().map_or(VerificationType::Top, VerificationType::Uninitialized),
        });
    }
    while entries.pop_if(|entry| *entry == VerificationType::Top).is_some() {}
    Ok(entries)
}
