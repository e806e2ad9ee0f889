//! The first step of a definition: reading and checking the class file.

use std::borrow::Cow;

use classfile::{ClassFile, ClassFlags, FormatOptions, Version};
use smallvec::SmallVec;

use crate::class::Traits;
use crate::error::fail;
use crate::pool::Contents;
use crate::{BootSource, ClassRef, LinkError, LoaderRef, MethodArea, ModuleRef, Symbol};

/// The bytes of a class.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// From [`MethodArea::find_boot_class`]. They are used in place.
    Boot(BootSource),
    /// From anywhere else. They are copied, unless they lie in the [image](MethodArea::image).
    Bytes(&'a [u8]),
}

/// How to define a class.
#[derive(Clone, Copy, Debug, Default)]
pub struct DefineOptions {
    /// The name that the class must have. A hidden class is given this name instead.
    pub name: Option<Symbol>,
    /// Skips the format checks.
    pub trusted: bool,
    /// Makes it a hidden class.
    pub hidden: Option<Hidden>,
    /// Honours the JDK's internal annotations whatever the loader.
    pub vm_annotations: bool,
}

/// How to define a hidden class.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hidden {
    /// The host of the nest that it joins. With `None` it hosts its own.
    pub nest_host: Option<ClassRef>,
    /// Whether it lives as long as its loader.
    pub strong: bool,
}

/// A class file that waits for its supertypes.
pub struct Parsed {
    pub(super) contents: Contents,
    pub(super) loader: LoaderRef,
    /// The module that the class's package joins if it is new.
    pub(super) module: ModuleRef,
    pub(super) options: DefineOptions,
    pub(super) name: Symbol,
    super_name: Option<Symbol>,
    interface_names: SmallVec<[Symbol; 4]>,
}

impl Parsed {
    /// The name of the class.
    pub fn name(&self) -> Symbol {
        self.name
    }

    /// The name of its superclass.
    pub fn super_name(&self) -> Option<Symbol> {
        self.super_name
    }

    /// The names of its direct superinterfaces.
    pub fn interface_names(&self) -> &[Symbol] {
        &self.interface_names
    }

    pub(super) fn is_interface(&self) -> bool {
        self.contents.file().flags().contains(ClassFlags::INTERFACE)
    }

    pub(super) fn traits(&self, superclass: Option<ClassRef>) -> Traits {
        let file = self.contents.file();
        let has =
            |since, name| file.version() >= Version::java(since) && file.attributes().find(file.pool(), name).is_some();
        let is_final = file.flags().contains(ClassFlags::FINAL);
        let mut traits = superclass.map_or(Traits::empty(), |superclass| superclass.traits & Traits::ACCESSOR);
        if self.loader.is_boot() && self.name == "jdk/internal/reflect/MagicAccessorImpl" {
            traits |= Traits::ACCESSOR;
        }
        traits.set(Traits::HIDDEN, self.options.hidden.is_some());
        traits.set(Traits::TRUSTED, self.options.trusted);
        traits.set(Traits::VM_ANNOTATIONS, self.options.vm_annotations || self.loader.is_privileged());
        traits.set(Traits::SEALED, !is_final && has(17, b"PermittedSubclasses"));
        let extends_record = self.super_name.is_some_and(|name| name == "java/lang/Record");
        traits.set(Traits::RECORD, is_final && extends_record && has(16, b"Record"));
        traits
    }
}

impl MethodArea {
    /// The first step of a definition. It fails with [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the area has no
    /// room for the class.
    pub fn parse(&self, loader: LoaderRef, source: Source<'_>, options: DefineOptions) -> Result<Parsed, LinkError> {
        let (bytes, module) = match source {
            Source::Boot(source) => (source.bytes.into(), source.module),
            Source::Bytes(bytes) => {
                (self.image().part(bytes).map_or_else(|| bytes.to_vec().into(), Cow::Borrowed), loader.unnamed_module())
            }
        };
        if self.image().part(&bytes).is_some() {
            self.image().note_read(bytes.len());
        }
        let contents = Contents::new(bytes, |bytes| {
            if options.trusted {
                return ClassFile::parse(bytes);
            }
            let rules = self.rules();
            let format = FormatOptions { max_major: 44 + rules.release, enable_preview: rules.enable_preview };
            ClassFile::parse_checked(bytes, options.name.map(Symbol::as_bytes), &format)
        })?;
        let file = contents.file();
        // The JDK's own classes are let through, so that there is always code to report the error with.
        if !matches!(source, Source::Boot(_)) && !self.space.has_room_for(contents.size()) {
            fail!(OutOfMemory, "Metaspace");
        }
        let own = loader.intern(file.name()?);
        let name = match options.name {
            Some(name) if name == own || options.hidden.is_some() => name,
            Some(name) => fail!(NoClassDefFound, "{name} (wrong name: {own})"),
            None => own,
        };
        let super_name = file.super_name()?.map(|name| loader.intern(name));
        if super_name.is_none() && !(loader.is_boot() && name == "java/lang/Object") {
            fail!(ClassFormat, "Invalid superclass index 0 in class file {name}");
        }
        if !loader.is_privileged() && name.as_bytes().starts_with(b"java/") {
            let package = classfile::mutf8::to_str_lossy(crate::boot::package_name(name.as_bytes())).replace('/', ".");
            fail!(Security, "Prohibited package name: {package}");
        }
        let interface_names = file.interfaces().map(|index| Ok(loader.intern(file.pool().class_name(index)?)));
        let interface_names = interface_names.collect::<Result<_, LinkError>>()?;
        Ok(Parsed { contents, loader, module, options, name, super_name, interface_names })
    }
}
