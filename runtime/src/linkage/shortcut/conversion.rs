//! The conversions that `LambdaMetafactory` makes of arguments and results: which are allowed, and their code.

use classfile::Opcode;

use super::assembler::{Assembler, member};
use crate::boxing::WRAPPERS;
use crate::prelude::*;

/// The primitive type that a class wraps.
fn wrapped(class: ClassRef) -> Option<Kind> {
    WRAPPERS.iter().find(|&&(_, name)| class.name() == name && class.loader().is_boot()).map(|&(kind, _)| kind)
}

pub(super) fn wrapper_name(kind: Kind) -> &'static str {
    WRAPPERS[kind as usize].1
}

/// Whether there is an identity or widening conversion between two primitive types (JLS 5.1.2).
fn widens(from: Kind, to: Kind) -> bool {
    use Kind::*;
    from == to
        || matches!(
            (from, to),
            (Byte, Short)
                | (Byte | Short | Char, Int)
                | (Byte | Short | Char | Int, Long)
                | (Byte | Short | Char | Int | Long, Float)
                | (Byte | Short | Char | Int | Long | Float, Double)
        )
}

/// Whether a value converts. With `casts`, a reference may be one that is checked at run time.
pub(super) fn adapts(m: &mut Mutator, from: ClassRef, to: ClassRef, casts: bool) -> Result<bool> {
    Ok(match (from.kind(), to.kind()) {
        (Kind::Void, _) | (_, Kind::Void) => from == to,
        (Kind::Reference, Kind::Reference) => casts || from.is_subtype_of(to),
        (Kind::Reference, primitive) => wrapped(from).map_or(casts, |kind| widens(kind, primitive)),
        (primitive, Kind::Reference) => m.boot_class(wrapper_name(primitive))?.is_subtype_of(to),
        (from, to) => widens(from, to),
    })
}

impl Assembler<'_> {
    fn widen(&mut self, from: Kind, to: Kind) {
        self.op(match (from.widened(), to) {
            (Kind::Int, Kind::Long) => Opcode::I2l,
            (Kind::Int, Kind::Float) => Opcode::I2f,
            (Kind::Int, Kind::Double) => Opcode::I2d,
            (Kind::Long, Kind::Float) => Opcode::L2f,
            (Kind::Long, Kind::Double) => Opcode::L2d,
            (Kind::Float, Kind::Double) => Opcode::F2d,
            _ => return,
        });
    }

    /// Boxes a primitive, and leaves a reference as it is.
    pub(super) fn wrap(&mut self, kind: Kind) {
        if kind != Kind::Reference {
            let descriptor = format!("({})L{};", char::from(kind.letter()), wrapper_name(kind));
            self.call(Opcode::Invokestatic, member(wrapper_name(kind), "valueOf", &descriptor));
        }
    }

    fn unwrap(&mut self, class: &str, kind: Kind) {
        let (name, descriptor) = (format!("{}Value", kind.name()), format!("(){}", char::from(kind.letter())));
        self.call(Opcode::Invokevirtual, member(class, &name, &descriptor));
    }

    fn cast(&mut self, from: ClassRef, to: ClassRef) {
        if !from.is_subtype_of(to) || to.is_interface() && from != to {
            self.with_class(Opcode::Checkcast, to.name().as_bytes());
        }
    }

    /// Converts the value on the stack. A reference is first cast to `declared`, if that is a reference type.
    pub(super) fn convert(&mut self, from: ClassRef, declared: ClassRef, to: ClassRef) {
        let is_number = |kind: Kind| !matches!(kind, Kind::Boolean | Kind::Char);
        match (from.kind(), to.kind()) {
            (Kind::Void, _) | (_, Kind::Void) => {}
            (Kind::Reference, target) => {
                let known = if declared.is_primitive() { from } else { declared };
                self.cast(from, known);
                match wrapped(known) {
                    _ if target == Kind::Reference => self.cast(known, to),
                    Some(kind) if is_number(kind) => self.unwrap(wrapper_name(kind), target),
                    Some(kind) => {
                        self.unwrap(wrapper_name(kind), kind);
                        self.widen(kind, target);
                    }
                    None => {
                        let class = if is_number(target) { "java/lang/Number" } else { wrapper_name(target) };
                        self.with_class(Opcode::Checkcast, class.as_bytes());
                        self.unwrap(class, target);
                    }
                }
            }
            (source, Kind::Reference) => {
                let kind = wrapped(to).unwrap_or(source);
                self.widen(source, kind);
                self.wrap(kind);
                if wrapped(to).is_none() && to != vm().known.object {
                    self.with_class(Opcode::Checkcast, to.name().as_bytes());
                }
            }
            (source, target) => self.widen(source, target),
        }
    }
}
