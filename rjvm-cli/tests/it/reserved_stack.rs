//! A stack overflow never strikes in the middle of a `@ReservedStackAccess` method, as the library's locks require.

use crate::support::{folder_with, rjvm};

const PROGRAM: &str = r#"
import jdk.internal.vm.annotation.ReservedStackAccess;

public class Reserved {
    static int begun, ended;

    static int nest(int depth) {
        return depth == 0 ? 1 : nest(depth - 1);
    }

    @ReservedStackAccess
    static void critical() {
        begun++;
        ended += nest(8);
    }

    static void descend() {
        critical();
        descend();
    }

    public static void main(String[] args) {
        for (int round = 0; round < 20; round++) {
            try {
                descend();
            } catch (StackOverflowError e) {
                System.out.println("whole " + (begun == ended));
                begun = ended = 0;
            }
        }
    }
}
"#;

#[test]
fn a_reserved_method_runs_to_its_end() {
    let folder = folder_with("Reserved.java", PROGRAM);
    let export = "--add-exports=java.base/jdk.internal.vm.annotation=ALL-UNNAMED";
    let javac = rjvm(&folder, &["-m", "jdk.compiler/com.sun.tools.javac.Main", export, "Reserved.java"]);
    assert_eq!(javac.status, Some(0), "{}", javac.stderr);
    for mode in ["-Xint", "-Xmixed"] {
        // The annotation counts only in the JDK's own loaders.
        let run = rjvm(&folder, &[mode, "-Xbootclasspath/a:.", "Reserved"]);
        assert_eq!(run.stdout, "whole true\n".repeat(20), "{}", run.stderr);
    }
}
