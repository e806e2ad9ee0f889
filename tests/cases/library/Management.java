// The management beans report what the program really does: memory, collections, threads, locks and deadlocks.
import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.*;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.NotificationEmitter;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;

public class Management {
    static byte[] kept;

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionCount()).sum();
    }

    static void memory() throws Exception {
        CountDownLatch told = new CountDownLatch(1);
        for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) bean).addNotificationListener((notification, handback) -> {
                var info = GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData());
                if (info.getGcCause().equals("System.gc()") && !info.getGcInfo().getMemoryUsageAfterGc().isEmpty()) {
                    told.countDown();
                }
            }, null, null);
        }
        long before = collections();
        kept = new byte[20 << 20];
        System.gc();
        System.out.println("collected " + (collections() > before) + ", told " + told.await(20, TimeUnit.SECONDS));
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        System.out.println("heap " + (memory.getHeapMemoryUsage().getUsed() > kept.length));
        System.out.println("non-heap " + (memory.getNonHeapMemoryUsage().getUsed() > 100_000));
        kept = null;
        System.gc();
        long peak = 0, left = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() == MemoryType.HEAP && pool.getMemoryManagerNames().length > 0) {
                peak += pool.getPeakUsage().getUsed();
                left += pool.getCollectionUsage().getUsed();
            }
        }
        System.out.println("peak " + (peak > 20 << 20) + ", left " + (left < 20 << 20));
    }

    static Thread daemon(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void threads() throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        System.out.println("deadlocks " + Arrays.toString(threads.findDeadlockedThreads()));
        long started = threads.getTotalStartedThreadCount();
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Thread first = daemon("first", () -> {
            synchronized (monitor) {
                while (!lock.isLocked()) {
                    Thread.onSpinWait();
                }
                lock.lock();
            }
        });
        while (threads.getThreadInfo(new long[] {first.getId()}, true, false)[0].getLockedMonitors().length == 0) {
            Thread.sleep(5);
        }
        Thread second = daemon("second", () -> {
            lock.lock();
            synchronized (monitor) {
                lock.unlock();
            }
        });
        while (threads.findDeadlockedThreads() == null) {
            Thread.sleep(5);
        }
        long[] ids = threads.findDeadlockedThreads();
        Arrays.sort(ids);
        for (ThreadInfo info : threads.getThreadInfo(ids, true, true)) {
            System.out.println(info.getThreadName() + " " + info.getThreadState() + " on " + info.getLockInfo().getClassName()
                    + " of " + info.getLockOwnerName() + " at " + info.getStackTrace()[0].getMethodName()
                    + ", holds " + info.getLockedMonitors().length + "+" + info.getLockedSynchronizers().length
                    + ", stopped " + (info.getBlockedCount() + info.getWaitedCount() > 0));
        }
        System.out.println("monitors alone " + Arrays.toString(threads.findMonitorDeadlockedThreads()));
        System.out.println("started " + (threads.getTotalStartedThreadCount() - started >= 2)
                + ", peak " + (threads.getPeakThreadCount() >= threads.getThreadCount())
                + ", daemons " + (threads.getDaemonThreadCount() >= 2));
        System.out.println("cpu " + (threads.getCurrentThreadCpuTime() > 0) + " " + (threads.getThreadCpuTime(second.getId()) > 0)
                + " " + threads.getThreadUserTime(1_000_000) + " " + threads.getThreadInfo(1_000_000));
    }

    public static void main(String[] args) throws Exception {
        memory();
        threads();
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        System.out.println("pid " + (runtime.getPid() == ProcessHandle.current().pid())
                + ", start " + (Math.abs(runtime.getStartTime() + runtime.getUptime() - System.currentTimeMillis()) < 5000));
        System.out.println("classes " + (ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 400));
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        System.out.println("system " + (system.getOpenFileDescriptorCount() > 2) + " " + (system.getTotalMemorySize() > 0));
        var diagnostic = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        System.out.println(diagnostic.getVMOption("ObjectAlignmentInBytes").getValue());
        try {
            diagnostic.getVMOption("NoSuchOption");
        } catch (IllegalArgumentException e) {
            System.out.println(e.getMessage());
        }
        var server = ManagementFactory.getPlatformMBeanServer();
        System.out.println(server.getAttribute(new ObjectName("java.lang:type=Threading"), "ThreadCpuTimeSupported"));
    }
}
