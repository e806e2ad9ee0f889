import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.TreeMap;

/** Decimal money, dates, enum maps and sorted maps, as in business code. */
public class Ledger {
    private static final BigDecimal RATE = new BigDecimal("0.000137");

    long round(int round) {
        Map<DayOfWeek, BigDecimal> byDay = new EnumMap<>(DayOfWeek.class);
        TreeMap<LocalDate, BigDecimal> balances = new TreeMap<>();
        LocalDate date = LocalDate.of(2000, 1, 1).plusMonths(round);
        BigDecimal balance = BigDecimal.valueOf(100_000 + round, 2);
        long hash = 0;
        for (int i = 0; i < 5000; i++) {
            date = date.plusDays(1 + i % 3);
            BigDecimal payment = BigDecimal.valueOf(i * 7919L % 20_000 - 9000, 2);
            balance = balance.add(payment).add(balance.multiply(RATE).setScale(2, RoundingMode.HALF_EVEN));
            byDay.merge(date.getDayOfWeek(), payment, BigDecimal::add);
            balances.put(date, balance);
            Map.Entry<LocalDate, BigDecimal> earlier = balances.floorEntry(date.minusMonths(1));
            if (earlier != null && earlier.getValue().compareTo(balance) < 0) {
                hash += balance.subtract(earlier.getValue()).divide(BigDecimal.valueOf(30), 4, RoundingMode.DOWN).toPlainString().length();
            }
        }
        return hash + byDay.toString().hashCode();
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 30 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        Ledger benchmark = new Ledger();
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
