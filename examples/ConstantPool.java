/**
 * A class's run-time constant pool turns names into strings, classes and members, each when it is first used.
 *
 * <pre>rjvm examples/ConstantPool.java</pre>
 */
public class ConstantPool {
    static class Missing {}

    public static class User implements Runnable {
        public void run() {
            System.out.println("A literal is interned: " + ("pool" == new String("pool").intern()));
            new Missing();
        }
    }

    public static void main(String[] args) throws Exception {
        // This loader defines its own User, and cannot find Missing.
        var loader = new ClassLoader(null) {
            Class<?> define(byte[] file) {
                return defineClass(null, file, 0, file.length);
            }
        };
        byte[] file = ConstantPool.class.getResourceAsStream("ConstantPool$User.class").readAllBytes();
        try {
            ((Runnable) loader.define(file).getConstructor().newInstance()).run();
        } catch (NoClassDefFoundError error) {
            System.out.println(error + ", only when it is needed");
        }
    }
}
