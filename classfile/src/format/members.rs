//! Format checks of fields, methods and method bodies (JVMS 4.5, 4.6 and 4.7.3).

use alloc::{format, vec::Vec};

use super::{Checker, attributes::Seen, duplicate, ensure, names::Role, text};
use crate::{
    Attribute, AttributeKind as K, AttributeValue as V, ClassFlags, Code, ConstantPool, ErrorKind, FieldFlags, Method,
    MethodDescriptor, MethodFlags, Result, Tag, attribute::LocalVariable,
};

impl Method<'_> {
    /// The access flags as a JVM takes them: without undefined bits, and with `<clinit>` simply static.
    pub fn effective_flags(&self, pool: &ConstantPool<'_>) -> MethodFlags {
        let flags = MethodFlags::from_bits_truncate(self.flags.bits());
        match (pool.utf8(self.name_index), pool.major()) {
            (Ok(b"<clinit>"), ..=50) => MethodFlags::STATIC,
            (Ok(b"<clinit>"), 51..=60) => flags & (MethodFlags::STATIC | MethodFlags::STRICT),
            (Ok(b"<clinit>"), _) => flags & MethodFlags::STATIC,
            _ => flags,
        }
    }
}

/// Whether more than one of public, private and protected is set.
fn mixed_visibility(flags: u16) -> bool {
    (flags & 7).count_ones() > 1
}

/// A member's name and descriptor. The lengths come first to make most comparisons cheap.
type MemberKey<'a> = ([usize; 2], &'a [u8], &'a [u8]);

