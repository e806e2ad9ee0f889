// Foreign calls of each shape: variadic, on the stack, structs both ways, errno, heap arrays, and a new C thread.
// release: 22
// flags: --enable-native-access=ALL-UNNAMED
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;

public class ForeignShapes {
    static final Linker LINKER = Linker.nativeLinker();

    static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), type, options);
    }

    static MemorySegment stub(String name, FunctionDescriptor type, Arena arena) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(ForeignShapes.class, name, type.toMethodType()), type, arena);
    }

    static double many(byte a, short b, char c, int d, long e, boolean f, int g, long h, float x, double y) {
        return a + b + c + d + e + (f ? 1 : 0) + g * 1000 + h * 100_000 + x + y;
    }

    static MemorySegment same(MemorySegment struct) {
        return struct;
    }

    static MemorySegment onThread(MemorySegment argument) {
        System.out.println("on a C thread, daemon " + Thread.currentThread().isDaemon() + " " + argument.address());
        return MemorySegment.NULL;
    }

    public static void main(String[] args) throws Throwable {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(100);
            function("snprintf", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE,
                    JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_INT), Linker.Option.firstVariadicArg(3))
                    .invoke(text, 100L, arena.allocateFrom("%d %.2f %d %d %ld %d"), 1, 2.5, 3, 4, -5L, 6);
            System.out.println(text.getString(0));

            var many = FunctionDescriptor.of(JAVA_DOUBLE, JAVA_BYTE, JAVA_SHORT, JAVA_CHAR, JAVA_INT, JAVA_LONG,
                    JAVA_BOOLEAN, JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE);
            System.out.println(LINKER.downcallHandle(stub("many", many, arena), many)
                    .invoke((byte) -1, (short) -20, 'a', 4, 5L, true, 7, 8L, 0.5f, 0.25));

            for (MemoryLayout[] members : new MemoryLayout[][] {
                {JAVA_LONG}, {JAVA_DOUBLE, JAVA_LONG}, {JAVA_DOUBLE, JAVA_DOUBLE}, {JAVA_LONG, JAVA_LONG, JAVA_LONG}}) {
                var layout = MemoryLayout.structLayout(members);
                var type = FunctionDescriptor.of(layout, layout);
                MemorySegment value = arena.allocateFrom(JAVA_LONG, 11, 22, 33).asSlice(0, layout.byteSize());
                var result = (MemorySegment) LINKER.downcallHandle(stub("same", type, arena), type).invoke(arena, value);
                System.out.println(Arrays.toString(result.toArray(JAVA_LONG)));
            }

            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            System.out.println(function("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT),
                    Linker.Option.captureCallState("errno")).invoke(state, -1) + " errno " + state.get(JAVA_INT, 0));

            byte[] bytes = new byte[5];
            function("memset", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_LONG), Linker.Option.critical(true))
                    .invoke(MemorySegment.ofArray(bytes).asSlice(1), 9, 3L);
            System.out.println(Arrays.toString(bytes));

            MemorySegment id = arena.allocate(JAVA_LONG);
            function("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG))
                    .invoke(id, MemorySegment.NULL, stub("onThread", FunctionDescriptor.of(ADDRESS, ADDRESS), arena), 42L);
            function("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS))
                    .invoke(id.get(JAVA_LONG, 0), MemorySegment.NULL);
        }
    }
}
