/**
 * Each call pushes a frame on its thread's stack, until there is no room for one more.
 *
 * <pre>rjvm -Xss512k examples/JavaStack.java</pre>
 */
public class JavaStack {
    static int depth;

    static void descend() {
        depth++;
        descend();
    }

    public static void main(String[] args) {
        try {
            descend();
        } catch (StackOverflowError error) {
            System.out.println(error + " after " + depth + " frames");
        }
    }
}
