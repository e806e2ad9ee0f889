# --patch-module and -Xbootclasspath/a, with a folder and with a jar.

prepare() {
    mkdir -p base/java/util extra/extra
    echo 'package java.util; public class Added { public static int value = 7; }' >base/java/util/Added.java
    echo 'package extra; public class Extra {}' >extra/extra/Extra.java
    cat >Main.java <<'JAVA'
public class Main {
    public static void main(String[] args) throws Exception {
        for (String name : new String[] {"java.util.Added", "extra.Extra"}) {
            try {
                Class<?> type = Class.forName(name);
                System.out.println(type.getClassLoader() + " " + type.getModule().getName() + " " + type.getPackage());
            } catch (ClassNotFoundException e) {
                System.out.println(e);
            }
        }
    }
}
JAVA
    "$JAVA_HOME/bin/javac" --patch-module java.base=base -d base base/java/util/Added.java
    "$JAVA_HOME/bin/javac" extra/extra/Extra.java Main.java
    "$JAVA_HOME/bin/jar" cf both.jar -C base java -C extra extra
}

run() {
    "$VM" -cp "$BUILT" Main
    "$VM" --patch-module "java.base=$BUILT/base" "-Xbootclasspath/a:missing:$BUILT/extra" -cp "$BUILT" Main
    "$VM" --patch-module "java.base=missing:$BUILT/both.jar" -cp "$BUILT" Main
    "$VM" "-Xbootclasspath/a:$BUILT/both.jar" -cp "$BUILT" Main
}
