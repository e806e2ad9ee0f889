//! Run-time modules and packages (JVMS 5.3.6).

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::*};

use foldhash::{HashMap, HashSet};
use heap::Root;
use parking_lot::{Mutex, RwLock};

use crate::error::fail;
use crate::memory::{AtomicLow, Low};
use crate::{LinkError, LoaderData, LoaderRef, MethodArea, ModuleRef, Symbol};

/// A named module, or the unnamed one of a loader.
pub struct Module {
    name: Option<Symbol>,
    loader: Low<LoaderData>,
    object: Low<Root>,
    /// Set when the module is defined, which for `java.base` is after its first classes are.
    details: OnceLock<Details>,
    reads_all_unnamed: AtomicBool,
}

struct Details {
    version: Option<Symbol>,
    location: Option<Symbol>,
    is_open: bool,
}

/// A run-time package: a name in a loader.
pub struct Package {
    name: Symbol,
    module: Low<Module>,
    exported_to_all: AtomicBool,
    exported_to_unnamed: AtomicBool,
    has_classes: AtomicBool,
}

identified_by_address!(Module);
identified_by_address!(Package);

/// What [`MethodArea::define_module`] needs to know.
#[derive(Clone, Copy, Debug)]
pub struct ModuleDefinition<'a> {
    /// The name.
    pub name: Symbol,
    /// The version.
    pub version: Option<Symbol>,
    /// The URI that it came from.
    pub location: Option<Symbol>,
    /// Whether it is open, and so exports everything.
    pub is_open: bool,
    /// The internal names of its packages.
    pub packages: &'a [Symbol],
}

/// Whom a package is exported to.
#[derive(Clone, Copy, Debug)]
pub enum ExportTarget {
    /// Every module.
    All,
    /// Every unnamed module.
    AllUnnamed,
    /// One module.
    Module(ModuleRef),
}

/// The relations between modules. They do not keep loaders alive.
#[derive(Default)]
pub(crate) struct ModuleGraph {
    java_base: AtomicLow<Module>,
    named: Mutex<HashMap<(LoaderRef, Symbol), ModuleRef>>,
    reads: RwLock<HashSet<(ModuleRef, ModuleRef)>>,
    exports: RwLock<HashSet<(&'static Package, ModuleRef)>>,
}

impl ModuleGraph {
    /// Forgets the modules of dead loaders.
    pub fn purge(&self) {
        let live = |module: ModuleRef| !module.loader().is_dead();
        self.named.lock().retain(|_, module| live(module));
        self.reads.write().retain(|&(from, to)| live(from) && live(to));
        self.exports.write().retain(|&(package, to)| live(package.module()) && live(to));
    }
}

impl Module {
    pub(crate) fn unnamed(loader: LoaderRef) -> ModuleRef {
        Module::create(loader, None)
    }

    fn create(loader: LoaderRef, name: Option<Symbol>) -> ModuleRef {
        loader.arena.put(Module {
            name,
            loader: Low::new(loader),
            object: Low::new(loader.new_root(None)),
            details: OnceLock::new(),
            reads_all_unnamed: AtomicBool::new(false),
        })
    }

    /// The name, unless the module is unnamed.
    #[inline]
    pub fn name(&self) -> Option<Symbol> {
        self.name
    }

    /// The version.
    pub fn version(&self) -> Option<Symbol> {
        self.details.get()?.version
    }

    /// The URI that the module came from.
    pub fn location(&self) -> Option<Symbol> {
        self.details.get()?.location
    }

    /// Whether this is one of the JDK's own modules, from its image.
    pub fn is_of_jdk(&self) -> bool {
        let location = self.location().map_or(&[][..], Symbol::as_bytes);
        location.starts_with(b"jrt:/java.") || location.starts_with(b"jrt:/jdk.")
    }

    /// Whether the module was defined as open.
    pub fn is_open(&self) -> bool {
        self.details.get().is_some_and(|details| details.is_open)
    }

