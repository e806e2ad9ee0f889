//! The types of constants, each worked out once for the whole class, and the checks that an instruction's operands
//! must pass whatever is on the stack (JVMS 4.9.1).

use std::ops::Range;

use classfile::{Constant, ConstantPool, CpIndex, FieldType, Tag, bytecode::Switch};

use crate::{
    error::{Result, broken, ensure, malformed},
    ty::Type,
    types::{Mode, Types},
};

/// A decoded descriptor.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    /// Where the slots of the parameters lie in [`Constants::parameters`].
    start: u32,
    end: u32,
    /// The type of the result or field; `TOP` for `void`.
    pub(crate) result: Type,
    is_method: bool,
}

impl Signature {
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// What the name of a member says about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Ordinary,
    Constructor,
    /// Any other method whose name starts with `<`.
    Internal,
}

/// A decoded reference to a field, method, call site or dynamic constant.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub(crate) owner: Type,
    pub(crate) signature: Signature,
    pub(crate) role: Role,
    tag: Tag,
    /// The answer of [`Types::is_guarded`], once it is known.
    is_guarded: Option<bool>,
}

/// An instruction that calls a method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Invoke {
    Virtual,
    Special,
    Static,
    /// With the instruction's count of argument slots.
    Interface(u8),
    Dynamic,
}

const MEMBER: u32 = 1 << 30;
const SIGNATURE: u32 = 1 << 29;

pub(crate) struct Constants<'a> {
    pub(crate) types: Types<'a>,
    pub(crate) pool: &'a ConstantPool<'a>,
    pub(crate) major: u16,
    /// The slots of the parameters of every signature.
    pub(crate) parameters: Vec<Type>,
    /// For each constant that has been decoded: the type of a `Class`, or a position in `members` or `signatures`
    /// plus `MEMBER` or `SIGNATURE`.
    decoded: Vec<u32>,
    members: Vec<Member>,
    signatures: Vec<Signature>,
}

impl<'a> Constants<'a> {
    pub(crate) fn new(types: Types<'a>) -> Self {
        let (class, count) = (types.class, usize::from(types.class.pool().count()));
        Self {
            types,
            pool: class.pool(),
            major: class.version().major,
            parameters: Vec::with_capacity(count / 4),
            decoded: vec![0; count],
            members: Vec::with_capacity(count / 5),
            signatures: Vec::with_capacity(count / 5),
        }
    }

    #[inline(always)]
    fn decoded(&self, index: CpIndex) -> u32 {
        self.decoded.get(usize::from(index)).copied().unwrap_or(0)
    }

    /// The type that a `Class` constant names.
    #[inline(always)]
    pub(crate) fn class(&mut self, index: CpIndex) -> Result<Type> {
        Type::from_bits(self.decoded(index)).map_or_else(|| self.decode_class(index), Ok)
    }

    #[inline(never)]
    fn decode_class(&mut self, index: CpIndex) -> Result<Type> {
        let name = self.pool.class_name(index)?;
        self.types.budget.spend(name.len())?;
        let ty = match name {
            [b'[', ..] => self.types.declared(FieldType::parse(name).map_err(malformed)?)?,
            _ if name == self.types.name => self.types.this,
            _ => self.types.named(name)?,
        };
        self.decoded[usize::from(index)] = ty.to_bits();
        Ok(ty)
    }

    /// The descriptor in a `Utf8` constant, which must be that of a method or else of a field.
    pub(crate) fn signature(&mut self, index: CpIndex, is_method: bool) -> Result<Signature> {
        let signature = match self.signatures.get((self.decoded(index) ^ SIGNATURE) as usize) {
            Some(&signature) => signature,
            None => self.decode_signature(index)?,
        };
        if signature.is_method == is_method { Ok(signature) } else { Err(malformed("Illegal descriptor")) }
    }

    fn decode_signature(&mut self, index: CpIndex) -> Result<Signature> {
        let (mut rest, start) = (self.pool.utf8(index)?, self.parameters.len() as u32);
        let is_method = rest.starts_with(b"(");
        if is_method {
            rest = &rest[1..];
            while !rest.starts_with(b")") {
                let (parameter, after) = FieldType::split(rest).ok_or_else(|| malformed("Illegal descriptor"))?;
                let ty = self.types.declared(parameter)?;
                self.parameters.push(ty);
                if ty.is_wide() {
                    self.parameters.push(Type::UPPER);
                }
                rest = after;
            }
            rest = &rest[1..];
        }
        let result = match rest {
            b"V" if is_method => Type::TOP,
            _ => self.types.declared(FieldType::parse(rest).map_err(malformed)?)?,
        };
        let signature = Signature { start, end: self.parameters.len() as u32, result, is_method };
        self.decoded[usize::from(index)] = SIGNATURE | self.signatures.len() as u32;
        self.signatures.push(signature);
        Ok(signature)
    }

