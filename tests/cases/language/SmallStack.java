// flags: -Xss200k
import java.util.function.IntUnaryOperator;

/** Runs each family of instructions so often that a handler which kept any OS stack would overflow a small one. */
public class SmallStack {
    interface Shape {
        int sides();

        private int twice() {
            return 2 * sides();
        }

        default int corners() {
            return twice() - sides();
        }
    }

    static class Triangle implements Shape {
        int sides = 3;

        public int sides() {
            return sides;
        }
    }

    static class Square extends Triangle {
        public synchronized int sides() {
            return super.sides() + 1;
        }
    }

    static final RuntimeException FAILURE = new RuntimeException();
    static byte b;
    static char c;
    static short s;
    static volatile long l;
    static Object o;
    boolean flag;
    float f;
    double d;
    volatile Object other;

    static long arithmetic(int i, long j, float x, double y) {
        int k = (i + 7) * i - i / 3 + i % (i | 1) + 100 / (i | 1) ^ -i << i >> 2 >>> i & i;
        long m = (j + k) * j - j / 3 + j % (j | 1) + 100 / (j | 1) ^ -j << i >> 2 >>> i & j;
        float z = -(x + k) * x - x / 3 + x % 5 + m;
        double w = -(y + m) * y - y / 3 + y % 5 + z + Math.sqrt(y) + Math.max(i, k) + Math.sin(y);
        return (long) w + (int) w + (int) z + (long) z + (byte) k + (char) k + (short) k + (z < x ? 1 : 0)
                + (w >= y ? 1 : 0) + (m > j ? 1 : 0) + (long) (float) w;
    }

    long memory(int i) {
        b++;
        c++;
        s++;
        l++;
        flag = !flag;
        f++;
        d++;
        other = o = new int[1][2];
        Shape[] shapes = {new Triangle(), new Square()};
        byte[] bytes = {b};
        char[] chars = {c};
        short[] shorts = {s};
        long[] longs = {l};
        float[] floats = {f};
        double[] doubles = {d};
        Object shape = shapes[i & 1];
        synchronized (shape) {
            i += shape instanceof Square ? ((Triangle) shape).sides() : ((Shape) shape).corners();
        }
        return i + (shape instanceof Runnable ? 1 : 0) + bytes[0] + chars[0] + shorts[0] + longs[0]
                + (long) (floats[0] + doubles[0]) + bytes.length;
    }

    static synchronized int control(int i) {
        IntUnaryOperator shift = x -> x + i;
        try {
            switch (i & 3) {
                case 0: throw FAILURE;
                case 1: return shift.applyAsInt(1);
                case 2: return "text".charAt(i & 3) + "text".length() + Thread.currentThread().getPriority();
                default: break;
            }
        } catch (RuntimeException e) {
            return Thread.holdsLock(SmallStack.class) ? 1 : 2;
        }
        return switch (i) {
            case 3 -> 1;
            case 1003 -> 2;
            default -> 3;
        };
    }

    public static void main(String[] args) {
        SmallStack state = new SmallStack();
        long sum = 0;
        for (int i = 0; i < 200_000; i++) {
            sum = sum * 31 + arithmetic(i, sum, i, 0) + state.memory(i) + control(i);
        }
        System.out.println(sum);
    }
}
