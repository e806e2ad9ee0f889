import java.util.function.IntSupplier;

/** Short methods behave the same once their callers are warm: results, exceptions, stack traces and new subclasses. */
public class WarmInlining {
    static final int LIMIT = Integer.parseInt("40");
    static final boolean CHECKED = Boolean.parseBoolean("true");
    static final double SCALE = Double.parseDouble("-0.5");

    static class Cell {
        int value;
        Cell next;

        Cell(int value, Cell next) {
            this.value = value;
            this.next = next;
        }

        final int constant() {
            return 7;
        }

        int weight(int factor) {
            return value * factor;
        }

        boolean isOdd() {
            return (value & 1) != 0;
        }
    }

    static class Heavy extends Cell {
        Heavy() {
            super(5, null);
        }

        int weight(int factor) {
            return 1000 + super.weight(factor);
        }

        boolean isOdd() {
            return false;
        }
    }

    record Fixed(int value) implements IntSupplier {
        public int getAsInt() {
            return value + 1;
        }
    }

    static int clamp(int value, int low, int high) {
        return value < low ? low : value > high ? high : value;
    }

    static int bump(int value) {
        value += 2;
        return clamp(value, -LIMIT, LIMIT);
    }

    static long second(long first, long second) {
        return second;
    }

    static boolean below(double a, double b) {
        return a < b;
    }

    static byte low(int value) {
        return (byte) value;
    }

    static int divide(int a, int b) {
        return CHECKED ? a / b : 0;
    }

    static int nested(int a, int b) {
        return divide(a, b) + 1;
    }

    static Cell prepend(Cell list, int value) {
        if (value == 1999) {
            System.gc();
        }
        return new Cell(value, list);
    }

    static long round(int i, Cell cell, IntSupplier supplier, int divisor) {
        int x = i;
        x = x + (x = bump(x - 1000)) + x;
        long sum = second(x, second(1, x++)) + x + low(i) + clamp(3, 4, 5) + (long) (i * SCALE);
        sum += below(i, 900) ? 1 : 2;
        sum += !below(Double.NaN, i) ? 3 : 4;
        Cell list = prepend(prepend(cell, i), i + 1);
        try {
            sum += cell.constant();
            sum += cell.isOdd() ? cell.weight(2) : -cell.weight(3);
            sum += supplier.getAsInt() + nested(i, divisor);
        } catch (RuntimeException e) {
            System.out.println(e + " with " + list.value + ", " + list.next.value + ", " + sum);
            for (StackTraceElement element : e.getStackTrace()) {
                System.out.println("  " + element.getMethodName() + ":" + element.getLineNumber());
            }
        }
        return sum + list.next.value;
    }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        for (int i = 0; i < 3000; i++) {
            sum = sum * 31 + round(i, new Cell(i, null), new Fixed(i), 3);
        }
        System.out.println(sum);
        System.out.println(round(1, null, new Fixed(1), 3));
        System.out.println(round(2, new Cell(2, null), null, 3));
        System.out.println(round(3, new Cell(3, null), new Fixed(1), 0));
        Cell late = (Cell) Class.forName("WarmInlining$Heavy").getDeclaredConstructor().newInstance();
        for (int i = 0; i < 1000; i++) {
            sum = sum * 31 + round(i, i % 2 == 0 ? late : new Cell(i, null), () -> 9, 2);
        }
        System.out.println(sum);
    }
}
