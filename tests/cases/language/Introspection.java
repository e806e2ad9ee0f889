// What reflection reads from class files, and what each option of StackWalker shows.
// javac: -parameters
import java.io.*;
import java.lang.annotation.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.Callable;

import static java.lang.StackWalker.Option.*;

public class Introspection {
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.TYPE_USE, ElementType.RECORD_COMPONENT, ElementType.PARAMETER, ElementType.METHOD})
    @interface Note { String value() default "\0\u20ac"; }

    record Row<T extends @Note("bound") Number>(@Note("first") List<@Note T> items, int @Note("array") [] counts) {}
    sealed interface Tree permits Leaf, Gone {}
    static final class Leaf implements Tree {}
    static final class Gone implements Tree {}
    class Inner { Inner(@Note final String text) throws @Note("thrown") IOException {} }
    static class Broken {
        Gone field;
        static Gone make() { return null; }
        Broken() {}
    }

    static byte[] bytesOf(String name) throws IOException {
        try (InputStream in = Introspection.class.getResourceAsStream(name + ".class")) {
            return in.readAllBytes();
        }
    }

    /** Defines its own copies of these classes, but has no `Gone`. */
    static class Partial extends ClassLoader {
        Partial() { super("partial", null); }
        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try {
                if (name.endsWith("Gone")) throw new IOException();
                byte[] bytes = bytesOf(name);
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name);
            }
        }
    }

    public static class Thrower implements Runnable {
        public void run() { throw new IllegalStateException(); }
    }

    static void attempt(String label, Callable<Object> action) {
        try {
            System.out.println(label + ": " + Arrays.deepToString(new Object[] {action.call()}));
        } catch (Throwable e) {
            System.out.println(label + ": " + e);
        }
    }

    public static void walk(int depth) {
        if (depth > 0) {
            walk(depth - 1);
            return;
        }
        for (Set<StackWalker.Option> options : List.of(Set.<StackWalker.Option>of(), Set.of(SHOW_REFLECT_FRAMES))) {
            for (int estimate : new int[] {1, 9, 500}) {
                System.out.println(StackWalker.getInstance(options, estimate).<Object>walk(frames -> frames.skip(299).toList()));
            }
        }
        StackWalker walker = StackWalker.getInstance(RETAIN_CLASS_REFERENCE);
        System.out.println(walker.<Object>walk(frames -> frames.limit(2).map(frame -> frame.getDeclaringClass() + " " + frame.getMethodType()
                + " " + frame.getByteCodeIndex() + " " + frame.isNativeMethod() + " " + walker.getCallerClass()).toList()));
    }

    public static void main(String[] args) throws Throwable {
        for (RecordComponent part : Row.class.getRecordComponents()) {
            System.out.println(part + " " + part.getGenericSignature() + " " + part.getAnnotatedType() + " " + List.of(part.getAnnotations())
                    + " " + part.getAccessor().getAnnotatedReturnType() + " " + Row.class.getDeclaredField(part.getName()).getAnnotatedType());
        }
        attempt("bound", () -> Row.class.getTypeParameters()[0].getAnnotatedBounds());
        Constructor<?> inner = Inner.class.getDeclaredConstructors()[0];
        for (Parameter parameter : inner.getParameters()) System.out.println(parameter + " " + parameter.getModifiers());
        attempt("annotations", inner::getParameterAnnotations);
        attempt("thrown", inner::getAnnotatedExceptionTypes);

        ClassLoader partial = new Partial();
        Class<?> broken = partial.loadClass("Introspection$Broken"), host = partial.loadClass("Introspection");
        attempt("fields", broken::getDeclaredFields);
        attempt("methods", broken::getDeclaredMethods);
        attempt("constructors", broken::getDeclaredConstructors);
        attempt("public", broken::getFields);
        attempt("members", host::getDeclaredClasses);
        attempt("nest", () -> host.getNestMembers().length);
        attempt("permitted", partial.loadClass("Introspection$Tree")::getPermittedSubclasses);
        try {
            ((Runnable) partial.loadClass("Introspection$Thrower").getConstructor().newInstance()).run();
        } catch (IllegalStateException e) {
            e.printStackTrace(System.out);
        }

        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytesOf("Introspection$Thrower"), true).lookupClass();
        attempt("declaring", () -> { try { return hidden.getDeclaringClass(); } catch (LinkageError e) { return e.getClass(); } });
        attempt("modifiers", hidden::getModifiers);
        try {
            ((Runnable) hidden.getConstructor().newInstance()).run();
        } catch (IllegalStateException e) {
            e.printStackTrace(System.out);
        }
        Introspection.class.getMethod("walk", int.class).invoke(null, 300);
        attempt("no caller", () -> new Thread().getStackTrace());
    }
}
