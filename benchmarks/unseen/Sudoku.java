import java.util.Arrays;

/** Backtracking search with bit masks: sudoku and the queens problem. */
public class Sudoku {
    private static final String PUZZLE = "800000000003600000070090200050007000000045700000100030001000068008500010090000400";
    private final int[] cells = new int[81], rows = new int[9], columns = new int[9], boxes = new int[9];
    private long steps;

    private void flip(int cell, int bit) {
        rows[cell / 9] ^= bit;
        columns[cell % 9] ^= bit;
        boxes[cell / 27 * 3 + cell % 9 / 3] ^= bit;
        cells[cell] ^= bit;
    }

    private int options(int cell) {
        return ~(rows[cell / 9] | columns[cell % 9] | boxes[cell / 27 * 3 + cell % 9 / 3]) & 511;
    }

    private int solve() {
        int best = -1, fewest = 10, found = 0;
        for (int cell = 0; cell < 81 && fewest > 1; cell++) {
            if (cells[cell] == 0 && Integer.bitCount(options(cell)) < fewest) fewest = Integer.bitCount(options(best = cell));
        }
        if (best < 0) return 1;
        for (int left = options(best); left != 0; left &= left - 1, steps++) {
            flip(best, Integer.lowestOneBit(left));
            found += solve();
            flip(best, Integer.lowestOneBit(left));
        }
        return found;
    }

    static int queens(int all, int down, int left, int right) {
        int found = down == all ? 1 : 0;
        for (int free = all & ~(down | left | right); free != 0; free &= free - 1) {
            int bit = free & -free;
            found += queens(all, down | bit, (left | bit) << 1, (right | bit) >> 1);
        }
        return found;
    }

    long round(int round) {
        for (int cell = 0; cell < 81; cell++) {
            int digit = PUZZLE.charAt(cell) - '0';
            flip(cell, cells[cell] ^ (digit == 0 ? 0 : 1 << (digit + round) % 9));
        }
        return solve() + steps + queens((1 << 12) - 1, 0, 0, 0);
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 2 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        Sudoku benchmark = new Sudoku();
        long checksum = 0;
        long[] nanos = new long[16];
        for (int i = 0; i < nanos.length; i++) {
            long start = System.nanoTime();
            for (int round = 0; round < rounds; round++) {
                checksum = checksum * 31 + benchmark.round(round);
            }
            nanos[i] = System.nanoTime() - start;
        }
        System.out.println("checksum: " + checksum);
        Arrays.sort(nanos, 8, 16);
        System.err.println("steady-ms: " + (nanos[11] + nanos[12]) / 20_000 / 100.0);
    }
}
