import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Random;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;

// The library methods that the VM replaces give the library's own answers, at every length and once they are compiled.
public class LibraryRoutines {
    static final Random RANDOM = new Random(5);

    interface Round {
        long run(int size) throws Exception;
    }

    static void repeat(String name, int times, Round round) throws Exception {
        long hash = 0;
        for (int i = 0; i < times; i++) {
            hash = hash * 31 + round.run(i % 97);
        }
        System.out.println(name + " " + hash);
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static long sum(Checksum checksum, int size) {
        checksum.update(size);
        checksum.update(bytes(size + 3), 3, size);
        return checksum.getValue();
    }

    static class Point implements Cloneable {
        byte tag = 3;
        double x;
        volatile Object label = "p";

        Point copy() throws Exception {
            return (Point) clone();
        }
    }

    static class Point3 extends Point {
        long z = 9;
    }

    public static void main(String[] args) throws Exception {
        repeat("products", 3000, size -> {
            BigInteger a = new BigInteger(size * 17, RANDOM), b = new BigInteger(RANDOM.nextInt(900), RANDOM);
            return a.multiply(b).hashCode() + a.pow(2).hashCode();
        });
        repeat("powers", 200, size -> {
            BigInteger modulus = BigInteger.ONE.shiftLeft(size * 8 + 2).subtract(BigInteger.valueOf(2 * size + 1));
            return new BigInteger(size * 9, RANDOM).modPow(BigInteger.valueOf(65537), modulus).hashCode();
        });
        repeat("checksums", 3000, size -> sum(new CRC32(), size) ^ sum(new CRC32C(), size) << 32);
        for (String name : new String[] {"SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512"}) {
            MessageDigest digest = MessageDigest.getInstance(name);
            repeat(name, 300, size -> Arrays.hashCode(digest.digest(bytes(size * 5))));
        }
        Cipher aes = Cipher.getInstance("AES/ECB/NoPadding");
        repeat("AES", 300, size -> {
            int mode = size % 2 == 0 ? Cipher.ENCRYPT_MODE : Cipher.DECRYPT_MODE;
            aes.init(mode, new SecretKeySpec(bytes(16 + size % 3 * 8), "AES"));
            return Arrays.hashCode(aes.doFinal(bytes(16 * (size % 5))));
        });
        repeat("wide text", 20_000, size -> {
            StringBuilder text = new StringBuilder("\u0436");
            text.append((char) (size * 600)).append(size).setCharAt(0, (char) (size + 250));
            return text.reverse().toString().hashCode() + text.charAt(1);
        });
        repeat("views of bytes", 100_000, size -> {
            byte[] bytes = new byte[8];
            bytes[1] = 5;
            int before = bytes[1];
            ByteBuffer.wrap(bytes).putInt(0, size << 16);
            return before * 1000 + bytes[1];
        });
        repeat("clones", 100_000, size -> {
            Point point = size == 0 && RANDOM.nextInt(300) == 0 ? new Point3() : new Point();
            point.x = size;
            Point copy = point.copy();
            point.x = -1;
            boolean[] flags = new boolean[] {true, size > 9}.clone();
            return (long) copy.x + copy.tag + copy.label.hashCode() + (copy instanceof Point3 p ? p.z : 0)
                    + (flags[1] ? 100 : 0) + Thread.State.values()[size % 6].ordinal();
        });
        repeat("copies", 100_000, size -> {
            byte[] bytes = "abcdefghijklmnopqrstuvwxyz".getBytes();
            long[] longs = {1, 2, 3, 4, 5};
            Object[] objects = new Object[4];
            System.arraycopy(bytes, size % 3, bytes, size % 5, size % 20);
            System.arraycopy(longs, size % 2, longs, 1, size % 4);
            System.arraycopy(new String[] {"a", "b" + size, "c"}, size % 2, objects, 1, size % 3);
            try {
                System.arraycopy(bytes, 1, new byte[4], 2, size == 96 && RANDOM.nextInt(300) == 0 ? 3 : 2);
            } catch (IndexOutOfBoundsException e) {
                return e.getMessage().hashCode();
            }
            return Arrays.hashCode(bytes) + Arrays.hashCode(longs) + Arrays.hashCode(objects);
        });
        Class<?>[] classes = {int.class, int[].class, Runnable.class, Thread.class, Object.class, Runnable[].class};
        repeat("classes", 100_000, size -> {
            Class<?> a = classes[size % 6], b = classes[size / 6 % 6];
            return (a.isArray() ? 1 : 0) + (a.isInterface() ? 2 : 0) + (a.isPrimitive() ? 4 : 0)
                    + (a.isAssignableFrom(b) ? 8 : 0) + (a.isInstance(size > 50 ? Array.newInstance(b, 1) : null) ? 16 : 0);
        });

        WeakReference<Object> weak = new WeakReference<>(new Object());
        new Thread(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(200_000_000);
            System.gc();
        }).start();
        while (!weak.refersTo(null)) {}
        System.out.println("a loop sees its referent cleared");
    }
}
