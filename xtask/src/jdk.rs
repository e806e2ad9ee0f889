//! Finding or installing whole JDKs. Unlike rjvm itself, the cases need `javac` and the JDK's own `java`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{process, workspace};

/// The feature releases that rjvm supports.
const RELEASES: [u32; 3] = [17, 21, 25];

pub struct Jdk {
    pub home: PathBuf,
    /// The feature release, such as 17.
    pub release: u32,
    /// The text of its `release` file, which tells one build from another.
    pub identity: String,
}

impl Jdk {
    pub fn at(home: &Path) -> Result<Jdk> {
        let not_a_jdk = || format!("{} is not a JDK with `java` and `javac`", home.display());
        let identity = fs::read_to_string(home.join("release")).with_context(not_a_jdk)?;
        ensure!(home.join("bin/javac").exists() && home.join("lib/server/libjvm.so").exists(), not_a_jdk());
        let version = identity.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""));
        let release =
            version.and_then(|text| text.split(['.', '-', '"']).next()?.parse().ok()).with_context(not_a_jdk)?;
        ensure!(RELEASES.contains(&release), "{} is JDK {release}; rjvm supports {RELEASES:?}", home.display());
        Ok(Jdk { home: home.canonicalize()?, release, identity })
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }

    /// The JDK that the developer would use, or a newly installed one.
    pub fn find_or_install() -> Result<Jdk> {
        installed().next().or_else(|| RELEASES.into_iter().find_map(install)).context(
            "there is no JDK 17, 21 or 25, and no package manager could install one. Install one and set JAVA_HOME",
        )
    }

    /// One JDK for each other supported release. Says which cannot be had.
    pub fn other_releases(&self) -> Vec<Jdk> {
        let get = |release| {
            let jdk = installed().find(|jdk| jdk.release == release).or_else(|| install(release));
            if jdk.is_none() {
                eprintln!(
                    "warning: JDK {release} cannot be had, so it is not tested. Set JDK{release}_HOME to use one."
                );
            }
            jdk
        };
        RELEASES.into_iter().filter(|&release| release != self.release).filter_map(get).collect()
    }
}

fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|file| file.is_file())
}

/// Where a JDK from conda-forge goes.
fn conda_prefix(release: u32) -> PathBuf {
    workspace::target().join(format!("jdk/{release}"))
}

/// The supported JDKs on this machine, the most deliberately chosen first.
fn installed() -> impl Iterator<Item = Jdk> {
    let named = |variable: String| env::var_os(variable).map(PathBuf::from);
    let of_javac = on_path("javac").and_then(|javac| Some(javac.canonicalize().ok()?.ancestors().nth(2)?.to_owned()));
    let mut system: Vec<PathBuf> =
        fs::read_dir("/usr/lib/jvm").into_iter().flatten().flatten().map(|e| e.path()).collect();
    system.sort();
    (named("JAVA_HOME".into()).into_iter().chain(of_javac))
        .chain(RELEASES.into_iter().filter_map(move |release| named(format!("JDK{release}_HOME"))))
        .chain(system)
        .chain(RELEASES.map(|release| conda_prefix(release).join("lib/jvm")))
        .filter_map(|home| Jdk::at(&home).ok())
}

/// Tries each package manager that the machine has, until one provides this release.
fn install(release: u32) -> Option<Jdk> {
    let words = |text: String| text.split(' ').map(String::from).collect::<Vec<_>>();
    let system = [
        words(format!("apt-get install -qq --no-install-recommends openjdk-{release}-jdk-headless")),
        words(format!("dnf install -qy java-{release}-openjdk-devel")),
        words(format!("zypper --non-interactive install java-{release}-openjdk-devel")),
        words(format!("pacman -S --noconfirm jdk{release}-openjdk")),
    ];
    let conda = ["micromamba", "mamba", "conda"].map(|program| {
        let mut command = words(format!("{program} create -q -y -c conda-forge openjdk={release} -p"));
        command.push(conda_prefix(release).display().to_string());
        command
    });
    let commands = system.iter().map(|words| (words, true)).chain(conda.iter().map(|words| (words, false)));
    commands.filter(|(words, _)| on_path(&words[0]).is_some()).find_map(|(words, as_root)| {
        eprintln!("JDK {release} is not installed. Getting it with: {}", words.join(" "));
        if words[0] == "apt-get" {
            // A fresh machine has no package lists. If this fails, so does the next command, which reports it.
            let _ = process::check(command("apt-get", true).args(["update", "-qq"]));
        }
        let outcome = process::check(command(&words[0], as_root).args(&words[1..]));
        outcome.inspect_err(|error| eprintln!("{error}")).ok()?;
        installed().find(|jdk| jdk.release == release)
    })
}

fn command(program: &str, as_root: bool) -> Command {
    // SAFETY: `geteuid` takes no arguments and cannot fail.
    let needs_sudo = as_root && unsafe { libc::geteuid() } != 0;
    let mut command = Command::new(if needs_sudo { "sudo" } else { program });
    command.args(needs_sudo.then_some(program)).env("DEBIAN_FRONTEND", "noninteractive").stdout(Stdio::null());
    command
}
