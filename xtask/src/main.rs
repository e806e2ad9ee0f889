//! The chores of the workspace, run as `cargo xtask COMMAND`.

mod bench;
mod case;
mod dist;
mod jdk;
mod process;
mod suite;
mod workspace;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};
use lexopt::prelude::*;

use crate::case::Case;
use crate::jdk::Jdk;
use crate::workspace::Profile;

const USAGE: &str = "\
Usage: cargo xtask COMMAND [OPTIONS] [FILTER...]

Commands:
  demo       build rjvm and run examples/Hello.java
  test       run the crates' tests, then the cases in every mode and on every supported JDK
  cases      run the cases in one mode and compare rjvm with java
  fixtures   compile the cases' classes into target/cases
  bench      time rjvm beside java
  dist       build a release archive, with every collector and layout, in target/dist

A FILTER picks the cases whose name, such as language/ClassInit, contains it.

Options:
  --jdk DIR       use this JDK only
  --vm FILE       use this rjvm binary and build none
  --flags FLAGS   flags for rjvm, as in --flags '-Xcomp --gc=copying' (cases, bench)
  --runs N        timed pairs of runs for each benchmark (default 3)
  --release       build with the release profile (bench and dist always do)
";

/// The command line after the command's name.
struct Arguments {
    filters: Vec<String>,
    jdk: Option<PathBuf>,
    vm: Option<PathBuf>,
    flags: Vec<String>,
    runs: usize,
    profile: Profile,
}

impl Arguments {
    fn parse(mut parser: lexopt::Parser) -> Result<Self> {
        let mut this = Self { filters: vec![], jdk: None, vm: None, flags: vec![], runs: 3, profile: Profile::Dev };
        while let Some(argument) = parser.next()? {
            match argument {
                Long("jdk") => this.jdk = Some(parser.value()?.into()),
                Long("vm") => this.vm = Some(std::path::absolute(parser.value()?)?),
                Long("flags") => this.flags.extend(parser.value()?.string()?.split_whitespace().map(String::from)),
                Long("runs") => this.runs = parser.value()?.parse::<std::num::NonZero<usize>>()?.get(),
                Long("release") => this.profile = Profile::Release,
                Value(filter) => this.filters.push(filter.string()?),
                other => bail!("{}\n\n{USAGE}", other.unexpected()),
            }
        }
        Ok(this)
    }

    fn jdk(&self) -> Result<Jdk> {
        self.jdk.as_deref().map_or_else(Jdk::find_or_install, Jdk::at)
    }

    fn vm(&self, profile: Profile, cargo_flags: &[&str]) -> Result<PathBuf> {
        self.vm.clone().map_or_else(|| workspace::build_rjvm(profile, cargo_flags), Ok)
    }

    /// The cases under `folders` that the filters pick.
    fn cases(&self, folders: &[&str]) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        for folder in folders {
            case::find(&workspace::root().join(folder), &mut cases)?;
        }
        cases.retain(|case| self.filters.is_empty() || self.filters.iter().any(|filter| case.name.contains(filter)));
        if cases.is_empty() {
            bail!("no case matches {}", self.filters.join(" or "));
        }
        Ok(cases)
    }
}

const CASES: &str = "tests/cases";

fn demo(arguments: &Arguments) -> Result<()> {
    let jdk = arguments.jdk()?;
    let vm = arguments.vm(arguments.profile, &[])?;
    eprintln!("$ {} examples/Hello.java", vm.display());
    process::check(Command::new(vm).arg(workspace::root().join("examples/Hello.java")).env("JAVA_HOME", &jdk.home))
}

fn test(arguments: &Arguments) -> Result<()> {
    let jdk = arguments.jdk()?;
    let cases = arguments.cases(&[CASES])?;
    // The cases use the binary that `cargo test` builds. `cargo build` could choose other features of the
    // dependencies, and compile them all again.
    let mut cargo = workspace::cargo("test", arguments.profile);
    cargo.args(["--workspace", "--all-features", "--quiet"]).env("JAVA_HOME", &jdk.home);
    cargo.args((!arguments.filters.is_empty()).then_some("--no-run"));
    // Any missing JDK is fetched while the crates compile.
    let others = std::thread::scope(|scope| {
        let tests = scope.spawn(|| process::check(&mut cargo));
        let others = if arguments.jdk.is_none() { jdk.other_releases() } else { Vec::new() };
        tests.join().unwrap_or_else(|cause| std::panic::resume_unwind(cause)).map(|()| others)
    })?;
    let vm = arguments.vm.clone().unwrap_or_else(|| workspace::rjvm(arguments.profile));
    suite::run(&vm, &suite::matrix(&cases, &jdk, &others))
}

fn cases(arguments: &Arguments) -> Result<()> {
    let (jdk, cases) = (arguments.jdk()?, arguments.cases(&[CASES])?);
    let vm = arguments.vm(arguments.profile, &["--all-features"])?;
    suite::run(&vm, &suite::one_mode(&cases, &jdk, &arguments.flags))
}

fn fixtures(arguments: &Arguments) -> Result<()> {
    let (jdk, cases) = (arguments.jdk()?, arguments.cases(&[CASES])?);
    let cases: Vec<&Case> = cases.iter().filter(|case| case.runs_on(&jdk)).collect();
    process::in_parallel(&cases, |case| case.prepare(&jdk)).into_iter().collect::<Result<Vec<_>>>()?;
    println!("{} cases are compiled in {}", cases.len(), case::store().display());
    Ok(())
}

fn bench(arguments: &Arguments) -> Result<()> {
    let (jdk, cases) = (arguments.jdk()?, arguments.cases(&["tests/cases/tools", "benchmarks"])?);
    let vm = arguments.vm(Profile::Release, &[])?;
    bench::run(&vm, &arguments.flags, &jdk, &cases, arguments.runs)
}

fn dist(arguments: &Arguments) -> Result<()> {
    dist::run(&arguments.vm(Profile::Release, &["--all-features", "--bins"])?)
}

fn run() -> Result<()> {
    let mut parser = lexopt::Parser::from_env();
    let command = match parser.value().unwrap_or_default().to_str() {
        Some("demo") => demo,
        Some("test") => test,
        Some("cases") => cases,
        Some("fixtures") => fixtures,
        Some("bench") => bench,
        Some("dist") => dist,
        Some("" | "help" | "-h" | "--help") => |_: &Arguments| {
            print!("{USAGE}");
            Ok(())
        },
        _ => bail!("no such command\n\n{USAGE}"),
    };
    command(&Arguments::parse(parser)?)
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
