import java.math.BigInteger;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Callable;

/** The library methods that the VM has routines for, on random input and on input that makes them throw. */
public class Leaves {
    private static final Random RANDOM = new Random(31);
    private static final String[] ALPHABETS = {"ab", "abc xyz", "a\u00e9\u00ff", "ab\u0100\u20ac", "a\u0000\u007f\u0080"};

    private static long digest;

    static void note(Callable<Object> work) {
        Object result;
        try {
            result = work.call();
        } catch (Exception e) {
            result = e.getClass().getName();
        }
        for (char c : Arrays.deepToString(new Object[] {result}).toCharArray()) {
            digest = digest * 1_000_003 + c;
        }
    }

    static void report(String what, Runnable round) {
        digest = 0;
        for (int i = 0; i < 400; i++) {
            round.run();
        }
        System.out.println(what + ": " + digest);
    }

    static String text(int limit) {
        String alphabet = ALPHABETS[RANDOM.nextInt(ALPHABETS.length)];
        char[] chars = new char[RANDOM.nextInt(limit)];
        for (int i = 0; i < chars.length; i++) {
            chars[i] = alphabet.charAt(RANDOM.nextInt(alphabet.length()));
        }
        return new String(chars);
    }

    static int near(int length) {
        return RANDOM.nextInt(length + 5) - 2;
    }

    static void strings() {
        String a = text(RANDOM.nextInt(8) == 0 ? 600 : 24), word = text(4), b = a.substring(0, a.length() / 2) + word;
        int at = near(a.length());
        note(() -> new int[] {a.length(), a.hashCode(), a.hashCode(), a.compareTo(b), b.compareTo(a), a.compareTo(a)});
        note(() -> new boolean[] {a.equals(b), a.equals(new String(a.toCharArray())), a.equals(null), a.equals(at)});
        note(() -> new int[] {a.indexOf(word), a.indexOf(word, at), a.indexOf('b', at), a.indexOf(0x161), a.indexOf(-159)});
        note(() -> new boolean[] {a.startsWith(word, at), b.startsWith(a), b.endsWith(word)});
        note(() -> a.charAt(at));
        note(() -> a.compareTo(null));
        note(() -> {
            char[] chars = new char[a.length()];
            a.getChars(0, a.length() / 2, chars, at);
            return chars;
        });
    }

    static void builders() {
        StringBuilder builder = new StringBuilder(RANDOM.nextInt(8));
        for (int i = 0; i < 6; i++) {
            builder.append(i == 3 ? null : text(5)).append((char) RANDOM.nextInt(300));
        }
        builder.setLength(RANDOM.nextInt(builder.length()));
        note(builder::toString);
    }

    static void coding() {
        String a = text(80);
        note(() -> a.getBytes(StandardCharsets.UTF_8));
        note(() -> new String(a.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8));
        note(() -> new String(a.getBytes(StandardCharsets.ISO_8859_1), StandardCharsets.US_ASCII));
        note(() -> StandardCharsets.UTF_8.decode(StandardCharsets.UTF_8.encode(CharBuffer.wrap(a.toCharArray()))));
    }

    static void arrays() {
        char[] a = text(40).toCharArray(), b = a.clone();
        int from = near(a.length), to = near(a.length);
        note(() -> {
            Arrays.fill(b, from, to, 'b');
            return b;
        });
        byte[] c = new String(a).getBytes(StandardCharsets.ISO_8859_1), d = new String(b).getBytes(StandardCharsets.ISO_8859_1);
        int[] e = new String(a).chars().toArray(), f = new String(b).chars().toArray();
        long[] g = Arrays.stream(e).asLongStream().map(x -> x << 50).toArray();
        long[] h = Arrays.stream(f).asLongStream().map(x -> x << 50).toArray();
        note(() -> new int[] {Arrays.hashCode(a), Arrays.hashCode(c), Arrays.hashCode(e), Arrays.hashCode((int[]) null)});
        note(() -> new boolean[] {Arrays.equals(a, b), Arrays.equals(c, d), Arrays.equals(e, f), Arrays.equals(g, h)});
        note(() -> new boolean[] {Arrays.equals(c, null), Arrays.equals((byte[]) null, null)});
        note(() -> Arrays.mismatch(a, from, to, b, from, to) + 100 * Arrays.compare(c, 0, to, d, 0, from));
        note(() -> Arrays.mismatch(e, 0, to, f, 0, to) + 100 * Arrays.mismatch(g, 0, to, h, 0, to));
        double[] doubles = new double[a.length];
        float[] floats = new float[a.length];
        boolean[] flags = new boolean[a.length];
        Arrays.fill(doubles, -0.5 * from);
        Arrays.fill(floats, 1.5f * to);
        Arrays.fill(flags, from > to);
        note(() -> new Object[] {doubles, floats, flags});
    }

    static void numbers() {
        BigInteger a = new BigInteger(RANDOM.nextInt(900), RANDOM), b = new BigInteger(RANDOM.nextInt(200), RANDOM);
        note(() -> new Object[] {a.multiply(b), a.multiply(a), a.modPow(BigInteger.TEN, b.setBit(0).setBit(70))});
    }

    public static void main(String[] args) {
        report("strings", Leaves::strings);
        report("builders", Leaves::builders);
        report("coding", Leaves::coding);
        report("arrays", Leaves::arrays);
        report("numbers", Leaves::numbers);
    }
}
