import java.util.function.Supplier;

/**
 * Native code has a stack too. Here each round goes through a native method, which calls back into Java.
 *
 * <pre>rjvm -Xss512k examples/NativeStack.java</pre>
 */
public class NativeStack {
    static int depth;

    static Object descend() {
        depth++;
        Supplier<Object> again = NativeStack::descend;
        return StackWalker.getInstance().walk(frames -> again.get());
    }

    public static void main(String[] args) {
        try {
            descend();
        } catch (StackOverflowError error) {
            System.out.println(error + " after " + depth + " native calls");
        }
    }
}
