//! `--trace`.

use crate::support::{folder_with, rjvm};

const SOURCE: &str = r#"
class Main {
    long total;

    long total() {
        return total;
    }

    static int calc(String name, double[] values) {
        int a = 100, b = 200, c = 300;
        System.gc();
        return (a + b) * c;
    }

    public static void main(String[] args) {
        System.out.println(calc("two\nlines", new double[3]) + new Main().total());
    }
}"#;

#[test]
fn a_trace_shows_each_bytecode_with_its_locals_and_stack() {
    let folder = folder_with("Main.java", SOURCE);
    let run = rjvm(&folder, &["--trace=Main.calc", "--trace=Main.total", "--trace=Main.missing", "Main.java"]);
    let lines: Vec<String> =
        run.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let arguments = r#"#0="two\nlines", #1=double[3]"#;
    assert_eq!(lines[0], format!("Main.calc 0: bipush 100 locals [{arguments}] stack []"));
    let locals = format!("locals [{arguments}, #2=100, #3=200, #4=300]");
    assert_eq!(lines[6], format!("Main.calc 12: invokestatic java.lang.System.gc {locals} stack []"));
    assert_eq!(lines[9], format!("Main.calc 17: iadd {locals} stack [100, 200]"));
    assert_eq!(lines[12], format!("Main.calc 21: ireturn {locals} stack [90000]"));
    assert_eq!(lines[15..], ["Main.total 4: lreturn locals [#0=Main] stack [0L]", "90000"]);
    assert_eq!(run.stderr, "rjvm: --trace: Main declares no method missing that has bytecode\n");
}
