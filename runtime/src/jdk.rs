//! What differs between JDK versions, and the fields that the VM adds to the library's classes.

use std::path::PathBuf;

use loader::{ClassRef, InjectedField, Kind, MethodRef};

use crate::{Handle, Mutator, Result, known_field, known_method, vm};

/// The JDK whose class library runs.
#[derive(Clone, Debug)]
pub struct Jdk {
    /// Its folder.
    pub home: PathBuf,
    /// Its feature release, such as 17.
    pub release: u32,
}

impl Jdk {
    pub(crate) fn new(home: PathBuf, object: ClassRef) -> Jdk {
        // A JDK compiles `java.base` for its own release, and class-file versions are 44 ahead of releases.
        let release = object.file().map_or(0, |file| u32::from(file.version().major) - 44);
        Jdk { home, release }
    }

    /// Whether the library lets a virtual thread leave its carrier while it holds a monitor or waits for one.
    pub(crate) fn unmounts_at_monitors(&self) -> bool {
        self.release >= 24
    }
}

const fn inject(class: &'static str, name: &'static str, kind: Kind) -> InjectedField {
    InjectedField { class, name, kind }
}

pub(crate) const INJECTED_FIELDS: &[InjectedField] = &[
    inject("java/lang/Class", "vm_class", Kind::Int),
    inject("java/lang/Class", "vm_statics", Kind::Int),
    inject("java/lang/Class", "vm_modifiers", Kind::Int),
    inject("java/lang/Class", "vm_protection_domain", Kind::Reference),
    inject("java/lang/Class", "vm_signers", Kind::Reference),
    inject("java/lang/Class", "vm_initialization_error", Kind::Reference),
    inject("java/lang/ClassLoader", "vm_data", Kind::Int),
    inject("jdk/internal/vm/StackChunk", "vm_stack", Kind::Long),
    inject("jdk/internal/vm/StackChunk", "vm_references", Kind::Reference),
    inject("java/lang/Module", "vm_module", Kind::Int),
    inject("java/lang/invoke/MemberName", "vm_target", Kind::Int),
    inject("java/lang/invoke/MemberName", "vm_index", Kind::Int),
    inject("java/lang/invoke/ResolvedMethodName", "vm_target", Kind::Int),
];

const PRIVILEGED_CALL: (&str, &str) = ("java/security/AccessController", "executePrivileged");

/// Whether a method is the one that runs a `doPrivileged` action, up to JDK 23.
pub fn is_privileged_call(method: MethodRef) -> bool {
    method.class().name() == PRIVILEGED_CALL.0 && method.name_bytes() == PRIVILEGED_CALL.1.as_bytes()
}

/// The library's methods that are native on this VM.
pub(crate) const REPLACED_METHODS: &[(&str, &str)] = &[
    // Only the arguments of a native frame can be read from the stack.
    PRIVILEGED_CALL,
    // These save starting the annotation parser and method handles.
    ("jdk/internal/reflect/Reflection", "isCallerSensitive"),
    ("jdk/internal/reflect/MethodHandleAccessorFactory", "useNativeAccessor"),
];

impl Mutator {
    /// Tells the library about a thread that it did not start itself.
    pub(crate) fn announce_attached_thread(&mut self, thread: Handle, group: Handle) -> Result<()> {
        // From JDK 19, a group no longer lists its threads.
        if vm().known.thread_holder.is_none() {
            let add = known_method!(self, "java/lang/ThreadGroup", "add", "(Ljava/lang/Thread;)V")?;
            self.call(add, &[group.into(), thread.into()])?;
        }
        Ok(())
    }

    /// Gives a `Thread` the priority that its constructor, which sees it as its own parent, will inherit.
    pub(crate) fn prepare_attached_thread(&mut self, thread: Handle) -> Result<()> {
        if vm().known.thread_holder.is_none() {
            let priority = known_field!(self, "java/lang/Thread", "priority")?;
            self.get(thread).set::<i32>(priority, 5);
        }
        Ok(())
    }
}
