import java.util.Arrays;
import java.util.Random;

/** Dynamic programming over strings: edit distance, common subsequences and a knapsack. */
public class EditDistance {
    private final String[] texts = new String[8];

    EditDistance() {
        Random random = new Random(2);
        Arrays.setAll(texts, i -> random.ints(600, 'a', 'f').collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append).toString());
    }

    static int distance(String a, String b) {
        int[] previous = new int[b.length() + 1], current = new int[b.length() + 1];
        for (int j = 0; j <= b.length(); j++) previous[j] = j;
        for (int i = 1; i <= a.length(); i++) {
            current[0] = i;
            for (int j = 1; j <= b.length(); j++) {
                int cost = a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1;
                current[j] = Math.min(Math.min(current[j - 1], previous[j]) + 1, previous[j - 1] + cost);
            }
            int[] spare = previous; previous = current; current = spare;
        }
        return previous[b.length()];
    }

    static int common(char[] a, char[] b) {
        int[][] table = new int[a.length + 1][b.length + 1];
        for (int i = 1; i <= a.length; i++) {
            for (int j = 1; j <= b.length; j++) {
                table[i][j] = a[i - 1] == b[j - 1] ? table[i - 1][j - 1] + 1 : Math.max(table[i - 1][j], table[i][j - 1]);
            }
        }
        return table[a.length][b.length];
    }

    static long knapsack(String items) {
        long[] best = new long[1500];
        for (int i = 0; i + 1 < items.length(); i += 2) {
            int weight = items.charAt(i) - 90, value = items.charAt(i + 1) * i;
            for (int room = best.length - 1; room >= weight; room--) {
                if (best[room - weight] + value > best[room]) best[room] = best[room - weight] + value;
            }
        }
        return best[best.length - 1];
    }

    long round(int round) {
        String a = texts[round % 8], b = texts[(round * 3 + 1) % 8];
        return distance(a, b) + 1000L * common(a.toCharArray(), b.toCharArray()) + knapsack(a);
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 16 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        EditDistance benchmark = new EditDistance();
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
