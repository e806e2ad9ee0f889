//! The library classes and fields that the VM itself uses.

use std::sync::OnceLock;

use loader::{ClassRef, Kind, MethodRef};

use crate::{Mutator, Result, vm};

/// The classes that are loaded before any Java code runs, and the offsets of their fields.
#[expect(missing_docs, reason = "each is named for its class and field")]
pub struct Known {
    pub object: ClassRef,
    pub class: ClassRef,
    pub string: ClassRef,
    pub cloneable: ClassRef,
    pub serializable: ClassRef,
    pub throwable: ClassRef,
    pub thread: ClassRef,
    pub reference: ClassRef,
    pub class_loader: ClassRef,
    pub object_array: ClassRef,
    pub byte_array: ClassRef,
    /// Indexed by [`Kind`].
    primitive_arrays: [ClassRef; 8],

    pub string_value: u32,
    pub string_coder: u32,
    /// Holds the address of the mirror's `loader::Class`.
    pub class_vm_class: u32,
    pub class_vm_statics: u32,
    pub class_vm_modifiers: u32,
    pub class_loader_field: u32,
    pub class_module: u32,
    pub class_component_type: u32,
    pub class_data: u32,
    /// The library's own field where it has one, and otherwise the VM's.
    pub class_protection_domain: u32,
    pub class_signers: u32,
    pub class_initialization_error: u32,
    /// `modifiers` and `primitive`, from JDK 25.
    pub class_modifiers_and_primitive: Option<(u32, u32)>,
    pub loader_vm_data: u32,
    pub throwable_message: u32,
    pub throwable_cause: u32,
    pub reference_referent: u32,
    pub reference_discovered: u32,
    pub reference_next: u32,
    pub thread_name: u32,
    pub thread_eetop: u32,
    pub thread_interrupted: u32,
    /// From JDK 19, the next three fields are in the object that this one refers to.
    pub thread_holder: Option<u32>,
    pub thread_status: u32,
    pub thread_daemon: u32,
    pub thread_group: u32,
}

impl Known {
    pub(crate) fn find(
        load: &dyn Fn(&str) -> core::result::Result<ClassRef, String>,
    ) -> core::result::Result<Known, String> {
        let optional = |class: ClassRef, name: &str| class.find_field(name).map(|field| field.offset());
        let field = |class: ClassRef, name: &str| {
            optional(class, name).ok_or_else(|| format!("{} has no field {name}", class.name()))
        };
        let object = load("java/lang/Object")?;
        let serializable = load("java/io/Serializable")?;
        let class = load("java/lang/Class")?;
        let cloneable = load("java/lang/Cloneable")?;
        let string = load("java/lang/String")?;
        let throwable = load("java/lang/Throwable")?;
        let thread = load("java/lang/Thread")?;
        let reference = load("java/lang/ref/Reference")?;
        let class_loader = load("java/lang/ClassLoader")?;
        let thread_holder = optional(thread, "holder");
        let holder = if thread_holder.is_some() { load("java/lang/Thread$FieldHolder")? } else { thread };
        let mut primitive_arrays = [object; 8];
        for (array, name) in primitive_arrays.iter_mut().zip(["[Z", "[B", "[C", "[S", "[I", "[J", "[F", "[D"]) {
            *array = load(name)?;
        }
        Ok(Known {
            object,
            class,
            string,
            cloneable,
            serializable,
            throwable,
            thread,
            reference,
            class_loader,
            object_array: load("[Ljava/lang/Object;")?,
            byte_array: primitive_arrays[Kind::Byte as usize],
            primitive_arrays,
            string_value: field(string, "value")?,
            string_coder: field(string, "coder")?,
            class_vm_class: field(class, "vm_class")?,
            class_vm_modifiers: field(class, "vm_modifiers")?,
            class_vm_statics: field(class, "vm_statics")?,
            class_loader_field: field(class, "classLoader")?,
            class_module: field(class, "module")?,
            class_component_type: field(class, "componentType")?,
            class_data: field(class, "classData")?,
            class_protection_domain: field(class, "protectionDomain")
                .or_else(|_| field(class, "vm_protection_domain"))?,
            class_signers: field(class, "signers").or_else(|_| field(class, "vm_signers"))?,
            class_initialization_error: field(class, "vm_initialization_error")?,
            class_modifiers_and_primitive: optional(class, "modifiers").zip(optional(class, "primitive")),
            loader_vm_data: field(class_loader, "vm_data")?,
            throwable_message: field(throwable, "detailMessage")?,
            throwable_cause: field(throwable, "cause")?,
            reference_referent: field(reference, "referent")?,
            reference_discovered: field(reference, "discovered")?,
            reference_next: field(reference, "next")?,
            thread_name: field(thread, "name")?,
            thread_eetop: field(thread, "eetop")?,
            thread_interrupted: field(thread, "interrupted")?,
            thread_holder,
            thread_status: field(holder, "threadStatus")?,
            thread_daemon: field(holder, "daemon")?,
            thread_group: field(holder, "group")?,
        })
    }

