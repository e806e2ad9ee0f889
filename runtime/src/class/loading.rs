//! Finding and defining classes (JVMS 5.3).

use std::sync::atomic::Ordering::{Acquire, Release};

use classfile::FieldType;
use loader::{ClassRef, DefineOptions, Kind, LoaderData, LoaderRef, MethodArea, Module, Parsed, Source, Symbol};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::{Handle, Mutator, Ref, Result, Throw, intrinsics, known_field, known_method, vm};

/// What the library says about a class that it defines, beside its bytes.
#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// Its `ProtectionDomain`.
    pub protection_domain: Option<Handle>,
    /// The class data of a hidden class.
    pub class_data: Option<Handle>,
    /// Where it came from, for `-verbose:class`.
    pub source: Option<&'a str>,
}

/// The element type and the number of dimensions in the name of an array class.
fn split_array_name(name: &[u8]) -> Option<(FieldType<'_>, usize)> {
    let dimensions = name.iter().take_while(|&&byte| byte == b'[').count();
    FieldType::parse(name).and_then(|_| FieldType::parse(&name[dimensions..])).ok().map(|element| (element, dimensions))
}

pub(crate) fn primitive_kind(letter: u8) -> Option<Kind> {
    const KINDS: [Kind; 9] = [
        Kind::Boolean,
        Kind::Byte,
        Kind::Char,
        Kind::Short,
        Kind::Int,
        Kind::Long,
        Kind::Float,
        Kind::Double,
        Kind::Void,
    ];
    b"ZBCSIJFDV".iter().position(|&it| it == letter).map(|index| KINDS[index])
}

/// Gives the boot loader the paths of `--patch-module`, which the library gets as `module=path:path` properties.
pub(crate) fn patch_modules(area: &MethodArea, properties: &[(String, String)]) {
    let patches = properties.iter().filter(|(key, _)| key.starts_with("jdk.module.patch."));
    for (module, paths) in patches.filter_map(|(_, value)| value.split_once('=')) {
        std::env::split_paths(paths).for_each(|path| area.patch_module(module, path));
    }
}

/// Loads a boot class, or a one-dimensional array class, before there is a thread or a heap. It gets its mirror later.
pub(crate) fn define_primordial(area: &'static MethodArea, name: Symbol) -> core::result::Result<ClassRef, String> {
    let boot = area.boot_loader();
    if let Some((element, 1)) = split_array_name(name.as_bytes()) {
        let element = match primitive_kind(element.letter()) {
            Some(kind) => area.primitive(kind),
            None => define_primordial(area, area.intern(element.class_name().unwrap_or_default()))?,
        };
        return area.array_of(element).map_err(|error| error.message);
    }
    let class = derive_early(area, name)?;
    for supertype in class.interfaces().iter().copied().chain(class.superclass()) {
        define_primordial(area, supertype.name())?;
    }
    area.record(boot, class).map_err(|error| error.message)
}

/// Derives a boot class and its supertypes, unless that has been done, and does not record them. Any thread can.
pub(crate) fn derive_early(area: &'static MethodArea, name: Symbol) -> core::result::Result<ClassRef, String> {
    let boot = area.boot_loader();
    if let Some(class) = area.derived_boot_class(name) {
        return Ok(class);
    }
    let source = area.find_boot_class(name).ok_or_else(|| format!("it has no {name}"))?;
    let parsed = area.parse(boot, Source::Boot(source), boot_options(name)).map_err(|error| error.message)?;
    let superclass = parsed.super_name().map(|name| derive_early(area, name)).transpose()?;
    let interfaces: core::result::Result<SmallVec<[_; 4]>, _> =
        parsed.interface_names().iter().map(|&name| derive_early(area, name)).collect();
    let class = area.derive(parsed, superclass, &interfaces?).map_err(|error| error.message)?;
    intrinsics::mark_methods(class);
    Ok(area.share_boot_class(class))
}

/// Tells `-verbose:class` of a class.
pub(crate) fn log_load(class: ClassRef, source: Option<&str>) {
    if vm().log.is_on("class,load") && class.file().is_some() {
        let module = class.module().name().map(|module| format!("jrt:/{module}"));
        let source = source.or(module.as_deref()).unwrap_or("__JVM_DefineClass__");
        vm().log.info("class,load", format_args!("{class} source: {source}"));
    }
}

fn loader_field<'gc>(loader: Ref<'gc>, name: &str) -> Option<Ref<'gc>> {
    loader.object(vm().known.class_loader.find_field(name)?.offset())
}

fn boot_options(name: Symbol) -> DefineOptions {
    DefineOptions { name: Some(name), trusted: true, ..DefineOptions::default() }
}

impl Mutator {
    /// Loads a class or an array class by its internal name, or throws `NoClassDefFoundError`.
    pub fn load_class(&mut self, loader: LoaderRef, name: Symbol) -> Result<ClassRef> {
        match self.find_class(loader, name) {
            Ok(Some(class)) => Ok(class),
            Ok(None) => Err(self.throw_new("java/lang/NoClassDefFoundError", name)),
            Err(Throw) if self.pending_is("java/lang/ClassNotFoundException") => Err(self.scope(|m| {
                let cause = m.take_exception();
                m.throw_caused("java/lang/NoClassDefFoundError", Some(&name.to_string()), cause)
            })),
            Err(Throw) => Err(Throw),
        }
    }

