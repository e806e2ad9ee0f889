/** The Java side of the call benchmark. */
public class Calls {
    public static int add(int a, int b) {
        return a + b;
    }

    static native int addInRust(int a, int b);

    public static int callRust(int times) {
        int sum = 0;
        for (int i = 0; i < times; i++) {
            sum = addInRust(sum, 1);
        }
        return sum;
    }
}
