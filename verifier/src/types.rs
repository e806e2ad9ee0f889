//! The names that one class mentions, and the subtype relation between them.
//!
//! Types are compared by name first. A class is loaded only when its place in the hierarchy decides the answer, and
//! in the same order as on HotSpot.

use std::{
    borrow::Cow,
    collections::{BTreeSet, hash_map::Entry},
    fmt::Display,
};

use classfile::{ClassFile, FieldType, bytecode::ArrayKind, mutf8::to_str_lossy};
use foldhash::{HashMap, HashMapExt};

use crate::{
    ClassId, ErrorKind, Hierarchy,
    budget::Budget,
    error::{Fault, Result, malformed, too_complex},
    ty::Type,
};

pub(crate) const OBJECT_NAME: &[u8] = b"java/lang/Object";

macro_rules! well_known {
    ($($position:literal $name:ident = $text:expr;)*) => {
        impl Type { $(pub(crate) const $name: Self = Self::class($position);)* }
        const WELL_KNOWN: &[&[u8]] = &[$($text),*];
    };
}

well_known! {
    0 OBJECT = OBJECT_NAME;
    1 THROWABLE = b"java/lang/Throwable";
    2 STRING = b"java/lang/String";
    3 CLASS = b"java/lang/Class";
    4 METHOD_HANDLE = b"java/lang/invoke/MethodHandle";
    5 METHOD_TYPE = b"java/lang/invoke/MethodType";
    6 CLONEABLE = b"java/lang/Cloneable";
    7 SERIALIZABLE = b"java/io/Serializable";
}

/// Which rules are in force.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Type checking (JVMS 4.10.1).
    Check,
    /// Type inference (JVMS 4.10.2).
    Infer,
    /// Inference that only works out the types. It takes any reference to suit its use, and raises the limits.
    Compute,
}

struct Name<'a> {
    text: Cow<'a, [u8]>,
    class: Option<ClassId>,
}

pub(crate) struct Types<'a> {
    pub(crate) class: &'a ClassFile<'a>,
    pub(crate) mode: Mode,
    pub(crate) budget: Budget,
    /// The class that is being verified.
    pub(crate) this: Type,
    pub(crate) name: &'a [u8],
    hierarchy: &'a mut dyn Hierarchy,
    names: Vec<Name<'a>>,
    by_text: HashMap<&'a [u8], Type>,
    by_class: HashMap<ClassId, Type>,
    /// This class and its superclasses, once the hierarchy has been entered.
    ancestry: Vec<ClassId>,
    /// The classes that could not be loaded, if verification goes on without them.
    pub(crate) missing: Option<BTreeSet<String>>,
}

impl<'a> Types<'a> {
    pub(crate) fn new(class: &'a ClassFile<'a>, hierarchy: &'a mut dyn Hierarchy, mode: Mode) -> Result<Self> {
        let capacity = WELL_KNOWN.len() + 4 + usize::from(class.pool().count() / 10);
        let name = class.name().map_err(malformed)?;
        let mut types = Self {
            class,
            name,
            mode,
            budget: Budget::new(),
            this: Type::OBJECT,
            hierarchy,
            names: Vec::with_capacity(capacity),
            by_text: HashMap::with_capacity(capacity),
            by_class: HashMap::new(),
            ancestry: Vec::new(),
            missing: None,
        };
        for name in WELL_KNOWN {
            types.named(name)?;
        }
        types.this =
            if types.hierarchy.is_hidden() { types.unlisted(name.into(), None)? } else { types.named(name)? };
        Ok(types)
    }

    /// The class or interface called `name`.
    pub(crate) fn named(&mut self, name: &'a [u8]) -> Result<Type> {
        match self.by_text.entry(name) {
            Entry::Occupied(entry) => Ok(*entry.get()),
            Entry::Vacant(entry) => Ok(*entry.insert(add(&mut self.names, name.into(), None)?)),
        }
    }

