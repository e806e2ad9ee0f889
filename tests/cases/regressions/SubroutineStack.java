// A subroutine may leave more or less on the operand stack than it found, and may return from its caller too.
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.util.HexFormat;

public class SubroutineStack {
    static class Loader extends ClassLoader {
        // A class of version 49 with `static Object m(Object)`. Constant 12 is System.gc.
        Class<?> define(byte[] code) throws Exception {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            out.write(HexFormat.of().parseHex("cafebabe00000031000e"));
            for (String text : new String[] {
                "R", "java/lang/Object", "java/lang/System", "m", "(Ljava/lang/Object;)Ljava/lang/Object;", "Code", "gc", "()V",
            }) {
                out.write(1);
                out.writeUTF(text);
            }
            out.write(HexFormat.of().parseHex("070001" + "070002" + "070003" + "0a000b000d" + "0c00070008"));
            out.write(HexFormat.of().parseHex("00210009000a" + "00000000" + "0001" + "0009000400050001" + "0006"));
            out.writeInt(12 + code.length);
            out.writeInt(4 << 16 | 3);
            out.writeInt(code.length);
            out.write(code);
            out.write(new byte[6]);
            return defineClass(null, bytes.toByteArray(), 0, bytes.size());
        }
    }

    static void check(String name, String code) throws Exception {
        Class<?> type = new Loader().define(HexFormat.of().parseHex(code.replace(" ", "")));
        Object argument = new StringBuilder(name);
        System.out.println(name + ": " + (type.getMethod("m", Object.class).invoke(null, argument) == argument));
    }

    public static void main(String[] args) throws Exception {
        // aload_0, jsr S, areturn; S: astore_1, gc, ret 1
        check("keeps", "2a a80004 b0 4c b8000c a901");
        // aload_0, jsr S, areturn; S: astore_1, jsr T, aconst_null, athrow; T: astore_2, gc, ret 1
        check("returns twice", "2a a80004 b0 4c a80005 01 bf 4d b8000c a901");
        // aload_0, iconst_1, jsr S, areturn; S: astore_1, pop, gc, ret 1
        check("pops", "2a 04 a80004 b0 4c 57 b8000c a901");
        // jsr S, pop; S: astore_1, aload_0, areturn
        check("never returns", "a80004 57 4c 2a b0");
        // jsr S, pop, jsr S, areturn; S: astore_1, aload_0, gc, ret 1
        check("is called twice", "a80008 57 a80004 b0 4c 2a b8000c a901");
        // aconst_null, jsr S, areturn; S: astore_1, aload_0, gc, ret 1
        check("pushes", "01 a80004 b0 4c 2a b8000c a901");
    }
}
