// Threads that are nearly always inside zlib, which holds their arrays in place, do not keep others from collecting.
// flags: -Xmx32m
import java.util.Arrays;
import java.util.Random;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

public class CriticalSections {
    static volatile boolean done;
    static volatile boolean damaged;
    static volatile Object garbage;

    static void squeeze() {
        byte[] text = new byte[20_000], packed = new byte[30_000], back = new byte[text.length];
        new Random(1).nextBytes(text);
        Deflater deflater = new Deflater();
        Inflater inflater = new Inflater();
        while (!done) {
            deflater.reset();
            deflater.setInput(text);
            deflater.finish();
            inflater.reset();
            inflater.setInput(packed, 0, deflater.deflate(packed));
            try {
                if (inflater.inflate(back) != text.length || !Arrays.equals(text, back)) {
                    damaged = true;
                }
            } catch (DataFormatException e) {
                damaged = true;
            }
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i < 4; i++) {
            new Thread(CriticalSections::squeeze).start();
        }
        for (int i = 0; i < 100_000; i++) {
            garbage = new byte[1000];
        }
        done = true;
        System.out.println("damaged " + damaged);
    }
}
