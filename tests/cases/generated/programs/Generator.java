import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;

/** Writes random subclasses of Base: arithmetic, loops, arrays, exceptions, calls, locks and allocation. */
public class Generator {
    enum Type {
        INT("int", "ints"), LONG("long", "longs"), BYTE("byte", "bytes"), CHAR("char", "chars"),
        FLOAT("float", "floats"), DOUBLE("double", "doubles");

        final String keyword, arrays;

        Type(String keyword, String arrays) {
            this.keyword = keyword;
            this.arrays = arrays;
        }
    }

    private final Random random;
    /** How many loops surround the code being written, and how many helper methods it may call. */
    private int loops, callable, names;
    /** Whether expressions keep to what a vector can do. */
    private boolean lanewise;

    Generator(int seed) {
        random = new Random(seed * 0x9e3779b97f4a7c15L);
    }

    private int below(int limit) {
        return random.nextInt(limit);
    }

    private String pick(String... choices) {
        return choices[below(choices.length)];
    }

    private String counter() {
        return loops == 0 ? "(i1 & 15)" : "k" + (lanewise ? loops - 1 : below(loops));
    }

    private String element(Type type) {
        String k = counter(), array = type.arrays + below(2);
        String index = switch (below(lanewise ? 10 : 18)) {
            case 5 -> k + " - slip";
            case 15, 16 -> array + ".length - 1 + slip - " + k;
            case 17 -> array + ".length - 1 + slip - " + (2 + below(3)) + " * " + k;
            case 6 -> k + " + " + (1 + below(3));
            case 7 -> k + (below(4) == 0 ? " - 1" : "");
            case 8 -> k + " + (i1 & 3)";
            case 10 -> "69 - " + k;
            case 11 -> "(" + expression(Type.INT, 1) + ") & 63";
            case 12 -> String.valueOf(below(40));
            case 13 -> k + " / 2";
            case 14 -> "2 * (" + k + " & 31) + 1";
            default -> k;
        };
        return array + "[" + index + "]";
    }

    private String cell() {
        return pick("c0", "c0", "c1", "c1", "kept");
    }

    private String leaf(Type type) {
        if (below(lanewise ? 2 : 6) == 0) {
            return element(type);
        }
        return switch (type) {
            case INT, BYTE, CHAR -> switch (below(lanewise ? 5 : 9)) {
                case 0 -> pick("0", "1", "2", "3", "7", "31", "32", "255", "(-1)", "(-8)", "65535", "0x80000000", "0x7fffffff");
                case 1 -> "(" + random.nextInt() % (1 << below(31)) + ")";
                case 2 -> counter();
                case 5 -> pick("intField", "shared", "shortField", cell() + ".count", cell() + ".tag", "small[" + below(3) + "]");
                default -> "i" + below(lanewise ? 2 : 4);
            };
            case LONG -> pick("l0", "l0", lanewise ? "l0" : "l1", lanewise ? "5L" : pick("longField", cell() + ".total"),
                    "(" + (random.nextLong() >> below(64)) + "L)", pick("0L", "1L", "(-1L)", "Long.MIN_VALUE", "4294967296L"));
            case FLOAT -> pick("f0", "f0", "0.5f", "(-0.0f)", "3.25f", "1e20f");
            case DOUBLE -> pick("d0", "d0", lanewise ? "2.0" : cell() + ".mass", "0.1", "(-0.0)", "1e300", "7.0");
        };
    }

