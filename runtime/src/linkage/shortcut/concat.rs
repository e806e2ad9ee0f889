//! String concatenation.
//!
//! Sites with the same types of arguments share an adapter, which measures the parts, allocates once and has leaves
//! copy them in. A site's own text is its appendix, a `String[]`: all of the text, what comes before each argument
//! (null for nothing), and what comes after the last.

use std::sync::LazyLock;

use classfile::{MethodDescriptor, MethodFlags, Opcode};
use foldhash::HashMap;
use loader::Hidden;
use parking_lot::Mutex;

use super::assembler::{Assembler, ClassWriter, member};
use super::{Attempt, Link, Miss, Site, define, require};
use crate::intrinsics::CONCATENATION;
use crate::prelude::*;

/// The marks in a recipe, which in modified UTF-8 are never part of another character.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
/// The library's limit.
const MAX_ARGUMENT_SLOTS: usize = 200;

const STRING: &str = "java/lang/String";
const ERROR: &str = "java/lang/OutOfMemoryError";

/// The leaves. Each `put` takes the bytes, a position, the coder, a prefix and a value, and returns the next position.
const LENGTH_OF: (&str, &str) = ("lengthOf", "(J)J");
const PUT_STRING: (&str, &str) = ("putString", "([BIILjava/lang/String;Ljava/lang/String;)I");
const PUT_NUMBER: (&str, &str) = ("putNumber", "([BIILjava/lang/String;J)I");
const PUT_CHAR: (&str, &str) = ("putChar", "([BIILjava/lang/String;C)I");
const PUT_SUFFIX: (&str, &str) = ("putSuffix", "([BIILjava/lang/String;)I");

/// An argument's type, as far as the adapter tells types apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    String,
    Other(Kind),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Shape {
    parts: Vec<Part>,
    has_suffix: bool,
}

pub(super) fn link(m: &mut Mutator, site: &Site) -> Attempt<Link> {
    let descriptor = MethodDescriptor::parse(site.descriptor)?;
    require(site.descriptor.ends_with(b")Ljava/lang/String;") && descriptor.parameter_slots() <= MAX_ARGUMENT_SLOTS)?;
    let mut texts = site.arguments.iter().map(|&index| site.pool.string(index));
    let mut next_text = || Attempt::Ok(texts.next().ok_or(Miss::Declined)??);
    let (mut joined, mut ends) = (Vec::new(), vec![0]);
    for &byte in next_text()? {
        match byte {
            ARGUMENT => ends.push(joined.len()),
            CONSTANT => joined.extend(next_text()?),
            _ => joined.push(byte),
        }
    }
    require(ends.len() == 1 + descriptor.parameter_count() && texts.next().is_none())?;
    let has_suffix = ends.last() != Some(&joined.len());
    ends.extend(has_suffix.then_some(joined.len()));

    let parts = descriptor.parameters().map(|parameter| match Kind::from_letter(parameter.letter()) {
        _ if parameter.class_name() == Some(STRING.as_bytes()) => Part::String,
        Some(Kind::Byte | Kind::Short) => Part::Other(Kind::Int),
        kind => Part::Other(kind.unwrap_or(Kind::Reference)),
    });
    let adapter = adapter(m, Shape { parts: parts.collect(), has_suffix })?;
    let literals = m.new_object_array(vm().known.string, ends.len() as i32)?;
    let pieces = ends.windows(2).map(|bounds| &joined[bounds[0]..bounds[1]]);
    for (index, text) in
        (0..).zip(std::iter::once(&joined[..]).chain(pieces)).filter(|&(index, text)| index == 0 || !text.is_empty())
    {
        let text = m.intern_modified_utf8(text)?;
        m.get(literals).set_element(index, Some(m.get(text)));
    }
    Ok((adapter, Some(site.from.class().holder().new_root(Some(m.get(literals).raw())))))
}

