# Bytecode may use another module's class only if that is exported to it. Each command runs twice, for the cache.

prepare() {
    cat >Main.java <<'JAVA'
public class Main {
    public static void main(String[] args) {
        try {
            System.out.println(jdk.internal.misc.VM.isBooted());
        } catch (IllegalAccessError e) {
            System.out.println(e.getMessage().replaceAll("@0x\\p{XDigit}+", "@"));
        }
        try {
            System.out.println(java.sql.Types.class.getModule() + " " + java.sql.Date.valueOf("2020-01-02"));
        } catch (NoClassDefFoundError e) {
            System.out.println(e);
        }
    }
}
JAVA
    "$JAVA_HOME/bin/javac" --add-exports java.base/jdk.internal.misc=ALL-UNNAMED Main.java
}

run() {
    for flag in -Dx{,} --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED{,} --limit-modules=java.base{,} -esa{,}; do
        "$VM" "$flag" -cp "$BUILT" Main || return
    done
}
