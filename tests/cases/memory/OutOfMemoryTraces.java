// An OutOfMemoryError says where it was thrown, even from a heap full of small objects, and other threads go on.
// flags: -Xmx24m
public class OutOfMemoryTraces {
    record Link(Link next) {}

    static volatile Object kept;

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

    public static void main(String[] args) throws Exception {
        report(OutOfMemoryTraces::large);
        report(OutOfMemoryTraces::small);
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(() -> {
                try {
                    Object[] list = null;
                    while (true) {
                        list = new Object[] {list, new byte[500]};
                    }
                } catch (OutOfMemoryError e) {
                    // The thread's own list is free again.
                }
            });
        }
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println("afterwards: " + new byte[4 << 20].length);
    }
}
