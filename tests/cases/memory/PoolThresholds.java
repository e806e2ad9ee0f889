// A pool's usage and collection thresholds send their notifications.
// flags: -Xmx128m
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import javax.management.NotificationEmitter;

public class PoolThresholds {
    static byte[] kept;

    public static void main(String[] args) throws Exception {
        Set<String> heard = new ConcurrentSkipListSet<>();
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean())
                .addNotificationListener((notification, handback) -> heard.add(notification.getType()), null, null);
        MemoryPoolMXBean pool = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(it -> it.getType() == MemoryType.HEAP && it.isUsageThresholdSupported())
                .findFirst()
                .orElseThrow();
        System.gc();
        pool.setUsageThreshold(20 << 20);
        pool.setCollectionUsageThreshold(20 << 20);
        System.out.println("exceeded " + pool.isUsageThresholdExceeded());
        kept = new byte[30 << 20];
        System.gc();
        for (int i = 0; i < 1000 && heard.size() < 2; i++) {
            Thread.sleep(10);
        }
        System.out.println("exceeded " + pool.isUsageThresholdExceeded() + " " + heard);
    }
}
