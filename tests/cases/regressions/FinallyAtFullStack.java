// flags: -Xbatch -Drjvm.jit.only=FinallyAtFullStack::guarded
// Compiled code that meets its first exception when the interpreter's stack is full still runs its handlers.
public class FinallyAtFullStack {
    static final Object LOCK = new Object();
    static int open;

    static long work(long a) {
        long b = a + 1, c = b * 3, d = c ^ a, e = d + b, f = e * c, g = f - d, h = g ^ e;
        long i = h + a, j = i * b, k = j - c, l = k ^ d, m = l + e, n = m * f, o = n - g, p = o ^ h;
        return a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p;
    }

    static long guarded(long value) {
        synchronized (LOCK) {
            open++;
            try {
                return work(value);
            } finally {
                open--;
            }
        }
    }

    /** Fills the stack, and on the way back tries the call with a little more room each time. */
    static void descend() {
        try {
            descend();
        } catch (StackOverflowError e) {
            guarded(0);
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i < 2000; i++) {
            guarded(i);
        }
        descend();
        System.out.println("open: " + open + ", locked: " + Thread.holdsLock(LOCK));
    }
}
