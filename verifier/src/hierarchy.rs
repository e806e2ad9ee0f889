//! What the verifier asks about other classes.

use classfile::ClassFile;

/// A class or interface, numbered as its [`Hierarchy`] likes. Two classes of one name have different numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub u32);

/// The name of a class that cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing(pub Vec<u8>);

/// The classes around the one that is being verified. A JVM answers from its class loaders; a tool uses
/// [`Classes`](crate::Classes).
///
/// The verifier asks only when a verdict depends on the answer, and never about an array type. It passes back only
/// the numbers that it was given, and counts on every chain of superclasses to end.
pub trait Hierarchy {
    /// Introduces the class that is being verified, and loads its superclasses. This comes before any other question
    /// about that class's code.
    fn enter(&mut self, class: &ClassFile<'_>) -> Result<ClassId, Missing>;

    /// The class that `name` stands for in the class that is being verified, loaded with its superclasses.
    fn load(&mut self, name: &[u8]) -> Result<ClassId, Missing>;

    /// The name of a class.
    fn name(&self, class: ClassId) -> &[u8];

    /// The superclass. Only `java/lang/Object` has none.
    fn superclass(&self, class: ClassId) -> Option<ClassId>;

    /// Whether a class is an interface.
    fn is_interface(&self, class: ClassId) -> bool;

    /// Whether a field or method is `protected`, or `None` if `class` itself does not declare it.
    fn is_protected(&self, class: ClassId, name: &[u8], descriptor: &[u8]) -> Option<bool>;

    /// Whether two classes are in one run-time package. By default their names decide.
    fn share_package(&self, a: ClassId, b: ClassId) -> bool {
        let package = |class| {
            let name = self.name(class);
            &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
        };
        package(a) == package(b)
    }

    /// Whether the class that is being verified is hidden, so that its name stands for it only in a `Class`
    /// constant, and for some other class in a descriptor.
    fn is_hidden(&self) -> bool {
        false
    }
}
