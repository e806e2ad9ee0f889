// Virtual threads keep their frames across collections, can be looked at while parked, overflow, and are collected.
// release: 21
// flags: -Xmx128m
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

public class VirtualStacks {
    static volatile Object litter;

    static long descend(int depth, int id) {
        if (depth == 0) {
            for (int i = 0; i < 20; i++) {
                litter = new byte[20_000];
                Thread.yield();
            }
            return 0;
        }
        String label = id + ":" + depth;
        int[] box = {depth};
        return descend(depth - 1, id) + box[0] + label.length();
    }

    static void waitHere(CountDownLatch gate) {
        try {
            gate.await();
        } catch (InterruptedException e) {
            System.out.println("interrupted");
        }
    }

    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    static class Initialised {
        static int value;

        static {
            LockSupport.parkNanos(2_000_000);
            value = 7;
        }
    }

    static WeakReference<Object> abandon() throws Exception {
        Object held = new Object();
        Thread[] thread = new Thread[1];
        CountDownLatch started = new CountDownLatch(1);
        Executors.newVirtualThreadPerTaskExecutor().execute(() -> {
            thread[0] = Thread.currentThread();
            started.countDown();
            LockSupport.park();
            System.out.println(held);
        });
        started.await();
        while (thread[0].getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        return new WeakReference<>(held);
    }

    public static void main(String[] args) throws Exception {
        AtomicLong total = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 400; i++) {
            int id = i;
            threads.add(Thread.startVirtualThread(() -> total.addAndGet(descend(id % 60, id))));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println("total " + total);

        Thread parked = Thread.startVirtualThread(() -> waitHere(new CountDownLatch(1)));
        while (parked.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
        System.gc();
        System.out.println(Arrays.stream(parked.getStackTrace()).map(StackTraceElement::getMethodName).toList());
        parked.interrupt();
        parked.join();

        Thread.startVirtualThread(() -> {
            System.out.println(Arrays.stream(new Throwable().getStackTrace()).map(e -> e.getMethodName()).toList());
            try {
                overflow(0);
            } catch (StackOverflowError e) {
                Thread.yield();
                System.out.println("overflowed");
            }
            System.out.println("parked in an initialiser " + Initialised.value);
        }).join();

        WeakReference<Object> abandoned = abandon();
        for (int i = 0; i < 20 && abandoned.get() != null; i++) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println("abandoned stack collected " + (abandoned.get() == null));
    }
}
