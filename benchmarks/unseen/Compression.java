import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;

/** A dictionary compressor and its decoder, through byte buffers and streams. */
public class Compression {
    private final byte[] input = new byte[200_000];

    Compression() {
        Random random = new Random(3);
        for (int at = 0; at < input.length; ) {
            int length = Math.min(input.length - at, 1 + random.nextInt(12)), from = at - 1 - random.nextInt(3000);
            for (int i = 0; i < length; i++) input[at++] = from < 0 || length < 4 ? (byte) random.nextInt(40) : input[from + i];
        }
    }

    static ByteBuffer compress(byte[] data) {
        ByteBuffer in = ByteBuffer.wrap(data), out = ByteBuffer.allocate(2 * data.length);
        int[] latest = new int[1 << 13];
        for (int at = 0; at < data.length; ) {
            int length = 0, from = 0;
            if (at + 4 <= data.length) {
                int slot = in.getInt(at) * 0x9e3779b1 >>> 19;
                from = latest[slot];
                latest[slot] = at;
                while (from < at && at - from < 32_000 && length < 127 && at + length < data.length && data[from + length] == data[at + length]) length++;
            }
            if (length < 4) {
                out.put(data[at++]);
            } else {
                out.put((byte) -length).putShort((short) (at - from));
                at += length;
            }
        }
        return out.flip();
    }

    long round(int round) {
        input[round * 977 % input.length] = (byte) (round & 31);
        ByteBuffer packed = compress(input), plain = ByteBuffer.allocate(input.length);
        ByteArrayOutputStream literals = new ByteArrayOutputStream();
        while (packed.hasRemaining()) {
            byte code = packed.get();
            if (code >= 0) {
                plain.put(code);
                literals.write(code);
            } else {
                for (int from = plain.position() - packed.getShort(), end = from - code; from < end; from++) plain.put(plain.get(from));
            }
        }
        return Arrays.equals(plain.array(), input) ? packed.limit() + literals.size() : -1;
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 30 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        Compression benchmark = new Compression();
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
