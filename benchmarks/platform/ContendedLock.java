// Four threads take turns at one monitor, with a little work inside it and outside.
public class ContendedLock {
    static final Object LOCK = new Object();
    static long total;

    static long contend() throws InterruptedException {
        total = 0;
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> {
                long state = 1;
                for (int step = 0; step < 500_000; step++) {
                    for (int mix = 0; mix < 8; mix++) {
                        state = state * 6364136223846793005L + 1442695040888963407L;
                    }
                    synchronized (LOCK) {
                        total += state >>> 40;
                    }
                }
            });
            threads[i].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return total;
    }

    public static void main(String[] args) throws Exception {
        long checksum = 0, best = Long.MAX_VALUE;
        for (int round = 0; round < 8; round++) {
            long start = System.nanoTime();
            checksum = contend();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(checksum);
        System.err.println("steady-ms: " + best / 1e6);
    }
}
