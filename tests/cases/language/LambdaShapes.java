// What the classes of lambdas convert, implement, show to reflection and write when they are serialised.
import java.io.*;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

public class LambdaShapes extends ArrayList<String> {
    interface Marker {}
    interface Loose<T> { Object apply(T value); }
    interface Tight { String apply(String value); }
    interface Both extends Loose<String>, Tight {}
    interface Saved<T, R> extends Function<T, R>, Serializable {}
    interface Widening { double apply(byte b, char c, int i, long l, float f); }
    interface Named {
        default String name() { return "named"; }
        private String secret() { return "secret"; }
        static String fixed() { return "fixed"; }
        default Supplier<String> exposed() { return this::secret; }
    }
    static class Thing implements Named, Serializable {
        public String toString() { return "thing"; }
    }
    interface Eager {
        String SEEN = announce();
        void run();
        default void other() {}
        static String announce() { System.out.println("interface initialised"); return ""; }
    }

    static double sum(short a, long b, float c, double d, double e) { return a + b + c + d + e; }
    static long twice(long value) { return 2 * value; }
    @SuppressWarnings("unchecked") static <T> T any(Object value) { return (T) value; }
    static String join(String... parts) { return String.join("+", parts); }
    private String own(int n) { return "own" + n; }

    static void attempt(String label, Supplier<Object> action) {
        try {
            System.out.println(label + ": " + action.get());
        } catch (RuntimeException e) {
            System.out.println(label + ": " + e + " at " + e.getStackTrace()[0].getMethodName().replaceAll("\\d", ""));
        }
    }

    static void describe(Object lambda) {
        Class<?> c = lambda.getClass();
        System.out.println(c.getName().replaceAll("(\\$\\d+)?/0x\\p{XDigit}+$", "") + " " + c.isHidden() + " " + c.isSynthetic()
                + " " + c.getModifiers() + " " + c.getNestHost().getName() + " " + Arrays.toString(c.getInterfaces())
                + " " + (c.getProtectionDomain() == LambdaShapes.class.getProtectionDomain()));
        TreeSet<String> members = new TreeSet<>();
        for (Field f : c.getDeclaredFields()) members.add(f.getModifiers() + " " + f.getName() + ":" + f.getType());
        for (Method m : c.getDeclaredMethods()) {
            members.add(m.getModifiers() + " " + m.getName() + Arrays.toString(m.getParameterTypes()) + m.getReturnType());
        }
        for (Constructor<?> k : c.getDeclaredConstructors()) members.add(k.getModifiers() + " new" + Arrays.toString(k.getParameterTypes()));
        members.forEach(member -> System.out.println("  " + member));
    }

    static <T> T copy(T lambda) throws Exception {
        Method replace = lambda.getClass().getDeclaredMethod("writeReplace");
        replace.setAccessible(true);
        System.out.println((SerializedLambda) replace.invoke(lambda));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(lambda);
        }
        return any(new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
    }

    static Runnable constant() { return () -> {}; }

    @SuppressWarnings({"unchecked", "rawtypes"})
    void run() throws Exception {
        attempt("widen", () -> ((Widening) LambdaShapes::sum).apply((byte) -1, 'a', 3, 4, 0.5f));
        attempt("unbox and widen", () -> ((Function<Integer, Object>) LambdaShapes::twice).apply(21));
        attempt("character", () -> ((Function<Character, Long>) LambdaShapes::twice).apply('a'));
        attempt("null", () -> ((Function<Integer, Long>) LambdaShapes::twice).apply(null));
        attempt("raw", () -> ((Function) (Function<Integer, Long>) LambdaShapes::twice).apply("text"));
        attempt("generic result", () -> ((ToIntFunction<Object>) LambdaShapes::any).applyAsInt(7));
        attempt("wrong result", () -> ((ToIntFunction<Object>) LambdaShapes::any).applyAsInt("seven"));
        attempt("boolean result", () -> ((Predicate<Object>) LambdaShapes::any).test(true));
        attempt("box", () -> ((IntFunction<String>) Objects::toString).apply(5));
        attempt("dropped", () -> { ((LongConsumer) LambdaShapes::twice).accept(1); return "done"; });
        attempt("constructor", () -> ((Function<String, StringBuilder>) StringBuilder::new).apply("built"));
        attempt("array", () -> ((IntFunction<int[][]>) int[][]::new).apply(2).length);
        attempt("varargs", () -> ((BinaryOperator<String>) LambdaShapes::join).apply("a", "b"));
        attempt("null receiver", () -> ((ToIntFunction<String>) String::length).applyAsInt(null));
        attempt("interface's Object method", () -> ((Function<Named, String>) Named::toString).apply(new Thing()));
        attempt("private", () -> ((IntFunction<String>) this::own).apply(1) + new Thing().exposed().get());
        attempt("static", Named::fixed);
        attempt("inherited", () -> { ((BiConsumer<Integer, Integer>) this::removeRange).accept(0, 0); return size(); });
        attempt("super", super::toString);
        attempt("one instance", () -> constant() == constant());
        Eager eager = () -> {};
        System.out.println("linked " + (eager != null));

        long wide = System.nanoTime() & 0;
        byte narrow = (byte) (wide - 3);
        String[] texts = {"captured"};
        Both both = text -> text + wide + narrow + texts[0] + size();
        System.out.println(((Loose<String>) both).apply("loose") + ((Tight) both).apply("tight"));
        describe(both);
        describe((Runnable & Marker & Serializable) () -> {});
        describe(constant());

        System.out.println(copy((Saved<String, String>) text -> text + wide + narrow + texts[0]).apply("copy"));
        System.out.println(copy((Saved<String, Integer>) String::length).apply("four"));
        System.out.println(copy((Saved<List<?>, Integer>) List::size).apply(List.of(1)));
        System.out.println(copy((Saved<Thing, String>) Thing::name).apply(new Thing()));
        System.out.println(copy((Saved<Integer, String>) this::own).apply(2));
        System.out.println(copy((Supplier<Thing> & Serializable) Thing::new).get());
    }

    public static void main(String[] args) throws Exception {
        new LambdaShapes().run();
    }
}
