// A stack overflow never strikes in the middle of a lock's own code, so the lock stays sound.
import java.util.concurrent.locks.ReentrantLock;

public class LockAtStackLimit {
    static final ReentrantLock LOCK = new ReentrantLock();

    static void descend() {
        LOCK.lock();
        LOCK.unlock();
        descend();
    }

    static void pad(int depth) {
        if (depth == 0) {
            descend();
        } else {
            pad(depth - 1);
        }
    }

    public static void main(String[] args) {
        boolean sound = true;
        for (int round = 0; round < 60; round++) {
            try {
                pad(round);
            } catch (StackOverflowError e) {
                sound &= LOCK.isLocked() == LOCK.isHeldByCurrentThread();
                while (LOCK.isHeldByCurrentThread()) {
                    LOCK.unlock();
                }
            }
        }
        System.out.println("sound " + sound + ", locked " + LOCK.isLocked());
    }
}
