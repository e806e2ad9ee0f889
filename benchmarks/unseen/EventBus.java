import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.LongAdder;

/** Framework-style code: reflection, proxies, optionals, thread locals and concurrent maps. */
public class EventBus {
    sealed interface Event {}
    record Opened(String account) implements Event {}
    record Paid(String account, long cents) implements Event {}
    record Closed(String account, Optional<String> reason) implements Event {}

    public interface Audit {
        int note(Event event, int weight);
    }

    private final Map<Class<?>, List<Method>> handlers = new ConcurrentHashMap<>();
    private final Map<Event, LongAdder> counts = new ConcurrentHashMap<>();
    private final ThreadLocal<long[]> balance = ThreadLocal.withInitial(() -> new long[1]);
    private final String[] accounts = new String[64];
    private final Audit audit = (Audit) Proxy.newProxyInstance(EventBus.class.getClassLoader(), new Class<?>[] {Audit.class},
            (proxy, method, args) -> method.getName().length() + (Integer) args[1] + (args[0] instanceof Paid paid ? (int) paid.cents : 0));

    EventBus() {
        Arrays.setAll(accounts, i -> "account-" + i);
        for (Method method : EventBus.class.getMethods()) {
            if (method.getName().equals("on")) handlers.computeIfAbsent(method.getParameterTypes()[0], type -> new CopyOnWriteArrayList<>()).add(method);
        }
    }

    public void on(Opened event) { counts.computeIfAbsent(event, key -> new LongAdder()).increment(); }
    public void on(Paid event) { balance.get()[0] += event.cents; }
    public void on(Closed event) { balance.get()[0] -= event.reason.filter(text -> text.endsWith("7")).map(String::length).orElse(1); }

    long round(int round) throws ReflectiveOperationException {
        long hash = 0;
        for (int i = 0; i < 20_000; i++) {
            String account = accounts[i * 7 & 63];
            Event event = switch (i % 4) {
                case 0 -> new Opened(account);
                case 3 -> new Closed(account, i % 3 == 0 ? Optional.empty() : Optional.of(account));
                default -> new Paid(account, i + round);
            };
            for (Method handler : handlers.get(event.getClass())) handler.invoke(this, event);
            hash += audit.note(event, i & 255);
        }
        return hash + balance.get()[0] + counts.get(new Opened(accounts[0])).sum();
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 40 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        EventBus benchmark = new EventBus();
        long checksum = 0;
        long[] nanos = new long[16];
        for (int i = 0; i < nanos.length; i++) {
            long start = System.nanoTime();
            for (int round = 0; round < rounds; round++) {
                checksum = checksum * 31 + benchmark.round(round);
            }
            nanos[i] = System.nanoTime() - start;
        }
        System.out.println("checksum: " + checksum);
        Arrays.sort(nanos, 8, 16);
        System.err.println("steady-ms: " + (nanos[11] + nanos[12]) / 20_000 / 100.0);
    }
}
