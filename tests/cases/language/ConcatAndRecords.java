// String concatenation of every type and encoding, and the methods that records are given.
import java.util.*;

public class ConcatAndRecords {
    record Empty() {}
    record All(boolean z, byte b, char c, short s, int i, long l, float f, double d, String text, char[] none) {}
    record Pair<T>(T left, T right) {}

    static class Noisy {
        final String name;
        Noisy(String name) { this.name = name; }
        public String toString() {
            System.out.println("toString " + name);
            if ("bad".equals(name)) throw new IllegalStateException();
            System.gc();
            return name;
        }
        public boolean equals(Object other) { System.out.println("equals " + name); return true; }
        public int hashCode() { System.out.println("hashCode " + name); return name.length(); }
    }

    static void show(String text) {
        StringBuilder out = new StringBuilder();
        text.chars().forEach(c -> out.append(c < 127 && c > 31 ? String.valueOf((char) c) : String.format("\\u%04x", c)));
        System.out.println(out.append(' ').append(text.equals(new String(text.toCharArray()))));
    }

    public static void main(String[] args) {
        String none = null, empty = "", latin = "\u00e9", wide = "\u20ac\ud800";
        for (long n : new long[] {0, 9, 10, -1, -10, 99999, Integer.MIN_VALUE, Long.MAX_VALUE, Long.MIN_VALUE}) {
            show(n + " " + (int) n + " " + (short) n + " " + (byte) n + " " + (char) n + " " + (float) n + " " + n / 3.0 + (n < 0));
            show(wide + n + (char) n + (n < 0) + 1e-9f * n);
        }
        show(none + none);
        show(empty + empty);
        show(latin + "\u00ff\0" + latin);
        show(latin + "\u0100" + none);
        show("\1" + latin + "\2" + wide + "a\1\2\udc00");
        System.out.println((latin + empty == latin) + " " + (empty + latin).equals(latin));
        show(new Noisy("a") + "-" + new Noisy(null) + new Noisy(wide.substring(0, 0)) + List.of(1) + Integer.valueOf(4));
        try {
            show(latin + new Noisy("bad"));
        } catch (IllegalStateException e) {
            e.printStackTrace(System.out);
        }
        String grown = "x";
        for (int i = 0; i < 20; i++) grown = grown + (i == 18 ? wide : latin) + grown;
        System.out.println(grown.length() + " " + grown.hashCode());

        All all = new All(true, (byte) -2, 'c', (short) -3, 4, 1L << 40, Float.NaN, -0.0, null, null);
        System.out.println(all + " " + all.hashCode() + " " + new Empty() + " " + new Empty().hashCode());
        System.out.println(all.equals(new All(true, (byte) -2, 'c', (short) -3, 4, 1L << 40, Float.NaN, -0.0, null, null)));
        System.out.println(all.equals(new All(true, (byte) -2, 'c', (short) -3, 4, 1L << 40, Float.NaN, 0.0, null, null)));
        System.out.println(all.equals(new All(true, (byte) -2, 'c', (short) -3, 4, 0, Float.NaN, -0.0, null, null)));
        System.out.println(all.equals(new All(false, (byte) -2, 'c', (short) -3, 4, 1L << 40, Float.NaN, -0.0, null, null)));
        System.out.println(all.equals(null) + " " + all.equals("text") + " " + new Empty().equals(new Empty()));
        Pair<Noisy> pair = new Pair<>(new Noisy("left"), new Noisy("right"));
        System.out.println(pair.equals(pair) + " " + pair.equals(new Pair<>(1, 2)) + " " + pair.hashCode() + " " + pair);
        record Local(Pair<?> inner) {}
        System.out.println(new Local(new Pair<>(null, 'x')));
    }
}
