import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.Callable;

public class Jni {
    static {
        System.loadLibrary("probe");
    }

    boolean z;
    byte b;
    char c;
    short s;
    int i;
    long j;
    float f;
    double d;
    Object o;
    static volatile long counter = 40;

    static native String echo(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o,
            float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5, int i2, long j2, Object o2);

    static native byte narrow(int value);

    static native char narrow(long value);

    static native float half(float value);

    static native int caf\u00e9_au_lait(int[] values, String text);

    static native int registered();

    static native void absent();

    native void fill();

    static native String dispatch(Base receiver);

    static native String strings(String text);

    static native Object[] arrays(int[] values, double[] doubles);

    static native void misuse(int which);

    static native Throwable caught(Runnable task);

    static native String references();

    static native int walk(Node head);

    static native long critical(byte[] bytes);

    static native ByteBuffer buffer(ByteBuffer direct, ByteBuffer heap);

    static native Object[] reflect(Method method, Field field);

    static native void attach(Runnable task, boolean daemon, String name);

    static native int recurse(int depth);

    static synchronized native boolean locked(Object other);

    static native Class<?> define(ClassLoader loader, byte[] bytes);

    static String show(boolean z, byte b, char c, short s, int i, long j, float f, double d, Object o,
            float f2, double d2, float f3, double d3, float f4, double d4, float f5, double d5, int i2, long j2, Object o2) {
        System.gc();
        return Arrays.asList(z, b, (int) c, s, i, j, f, d, o, f2, d2, f3, d3, f4, d4, f5, d5, i2, j2, o2).toString();
    }

    static int back(int depth) {
        return depth == 0 ? 0 : recurse(depth - 1) + 1;
    }

    interface Named {
        default String name() {
            return "named";
        }
    }

    abstract static class Base implements Named {
        double size() {
            return 1.5;
        }
    }

    static class Derived extends Base {
        @Override
        double size() {
            return 2.5;
        }
    }

    record Node(Node next) {}

    static class Payload {}

    static void attempt(String what, Callable<?> task) {
        try {
            System.out.println(what + ": " + task.call());
        } catch (Throwable e) {
            System.out.println(what + ": " + e.getClass().getName());
        }
    }

    public static void main(String[] args) throws Exception {
        // The first calls bind a method, and later ones can take a shorter way.
        for (int round = 0; round < 3; round++) {
            calls();
        }
        rest();
    }

    static void calls() {
        System.out.println(echo(true, (byte) -2, '\uffff', (short) -4, -5, 1L << 40, 0.5f, -0.25, "x",
                1, 2, 3, 4, 5, 6, 7, 8, 9, -10, null));
        System.out.println(narrow(0x180) + " " + (int) narrow(-1L) + " " + half(3) + " " + registered());
        System.out.println(caf\u00e9_au_lait(new int[3], "abcd"));
        System.out.println(dispatch(new Derived()) + caught(System::gc));
        attempt("misuse", () -> {
            misuse(0);
            return null;
        });
    }

    static void rest() throws Exception {
        try {
            absent();
        } catch (UnsatisfiedLinkError e) {
            System.out.println(e.getMessage());
        }

        Jni x = new Jni();
        x.fill();
        x.fill();
        System.out.println(Arrays.asList(x.z, x.b, x.c, x.s, x.i, x.j, x.f, x.d, x.o == x, counter));
        System.out.println(dispatch(new Derived()));
        for (String text : new String[] {"plain", "nul\0 \u00e9", "a\u20ac\ud83d\ude00\ud800"}) {
            System.out.println(strings(text).chars().mapToObj(Integer::toHexString).toList());
        }
        int[] values = {1, 2, 3, 4};
        System.out.println(Arrays.deepToString(arrays(values, new double[] {0.5, 1.5, 2.5})) + Arrays.toString(values));

        for (int which = 0; which < 13; which++) {
            int chosen = which;
            attempt("misuse " + which, () -> {
                misuse(chosen);
                return "nothing thrown";
            });
        }
        System.out.println(caught(() -> {
            throw new IllegalStateException("from Java");
        }));

        System.out.println(references());
        Node ring = null;
        for (int n = 0; n < 1000; n++) {
            ring = new Node(ring);
        }
        System.out.println("walked " + walk(ring));

        byte[] bytes = new byte[100_000];
        Arrays.fill(bytes, (byte) 1);
        Thread collector = new Thread(() -> {
            for (int n = 0; n < 10; n++) {
                System.gc();
            }
        });
        collector.start();
        long sum = 0;
        for (int n = 0; n < 100; n++) {
            sum += critical(bytes);
        }
        collector.join();
        System.out.println("critical " + sum + " " + bytes[99_999]);

        ByteBuffer direct = ByteBuffer.allocateDirect(16).put(5, (byte) 77);
        ByteBuffer view = buffer(direct, ByteBuffer.allocate(4));
        System.out.println(view.capacity() + " " + view.get(1) + " " + view.isDirect());
        System.out.println(Arrays.toString(reflect(Jni.class.getDeclaredMethod("back", int.class), Jni.class.getDeclaredField("j"))));

        Thread[] seen = new Thread[1];
        for (boolean daemon : new boolean[] {false, true}) {
            attach(() -> {
                Thread me = seen[0] = Thread.currentThread();
                System.gc();
                System.out.println(me.getName() + " " + me.isDaemon() + " " + me.getThreadGroup().getName() + " " + me.getState());
            }, daemon, daemon ? null : "from C");
            System.out.println(seen[0].isAlive() + " " + seen[0].getState());
        }

        System.out.println("depth " + recurse(50));
        attempt("endless", () -> recurse(Integer.MAX_VALUE));
        System.out.println("depth " + recurse(50));
        System.out.println(locked(x) + " " + Thread.holdsLock(x));

        ClassLoader loader = new ClassLoader(null) {};
        Class<?> defined = define(loader, Jni.class.getResourceAsStream("Jni$Payload.class").readAllBytes());
        System.out.println(defined + " " + (defined.getClassLoader() == loader));
    }
}
