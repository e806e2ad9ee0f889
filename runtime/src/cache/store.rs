//! The cache's folder: one file for each entry.
//!
//! A file is the length and the checksum of the key and the contents, those two, and an appendix that its reader
//! checks. It is written under a temporary name and then renamed, and never changed in place, so any number of
//! processes can read and write at once.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use memmap2::{Mmap, MmapOptions};

use super::{Decoder, Encoder, Key};

const ENTRY: &str = "entry";
const TEMPORARY: &str = "partial";
/// The bytes of the length and the checksum.
const HEAD: usize = 8;
const DEFAULT_LIMIT: u64 = 256 << 20;
/// An entry's modification time says when it was last used, to within this. A temporary file of this age was left by
/// a process that was killed.
const GRAIN: Duration = Duration::from_secs(3600);

/// A folder of entries. It is used only while it belongs to this user and nobody else can write to it.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    /// The most that the entries may take, in bytes.
    limit: u64,
}

/// The checked contents of an entry, mapped from its file.
pub struct Entry {
    file: File,
    map: Mmap,
    start: usize,
}

impl Entry {
    /// Fills `buffer` from the appendix.
    pub(super) fn read_appendix(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(buffer, self.map.len() as u64 + offset)
    }
}

impl std::ops::Deref for Entry {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map[self.start..]
    }
}

impl Store {
    /// `rjvm` in `$XDG_CACHE_HOME`, or else in `~/.cache`.
    pub fn default_folder() -> Option<PathBuf> {
        let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        // A home that does not exist, as for many system accounts, is not the cache's to create.
        let in_home = || absolute("HOME").filter(|home| home.is_dir()).map(|home| home.join(".cache"));
        absolute("XDG_CACHE_HOME").or_else(in_home).map(|folder| folder.join("rjvm"))
    }

    /// The store in `folder`, which is created with the first entry.
    pub fn new(folder: PathBuf) -> Store {
        Store { folder, limit: DEFAULT_LIMIT }
    }

    /// The entry for `key`, unless it is missing, damaged or not this user's.
    pub fn get(&self, key: &Key) -> Option<Entry> {
        self.check_folder().ok()?;
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(self.path(key, ENTRY)).ok()?;
        let status = file.metadata().ok().filter(|it| it.is_file() && is_private(it) && it.len() <= self.limit)?;
        let mut length = [0; 4];
        file.read_exact_at(&mut length, 0).ok()?;
        let length = Some(HEAD + u32::from_ne_bytes(length) as usize).filter(|&it| it as u64 <= status.len())?;
        // SAFETY: only this user can write to the file, and rjvm replaces entries without changing them.
        let map = unsafe { MmapOptions::new().len(length).populate().map(&file) }.ok()?;
        let mut decoder = Decoder(&map[4..]);
        let checksum = decoder.number()?;
        if checksum != crc32fast::hash(decoder.0) || decoder.bytes()? != key.as_bytes() {
            return None;
        }
        if age(&status) > GRAIN {
            // On a read-only disk the entry is still good.
            let _ = file.set_modified(SystemTime::now());
        }
        Some(Entry { start: map.len() - decoder.0.len(), map, file })
    }

    /// Stores what `make` returns under `key`. `make` is not called if the folder cannot be written to.
    pub fn put(&self, key: &Key, make: impl FnOnce() -> Option<Encoder>) {
        self.put_with_appendix(key, || Some((make()?, |_: &mut dyn Write| Ok(()))));
    }

    /// `make` also gives what writes the appendix.
    pub(super) fn put_with_appendix<A>(&self, key: &Key, make: impl FnOnce() -> Option<(Encoder, A)>)
    where
        A: FnOnce(&mut dyn Write) -> io::Result<()>,
    {
        static WRITES: AtomicU32 = AtomicU32::new(0);
        let unique = format!("{}-{}.{TEMPORARY}", std::process::id(), WRITES.fetch_add(1, Relaxed));
        let temporary = self.path(key, &unique);
        let Ok(file) = self.create(&temporary) else { return };
        let contents = make().filter(|(contents, _)| (contents.as_bytes().len() as u64) < self.limit);
        let written =
            contents.is_some_and(|(contents, appendix)| write(file, key, contents.as_bytes(), appendix).is_ok());
        if written && fs::rename(&temporary, self.path(key, ENTRY)).is_ok() {
            self.evict(self.limit);
        } else {
            remove(&temporary);
        }
    }

