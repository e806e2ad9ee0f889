//! What the VM keeps for one class loader: its arena, its classes, its packages and its roots.

use std::alloc::Layout;
use std::fmt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use heap::{ObjRef, Owner, Root};
use parking_lot::Mutex;

use crate::memory::{Arena, AtomicLow, Key, Low, RootList, Table};
use crate::{Class, ClassRef, LoaderRef, MethodArea, Module, ModuleRef, Package, Symbol};

const BOOT: u8 = 1;
const PERMANENT: u8 = 2;
const PLATFORM: u8 = 4;
const DEAD: u8 = 8;

/// A class loader, or the holder of one weak hidden class, which can die before the loader that defined it.
pub struct LoaderData {
    area: &'static MethodArea,
    pub(crate) arena: Arena,
    /// The classes that this loader defined or initiated.
    pub(crate) classes: Table<Symbol, Class>,
    pub(crate) packages: Table<Symbol, Package>,
    /// The other loaders that this one keeps alive, each by a root that holds one of its mirrors.
    kept: Table<LoaderRef, Root>,
    /// The head of the list of classes in the arena.
    newest: AtomicLow<Class>,
    roots: RootList,
    object: Root,
    /// For a holder, the loader of its class.
    defining: Option<Low<LoaderData>>,
    unnamed: AtomicLow<Module>,
    flags: AtomicU8,
    /// Also held while `newest` changes.
    description: Mutex<Description>,
}

/// What messages call a loader and its parent.
#[derive(Default)]
struct Description {
    own: Box<str>,
    parent: Option<Box<str>>,
}

identified_by_address!(LoaderData);

impl Key for LoaderRef {
    fn bits(self) -> u32 {
        self.address()
    }
}

impl LoaderData {
    pub(crate) fn create(area: &'static MethodArea, defining: Option<LoaderRef>) -> LoaderRef {
        let arena = Arena::new(area.space);
        let place = arena.alloc(Layout::new::<LoaderData>()).cast::<LoaderData>();
        let data = LoaderData {
            area,
            arena,
            classes: Table::new(area.zero),
            packages: Table::new(area.zero),
            kept: Table::new(area.zero),
            newest: AtomicLow::default(),
            roots: RootList::default(),
            object: Root::default(),
            defining: defining.map(Low::new),
            unnamed: AtomicLow::default(),
            flags: AtomicU8::new(0),
            description: Mutex::default(),
        };
        // SAFETY: the memory is fresh, and fits a `LoaderData`.
        let loader: LoaderRef = unsafe {
            place.write(data);
            place.as_ref()
        };
        loader.unnamed.set(defining.map_or_else(|| Module::unnamed(loader), LoaderData::unnamed_module));
        loader
    }

    /// # Safety
    /// Nothing uses the loader or its arena again.
    pub(crate) unsafe fn destroy(&self) {
        for class in self.held_classes() {
            // SAFETY: the class dies with its holder.
            unsafe { class.drop_contents() };
        }
        // SAFETY: the loader lies in its own arena, so it is moved out before that is freed. Nobody reads it again.
        unsafe { std::ptr::read(self).arena.free() };
    }

