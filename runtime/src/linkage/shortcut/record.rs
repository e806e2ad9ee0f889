//! A record's `equals`, `hashCode` and `toString`, as `ObjectMethods` would make them.

use classfile::{MethodFlags, Opcode, ReferenceKind};

use super::assembler::{Assembler, ClassWriter, Member, member};
use super::conversion::wrapper_name;
use super::{Attempt, Link, Miss, Site, require};
use crate::prelude::*;

const BUILDER: &str = "java/lang/StringBuilder";
const OBJECTS: &str = "java/util/Objects";

/// A component's field.
type Component = (Kind, Member<'static>);

pub(super) fn link(m: &mut Mutator, site: &Site) -> Attempt<Link> {
    let [class, names, getters @ ..] = &site.arguments[..] else { return Err(Miss::Declined) };
    let record = site.from.class();
    let own_name = record.name().as_bytes();
    require(site.pool.class_name(*class)? == own_name)?;
    let components = getters.iter().map(|&getter| {
        let (kind, reference) = site.pool.method_handle(getter)?;
        let classfile::MemberRef { class, name, descriptor, .. } = site.pool.member_ref(reference)?;
        let field = record
            .fields()
            .iter()
            .find(|field| field.name_bytes() == name && field.descriptor().as_bytes() == descriptor);
        let field = field.filter(|field| kind == ReferenceKind::GetField && class == own_name && !field.is_static());
        Ok((field.ok_or(Miss::Declined)?.kind(), Member { class, name, descriptor }))
    });
    let components: Vec<Component> = components.collect::<Attempt<_>>()?;
    let names: Vec<&[u8]> =
        site.pool.string(*names)?.split(|&byte| byte == b';').filter(|name| !name.is_empty()).collect();

    let mut helper = ClassWriter::new(&site.helper_name("$$Record")?, &[]);
    let mut add =
        |body: &dyn Fn(&mut Assembler<'_>)| helper.method(MethodFlags::STATIC, site.name, site.descriptor, 5, body);
    let rest = site.descriptor.strip_prefix(&[b"(", &*record.descriptor()].concat()[..]);
    match (site.name, rest.unwrap_or_default()) {
        (b"equals", b"Ljava/lang/Object;)Z") => add(&|code| equals(code, own_name, &components)),
        (b"hashCode", b")I") => add(&|code| hash_code(code, &components)),
        (b"toString", b")Ljava/lang/String;") if names.len() == components.len() => {
            let (get, mirror) =
                (known_method!(m, "java/lang/Class", "getSimpleName", "()Ljava/lang/String;")?, m.mirror(record)?);
            let simple_name = m.call(get, &[mirror.into()])?.object().map(|name| m.get(name).to_modified_utf8());
            add(&|code| to_string(code, simple_name.as_deref().unwrap_or_default(), &names, &components));
        }
        _ => return Err(Miss::Declined),
    }
    site.define_adapter(m, helper)
}

fn equals(code: &mut Assembler<'_>, record: &[u8], components: &[Component]) {
    code.op(Opcode::Aload0);
    code.op(Opcode::Aload1);
    let same = code.branch(Opcode::IfAcmpeq);
    code.op(Opcode::Aload1);
    code.with_class(Opcode::Instanceof, record);
    let mut different = vec![code.branch(Opcode::Ifeq)];
    // The library compares the last component first.
    for &(kind, field) in components.iter().rev() {
        code.op(Opcode::Aload0);
        code.with_field(Opcode::Getfield, field);
        code.op(Opcode::Aload1);
        code.with_class(Opcode::Checkcast, record);
        code.with_field(Opcode::Getfield, field);
        match kind {
            Kind::Reference => {
                code.call(Opcode::Invokestatic, member(OBJECTS, "equals", "(Ljava/lang/Object;Ljava/lang/Object;)Z"))
            }
            Kind::Float => code.call(Opcode::Invokestatic, member(wrapper_name(kind), "compare", "(FF)I")),
            Kind::Double => code.call(Opcode::Invokestatic, member(wrapper_name(kind), "compare", "(DD)I")),
            Kind::Long => code.op(Opcode::Lcmp),
            _ => {}
        }
        different.push(code.branch(match kind.widened() {
            Kind::Reference => Opcode::Ifeq,
            Kind::Int => Opcode::IfIcmpne,
            _ => Opcode::Ifne,
        }));
    }
    code.land(same);
    code.op(Opcode::Iconst1);
    code.op(Opcode::Ireturn);
    different.into_iter().for_each(|branch| code.land(branch));
    code.op(Opcode::Iconst0);
    code.op(Opcode::Ireturn);
}

fn hash_code(code: &mut Assembler<'_>, components: &[Component]) {
    code.op(Opcode::Iconst0);
    for &(kind, field) in components {
        code.int(31);
        code.op(Opcode::Imul);
        code.op(Opcode::Aload0);
        code.with_field(Opcode::Getfield, field);
        match kind {
            Kind::Reference => code.call(Opcode::Invokestatic, member(OBJECTS, "hashCode", "(Ljava/lang/Object;)I")),
            Kind::Byte | Kind::Char | Kind::Short | Kind::Int => {}
            _ => code.call(
                Opcode::Invokestatic,
                member(wrapper_name(kind), "hashCode", &format!("({})I", char::from(kind.letter()))),
            ),
        }
        code.op(Opcode::Iadd);
    }
    code.op(Opcode::Ireturn);
}

fn to_string(code: &mut Assembler<'_>, simple_name: &[u8], names: &[&[u8]], components: &[Component]) {
    let append = |code: &mut Assembler<'_>, parameter: &str| {
        code.call(Opcode::Invokevirtual, member(BUILDER, "append", &format!("({parameter})L{BUILDER};")));
    };
    let literal = |code: &mut Assembler<'_>, parts: &[&[u8]]| {
        code.string(&parts.concat());
        append(code, "Ljava/lang/String;");
    };
    code.with_class(Opcode::New, BUILDER.as_bytes());
    code.op(Opcode::Dup);
    code.call(Opcode::Invokespecial, member(BUILDER, "<init>", "()V"));
    literal(code, &[simple_name, b"["]);
    for (index, (&name, &(kind, field))) in names.iter().zip(components).enumerate() {
        literal(code, &[if index == 0 { b"" } else { b", " }, name, b"="]);
        code.op(Opcode::Aload0);
        code.with_field(Opcode::Getfield, field);
        match kind {
            Kind::Reference => append(code, "Ljava/lang/Object;"),
            Kind::Byte | Kind::Short => append(code, "I"),
            _ => append(code, &char::from(kind.letter()).to_string()),
        }
    }
    literal(code, &[b"]"]);
    code.call(Opcode::Invokevirtual, member(BUILDER, "toString", "()Ljava/lang/String;"));
    code.op(Opcode::Areturn);
}
