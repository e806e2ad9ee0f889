import java.util.HashMap;
import java.util.Map;

/** The time of a full collection of a map with 200,000 entries, and of one ten times as large. */
public class FullCollection {
    public static void main(String[] args) {
        for (int entries : new int[] {200_000, 2_000_000}) {
            Map<Integer, Object> map = new HashMap<>();
            for (int i = 0; i < entries; i++) {
                map.put(i, new int[4]);
            }
            long best = Long.MAX_VALUE;
            for (int round = 0; round < 5; round++) {
                // Replacing entries all over the heap leaves gaps to close.
                for (int i = round; i < entries; i += 10) {
                    map.put(i, new int[4]);
                }
                long start = System.nanoTime();
                System.gc();
                best = Math.min(best, System.nanoTime() - start);
            }
            System.out.printf("%d entries: %.1f ms%n", map.size(), best / 1e6);
        }
    }
}
