//! Where the boot loader finds classes: the JDK's image, then the appended folders and jars.

mod compression;
mod entry;
mod image;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;

use self::entry::PathEntry;
pub use self::image::{Image, ImageError};
use crate::{ClassRef, Config, LoaderRef, MethodArea, ModuleRef, Symbol};

/// A class file that the boot loader found.
#[derive(Clone, Copy, Debug)]
pub struct BootSource {
    /// The class file.
    pub bytes: &'static [u8],
    /// The module that the class belongs to.
    pub module: ModuleRef,
    /// The folder or jar that it is from, unless it is from the image.
    pub path: Option<&'static Path>,
}

pub(crate) struct BootPath {
    image: &'static Image,
    appended: RwLock<Vec<&'static PathEntry>>,
    /// Entries that come before the image, each with the name of its module.
    patches: RwLock<Vec<(Symbol, &'static PathEntry)>>,
    /// Where each package outside the named modules was first found.
    locations: RwLock<foldhash::HashMap<Symbol, &'static Path>>,
}

impl BootPath {
    pub fn open(config: &Config) -> Result<BootPath, ImageError> {
        let image = Box::leak(Box::new(Image::open(&config.java_home.join("lib/modules"))?));
        let appended = RwLock::new(config.boot_append.iter().cloned().map(PathEntry::new).collect());
        Ok(BootPath { image, appended, patches: RwLock::default(), locations: RwLock::default() })
    }
}

/// The package part of an internal class name.
pub(crate) fn package_name(class: &[u8]) -> &[u8] {
    &class[..memchr::memrchr(b'/', class).unwrap_or(0)]
}

impl MethodArea {
    /// The JDK's `lib/modules`.
    pub fn image(&self) -> &'static Image {
        self.boot_path.image
    }

    /// Whether `bytes`, which `loader` is about to define as `name`, are one of the JDK's own classes in the image.
    pub fn is_jdk_class(&self, loader: LoaderRef, name: Symbol, bytes: &[u8]) -> bool {
        let package = || loader.find_package(self.existing_symbol(package_name(name.as_bytes()))?);
        self.image().part(bytes).is_some() && package().is_some_and(|package| package.module().is_of_jdk())
    }

    /// Makes `class` the one that the boot loader will have by its name, unless another is. Returns the one that
    /// counts. This lets threads derive classes ahead of need, without [recording](Self::record) them.
    pub fn share_boot_class(&self, class: ClassRef) -> ClassRef {
        self.derived.insert(&self.boot_loader().arena, class.name(), class)
    }

    /// The class that was [shared](Self::share_boot_class) under this name.
    pub fn derived_boot_class(&self, name: Symbol) -> Option<ClassRef> {
        self.derived.get(name)
    }

    /// Adds a folder or jar to the end of the boot loader's search path.
    pub fn append_boot_path(&self, path: PathBuf) {
        self.boot_path.appended.write().push(PathEntry::new(path));
    }

    /// Has the boot loader look in a folder or jar, before the image, for the classes of the named module.
    pub fn patch_module(&self, module: &str, path: PathBuf) {
        self.boot_path.patches.write().push((self.intern(module.as_bytes()), PathEntry::new(path)));
    }

    /// The appended folder or jar from which the boot loader first took a class of this package.
    pub fn boot_package_location(&self, package: Symbol) -> Option<&'static Path> {
        self.boot_path.locations.read().get(&package).copied()
    }

    /// Whether the boot loader has a place to look for a class of this internal name.
    pub fn may_find_boot_class(&self, name: &[u8]) -> bool {
        let package = self.existing_symbol(package_name(name)).and_then(|it| self.boot_loader().find_package(it));
        package.is_some() || !self.is_java_base_defined() || !self.boot_path.appended.read().is_empty()
    }

    /// Finds the file of a class that the boot loader may define. Until `java.base` is defined, that is the only
    /// module searched.
    pub fn find_boot_class(&self, name: Symbol) -> Option<BootSource> {
        let (boot, package) = (self.boot_loader(), package_name(name.as_bytes()));
        let known = self.existing_symbol(package).and_then(|package| boot.find_package(package));
        match known.map(|package| package.module()).filter(|module| module.name().is_some()) {
            Some(module) => self.find_in_module(module, name),
            None if self.is_java_base_defined() => self.find_appended(name),
            None => self.find_in_module(self.java_base(), name).or_else(|| self.find_appended(name)),
        }
    }

    fn find_in_module(&self, module: ModuleRef, name: Symbol) -> Option<BootSource> {
        let module_name = module.name()?;
        let patches = self.boot_path.patches.read();
        let mut patches = patches.iter().filter(|&&(patched, _)| patched == module_name);
        patches.find_map(|&(_, entry)| entry.find(name, module)).or_else(|| {
            let path: [&[u8]; 5] = [b"/", module_name.as_bytes(), b"/", name.as_bytes(), b".class"];
            let mut joined = smallvec::SmallVec::<[u8; 128]>::new();
            path.iter().for_each(|part| joined.extend_from_slice(part));
            let bytes = match self.image().resource(&joined)? {
                Cow::Borrowed(bytes) => bytes,
                Cow::Owned(bytes) => bytes.leak(),
            };
            Some(BootSource { bytes, module, path: None })
        })
    }

    fn find_appended(&self, name: Symbol) -> Option<BootSource> {
        let module = self.boot_loader().unnamed_module();
        let source = self.boot_path.appended.read().iter().find_map(|entry| entry.find(name, module))?;
        self.boot_path.locations.write().entry(self.intern(package_name(name.as_bytes()))).or_insert(source.path?);
        Some(source)
    }
}
