// The flags that shorten stack traces and the messages of null pointers.
// flags: -XX:MaxJavaStackTraceDepth=3 -XX:-ShowCodeDetailsInExceptionMessages
public class TraceFlags {
    static int descend(int depth, int[] array) {
        return depth == 0 ? array.length : descend(depth - 1, array);
    }

    public static void main(String[] args) {
        try {
            descend(10, null);
        } catch (NullPointerException e) {
            e.printStackTrace(System.out);
        }
    }
}