    /// Loads a class or an array class. What the loader throws is let through; the boot loader gives `None` instead.
    pub fn find_class(&mut self, loader: LoaderRef, name: Symbol) -> Result<Option<ClassRef>> {
        if name.as_bytes().first() == Some(&b'[') {
            return self.find_array_class(loader, name);
        }
        if let Some(class) = loader.find(name) {
            return Ok(Some(class));
        }
        self.check_native_stack()?;
        self.scope(|m| if loader.is_boot() { m.find_boot_class(name) } else { m.ask_loader(loader, name) })
    }

    fn find_array_class(&mut self, loader: LoaderRef, name: Symbol) -> Result<Option<ClassRef>> {
        let Some((element, dimensions)) = split_array_name(name.as_bytes()) else { return Ok(None) };
        let element = match primitive_kind(element.letter()) {
            Some(kind) => Some(vm().area.primitive(kind)),
            None => self.find_class(loader, loader.intern(element.class_name().unwrap_or_default()))?,
        };
        element.map(|element| (0..dimensions).try_fold(element, |class, _| self.array_class(class))).transpose()
    }

    /// The class of arrays of `component`.
    pub fn array_class(&mut self, component: ClassRef) -> Result<ClassRef> {
        match component.array_class() {
            Some(class) => Ok(class),
            None => vm().area.array_of(component).map_err(|error| self.throw_link(error)),
        }
    }

    /// The class that a field descriptor, or `V`, names.
    pub fn class_of_descriptor(&mut self, loader: LoaderRef, descriptor: &[u8]) -> Result<ClassRef> {
        let name = match descriptor {
            &[letter] if let Some(kind) = primitive_kind(letter) => return Ok(vm().area.primitive(kind)),
            [b'L', name @ .., b';'] => name,
            name => name,
        };
        self.load_class(loader, loader.intern(name))
    }

    fn find_boot_class(&mut self, name: Symbol) -> Result<Option<ClassRef>> {
        let area = vm().area;
        let boot = area.boot_loader();
        let class = if let Some(class) = area.derived_boot_class(name) {
            for supertype in class.interfaces().iter().copied().chain(class.superclass()) {
                self.load_class(boot, supertype.name())?;
            }
            class
        } else {
            let Some(source) = area.find_boot_class(name) else { return Ok(None) };
            let parsed = area.parse(boot, Source::Boot(source), boot_options(name));
            let parsed = parsed.map_err(|error| self.throw_link(error))?;
            // Threads that race to load a boot class each derive it, and all use the first.
            area.share_boot_class(self.derive(boot, parsed)?)
        };
        self.complete(class, Definition::default())?;
        area.record(boot, class).map(Some).map_err(|error| self.throw_link(error))
    }

    fn ask_loader(&mut self, loader: LoaderRef, name: Symbol) -> Result<Option<ClassRef>> {
        let Some(object) = Handle::from_root(loader.object()) else { return Ok(None) };
        let object = self.root(self.get(object));
        let load = known_method!(self, "java/lang/ClassLoader", "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;")?;
        let locks = known_field!(self, "java/lang/ClassLoader", "parallelLockMap")?;
        let dotted: SmallVec<[u8; 128]> =
            name.as_bytes().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        let dotted = self.new_string_modified_utf8(&dotted)?;
        let ask = |m: &mut Mutator| match loader.find(name) {
            Some(class) => Ok(Some(class)),
            None => Ok(m
                .call_virtual(load, &[object.into(), dotted.into()])?
                .object()
                .map(|mirror| m.get(mirror).as_class())),
        };
        // A loader that has not declared itself parallel-capable counts on the VM to lock it.
        let class = if self.get(object).object(locks).is_some() { ask(self) } else { self.synchronized(object, ask) }?;
        let Some(class) = class.filter(|class| class.name() == name && !class.is_primitive()) else { return Ok(None) };
        vm().area.record(loader, class).map(Some).map_err(|error| self.throw_link(error))
    }

