// Method handle combinators, run until they are compiled, with the library's own assertions checking the VM.
// flags: -esa
import java.lang.invoke.*;
import java.nio.ByteOrder;
import java.util.*;
import java.util.function.IntBinaryOperator;

import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

public class HandleCombinators {
    public interface Greeter { default String greet() { return "hello"; } }
    static class Parent implements Greeter { protected String who() { return "parent"; } }
    static class Child extends Parent {
        static final Lookup LOOKUP = lookup();
        float weight = 1.5f;
        protected String who() { return "child"; }
        public String greet() { return "hi"; }
    }
    static class Late {
        static int value = 7;
        static { System.out.println("Late initialised"); }
    }

    static int add(int a, int b) { return a + b; }
    static boolean isOdd(int n) { return (n & 1) != 0; }
    static int divide(int a, int b) { return a / b; }
    static int cleanUp(Throwable thrown, int result) { return -result; }
    static double mix(byte b, long l, float f, char c, double d, short s, boolean z, Object o) { return b + l + f + c + d + s + (z ? 1 : 0); }

    static void run(String label, MethodHandle handle) throws Throwable {
        MethodHandle exact = handle.asType(methodType(long.class, int.class));
        long sum = 0;
        for (int i = 0; i < 3000; i++) sum = sum * 31 + (long) exact.invokeExact(i % 7);
        System.out.println(label + ": " + sum);
    }

    public static void main(String[] args) throws Throwable {
        Lookup lookup = lookup();
        Class<?> self = HandleCombinators.class;
        MethodType binary = methodType(int.class, int.class, int.class);
        MethodHandle add = lookup.findStatic(self, "add", binary), same = identity(int.class);
        MethodHandle invert = insertArguments(lookup.findStatic(self, "divide", binary), 0, 60);
        MethodHandle twice = permuteArguments(add, same.type(), 0, 0);
        run("guard", guardWithTest(lookup.findStatic(self, "isOdd", methodType(boolean.class, int.class)), twice, same));
        run("catch", catchException(invert, ArithmeticException.class, dropArguments(constant(int.class, -1), 0, Exception.class)));
        run("finally", tryFinally(twice, lookup.findStatic(self, "cleanUp", methodType(int.class, Throwable.class, int.class))));
        run("loop", countedLoop(same, same, dropArguments(add, 2, int.class)));
        run("fold", foldArguments(add, filterReturnValue(twice, twice)));
        run("switch", filterReturnValue(tableSwitch(twice, same, dropArguments(constant(int.class, 9), 0, int.class)), twice));
        MethodHandle mix = lookup.unreflect(self.getDeclaredMethod("mix", byte.class, long.class, float.class, char.class,
                double.class, short.class, boolean.class, Object.class));
        MethodType ints = methodType(long.class, Collections.nCopies(8, int.class));
        run("casts", permuteArguments(explicitCastArguments(mix, ints), methodType(long.class, int.class), new int[8]));
        MethodHandle hash = lookup.findStatic(Arrays.class, "hashCode", methodType(int.class, int[].class));
        run("wide", permuteArguments(hash.asCollector(int[].class, 250), same.type(), new int[250]));

        SwitchPoint point = new SwitchPoint();
        VolatileCallSite site = new VolatileCallSite(point.guardWithTest(twice, same));
        run("valid", site.dynamicInvoker());
        SwitchPoint.invalidateAll(new SwitchPoint[] {point});
        run("invalid", site.dynamicInvoker());

        MethodType text = methodType(String.class);
        Child child = new Child();
        System.out.println(lookup.findVirtual(Parent.class, "who", text).invoke(child)
                + " " + Child.LOOKUP.findSpecial(Parent.class, "who", text, Child.class).invoke(child)
                + " " + lookup.findVirtual(Parent.class, "greet", text).invoke(child)
                + " " + Child.LOOKUP.findSpecial(Parent.class, "greet", text, Child.class).invoke(child)
                + " " + lookup.findVirtual(Greeter.class, "greet", text).invoke(new Parent())
                + " " + lookup.findConstructor(Child.class, methodType(void.class)).invoke().getClass());
        try {
            explicitCastArguments(lookup.findVirtual(Greeter.class, "greet", text), methodType(String.class, Object.class)).invoke("text");
        } catch (IncompatibleClassChangeError e) {
            System.out.println(e.getClass());
        }
        MethodHandle late = lookup.findStaticGetter(Late.class, "value", int.class);
        System.out.println("found");
        System.out.println(late.invoke());
        VarHandle weight = lookup.unreflectVarHandle(Child.class.getDeclaredField("weight"));
        System.out.println(weight.toMethodHandle(VarHandle.AccessMode.GET_AND_ADD).invoke(child, 2) + " " + child.weight);
        System.out.println(byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN).get(new byte[] {0, 0, 0, 1, 2}, 1));
        System.out.println(MethodHandleProxies.asInterfaceInstance(IntBinaryOperator.class, add).applyAsInt(2, 3));
        System.out.println(reflectAs(java.lang.reflect.Method.class, add) + " " + spreadInvoker(binary, 0).invoke(add, new Object[] {4, 5}));
    }
}
