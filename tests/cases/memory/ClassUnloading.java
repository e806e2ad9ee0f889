// A loader and its classes live while an instance, a mirror, a frame or the loader itself is reachable, and no longer.
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.util.function.IntSupplier;

public class ClassUnloading {
    public static class Guest implements IntSupplier {
        static int[] counter = {40};

        public int getAsInt() {
            return ++counter[0];
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> guest() {
            return defineClass("ClassUnloading$Guest", bytes, 0, bytes.length);
        }
    }

    interface Step<T, R> {
        R apply(T value) throws Exception;
    }

    static byte[] bytes;
    static Object kept;

    static int call(Object guest) {
        return ((IntSupplier) guest).getAsInt();
    }

    static Object instance(Class<?> type) throws Exception {
        return type.getConstructor().newInstance();
    }

    static Reference<?> keep(Step<Loader, Object> what) throws Exception {
        Loader loader = new Loader();
        kept = what.apply(loader);
        return new WeakReference<>(loader);
    }

    static void check(String name, Step<Loader, Object> what, Step<Object, Object> use) throws Exception {
        Reference<?> loader = keep(what);
        System.gc();
        System.gc();
        System.out.print(name + ": held " + !loader.refersTo(null) + ", gives " + use.apply(kept));
        kept = null;
        System.gc();
        System.out.println(", freed " + loader.refersTo(null));
    }

    static long unloaded() {
        return ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
    }

    public static void main(String[] args) throws Exception {
        bytes = ClassUnloading.class.getResourceAsStream("ClassUnloading$Guest.class").readAllBytes();
        check("instance", loader -> instance(loader.guest()), ClassUnloading::call);
        check("mirror", Loader::guest, type -> call(instance((Class<?>) type)));
        check("loader with no class yet", loader -> loader, loader -> call(instance(((Loader) loader).guest())));
        check("empty array", loader -> Array.newInstance(loader.guest(), 0, 0),
                array -> call(instance(array.getClass().componentType().componentType())));
        check("array class", loader -> loader.guest().arrayType(),
                type -> call(instance(((Class<?>) type).componentType())));

        // One call site meets many classes that die, and whose addresses are then used again.
        long before = unloaded(), sum = 0;
        for (int round = 0; round < 200; round++) {
            Class<?> type = round % 2 == 0
                    ? new Loader().guest()
                    : MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            Object guest = instance(type);
            for (int i = 0; i < 3000; i++) {
                sum += call(guest);
            }
            if (round % 10 == 9) {
                System.gc();
            }
        }
        System.out.println("sum " + sum + ", most unloaded " + (unloaded() - before > 150));
    }
}
