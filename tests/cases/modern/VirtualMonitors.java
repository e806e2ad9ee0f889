// With one carrier, virtual threads block on monitors, wait on them and sleep inside them without holding it up.
// release: 24
// flags: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
import java.util.ArrayList;
import java.util.List;

public class VirtualMonitors {
    static final Object LOCK = new Object();
    static int count, turn;

    interface Task {
        void run() throws InterruptedException;
    }

    static Thread start(Thread.Builder builder, Task task) {
        return builder.start(() -> {
            try {
                task.run();
            } catch (InterruptedException e) {
                System.out.println("interrupted, flag " + Thread.currentThread().isInterrupted());
            }
        });
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) {
            Thread.sleep(1);
        }
        System.out.println(state);
    }

    static synchronized void increment() {
        int seen = count;
        Thread.yield();
        count = seen + 1;
    }

    public static void main(String[] args) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            int id = i;
            threads.add(start(i % 10 == 0 ? Thread.ofPlatform() : Thread.ofVirtual(), () -> {
                for (int round = 0; round < 20; round++) {
                    increment();
                }
                synchronized (LOCK) {
                    while (turn != 99 - id) {
                        LOCK.wait();
                    }
                    if (id % 25 == 0) {
                        System.gc();
                        Thread.sleep(1);
                    }
                    turn++;
                    LOCK.notifyAll();
                }
            }));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(count + " " + turn);

        Thread waiter;
        synchronized (LOCK) {
            waiter = start(Thread.ofVirtual(), () -> {
                synchronized (LOCK) {
                    long before = System.nanoTime();
                    LOCK.wait(30);
                    System.out.println("timed out " + (System.nanoTime() - before >= 30_000_000));
                    LOCK.wait();
                    LOCK.wait();
                }
            });
            await(waiter, Thread.State.BLOCKED);
        }
        await(waiter, Thread.State.WAITING);
        synchronized (LOCK) {
            LOCK.notify();
            await(waiter, Thread.State.BLOCKED);
        }
        await(waiter, Thread.State.WAITING);
        waiter.interrupt();
        waiter.join();
    }
}
