//! The method area as a whole: its loaders, symbols and limit.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heap::Owner;
use parking_lot::Mutex;

use crate::boot::BootPath;
use crate::link::{Constraints, PolymorphicInstances};
use crate::memory::{Arena, AtomicLow, Low, Space, Table};
use crate::module::ModuleGraph;
use crate::symbol::SymbolTable;
use crate::{Class, ClassRef, ImageError, Kind, LoaderData, LoaderRef, MemoryUsage, Symbol};

/// How to set up a [`MethodArea`].
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The JDK whose `lib/modules` the boot loader reads.
    pub java_home: PathBuf,
    /// Folders and jars that the boot loader searches after that.
    pub boot_append: Vec<PathBuf>,
    /// The most memory that class metadata may take, in bytes.
    pub max_metaspace: Option<usize>,
    /// Fields to add to boot classes.
    pub injected: &'static [InjectedField],
    /// Methods of boot classes to treat as native, by the names of the class and the method.
    pub replaced: &'static [(&'static str, &'static str)],
    /// The first value of every method's [`entry`](crate::MethodSlots::entry).
    pub initial_entry: usize,
}

/// An instance field that the VM adds to a boot class. It is laid out last, and only [`Class::find_field`] sees it.
///
/// An `int` named `vm_statics` in `java/lang/Class` links a mirror to its [`Class::statics_shape`].
#[derive(Clone, Copy, Debug)]
pub struct InjectedField {
    /// The internal name of the class.
    pub class: &'static str,
    /// The name of the field.
    pub name: &'static str,
    /// Its type.
    pub kind: Kind,
}

/// All classes of one VM.
pub struct MethodArea {
    pub(crate) config: Config,
    pub(crate) space: &'static Space,
    pub(crate) boot_path: BootPath,
    pub(crate) constraints: Mutex<Constraints>,
    pub(crate) modules: ModuleGraph,
    pub(crate) polymorphic: PolymorphicInstances,
    /// The boot loader's classes, with those that are derived and not yet recorded.
    pub(crate) derived: Table<Symbol, Class>,
    /// Held while an array class is made.
    pub(crate) array_lock: Mutex<()>,
    /// The entries of every empty table.
    pub(crate) zero: Low<AtomicU64>,
    pub(crate) class_class: AtomicLow<Class>,
    /// The offsets of the references that every mirror has.
    pub(crate) mirror_references: OnceLock<&'static [u32]>,
    pub(crate) rules: OnceLock<Rules>,
    pub(crate) loaded: AtomicU64,
    unloaded: AtomicU64,
    pub(crate) symbols: SymbolTable,
    boot: AtomicLow<LoaderData>,
    primitives: [AtomicLow<Class>; Kind::ALL.len()],
    loaders: Mutex<Vec<LoaderRef>>,
}

/// What depends on the release of the class library.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub release: u16,
    pub enable_preview: bool,
}

