//! One folder or jar on the boot loader's path. As with `java`, one that cannot be read holds no classes.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::OnceLock;

use parking_lot::Mutex;
use zip::ZipArchive;

use crate::{BootSource, ModuleRef, Symbol};

/// No Java array, and so no class file that a loader could define, is larger.
const LARGEST_CLASS: u64 = i32::MAX as u64;

pub(super) struct PathEntry {
    path: PathBuf,
    /// Opened on first use. It is `None` for anything but a jar.
    jar: OnceLock<Option<Mutex<ZipArchive<BufReader<File>>>>>,
}

impl PathEntry {
    pub fn new(path: PathBuf) -> &'static PathEntry {
        Box::leak(Box::new(PathEntry { path, jar: OnceLock::new() }))
    }

    pub fn find(&'static self, class: Symbol, module: ModuleRef) -> Option<BootSource> {
        // A name with a dot or a leading slash is no class's, and would lead out of a folder.
        if class.as_bytes().contains(&b'.') || class.as_bytes().starts_with(b"/") {
            return None;
        }
        let name = format!("{class}.class");
        let open = || ZipArchive::new(BufReader::new(File::open(&self.path).ok()?)).ok().map(Mutex::new);
        let bytes = match self.jar.get_or_init(open) {
            Some(jar) => read(jar.lock().by_name(&name).ok()?),
            None => read(File::open(self.path.join(name)).ok()?),
        };
        Some(BootSource { bytes: bytes?.leak(), module, path: Some(&self.path) })
    }
}

fn read(file: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(LARGEST_CLASS).read_to_end(&mut bytes).ok()?;
    bytes.shrink_to_fit();
    Some(bytes)
}
