// Compiled arithmetic at the edges of each type: division by constants, selections, shifts and conversions.
public class Arithmetic {
    static final long[] EDGES = {
        0, 1, -1, 2, -2, 7, -7, 8, -8, 63, 64, 1_000_000_007, Integer.MAX_VALUE, Integer.MIN_VALUE, 1L << 32,
        Long.MAX_VALUE, Long.MIN_VALUE, Long.MIN_VALUE + 1,
    };
    static final double[] REALS = {0.0, -0.0, 1.5, -2.5, 1e19, -1e10, Double.NaN, Double.POSITIVE_INFINITY, 4.9e-324};

    static int ints(int x, int y) {
        int hash = x / 3 + x % 7 * 31 + x / -8 + x % 16 * 17 + x / Integer.MIN_VALUE + x % -1_000_003 + x / Integer.MAX_VALUE;
        hash = hash * 33 + (y == 0 ? 0 : x / y ^ x % y) + (x << y) + (x >> y) + (x >>> y) + (byte) x + (char) y + (short) x;
        return hash * 9 + (x < y ? x + 1 : y - 1) + Math.abs(x) + Integer.rotateLeft(x, y) + Integer.compareUnsigned(x, y);
    }

    static long longs(long x, long y) {
        long hash = x / 10 + x % 641 * 31 + x / -4 + x % (1L << 40) + x / Long.MIN_VALUE + x / -Long.MAX_VALUE;
        hash = hash * 33 + (y == 0 ? 0 : x / y ^ x % y) + (x << y) + (x >> y) + (x >>> y) + Math.multiplyHigh(x, y);
        return hash * 7 + Long.compare(x, y) + Long.numberOfLeadingZeros(x) + Long.numberOfTrailingZeros(y) + Math.min(x, y);
    }

    static long reals(double x, double y) {
        long hash = (x < y ? 1 : 0) + (x <= y ? 2 : 0) + (x > y ? 4 : 0) + (!(x >= y) ? 8 : 0) + (x != y ? 16 : 0);
        hash = hash * 31 + (int) x + (long) y + (int) (float) y + Float.hashCode((float) x % (float) y);
        hash = hash * 31 + Double.hashCode(Math.min(x, y)) + 3 * Double.hashCode(Math.max(x, y)) + Double.hashCode(x % y);
        return hash * 31 + Double.hashCode(Math.pow(x, 2)) + Double.hashCode(Math.floor(x) + Math.rint(y)) + Double.hashCode(-x);
    }

    static int total(int... terms) {
        int total = 0;
        for (int term : terms) {
            if (term == 7) {
                break;
            }
            total = total * 3 + term;
        }
        return total;
    }

    public static void main(String[] args) {
        long[] hashes = new long[4];
        for (int round = 0; round < 1_000_000; round++) {
            long x = EDGES[round % EDGES.length], y = EDGES[round / EDGES.length % EDGES.length];
            hashes[0] = hashes[0] * 31 + ints((int) x, (int) y);
            hashes[1] = hashes[1] * 31 + longs(x, y);
            hashes[2] = hashes[2] * 31 + reals(REALS[round % REALS.length], REALS[round / REALS.length % REALS.length]);
            hashes[3] = hashes[3] * 31 + total() + total((int) x, 2, (int) y);
        }
        System.out.println(java.util.Arrays.toString(hashes));
    }
}
