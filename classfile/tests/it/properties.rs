//! What must hold for any bytes at all. The fuzz targets use this file too.

use rjvm_classfile::{
    AttributeValue, Attributes, ClassFile, Code, ConstantPool, FieldType, FormatOptions, Instruction, MethodDescriptor,
    Result,
    build::{ClassBuf, Encode},
    mutf8,
    signature::{ClassSignature, MethodSignature, TypeSignature},
};

/// Decodes every part. Nothing panics, each error lies in the file, and what passes the format checks can be read.
pub fn read_everything(bytes: &[u8]) {
    let in_file =
        |result: Result<()>| result.map_err(|error| assert!(error.offset() <= bytes.len(), "{error}")).is_ok();
    let is_checked = in_file(ClassFile::parse_checked(bytes, None, &FormatOptions::default()).map(drop));
    let Ok(class) = ClassFile::parse(bytes) else { return assert!(!is_checked) };
    let pool = class.pool();
    for (index, _) in pool.tags() {
        assert!(in_file(pool.get(index).map(drop)) || !is_checked);
        let _ = (pool.member_ref(index), pool.dynamic(index), pool.class_name(index), pool.string(index));
        let Ok(text) = pool.utf8(index) else { continue };
        if mutf8::is_valid(text, false) {
            assert_eq!(mutf8::from_utf16(&mutf8::to_utf16(text)), text);
        }
        let _ = (FieldType::parse(text).map(|ty| ty.to_string()), MethodDescriptor::parse(text));
        let _ = (
            TypeSignature::parse(text).map(|ty| ty.to_string()),
            ClassSignature::parse(text),
            MethodSignature::parse(text),
        );
    }
    let mut pending = vec![class.attributes()];
    pending.extend(class.fields().map(|field| field.attributes));
    for method in class.methods() {
        assert!(in_file(method.descriptor(pool).and(method.code(pool)).map(drop)) || !is_checked);
        pending.push(method.attributes);
    }
    while let Some(attributes) = pending.pop() {
        for attribute in attributes {
            in_file(attribute.decode(pool).and_then(|value| read_attribute(value, attribute.data, pool, &mut pending)));
        }
    }
}

fn encoded(value: impl Encode) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    value.encode(&mut out).map(|()| out)
}

fn read_attribute<'a>(
    value: AttributeValue<'a>,
    data: &[u8],
    pool: &ConstantPool<'a>,
    pending: &mut Vec<Attributes<'a>>,
) -> Result<()> {
    use AttributeValue::*;
    match value {
        Code(code) => {
            pending.push(code.attributes);
            for decoded in code.instructions() {
                code.line_at(pool, decoded?.0);
            }
        }
        StackMapTable(mut frames) => {
            frames.try_for_each(|frame| frame.map(|it| assert_eq!(it.stack.len(), it.stack.count())))?
        }
        Record(components) => pending.extend(components.map(|component| component.attributes)),
        RuntimeVisibleAnnotations(list) | RuntimeInvisibleAnnotations(list) => assert_eq!(encoded(list)?, data),
        RuntimeVisibleTypeAnnotations(list) | RuntimeInvisibleTypeAnnotations(list) => assert_eq!(encoded(list)?, data),
        AnnotationDefault(value) => assert_eq!(encoded(value)?, data),
        InnerClasses(entries) => assert_eq!(encoded(entries.collect::<Vec<_>>())?, data),
        _ => {}
    }
    Ok(())
}

/// The instructions that do not branch, and for each that does, the positions of those that it can lead to.
fn outline<'a>(code: &Code<'a>) -> Result<Vec<Result<Instruction<'a>, Vec<usize>>>> {
    let all = code.instructions().collect::<Result<Vec<_>>>()?;
    let position = |target| all.partition_point(|&(at, _)| at < target);
    let describe = |&(_, instruction): &(_, Instruction<'a>)| match (instruction, instruction.branch_target()) {
        (Instruction::Switch(switch), _) => {
            let mut cases: Vec<_> = switch.cases().filter(|&(_, target)| target != switch.default()).collect();
            cases.sort();
            Err(cases.into_iter().map(|(_, target)| target).chain([switch.default()]).map(position).collect())
        }
        (_, Some(target)) => Err(vec![position(target)]),
        _ => Ok(instruction),
    };
    Ok(all.iter().map(describe).collect())
}

/// What parses is written back exactly, and copying its code through the builder keeps each instruction.
pub fn round_trip(bytes: &[u8]) {
    let Ok(old) = ClassBuf::parse(bytes) else { return };
    assert_eq!(old.to_bytes().unwrap(), bytes);
    let mut new = old.clone();
    // In longer code a jump might be widened into two instructions.
    let copied = new.rewrite_methods(|code, _, old| {
        if old.bytes.len() < 16_000 {
            code.copy(old, |code, _, instruction| _ = code.emit(instruction));
        }
    });
    let Ok(bytes) = copied.and_then(|()| new.to_bytes()) else { return };
    assert_eq!(ClassBuf::parse(&bytes).unwrap(), new);
    for (before, after) in old.methods.iter().zip(&new.methods) {
        if let Some(before) = before.code(&old.pool).unwrap() {
            assert_eq!(outline(&before), outline(&after.code(&new.pool).unwrap().unwrap()));
        }
    }
}
