//! Times cases on rjvm and on `java`, in alternating runs, and prints the medians as ratios.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use crate::case::{Case, Vm};
use crate::jdk::Jdk;
use crate::process::Run;

/// The suite that compares the two interpreters.
const INTERPRETED: &str = "interpreted";

type Read = fn(&Run) -> Option<f64>;

/// Each figure's name, its unit, and how to read it from a run.
const FIGURES: [(&str, &str, Read); 4] = [
    ("wall", "ms", |run| Some(run.wall.as_secs_f64() * 1000.0)),
    ("memory", "MB", |run| Some(run.memory as f64 / 1024.0)),
    ("steady", "ms", |run| reported(run, "steady-ms: ")),
    ("pause", "ms", |run| reported(run, "pause-ms: ")),
];

/// A figure that the benchmark wrote to its standard error.
fn reported(run: &Run, prefix: &str) -> Option<f64> {
    String::from_utf8_lossy(&run.stderr).lines().find_map(|line| line.strip_prefix(prefix)?.parse().ok())
}

fn median(runs: &[Run], read: Read) -> Option<f64> {
    let mut values = runs.iter().map(read).collect::<Option<Vec<f64>>>()?;
    values.sort_by(f64::total_cmp);
    Some((values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0)
}

/// The timed runs of rjvm and of `java`. A first pair warms the file cache and is dropped.
fn time(program: &Path, flags: &[String], jdk: &Jdk, case: &Case, runs: usize) -> Result<(Vec<Run>, Vec<Run>)> {
    let prepared = case.prepare(jdk)?;
    let common = Vec::from_iter((case.suite() == INTERPRETED).then(|| "-Xint".to_owned()));
    let flags = [&common, flags].concat();
    let pair = |_| {
        let theirs = prepared.run_reference(&common)?;
        let ours = prepared.run(&Vm { program, flags: &flags }, 4)?;
        prepared.check(&ours, &theirs.stdout)?;
        Ok((ours, theirs))
    };
    Ok((0..=runs).map(pair).collect::<Result<Vec<_>>>()?.into_iter().skip(1).unzip())
}

pub fn run(program: &Path, flags: &[String], jdk: &Jdk, cases: &[Case], runs: usize) -> Result<()> {
    println!("rjvm / java on JDK {}, medians of {runs} runs. Lower is better.", jdk.release);
    for suite in cases.chunk_by(|a, b| a.suite() == b.suite()) {
        let mut ratios: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
        for case in suite.iter().filter(|case| case.runs_on(jdk)) {
            let (ours, theirs) = time(program, flags, jdk, case, runs).with_context(|| case.name.clone())?;
            print!("{:32}", case.name);
            for (name, unit, read) in FIGURES {
                if let Some((ours, theirs)) = median(&ours, read).zip(median(&theirs, read)) {
                    print!("  {name} {:>16} = {:.2}", format!("{ours:.1}/{theirs:.1} {unit}"), ours / theirs);
                    ratios.entry(name).or_default().push(ours / theirs);
                }
            }
            println!();
        }
        print!("{}, geometric mean:", suite[0].suite());
        for (name, ratios) in ratios {
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            print!("  {name} {mean:.2} (worst {:.2})", ratios.into_iter().fold(0.0, f64::max));
        }
        println!("\n");
    }
    Ok(())
}
