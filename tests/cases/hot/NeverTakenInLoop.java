// Shared code is inlined where a path in its loop cannot be taken. Nothing on that path may be moved before the loop.
public class NeverTakenInLoop {
    static class Holder {
        Object content;
        int divisor;
    }

    static int visit(Holder holder, boolean[] wanted) {
        int sum = 0;
        for (int i = 0; i < wanted.length; i++) {
            if (wanted[i]) {
                sum += holder.content.hashCode() + wanted.length / holder.divisor;
            }
        }
        return sum + 1;
    }

    static void clear(long[] values, int count) {
        for (int i = 0; i < count; i++) {
            values[i] = -1;
        }
    }

    static int withEmptyHolder(boolean[] wanted) {
        return visit(new Holder(), wanted);
    }

    public static void main(String[] args) {
        Holder full = new Holder();
        full.content = 7;
        full.divisor = 2;
        boolean[] some = {true, false, true, false, true, false}, none = new boolean[6];
        long[] one = new long[1];
        long sum = 0;
        for (int i = 0; i < 5000; i++) {
            sum += visit(full, some);
        }
        for (int i = 0; i < 20_000_000; i++) {
            sum += withEmptyHolder(none);
            clear(i % 2 == 0 ? null : one, i % 2);
        }
        System.out.println(sum);
    }
}
