/** Native methods whose bodies the tests supply. */
public class Callbacks {
    public static native long add(int a, long b);

    public static native float half(double value);

    /** Calls often enough to be compiled. */
    public static double halves(int times) {
        double sum = 0;
        for (int i = 0; i < times; i++) {
            sum += half(i % 4);
        }
        return sum;
    }

    public native String greet(String name);

    public static native int parse(String text);

    public static native void fail(boolean panic);

    public static native Number wrong(Object any);

    public static int sum(int[] values) {
        return java.util.Arrays.stream(values).sum();
    }

    @Override
    public String toString() {
        return "Java";
    }
}
