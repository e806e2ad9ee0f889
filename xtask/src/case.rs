//! A case: a Java program or a shell script that must do the same on rjvm as on the JDK's `java`.
//!
//! `docs/testing.md` gives the format.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use crate::jdk::Jdk;
use crate::process::{self, Ending, Run};
use crate::workspace;

const SCRIPT: &str = "case.sh";

pub struct Case {
    /// Suite and file, such as `language/ClassInit`.
    pub name: String,
    /// The `.java` file, or the folder that holds the script.
    path: PathBuf,
    /// The source of the program or script, which holds the directives.
    text: String,
}

/// A VM and the flags that every start of it gets.
pub struct Vm<'a> {
    pub program: &'a Path,
    pub flags: &'a [String],
}

/// The folder of compiled cases and of `java`'s results.
pub fn store() -> PathBuf {
    workspace::target().join("cases")
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Adds the cases at or under `path`.
pub fn find(path: &Path, cases: &mut Vec<Case>) -> Result<()> {
    let source = if path.is_dir() { path.join(SCRIPT) } else { path.to_owned() };
    if path.is_dir() && !source.exists() {
        return children(path)?.iter().try_for_each(|child| find(child, cases));
    }
    if path.is_dir() || path.extension().is_some_and(|extension| extension == "java") {
        let suite = path.parent().and_then(Path::file_name).unwrap_or_default();
        let name = format!("{}/{}", suite.display(), path.file_stem().unwrap_or_default().display());
        let text = fs::read_to_string(&source).with_context(|| format!("cannot read {}", source.display()))?;
        cases.push(Case { name, path: path.to_owned(), text });
    }
    Ok(())
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) -> Result<()> {
    if path.is_dir() {
        return children(path)?.iter().try_for_each(|child| hash_files(child, hasher));
    }
    (path, fs::read(path)?).hash(hasher);
    Ok(())
}

impl Case {
    pub fn suite(&self) -> &str {
        self.name.split_once('/').unwrap_or_default().0
    }

    fn stem(&self) -> &str {
        self.name.split_once('/').unwrap_or_default().1
    }

    /// The words of a `// key: value` or `# key: value` line.
    fn directive(&self, key: &str) -> impl Iterator<Item = &str> {
        let comments = self.text.lines().filter_map(|line| line.strip_prefix("// ").or(line.strip_prefix("# ")));
        let value = comments.filter_map(|comment| comment.split_once(": ")).find(|&(name, _)| name == key);
        value.unwrap_or_default().1.split_whitespace()
    }

    fn number(&self, key: &str) -> Option<u32> {
        self.directive(key).next()?.parse().ok()
    }

    pub fn runs_on(&self, jdk: &Jdk) -> bool {
        (self.number("release").unwrap_or(0)..=self.number("until").unwrap_or(u32::MAX)).contains(&jdk.release)
    }

    fn command(&self, program: &Path, jdk: &Jdk, built: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("JAVA_HOME", &jdk.home).env("CASE", &self.path).env("BUILT", built);
        command.env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
        for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
            command.env_remove(variable);
        }
        command
    }

    fn script(&self, call: &str, jdk: &Jdk, built: &Path) -> Command {
        let mut command = self.command(Path::new("bash"), jdk, built);
        command.arg("-c").arg(format!("set -o pipefail; . \"$CASE/{SCRIPT}\"; {call}"));
        command
    }

    /// Compiles the case, unless the store has it for these files and this JDK.
    pub fn prepare<'a>(&'a self, jdk: &'a Jdk) -> Result<Prepared<'a>> {
        let mut hasher = DefaultHasher::new();
        (&jdk.home, &jdk.identity).hash(&mut hasher);
        hash_files(&self.path, &mut hasher)?;
        let folder = store().join(format!("{}-{}-{:08x}", self.name, jdk.release, hasher.finish() as u32));
        let (built, done) = (folder.join("built"), folder.join("prepared"));
        if !done.exists() {
            if folder.exists() {
                fs::remove_dir_all(&folder)?;
            }
            fs::create_dir_all(&built)?;
            let mut command;
            if self.path.is_dir() {
                command = self.script("set -e; if declare -F prepare >/dev/null; then prepare; fi", jdk, &built);
            } else {
                command = self.command(&jdk.tool("javac"), jdk, &built);
                command.args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-nowarn", "-d", "."]);
                command.args(self.directive("javac")).arg(&self.path);
            }
            let run = process::measure(command.current_dir(&built), Duration::from_secs(300))?;
            ensure!(run.ending == Ending::Status(0), "cannot prepare {}:\n{}", self.name, head(&run.stderr));
            fs::write(done, "")?;
        }
        Ok(Prepared { case: self, jdk, folder, built })
    }
}