    /// The class of arrays of a primitive type.
    ///
    /// # Panics
    ///
    /// If `element` is `Reference` or `Void`.
    #[inline]
    pub fn primitive_array(&self, element: Kind) -> ClassRef {
        self.primitive_arrays[element as usize]
    }
}

/// The cache behind one use of [`known_class!`](crate::known_class) or its siblings.
#[doc(hidden)]
#[inline]
pub fn cached<T: Copy>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<T> {
    match cell.get() {
        Some(&found) => Ok(found),
        // No lock is held while `find` loads classes. Threads that race find the same thing.
        None => find().map(|found| *cell.get_or_init(|| found)),
    }
}

impl Mutator {
    /// The offset of a field that a boot class declares. Throws if there is none.
    #[cold]
    pub fn boot_field(&mut self, class: &str, name: &str) -> Result<u32> {
        match self.boot_class(class)?.find_field(name) {
            Some(field) => Ok(field.offset()),
            None => Err(self.throw_new("java/lang/NoSuchFieldError", format_args!("{class}.{name}"))),
        }
    }

    /// A method that a boot class declares. Throws if there is none.
    #[cold]
    pub fn boot_method(&mut self, class: &str, name: &str, descriptor: &str) -> Result<MethodRef> {
        self.boot_class(class)?
            .find_method(name, descriptor)
            .ok_or_else(|| self.throw_new("java/lang/NoSuchMethodError", format_args!("{class}.{name}{descriptor}")))
    }

    /// Loads a class with the boot loader, by its internal name. It is not initialised.
    pub fn boot_class(&mut self, name: &str) -> Result<ClassRef> {
        let area = vm().area;
        self.load_class(area.boot_loader(), area.intern(name.as_bytes()))
    }
}

/// [`Mutator::boot_class`], looked up once.
#[macro_export]
macro_rules! known_class {
    ($m:expr, $class:expr) => {{
        static CELL: ::std::sync::OnceLock<$crate::prelude::ClassRef> = ::std::sync::OnceLock::new();
        $crate::known::cached(&CELL, || $m.boot_class($class))
    }};
}

/// [`Mutator::boot_field`], looked up once.
#[macro_export]
macro_rules! known_field {
    ($m:expr, $class:expr, $name:expr) => {{
        static CELL: ::std::sync::OnceLock<u32> = ::std::sync::OnceLock::new();
        $crate::known::cached(&CELL, || $m.boot_field($class, $name))
    }};
}

/// [`Mutator::boot_method`], looked up once.
#[macro_export]
macro_rules! known_method {
    ($m:expr, $class:expr, $name:expr, $descriptor:expr) => {{
        static CELL: ::std::sync::OnceLock<$crate::prelude::MethodRef> = ::std::sync::OnceLock::new();
        $crate::known::cached(&CELL, || $m.boot_method($class, $name, $descriptor))
    }};
}
