import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;

// Writes small random methods, and prints whether each links. They use what javac never emits: subroutines, odd
// stack moves, uninitialised objects in locals, and frames that say too much or too little. None is ever called.
// Arguments: a seed, a count, and anything more to print the code too.
public class RandomCode {
    static final String PARENT = "java/util/ArrayList";
    static final String[] CLASSES = {
        "R", PARENT, "java/lang/Object", "java/lang/Integer", "java/lang/Long", "java/lang/Number", "java/util/List",
        "java/lang/Cloneable", "java/lang/Error", "[I", "[[I", "[Z", "[B", "[Ljava/lang/Integer;", "[Ljava/lang/Long;",
        "[Ljava/lang/Number;", "[Ljava/util/List;", "[Ljava/lang/Object;", "[Ljava/lang/Cloneable;",
    };

    static class Bytes extends ByteArrayOutputStream {
        Bytes u1(int... values) {
            for (int value : values) write(value);
            return this;
        }

        Bytes u2(int... values) {
            for (int value : values) u1(value >> 8, value);
            return this;
        }

        Bytes add(Bytes other) {
            write(other.buf, 0, other.count);
            return this;
        }

        Bytes attribute(int name, Bytes contents) {
            return u2(name, 0, contents.count).add(contents);
        }

        void patch(int at, int value) {
            buf[at] = (byte) (value >> 8);
            buf[at + 1] = (byte) value;
        }
    }

    static class Loader extends ClassLoader {
        String verdict(byte[] bytes) {
            try {
                Class.forName(defineClass(null, bytes, 0, bytes.length).getName(), true, this);
                return "accepted";
            } catch (LinkageError | ClassNotFoundException e) {
                // HotSpot also traces subroutines for its collector, and gives up on some code that has verified.
                return String.valueOf(e.getMessage()).startsWith("Illegal class file encountered") ? "accepted" : "refused";
            }
        }
    }

    final Random random;
    final int version;
    final boolean isConstructor;
    final Bytes pool = new Bytes(), code = new Bytes();
    final Map<String, Integer> indices = new HashMap<>();
    final List<Integer> starts = new ArrayList<>(), jumps = new ArrayList<>(), allocations = new ArrayList<>();
    // Each method sticks to a few classes and kinds of statement, so that they meet each other.
    final String[] classes = new String[3];
    final int[] kinds = new int[5];

    RandomCode(Random random, int version) {
        this.random = random;
        this.version = version;
        isConstructor = random.nextInt(4) == 0;
        for (int i = 0; i < classes.length; i++) classes[i] = CLASSES[random.nextInt(CLASSES.length)];
        for (int i = 0; i < kinds.length; i++) kinds[i] = random.nextInt(24);
    }

    int constant(Bytes entry) {
        return indices.computeIfAbsent(entry.toString(StandardCharsets.ISO_8859_1), key -> {
            pool.add(entry);
            return indices.size() + 1;
        });
    }

    int text(String text) {
        Bytes entry = new Bytes().u1(1).u2(text.length());
        entry.writeBytes(text.getBytes(StandardCharsets.US_ASCII));
        return constant(entry);
    }

    int type(String name) {
        return constant(new Bytes().u1(7).u2(text(name)));
    }

    void member(int opcode, String owner, String name, String descriptor) {
        int pair = constant(new Bytes().u1(12).u2(text(name), text(descriptor)));
        code.u1(opcode).u2(constant(new Bytes().u1(descriptor.startsWith("(") ? 10 : 9).u2(type(owner), pair)));
    }

    int oneOf(int... values) {
        return values[random.nextInt(values.length)];
    }

    int local() {
        return random.nextInt(4);
    }

    String someClass() {
        return classes[random.nextInt(classes.length)];
    }

    static String descriptor(String name) {
        return name.startsWith("[") ? name : "L" + name + ";";
    }