    /// Defines a class from its bytes. A hidden class is not entered in the loader's table.
    pub fn define_class(
        &mut self,
        loader: LoaderRef,
        bytes: &[u8],
        options: DefineOptions,
        definition: Definition<'_>,
    ) -> Result<ClassRef> {
        let parsed = self.parse_with_room(loader, bytes, options)?;
        let class = self.derive(loader, parsed)?;
        self.complete(class, definition)?;
        // Until the caller holds it, this handle is all that keeps a hidden class alive.
        let mirror = self.mirror(class)?;
        // Classes may have been derived early from the one that the boot loader finds by this name.
        let first = if loader.is_boot() && !class.is_hidden() { vm().area.share_boot_class(class) } else { class };
        let recorded = if first == class { vm().area.record(loader, class) } else { Ok(first) };
        let recorded = recorded.map_err(|error| self.throw_link(error))?;
        if recorded != class {
            let (name, origin) = (class.external_name(), loader::describe_origin_and_parent(recorded));
            let message =
                format!("loader {} attempted duplicate class definition for {name}. ({origin})", loader.description());
            return Err(self.throw_new("java/lang/LinkageError", message));
        }
        if let Some(object) = Handle::from_root(loader.object()).filter(|_| !class.is_hidden()) {
            let add = known_method!(self, "java/lang/ClassLoader", "addClass", "(Ljava/lang/Class;)V")?;
            self.call(add, &[object.into(), mirror.into()])?;
        }
        Ok(class)
    }

    /// Loads a class's supertypes, and derives it.
    fn derive(&mut self, loader: LoaderRef, parsed: Parsed) -> Result<ClassRef> {
        let name = parsed.name();
        if self.defining.contains(&(loader, name)) {
            return Err(self.throw_new("java/lang/ClassCircularityError", name));
        }
        self.defining.push((loader, name));
        let supertypes = self.load_supertypes(loader, &parsed);
        self.defining.pop();
        let (superclass, interfaces) = supertypes?;
        let class = vm().area.derive(parsed, superclass, &interfaces).map_err(|error| self.throw_link(error))?;
        if loader.is_boot() {
            intrinsics::mark_methods(class);
        }
        Ok(class)
    }

    /// Gives a derived class its mirror, after which it can be recorded.
    fn complete(&mut self, class: ClassRef, definition: Definition<'_>) -> Result<()> {
        self.create_mirror(class, definition)?;
        log_load(class, definition.source);
        vm().note_class(class);
        vm().compiler().inspect(|compiler| compiler.class_defined(class));
        Ok(())
    }

    fn load_supertypes(
        &mut self,
        loader: LoaderRef,
        parsed: &Parsed,
    ) -> Result<(Option<ClassRef>, SmallVec<[ClassRef; 4]>)> {
        // Interfaces come first, as on HotSpot, which decides which of two missing types is reported.
        let interfaces =
            parsed.interface_names().iter().map(|&name| self.load_class(loader, name)).collect::<Result<_>>()?;
        Ok((parsed.super_name().map(|name| self.load_class(loader, name)).transpose()?, interfaces))
    }

    /// The VM's data for a `ClassLoader`, made on first use. Null is the boot loader.
    pub fn loader_of(&mut self, object: Option<Handle>) -> LoaderRef {
        static CREATING: Mutex<()> = Mutex::new(());
        let Some(object) = object else { return vm().area.boot_loader() };
        let (object, known) = (self.get(object), &vm().known);
        let link = object.atomic(known.loader_vm_data);
        let existing = || {
            // SAFETY: only this function writes the field, and the data lives as long as the object.
            Some(link.load(Acquire))
                .filter(|&address| address != 0)
                .map(|address| unsafe { LoaderData::from_address(address) })
        };
        if let Some(loader) = existing() {
            return loader;
        }
        let _guard = CREATING.lock();
        if let Some(loader) = existing() {
            return loader;
        }
        let field = |name| loader_field(object, name);
        let loader = vm().area.new_loader();
        loader.object().set(Some(object.raw()));
        let class = object.class();
        let describe =
            |it| loader_field(it, "nameAndId").map_or_else(|| it.class().external_name(), Ref::to_rust_string);
        let parent = field("parent").map_or_else(|| vm().area.boot_loader().description(), describe);
        loader.set_description(describe(object), Some(parent));
        match class.name().as_bytes().strip_prefix(b"jdk/internal/loader/ClassLoaders$") {
            Some(b"PlatformClassLoader") if class.loader().is_boot() => loader.make_platform(),
            Some(b"AppClassLoader") if class.loader().is_boot() => loader.make_permanent(),
            _ => {}
        }
        if let Some(module) = field("unnamedModule") {
            let unnamed: &Module = loader.unnamed_module();
            unnamed.object().set(Some(module.raw()));
            if let Some(link) = module.class().find_field("vm_module") {
                module.set(link.offset(), unnamed.address());
            }
        }
        link.store(loader.address(), Release);
        loader
    }

    /// The internal name for a `String` that holds the name of a class or package of `loader`.
    pub fn class_name_of(&self, loader: LoaderRef, name: Handle) -> Symbol {
        loader.intern(&self.get(name).to_internal_name())
    }
}

impl Ref<'_> {
    /// A `String` that holds the name of a class or package, in modified UTF-8 and with slashes for dots.
    pub fn to_internal_name(self) -> SmallVec<[u8; 128]> {
        let mut name = match self.string_bytes() {
            (bytes, false) if bytes.is_ascii() && !bytes.contains(&0) => SmallVec::from_slice(bytes),
            _ => self.to_modified_utf8().into(),
        };
        name.iter_mut().for_each(|byte| *byte = if *byte == b'.' { b'/' } else { *byte });
        name
    }
}
