// A hundred thousand virtual threads are parked at once. The figure of interest is the memory.
// release: 21
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;

public class ParkedThreads {
    public static void main(String[] args) throws Exception {
        int threads = Integer.getInteger("threads", 100_000);
        CountDownLatch arrived = new CountDownLatch(threads), gate = new CountDownLatch(1);
        LongAdder total = new LongAdder();
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < threads; i++) {
                int id = i;
                executor.submit(() -> {
                    arrived.countDown();
                    gate.await();
                    total.add(id);
                    return null;
                });
            }
            arrived.await();
            gate.countDown();
        }
        System.out.println(total);
    }
}
