// What Class.forName and defineClass make of odd names and arguments.
import java.lang.invoke.MethodHandles;
import java.nio.ByteBuffer;
import java.util.concurrent.Callable;

public class ClassNames {
    static class Sample {}

    static class Loader extends ClassLoader {
        Loader() {
            super(null);
        }

        Class<?> define(String name, byte[] bytes, int offset, int length) {
            return defineClass(name, bytes, offset, length);
        }

        Class<?> define(ByteBuffer bytes) {
            return defineClass(null, bytes, null);
        }

        Class<?> loaded(String name) {
            return findLoadedClass(name);
        }
    }

    static void show(String what, Callable<?> action) {
        try {
            System.out.println(what + ": " + action.call());
        } catch (Throwable e) {
            System.out.println(what + ": " + e.toString().replaceAll("@\\p{XDigit}+", "@"));
        }
    }

    public static void main(String[] args) throws Exception {
        String[] names = {
            "", "int", "java/lang/String", "java.lang.String", "java..lang.String", ".String", "java.lang.", "a;b", "a[",
            "[I", "[[Ljava.lang.String;", "[Ljava.lang.String", "[V", "[Lno.Such;", "Ljava.lang.String;", "no.Such", "\u00e9t\u00e9",
            "[".repeat(255) + "I", "[".repeat(256) + "I",
        };
        for (String name : names) {
            show("app " + name, () -> Class.forName(name));
            show("boot " + name, () -> Class.forName(name, false, null));
        }
        show("null", () -> Class.forName(null));
        show("in module", () -> Class.forName(Object.class.getModule(), "java.sql.Date"));
        show("platform", () -> Class.forName("java.sql.Date").getClassLoader().getName());

        byte[] bytes = ClassNames.class.getResourceAsStream("ClassNames$Sample.class").readAllBytes();
        show("unnamed", () -> new Loader().define(null, bytes, 0, bytes.length));
        show("wrong name", () -> new Loader().define("p.Other", bytes, 0, bytes.length));
        show("cut short", () -> new Loader().define(null, bytes, 0, 30));
        show("past the end", () -> new Loader().define(null, bytes, 1, bytes.length));
        show("negative length", () -> new Loader().define(null, bytes, 0, -1));
        show("no bytes", () -> new Loader().define(null, null, 0, 0));
        show("direct", () -> new Loader().define(ByteBuffer.allocateDirect(9999).put(new byte[5]).put(bytes).flip().position(5)));
        Loader loader = new Loader();
        show("before", () -> loader.loaded("ClassNames$Sample"));
        loader.define(null, bytes, 0, bytes.length);
        show("after", () -> loader.loaded("ClassNames$Sample"));
        show("twice", () -> loader.define(null, bytes, 0, bytes.length));
        show("lookup", () -> MethodHandles.lookup().defineClass(bytes));
        show("liar", () -> Class.forName("a.B", false, new ClassLoader() {
            @Override
            public Class<?> loadClass(String name) {
                return String.class;
            }
        }));
        show("package", () -> String.class.getPackage() + " " + String.class.getPackage().isSealed());
        show("packages", () -> java.util.Arrays.asList(Package.getPackages()).contains(java.util.Map.class.getPackage()));
        show("early modules", () -> int[].class.getModule() + " " + void.class.getModule() + " " + Object.class.getModule());
    }
}
