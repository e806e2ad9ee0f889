import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;

/**
 * The method area holds every loaded class, for as long as its loader lives.
 *
 * <pre>rjvm -XX:MaxMetaspaceSize=48m examples/MethodArea.java</pre>
 */
public class MethodArea {
    public static void main(String[] args) {
        List<Object> kept = new ArrayList<>();
        try {
            while (true) {
                // A proxy in a new loader is an instance of a new class.
                ClassLoader loader = new ClassLoader() {};
                kept.add(Proxy.newProxyInstance(loader, new Class<?>[] {List.class}, (proxy, method, values) -> null));
            }
        } catch (OutOfMemoryError error) {
            int count = kept.size();
            kept.clear();
            System.out.println(error + " after " + count + " classes");
        }
    }
}
