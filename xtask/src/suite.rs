//! Which cases run in which mode, and the run that compares them with `java`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::case::{Case, Vm};
use crate::jdk::Jdk;
use crate::process;

/// The suites that exercise the execution engines most closely.
const ENGINES: &[&str] = &["language", "threads", "hot", "generated", "regressions"];
/// The cases that exercise a collector most closely.
const COLLECTORS: &[&str] = &["memory", "hot/GcInCompiledFrames", "threads/SpinDuringGc"];

/// Flags, and the suites or cases that run with them. Every case also runs with none.
const MODES: &[(&str, &[&str])] = &[
    ("-Xint", ENGINES),
    ("-Xcomp", ENGINES),
    ("--stress=gc", ENGINES),
    ("--stress=deopt", ENGINES),
    ("--gc=copying", COLLECTORS),
    ("--gc=mark-compact", COLLECTORS),
    ("--gc=mark-sweep", COLLECTORS),
    ("--layout=handle", &["language", "hot", "memory"]),
];

/// What also runs on the other JDK releases: all that leans on the class library's side of the VM.
const OTHER_JDKS: &[&str] = &["language", "threads", "launcher", "loading", "library", "modern", "tools/javac-hello"];

/// One case on one JDK, in each of its modes.
pub struct Job<'a> {
    case: &'a Case,
    jdk: &'a Jdk,
    modes: Vec<Vec<String>>,
}

fn picks(names: &[&str], case: &Case) -> bool {
    names.iter().any(|&name| name == case.suite() || name == case.name)
}

pub fn one_mode<'a>(cases: &'a [Case], jdk: &'a Jdk, flags: &[String]) -> Vec<Job<'a>> {
    cases.iter().filter(|case| case.runs_on(jdk)).map(|case| Job { case, jdk, modes: vec![flags.to_vec()] }).collect()
}

/// The whole test run.
pub fn matrix<'a>(cases: &'a [Case], jdk: &'a Jdk, others: &'a [Jdk]) -> Vec<Job<'a>> {
    let mut jobs = one_mode(cases, jdk, &[]);
    for job in &mut jobs {
        job.modes.extend(MODES.iter().filter(|(_, names)| picks(names, job.case)).map(|&(flag, _)| vec![flag.into()]));
    }
    for other in others {
        let wanted = |job: &Job| picks(OTHER_JDKS, job.case) || !job.case.runs_on(jdk);
        jobs.extend(one_mode(cases, other, &[]).into_iter().filter(wanted));
    }
    jobs
}

impl Job<'_> {
    /// Prints a line for each mode, and returns the titles of those that failed.
    fn run(&self, program: &Path) -> Vec<String> {
        let title = |flags: &[String]| format!("{} (JDK {}) {}", self.case.name, self.jdk.release, flags.join(" "));
        let reference = self.case.prepare(self.jdk).and_then(|prepared| Ok((prepared.expected_output()?, prepared)));
        let (expected, prepared) = match reference {
            Ok(reference) => reference,
            Err(error) => {
                println!("FAIL {}: {error:#}", title(&[]));
                return self.modes.iter().map(|flags| title(flags)).collect();
            }
        };
        let fails = |flags: &&Vec<String>| {
            // The testing modes are slow by design.
            let slack = if flags.is_empty() { 1 } else { 4 };
            let started = Instant::now();
            let outcome = prepared.run(&Vm { program, flags }, slack).and_then(|run| prepared.check(&run, &expected));
            match &outcome {
                Ok(()) => println!("ok   {:64} {:5.1} s", title(flags), started.elapsed().as_secs_f64()),
                Err(error) => println!("FAIL {}: {}", title(flags), format!("{error:#}").trim_end()),
            }
            outcome.is_err()
        };
        self.modes.iter().filter(fails).map(|flags| title(flags)).collect()
    }
}

pub fn run(program: &Path, jobs: &[Job]) -> Result<()> {
    let total: usize = jobs.iter().map(|job| job.modes.len()).sum();
    ensure!(total > 0, "none of these cases runs on this JDK");
    let mut failed = process::in_parallel(jobs, |job| job.run(program)).concat();
    failed.sort();
    println!("{} passed, {} failed", total - failed.len(), failed.len());
    ensure!(failed.is_empty(), "these cases failed:\n  {}", failed.join("\n  "));
    Ok(())
}
