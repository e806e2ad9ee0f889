// flags: -Xbatch
// Compiled code that has folded a class's constant does not keep that class's loader alive.
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.function.IntSupplier;

public class ConstantOfUnloadedClass {
    public static int shared(int value) {
        return value + 1;
    }

    public static class Plugin implements IntSupplier {
        static final Plugin INSTANCE = new Plugin();
        int count;

        @Override
        public int getAsInt() {
            return shared(count) + INSTANCE.count++;
        }
    }

    static class Loader extends ClassLoader {
        Class<?> plugin() throws Exception {
            try (InputStream in = getSystemResourceAsStream("ConstantOfUnloadedClass$Plugin.class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(null, bytes, 0, bytes.length);
            }
        }
    }

    static WeakReference<ClassLoader> use() throws Exception {
        Loader loader = new Loader();
        IntSupplier plugin = (IntSupplier) loader.plugin().getConstructor().newInstance();
        long sum = 0;
        for (int i = 0; i < 5000; i++) {
            sum += plugin.getAsInt();
        }
        System.out.println(sum);
        return new WeakReference<>(loader);
    }

    public static void main(String[] args) throws Exception {
        WeakReference<ClassLoader> loader = use();
        for (int i = 0; i < 5 && loader.get() != null; i++) {
            System.gc();
        }
        System.out.println("unloaded: " + (loader.get() == null));
    }
}
