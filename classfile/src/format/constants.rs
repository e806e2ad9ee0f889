//! Format checks of the constant pool (JVMS 4.4).

use super::{Checker, ensure, names::Role};
use crate::{ClassFlags, Constant, CpIndex, NameAndType, ReferenceKind, Result, Tag, mutf8};

impl<'a> Checker<'_, 'a> {
    /// Checks every constant, and returns the number of bootstrap methods that they need.
    pub(super) fn constants(&mut self) -> Result<usize> {
        let (pool, mut bootstrap_count) = (self.pool, 0);
        for (index, tag) in pool.tags() {
            let at = pool.offset(index);
            let since = match tag {
                Tag::MethodHandle | Tag::MethodType | Tag::InvokeDynamic => 51,
                Tag::Dynamic => 55,
                _ => 0,
            };
            ensure!(self, self.major >= since, at, "Class file version does not support constant tag {}", tag as u8);
            let Ok(constant) = pool.get(index) else {
                return Err(self.fail(at, format_args!("Bad method handle kind at constant pool index {}", index.0)));
            };
            match constant {
                Constant::Utf8(text) => {
                    ensure!(self, mutf8::is_valid(text, self.major <= 47), at, "Illegal UTF8 string in constant pool");
                }
                Constant::Integer(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_) => {}
                Constant::Class(name) => drop(self.legal(name, Role::ClassName, b"", at)?),
                Constant::MethodType(descriptor) => drop(self.legal(descriptor, Role::MethodDescriptor, b"", at)?),
                Constant::String(text) => self.refers(text, Tag::Utf8, at)?,
                Constant::NameAndType { name, descriptor } => {
                    if pool.utf8(descriptor).is_ok_and(|text| text.starts_with(b"(")) {
                        let (name, descriptor) = self.method_like(name, descriptor, at)?;
                        // From Java 18 on, only a use of the pair is held to this.
                        if self.max_major < 62 {
                            self.initializer(name, descriptor, at)?;
                        }
                    } else {
                        self.field_like(name, descriptor, at)?;
                    }
                }
                Constant::Fieldref { class, name_and_type } => {
                    self.refers(class, Tag::Class, at)?;
                    self.pair(name_and_type, Role::FieldDescriptor, at)?;
                }
                Constant::Methodref { class, name_and_type }
                | Constant::InterfaceMethodref { class, name_and_type } => {
                    self.refers(class, Tag::Class, at)?;
                    let NameAndType { name, descriptor } = self.pair(name_and_type, Role::MethodDescriptor, at)?;
                    if tag == Tag::Methodref && name.starts_with(b"<") {
                        ensure!(self, name == b"<init>", at, "Bad method name at constant pool index {}", index.0);
                        self.initializer(name, descriptor, at)?;
                    }
                }
                Constant::Dynamic { bootstrap, name_and_type }
                | Constant::InvokeDynamic { bootstrap, name_and_type } => {
                    let role = if tag == Tag::Dynamic { Role::FieldDescriptor } else { Role::MethodDescriptor };
                    self.pair(name_and_type, role, at)?;
                    bootstrap_count = bootstrap_count.max(usize::from(bootstrap) + 1);
                }
                Constant::MethodHandle { kind, reference } => self.method_handle(kind, reference, at)?,
                Constant::Module(_) | Constant::Package(_) => {
                    // A module is refused for its flags instead.
                    let is_module = self.class.effective_flags().contains(ClassFlags::MODULE);
                    ensure!(self, is_module, at, "Unknown constant tag {}", tag as u8);
                }
            }
        }
        Ok(bootstrap_count)
    }

    fn refers(&self, index: CpIndex, tag: Tag, at: usize) -> Result<()> {
        ensure!(self, self.is(index, tag), at, "Invalid constant pool index {}", index.0);
        Ok(())
    }

    /// Returns the `NameAndType` at `index` if its descriptor is of the kind that `role` calls for.
    fn pair(&self, index: CpIndex, role: Role, at: usize) -> Result<NameAndType<'a>> {
        let Ok(pair) = self.pool.name_and_type(index) else {
            return Err(self.fail(at, format_args!("Invalid constant pool index {}", index.0)));
        };
        if pair.descriptor.starts_with(b"(") != (role == Role::MethodDescriptor) {
            return Err(self.illegal(pair.descriptor, role, pair.name, at));
        }
        Ok(pair)
    }

    fn method_handle(&self, kind: ReferenceKind, reference: CpIndex, at: usize) -> Result<()> {
        use ReferenceKind::*;
        let index = reference.0;
        let Ok(member) = self.pool.member_ref(reference) else {
            return Err(self.fail(at, format_args!("Invalid constant pool index {index}")));
        };
        let fits = match (kind, member.tag) {
            (GetField | GetStatic | PutField | PutStatic, Tag::Fieldref) => return Ok(()),
            (InvokeInterface, Tag::InterfaceMethodref) => return Ok(()),
            (InvokeVirtual | InvokeStatic | InvokeSpecial | NewInvokeSpecial, Tag::Methodref) => true,
            (InvokeStatic | InvokeSpecial, Tag::InterfaceMethodref) => self.major >= 52,
            _ => false,
        };
        ensure!(self, fits, at, "Invalid constant pool index {index} for a method handle of kind {}", kind as u8);
        let what = if kind == NewInvokeSpecial { "constructor" } else { "method" };
        let fits = (member.name == b"<init>") == (kind == NewInvokeSpecial);
        ensure!(self, fits, at, "Bad {what} name at constant pool index {index}");
        Ok(())
    }
}
