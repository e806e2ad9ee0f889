import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;

public class Threads {
    public static void main(String[] args) throws Exception {
        Semaphore gate = new Semaphore(0);
        List<Thread> started = new ArrayList<>();
        try {
            while (started.size() < 100) {
                Thread thread = new Thread(null, gate::acquireUninterruptibly, "large", 500 << 20);
                thread.start();
                started.add(thread);
            }
        } catch (OutOfMemoryError e) {
            System.out.println(e);
        }
        gate.release(started.size());
        for (Thread thread : started) {
            thread.join();
        }
        new Thread(() -> System.out.println("a later thread runs")).start();
    }
}
