import java.util.Arrays;
import java.util.function.BiFunction;

/** An immutable balanced tree and linked lists, in a functional style. */
public class PersistentTree {
    record Tree<K extends Comparable<K>>(Tree<K> left, K key, Tree<K> right, int height) {}
    record Link<T>(T head, Link<T> tail) {}

    static int height(Tree<?> tree) { return tree == null ? 0 : tree.height; }

    static <K extends Comparable<K>> Tree<K> node(Tree<K> left, K key, Tree<K> right) {
        return new Tree<>(left, key, right, Math.max(height(left), height(right)) + 1);
    }

    static <K extends Comparable<K>> Tree<K> balance(Tree<K> l, K key, Tree<K> r) {
        if (height(l) > height(r) + 1) {
            return height(l.left) >= height(l.right) ? node(l.left, l.key, node(l.right, key, r))
                    : node(node(l.left, l.key, l.right.left), l.right.key, node(l.right.right, key, r));
        }
        if (height(r) > height(l) + 1) {
            return height(r.right) >= height(r.left) ? node(node(l, key, r.left), r.key, r.right)
                    : node(node(l, key, r.left.left), r.left.key, node(r.left.right, r.key, r.right));
        }
        return node(l, key, r);
    }

    static <K extends Comparable<K>> Tree<K> insert(Tree<K> tree, K key) {
        if (tree == null) return node(null, key, null);
        int order = key.compareTo(tree.key);
        return order == 0 ? tree : order < 0 ? balance(insert(tree.left, key), tree.key, tree.right) : balance(tree.left, tree.key, insert(tree.right, key));
    }

    static <K extends Comparable<K>, R> R fold(Tree<K> tree, R start, BiFunction<R, K, R> step) {
        return tree == null ? start : fold(tree.right, step.apply(fold(tree.left, start, step), tree.key), step);
    }

    long round(int round) {
        Tree<Long> numbers = null;
        Tree<String> words = null;
        for (long i = 1, seed = round; i <= 15_000; i++) {
            seed = seed * 6364136223846793005L + 1442695040888963407L;
            numbers = insert(numbers, seed >>> 44);
            if (i % 4 == 0) words = insert(words, Long.toString(seed >>> 40, 36));
        }
        long hash = fold(numbers, 0L, (sum, key) -> sum * 7 + key);
        for (Link<String> link = fold(words, (Link<String>) null, (rest, word) -> new Link<>(word, rest)); link != null; link = link.tail) {
            hash += link.head.length();
        }
        return hash;
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 8 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        PersistentTree benchmark = new PersistentTree();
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
