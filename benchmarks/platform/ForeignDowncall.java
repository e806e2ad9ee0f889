// Calls to a small C function through the foreign function API.
// release: 22
// flags: --enable-native-access=ALL-UNNAMED
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

public class ForeignDowncall {
    static final MethodHandle ABS = Linker.nativeLinker().downcallHandle(
            Linker.nativeLinker().defaultLookup().find("abs").orElseThrow(),
            FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_INT));

    static long calls() throws Throwable {
        long sum = 0;
        for (int i = 0; i < 2_000_000; i++) {
            sum += (int) ABS.invokeExact(1000 - i);
        }
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        long checksum = 0, best = Long.MAX_VALUE;
        for (int round = 0; round < 8; round++) {
            long start = System.nanoTime();
            checksum = calls();
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(checksum);
        System.err.println("steady-ms: " + best / 1e6);
    }
}
