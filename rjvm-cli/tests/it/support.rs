//! Starts `rjvm` in a scratch folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(program: impl AsRef<Path>, folder: &TempDir, arguments: &[&str]) -> Run {
    let mut command = Command::new(program.as_ref());
    for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    let output = command.current_dir(folder).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn rjvm(folder: &TempDir, arguments: &[&str]) -> Run {
    run(env!("CARGO_BIN_EXE_rjvm"), folder, arguments)
}

pub fn folder_with(name: &str, text: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    folder
}

/// A folder with `Main.java`, whose `main` method is `body`.
pub fn program(body: &str) -> TempDir {
    let main = format!("class Main {{ public static void main(String[] args) throws Exception {{ {body} }} }}");
    folder_with("Main.java", &format!("import java.nio.file.*; {main}"))
}

#[track_caller]
pub fn assert_refused(folder: &TempDir, arguments: &[&str], complaint: &str) {
    let run = rjvm(folder, arguments);
    assert_eq!((run.status, &*run.stdout), (Some(1), ""), "{}", run.stderr);
    assert!(run.stderr.contains(complaint), "{}", run.stderr);
}
