/** Each method shows what one of the compiler's passes does. `Passes.txt` has their optimised graphs. */
public class Passes {
    record Pair(int first, int second) {}

    static final int[] TABLE = {3, 1, 4, 1, 5, 9, 2, 6};

    int factor = 3;

    static int inliningAndFolding(int x) {
        return twice(x) * TABLE.length + twice(2);
    }

    static int twice(int x) {
        return x + x;
    }

    static int pruning(int x) {
        return x < 0 ? Integer.parseInt("never") : x;
    }

    static int escapeAnalysis(int x) {
        Pair pair = new Pair(x, x + 1);
        synchronized (pair) {
            return pair.first() * pair.second();
        }
    }

    int hoistingAndRangeChecks(int[] values) {
        int hash = 0;
        for (int i = 0; i < values.length; i++) {
            hash = hash * factor + values[i];
        }
        return hash;
    }

    static int selection(int x, int y) {
        return (x & 1) == 0 ? x : y + 1;
    }

    public static void main(String[] args) {
        int[] values = new int[5];
        long sum = 0;
        for (int i = 0; i < 3000; i++) {
            sum += inliningAndFolding(i) + pruning(i) + escapeAnalysis(i) + selection(i, 7);
            sum += new Passes().hoistingAndRangeChecks(values);
        }
        System.out.println(sum);
    }
}
