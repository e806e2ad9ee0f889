// Virtual threads hand a token round a ring by parking, and then yield in turn.
// release: 21
// flags: -Djdk.virtualThreadScheduler.parallelism=1
import java.util.concurrent.locks.LockSupport;

public class VirtualSwitch {
    static final int THREADS = 100, LAPS = 1000;
    static volatile int token;

    static long ring() throws InterruptedException {
        token = -1;
        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) {
            int id = i;
            threads[i] = Thread.startVirtualThread(() -> {
                for (int lap = 0; lap < LAPS; lap++) {
                    while (token != lap * THREADS + id) {
                        LockSupport.park();
                    }
                    token++;
                    LockSupport.unpark(threads[(id + 1) % THREADS]);
                }
                for (int lap = 0; lap < LAPS; lap++) {
                    Thread.yield();
                }
            });
        }
        token = 0;
        LockSupport.unpark(threads[0]);
        for (Thread thread : threads) {
            thread.join();
        }
        return token;
    }

    public static void main(String[] args) throws Exception {
        long checksum = 0, best = Long.MAX_VALUE;
        for (int round = 0; round < 8; round++) {
            long start = System.nanoTime();
            checksum = ring();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(checksum);
        System.err.println("steady-ms: " + best / 1e6);
    }
}