    /// A class that its name need not stand for.
    fn unlisted(&mut self, text: Cow<'a, [u8]>, class: Option<ClassId>) -> Result<Type> {
        add(&mut self.names, text, class)
    }

    /// The type that a value of a declared type has.
    #[inline]
    pub(crate) fn declared(&mut self, declared: FieldType<'a>) -> Result<Type> {
        match declared {
            FieldType::Object(name) => self.named(name),
            FieldType::Array(descriptor) => self.array(descriptor),
            _ => Ok(Type::of(declared.kind())),
        }
    }

    /// The array type with a descriptor that [`FieldType`] has accepted.
    fn array(&mut self, descriptor: &'a [u8]) -> Result<Type> {
        let dimensions = descriptor.iter().take_while(|&&byte| byte == b'[').count();
        let element = match &descriptor[dimensions..] {
            [b'L', name @ .., b';'] => self.named(name)?,
            b"Z" => Type::primitive_array(ArrayKind::Boolean),
            b"B" => Type::primitive_array(ArrayKind::Byte),
            b"C" => Type::primitive_array(ArrayKind::Char),
            b"S" => Type::primitive_array(ArrayKind::Short),
            b"I" => Type::primitive_array(ArrayKind::Int),
            b"J" => Type::primitive_array(ArrayKind::Long),
            b"F" => Type::primitive_array(ArrayKind::Float),
            b"D" => Type::primitive_array(ArrayKind::Double),
            _ => return Err(malformed("Illegal array type")),
        };
        Ok(element.with_dimensions(dimensions as u32))
    }

