import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Direct buffers are outside the heap, and have a limit of their own.
 *
 * <pre>rjvm -XX:MaxDirectMemorySize=16m examples/DirectMemory.java</pre>
 */
public class DirectMemory {
    public static void main(String[] args) {
        List<ByteBuffer> kept = new ArrayList<>();
        try {
            while (true) {
                kept.add(ByteBuffer.allocateDirect(1 << 20));
            }
        } catch (OutOfMemoryError error) {
            System.out.println(error + " after " + kept.size() + " buffers");
        }
    }
}
