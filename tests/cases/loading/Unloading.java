// A loader goes once nothing leads to it or to its classes, and not before.
import java.lang.invoke.MethodHandles;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.util.function.IntSupplier;

public class Unloading {
    public static class Plugin implements IntSupplier {
        static final int[] STATE = new int[1];

        @Override
        public int getAsInt() {
            return ++STATE[0];
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    interface Holder {
        Object hold(Class<?> type) throws Exception;
    }

    static byte[] bytes;
    static Object held;

    static boolean goes(Reference<?> reference) {
        for (int i = 0; i < 3; i++) {
            System.gc();
        }
        return reference.get() == null;
    }

    static Reference<?> load(boolean hidden, Holder holder) throws Exception {
        Class<?> type = hidden ? MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass() : new Loader().define(bytes);
        held = holder.hold(type);
        return new WeakReference<>(type);
    }

    static void check(String what, Holder holder) throws Exception {
        for (boolean hidden : new boolean[] {false, true}) {
            Reference<?> type = load(hidden, holder);
            boolean early = goes(type);
            held = null;
            System.out.println(what + (hidden ? ", hidden: " : ": ") + early + " " + goes(type));
        }
    }

    static int use(IntSupplier plugin, int times) {
        int sum = 0;
        for (int i = 0; i < times; i++) {
            sum += plugin.getAsInt();
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        bytes = Unloading.class.getResourceAsStream("Unloading$Plugin.class").readAllBytes();
        check("nothing", type -> null);
        check("class", type -> type);
        check("loader", Class::getClassLoader);
        check("instance", type -> type.getConstructor().newInstance());
        check("empty array", type -> Array.newInstance(type, 0, 0));
        check("method", type -> type.getMethod("getAsInt"));
        // Call sites and compiled code meet classes whose memory is then used again.
        long total = 0;
        for (int i = 0; i < 300; i++) {
            total += use((IntSupplier) new Loader().define(bytes).getConstructor().newInstance(), 2000);
            if (i % 20 == 0) {
                System.gc();
            }
        }
        System.out.println(total);
    }
}
