//! Legal names and descriptors (JVMS 4.2 and 4.3). Before version 49, names are Java identifiers.

use alloc::format;

use super::{Checker, text};
use crate::{CpIndex, FieldType, MethodDescriptor, Result};

/// The ways in which text is used. Each is a bit of [`Checker::seen`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    ClassName = 1,
    FieldName = 2,
    MethodName = 4,
    FieldDescriptor = 8,
    MethodDescriptor = 16,
}

const RESERVED: u8 = 1;
const SLASH: u8 = 2;
const ANGLE: u8 = 4;
const NOT_IDENTIFIER: u8 = 8;

/// The classes that each byte of a name belongs to. Any letter outside ASCII passes for part of an identifier.
static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'.' | b';' | b'[' => RESERVED,
            b'/' => SLASH,
            b'<' | b'>' => ANGLE | NOT_IDENTIFIER,
            b'_' | b'$' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => 0,
            _ => NOT_IDENTIFIER,
        };
        byte += 1;
    }
    classes
};

impl<'a> Checker<'_, 'a> {
    fn is_name(&self, name: &[u8], mut banned: u8) -> bool {
        let Some(first) = name.first() else { return false };
        let old = self.major < 49;
        banned |= if old { RESERVED | NOT_IDENTIFIER } else { RESERVED };
        // A slash counts as reserved when another comes before it.
        let (mut found, mut previous) = (0, if old { 0 } else { SLASH });
        for &byte in name {
            let class = CLASSES[usize::from(byte)];
            found |= class | (class & previous & SLASH) >> 1;
            previous = class;
        }
        found & banned == 0 && if old { !first.is_ascii_digit() } else { previous != SLASH }
    }

    #[inline]
    fn is_legal_type(&self, field_type: FieldType<'_>) -> bool {
        match field_type {
            FieldType::Object(name) => self.is_name(name, 0),
            FieldType::Array([array @ .., b';']) => {
                self.is_name(array.splitn(2, |&byte| byte == b'L').nth(1).unwrap_or_default(), 0)
            }
            _ => true,
        }
    }

    #[inline(never)]
    fn is_legal(&self, text: &[u8], role: Role) -> bool {
        match role {
            Role::ClassName if !text.starts_with(b"[") => self.is_name(text, 0),
            Role::FieldName => self.is_name(text, SLASH),
            Role::MethodName => matches!(text, b"<init>" | b"<clinit>") || self.is_name(text, SLASH | ANGLE),
            Role::ClassName | Role::FieldDescriptor => FieldType::parse(text).is_ok_and(|ty| self.is_legal_type(ty)),
            Role::MethodDescriptor => {
                let mut legal = true;
                let descriptor = MethodDescriptor::parse_with(text, |ty| legal &= self.is_legal_type(ty));
                legal && descriptor.is_ok_and(|it| it.return_type().is_none_or(|ty| self.is_legal_type(ty)))
            }
        }
    }

    /// Returns the `Utf8` constant at `index` if it is legal in `role`. `owner` is the name that a descriptor goes with.
    #[inline]
    pub(super) fn legal(&mut self, index: CpIndex, role: Role, owner: &[u8], at: usize) -> Result<&'a [u8]> {
        let Ok(found) = self.pool.utf8(index) else {
            return Err(self.fail(at, format_args!("Invalid constant pool index {}", index.0)));
        };
        if self.seen[usize::from(index)] & role as u8 == 0 {
            if !self.is_legal(found, role) {
                return Err(self.illegal(found, role, owner, at));
            }
            self.seen[usize::from(index)] |= role as u8;
        }
        Ok(found)
    }

    #[cold]
    pub(super) fn illegal(&self, found: &[u8], role: Role, owner: &[u8], at: usize) -> crate::Error {
        let (found, owner, class) = (text(found), text(owner), &self.name);
        let message = match role {
            Role::ClassName => format!("Illegal class name \"{found}\" in class file {class}"),
            Role::FieldName => format!("Illegal field name \"{found}\" in class {class}"),
            Role::MethodName => format!("Illegal method name \"{found}\" in class {class}"),
            Role::FieldDescriptor => format!("Field \"{owner}\" in class {class} has illegal signature \"{found}\""),
            Role::MethodDescriptor => format!("Method \"{owner}\" in class {class} has illegal signature \"{found}\""),
        };
        Self::refuse(at, message)
    }

    /// Checks the name and descriptor of a field, local variable or record component, and returns them.
    pub(super) fn field_like(&mut self, name: CpIndex, descriptor: CpIndex, at: usize) -> Result<(&'a [u8], &'a [u8])> {
        let name = self.legal(name, Role::FieldName, b"", at)?;
        Ok((name, self.legal(descriptor, Role::FieldDescriptor, name, at)?))
    }

    /// Checks the name and descriptor of a method, each by itself, and returns them.
    pub(super) fn method_like(
        &mut self,
        name: CpIndex,
        descriptor: CpIndex,
        at: usize,
    ) -> Result<(&'a [u8], &'a [u8])> {
        let name = self.legal(name, Role::MethodName, b"", at)?;
        Ok((name, self.legal(descriptor, Role::MethodDescriptor, name, at)?))
    }

    /// Checks that an initialiser returns `void`, and from version 51 that `<clinit>` takes nothing.
    pub(super) fn initializer(&self, name: &[u8], descriptor: &[u8], at: usize) -> Result<()> {
        let legal = match name {
            b"<clinit>" if self.major >= 51 => descriptor == b"()V",
            [b'<', ..] => descriptor.ends_with(b")V"),
            _ => true,
        };
        if legal { Ok(()) } else { Err(self.illegal(descriptor, Role::MethodDescriptor, name, at)) }
    }
}
