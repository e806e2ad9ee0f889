import java.util.ArrayList;
import java.util.List;

public class Fill {
    public static void main(String[] args) {
        System.gc();
        try {
            List<byte[]> list = new ArrayList<>();
            while (args.length > 0) {
                list.add(new byte[10_000]);
            }
        } catch (OutOfMemoryError e) {
            System.out.println("caught");
        }
    }
}
