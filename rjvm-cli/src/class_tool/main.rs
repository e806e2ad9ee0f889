//! `rjvm-class`: dumps and verifies class files, with no VM.

mod attributes;
#[path = "../class_path.rs"]
mod class_path;
mod model;
mod parallel;
mod source;
mod text;
mod verify;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use classfile::ClassFile;
use lexopt::prelude::*;

use crate::source::Source;
use crate::text::Escaped;

const USAGE: &str = "\
Usage: rjvm-class dump [--json] PATH [CLASS...]
       rjvm-class verify [-cp PATH] [--java-home DIR] PATH...

A PATH is a class file, a jar, a folder or a JDK's lib/modules.

dump     Prints every part of each class, or only of those named, as `javap -v -p` does.
  --json           prints an object for a class file, and otherwise an array of them
verify   Checks the format and the bytecode of each class, as a JVM does before running it.
  -cp PATH         where other classes are, as for `java`
  --java-home DIR  the JDK whose classes they use; by default the one that `rjvm` finds

The exit status is 1 if a class is bad, and 2 if the command is wrong or a path cannot be read.
";

/// Why a command could not be carried out.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}\nTry `rjvm-class --help`.")]
    Usage(#[from] lexopt::Error),
    #[error("cannot read {}: {}", .0.display(), .1)]
    Unreadable(PathBuf, String),
    #[error("{} has no class {}", .0.display(), .1)]
    NoSuchClass(PathBuf, String),
    #[error("found no class files (the jars in a folder must be named one by one)")]
    NoClasses,
    #[error(transparent)]
    Jdk(#[from] embed::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

/// Whether all the classes were good.
type Outcome = Result<bool, Error>;

fn dump(out: &mut impl Write, path: PathBuf, names: &[String], as_json: bool) -> Outcome {
    let source = Source::open(&path)?;
    let mut entries = if names.is_empty() { source.entries()? } else { Vec::new() };
    for name in names {
        let entry = source.locate(&name.trim_end_matches(".class").replace('.', "/"));
        entries.push(entry.ok_or_else(|| Error::NoSuchClass(path.clone(), name.clone()))?);
    }
    let is_array = as_json && !source.is_single();
    let (mut is_good, mut is_first) = (true, true);
    for entry in entries {
        let (file, bytes) = (source.describe(&entry), source.read(&entry));
        let class = bytes.and_then(|bytes| Ok(model::class(&file, &ClassFile::parse(&bytes)?)));
        let Ok(class) = class.inspect_err(|error| eprintln!("rjvm-class: {}: {}", Escaped(&file), Escaped(error)))
        else {
            is_good = false;
            continue;
        };
        if is_array {
            out.write_all(if std::mem::take(&mut is_first) { b"[\n" } else { b",\n" })?;
        }
        if as_json {
            serde_json::to_writer_pretty(&mut *out, &class).map_err(io::Error::from)?;
        } else {
            text::class(out, &class)?;
        }
    }
    if as_json {
        writeln!(
            out,
            "{}",
            if !is_array {
                ""
            } else if is_first {
                "[]"
            } else {
                "\n]"
            }
        )?;
    }
    Ok(is_good)
}

fn run(out: &mut impl Write) -> Outcome {
    // `java` spells these with one dash.
    let respell = |word: OsString| if word == "-cp" || word == "-classpath" { "--class-path".into() } else { word };
    let mut parser = lexopt::Parser::from_args(std::env::args_os().skip(1).map(respell));
    let (mut command, mut words, mut as_json, mut options) = (None, Vec::new(), false, verify::Options::default());
    while let Some(argument) = parser.next()? {
        match (argument, command.as_deref()) {
            (Short('h') | Long("help"), _) => return Ok(out.write_all(USAGE.as_bytes()).map(|()| true)?),
            (Long("version"), _) => {
                return Ok(writeln!(out, "rjvm-class {}", env!("CARGO_PKG_VERSION")).map(|()| true)?);
            }
            (Long("json"), Some("dump")) => as_json = true,
            (Long("class-path"), Some("verify")) => options.class_paths.push(parser.value()?),
            (Long("java-home"), Some("verify")) => options.java_home = Some(parser.value()?.into()),
            (Value(word), None) => command = Some(word.string()?),
            (Value(word), _) => words.push(word),
            (argument, _) => return Err(argument.unexpected().into()),
        }
    }
    let complaint = match (command.as_deref(), &words[..]) {
        (Some("dump"), [path, names @ ..]) => {
            let names: Result<Vec<_>, _> = names.iter().map(|name| name.clone().string()).collect();
            return dump(out, path.into(), &names?, as_json);
        }
        (Some("verify"), [_, ..]) => return verify::run(out, &words, &options),
        (Some(command @ ("dump" | "verify")), _) => format!("{command} needs a path"),
        (Some(command), _) => format!("unknown command `{command}`; the commands are dump and verify"),
        (None, _) => "a command is needed: dump or verify".into(),
    };
    Err(lexopt::Error::from(complaint).into())
}

fn main() -> ExitCode {
    let mut out = BufWriter::new(io::stdout().lock());
    match run(&mut out).and_then(|is_good| Ok(out.flush().map(|()| is_good)?)) {
        Ok(is_good) => ExitCode::from(u8::from(!is_good)),
        // A reader such as `head` has seen enough. The status is that of a process that `SIGPIPE` ended.
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::from(141),
        Err(error) => {
            eprintln!("rjvm-class: {error}");
            ExitCode::from(2)
        }
    }
}
