// Call sites and constants that javac never writes: each is linked once, and a failure is remembered.
import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.InvocationTargetException;
import java.util.*;
import java.util.function.Consumer;

public class DynamicLinking {
    static final String SELF = "DynamicLinking", OBJECT = "Ljava/lang/Object;", INVOKE = "java/lang/invoke/";
    static final String TYPE = "L" + INVOKE + "MethodType;", SITE = ")L" + INVOKE + "CallSite;";
    static final String START = "(L" + INVOKE + "MethodHandles$Lookup;Ljava/lang/String;";

    /** A class with the one method `static Object run()`. */
    static class Builder {
        final ByteArrayOutputStream pool = new ByteArrayOutputStream(), bootstraps = new ByteArrayOutputStream();
        final ByteArrayOutputStream code = new ByteArrayOutputStream();
        int constants, bootstrapCount;

        static void put(ByteArrayOutputStream out, int... shorts) {
            for (int value : shorts) out.writeBytes(new byte[] {(byte) (value >> 8), (byte) value});
        }
        int constant(int tag, int... shorts) { pool.write(tag); put(pool, shorts); return ++constants; }
        int text(String text) { constant(1, text.length()); pool.writeBytes(text.getBytes()); return constants; }
        int type(String name) { return constant(7, text(name)); }
        int string(String text) { return constant(8, text(text)); }
        int methodType(String descriptor) { return constant(16, text(descriptor)); }
        int nameAndType(String name, String descriptor) { return constant(12, text(name), text(descriptor)); }
        int handle(int kind, String owner, String name, String descriptor) {
            int member = constant(kind < 5 ? 9 : 10, type(owner), nameAndType(name, descriptor));
            pool.write(15);
            return constant(kind, member);
        }
        int dynamic(int tag, int bootstrap, String name, String descriptor, int... arguments) {
            put(bootstraps, bootstrap, arguments.length);
            put(bootstraps, arguments);
            return constant(tag, bootstrapCount++, nameAndType(name, descriptor));
        }
        int site(String name, int... arguments) {
            return dynamic(18, handle(6, SELF, "site", START + TYPE + "[" + OBJECT + SITE), name, "()" + OBJECT, arguments);
        }
        int value(String name, String descriptor, int... arguments) {
            return dynamic(17, handle(6, SELF, "value", START + "Ljava/lang/Class;[" + OBJECT + ")" + OBJECT), name, descriptor, arguments);
        }
        void lambda(String factory, String method, int implementation, String dynamic) {
            int bootstrap = handle(6, INVOKE + "LambdaMetafactory", "metafactory", START + TYPE + TYPE + "L" + INVOKE + "MethodHandle;" + TYPE + SITE);
            call(dynamic(18, bootstrap, "run", factory, methodType(method), implementation, methodType(dynamic)));
        }
        void concat(String descriptor, String recipe, int... constants) {
            int bootstrap = handle(6, INVOKE + "StringConcatFactory", "makeConcatWithConstants", START + TYPE + "Ljava/lang/String;[" + OBJECT + SITE);
            int[] arguments = new int[constants.length + 1];
            arguments[0] = string(recipe);
            System.arraycopy(constants, 0, arguments, 1, constants.length);
            call(dynamic(18, bootstrap, "concat", descriptor, arguments));
        }
        void call(int site) { code.write(0xba); put(code, site, 0); }
        void load(int constant) { code.write(0x13); put(code, constant); }

        byte[] finish(String name) {
            ByteArrayOutputStream rest = new ByteArrayOutputStream(), out = new ByteArrayOutputStream();
            code.write(0xb0);
            put(rest, 0x21, type(name), type("java/lang/Object"), 0, 0, 1, 9, text("run"), text("()" + OBJECT), 1);
            put(rest, text("Code"), 0, code.size() + 12, 4, 0, 0, code.size());
            rest.writeBytes(code.toByteArray());
            put(rest, 0, 0, 1, text("BootstrapMethods"), 0, bootstraps.size() + 2, bootstrapCount);
            put(out, 0xcafe, 0xbabe, 0, 55, constants + 1);
            for (ByteArrayOutputStream part : List.of(pool, rest, bootstraps)) out.writeBytes(part.toByteArray());
            return out.toByteArray();
        }
    }