    private String expression(Type type, int depth) {
        if (depth == 0 || below(6) == 0) {
            return leaf(type);
        }
        String a = expression(type, depth - 1), b = expression(type, depth - 1);
        boolean real = type == Type.FLOAT || type == Type.DOUBLE;
        int choice = below(lanewise ? 10 : 16);
        return switch (choice) {
            case 0, 1, 2, 3, 4 -> "(" + a + (real ? pick(" + ", " - ", " * ", " / ") : pick(" + ", " + ", " - ", " * ", " & ", " | ", " ^ ")) + b + ")";
            case 5 -> real ? "(" + a + " * " + b + ")" : "(" + a + pick(" << ", " >> ", " >>> ") + pick("i1", "" + below(70)) + ")";
            case 6 -> "((" + type.keyword + ") " + expression(Type.values()[below(6)], depth - 1) + ")";
            case 7 -> pick("(-", "Math.abs(", real ? "(-" : "(~") + a + ")";
            case 8 -> pick("Math.min(", "Math.max(") + a + ", " + b + ")";
            case 9 -> real ? "((" + type.keyword + ") Math.sqrt(" + a + "))" : "(" + pick("(byte) ", "(short) ", "(char) ") + a + ")";
            case 10 -> "(" + condition(depth - 1) + " ? " + a + " : " + b + ")";
            case 11 -> "(" + a + pick(" / ", " % ") + pick("3", "8", "(-7)", "1000", "(-1)", real ? b : "(" + b + " | 1)", "(round - 200)") + ")";
            default -> type == Type.INT ? call(a, b) : type == Type.LONG ? pick(cell() + ".add(" + a + ")", "Long.rotateLeft(" + a + ", 13)",
                    "Long.valueOf(" + a + ").longValue()", "Math.multiplyHigh(" + a + ", " + b + ")") : "(" + a + " - " + b + ")";
        };
    }

    private String call(String a, String b) {
        if (callable > 0 && loops < 2 && below(3) == 0) {
            return "((int) helper" + below(callable) + "(" + a + ", " + b + ", l0, d0))";
        }
        int n = names++;
        return pick("shape(" + a + ").area(" + b + ")", cell() + ".area(" + a + ")", "new Strip(" + a + ", l1).area(" + b + ")",
                "apply(x" + n + " -> x" + n + " * 3 + intField, " + a + ")", "Integer.valueOf(" + a + ").hashCode()",
                "Integer." + pick("bitCount", "numberOfLeadingZeros", "numberOfTrailingZeros", "reverseBytes", "signum") + "(" + a + ")",
                "Integer.compare(" + a + ", " + b + ")", "((int) \"generated text\".charAt(" + a + " & " + pick("7", "7", "15") + "))",
                "(shape(" + a + ") instanceof Cell s" + n + " ? s" + n + ".count : " + b + ")");
    }

    private String condition(int depth) {
        Type type = Type.values()[below(3) == 0 ? below(6) : 0];
        return switch (below(9)) {
            case 0 -> "round " + pick("> 150", "== 170", "< 120", "% 64 == 63");
            case 1 -> cell() + pick(".next == null", ".next != null", " == kept", " != c1");
            case 2 -> "(" + condition(depth) + pick(" && ", " || ") + condition(0) + ")";
            case 3 -> "(" + expression(Type.INT, depth) + " & " + pick("1", "3", "127") + ") == 0";
            default -> expression(type, depth) + pick(" < ", " <= ", " > ", " >= ", " == ", " != ") + expression(type, depth);
        };
    }

    private String assignment() {
        Type type = Type.values()[below(6)];
        String operator = pick(" = ", " += ", " -= ", " *= ");
        String target = below(3) == 0 || lanewise && below(3) != 0 ? element(type) : switch (type) {
            case INT, BYTE, CHAR -> lanewise ? pick("i2", "i3") : pick("i0", "i2", "i3", "i2", "intField", "shared", "shortField",
                    cell() + ".count", cell() + ".tag", "small[" + below(3) + "]");
            case LONG -> lanewise ? "l1" : pick("l0", "l1", "longField", cell() + ".total");
            case FLOAT -> "f0";
            case DOUBLE -> lanewise ? "d0" : pick("d0", cell() + ".mass");
        };
        String cast = target.startsWith("bytes") || target.endsWith(".tag") ? "(byte) "
                : target.startsWith("chars") ? "(char) " : target.equals("shortField") ? "(short) " : "";
        return target + (operator.equals(" = ") ? operator + cast : operator) + expression(type, 1 + below(3)) + ";\n";
    }