fn adapter(m: &mut Mutator, shape: Shape) -> Attempt<MethodRef> {
    static ADAPTERS: LazyLock<Mutex<HashMap<Shape, MethodRef>>> = LazyLock::new(Mutex::default);
    if let Some(&adapter) = ADAPTERS.lock().get(&shape) {
        return Ok(adapter);
    }
    define_leaves(m)?;
    let hidden = Hidden { nest_host: Some(m.nest_host(vm().known.string)?), strong: true };
    let class = define(m, vm().area.boot_loader(), shape.write(), Some(hidden), Definition::default())?;
    Ok(*ADAPTERS.lock().entry(shape).or_insert(&class.methods()[0]))
}

/// Defines the class that declares the leaves. If threads race to, the one that loses uses the other's.
fn define_leaves(m: &mut Mutator) -> Attempt<()> {
    let (boot, name) = (vm().area.boot_loader(), vm().area.intern(CONCATENATION.as_bytes()));
    if boot.find(name).is_none() {
        let mut class = ClassWriter::new(name.as_bytes(), &[]);
        for (name, descriptor) in [LENGTH_OF, PUT_STRING, PUT_NUMBER, PUT_CHAR, PUT_SUFFIX] {
            class.declare(MethodFlags::STATIC | MethodFlags::NATIVE, name.as_bytes(), descriptor.as_bytes());
        }
        if let Err(miss) = define(m, boot, class, None, Definition::default()) {
            boot.find(name).ok_or(miss)?;
            m.pending.set(None);
        }
    }
    Ok(())
}

impl Part {
    fn kind(self) -> Kind {
        if let Part::Other(kind) = self { kind } else { Kind::Reference }
    }

    fn descriptor(self) -> String {
        match self {
            Part::String => format!("L{STRING};"),
            Part::Other(Kind::Reference) => "Ljava/lang/Object;".to_owned(),
            Part::Other(kind) => char::from(kind.letter()).to_string(),
        }
    }

    /// Makes the argument in `local` a string in the same place, unless a leaf can write it. Returns what it then is.
    fn prepare(self, code: &mut Assembler<'_>, local: usize) -> Kind {
        let (class, name) = match self {
            Part::Other(kind @ (Kind::Char | Kind::Int | Kind::Long)) => return kind,
            Part::String => {
                code.load(Kind::Reference, local);
                let present = code.branch(Opcode::Ifnonnull);
                code.string(b"null");
                code.store(Kind::Reference, local);
                code.land(present);
                return Kind::Reference;
            }
            Part::Other(Kind::Reference) => ("java/lang/StringConcatHelper", "stringOf"),
            Part::Other(_) => (STRING, "valueOf"),
        };
        code.load(self.kind(), local);
        code.call(Opcode::Invokestatic, member(class, name, &format!("({})L{STRING};", self.descriptor())));
        code.store(Kind::Reference, local);
        Kind::Reference
    }
}

impl Shape {
    fn write(&self) -> ClassWriter {
        let parameters: String = self.parts.iter().map(|part| part.descriptor()).collect();
        let mut class = ClassWriter::new(b"java/lang/String$$Concatenation", &[]);
        let descriptor = format!("({parameters}[L{STRING};)L{STRING};");
        class.method(MethodFlags::STATIC, b"concatenate", descriptor.as_bytes(), 8, |code| self.body(code));
        class
    }

    fn body(&self, code: &mut Assembler<'_>) {
        let (mut values, mut literals) = (Vec::new(), 0);
        for part in &self.parts {
            values.push((part.prepare(code, literals), literals));
            literals += 1 + usize::from(part.kind().is_wide());
        }
        let [joined, coder, bytes, position] = [1, 2, 3, 4].map(|offset| literals + offset);
        let literal = |code: &mut Assembler<'_>, index: usize| {
            code.load(Kind::Reference, literals);
            code.int(index);
            code.op(Opcode::Aaload);
        };
        literal(code, 0);
        code.store(Kind::Reference, joined);
        let all = || std::iter::once((Kind::Reference, joined)).chain(values.iter().copied());
        code.op(Opcode::Iconst0);
        all().for_each(|(kind, local)| add_coder(code, kind, local));
        code.store(Kind::Int, coder);
        code.op(Opcode::Lconst0);
        all().for_each(|(kind, local)| add_length(code, kind, local));
        code.load(Kind::Int, coder);
        code.op(Opcode::Lshl);
        allocate(code);
        code.store(Kind::Reference, bytes);