    static Object value(MethodHandles.Lookup lookup, String name, Class<?> type, Object... arguments) throws Exception {
        System.out.println("  bootstrap " + name + " " + Arrays.deepToString(arguments));
        return switch (name) {
            case "checked" -> throw new IOException("checked");
            case "linkage" -> throw new NoSuchFieldError("linkage");
            case "error" -> throw new AssertionError("error");
            case "null" -> null;
            case "byte" -> (byte) -7;
            case "array" -> new int[] {1, 2};
            default -> name;
        };
    }

    static CallSite site(MethodHandles.Lookup lookup, String name, MethodType type, Object... arguments) throws Exception {
        Object value = value(lookup, name, Object.class, arguments);
        return value == null ? null : new MutableCallSite(MethodHandles.constant(name.equals("mistyped") ? String.class : Object.class, value));
    }

    static void takes(int value) {}

    static int count;

    static void check(String label, Consumer<Builder> body) throws Exception {
        System.out.println(label);
        Builder builder = new Builder();
        body.accept(builder);
        Class<?> generated = MethodHandles.lookup().defineClass(builder.finish("Generated" + count++));
        for (int round = 0; round < 2; round++) {
            try {
                System.out.println("  " + generated.getMethod("run").invoke(null));
            } catch (InvocationTargetException e) {
                Throwable error = e.getCause();
                System.out.println("  " + error.getClass() + (round > 0 || error.getCause() == null ? "" : " from " + error.getCause().getClass()));
            }
        }
    }

    public static void main(String[] args) throws Exception {
        for (String name : List.of("plain", "checked", "linkage", "error", "null")) {
            check("site " + name, b -> b.call(b.site(name)));
            check("constant " + name, b -> b.load(b.value(name, OBJECT)));
        }
        check("mistyped site", b -> b.call(b.site("mistyped")));
        check("mistyped constant", b -> b.load(b.value("text", "Ljava/lang/Integer;")));
        check("two instructions", b -> { int site = b.site("shared"); b.call(site); b.call(site); });
        check("one constant", b -> { int value = b.value("shared", OBJECT); b.load(value); b.load(value); });
        check("arguments", b -> b.call(b.site("all", b.constant(3, 0, 5), b.constant(4, 0x3fc0, 0), b.string("s"), b.type("[I"),
                b.methodType("(I)V"), b.handle(2, SELF, "count", "I"), b.value("byte", "B"), b.value("null", OBJECT))));
        check("only null", b -> b.call(b.site("one", b.value("null", OBJECT))));
        check("only an array", b -> b.call(b.site("one", b.value("array", OBJECT))));
        check("primitive", b -> { b.load(b.value("byte", "B")); b.concat("(B)Ljava/lang/String;", "\1"); });
        check("missing type", b -> b.load(b.methodType("(LAbsent;)V")));
        check("hidden type", b -> b.load(b.methodType("()Ljava/lang/AbstractStringBuilder;")));
        check("missing method", b -> b.load(b.handle(6, SELF, "absent", "()V")));
        check("private field", b -> b.load(b.handle(1, "java/lang/String", "hash", "I")));
        check("not static", b -> b.load(b.handle(6, "java/lang/String", "length", "()I")));
        check("interface", b -> b.load(b.handle(5, "java/lang/Runnable", "run", "()V")));

        String runnable = "()Ljava/lang/Runnable;";
        check("lambda arity", b -> b.lambda(runnable, "()V", b.handle(6, SELF, "takes", "(I)V"), "()V"));
        check("lambda narrowing", b -> b.lambda(runnable, "(J)V", b.handle(6, SELF, "takes", "(I)V"), "(J)V"));
        check("lambda of a class", b -> b.lambda("()" + OBJECT, "(I)V", b.handle(6, SELF, "takes", "(I)V"), "(I)V"));
        check("lambda of nothing", b -> b.lambda(runnable, "()V", b.handle(6, SELF, "absent", "()V"), "()V"));
        check("lambda of a missing class", b -> b.lambda(runnable, "()V", b.handle(6, "Absent", "run", "()V"), "()V"));
        check("lambda of a field", b -> b.lambda(runnable, "()V", b.handle(2, SELF, "count", "I"), "()V"));
        check("concat of nothing", b -> b.concat("()Ljava/lang/String;", ""));
        check("concat of constants", b -> b.concat("()Ljava/lang/String;", "<\2\2>", b.string("a"), b.constant(3, 0, 5)));
        check("concat arity", b -> b.concat("()Ljava/lang/String;", "\1"));
        check("concat constants", b -> b.concat("()Ljava/lang/String;", "\2"));
    }
}