    private String loop(int depth) {
        String k = "k" + loops, start = pick("0", "0", "0", "1", "3", "(i1 & 7)");
        boolean simple = below(2) == 0;
        String limit = loops > 0 && !simple || loops > 1 ? pick("4", "(i1 & 7)", "k0 / 8")
                : pick("64", "60", "(i1 & 63)", "ints0.length - 4", "bytes1.length - 3", "longs0.length");
        String header = switch (below(simple ? 5 : 9)) {
            case 4 -> k + " = " + start + "; " + k + " <= " + limit + " - 1; " + k + "++";
            case 5, 6 -> k + " = " + limit + " - 1; " + k + pick(" >= ", " > ") + start + "; " + k + " -= " + pick("1", "1", "2", "5");
            case 7 -> k + " = " + start + "; " + k + pick(" < ", " <= ") + limit + "; " + k + " += " + (2 + below(6));
            default -> k + " = " + start + "; " + k + " < " + limit + "; " + k + "++";
        };
        loops++;
        lanewise = simple;
        String body = simple ? assignment() + (below(3) == 0 ? assignment() : "") : block(depth);
        lanewise = false;
        loops--;
        return "for (int " + header + ") {\n" + body + "}\n";
    }

    private String statement(int depth) {
        return switch (below(depth == 0 ? 6 : 16)) {
            case 0 -> pick("c0", "c1") + " = " + pick("new Cell(" + expression(Type.INT, 1) + ", l1)", "new OddCell(i2)") + ";\n";
            case 1 -> pick("c0.next = c1;\n", "if (" + condition(0) + ") kept = c0;\n", "if (c0.next != null) i3 += c0.next.count++;\n",
                    "if (" + condition(0) + " && round > 140) throw new Trouble(i2);\n",
                    loops > 0 ? "if (" + condition(1) + ") " + pick("break", "continue") + ";\n" : assignment());
            case 6, 7 -> "if (" + condition(1) + ") {\n" + block(depth - 1) + (below(2) == 0 ? "} else {\n" + block(depth - 1) : "") + "}\n";
            case 8, 9, 10, 11 -> loop(depth - 1);
            case 12, 13 -> {
                String e = "e" + names++;
                yield "try {\n" + block(depth - 1) + "} catch (" + pick("RuntimeException", "IndexOutOfBoundsException", "Trouble") + " " + e
                        + ") {\ni3 += code(" + e + ");\n" + (below(3) == 0 ? "} finally {\n" + assignment() : "") + "}\n";
            }
            case 14 -> "synchronized (" + cell() + ") {\n" + block(depth - 1) + "}\n";
            case 15 -> "switch (" + expression(Type.INT, 1) + " & 7) {\ncase 0:\n" + assignment() + "case 1:\n" + block(depth - 1)
                    + "break;\ncase 2: case 4:\n" + assignment() + "break;\ncase " + pick("5", "7", "900") + ":\n" + assignment() + "default:\n" + assignment() + "}\n";
            default -> assignment();
        };
    }

    private String block(int depth) {
        StringBuilder text = new StringBuilder();
        for (int count = 1 + below(3); count > 0; count--) {
            text.append(statement(depth));
        }
        return text.toString();
    }

    private String method(String name, int depth) {
        return "long " + name + "(int i0, int i1, long l0, double d0) {\n"
                + "int i2 = i0 >> 3, i3 = 0; long l1 = 1; float f0 = i1; int[] small = new int[3];\n"
                + "Cell c0 = new Cell(i1, l0), c1 = new Cell(i0, 0);\n" + block(depth) + statement(depth)
                + "return i0 + i2 * 31L + i3 + l0 ^ l1 + Float.hashCode(f0) + Double.hashCode(d0) + small[1] + c0.count + c1.total + c1.tag;\n}\n";
    }

    private String program(int seed) {
        StringBuilder text = new StringBuilder("class P" + seed + " extends Base {\n");
        for (int helpers = below(3); callable < helpers; callable++) {
            text.append(method("helper" + callable, 0));
        }
        return text + method("run", 2) + "}\n";
    }

    /** The arguments are the first seed, the number of programs, and the folder to write them in. */
    public static void main(String[] args) throws IOException {
        Path folder = Files.createDirectories(Path.of(args[2]));
        int first = Integer.parseInt(args[0]);
        for (int seed = first; seed < first + Integer.parseInt(args[1]); seed++) {
            Files.writeString(folder.resolve("P" + seed + ".java"), new Generator(seed).program(seed));
        }
    }
}
