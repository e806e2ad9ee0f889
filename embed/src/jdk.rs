//! Finds the JDK whose class library the VM runs on.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::Error;

/// The feature releases whose class library rjvm can boot.
const RELEASES: [u32; 3] = [17, 21, 25];

/// Where system packages put JDKs.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java", "/opt"];

/// Where SDKMAN and IDEs put them, under the user's home.
const USER_FOLDERS: [&str; 2] = [".sdkman/candidates/java", ".jdks"];

/// An installed OpenJDK, or a run-time image that `jlink` made from one.
#[derive(Clone, Debug)]
pub struct Jdk {
    home: PathBuf,
    release: u32,
}

impl Jdk {
    /// The JDK in this folder.
    pub fn at(home: impl AsRef<Path>) -> Result<Jdk, Error> {
        let given = home.as_ref();
        let not_a_jdk = |reason| Error::NotAJdk { home: given.to_owned(), reason };
        let home = given.canonicalize().map_err(|_| not_a_jdk("there is no such folder"))?;
        let text = fs::read(home.join("release")).map_err(|_| not_a_jdk("it has no `release` file"))?;
        let release = feature_release(&String::from_utf8_lossy(&text))
            .ok_or_else(|| not_a_jdk("its `release` file has no JAVA_VERSION"))?;
        if !RELEASES.contains(&release) {
            return Err(Error::UnsupportedJdk { home, release });
        }
        if !home.join("lib/modules").exists() {
            return Err(not_a_jdk("it has no `lib/modules` file"));
        }
        Ok(Jdk { home, release })
    }

    /// The JDK that `JAVA_HOME` names; else that of `java` on `PATH`; else the newest in the usual folders.
    pub fn find() -> Result<Jdk, Error> {
        if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            return Jdk::at(home);
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let java = env::split_paths(&path).map(|folder| folder.join("java")).find(|java| java.is_file());
        match java.and_then(|java| Some(Jdk::at(java.canonicalize().ok()?.ancestors().nth(2)?))) {
            Some(Ok(jdk)) => Ok(jdk),
            Some(Err(error @ Error::UnsupportedJdk { .. })) => newest_installed().ok_or(error),
            // Version managers put a script on `PATH` that is in no JDK.
            _ => newest_installed().ok_or(Error::NoJdk),
        }
    }

    /// Its folder, with links resolved.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Its feature release, such as 21.
    pub fn release(&self) -> u32 {
        self.release
    }
}

fn newest_installed() -> Option<Jdk> {
    let own = env::home_dir().into_iter().flat_map(|home| USER_FOLDERS.map(|folder| home.join(folder)));
    let entries = SYSTEM_FOLDERS.into_iter().map(PathBuf::from).chain(own).flat_map(fs::read_dir).flatten().flatten();
    entries.filter_map(|entry| Jdk::at(entry.path()).ok()).max_by_key(|jdk| (jdk.release, jdk.home.clone()))
}

/// Reads the feature release from the text of a `release` file. Before Java 9 it was the second number.
fn feature_release(text: &str) -> Option<u32> {
    let version = text.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_start_matches('"');
    version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_of_version() {
        for (version, release) in [("17.0.15", 17), ("21", 21), ("25-ea", 25), ("1.8.0_392", 8)] {
            let text = format!("JAVA_VERSION_DATE=\"2025-04-15\"\r\nJAVA_VERSION=\"{version}\"\r\n");
            assert_eq!(feature_release(&text), Some(release));
        }
        assert_eq!(feature_release("IMPLEMENTOR=\"x\"\n"), None);
    }
}
