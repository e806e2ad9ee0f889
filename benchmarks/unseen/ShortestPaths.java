import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Random;

/** Dijkstra's algorithm and a breadth-first search, on the library's queues and lists. */
public class ShortestPaths {
    record Edge(int to, int weight) {}
    record Visit(int node, long distance) {}

    private final List<List<Edge>> graph = new ArrayList<>();

    ShortestPaths() {
        Random random = new Random(1);
        for (int node = 0; node < 20_000; node++) {
            List<Edge> edges = new ArrayList<>();
            for (int i = 0; i < 5; i++) edges.add(new Edge(random.nextInt(20_000), 1 + random.nextInt(99)));
            graph.add(edges);
        }
    }

    long round(int source) {
        long[] best = new long[graph.size()];
        Arrays.fill(best, Long.MAX_VALUE);
        PriorityQueue<Visit> queue = new PriorityQueue<>(Comparator.comparingLong(Visit::distance));
        queue.add(new Visit(source, best[source] = 0));
        long total = 0;
        while (!queue.isEmpty()) {
            Visit visit = queue.poll();
            if (visit.distance > best[visit.node]) continue;
            total += visit.distance;
            for (Edge edge : graph.get(visit.node)) {
                long distance = visit.distance + edge.weight;
                if (distance < best[edge.to]) queue.add(new Visit(edge.to, best[edge.to] = distance));
            }
        }
        BitSet seen = new BitSet();
        for (ArrayDeque<Integer> next = new ArrayDeque<>(List.of(source)); !next.isEmpty(); total++) {
            for (Edge edge : graph.get(next.poll())) {
                if (!seen.get(edge.to)) { seen.set(edge.to); next.add(edge.to); }
            }
        }
        return total;
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 8 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        ShortestPaths benchmark = new ShortestPaths();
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
