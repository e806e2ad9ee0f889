import java.lang.invoke.MethodHandles;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntUnaryOperator;

/**
 * Eight threads that keep making objects, threads, class loaders, hidden classes and interned strings. It prints the
 * resident memory twenty times. The arguments are the seconds to run, and the milliseconds that a thread rests between
 * two rounds.
 */
public class Churn {
    public static class Guest implements IntUnaryOperator {
        public int applyAsInt(int value) {
            return ("guest " + value).length() + ((IntUnaryOperator) it -> it * 31).applyAsInt(value);
        }
    }

    public static class Hidden implements IntUnaryOperator {
        public int applyAsInt(int value) {
            return value * 17;
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static final AtomicLong ROUNDS = new AtomicLong();
    static final byte[] GUEST = bytesOf("Churn$Guest.class");
    static final byte[] HIDDEN = bytesOf("Churn$Hidden.class");

    static byte[] bytesOf(String name) {
        try (var in = Churn.class.getResourceAsStream(name)) {
            return in.readAllBytes();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    static void round(Map<Integer, Object> cache) throws Exception {
        long round = ROUNDS.incrementAndGet();
        Class<?> type = round % 2 == 0
                ? new Loader().define(GUEST)
                : MethodHandles.lookup().defineHiddenClass(HIDDEN, true).lookupClass();
        IntUnaryOperator guest = (IntUnaryOperator) type.getConstructor().newInstance();
        Thread thread = new Thread(() -> {
            // Now and then a class runs for long enough to be compiled.
            for (int i = round % 101 == 0 ? 30_000 : 300; i > 0; i--) {
                cache.put(guest.applyAsInt(i) & 0xfff, new byte[i % 500]);
            }
        });
        thread.start();
        thread.join();
        cache.put(-1, new Object[] {("round " + round).intern(), ByteBuffer.allocateDirect(4096), new int[20_000]});
    }

    public static void main(String[] args) throws Exception {
        long seconds = Long.parseLong(args[0]), rest = Long.parseLong(args[1]);
        for (int i = 0; i < 8; i++) {
            Thread worker = new Thread(() -> {
                try {
                    for (Map<Integer, Object> cache = new HashMap<>(); ; Thread.sleep(rest)) {
                        round(cache);
                    }
                } catch (Exception e) {
                    throw new IllegalStateException(e);
                }
            });
            worker.setDaemon(true);
            worker.start();
        }
        for (int i = 1; i <= 20; i++) {
            Thread.sleep(seconds * 50);
            for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
                if (line.startsWith("VmRSS")) {
                    System.out.println(seconds * i / 20 + " s, " + ROUNDS + " rounds, " + line);
                }
            }
        }
    }
}