    /// The method area that the loader belongs to.
    #[inline]
    pub fn area(&self) -> &'static MethodArea {
        self.area
    }

    /// The symbol for some modified UTF-8, which lasts at least as long as this loader.
    pub fn intern(&self, bytes: &[u8]) -> Symbol {
        self.area.symbols.intern(bytes, self.owner(), self.defining.map_or(self, |it| it.get()).owner())
    }

    /// The class or interface of this name that the loader has defined or initiated.
    #[inline]
    pub fn find(&self, name: Symbol) -> Option<ClassRef> {
        self.classes.get(name)
    }

    /// Whether this is the bootstrap loader.
    #[inline]
    pub fn is_boot(&self) -> bool {
        self.has(BOOT)
    }

    /// Whether this is the boot or the platform loader, whose classes may use the JDK's internal annotations.
    pub fn is_privileged(&self) -> bool {
        self.has(BOOT | PLATFORM)
    }

    /// Whether this is one of the loaders in which reflection defines its accessors.
    pub(crate) fn is_reflective(&self) -> bool {
        self.description.lock().own.starts_with("jdk.internal.reflect.DelegatingClassLoader @")
    }

    /// Whether this only holds a weak hidden class.
    pub fn is_hidden_holder(&self) -> bool {
        self.defining.is_some()
    }

    /// Visits the recorded classes that the loader holds, hidden classes and arrays included, newest first.
    pub fn for_each_class(&self, f: impl FnMut(ClassRef)) {
        self.held_classes().filter(|class| class.is_recorded()).for_each(f);
    }

    /// The classes and interfaces that the loader has defined or initiated, in no order.
    pub fn initiated_classes(&self) -> impl Iterator<Item = ClassRef> + use<> {
        self.classes.values()
    }

    /// Every class in the arena, those that were never recorded too, newest first.
    pub fn held_classes(&self) -> impl Iterator<Item = ClassRef> + use<> {
        std::iter::successors(self.newest.get(), |class| class.older.get())
    }

    pub(crate) fn hold(&self, class: ClassRef) {
        let _lock = self.description.lock();
        if let Some(newest) = self.newest.get() {
            class.older.set(newest);
        }
        self.newest.set(class);
    }

    /// The `ClassLoader`.
    #[inline]
    pub fn object(&self) -> &Root {
        &self.object
    }

    /// What messages call the loader.
    pub fn description(&self) -> String {
        self.to_string()
    }

    pub(crate) fn parent_description(&self) -> Option<Box<str>> {
        self.description.lock().parent.clone()
    }

    /// Sets what messages call the loader and its parent: `'app'`, or `com.foo.MyLoader @1b6d3586`.
    pub fn set_description(&self, own: String, parent: Option<String>) {
        *self.description.lock() = Description { own: own.into(), parent: parent.map(Box::from) };
    }

    /// A root that lives as long as the loader.
    pub fn new_root(&self, value: Option<ObjRef>) -> &'static Root {
        let root = self.roots.add(&self.arena);
        root.set(value);
        root
    }

    /// Keeps `class` loaded for as long as this loader lives. It must have its mirror, and no collection may run.
    #[inline]
    pub fn keep_alive(&self, class: &Class) {
        let holder = class.holder();
        if !holder.has(PERMANENT) && holder != self && self.kept.get(holder).is_none() {
            let element = std::iter::successors(Some(class), |class| class.component()).last().unwrap_or(class);
            self.kept.insert(&self.arena, holder, self.new_root(element.mirror().get()));
        }
    }

    /// Visits each of the loader's roots that is not null, mirrors and [`object`](Self::object) included.
    pub fn for_each_root(&self, visit: &mut dyn FnMut(*mut u32)) {
        self.for_each_root_but_mirrors(visit);
        self.held_classes().map(Class::mirror).filter(|root| !root.is_null()).for_each(|root| visit(root.as_ptr()));
    }

    /// The same without the mirrors, which are slow to find.
    pub fn for_each_root_but_mirrors(&self, visit: &mut dyn FnMut(*mut u32)) {
        let roots = std::iter::once(&self.object).chain(self.roots.iter().map(|root| -> &Root { root }));
        roots.filter(|root| !root.is_null()).for_each(|root| visit(root.as_ptr()));
    }

    /// What the collector calls this loader.
    #[inline]
    pub fn owner(&self) -> Owner {
        if self.has(PERMANENT) { Owner::NONE } else { Owner(self.address()) }
    }

    /// Says that the loader is never unloaded.
    ///
    /// # Panics
    /// If it has classes already, since their shapes name it as their owner.
    pub fn make_permanent(&self) {
        assert!(
            self.has(PERMANENT) || self.newest.get().is_none(),
            "a loader is made permanent before its first class"
        );
        self.flags.fetch_or(PERMANENT, Relaxed);
    }

    /// Says that this is the platform loader, which is permanent and [privileged](Self::is_privileged).
    pub fn make_platform(&self) {
        self.make_permanent();
        self.flags.fetch_or(PLATFORM, Relaxed);
    }

    pub(crate) fn make_boot(&self) {
        self.flags.fetch_or(BOOT | PERMANENT, Relaxed);
        self.set_description("'bootstrap'".to_owned(), None);
    }

    pub(crate) fn mark_dead(&self) {
        self.flags.fetch_or(DEAD, Relaxed);
    }

    pub(crate) fn is_dead(&self) -> bool {
        self.has(DEAD)
    }

    /// Zeroed memory below 2 GB, aligned to at most 64 bytes, that is counted and freed with the loader.
    pub fn alloc(&self, layout: Layout) -> NonNull<u8> {
        self.arena.alloc(layout)
    }

    /// The module of the classes that are in no named one.
    pub fn unnamed_module(&self) -> ModuleRef {
        self.unnamed.get().expect("`create` makes the module")
    }

    #[inline(always)]
    fn has(&self, flags: u8) -> bool {
        self.flags.load(Relaxed) & flags != 0
    }
}

impl fmt::Display for LoaderData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.defining.map_or(self, |defining| defining.get()).description.lock().own)
    }
}

impl fmt::Debug for LoaderData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "loader {self}")
    }
}