        code.op(Opcode::Iconst0);
        for (index, value) in (1..).zip(values.iter().map(Some).chain(self.has_suffix.then_some(None))) {
            code.store(Kind::Int, position);
            code.load(Kind::Reference, bytes);
            code.load(Kind::Int, position);
            code.load(Kind::Int, coder);
            literal(code, index);
            value.into_iter().for_each(|&(kind, local)| load_value(code, kind, local));
            call_leaf(
                code,
                value.map_or(PUT_SUFFIX, |&(kind, _)| match kind {
                    Kind::Reference => PUT_STRING,
                    Kind::Char => PUT_CHAR,
                    _ => PUT_NUMBER,
                }),
            );
        }
        code.op(Opcode::Pop);
        code.with_class(Opcode::New, STRING.as_bytes());
        code.op(Opcode::Dup);
        code.load(Kind::Reference, bytes);
        code.load(Kind::Int, coder);
        code.call(Opcode::Invokespecial, member(STRING, "<init>", "([BB)V"));
        code.op(Opcode::Areturn);
    }
}

fn call_leaf(code: &mut Assembler<'_>, (name, descriptor): (&str, &str)) {
    code.call(Opcode::Invokestatic, member(CONCATENATION, name, descriptor));
}

fn load_value(code: &mut Assembler<'_>, kind: Kind, local: usize) {
    code.load(kind, local);
    if kind == Kind::Int {
        code.op(Opcode::I2l);
    }
}

fn load_coder(code: &mut Assembler<'_>, string: usize) {
    code.load(Kind::Reference, string);
    code.with_field(Opcode::Getfield, member(STRING, "coder", "B"));
}

/// Sets the lowest bit of the `int` on the stack if a value needs UTF-16.
fn add_coder(code: &mut Assembler<'_>, kind: Kind, local: usize) {
    match kind {
        Kind::Reference => load_coder(code, local),
        Kind::Char => {
            code.int(0xff);
            code.load(kind, local);
            code.op(Opcode::Isub);
            code.int(31);
            code.op(Opcode::Iushr);
        }
        _ => return,
    }
    code.op(Opcode::Ior);
}

/// Adds a value's number of characters to the `long` on the stack.
fn add_length(code: &mut Assembler<'_>, kind: Kind, local: usize) {
    match kind {
        Kind::Reference => {
            code.load(kind, local);
            code.with_field(Opcode::Getfield, member(STRING, "value", "[B"));
            code.op(Opcode::Arraylength);
            load_coder(code, local);
            code.op(Opcode::Ishr);
            code.op(Opcode::I2l);
        }
        Kind::Char => code.op(Opcode::Lconst1),
        _ => {
            load_value(code, kind, local);
            call_leaf(code, LENGTH_OF);
        }
    }
    code.op(Opcode::Ladd);
}

/// Replaces the `long` on the stack with that many bytes.
fn allocate(code: &mut Assembler<'_>) {
    [Opcode::Dup2, Opcode::Dup2, Opcode::L2i, Opcode::I2l, Opcode::Lcmp].into_iter().for_each(|op| code.op(op));
    let fits = code.branch(Opcode::Ifeq);
    code.with_class(Opcode::New, ERROR.as_bytes());
    code.op(Opcode::Dup);
    code.string(b"Overflow: String length out of range");
    code.call(Opcode::Invokespecial, member(ERROR, "<init>", "(Ljava/lang/String;)V"));
    code.op(Opcode::Athrow);
    code.land(fits);
    code.op(Opcode::L2i);
    code.new_bytes();
}
