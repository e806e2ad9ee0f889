//! What the compiler makes of `tests/golden/Passes.java`. `RJVM_BLESS=1` rewrites the expected graphs.

use std::fs;

use tempfile::TempDir;

use crate::support::rjvm;

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden");
const METHODS: [&str; 5] = ["inliningAndFolding", "pruning", "escapeAnalysis", "hoistingAndRangeChecks", "selection"];

/// The last graph in the dump of a method, without the frequencies of its blocks.
fn last_graph(dump: &str, method: &str) -> String {
    let title = format!("Passes::{method}: ");
    let stages = dump.split(";; ").filter_map(|stage| stage.strip_prefix(&title)?.split_once('\n'));
    let (_, graph) =
        stages.filter(|(_, text)| text.starts_with("b0 ")).last().unwrap_or_else(|| panic!("no graph of {method}"));
    let line = |line: &str| match line.split_once(" (").zip(line.split_once(") <-")) {
        Some(((block, _), (_, predecessors))) => format!("{block} <-{predecessors}\n"),
        None => format!("{line}\n"),
    };
    format!("{method}\n{}", graph.lines().map(line).collect::<String>())
}

#[test]
fn each_pass_gives_its_golden_graph() {
    let names = METHODS.map(|method| format!("Passes::{method}")).join(",");
    let (only, dump) = (format!("-Drjvm.jit.only={names}"), format!("-Drjvm.jit.dump={names}"));
    let flags = ["--cache=off", "-Xbatch", "-XX:+PrintCompilation", &only, &dump, &format!("{GOLDEN}/Passes.java")];
    let run = rjvm(&TempDir::new().unwrap(), &flags);
    assert!(run.stdout.lines().any(|line| line == "9078746000"), "{}", run.stderr);
    assert!(run.stdout.lines().any(|line| line.contains("Passes::pruning") && line.contains("bytes of code")));

    let (graphs, path) =
        (METHODS.map(|method| last_graph(&run.stderr, method)).concat(), format!("{GOLDEN}/Passes.txt"));
    if std::env::var_os("RJVM_BLESS").is_some() {
        fs::write(&path, &graphs).unwrap();
    }
    assert_eq!(graphs, fs::read_to_string(path).unwrap());
}
