# Before version 53 a class may write its static final field from any of its methods.

prepare() {
    cat >Counter.java <<'JAVA'
public class Counter {
    static transient volatile int count;
    static void bump() { count++; }
    static int read() { return count; }
    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 3_000_000; i++) {
            bump();
            sum += read();
        }
        System.out.println(sum);
    }
}
JAVA
    "$JAVA_HOME/bin/javac" --release 8 -Xlint:-options Counter.java
    # The field's flags, 0x00c8, become those of a static final.
    LC_ALL=C sed -i 's/\x00\x01\x00\xc8/\x00\x01\x00\x18/' Counter.class
    "$JAVA_HOME/bin/javap" Counter.class | grep -q 'static final int count'
}

run() {
    "$VM" -cp "$BUILT" Counter
}