    /// The name that a `Class` constant would give a class or array type.
    pub(crate) fn class_name(&self, ty: Type) -> Cow<'_, [u8]> {
        let brackets = || vec![b'['; ty.dimensions() as usize];
        match ty.name().map(|name| &*self.names[name].text) {
            Some(name) if !ty.is_array() => name.into(),
            Some(name) => [&*brackets(), b"L", name, b";"].concat().into(),
            None => [brackets(), vec![ty.element_letter()]].concat().into(),
        }
    }

    pub(crate) fn describe(&self, ty: Type) -> String {
        match ty {
            Type::INT => "int".into(),
            Type::LONG => "long".into(),
            Type::FLOAT => "float".into(),
            Type::DOUBLE => "double".into(),
            Type::UPPER => "half of a long or double".into(),
            Type::NULL => "null".into(),
            Type::UNINITIALIZED_THIS => "uninitializedThis".into(),
            _ if ty.is_named() => to_str_lossy(&self.class_name(ty)).into_owned(),
            _ => match ty.allocation() {
                Some(new) => format!("uninitialized({new})"),
                None if ty.subroutine().is_some() => "returnAddress".into(),
                None => "top".into(),
            },
        }
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn mismatch(&self, rule: impl Display, expected: Type, found: Type) -> Fault {
        self.unexpected(rule, &self.describe(expected), found)
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn unexpected(&self, rule: impl Display, expected: &str, found: Type) -> Fault {
        Box::new(ErrorKind::Mismatch { rule: rule.to_string(), expected: expected.into(), found: self.describe(found) })
    }

    fn enter(&mut self) -> Result<()> {
        if self.ancestry.is_empty() {
            let this = self.hierarchy.enter(self.class)?;
            self.ancestry = self.chain(this)?;
        }
        Ok(())
    }

    /// A class and its superclasses.
    fn chain(&mut self, class: ClassId) -> Result<Vec<ClassId>> {
        let mut chain = Vec::with_capacity(8);
        chain.extend(std::iter::successors(Some(class), |&class| self.hierarchy.superclass(class)));
        self.budget.spend(8 * chain.len())?;
        Ok(chain)
    }

    /// The class behind a type that is neither an array nor primitive.
    fn load(&mut self, ty: Type) -> Result<ClassId> {
        let position = ty.name().unwrap_or_default();
        if let Some(class) = self.names[position].class {
            return Ok(class);
        }
        self.enter()?;
        let class = if ty == self.this { self.ancestry[0] } else { self.hierarchy.load(&self.names[position].text)? };
        self.names[position].class = Some(class);
        if self.mode != Mode::Check {
            self.by_class.entry(class).or_insert(ty);
        }
        Ok(class)
    }

    fn is_interface(&mut self, ty: Type) -> Result<bool> {
        self.load(ty).map(|class| self.hierarchy.is_interface(class))
    }

    /// Whether a value of type `from` may be used as a `to`.
    #[inline(always)]
    pub(crate) fn is_assignable(&mut self, from: Type, to: Type) -> Result<bool> {
        if from == to || to == Type::TOP { Ok(true) } else { self.is_subtype(from, to) }
    }

    #[inline(never)]
    fn is_subtype(&mut self, from: Type, to: Type) -> Result<bool> {
        if !from.is_initialized() || !to.is_named() {
            return Ok(false);
        }
        if from == Type::NULL || to == Type::OBJECT || self.mode == Mode::Compute {
            return Ok(true);
        }
        // An array of a primitive type has no subtypes.
        if to.name().is_none() {
            return Ok(false);
        }
        let from = if self.mode == Mode::Infer && from.name().is_none() { promote(from) } else { from };
        let (element, excess) = (to.with_dimensions(0), from.dimensions() as i32 - to.dimensions() as i32);
        match excess {
            1.. if matches!(element, Type::OBJECT | Type::CLONEABLE | Type::SERIALIZABLE) => Ok(true),
            // No other class has arrays among its subtypes, but a JVM reports first that it is missing.
            1.. if self.mode == Mode::Check => self.load(element).map(|_| false).or_else(|it| self.assume(it, false)),
            0 if from.name().is_some() => {
                self.is_subclass(from.with_dimensions(0), element).or_else(|fault| self.assume(fault, true))
            }
            _ => Ok(false),
        }
    }

    /// Gives `answer` to a question about a missing class, if verification goes on without such classes.
    #[cold]
    fn assume<T>(&mut self, fault: Fault, answer: T) -> Result<T> {
        let (Some(missing), ErrorKind::Missing(name)) = (&mut self.missing, &*fault) else { return Err(fault) };
        missing.insert(name.clone());
        self.budget.spend(64 + name.len()).map(|()| answer)
    }

    /// Any class passes for any interface, which a call then checks (JVMS 4.10.1.2).
    fn is_subclass(&mut self, from: Type, to: Type) -> Result<bool> {
        if from == to || to == Type::OBJECT {
            return Ok(true);
        }
        let to = self.load(to)?;
        if self.hierarchy.is_interface(to) {
            return Ok(true);
        }
        if from == Type::OBJECT {
            return Ok(false);
        }
        let mut next = Some(self.load(from)?);
        while let Some(class) = next.filter(|&class| class != to) {
            self.budget.spend(8)?;
            next = self.hierarchy.superclass(class);
        }
        Ok(next.is_some())
    }

    /// The most specific type that both types may be used as.
    pub(crate) fn join(&mut self, a: Type, b: Type) -> Result<Type> {
        if a == b {
            return Ok(a);
        }
        if !a.is_initialized() || !b.is_initialized() {
            return Ok(Type::TOP);
        }
        if a == Type::NULL || b == Type::NULL {
            return Ok(if a == Type::NULL { b } else { a });
        }
        let (a, b) = (promote(a), promote(b));
        let dimensions = a.dimensions().min(b.dimensions());
        let element = if a.dimensions() == b.dimensions() {
            self.common_superclass(a.with_dimensions(0), b.with_dimensions(0))?
        } else {
            match if a.dimensions() == dimensions { a } else { b }.with_dimensions(0) {
                interface @ (Type::CLONEABLE | Type::SERIALIZABLE) if self.mode == Mode::Infer => interface,
                _ => Type::OBJECT,
            }
        };
        Ok(element.with_dimensions(dimensions))
    }

    fn common_superclass(&mut self, a: Type, b: Type) -> Result<Type> {
        if a == b {
            return Ok(a);
        }
        // A class that gets no stack map needs only the sizes of its frames.
        let is_unused = self.mode == Mode::Compute && self.class.version().major < 50;
        if is_unused || a == Type::OBJECT || b == Type::OBJECT || self.is_interface(b)? || self.is_interface(a)? {
            return Ok(Type::OBJECT);
        }
        let (a, b) = (self.load(a)?, self.load(b)?);
        let (a, b) = (self.chain(a)?, self.chain(b)?);
        let shared = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
        if shared <= 1 {
            return Ok(Type::OBJECT);
        }
        let class = a[a.len() - shared];
        if let Some(&known) = self.by_class.get(&class) {
            return Ok(known);
        }
        // Here the superclass's name may stand for another class, or for none.
        let ty = self.unlisted(self.hierarchy.name(class).to_vec().into(), Some(class))?;
        self.by_class.insert(class, ty);
        Ok(ty)
    }

    /// The position in `ancestry` of the superclass that has the name of `ty`.
    fn superclass_named(&mut self, ty: Type) -> Result<Option<usize>> {
        let Some(name) = ty.name().filter(|_| !ty.is_array() && ty != self.this) else { return Ok(None) };
        self.enter()?;
        self.budget.spend(8 * self.ancestry.len())?;
        let name = &*self.names[name].text;
        Ok((1..self.ancestry.len()).find(|&position| self.hierarchy.name(self.ancestry[position]) == name))
    }

    /// Whether `ty` names a superclass of this class.
    pub(crate) fn is_superclass(&mut self, ty: Type) -> Result<bool> {
        self.superclass_named(ty).map(|position| position.is_some()).or_else(|fault| self.assume(fault, true))
    }

    /// Whether a member of `owner` is protected, and inherited by this class from another package (JVMS 4.10.1.8).
    pub(crate) fn is_guarded(&mut self, owner: Type, name: &[u8], descriptor: &[u8]) -> Result<bool> {
        if self.mode == Mode::Compute {
            return Ok(false);
        }
        let Some(position) = self.superclass_named(owner).or_else(|fault| self.assume(fault, None))? else {
            return Ok(false);
        };
        let (hierarchy, inherited) = (&*self.hierarchy, &self.ancestry[position..]);
        self.budget.spend((64 + name.len() + descriptor.len()) * inherited.len())?;
        let declaration =
            inherited.iter().find_map(|&class| Some((class, hierarchy.is_protected(class, name, descriptor)?)));
        if !matches!(declaration, Some((class, true)) if !hierarchy.share_package(class, self.ancestry[0])) {
            return Ok(false);
        }
        Ok(self.load(owner)? == self.ancestry[position])
    }

    /// Whether this class may use a guarded member of `receiver`, which is an initialised reference.
    pub(crate) fn may_reach(&mut self, receiver: Type) -> Result<bool> {
        // Even an interface may not use the protected methods of a plain `Object`.
        Ok((receiver != Type::OBJECT || self.mode == Mode::Infer) && self.is_assignable(receiver, self.this)?)
    }
}

fn add<'a>(names: &mut Vec<Name<'a>>, text: Cow<'a, [u8]>, class: Option<ClassId>) -> Result<Type> {
    if names.len() == Type::MAX_NAMES {
        return Err(too_complex());
    }
    names.push(Name { text, class });
    Ok(Type::class(names.len() - 1))
}

/// Takes an array of a primitive type for an `Object`, so that `int[][]` becomes `Object[]`.
fn promote(ty: Type) -> Type {
    if ty.name().is_some() { ty } else { Type::OBJECT.with_dimensions(ty.dimensions() - 1) }
}