    /// Removes every entry.
    pub fn clear(&self) {
        if self.check_folder().is_ok() {
            self.evict(0);
        }
    }

    fn path(&self, key: &Key, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", key.file_stem()))
    }

    fn check_folder(&self) -> io::Result<()> {
        if is_private(&self.folder.metadata()?) { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    fn create(&self, path: &Path) -> io::Result<File> {
        // Under `sudo` the home can be another user's, who could not remove what this one made there.
        let nearest = self.folder.ancestors().find_map(|folder| folder.metadata().ok());
        if nearest.is_none_or(|folder| folder.uid() != user() && folder.uid() != 0) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.check_folder()?;
        File::options().write(true).create_new(true).mode(0o600).open(path)
    }

    /// Keeps the most recently used entries that fit in `room`. Files that rjvm did not name are left alone.
    fn evict(&self, room: u64) {
        let mut entries = Vec::new();
        for item in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let (path, Ok(status)) = (item.path(), item.metadata()) else { continue };
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(ENTRY) => entries.push((std::cmp::Reverse(status.modified().ok()), status.len(), path)),
                Some(TEMPORARY) if room == 0 || age(&status) > GRAIN => remove(&path),
                _ => {}
            }
        }
        entries.sort_unstable();
        let mut total = 0;
        for (_, size, path) in entries {
            total += size.max(1);
            if total > room {
                remove(&path);
            }
        }
    }
}

/// There is no `fsync`: a file that a crash leaves incomplete fails its checksum.
fn write(
    file: File,
    key: &Key,
    contents: &[u8],
    appendix: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut head = Encoder::default();
    head.bytes(key.as_bytes());
    let mut checksum = crc32fast::Hasher::new();
    [head.as_bytes(), contents].iter().for_each(|part| checksum.update(part));
    let length = (head.as_bytes().len() + contents.len()) as u32;
    let mut file = BufWriter::with_capacity(256 << 10, file);
    let parts = [&length.to_ne_bytes(), &checksum.finalize().to_ne_bytes(), head.as_bytes(), contents];
    parts.into_iter().try_for_each(|part| file.write_all(part))?;
    appendix(&mut file)?;
    file.flush()
}

fn remove(path: &Path) {
    // Another process may have been first.
    let _ = fs::remove_file(path);
}

fn user() -> u32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::geteuid() }
}

fn is_private(status: &Metadata) -> bool {
    status.uid() == user() && status.mode() & 0o022 == 0
}

