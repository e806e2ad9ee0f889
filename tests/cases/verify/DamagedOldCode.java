// javac: -g -XDstringConcat=inline
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

// Passes a class off as version 45, 49 or 50, changes one byte, and prints whether the result links. The first two
// versions are verified by inference, and the last falls back to it. Arguments: a seed and a count.
public class DamagedOldCode {
    static class Loader extends ClassLoader {
        String verdict(byte[] bytes) {
            try {
                Class.forName(defineClass(null, bytes, 0, bytes.length).getName(), true, this);
                return "accepted";
            } catch (LinkageError | ClassNotFoundException | SecurityException e) {
                return "refused";
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(args.length > 0 ? Long.parseLong(args[0]) : 1);
        int count = args.length > 1 ? Integer.parseInt(args[1]) : 1000;
        byte[] good;
        try (InputStream in = DamagedOldCode.class.getResourceAsStream("OldVictim.class")) {
            good = in.readAllBytes();
        }
        for (byte version : new byte[] {45, 49, 50}) {
            good[5] = (byte) (version == 45 ? 3 : 0);
            good[7] = version;
            System.out.println(version + " intact: " + new Loader().verdict(good));
            for (int i = 0; i < count; i++) {
                byte[] bytes = good.clone();
                int at = 8 + random.nextInt(bytes.length - 8);
                bytes[at] += random.nextBoolean() ? 1 + random.nextInt(4) : random.nextInt(256);
                System.out.println(version + " byte " + at + " = " + (bytes[at] & 0xff) + ": " + new Loader().verdict(bytes));
            }
        }
    }
}

class OldVictim extends ArrayList<Number> implements Runnable {
    static final long STEP = 1L << 40;
    private long total;
    private final double[][] grid;

    OldVictim(int size, boolean square) {
        super(size > 0 ? size : 1);
        grid = new double[size][square ? size : 2];
    }

    @Override
    public void run() {
        for (Number n : this) {
            synchronized (grid) {
                total += n instanceof Long ? (Long) n : n.intValue() + STEP;
            }
        }
    }

    static Number pick(int kind, long a, float b, List<String> names) {
        Number result;
        switch (kind) {
            case 0, 1 -> result = Long.valueOf(a << kind);
            case 2 -> result = Float.valueOf(b * a);
            case 3 -> result = new java.math.BigDecimal(names.isEmpty() ? "0" : names.get(0));
            default -> result = null;
        }
        switch (kind) {
            case -100, 100 -> result = a == 0 || result == null ? result : (Number) a;
        }
        return result;
    }

    double sum(char[] text, byte[] data) {
        double sum = 0;
        try {
            for (int i = 0; i < grid.length; i++) {
                sum += grid[i][i] * text[i] - (data[i] ^= 1);
            }
        } catch (IndexOutOfBoundsException | NullPointerException e) {
            super.removeRange(modCount, text.clone().length);
            throw new IllegalStateException("at " + sum, e);
        } finally {
            total--;
        }
        return sum;
    }
}
