//! The cache speeds a run up and never changes it, whatever state it is in.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::support::{program, rjvm};

/// A compiled program with a cache of its own, and what it prints without one.
struct Setting {
    folder: TempDir,
    expected: String,
}

impl Setting {
    fn new() -> Setting {
        let folder = program(
            r#"var names = new java.util.TreeSet<String>();
            for (Module it : ModuleLayer.boot().modules()) names.add(it.getName() + it.getPackages().size());
            System.out.println(names + " " + java.sql.Date.class.getClassLoader().getName());
            System.out.println(System.getProperty("password") + " " + new Object().hashCode());"#,
        );
        let javac = rjvm(&folder, &["--cache=off", "-m", "jdk.compiler/com.sun.tools.javac.Main", "Main.java"]);
        assert_eq!(javac.status, Some(0), "{}", javac.stderr);
        let mut setting = Setting { folder, expected: String::new() };
        setting.expected = output(&mut setting.command(&["--cache=off"]));
        assert!(setting.expected.contains("platform\nhunter2") && !setting.cache().exists());
        setting
    }

    fn cache(&self) -> PathBuf {
        self.folder.path().join("cache/rjvm")
    }

    fn entries(&self) -> Vec<PathBuf> {
        fs::read_dir(self.cache()).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    fn prepare(&self, mut command: Command, flags: &[&str]) -> Command {
        command.current_dir(&self.folder).env("XDG_CACHE_HOME", self.folder.path().join("cache"));
        command.args(flags).args(["-Dpassword=hunter2", "-cp"]).arg(self.folder.path()).arg("Main");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn command(&self, flags: &[&str]) -> Command {
        self.prepare(Command::new(env!("CARGO_BIN_EXE_rjvm")), flags)
    }

    /// Runs the program, checks what it prints, and says whether the module graph came from the cache.
    #[track_caller]
    fn hits(&self) -> bool {
        assert_eq!(output(&mut self.command(&["-Xlog:class+load:file=classes.log::filecount=0"])), self.expected);
        let log = fs::read_to_string(self.folder.path().join("classes.log")).unwrap();
        assert!(log.contains(" Main "));
        !log.contains("jdk.internal.module.SystemModules$")
    }
}

#[track_caller]
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_second_run_uses_what_the_first_stored_until_it_is_cleared() {
    let setting = Setting::new();
    assert_eq!([setting.hits(), setting.hits()], [false, true]);
    let own_path = setting.folder.path().to_str().unwrap();
    for entry in setting.entries() {
        let text = String::from_utf8_lossy(&fs::read(entry).unwrap()).into_owned();
        assert!(!text.contains("hunter2") && !text.contains(own_path));
    }
    assert_ne!(output(&mut setting.command(&["--limit-modules=java.sql"])), setting.expected);
    let mut clear = Command::new(env!("CARGO_BIN_EXE_rjvm"));
    assert_eq!(output(clear.arg("--cache=clear").env("XDG_CACHE_HOME", setting.folder.path().join("cache"))), "");
    assert!(setting.entries().is_empty());
}

#[test]
fn damaged_and_exposed_entries_are_passed_over() {
    let setting = Setting::new();
    setting.hits();
    let damages: [fn(&mut Vec<u8>); 3] =
        [Vec::clear, |it| it.truncate(it.len() / 2), |it| *it.last_mut().unwrap() ^= 1];
    for damage in damages {
        for entry in setting.entries() {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        assert_eq!([setting.hits(), setting.hits()], [false, true]);
    }
    fs::set_permissions(setting.cache(), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(!setting.hits());
}

#[test]
fn with_no_home_or_no_room_the_program_simply_runs() {
    let setting = Setting::new();
    assert_eq!(output(setting.command(&[]).env_remove("XDG_CACHE_HOME").env_remove("HOME")), setting.expected);
    assert_eq!(output(setting.command(&[]).env("XDG_CACHE_HOME", "/dev/null/cache")), setting.expected);
    // A limit on the size of files makes a write fail part of the way through, as a full disk does.
    let limited = ["-c", r#"ulimit -f 100; exec "$0" "$@""#, env!("CARGO_BIN_EXE_rjvm")];
    assert_eq!(output(&mut setting.prepare(Command::new("sh"), &limited)), setting.expected);
    assert_eq!([setting.hits(), setting.hits()], [false, true]);
}

#[test]
fn a_kill_in_the_middle_of_a_write_does_no_harm() {
    let setting = Setting::new();
    let is_writing = || setting.entries().iter().any(|path| path.extension().is_some_and(|it| it == "partial"));
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_writing() {
        assert!(Instant::now() < deadline, "no run was caught writing");
        setting.entries().iter().for_each(|entry| fs::remove_file(entry).unwrap());
        let mut child = setting.command(&[]).spawn().unwrap();
        while !is_writing() && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        child.wait().unwrap();
    }
    setting.hits();
    assert!(setting.hits());
}

#[test]
fn sixteen_processes_fill_one_cache_at_once() {
    let setting = Setting::new();
    let children: Vec<_> = (0..16).map(|_| setting.command(&[]).spawn().unwrap()).collect();
    for child in children {
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stdout)), (Some(0), &*setting.expected));
    }
    assert!(setting.entries().iter().all(|path| path.extension().is_some_and(|it| it == "entry")));
    assert!(setting.hits());
}