impl MethodArea {
    /// Opens the JDK's image and reserves address space. The area lasts as long as the process.
    pub fn new(config: Config) -> Result<&'static MethodArea, ImageError> {
        let boot_path = BootPath::open(&config)?;
        let space = &*Box::leak(Box::new(Space::new(config.max_metaspace).map_err(ImageError::AddressSpace)?));
        let zero = Low::new(Arena::new(space).put(AtomicU64::new(0)));
        let area = &*Box::leak(Box::new(MethodArea {
            config,
            space,
            boot_path,
            constraints: Mutex::default(),
            modules: ModuleGraph::default(),
            polymorphic: PolymorphicInstances::default(),
            array_lock: Mutex::default(),
            derived: Table::new(zero),
            zero,
            class_class: AtomicLow::default(),
            mirror_references: OnceLock::new(),
            rules: OnceLock::new(),
            loaded: AtomicU64::new(0),
            unloaded: AtomicU64::new(0),
            symbols: SymbolTable::new(space),
            boot: AtomicLow::default(),
            primitives: Default::default(),
            loaders: Mutex::default(),
        }));
        let boot = area.new_loader();
        boot.make_boot();
        area.boot.set(boot);
        area.create_java_base();
        for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Reference) {
            area.primitives[kind as usize].set(area.derive_primitive(kind));
        }
        Ok(area)
    }

    /// Says which class files to accept: those up to Java `release`, and those that use its preview features or not.
    /// Only the first call counts, and it must precede the first untrusted class. Without one, the release is that
    /// of the library's `java/lang/Object`, and previews are refused.
    pub fn set_release(&self, release: u16, enable_preview: bool) {
        self.rules.get_or_init(|| Rules { release, enable_preview });
    }

    pub(crate) fn rules(&self) -> Rules {
        *self.rules.get_or_init(|| {
            let object = self.find_boot_class(self.intern(b"java/lang/Object"));
            let major = object.and_then(|source| source.bytes.get(7).copied()).unwrap_or(u8::MAX);
            Rules { release: u16::from(major).saturating_sub(44), enable_preview: false }
        })
    }

    /// The symbol for some modified UTF-8, which is then kept for good: see [`LoaderData::intern`].
    #[inline]
    pub fn intern(&self, bytes: &[u8]) -> Symbol {
        self.symbols.intern(bytes, Owner::NONE, Owner::NONE)
    }

    /// The symbol for some modified UTF-8, if it has been interned. It may go with the next unloading.
    pub fn existing_symbol(&self, bytes: &[u8]) -> Option<Symbol> {
        self.symbols.lookup(bytes)
    }

    /// The bootstrap class loader.
    #[inline]
    pub fn boot_loader(&self) -> LoaderRef {
        self.boot.get().expect("`new` makes the boot loader")
    }

    /// The data of another class loader.
    pub fn new_loader(&'static self) -> LoaderRef {
        self.add_loader(None)
    }

    /// With `defining`, the result only holds a weak hidden class of that loader.
    pub(crate) fn add_loader(&'static self, defining: Option<LoaderRef>) -> LoaderRef {
        let loader = LoaderData::create(self, defining);
        self.loaders.lock().push(loader);
        loader
    }

    /// Visits every loader, and the holder of every weak hidden class.
    pub fn for_each_loader(&self, f: impl FnMut(LoaderRef)) {
        let loaders = self.loaders.lock().clone();
        loaders.into_iter().for_each(f);
    }

    /// The class of a primitive type or of `void`.
    ///
    /// # Panics
    /// If `kind` is [`Kind::Reference`].
    #[inline]
    pub fn primitive(&self, kind: Kind) -> ClassRef {
        self.primitives[kind as usize].get().expect("the kind is primitive")
    }

    /// The memory that metadata takes.
    pub fn usage(&self) -> MemoryUsage {
        self.space.usage()
    }

    /// [`MemoryUsage::used`] alone, which takes no lock.
    pub fn used(&self) -> usize {
        self.space.used()
    }

    /// How many classes and interfaces were ever defined.
    pub fn loaded_count(&self) -> u64 {
        self.loaded.load(Relaxed)
    }

    /// How many of them were unloaded.
    pub fn unloaded_count(&self) -> u64 {
        self.unloaded.load(Relaxed)
    }

    /// Forgets the loaders and frees their classes.
    ///
    /// # Safety
    /// Nothing uses these loaders or anything in their arenas again, `dead` has no duplicates, and it includes each
    /// loader that [keeps one of them alive](LoaderData::keep_alive).
    pub unsafe fn unload(&self, dead: &[LoaderRef]) {
        for loader in dead {
            loader.mark_dead();
            let classes = loader.held_classes().filter(|class| class.is_recorded() && !class.is_array());
            self.unloaded.fetch_add(classes.count() as u64, Relaxed);
        }
        self.loaders.lock().retain(|loader| !loader.is_dead());
        if dead.iter().any(|loader| !loader.is_hidden_holder()) {
            self.constraints.lock().purge();
            self.modules.purge();
        }
        // SAFETY: each owner is a loader that was alive until now, and the caller gives up what the dead ones hold.
        unsafe { self.symbols.purge(|owner| LoaderData::from_address(owner.0).is_dead()) };
        for loader in dead {
            // SAFETY: the caller gives the loader up, and the area's own tables no longer name it.
            unsafe { loader.destroy() };
        }
    }
}