    #[inline(always)]
    fn member(&mut self, index: CpIndex) -> Result<Member> {
        match self.members.get((self.decoded(index) ^ MEMBER) as usize) {
            Some(&member) => Ok(member),
            None => self.decode_member(index),
        }
    }

    #[inline(never)]
    fn decode_member(&mut self, index: CpIndex) -> Result<Member> {
        let (tag, owner, pair) = match self.pool.get(index)? {
            Constant::Fieldref { class, name_and_type } => (Tag::Fieldref, self.class(class)?, name_and_type),
            Constant::Methodref { class, name_and_type } => (Tag::Methodref, self.class(class)?, name_and_type),
            Constant::InterfaceMethodref { class, name_and_type } => {
                (Tag::InterfaceMethodref, self.class(class)?, name_and_type)
            }
            Constant::InvokeDynamic { name_and_type, .. } => (Tag::InvokeDynamic, Type::TOP, name_and_type),
            Constant::Dynamic { name_and_type, .. } => (Tag::Dynamic, Type::TOP, name_and_type),
            _ => return Err(self.pool.mismatch(index, "a field or method").into()),
        };
        let Constant::NameAndType { name, descriptor } = self.pool.get(pair)? else {
            return Err(self.pool.mismatch(pair, "NameAndType").into());
        };
        let role = match self.pool.utf8(name)? {
            b"<init>" => Role::Constructor,
            [b'<', ..] => Role::Internal,
            _ => Role::Ordinary,
        };
        let signature = self.signature(descriptor, !matches!(tag, Tag::Fieldref | Tag::Dynamic))?;
        let member = Member { owner, signature, role, tag, is_guarded: None };
        self.decoded[usize::from(index)] = MEMBER | self.members.len() as u32;
        self.members.push(member);
        Ok(member)
    }

    /// Whether this class may use the decoded member at `index` of `receiver`, as far as `protected` goes.
    #[inline(always)]
    pub(crate) fn check_protected(&mut self, index: CpIndex, member: Member, receiver: Type) -> Result<()> {
        if receiver == self.types.this || member.is_guarded == Some(false) {
            return Ok(());
        }
        self.check_guarded(index, member, receiver)
    }

    #[inline(never)]
    fn check_guarded(&mut self, index: CpIndex, member: Member, receiver: Type) -> Result<()> {
        let reference = self.pool.member_ref(index)?;
        if member.is_guarded.is_none() {
            let is_guarded = self.types.is_guarded(member.owner, reference.name, reference.descriptor)?;
            let position = (self.decoded(index) ^ MEMBER) as usize;
            self.members[position].is_guarded = Some(is_guarded);
            if !is_guarded {
                return Ok(());
            }
        }
        // An array's `clone` is public, but old compilers name the one in `Object`.
        let clones_array = receiver.is_array() && member.owner == Type::OBJECT && reference.name == b"clone";
        if clones_array || self.types.may_reach(receiver)? {
            return Ok(());
        }
        Err(self.types.mismatch("Bad access to protected data", self.types.this, receiver))
    }

    /// The operand of a field instruction.
    #[inline(always)]
    pub(crate) fn field(&mut self, index: CpIndex) -> Result<Member> {
        let member = self.member(index)?;
        if member.tag == Tag::Fieldref { Ok(member) } else { Err(self.pool.mismatch(index, "Fieldref").into()) }
    }

    /// The operand of a call.
    #[inline(always)]
    pub(crate) fn callee(&mut self, index: CpIndex, invoke: Invoke) -> Result<Member> {
        let member = self.member(index)?;
        let fits = match invoke {
            Invoke::Virtual => member.tag == Tag::Methodref,
            Invoke::Special | Invoke::Static => {
                member.tag == Tag::Methodref || member.tag == Tag::InterfaceMethodref && self.major >= 52
            }
            Invoke::Interface(_) => member.tag == Tag::InterfaceMethodref,
            Invoke::Dynamic => member.tag == Tag::InvokeDynamic && self.major >= 51,
        };
        if !fits {
            return Err(self.pool.mismatch(index, "a method that this instruction can call").into());
        }
        match (invoke, member.role) {
            (Invoke::Special, Role::Constructor) => {
                ensure(member.signature.result == Type::TOP, "Return type must be void in <init> method")?;
            }
            (_, Role::Constructor | Role::Internal) => return Err(broken("Illegal call to internal method")),
            (Invoke::Special, _) if member.owner != self.types.this => self.check_super_call(member)?,
            (Invoke::Interface(count), _) => ensure(
                usize::from(count) == member.signature.range().len() + 1,
                "Inconsistent args count operand in invokeinterface",
            )?,
            _ => {}
        }
        Ok(member)
    }

