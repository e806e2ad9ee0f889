# Run-time images that jlink made, plain and compressed, with a program's module in one of them.

prepare() {
    mkdir -p src/p
    echo 'module app { requires java.logging; }' >src/module-info.java
    cat >src/p/Main.java <<'JAVA'
package p;
public class Main {
    public static void main(String[] args) throws Exception {
        System.out.println(new java.util.TreeSet<>(ModuleLayer.boot().modules().stream().map(Module::getName).toList()));
        System.out.println(Main.class.getModule().getName() + " " + java.util.logging.Level.INFO);
        System.out.println(Object.class.getResourceAsStream("Object.class").readAllBytes().length > 1000);
    }
}
JAVA
    "$JAVA_HOME/bin/javac" -d app src/module-info.java src/p/Main.java
    "$JAVA_HOME/bin/jlink" --add-modules java.logging --output plain
    "$JAVA_HOME/bin/jlink" -p app --add-modules app --compress=1 --output shared
    "$JAVA_HOME/bin/jlink" -p app --add-modules app --compress=2 --output zipped
}

# HotSpot's launcher ignores JAVA_HOME, so there each image runs with its own.
on() {
    local home=$BUILT/$1
    shift
    if "$VM" -version 2>&1 | grep rjvm >/dev/null; then JAVA_HOME=$home "$VM" "$@"; else "$home/bin/java" "$@"; fi
}

run() {
    for _ in first second; do
        on plain -cp "$BUILT/app" p.Main && on shared -m app/p.Main && on zipped -m app/p.Main || return
    done
}
