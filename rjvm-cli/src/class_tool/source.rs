//! The places that hold class files: a file, a jar, a folder or a JDK's `lib/modules`.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use classfile::ClassFile;
use loader::Image;
use zip::ZipArchive;

use crate::Error;

/// The largest class file that is read. It keeps a small jar from filling the memory.
const LARGEST_CLASS: u64 = 256 << 20;

/// How a module image starts, on a little-endian processor.
const IMAGE_MAGIC: [u8; 4] = [0xDA, 0xDA, 0xFE, 0xCA];

pub struct Source {
    path: PathBuf,
    contents: Contents,
}

enum Contents {
    Class(Vec<u8>),
    Folder,
    /// A clone shares the bytes and the directory, so that threads can read at once.
    Jar(ZipArchive<Cursor<Arc<[u8]>>>),
    /// With the module of each package, once a class has been looked up by name.
    Image(Image, OnceLock<HashMap<String, String>>),
}

/// The path of a class file inside a [`Source`].
pub type Entry = PathBuf;

fn read_class(file: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(size.min(1 << 20) as usize);
    if file.take(LARGEST_CLASS + 1).read_to_end(&mut bytes)? as u64 > LARGEST_CLASS {
        return Err(io::Error::other("limit exceeded: a class file of more than 256 MB"));
    }
    Ok(bytes)
}

fn is_class(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "class")
}

impl Source {
    /// Opens a path according to what it holds. A file that is neither a jar nor an image is taken for a class.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || -> Result<Contents, Box<dyn std::error::Error>> {
            if path.is_dir() {
                return Ok(Contents::Folder);
            }
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            (&mut file).take(4).read_to_end(&mut bytes)?;
            if bytes == IMAGE_MAGIC {
                return Ok(Contents::Image(Image::open(path)?, OnceLock::new()));
            }
            // A jar may have a script in front, and a `.jmod` has a header.
            let is_named_jar =
                path.extension().is_some_and(|it| ["jar", "jmod", "war", "zip"].iter().any(|name| it == *name));
            if is_class(path) || !is_named_jar && !bytes.starts_with(b"PK") {
                return Ok(Contents::Class(read_class(bytes.as_slice().chain(file), 0)?));
            }
            file.read_to_end(&mut bytes)?;
            Ok(Contents::Jar(ZipArchive::new(Cursor::new(bytes.into()))?))
        };
        let contents = open().map_err(|error| Error::Unreadable(path.into(), error.to_string()))?;
        Ok(Self { path: path.into(), contents })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether this is one class file.
    pub fn is_single(&self) -> bool {
        matches!(self.contents, Contents::Class(_))
    }

    /// All the class files, in order of path.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let mut entries: Vec<Entry> = match &self.contents {
            Contents::Class(_) => vec![Entry::new()],
            Contents::Folder => self.walk()?,
            Contents::Jar(jar) => jar.file_names().filter(|name| name.ends_with(".class")).map(Entry::from).collect(),
            Contents::Image(image, _) => image.classes().map(|(path, _)| path.into()).collect(),
        };
        entries.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(entries)
    }

    /// Finds the class files below a folder. Links are followed, but no folder is entered twice.
    fn walk(&self) -> Result<Vec<Entry>, Error> {
        let (mut entries, mut pending, mut seen) = (Vec::new(), BTreeSet::from([Entry::new()]), HashSet::new());
        while let Some(inner) = pending.pop_first() {
            let folder = self.path.join(&inner);
            let refuse = |error: io::Error| Error::Unreadable(folder.clone(), error.to_string());
            if !seen.insert(folder.canonicalize().map_err(refuse)?) {
                continue;
            }
            for child in fs::read_dir(&folder).map_err(refuse)? {
                let child = child.map_err(refuse)?;
                let (path, entry) = (child.path(), inner.join(child.file_name()));
                if is_class(&path) && path.is_file() {
                    entries.push(entry);
                } else if path.is_dir() {
                    pending.insert(entry);
                }
            }
        }
        Ok(entries)
    }

    /// The file of the class with a name such as `java/lang/String`.
    pub fn locate(&self, name: &str) -> Option<Entry> {
        // Such a name is no class's, and would lead out of a folder.
        if name.contains('.') || name.starts_with('/') {
            return None;
        }
        let file = format!("{name}.class");
        match &self.contents {
            Contents::Class(bytes) => (ClassFile::parse(bytes).ok()?.name().ok()? == name.as_bytes()).then(Entry::new),
            Contents::Folder => self.path.join(&file).is_file().then(|| file.into()),
            Contents::Jar(jar) => jar.index_for_name(&file).map(|_| file.into()),
            Contents::Image(image, modules) => {
                let module = modules.get_or_init(|| packages(image)).get(name.rsplit_once('/')?.0)?;
                let path = format!("/{module}/{file}");
                image.resource(path.as_bytes()).map(|_| path.into())
            }
        }
    }

    pub fn read(&self, entry: &Entry) -> io::Result<Cow<'_, [u8]>> {
        let name = entry.to_string_lossy();
        match &self.contents {
            Contents::Class(bytes) => Ok(bytes.into()),
            Contents::Folder => {
                let file = File::open(self.path.join(entry))?;
                read_class(&file, file.metadata()?.len()).map(Cow::Owned)
            }
            Contents::Jar(jar) => {
                let mut jar = jar.clone();
                let file = jar.by_name(&name)?;
                let size = file.size();
                read_class(file, size).map(Cow::Owned)
            }
            Contents::Image(image, _) => {
                image.resource(name.as_bytes()).ok_or_else(|| io::Error::other("damaged entry"))
            }
        }
    }

    /// How messages name an entry.
    pub fn describe(&self, entry: &Entry) -> String {
        match self.contents {
            Contents::Class(_) => self.path.display().to_string(),
            Contents::Folder => self.path.join(entry).display().to_string(),
            Contents::Jar(_) => format!("{}!/{}", self.path.display(), entry.display()),
            Contents::Image(..) => format!("{}!{}", self.path.display(), entry.display()),
        }
    }
}

/// The module of each package in an image.
fn packages(image: &Image) -> HashMap<String, String> {
    let mut modules = HashMap::new();
    for (path, _) in image.classes() {
        if let Some((module, file)) = path.trim_start_matches('/').split_once('/')
            && let Some((package, _)) = file.rsplit_once('/')
            && !modules.contains_key(package)
        {
            modules.insert(package.to_owned(), module.to_owned());
        }
    }
    modules
}