fn age(status: &Metadata) -> Duration {
    status.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn store() -> (tempfile::TempDir, Store) {
        let home = tempfile::tempdir().unwrap();
        let store = Store::new(home.path().join("cache/rjvm"));
        (home, store)
    }

    fn key(input: &str) -> Key {
        Key::new("test").unwrap().with(input.as_bytes())
    }

    fn put(store: &Store, key: &Key, contents: &[u8]) {
        store.put(key, || {
            let mut encoder = Encoder::default();
            encoder.bytes(contents);
            Some(encoder)
        });
    }

    fn get(store: &Store, key: &Key) -> Option<Vec<u8>> {
        store.get(key).map(|entry| Decoder(&entry).bytes().unwrap().to_vec())
    }

    fn make_old(path: &Path, hours: u32) {
        File::open(path).unwrap().set_modified(SystemTime::now() - hours * GRAIN).unwrap();
    }

    #[test]
    fn an_entry_is_private_and_found_only_by_its_key() {
        let (_home, store) = store();
        put(&store, &key("a"), b"first");
        assert_eq!(get(&store, &key("a")).unwrap(), b"first");
        assert_eq!(store.folder.metadata().unwrap().mode() & 0o777, 0o700);
        assert_eq!(store.path(&key("a"), ENTRY).metadata().unwrap().mode() & 0o777, 0o600);
        fs::copy(store.path(&key("a"), ENTRY), store.path(&key("b"), ENTRY)).unwrap();
        assert_eq!(get(&store, &key("b")), None);
    }

    #[test]
    fn a_damaged_or_cut_off_entry_is_dropped_and_replaced() {
        let (_home, store) = store();
        put(&store, &key("a"), b"contents");
        let path = store.path(&key("a"), ENTRY);
        let good = fs::read(&path).unwrap();
        for index in 0..good.len() {
            let mut damaged = good.clone();
            damaged[index] ^= 0x10;
            for bytes in [&damaged[..], &good[..index]] {
                fs::write(&path, bytes).unwrap();
                assert_eq!(get(&store, &key("a")), None, "byte {index}");
            }
        }
        put(&store, &key("a"), b"again");
        assert_eq!(get(&store, &key("a")).unwrap(), b"again");
    }

    #[test]
    fn a_file_changed_with_the_same_size_and_date_has_another_key() {
        let (home, _) = store();
        let (path, date) = (home.path().join("a.jar"), SystemTime::now());
        let save = |contents| {
            fs::write(&path, contents).unwrap();
            File::open(&path).unwrap().set_modified(date).unwrap();
            key("jar").with_file(&path).unwrap()
        };
        let before = save("old");
        // File systems take their time from a clock that ticks every few milliseconds.
        std::thread::sleep(Duration::from_millis(30));
        assert_ne!(save("new").as_bytes(), before.as_bytes());
    }

    #[test]
    fn what_others_can_write_to_is_not_used() {
        let (_home, store) = store();
        put(&store, &key("a"), b"first");
        let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        set_mode(&store.folder, 0o770);
        assert_eq!(get(&store, &key("a")), None);
        store.put(&key("b"), || panic!("nothing is made for such a folder"));
        set_mode(&store.folder, 0o700);
        assert!(get(&store, &key("a")).is_some());
        set_mode(&store.path(&key("a"), ENTRY), 0o602);
        assert_eq!(get(&store, &key("a")), None);
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_passed_over() {
        let (home, store) = store();
        fs::write(home.path().join("cache"), "a file").unwrap();
        put(&store, &key("a"), b"first");
        assert_eq!(get(&store, &key("a")), None);
    }

    #[test]
    fn the_least_recently_used_entries_and_stale_leftovers_go() {
        let (_home, mut store) = store();
        store.limit = 2500;
        let [leftover, in_progress, foreign] = ["1.partial", "2.partial", "txt"].map(|it| store.path(&key("a"), it));
        for (name, hours) in [("a", 5), ("b", 3)] {
            put(&store, &key(name), &[0; 1000]);
            make_old(&store.path(&key(name), ENTRY), hours);
        }
        [&leftover, &in_progress, &foreign].iter().for_each(|path| fs::write(path, "half").unwrap());
        make_old(&leftover, 2);
        assert!(get(&store, &key("a")).is_some());
        put(&store, &key("c"), &[0; 1000]);
        assert_eq!(["a", "b", "c"].map(|name| get(&store, &key(name)).is_some()), [true, false, true]);
        assert!(!leftover.exists() && in_progress.exists());
        store.clear();
        assert_eq!(fs::read_dir(&store.folder).unwrap().map(|it| it.unwrap().path()).collect::<Vec<_>>(), [foreign]);
    }

    #[test]
    fn readers_see_whole_entries_while_writers_race() {
        let (_home, store) = store();
        std::thread::scope(|scope| {
            for writer in 0..16 {
                let store = &store;
                scope.spawn(move || {
                    for _ in 0..10 {
                        put(store, &key("a"), &[writer; 20_000]);
                        let seen = get(store, &key("a")).unwrap();
                        assert_eq!(seen, [seen[0]; 20_000]);
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&store.folder).unwrap().count(), 1);
    }
}