    /// The direct superclass; `TOP` in `Object`.
    pub(crate) fn superclass(&mut self) -> Result<Type> {
        self.types.class.super_class().map_or(Ok(Type::TOP), |index| self.class(index))
    }

    #[inline(never)]
    fn check_super_call(&mut self, member: Member) -> Result<()> {
        if member.owner == self.superclass()? || self.types.mode == Mode::Compute {
            return Ok(());
        }
        if self.types.mode == Mode::Infer {
            return ensure(self.types.is_superclass(member.owner)?, "Illegal use of nonvirtual function call");
        }
        for interface in self.types.class.interfaces() {
            self.types.budget.spend(1)?;
            if self.class(interface)? == member.owner {
                return Ok(());
            }
        }
        if !self.types.is_assignable(self.types.this, member.owner)? {
            return Err(self.types.mismatch("Bad invokespecial instruction", member.owner, self.types.this));
        }
        ensure(
            member.tag == Tag::Methodref,
            "Bad invokespecial instruction: interface method reference is in an indirect superinterface",
        )
    }

    /// The type that `ldc` pushes, or `ldc2_w` if `is_wide`.
    #[inline]
    pub(crate) fn loadable(&mut self, index: CpIndex, is_wide: bool) -> Result<Type> {
        let ty = match self.pool.tag(index) {
            Some(Tag::String) => Type::STRING,
            Some(Tag::Integer) => Type::INT,
            Some(Tag::Float) => Type::FLOAT,
            Some(Tag::Long) => Type::LONG,
            Some(Tag::Double) => Type::DOUBLE,
            Some(Tag::Class) if self.major >= 49 => Type::CLASS,
            Some(Tag::MethodHandle) => Type::METHOD_HANDLE,
            Some(Tag::MethodType) => Type::METHOD_TYPE,
            Some(Tag::Dynamic) => self.member(index)?.signature.result,
            _ => Type::TOP,
        };
        if ty == Type::TOP || ty.is_wide() != is_wide {
            let expected = if is_wide { "a loadable constant of two slots" } else { "a loadable constant of one slot" };
            return Err(self.pool.mismatch(index, expected).into());
        }
        Ok(ty)
    }

    /// The operand of `new`.
    #[inline]
    pub(crate) fn instantiable(&mut self, index: CpIndex) -> Result<Type> {
        let ty = self.class(index)?;
        if ty.is_array() { Err(self.types.unexpected("Illegal new instruction", "a class", ty)) } else { Ok(ty) }
    }

    /// The type that `anewarray` makes.
    pub(crate) fn array_of(&mut self, index: CpIndex) -> Result<Type> {
        let component = self.class(index)?;
        ensure(component.dimensions() < 255, "Illegal anewarray instruction, array has more than 255 dimensions")?;
        Ok(component.with_dimensions(component.dimensions() + 1))
    }

    /// The type that `multianewarray` makes from this many lengths.
    pub(crate) fn multi_array(&mut self, index: CpIndex, lengths: u8) -> Result<Type> {
        let ty = self.class(index)?;
        ensure((1..=ty.dimensions()).contains(&lengths.into()), "Illegal dimension in multianewarray instruction")?;
        Ok(ty)
    }

    /// Checks the switch at offset `at` of `code`.
    pub(crate) fn check_switch(&self, switch: &Switch<'_>, code: &[u8], at: usize) -> Result<()> {
        let is_padded = self.major >= 51 || code[at + 1..(at + 4) & !3].iter().all(|&byte| byte == 0);
        ensure(is_padded, "Nonzero padding byte in lookupswitch or tableswitch")?;
        let keys = switch.cases().map(|(key, _)| key);
        ensure(switch.is_table() || keys.is_sorted_by(|a, b| a < b), "Bad lookupswitch instruction: keys out of order")
    }
}
