//! Runs the verifier on a class that is being linked, and answers its questions from the class's loader.

use classfile::{ClassFile, FieldFlags, MethodFlags};
use verifier::{ClassId, ErrorKind, Hierarchy, Missing};

use crate::prelude::*;

/// The classes that one class can see. A class's number is its address.
struct Surroundings<'m> {
    mutator: &'m mut Mutator,
    class: ClassRef,
}

fn id(class: ClassRef) -> ClassId {
    ClassId(class.address())
}

fn class_of(id: ClassId) -> ClassRef {
    // SAFETY: the verifier passes back only the numbers that `id` made. Each is that of the class being linked, of a
    // class that its loader has recorded, or of a superclass of those, so none is unloaded meanwhile.
    unsafe { Class::from_address(id.0) }
}

impl Hierarchy for Surroundings<'_> {
    fn enter(&mut self, _: &ClassFile<'_>) -> core::result::Result<ClassId, Missing> {
        Ok(id(self.class))
    }

    /// A failure leaves its exception pending.
    fn load(&mut self, name: &[u8]) -> core::result::Result<ClassId, Missing> {
        let loaded = self.mutator.load_class(self.class.loader(), self.class.loader().intern(name));
        loaded.map(id).map_err(|Throw| Missing(name.to_vec()))
    }

    fn name(&self, class: ClassId) -> &[u8] {
        class_of(class).name().as_bytes()
    }

    fn superclass(&self, class: ClassId) -> Option<ClassId> {
        class_of(class).superclass().map(id)
    }

    fn is_interface(&self, class: ClassId) -> bool {
        class_of(class).is_interface()
    }

    fn is_protected(&self, class: ClassId, name: &[u8], descriptor: &[u8]) -> Option<bool> {
        let class = class_of(class);
        if descriptor.starts_with(b"(") {
            return Some(class.declared_method(name, descriptor)?.flags().contains(MethodFlags::PROTECTED));
        }
        let mut fields = class.fields().iter();
        let field = fields.find(|field| field.name_bytes() == name && field.descriptor().as_bytes() == descriptor)?;
        Some(field.flags().contains(FieldFlags::PROTECTED))
    }

    fn share_package(&self, a: ClassId, b: ClassId) -> bool {
        let (a, b) = (class_of(a), class_of(b));
        a.loader() == b.loader() && a.package() == b.package()
    }

    fn is_hidden(&self) -> bool {
        self.class.is_hidden()
    }
}

pub(crate) fn verify(mutator: &mut Mutator, class: ClassRef) -> Result<()> {
    // The accessors that reflection generates break the rules on purpose.
    let is_accessor = class.is_trusted() && !class.loader().is_boot();
    let Some(file) = class.file().filter(|_| !is_accessor) else { return Ok(()) };
    let Err(error) = verifier::verify(file, &mut Surroundings { mutator, class }) else { return Ok(()) };
    Err(match error.kind() {
        ErrorKind::Missing(_) => Throw,
        ErrorKind::Format(_) | ErrorKind::StackMapFormat(_) => mutator.throw_new("java/lang/ClassFormatError", &error),
        _ => mutator.throw_new("java/lang/VerifyError", explain(&error)),
    })
}

/// The message of a `VerifyError`, laid out as `java` does it.
fn explain(error: &verifier::Error) -> String {
    let (rule, reason) = match error.kind() {
        ErrorKind::Mismatch { rule, expected, found } => {
            (rule.clone(), format!("  Reason:\n    Expected {expected}, found {found}\n"))
        }
        kind => (kind.to_string(), String::new()),
    };
    let at = error.bci().map(|bci| format!(" @{bci}: {}", error.opcode().map_or("<illegal>", |it| it.mnemonic())));
    let (class, method, at) = (error.class(), error.method().unwrap_or_default(), at.unwrap_or_default());
    format!("{rule}\nException Details:\n  Location:\n    {class}.{method}{at}\n{reason}")
}
