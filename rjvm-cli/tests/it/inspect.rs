//! The `--inspect` report, and the examples as `docs/inspecting.md` runs them.

use std::fs;

use tempfile::TempDir;

use crate::support::{assert_refused, folder_with, program, rjvm};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn report(folder: &TempDir) -> String {
    fs::read_to_string(folder.path().join("report.html")).unwrap()
}

#[test]
fn the_examples_end_as_the_manual_says() {
    let manual = fs::read_to_string(format!("{ROOT}/docs/inspecting.md")).unwrap();
    let rows = manual.split_once("by example").unwrap().1.lines().map(|line| line.split('`').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|cells| cells.len() == 5).collect();
    assert_eq!(rows.len(), 7);
    for cells in rows {
        let words = cells[1].split(' ').skip(1).map(|word| word.replace("examples/", &format!("{ROOT}/examples/")));
        let words: Vec<String> = words.collect();
        let run = rjvm(&TempDir::new().unwrap(), &words.iter().map(String::as_str).collect::<Vec<_>>());
        let last = run.stdout.lines().last().unwrap_or_default();
        assert!(run.status == Some(0) && last.contains(cells[3]), "{}: {last}\n{}", cells[1], run.stderr);
    }
}

#[test]
fn a_leak_is_named_though_it_is_gone_at_exit() {
    let folder = TempDir::new().unwrap();
    let run = rjvm(&folder, &["-Xmx48m", "--inspect=report.html", &format!("{ROOT}/examples/Leak.java")]);
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    let page = report(&folder);
    let finding = page.lines().find(|line| line.contains("holds the most memory")).unwrap();
    assert!(finding.contains("<b>Leak.sessions</b>") && finding.contains("<b>Leak$Session</b>"), "{finding}");
    assert!(page.contains("at the first OutOfMemoryError") && page.contains(">Leak.serve</span>"));
}

#[test]
fn names_stay_text_and_contents_stay_out() {
    let folder = program(
        r#"Thread.currentThread().setName("<img src=x>");
           System.setProperty("password", "open" + "sesame".repeat(1));
           System.exit(5);"#,
    );
    assert_eq!(rjvm(&folder, &["--inspect=report.html", "Main.java", "hunter2"]).status, Some(5));
    let page = report(&folder);
    assert!(page.contains("&#60;img src=x&#62;") && page.contains("\nMain.main:"));
    assert!(!page.contains("<img") && !page.contains("sesame") && !page.contains("hunter2"));
}

#[test]
fn a_signal_asks_for_the_report() {
    let folder = program(
        r#"new ProcessBuilder("sh", "-c", "kill -USR1 " + ProcessHandle.current().pid()).start().waitFor();
           var page = Path.of("report.html");
           for (int tries = 0; tries < 3000 && Files.size(page) == 0; tries++) Thread.sleep(10);
           System.out.print(Files.readString(page).contains("Taken on SIGUSR1"));"#,
    );
    assert_eq!(rjvm(&folder, &["--inspect=report.html", "Main.java"]).stdout, "true");
}

#[test]
fn a_bad_place_is_refused_at_once() {
    let folder = folder_with("Main.java", "kept");
    assert_refused(&folder, &["--inspect=Main.java", "Main"], "ends in .html");
    assert_refused(&folder, &["--inspect=no/report.html", "Main"], "could not write the report no/report.html");
}
