// flags: -Xbatch

import java.util.function.IntUnaryOperator;

/** An index that runs against its loop's counter, or faster than it, is checked at the array's very ends. */
public class MirroredIndex {
    static final int LENGTH = 24;
    static int[] array = new int[LENGTH];

    static int counterRises(int n) {
        int[] a = array;
        int sum = 0;
        for (int i = 1; i < 9; i++) sum += a[n - i];
        return sum;
    }

    static int counterFalls(int n) {
        int[] a = array;
        for (int i = n; i > 0; i--) a[n - i] = i;
        return a[0];
    }

    static int scaledDown(int n) {
        int[] a = array;
        int sum = 0;
        for (int i = 0; i < a.length / 6; i++) sum += a[n - 3 * i];
        return sum;
    }

    static int scaledUp(int n) {
        int[] a = array;
        int sum = 0;
        for (int i = 0; i < a.length / 6; i++) sum += a[n + 3 * i];
        return sum;
    }

    static int compared(int n) {
        int sum = 0;
        for (int i = 0; i < array.length / 3; i++) sum += n - i < LENGTH ? 1 : 100;
        return sum;
    }

    static void check(String name, IntUnaryOperator loop) {
        for (int i = 0; i < 5000; i++) loop.applyAsInt(12);
        // Rising, so that the first index past the end meets code that no failed check has replaced.
        for (int n = 12; n < LENGTH + 5; n++) {
            try {
                System.out.println(name + " " + n + ": " + loop.applyAsInt(n));
            } catch (ArrayIndexOutOfBoundsException e) {
                System.out.println(name + " " + n + ": " + e.getMessage());
            }
        }
    }

    public static void main(String[] args) {
        check("counterRises", MirroredIndex::counterRises);
        check("counterFalls", MirroredIndex::counterFalls);
        check("scaledDown", MirroredIndex::scaledDown);
        check("scaledUp", MirroredIndex::scaledUp);
        check("compared", MirroredIndex::compared);
    }
}