/// A case that is compiled for one JDK.
pub struct Prepared<'a> {
    case: &'a Case,
    jdk: &'a Jdk,
    folder: PathBuf,
    built: PathBuf,
}

impl Prepared<'_> {
    /// Runs the case in an empty folder, with its time limit multiplied by `slack`.
    pub fn run(&self, vm: &Vm, slack: u32) -> Result<Run> {
        let Prepared { case, jdk, built, .. } = self;
        let scratch = tempfile::tempdir()?;
        let (working, java) = (scratch.path().join("work"), scratch.path().join("java"));
        fs::create_dir(&working)?;
        let mut command;
        if case.path.is_dir() {
            // A link, because a script written here could still be open in a child that another thread has forked.
            symlink(workspace::root().join("xtask/java.sh"), &java)?;
            command = case.script("run", jdk, built);
            command.env("VM", java).env("VM_PROGRAM", vm.program).env("VM_FLAGS", vm.flags.join(" "));
        } else {
            command = case.command(vm.program, jdk, built);
            command.args(vm.flags).args(case.directive("flags"));
            command.arg("-cp").arg(built).arg(case.stem()).args(case.directive("args"));
        }
        command.current_dir(working).env("XDG_CACHE_HOME", store().join("cache"));
        process::measure(&mut command, Duration::from_secs(case.number("timeout").unwrap_or(60).into()) * slack)
    }

    fn expected_ending(&self) -> Ending {
        Ending::Status(self.case.number("exit").unwrap_or(0) as i32)
    }

    /// Runs the case on the JDK's own `java`, which must end as the case says.
    pub fn run_reference(&self, flags: &[String]) -> Result<Run> {
        let run = self.run(&Vm { program: &self.jdk.tool("java"), flags }, 2)?;
        ensure!(
            run.ending == self.expected_ending(),
            "`java` itself ended with {:?}\n{}",
            run.ending,
            head(&run.stderr)
        );
        Ok(run)
    }

    /// What `java` prints for this case. It runs only the first time.
    pub fn expected_output(&self) -> Result<Vec<u8>> {
        let file = self.folder.join("expected");
        if !file.exists() {
            let partial = file.with_extension("partial");
            fs::write(&partial, self.run_reference(&[])?.stdout)?;
            fs::rename(partial, &file)?;
        }
        Ok(fs::read(file)?)
    }

    /// Fails unless `run` printed `expected` and ended as `java` does.
    pub fn check(&self, run: &Run, expected: &[u8]) -> Result<()> {
        if run.ending != self.expected_ending() {
            bail!("ended with {:?}, expected {:?}\n{}", run.ending, self.expected_ending(), head(&run.stderr));
        }
        match first_difference(&run.stdout, expected) {
            Some(difference) => bail!("{difference}\n{}", head(&run.stderr)),
            None => Ok(()),
        }
    }
}

fn first_difference(got: &[u8], expected: &[u8]) -> Option<String> {
    fn lines(text: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
        text.split_inclusive(|&byte| byte == b'\n').map(Some).chain([None])
    }
    let show =
        |line: Option<&[u8]>| line.map_or("the end".into(), |line| format!("{:?}", String::from_utf8_lossy(line)));
    let (index, (got, expected)) = lines(got).zip(lines(expected)).enumerate().find(|(_, (a, b))| a != b)?;
    Some(format!("line {}: got {}, expected {}", index + 1, show(got), show(expected)))
}

/// The start of a program's complaint, indented.
fn head(stderr: &[u8]) -> String {
    String::from_utf8_lossy(stderr).lines().take(12).map(|line| format!("    {line}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_first_line_that_differs() {
        assert_eq!(first_difference(b"a\nb\n", b"a\nb\n"), None);
        assert_eq!(first_difference(b"a\nb\n", b"a\nc\n").unwrap(), r#"line 2: got "b\n", expected "c\n""#);
        assert_eq!(first_difference(b"a\n", b"a\nb").unwrap(), r#"line 2: got the end, expected "b""#);
        assert!(first_difference(b"a", b"a\n").is_some());
        assert!(first_difference(b"\xfe", b"\xff").is_some());
    }

    #[test]
    fn reads_directives_from_either_kind_of_comment() {
        let text = "// flags: -Xmx8m -ea\n# release: 21\nint exit: 3\n".into();
        let case = Case { name: "suite/Name".into(), path: PathBuf::new(), text };
        assert_eq!(case.directive("flags").collect::<Vec<_>>(), ["-Xmx8m", "-ea"]);
        assert_eq!((case.number("release"), case.number("exit")), (Some(21), None));
    }
}
