//! Compiled code is kept between runs, follows the program when that changes, and holds none of its data.

use std::fs::{self, File};
use std::process::Command;
use std::time::SystemTime;

use tempfile::TempDir;

use crate::support::{folder_with, rjvm};

const SOURCE: &str = r#"
import java.util.*;
import java.util.function.*;

public class Main {
    static final long KEY = Long.getLong("key");

    static int step(int x, IntUnaryOperator next) { return next.applyAsInt(x * FACTOR); }

    static long seal(long x) { return x ^ KEY; }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        var counts = new TreeMap<String, Integer>();
        for (int round = 0; round < 20; round++) {
            for (int i = 0; i < 5000; i++) {
                sum = seal(sum * 3 + step(i, x -> x + 1));
                counts.merge(String.format("%x", i & 255).replaceAll("[a-c]", "-"), 1, Integer::sum);
            }
            Thread.sleep(10);
        }
        System.out.println("result " + sum + " " + counts.hashCode());
    }
}"#;

const KEY: i64 = 0x5ec2_e75e_c2e7_5ec2;

/// Makes `app.jar`, whose size and date do not depend on `factor`.
fn build(folder: &TempDir, factor: &str) {
    fs::write(folder.path().join("Main.java"), SOURCE.replace("FACTOR", factor)).unwrap();
    for tool in [
        &["jdk.compiler/com.sun.tools.javac.Main", "Main.java"][..],
        &["jdk.jartool/sun.tools.jar.Main", "cf0", "app.jar", "Main.class"],
    ] {
        let run = rjvm(folder, &[&["--cache=off", "-m"], tool].concat());
        assert_eq!(run.status, Some(0), "{}", run.stderr);
    }
    File::open(folder.path().join("app.jar")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

/// The program's result, and the methods whose code came from the cache.
fn run(folder: &TempDir, flag: &str, key: i64) -> (String, Vec<String>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rjvm"));
    command.current_dir(folder).env("XDG_CACHE_HOME", folder.path().join("cache"));
    let output = command.args([flag, &format!("-Dkey={key}"), "-cp", "app.jar", "Main"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let result = text.lines().find(|line| line.starts_with("result")).unwrap().to_owned();
    let reused = text.lines().filter(|line| line.contains("from the cache"));
    (result, reused.filter_map(|line| line.split_whitespace().nth(1)).map(str::to_owned).collect())
}

/// Runs the program until `Main.step` comes from the cache, and checks each result.
fn warm_up(folder: &TempDir, key: i64) -> String {
    let expected = run(folder, "-Xint", key).0;
    let is_warm = (0..10).any(|_| {
        let (result, reused) = run(folder, "-XX:+PrintCompilation", key);
        assert_eq!(result, expected);
        assert!(!reused.contains(&"Main::seal".to_owned()));
        reused.contains(&"Main::step".to_owned())
    });
    assert!(is_warm);
    expected
}

#[test]
fn stored_code_follows_the_program_and_holds_none_of_its_data() {
    let folder = folder_with("Main.java", "");
    build(&folder, "17");
    let first = warm_up(&folder, KEY);
    for entry in fs::read_dir(folder.path().join("cache/rjvm")).unwrap() {
        assert!(!fs::read(entry.unwrap().path()).unwrap().windows(8).any(|bytes| bytes == KEY.to_le_bytes()));
    }
    assert_ne!(warm_up(&folder, 77), first);

    let size = || folder.path().join("app.jar").metadata().unwrap().len();
    let old_size = size();
    build(&folder, "19");
    assert_eq!(size(), old_size);
    assert_ne!(run(&folder, "-Xmixed", KEY).0, first);
    assert_eq!(run(&folder, "-Xmixed", KEY).0, run(&folder, "-Xint", KEY).0);
}
