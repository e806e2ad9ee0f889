//! Reads the command line and the option variables. What is not the launcher's own goes to the VM.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use embed::{Main, Stream};

use crate::error::Error;
use crate::words::{self, Words};
use crate::{class_path, jar};

/// What the launcher is asked to do.
pub enum Action {
    Run { main: Main, arguments: Vec<OsString> },
    Help(Stream),
    ExtraHelp(Stream),
    Version(Stream),
    FullVersion(Stream),
    ListModules,
    DescribeModule(OsString),
    ValidateModules,
    PrintLayout(OsString),
    MakeHome(PathBuf),
}

#[derive(Default)]
pub struct Command {
    /// None if the command line names nothing to do.
    pub action: Option<Action>,
    pub java_home: Option<PathBuf>,
    pub vm_options: Vec<OsString>,
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings` option.
    pub show_settings: Option<String>,
    pub print_flags: bool,
    pub dry_run: bool,
    is_jar: bool,
    is_source: bool,
}

/// The VM's options whose value may be the next word, with their short forms and what the value is.
const VM_OPTIONS_WITH_VALUES: [(&str, &str, &str); 10] = [
    ("--module-path", "-p", "module path specification"),
    ("--upgrade-module-path", "", "upgrade module path specification"),
    ("--add-modules", "", "modules to be specified"),
    ("--limit-modules", "", "modules to be specified"),
    ("--add-reads", "", "modules to be specified"),
    ("--add-exports", "", "modules to be specified"),
    ("--add-opens", "", "modules to be specified"),
    ("--patch-module", "", "modules to be specified"),
    ("--enable-native-access", "", "modules to be specified"),
    ("--illegal-native-access", "", "allow, warn or deny"),
];

pub fn joined(prefix: &str, value: &OsStr) -> OsString {
    OsString::from_iter([prefix.as_ref(), value])
}

/// The words of an option variable. Like `java`, this says when one is in use.
fn variable(name: &'static str, note: &str) -> Result<Vec<OsString>, Error> {
    let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(Vec::new()) };
    crate::print(Stream::Error, format_args!("{note}Picked up {name}: {}\n", value.display()));
    words::split_variable(&value).ok_or(Error::UnmatchedQuote(name))
}

impl Command {
    /// Later options win, so they are read in rising order of precedence. `is_java` is false for the JDK's tools.
    pub fn parse(arguments: Vec<OsString>, is_java: bool) -> Result<Command, Error> {
        const LAUNCHER_VARIABLE: &str = "JDK_JAVA_OPTIONS";
        let launcher_options = if is_java { variable(LAUNCHER_VARIABLE, "NOTE: ")? } else { Vec::new() };
        let mut command = Command::default();
        command.add_vm_options(variable("JAVA_TOOL_OPTIONS", "")?)?;
        if let Some(path) = env::var_os("CLASSPATH").filter(|_| is_java) {
            command.set_class_path(&path);
        }
        let expands_files = command.read(Words::new(launcher_options))?;
        if command.action.is_some() || command.is_jar || command.dry_run {
            return Err(Error::NotAllowedInVariable(LAUNCHER_VARIABLE));
        }
        let mut words = Words::new(arguments);
        words.expands_files = expands_files;
        command.read(words)?;
        if command.is_jar && command.action.is_none() {
            return Err(Error::MissingValue { option: "-jar".into(), what: "jar file specification" });
        }
        command.add_vm_options(variable("_JAVA_OPTIONS", "")?)?;
        Ok(command)
    }

    fn set_class_path(&mut self, path: &OsStr) {
        self.vm_options.push(joined("-Djava.class.path=", &class_path::expand(path)));
    }

    fn add_vm_options(&mut self, options: impl IntoIterator<Item = OsString>) -> Result<(), Error> {
        for option in options {
            match option.as_bytes().strip_prefix(b"-XX:VMOptionsFile=") {
                Some(file) => self.vm_options.extend(words::read_file(OsStr::from_bytes(file))?),
                None if option == "-XX:+PrintFlagsFinal" => self.print_flags = true,
                None => self.vm_options.push(option),
            }
        }
        Ok(())
    }

    /// Reads options up to the main class. Returns whether argument files are still expanded.
    fn read(&mut self, mut words: Words) -> Result<bool, Error> {
        while let Some(word) = words.take()? {
            let main =
                if word.as_bytes().starts_with(b"-") { self.option(word, &mut words)? } else { Some(self.main(word)?) };
            if let Some(main) = main {
                if let (Some(Action::PrintLayout(_)), Main::Jar(path)) = (&self.action, &main) {
                    self.set_class_path(path.as_os_str());
                }
                self.action.get_or_insert(Action::Run { main, arguments: words.rest() });
                return Ok(false);
            }
            // `java` reads nothing after a request for help or for the version.
            if let Some(Action::Help(_) | Action::ExtraHelp(_) | Action::Version(_) | Action::FullVersion(_)) =
                self.action
            {
                break;
            }
        }
        Ok(words.expands_files)
    }

    fn main(&self, word: OsString) -> Result<Main, Error> {
        let path = Path::new(&word);
        match (self.is_jar, self.is_source) {
            (true, true) => Err(Error::NotWithSource("-jar")),
            (true, false) => jar::check(path).map(|()| Main::Jar(path.into())),
            _ if self.is_source || (word.as_bytes().ends_with(b".java") && path.exists()) => {
                Ok(Main::Source(word.into()))
            }
            _ => Ok(Main::Class(word)),
        }
    }

    /// Takes in one option. `--module` is the only one that names what to run.
    fn option(&mut self, word: OsString, words: &mut Words) -> Result<Option<Main>, Error> {
        let bytes = word.as_bytes();
        let equals = bytes.iter().position(|&byte| byte == b'=').filter(|_| bytes.starts_with(b"--"));
        let name = String::from_utf8_lossy(&bytes[..equals.unwrap_or(bytes.len())]);
        let mut value = |what| {
            let value = match equals {
                Some(at) => Some(OsStr::from_bytes(&bytes[at + 1..]).to_owned()),
                None => words.take()?.filter(|next| !next.as_bytes().starts_with(b"-")),
            };
            value.ok_or_else(|| Error::MissingValue { option: name.to_string(), what })
        };
        // The options with two dashes answer on standard output, and the older ones on standard error.
        let stream = if name.starts_with("--") { Stream::Output } else { Stream::Error };
        match &*name {
            "-cp" | "-classpath" | "--class-path" => self.set_class_path(&value("class path specification")?),
            "-jar" => self.is_jar = true,
            "-m" | "--module" if self.is_source => return Err(Error::NotWithSource("--module")),
            "-m" | "--module" => return Ok(Some(Main::Module(value("module name")?))),
            "--source" => {
                self.vm_options.push(joined("-Djdk.internal.javac.source=", &value("source version")?));
                self.is_source = true;
            }
            "--java-home" => self.java_home = Some(value("a JDK's folder")?.into()),
            "--make-home" => self.action = Some(Action::MakeHome(value("a folder")?.into())),
            "-?" | "-h" | "-help" | "--help" => self.action = Some(Action::Help(stream)),
            "-X" | "--help-extra" => self.action = Some(Action::ExtraHelp(stream)),
            "-fullversion" | "--full-version" => self.action = Some(Action::FullVersion(stream)),
            "-version" | "--version" => self.action = Some(Action::Version(stream)),
            "-Xinternalversion" => self.action = Some(Action::Version(Stream::Output)),
            "-showversion" | "--show-version" => self.show_version = Some(stream),
            "--print-layout" => self.action = Some(Action::PrintLayout(value("a class name")?)),
            "--list-modules" => self.action = Some(Action::ListModules),
            "-d" | "--describe-module" => self.action = Some(Action::DescribeModule(value("module name")?)),
            "--validate-modules" => {
                self.vm_options.push("-Djdk.module.validation=true".into());
                self.action = Some(Action::ValidateModules);
            }
            "--show-module-resolution" => self.vm_options.push("-Djdk.module.showModuleResolution=true".into()),
            "-Xdiag" => self.vm_options.push("-Dsun.java.launcher.diag=true".into()),
            "--dry-run" => self.dry_run = true,
            "--disable-@files" => words.expands_files = false,
            "-server" | "-client" => {}
            _ if name == "-XshowSettings" || name.starts_with("-XshowSettings:") => {
                self.show_settings = Some(name.into())
            }
            _ => match VM_OPTIONS_WITH_VALUES.iter().find(|(long, short, _)| name == *long || name == *short) {
                Some((long, _, what)) => self.vm_options.push(joined(&format!("{long}="), &value(what)?)),
                None => self.add_vm_options([word])?,
            },
        }
        Ok(None)
    }
}

/// The launcher's own long options, for suggestions.
pub const NAMES: &[&str] = &[
    "-classpath",
    "--class-path",
    "-cp",
    "-jar",
    "--module",
    "--source",
    "--java-home",
    "--make-home",
    "--print-layout",
    "--help",
    "--help-extra",
    "-version",
    "--version",
    "-showversion",
    "--show-version",
    "--list-modules",
    "--describe-module",
    "--validate-modules",
    "--show-module-resolution",
    "--dry-run",
    "--disable-@files",
    "-server",
    "-XshowSettings",
    "-XX:+PrintFlagsFinal",
    "-XX:VMOptionsFile",
];
