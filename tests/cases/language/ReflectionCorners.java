// The results and errors of reflection and method handle lookup on unusual input.
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

import static java.lang.invoke.MethodType.methodType;

public class ReflectionCorners {
    interface Shape {
        default String name() { return "shape"; }
        int sides();
        static int none() { return 0; }
    }
    abstract static class Base implements Shape {
        static int count;
        final long size = 3;
        protected Base() {}
    }
    static final class Square extends Base {
        public int sides() { return 4; }
        static double scale(long by, Object what) { return by; }
        private void fail() { throw new IllegalStateException("inside"); }
    }

    static void attempt(String label, Callable<Object> action) {
        try {
            System.out.println(label + ": " + Arrays.deepToString(new Object[] {action.call()}));
        } catch (Throwable e) {
            System.out.println(label + ": " + e.toString().replaceAll("@\\w+", "") + " / " + (e.getCause() == null ? "" : e.getCause().getClass()));
        }
    }

    static Object call(MethodHandle handle, Object... arguments) throws Exception {
        try {
            return handle.invokeWithArguments(arguments);
        } catch (Throwable e) {
            return e.getClass();
        }
    }

    public static void main(String[] args) throws Exception {
        int[] ints = {1};
        attempt("not an array", () -> Array.get("text", 0));
        attempt("length", () -> Array.getLength("text"));
        attempt("index", () -> Array.get(ints, 1));
        attempt("narrowing", () -> Array.getShort(ints, 0));
        attempt("widening", () -> Array.getDouble(new char[] {'a'}, 0));
        attempt("objects", () -> Array.getInt(new Integer[] {1}, 0));
        attempt("set null", () -> { Array.set(ints, 0, null); return ints; });
        attempt("set text", () -> { Array.set(ints, 0, "text"); return ints; });
        attempt("set byte", () -> { Array.set(ints, 0, (byte) -4); return ints; });
        attempt("set long", () -> { Array.setLong(ints, 0, 1); return ints; });
        attempt("set element", () -> { Array.set(new String[1], 0, 1); return null; });
        attempt("void", () -> Array.newInstance(void.class, 1));
        attempt("negative", () -> Array.newInstance(int.class, 1, -2));
        attempt("no dimensions", () -> Array.newInstance(int.class, new int[0]));
        attempt("deep", () -> Array.newInstance(int[].class, new int[255]));
        attempt("grid", () -> Array.newInstance(boolean[].class, 2, 1));

        Method scale = Square.class.getDeclaredMethod("scale", long.class, Object.class);
        attempt("widened", () -> scale.invoke(null, 'a', null));
        attempt("count", () -> scale.invoke(null, 1));
        attempt("mismatch", () -> scale.invoke(null, 1.0, null));
        attempt("receiver", () -> Shape.class.getMethod("sides").invoke("text"));
        attempt("default", () -> Shape.class.getMethod("name").invoke(new Square()));
        attempt("target", () -> Square.class.getDeclaredMethod("fail").invoke(new Square()));
        attempt("abstract", () -> Base.class.getDeclaredConstructor().newInstance());
        attempt("polymorphic", () -> MethodHandle.class.getMethod("invokeExact", Object[].class)
                .invoke(MethodHandles.zero(int.class), (Object) new Object[0]));

        class Local {}
        for (Class<?> c : List.of(int.class, void.class, int[].class, Base[][].class, Shape.class, Local.class, new Object() {}.getClass())) {
            System.out.println(c + " " + c.getModifiers() + " " + c.getSuperclass() + " " + Arrays.toString(c.getInterfaces())
                    + " " + c.getDeclaringClass() + " " + c.getEnclosingMethod() + " " + c.getSimpleName() + " " + c.getNestHost()
                    + " " + c.getDeclaredMethods().length + " " + c.getDeclaredFields().length + " " + c.getSigners()
                    + " " + (c.getProtectionDomain().getCodeSource() == null) + " " + c.getDeclaredClasses().length);
        }

        MethodHandles.Lookup lookup = MethodHandles.lookup();
        for (Class<?> c : List.of(Shape.class, Base.class, Square.class)) {
            for (String name : List.of("name", "toString")) {
                MethodHandle handle = lookup.findVirtual(c, name, methodType(String.class));
                System.out.println(lookup.revealDirect(handle) + " " + call(handle, (Object) null));
            }
            MethodHandle sides = lookup.findVirtual(c, "sides", methodType(int.class));
            System.out.println(lookup.revealDirect(sides) + " " + call(sides, new Square()));
        }
        attempt("missing", () -> lookup.findVirtual(Base.class, "absent", methodType(void.class)));
        attempt("not static", () -> lookup.findStatic(Square.class, "sides", methodType(int.class)));
        attempt("static", () -> lookup.findVirtual(Shape.class, "none", methodType(int.class)));
        attempt("not inherited", () -> lookup.findStatic(Square.class, "none", methodType(int.class)));
        attempt("private", () -> lookup.findVirtual(String.class, "isLatin1", methodType(boolean.class)));
        attempt("no field", () -> lookup.findGetter(Base.class, "size", int.class));
        attempt("static field", () -> lookup.findGetter(Base.class, "count", int.class));
        attempt("final field", () -> lookup.findSetter(Square.class, "size", long.class));
        attempt("field", () -> call(lookup.findGetter(Square.class, "size", long.class), new Square()));
        attempt("no constructor", () -> lookup.findConstructor(Square.class, methodType(void.class, int.class)));
        attempt("abstract constructor", () -> call(lookup.findConstructor(Base.class, methodType(void.class))));
        attempt("array clone", () -> call(lookup.findVirtual(int[].class, "clone", methodType(Object.class)), ints));
        attempt("caller", () -> call(lookup.findStatic(MethodHandles.class, "lookup", methodType(MethodHandles.Lookup.class)))
                .toString().startsWith("ReflectionCorners"));
    }
}
