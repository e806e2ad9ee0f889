// An OutOfMemoryError says where it was thrown, even from a heap full of small objects, and other threads go on.
// flags: -Xmx24m
public class OutOfMemoryTraces {
    record Link(Link next) {}

    static final int THREADS = 4;
    static volatile Object kept;
    static volatile boolean go;
    static volatile int failed;

    static void small() {
        Link list = null;
        while (true) {
            list = new Link(list);
            kept = list;
        }
    }

    static void large() {
        kept = new long[1 << 24];
    }

    static void report(Runnable work) {
        try {
            work.run();
        } catch (OutOfMemoryError e) {
            kept = null;
            System.out.println(e.getClass().getName() + " in " + e.getStackTrace()[0].getMethodName());
        }
    }

    static synchronized void noteFailure() {
        failed++;
    }

    static void compete() {
        while (!go) {
            Thread.yield();
        }
        try {
            Object[] list = null;
            while (true) {
                list = new Object[] {list, new byte[500]};
            }
        } catch (OutOfMemoryError e) {
            noteFailure();
        }
    }

    public static void main(String[] args) throws Exception {
        report(OutOfMemoryTraces::large);
        report(OutOfMemoryTraces::small);
        for (int i = 0; i < THREADS; i++) {
            new Thread(OutOfMemoryTraces::compete).start();
        }
        // Waiting in any other way could allocate while the heap is full.
        Thread.yield();
        go = true;
        while (failed < THREADS) {
            Thread.yield();
        }
        System.out.println("afterwards: " + new byte[4 << 20].length);
    }
}