    /// Its packages, in no order.
    pub fn packages(&'static self) -> impl Iterator<Item = &'static Package> {
        self.loader().packages().filter(move |package| package.module() == self)
    }

    /// The modules that [`add_reads`](Self::add_reads) has added.
    pub fn read_modules(&self) -> Vec<Option<ModuleRef>> {
        let reads = self.graph().reads.read();
        let named = reads.iter().filter(|(from, _)| *from == self).map(|&(_, to)| Some(to));
        named.chain(self.reads_all_unnamed.load(Acquire).then_some(None)).collect()
    }

    /// The exports that [`add_exports`](Self::add_exports) has added.
    pub fn exports(&'static self) -> Vec<(Symbol, ExportTarget)> {
        let qualified = self.graph().exports.read();
        let qualified = qualified.iter().filter(|(package, _)| package.module() == self);
        let mut exports: Vec<_> = qualified.map(|&(package, to)| (package.name, ExportTarget::Module(to))).collect();
        for package in self.packages() {
            let flags = [
                (&package.exported_to_all, ExportTarget::All),
                (&package.exported_to_unnamed, ExportTarget::AllUnnamed),
            ];
            exports.extend(flags.into_iter().filter(|(flag, _)| flag.load(Acquire)).map(|(_, to)| (package.name, to)));
        }
        exports
    }

    /// The loader of its classes.
    #[inline]
    pub fn loader(&self) -> LoaderRef {
        self.loader.get()
    }

    /// The `java.lang.Module`.
    #[inline]
    pub fn object(&self) -> &'static Root {
        self.object.get()
    }

    /// Whether this module reads `other`.
    pub fn reads(&'static self, other: ModuleRef) -> bool {
        let graph = self.graph();
        self.name.is_none()
            || self == other
            || graph.java_base.get() == Some(other)
            || other.name.is_none() && self.reads_all_unnamed.load(Acquire)
            || graph.reads.read().contains(&(self, other))
    }

    /// Makes this module read `other` or, with `None`, every unnamed module.
    pub fn add_reads(&'static self, other: Option<ModuleRef>) {
        match other {
            Some(other) if !self.reads(other) => drop(self.graph().reads.write().insert((self, other))),
            Some(_) => {}
            None => self.reads_all_unnamed.store(true, Release),
        }
    }

    /// Exports the package that has this internal name.
    pub fn add_exports(&self, name: Symbol, to: ExportTarget) -> Result<(), LinkError> {
        let Some(own) = self.name.filter(|_| !self.exports_everything()) else { return Ok(()) };
        let Some(package) = self.loader().find_package(name) else {
            fail!(IllegalArgument, "Package {name} not found in from_module {own}");
        };
        if package.module() != self {
            fail!(IllegalArgument, "Package: {name} found in {}, not in from_module: {own}", package.module());
        }
        match to {
            ExportTarget::All => package.exported_to_all.store(true, Release),
            ExportTarget::AllUnnamed => package.exported_to_unnamed.store(true, Release),
            ExportTarget::Module(to) => drop(self.graph().exports.write().insert((package, to))),
        }
        Ok(())
    }

    /// What access errors call the module. An unnamed one is told from others by a number.
    pub(crate) fn identified(&self) -> String {
        if self.name.is_some() { self.to_string() } else { format!("{self} @{:#x}", self.address()) }
    }

    fn exports_everything(&self) -> bool {
        self.details.get().is_none_or(|details| details.is_open)
    }

    fn graph(&self) -> &'static ModuleGraph {
        &self.loader().area().modules
    }
}

