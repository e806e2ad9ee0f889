// A virtual thread gives up its carrier inside privileged actions, reflection and a concatenation's toString.
// release: 21
// flags: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
import java.security.*;
import java.util.concurrent.*;
import java.util.function.Consumer;

@SuppressWarnings("removal")
public class VirtualFrames {
    public record Meeting(CyclicBarrier barrier) {
        @Override
        public String toString() {
            try {
                System.gc();
                barrier.await(10, TimeUnit.SECONDS);
                return "met";
            } catch (Exception e) {
                return "alone";
            }
        }
    }

    static void meet(Consumer<Meeting> body) throws Exception {
        Meeting meeting = new Meeting(new CyclicBarrier(2));
        Thread first = Thread.ofVirtual().start(() -> body.accept(meeting));
        Thread.ofVirtual().start(() -> body.accept(meeting)).join();
        first.join();
    }

    public static void main(String[] args) throws Exception {
        meet(meeting -> System.out.println(AccessController.doPrivileged((PrivilegedAction<String>) meeting::toString)));
        meet(meeting -> System.out.println("concatenation " + meeting));
        meet(meeting -> {
            try {
                System.out.println(Meeting.class.getMethod("toString").invoke(meeting));
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        });
    }
}