impl<'a> Checker<'_, 'a> {
    fn in_interface(&self) -> bool {
        self.class.flags().contains(ClassFlags::INTERFACE)
    }

    fn distinct(&self, what: &str, mut keys: Vec<MemberKey<'_>>) -> Result<()> {
        let Some((_, name, descriptor)) = duplicate(&mut keys) else { return Ok(()) };
        let (name, descriptor, at) = (text(name), text(descriptor), self.class.header_offset());
        Err(self.fail(at, format_args!("Duplicate {what} name \"{name}\" with signature \"{descriptor}\"")))
    }

    pub(super) fn fields(&mut self) -> Result<()> {
        use FieldFlags as F;
        let mut keys = Vec::with_capacity(self.class.fields().len());
        for field in self.class.fields() {
            let (at, flags) = (field.offset() as usize, F::from_bits_truncate(field.flags.bits()));
            let illegal = if self.in_interface() {
                let ignored = if self.major < 49 { F::SYNTHETIC | F::ENUM } else { F::SYNTHETIC };
                flags - ignored != F::PUBLIC | F::STATIC | F::FINAL
            } else {
                mixed_visibility(flags.bits()) || flags.contains(F::FINAL | F::VOLATILE)
            };
            if illegal {
                let message = format!("Illegal field modifiers in class {}: 0x{:X}", self.name, flags.bits());
                return Err(Self::refuse(at, message));
            }
            let (name, descriptor) = self.field_like(field.name_index, field.descriptor_index, at)?;
            keys.push(([name.len(), descriptor.len()], name, descriptor));
            let mut seen = Seen::default();
            for attribute in field.attributes {
                match self.kind(&attribute)? {
                    Some(K::ConstantValue) if flags.contains(F::STATIC) => {
                        if let V::ConstantValue(index) = self.once(&attribute, K::ConstantValue, &mut seen)? {
                            let tag = match descriptor {
                                b"J" => Some(Tag::Long),
                                b"F" => Some(Tag::Float),
                                b"D" => Some(Tag::Double),
                                b"Ljava/lang/String;" => Some(Tag::String),
                                [_] => Some(Tag::Integer),
                                _ => None,
                            };
                            let fits = tag.is_some_and(|tag| self.is(index, tag));
                            ensure!(self, fits, attribute.offset, "Inconsistent constant value type");
                        }
                    }
                    Some(kind) => self.declaration_attribute(&attribute, kind, &mut seen)?,
                    None => {}
                }
            }
        }
        self.distinct("field", keys)
    }

    fn has_legal_flags(&self, name: &[u8], flags: MethodFlags) -> bool {
        use MethodFlags as F;
        let since_49 = |more: F| if self.major >= 49 { more } else { F::empty() };
        let strict = if self.major < 61 { F::STRICT } else { F::empty() };
        let is_abstract = flags.contains(F::ABSTRACT);
        let banned = if self.in_interface() && self.major >= 52 {
            if flags.contains(F::PUBLIC) == flags.contains(F::PRIVATE) {
                return false;
            }
            let banned = F::NATIVE | F::PROTECTED | F::FINAL | F::SYNCHRONIZED;
            if is_abstract { banned | F::PRIVATE | F::STATIC | strict } else { banned }
        } else if self.in_interface() {
            if !flags.contains(F::PUBLIC | F::ABSTRACT) {
                return false;
            }
            F::STATIC | F::FINAL | F::NATIVE | since_49(F::PRIVATE | F::PROTECTED | F::SYNCHRONIZED | F::STRICT)
        } else if mixed_visibility(flags.bits()) {
            return false;
        } else if name == b"<init>" {
            F::STATIC | F::FINAL | F::SYNCHRONIZED | F::NATIVE | F::ABSTRACT | since_49(F::BRIDGE)
        } else if is_abstract {
            F::FINAL | F::NATIVE | F::PRIVATE | F::STATIC | since_49(F::SYNCHRONIZED | strict)
        } else {
            F::empty()
        };
        !flags.intersects(banned)
    }

    pub(super) fn methods(&mut self) -> Result<()> {
        let mut keys = Vec::with_capacity(self.class.methods().len());
        for method in self.class.methods() {
            let (at, flags) = (method.offset() as usize, method.effective_flags(self.pool));
            let (name, descriptor) = self.method_like(method.name_index, method.descriptor_index, at)?;
            keys.push(([name.len(), descriptor.len()], name, descriptor));
            if name == b"<clinit>" {
                ensure!(self, flags.contains(MethodFlags::STATIC), at, "Method <clinit> is not static");
            } else if !self.has_legal_flags(name, flags) {
                let (name, class, flags) = (text(name), &self.name, flags.bits());
                return Err(Self::refuse(
                    at,
                    format!("Method {name} in class {class} has illegal modifiers: 0x{flags:X}"),
                ));
            }
            let misplaced = name == b"<init>" && self.in_interface();
            ensure!(self, !misplaced, at, "Interface cannot have a method named <init>");
            self.initializer(name, descriptor, at)?;
            let receiver = usize::from(!flags.contains(MethodFlags::STATIC));
            let slots = receiver + MethodDescriptor::parse(descriptor)?.parameter_slots();
            ensure!(self, slots <= 255, at, "Too many arguments in method signature");

            let has_body = !flags.intersects(MethodFlags::NATIVE | MethodFlags::ABSTRACT);
            let mut seen = Seen::default();
            for attribute in method.attributes {
                let Some(kind) = self.kind(&attribute)? else { continue };
                match kind {
                    K::Code => {
                        ensure!(self, has_body, attribute.offset, "Code attribute in native or abstract methods");
                        self.first(&attribute, kind, &mut seen)?;
                        self.code(&attribute, slots)?;
                    }
                    K::Exceptions => {
                        if let V::Exceptions(classes) = self.value(&attribute, kind)? {
                            self.classes(classes, "Exception name has bad type at constant pool", &attribute)?;
                        }
                    }
                    K::MethodParameters => drop(self.once(&attribute, kind, &mut seen)?),
                    K::RuntimeVisibleParameterAnnotations
                    | K::RuntimeInvisibleParameterAnnotations
                    | K::AnnotationDefault => self.first(&attribute, kind, &mut seen)?,
                    _ => self.declaration_attribute(&attribute, kind, &mut seen)?,
                }
            }
            let complete = !has_body || seen.has(K::Code);
            ensure!(self, complete, at, "Absent Code attribute in method that is not native or abstract");
        }
        self.distinct("method", keys)
    }

    fn code(&mut self, attribute: &Attribute<'a>, argument_slots: usize) -> Result<()> {
        let at = attribute.offset as usize;
        let code = attribute.code().map_err(|error| match (error.kind(), attribute.data) {
            (ErrorKind::Expected(_), &[_, _, _, _, a, b, c, d, ..]) => {
                self.fail(at + 4, format_args!("Invalid method Code length {}", u32::from_be_bytes([a, b, c, d])))
            }
            _ => self.fail(error.offset(), format_args!("Code segment has wrong length")),
        })?;
        ensure!(self, argument_slots <= code.max_locals.into(), at, "Arguments can't fit into locals");
        let len = code.bytes.len() as u16;
        for entry in code.exception_table() {
            ensure!(self, entry.start < entry.end && entry.end.0 <= len, at, "Illegal exception table range");
            ensure!(self, entry.handler.0 < len, at, "Illegal exception table handler");
            let fits = entry.catch_type.is_none_or(|index| self.is(index, Tag::Class));
            ensure!(self, fits, at, "Catch type in exception table has bad constant type");
        }
        let (mut seen, mut variables, mut generic) = (Seen::default(), Vec::new(), Vec::new());
        for attribute in code.attributes {
            match self.kind(&attribute)? {
                Some(K::StackMapTable) => self.first(&attribute, K::StackMapTable, &mut seen)?,
                Some(kind @ (K::LineNumberTable | K::LocalVariableTable | K::LocalVariableTypeTable)) => {
                    let (table, keys) = match self.value(&attribute, kind)? {
                        V::LocalVariableTable(table) => (table, &mut variables),
                        V::LocalVariableTypeTable(table) => (table, &mut generic),
                        V::LineNumberTable(mut lines) => {
                            let fits = lines.all(|line| line.start.0 < len);
                            ensure!(self, fits, attribute.offset, "Invalid pc in LineNumberTable");
                            continue;
                        }
                        _ => continue,
                    };
                    keys.reserve(table.len());
                    for variable in table {
                        self.local_variable(variable, kind, &code, attribute.offset as usize)?;
                        keys.push((variable.slot, variable.start, variable.length, variable.name));
                    }
                }
                _ => {}
            }
        }
        if self.major >= 49 && !variables.is_empty() {
            let name = |index| text(self.pool.utf8(index).unwrap_or_default());
            for (table, keys) in [("LocalVariableTable", &mut variables), ("LocalVariableTypeTable", &mut generic)] {
                if let Some(key) = duplicate(keys) {
                    return Err(self.fail(at, format_args!("Duplicated {table} attribute entry '{}'", name(key.3))));
                }
            }
            for key in generic {
                let matched = variables.binary_search(&key).is_ok();
                ensure!(self, matched, at, "LVTT entry for '{}' does not match any LVT entry", name(key.3));
            }
        }
        Ok(())
    }

    fn local_variable(&mut self, variable: LocalVariable, kind: K, code: &Code<'_>, at: usize) -> Result<()> {
        let LocalVariable { start, length, name, descriptor, slot } = variable;
        let (table, len) = (kind.name(), code.bytes.len());
        ensure!(self, usize::from(start) < len, at, "Invalid pc {start} in {table}");
        ensure!(self, usize::from(start) + usize::from(length) <= len, at, "Invalid length {length} in {table}");
        let wide = if kind == K::LocalVariableTable {
            matches!(self.field_like(name, descriptor, at)?.1, b"J" | b"D")
        } else {
            self.legal(name, Role::FieldName, b"", at)?;
            let fits = self.is(descriptor, Tag::Utf8);
            ensure!(self, fits, at, "Signature index {} in {table} has bad constant type", descriptor.0);
            false
        };
        ensure!(
            self,
            u32::from(slot) + u32::from(wide) < code.max_locals.into(),
            at,
            "Invalid index {slot} in {table}"
        );
        Ok(())
    }
}
