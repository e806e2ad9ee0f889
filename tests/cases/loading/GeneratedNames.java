// The names in dropped classes go with them: together they are far over the limit.
// flags: -XX:MaxMetaspaceSize=16m
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.lang.reflect.Array;

public class GeneratedNames {
    static class Loader extends ClassLoader {
        byte[] bytes;

        @Override
        protected Class<?> findClass(String name) {
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    /** An empty class but for one field, whose type is the class itself. */
    static byte[] generate(String name) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeInt(0xCAFEBABE);
        out.writeInt(52);
        out.writeShort(7);
        for (String text : new String[] {name, "java/lang/Object", "next", "L" + name + ";"}) {
            out.writeByte(1);
            out.writeUTF(text);
        }
        out.write(new byte[] {7, 0, 1, 7, 0, 2});
        for (int value : new int[] {0x21, 5, 6, 0, 1, 1, 3, 4, 0, 0, 0}) {
            out.writeShort(value);
        }
        return bytes.toByteArray();
    }

    public static void main(String[] args) throws Exception {
        int right = 0;
        for (int i = 0; i < 8000; i++) {
            String name = "p" + i + "x".repeat(1000) + ".Script" + i + "y".repeat(2000 + i % 500);
            Loader loader = new Loader();
            loader.bytes = generate(name.replace('.', '/'));
            Class<?> type = Class.forName(name, true, loader);
            Class<?> array = Array.newInstance(type.getField("next").getType(), 0).getClass();
            right += array.getName().equals("[L" + name + ";") ? 1 : 0;
        }
        System.out.println(right);
    }
}
