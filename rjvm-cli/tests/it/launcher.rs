//! What `rjvm` does that has no counterpart in `java`. The cases in `tests/cases/launcher` compare the rest.

use tempfile::TempDir;

use crate::support::{assert_refused, folder_with, program, rjvm, run};

#[test]
fn hotspot_is_never_mapped() {
    let run = rjvm(&program(r#"System.out.print(Files.readString(Path.of("/proc/self/maps")));"#), &["Main.java"]);
    assert!(run.stdout.contains("/libjava.so"), "{}", run.stderr);
    // rjvm's stand-in for the library is in memory, and in no folder.
    let is_hotspot = |line: &&str| line.contains("/libjvm.so") || line.contains("/libjli.so");
    assert_eq!(run.stdout.lines().find(is_hotspot), None);
}

#[test]
fn the_version_has_javas_shape_and_names_the_parts() {
    let folder = TempDir::new().unwrap();
    let (old, new) = (rjvm(&folder, &["-version"]), rjvm(&folder, &["--version"]));
    assert_eq!((old.status, &*old.stdout, new.status, &*new.stderr), (Some(0), "", Some(0), ""));
    assert!(old.stderr.lines().next().unwrap().contains(" version \""));
    let vm = new.stdout.lines().nth(2).unwrap();
    assert!(vm.starts_with("rjvm") && vm.contains("collector") && vm.contains("layout"), "{vm}");
}

#[test]
fn the_flags_table_has_true_values() {
    let run = rjvm(&TempDir::new().unwrap(), &["-Xmx48m", "-XX:+PrintFlagsFinal", "-version"]);
    let row = run.stdout.lines().find(|line| line.contains(" MaxHeapSize ")).unwrap();
    assert_eq!(row.split_whitespace().nth(3), Some("50331648"));
}

#[test]
fn bad_command_lines_say_what_is_wrong() {
    let folder = folder_with("utf16", "-\0e\0a\0");
    assert_refused(&folder, &[], "Usage: rjvm");
    assert_refused(&folder, &["--clas-path", "x", "Main"], "Did you mean '--class-path'?");
    assert_refused(&folder, &["-javaagent:a.jar", "Main"], "does not support agents");
    assert_refused(&folder, &["-cp"], "-cp requires class path specification");
    assert_refused(&folder, &["--gc=g1", "Main"], "expected generational, copying");
    assert_refused(&folder, &["-Xms2g", "-Xmx1g", "Main"], "Initial heap size set to a larger value");
    assert_refused(&folder, &["@utf16"], "save it as UTF-8");
    #[cfg(not(feature = "gc-mark-sweep"))]
    assert_refused(&folder, &["--gc=mark-sweep", "Main"], "feature gc-mark-sweep");
}

#[test]
fn a_layout_is_found_in_the_jar_that_is_named() {
    let folder = folder_with("Point.java", "class Point { long x; }");
    let compile = rjvm(&folder, &["-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", "out", "Point.java"]);
    assert_eq!(compile.status, Some(0), "{}", compile.stderr);
    rjvm(&folder, &["-m", "jdk.jartool/sun.tools.jar.Main", "-c", "-f", "app.jar", "-C", "out", "."]);
    let run = rjvm(&folder, &["--print-layout=Point", "-jar", "app.jar"]);
    assert!(run.stdout.contains("Point.x"), "{}", run.stderr);
}

#[test]
fn a_wrong_jdk_is_named() {
    let folder = folder_with("release", "JAVA_VERSION=\"11.0.2\"\n");
    assert_refused(&folder, &["--java-home=.", "Main"], "is JDK 11. Set JAVA_HOME");
    assert_refused(&folder, &["--java-home", "missing", "Main"], "missing is not a JDK");
}

#[test]
fn a_made_home_leads_back_to_rjvm() {
    let folder = program(
        r#"var java = Path.of(System.getProperty("java.home"), "bin", "java");
           new ProcessBuilder(java.toString(), "--version").inheritIO().start().waitFor();"#,
    );
    assert_refused(&folder, &["--make-home=."], "is not empty");
    assert_eq!(rjvm(&folder, &["--make-home=my home"]).status, Some(0));
    let bin = folder.path().join("my home/bin");
    let javac = run(bin.join("javac"), &folder, &["-J-Xmx128m", "Main.java"]);
    assert_eq!(javac.status, Some(0), "{}", javac.stderr);
    std::fs::write(folder.path().join("script"), "System.out.print(6 * 7)\n/exit\n").unwrap();
    let jshell = run(bin.join("jshell"), &folder, &["-J-Djava.util.prefs.userRoot=.", "script"]);
    assert_eq!(jshell.stdout, "42", "{}", jshell.stderr);
    let java = run(bin.join("java"), &folder, &["Main"]);
    assert!(java.stdout.contains("\nrjvm"), "{}{}", java.stdout, java.stderr);
}

#[test]
fn a_crash_is_reported_with_the_java_stack() {
    let folder = program(
        r#"var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
           field.setAccessible(true);
           ((sun.misc.Unsafe) field.get(null)).setMemory(8L, 64L, (byte) 1);"#,
    );
    let run = rjvm(&folder, &["Main.java"]);
    assert_eq!(run.status, None);
    assert!(run.stderr.contains("has failed: SIGSEGV") && run.stderr.contains("\tat Main.main("), "{}", run.stderr);
}
