// Thread.stop throws ThreadDeath in a thread that sleeps, waits or parks.
// until: 19
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class Stopping {
    interface Task {
        void run() throws Exception;
    }

    @SuppressWarnings("deprecation")
    static void stop(String name, Task task) throws Exception {
        CountDownLatch started = new CountDownLatch(1);
        Thread thread = new Thread(() -> {
            try {
                started.countDown();
                while (true) {
                    task.run();
                }
            } catch (Throwable e) {
                System.out.println(name + " " + e);
            }
        });
        thread.start();
        started.await();
        Thread.sleep(50);
        thread.stop();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        stop("sleep", () -> Thread.sleep(100_000));
        stop("park", LockSupport::park);
        stop("wait", () -> {
            synchronized (args) {
                args.wait();
            }
        });
    }
}