    void jump(int opcode) {
        jumps.add(code.size());
        code.u1(opcode, 0, 0);
    }

    void statement(int kind) {
        switch (kind) {
            case 0, 1 -> code.u1(0x01, 0xc0).u2(type(someClass())).u1(0x3a, local());
            case 2 -> {
                int which = random.nextInt(4);
                code.u1(new int[] {0x03, 0x09, 0x0b, 0x0e}[which], 0x36 + which, local());
            }
            case 3 -> {
                int which = random.nextInt(4);
                code.u1(0x15 + which, local(), 0x57 + which % 2);
            }
            case 4, 5 -> {
                code.u1(0x19, local());
                member(0xb3, "R", "f", descriptor(someClass()));
            }
            case 6 -> code.u1(0x19, local(), 0x3a, local());
            case 7 -> code.u1(0x19, local(), 0x03, oneOf(0x2e, 0x32, 0x32, 0x33), oneOf(0x57, 0x57, 0x4d));
            case 8 -> {
                allocations.add(code.size());
                code.u1(0xbb).u2(type(PARENT)).u1(0x3a, local());
            }
            case 9 -> {
                code.u1(0x19, local());
                member(0xb7, random.nextInt(5) == 0 ? someClass() : PARENT, "<init>", "()V");
            }
            case 10 -> {
                code.u1(0x19, local());
                switch (random.nextInt(5)) {
                    case 0 -> member(0xb4, PARENT, "modCount", "I");
                    case 1 -> member(0xb6, "java/lang/Object", "clone", "()Ljava/lang/Object;");
                    case 2 -> member(oneOf(0xb6, 0xb7), someClass(), "hashCode", "()I");
                    case 3 -> code.u1(oneOf(0xc0, 0xc1)).u2(type(someClass()));
                    default -> code.u1(0x59, oneOf(0xc2, 0xc3, 0xbf, 0xbe));
                }
                code.u1(0x57);
            }
            case 11 -> {
                code.u1(0x19, local(), 0x03);
                member(0xb5, "R", random.nextBoolean() ? "own" : "modCount", "I");
            }
            case 12 -> {
                for (int i = random.nextInt(4); i >= 0; i--) code.u1(oneOf(0x01, 0x03, 0x09));
                code.u1(0x57 + random.nextInt(9), oneOf(0x57, 0x58), oneOf(0x00, 0x57, 0x58), 0xb1);
            }
            case 13, 14 -> {
                code.u1(0x03);
                jump(0x99);
            }
            case 15 -> {
                code.u1(0x19, local(), 0x59);
                jump(oneOf(0xa5, 0xa5, 0xc6));
            }
            case 16 -> jump(0xa7);
            case 17 -> code.u1(0xb1);
            case 18, 19, 20 -> jump(version > 50 ? 0xa7 : 0xa8);
            case 21 -> code.u1(0x3a, local());
            case 22 -> code.u1(version > 50 ? 0x19 : 0xa9, local());
            default -> code.u1(oneOf(0x57, 0x01, 0x03, 0x2a));
        }
    }

    // A frame that is mostly like the method's first.
    Bytes frame(int delta, boolean isHandler, boolean isConstructed) {
        Bytes frame = new Bytes().u1(255).u2(delta, 4);
        for (int local = 0; local < 4; local++) {
            switch (random.nextInt(16)) {
                case 0, 1, 2, 3 -> frame.u1(0);
                case 4 -> frame.u1(7).u2(type(someClass()));
                case 5 -> {
                    if (allocations.isEmpty()) frame.u1(oneOf(0, 0, 0, 1, 5, 6));
                    else frame.u1(8).u2(allocations.get(0));
                }
                default -> {
                    if (local == 0 && !isConstructed) frame.u1(6);
                    else if (local == 3) frame.u1(1);
                    else frame.u1(7).u2(type(local == 0 ? "R" : classes[local]));
                }
            }
        }
        return isHandler ? frame.u2(1).u1(7).u2(type("java/lang/Throwable")) : frame.u2(0);
    }

