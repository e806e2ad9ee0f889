import java.util.Arrays;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Regular expressions, splitting, number parsing and formatting over lines of a log. */
public class LogParser {
    private static final Pattern LINE = Pattern.compile("(\\d+(?:\\.\\d+){3}) \\[([^]]+)] \"(GET|POST) (\\S+)\" (\\d{3}) ([\\d.]+)");
    private final String[] lines = new String[3000];

    LogParser() {
        Random random = new Random(4);
        Arrays.setAll(lines, i -> "10.0." + random.nextInt(9) + "." + random.nextInt(250) + " [Day " + i + "] \"" + (i % 5 == 0 ? "POST" : "GET")
                + " /Shop/Aisle" + random.nextInt(30) + "/item?id=" + random.nextInt() + "\" " + (200 + random.nextInt(4) * 100) + " " + random.nextInt(90_000) / 100.0);
    }

    long round(int round) {
        Map<String, double[]> totals = new HashMap<>();
        StringBuilder report = new StringBuilder();
        for (String line : lines) {
            Matcher match = LINE.matcher(line);
            if (!match.matches()) return -1;
            String[] path = match.group(4).toLowerCase(Locale.ROOT).split("/");
            totals.computeIfAbsent(match.group(3) + ':' + path[2], key -> new double[1])[0] += Double.parseDouble(match.group(6));
            if (Integer.parseInt(match.group(5)) == 500) report.append(String.format("%-15s %5d %s%n", match.group(1), round, path[3].replace('?', ' ')));
        }
        return report.toString().hashCode() + (long) totals.get("GET:aisle7")[0];
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 12 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        LogParser benchmark = new LogParser();
        long checksum = 0;
        long[] nanos = new long[16];
        for (int i = 0; i < nanos.length; i++) {
            long start = System.nanoTime();
            for (int round = 0; round < rounds; round++) {
                checksum = checksum * 31 + benchmark.round(round);
            }
            nanos[i] = System.nanoTime() - start;
        }
        System.out.println("checksum: " + checksum);
        Arrays.sort(nanos, 8, 16);
        System.err.println("steady-ms: " + (nanos[11] + nanos[12]) / 20_000 / 100.0);
    }
}