/// Prints `module java.base` or `unnamed module`.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => write!(f, "module {name}"),
            None => f.write_str("unnamed module"),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Package {
    /// The internal name.
    #[inline]
    pub fn name(&self) -> Symbol {
        self.name
    }

    /// The module.
    #[inline]
    pub fn module(&self) -> ModuleRef {
        self.module.get()
    }

    /// Whether a class has been defined in the package.
    pub fn has_classes(&self) -> bool {
        self.has_classes.load(Relaxed)
    }

    pub(crate) fn note_class(&self) {
        self.has_classes.store(true, Relaxed);
    }

    /// Whether `module` may use the package's public classes, given that it reads the package's module.
    pub fn is_exported_to(&'static self, module: ModuleRef) -> bool {
        self.exported_to_all.load(Acquire)
            || self.module() == module
            || self.module().exports_everything()
            || module.name.is_none() && self.exported_to_unnamed.load(Acquire)
            || module.graph().exports.read().contains(&(self, module))
    }
}

impl LoaderData {
    /// The package with this internal name, if a module or a class of this loader has it.
    pub fn find_package(&self, name: Symbol) -> Option<&'static Package> {
        self.packages.get(name)
    }

    /// The loader's packages, in no order.
    pub fn packages(&self) -> impl Iterator<Item = &'static Package> + use<> {
        self.packages.values()
    }

    /// The package with this name, which is put in `module` if it is new.
    pub(crate) fn package_or_add(&self, name: Symbol, module: ModuleRef) -> &'static Package {
        self.find_package(name).unwrap_or_else(|| {
            let (exported_to_all, exported_to_unnamed, has_classes) = Default::default();
            let package = Package { name, module: Low::new(module), exported_to_all, exported_to_unnamed, has_classes };
            self.packages.insert(&self.arena, name, self.arena.put(package))
        })
    }
}

impl MethodArea {
    pub(crate) fn create_java_base(&self) {
        self.modules.java_base.set(Module::create(self.boot_loader(), Some(self.intern(b"java.base"))));
    }

    /// The module `java.base`. It exists from the start, and exports everything until it is defined.
    #[inline]
    pub fn java_base(&self) -> ModuleRef {
        self.modules.java_base.get().expect("`new` makes java.base")
    }

    /// Whether [`define_module`](Self::define_module) has been called for `java.base`.
    pub fn is_java_base_defined(&self) -> bool {
        self.java_base().details.get().is_some()
    }

    /// The modules that have been defined, in no order.
    pub fn named_modules(&self) -> Vec<ModuleRef> {
        self.modules.named.lock().values().copied().collect()
    }

    /// Defines a named module to `loader`. The caller then sets its [`object`](Module::object).
    pub fn define_module(&self, loader: LoaderRef, definition: ModuleDefinition<'_>) -> Result<ModuleRef, LinkError> {
        let ModuleDefinition { name, version, location, is_open, packages } = definition;
        let is_base = self.java_base().name == Some(name);
        if is_base && !loader.is_boot() {
            fail!(IllegalArgument, "Class loader must be the boot class loader");
        }
        let mut named = self.modules.named.lock();
        if named.contains_key(&(loader, name)) {
            fail!(IllegalState, "Module {name} is already defined");
        }
        for &package in packages {
            if !loader.is_privileged() && (package == "java" || package.as_bytes().starts_with(b"java/")) {
                let package = package.dotted();
                fail!(
                    IllegalArgument,
                    "Class loader (instance of): {loader} tried to define prohibited package name: {package}"
                );
            }
            if let Some(existing) = loader.find_package(package).filter(|_| !is_base) {
                let place = match existing.module().name {
                    Some(other) => format!("another module, {other},"),
                    None => "the unnamed module".to_owned(),
                };
                fail!(
                    IllegalState,
                    "Package {package} for module {name} is already in {place} defined to the class loader"
                );
            }
        }
        let module = if is_base { self.java_base() } else { Module::create(loader, Some(name)) };
        named.insert((loader, name), module);
        for &package in packages {
            loader.package_or_add(package, module);
        }
        module.details.get_or_init(|| Details { version, location, is_open });
        Ok(module)
    }
}