    byte[] write() {
        int count = 1 + random.nextInt(6), constructs = isConstructor ? random.nextInt(count) : -1;
        for (int i = 0; i < count; i++) {
            starts.add(code.size());
            if (i == constructs) {
                code.u1(0x2a);
                member(0xb7, PARENT, "<init>", "()V");
            } else {
                statement(kinds[random.nextInt(kinds.length)]);
            }
        }
        starts.add(code.size());
        code.u1(0xb1);
        // What follows are handlers or subroutines: each stores its operand, does something, and leaves.
        List<Integer> entries = new ArrayList<>();
        for (int i = random.nextInt(3); i > 0; i--) {
            int local = local();
            entries.add(code.size());
            code.u1(0x3a, local);
            for (int j = random.nextInt(3); j > 0; j--) statement(kinds[random.nextInt(kinds.length)]);
            if (version <= 50 && random.nextInt(4) != 0) code.u1(0xa9, random.nextInt(4) == 0 ? local() : local);
            else code.u1(0x01, oneOf(0xb1, 0xbf));
        }
        byte[] opcodes = code.toByteArray();
        List<Integer> targets = new ArrayList<>(entries);
        for (int at : jumps) {
            List<Integer> choice = opcodes[at] == (byte) 0xa8 && !entries.isEmpty() ? entries : starts;
            targets.add(choice.get(random.nextInt(choice.size())));
            code.patch(at + 1, targets.get(targets.size() - 1) - at);
        }
        Bytes body = new Bytes().u2(6, 5, 0, code.size()).add(code);
        if (!entries.isEmpty() && random.nextBoolean()) {
            int start = starts.get(random.nextInt(starts.size()));
            int end = random.nextBoolean() ? code.size() : starts.get(random.nextInt(starts.size()));
            body.u2(1, start, end > start ? end : code.size(), entries.get(0), oneOf(0, type("java/lang/Error")));
        } else {
            body.u2(0);
        }
        Bytes frames = new Bytes().u2(0);
        int previous = -1, frameCount = 0;
        for (int at = 0; at < opcodes.length; at++) {
            boolean followsExit = at > 0 && starts.contains(at) && (opcodes[at - 1] == (byte) 0xb1 || jumps.contains(at - 3));
            if (targets.contains(at) || followsExit) {
                frames.add(frame(at - previous - 1, entries.contains(at), constructs < 0 || at > starts.get(constructs)));
                previous = at;
                frames.patch(0, ++frameCount);
            }
        }
        body.u2(1).attribute(text("StackMapTable"), frames);

        String descriptor = "(" + descriptor(classes[1]) + descriptor(classes[2]) + "I)V";
        Bytes rest = new Bytes().u2(0x20, type("R"), type(PARENT), 0, 1, 0, text("own"), text("I"), 0);
        rest.u2(1, 0, text(isConstructor ? "<init>" : "m"), text(descriptor), 1).attribute(text("Code"), body).u2(0);
        return new Bytes().u2(0xcafe, 0xbabe, 0, version, indices.size() + 1).add(pool).add(rest).toByteArray();
    }

    public static void main(String[] args) {
        Random random = new Random(args.length > 0 ? Long.parseLong(args[0]) : 1);
        int count = args.length > 1 ? Integer.parseInt(args[1]) : 6000;
        StringBuilder out = new StringBuilder();
        for (int i = 0; i < count; i++) {
            int version = new int[] {49, 49, 50, 52, 52}[i % 5];
            byte[] bytes = new RandomCode(random, version).write();
            out.append(i).append(' ').append(version).append(' ').append(new Loader().verdict(bytes));
            out.append(args.length > 2 ? " " + HexFormat.of().formatHex(bytes) : "").append('\n');
        }
        System.out.print(out);
    }
}
