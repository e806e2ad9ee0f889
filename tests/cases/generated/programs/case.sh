# Seeded random programs. `many.sh` beside this file runs more of them.

prepare() {
    "$JAVA_HOME/bin/java" "$CASE/Generator.java" 0 40 sources
    "$JAVA_HOME/bin/javac" -nowarn -d classes "$CASE/Base.java" sources/*.java
}

run() {
    "$VM" -Xbatch -XX:CompileThreshold=40 -cp "$BUILT/classes" Base 0 40
}
