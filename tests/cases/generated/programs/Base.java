import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/** What generated programs share, and the loop that runs them. Later rounds take paths that early ones did not. */
public abstract class Base {
    static final int ROUNDS = 240;

    interface Shape {
        int area(int scale);
    }

    record Square(int side) implements Shape {
        public int area(int scale) {
            return side * side + scale;
        }
    }

    record Strip(int length, long weight) implements Shape {
        public int area(int scale) {
            return length ^ (int) (weight >> scale);
        }
    }

    static class Cell implements Shape {
        int count;
        long total;
        byte tag;
        double mass;
        Cell next;

        Cell(int count, long total) {
            this.count = count;
            this.total = total;
        }

        public int area(int scale) {
            return count += scale;
        }

        synchronized long add(long amount) {
            return total += amount;
        }
    }

    static final class OddCell extends Cell {
        OddCell(int count) {
            super(count, -1);
        }

        @Override
        public int area(int scale) {
            return 1000 / (scale | count & 2);
        }
    }

    static final class Trouble extends RuntimeException {
        final int code;

        Trouble(int code) {
            super(null, null, false, false);
            this.code = code;
        }
    }

    static int shared;
    int round, intField;
    /** Takes an index that is at an end of its array just past it, in some late rounds. */
    int slip;
    long longField;
    short shortField;
    Cell kept;
    int[] ints0, ints1;
    long[] longs0, longs1;
    byte[] bytes0, bytes1;
    char[] chars0, chars1;
    float[] floats0, floats1;
    double[] doubles0, doubles1;

    abstract long run(int i0, int i1, long l0, double d0);

    static int apply(IntUnaryOperator function, int value) {
        return function.applyAsInt(value);
    }

    static int code(RuntimeException e) {
        return e instanceof Trouble trouble ? trouble.code : e.getClass().getName().hashCode();
    }

    Shape shape(int value) {
        return switch (round < ROUNDS / 2 ? 0 : value & 3) {
            case 0 -> new Square(value);
            case 1 -> new Strip(value, value * 77L);
            case 2 -> new Cell(value, 0);
            default -> new OddCell(value);
        };
    }

    private static long mix(long value) {
        value *= 0x9e3779b97f4a7c15L;
        return value ^ value >>> 29;
    }

    /** Late rounds have arrays that are short, missing, or the same as their partner. */
    private void refill(long seed) {
        boolean late = round > ROUNDS * 2 / 3;
        int length = late && (seed & 24) == 0 ? (int) (seed >>> 8 & 31) : 70 + (int) (seed >>> 8 & 15);
        int other = late && (seed & 96) == 0 ? length / 2 : length;
        ints0 = new int[length]; longs0 = new long[length]; bytes0 = new byte[length];
        chars0 = new char[length]; floats0 = new float[length]; doubles0 = new double[length];
        for (int i = 0; i < length; i++) {
            longs0[i] = seed = mix(seed + i);
            ints0[i] = (int) seed >> (seed >>> 59);
            bytes0[i] = (byte) (seed >> 8);
            chars0[i] = (char) (seed >> 16);
            floats0[i] = (short) seed / 8f;
            doubles0[i] = (int) seed / 3.0;
        }
        boolean same = late && (seed & 3) == 0;
        ints1 = same ? ints0 : late && (seed & 60) == 0 ? null : Arrays.copyOfRange(ints0, 0, other);
        longs1 = same ? longs0 : Arrays.copyOf(longs0, other);
        bytes1 = same ? bytes0 : Arrays.copyOf(bytes0, other);
        chars1 = same ? chars0 : Arrays.copyOf(chars0, other);
        floats1 = same ? floats0 : Arrays.copyOf(floats0, other);
        doubles1 = same ? doubles0 : Arrays.copyOf(doubles0, other);
        kept = late && (seed & 448) == 0 ? null : new Cell((int) seed, seed);
    }

    private long state() {
        int[] parts = {
            shared, intField, Long.hashCode(longField), shortField, kept == null ? 0 : kept.count + kept.tag + (int) kept.total,
            Arrays.hashCode(ints0), Arrays.hashCode(ints1), Arrays.hashCode(longs0), Arrays.hashCode(longs1),
            Arrays.hashCode(bytes0), Arrays.hashCode(bytes1), Arrays.hashCode(chars0), Arrays.hashCode(chars1),
            Arrays.hashCode(floats0), Arrays.hashCode(floats1), Arrays.hashCode(doubles0), Arrays.hashCode(doubles1),
        };
        return Arrays.hashCode(parts);
    }

    /** The arguments are the first seed and the number of programs. */
    public static void main(String[] args) throws ReflectiveOperationException {
        int first = Integer.parseInt(args[0]);
        for (int seed = first; seed < first + Integer.parseInt(args[1]); seed++) {
            Base program = (Base) Class.forName("P" + seed).getDeclaredConstructor().newInstance();
            long hash = shared = 0;
            for (program.round = 0; program.round < ROUNDS; program.round++) {
                long input = mix(seed * 1000L + program.round + 1);
                if (program.round % 8 == 0) {
                    program.refill(input);
                }
                program.slip = program.round > ROUNDS / 3 && (input & 0x70000) == 0 ? 1 : 0;
                try {
                    hash = mix(hash + program.run((int) input, (int) (input >>> 58), mix(input), (int) input / 64.0));
                } catch (RuntimeException e) {
                    hash = mix(hash + code(e));
                }
                if (program.round % 8 == 7) {
                    hash += program.state();
                }
            }
            System.out.println(seed + ": " + Long.toHexString(hash));
        }
    }
}
