//! Reads a jimage, the format of a JDK's `lib/modules`.
//!
//! The file has a header, a perfect hash table in two arrays, the resources' attributes, strings, and then the
//! resources. Numbers are in the byte order of the machine that it was made for, except within attributes.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::{Mmap, UncheckedAdvice};

const MAGIC: u32 = 0xCAFE_DADA;
const MAJOR_VERSION: u32 = 1;
const HEADER_SIZE: usize = 28;
/// See [`Image::note_read`]. The first classes are the library's core, whose pages would all come back at once.
const FIRST_RELEASE: usize = 5 << 19;
const RELEASE_STEP: usize = 1 << 20;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

/// Why a method area or an image could not be opened.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    /// The file could not be mapped.
    #[error("cannot read {path}: {1}", path = .0.display())]
    Io(PathBuf, #[source] io::Error),
    /// The file is damaged or of another kind.
    #[error("{path} {1}", path = .0.display())]
    Format(PathBuf, &'static str),
    /// There is no room for the method area.
    #[error("cannot reserve address space for classes: {0}")]
    AddressSpace(#[source] io::Error),
}

/// A mapped jimage. A damaged entry reads as a missing one.
pub struct Image {
    map: Mmap,
    path: PathBuf,
    /// The length of the two arrays of the hash table.
    len: usize,
    attributes: usize,
    strings: usize,
    resources: usize,
    /// The total size of the class files that have been read.
    read: AtomicUsize,
}

/// A resource's attributes, by their numbers. The first four are offsets of strings.
#[derive(Clone, Copy)]
struct Location([usize; 8]);

const MODULE: usize = 1;
const FOLDER: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

impl Image {
    /// Maps the image at `path`.
    pub fn open(path: &Path) -> Result<Image, ImageError> {
        // SAFETY: an installed JDK's image is replaced, never written in place; every JVM maps it like this.
        let map = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
        let map = map.map_err(|error| ImageError::Io(path.to_owned(), error))?;
        let refuse = |reason| Err(ImageError::Format(path.to_owned(), reason));
        let header = |index: usize| word(&map, 4 * index).unwrap_or(0);
        if header(0) != MAGIC || header(1) >> 16 != MAJOR_VERSION {
            return refuse("is not a module image of version 1 for this processor");
        }
        let len = header(4) as usize;
        let attributes = HEADER_SIZE + 8 * len;
        let strings = attributes + header(5) as usize;
        let resources = strings + header(6) as usize;
        if len == 0 || resources > map.len() {
            return refuse("is cut short");
        }
        let image = Image { map, path: path.to_owned(), len, attributes, strings, resources, read: 0.into() };
        let object = image.find(b"/java.base/java/lang/Object.class");
        if object.is_some_and(|object| image.contents(object).is_none()) {
            return refuse("is damaged, or compressed in an unknown way");
        }
        Ok(image)
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// The same bytes, with the image's lifetime, if they lie in it.
    pub fn part(&self, bytes: &[u8]) -> Option<&[u8]> {
        self.map.get(bytes.as_ptr().addr().checked_sub(self.map.as_ptr().addr())?..)?.get(..bytes.len())
    }

    /// Notes that `bytes` were read for a class. Reading a page maps its neighbours too, and most of a class file is
    /// never read again, so every so often all pages are let go. Those that are needed come back from the page cache.
    pub(crate) fn note_read(&self, bytes: usize) {
        let before = self.read.fetch_add(bytes, Relaxed);
        if before > FIRST_RELEASE && before / RELEASE_STEP != (before + bytes) / RELEASE_STEP {
            // SAFETY: the mapping is shared and read-only, so its contents stay the same. Failure changes nothing.
            let _ = unsafe { self.map.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The resource at a path such as `/java.base/java/lang/Object.class`.
    pub fn resource(&self, path: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.contents(self.find(path)?)
    }

    /// The path and contents of each class file, `module-info.class` included, in no order.
    pub fn classes(&self) -> impl Iterator<Item = (String, Cow<'_, [u8]>)> {
        (0..self.len).filter_map(|index| {
            let location = self.location(index)?;
            let in_module = !matches!(self.string(location.0[MODULE])?, b"modules" | b"packages");
            (in_module && self.string(location.0[EXTENSION])? == b"class").then_some(())?;
            let path = classfile::mutf8::to_str_lossy(&self.path_parts(location)?.concat()).into_owned();
            Some((path, self.contents(location)?))
        })
    }

    fn find(&self, path: &[u8]) -> Option<Location> {
        let slot = |seed: u32| {
            let hash = path.iter().fold(seed, |hash, &byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte));
            (hash & 0x7fff_ffff) as usize % self.len
        };
        let index = match word(&self.map, HEADER_SIZE + 4 * slot(HASH_MULTIPLIER))? as i32 {
            0 => return None,
            direct @ ..0 => (-1 - direct) as usize,
            seed => slot(seed as u32),
        };
        let location = self.location(index)?;
        let rest = self.path_parts(location)?.iter().try_fold(path, |rest, &part| rest.strip_prefix(part))?;
        rest.is_empty().then_some(location)
    }

    fn location(&self, index: usize) -> Option<Location> {
        let offset = word(&self.map, HEADER_SIZE + 4 * (self.len + index))? as usize;
        let mut stream = self.map.get(self.attributes + offset..self.strings)?;
        let mut location = Location([0; 8]);
        loop {
            let head = usize::from(*stream.split_off_first()?);
            if head >> 3 == 0 {
                return Some(location);
            }
            let value =
                stream.split_off(..(head & 7) + 1)?.iter().fold(0, |value, &byte| value << 8 | usize::from(byte));
            if let Some(attribute) = location.0.get_mut(head >> 3) {
                *attribute = value;
            }
        }
    }

    fn path_parts(&self, location: Location) -> Option<[&[u8]; 8]> {
        let [module, folder, base, extension] =
            [MODULE, FOLDER, BASE, EXTENSION].map(|part| self.string(location.0[part]));
        let (module, folder, extension) = (module?, folder?, extension?);
        let beside = |part: &[u8], separator: &'static [u8]| if part.is_empty() { &[] } else { separator };
        let slash = beside(module, b"/");
        Some([slash, module, slash, folder, beside(folder, b"/"), base?, beside(extension, b"."), extension])
    }

    fn string(&self, offset: usize) -> Option<&[u8]> {
        let rest = self.map[self.strings..self.resources].get(offset..)?;
        Some(&rest[..memchr::memchr(0, rest)?])
    }

    fn contents(&self, Location(location): Location) -> Option<Cow<'_, [u8]>> {
        let stored = self.map[self.resources..].get(location[OFFSET]..)?;
        if location[COMPRESSED_SIZE] == 0 {
            return stored.get(..location[SIZE]).map(Cow::Borrowed);
        }
        let packed = stored.get(..location[COMPRESSED_SIZE])?;
        super::compression::unpack(packed, location[SIZE], &|offset| self.string(offset)).map(Cow::Owned)
    }
}

pub(super) fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    bytes.get(offset..)?.first_chunk().copied().map(u32::from_ne_bytes)
}
