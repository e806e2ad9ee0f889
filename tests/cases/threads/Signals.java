// Signals run Java handlers, and SIGTERM runs the shutdown hooks.
// exit: 143
import java.util.concurrent.Semaphore;
import sun.misc.Signal;

public class Signals {
    public static void main(String[] args) throws Exception {
        Semaphore handled = new Semaphore(0);
        Signal usr1 = new Signal("USR1");
        Signal.handle(usr1, signal -> {
            System.out.println(signal + " " + signal.getNumber() + " on " + Thread.currentThread().getName());
            handled.release();
        });
        for (int i = 0; i < 2; i++) {
            Signal.raise(usr1);
            handled.acquire();
        }
        for (String name : new String[] {"SEGV", "KILL", "NONE"}) {
            try {
                Signal.handle(new Signal(name), signal -> {});
            } catch (IllegalArgumentException e) {
                System.out.println(e.getMessage());
            }
        }
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        new ProcessBuilder("sh", "-c", "kill -TERM " + ProcessHandle.current().pid()).start();
        Thread.sleep(Long.MAX_VALUE);
    }
}
