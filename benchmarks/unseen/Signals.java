import java.util.Arrays;

/** A Fourier transform, an image filter and a cellular automaton: strided and neighbouring accesses. */
public class Signals {
    private static final int SIDE = 256, POINTS = 1 << 13;
    private final double[] real = new double[POINTS], imaginary = new double[POINTS];
    private float[] image = new float[SIDE * SIDE];
    private boolean[][] life = new boolean[SIDE][SIDE];

    void transform() {
        for (int size = POINTS; size > 1; size /= 2) {
            for (int k = 0; k < size / 2; k++) {
                double cos = StrictMath.sqrt(1 - Math.min(1, 4.0 * k * k / size / size)), sin = -2.0 * k / size;
                for (int a = k; a < POINTS; a += size) {
                    int b = a + size / 2;
                    double x = real[a] - real[b], y = imaginary[a] - imaginary[b];
                    real[a] += real[b];
                    imaginary[a] += imaginary[b];
                    real[b] = x * cos - y * sin;
                    imaginary[b] = x * sin + y * cos;
                }
            }
        }
    }

    void blur() {
        float[] next = new float[image.length];
        for (int y = 1; y < SIDE - 1; y++) {
            for (int x = 1; x < SIDE - 1; x++) {
                int at = y * SIDE + x;
                next[at] = 1 + (image[at - SIDE] + image[at - 1] + 4 * image[at] + image[at + 1] + image[at + SIDE]) / 8;
            }
        }
        image = next;
    }

    int live() {
        boolean[][] next = new boolean[SIDE][SIDE];
        int alive = 0;
        for (int y = 0; y < SIDE; y++) {
            for (int x = 0; x < SIDE; x++) {
                int around = 0;
                for (int dy = -1; dy <= 1; dy++) {
                    for (int dx = -1; dx <= 1; dx++) {
                        if (life[(y + dy + SIDE) % SIDE][(x + dx + SIDE) % SIDE]) around++;
                    }
                }
                if (next[y][x] = around == 3 || around == 4 && life[y][x]) alive++;
            }
        }
        life = next;
        return alive;
    }

    long round(int round) {
        for (int i = 0; i < POINTS; i++) {
            real[i] = (i * 31 + round) % 17;
            imaginary[i] = 0;
        }
        for (int i = 0; i < 2000; i++) life[i * i * 7 % 251][(i * 13 + round) % SIDE] = true;
        transform();
        blur();
        return (long) real[5] + (long) image[SIDE * 9 + 9] + live();
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 30 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        Signals benchmark = new Signals();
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
