//! Class-path wildcards, which are the launcher's job: the class library never sees them.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Replaces each entry `folder/*` by the folder's jars, in the order that the system lists them, as `java` does.
pub fn expand(class_path: &OsStr) -> OsString {
    let entries = class_path.as_bytes().split(|&byte| byte == b':');
    let expanded: Vec<Vec<u8>> = entries.map(|entry| jars(entry).unwrap_or_else(|| entry.to_vec())).collect();
    OsString::from_vec(expanded.join(&b':'))
}

/// The jars that `entry` stands for, if it is a wildcard and there are any.
fn jars(entry: &[u8]) -> Option<Vec<u8>> {
    let folder = entry.strip_suffix(b"*").filter(|folder| folder.is_empty() || folder.ends_with(b"/"))?;
    if Path::new(OsStr::from_bytes(entry)).exists() {
        return None;
    }
    let files = fs::read_dir(Path::new(".").join(OsStr::from_bytes(folder))).ok()?.flatten();
    let is_jar = |name: &Vec<u8>| (name.ends_with(b".jar") || name.ends_with(b".JAR")) && !name.contains(&b':');
    let names = files.map(|file| file.file_name().into_vec()).filter(is_jar);
    let jars: Vec<Vec<u8>> = names.map(|name| [folder, &name].concat()).collect();
    (!jars.is_empty()).then(|| jars.join(&b':'))
}
