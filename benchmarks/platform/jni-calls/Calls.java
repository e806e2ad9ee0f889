public class Calls {
    int weight = 3;

    static native int add(int a, int b);

    native int weigh(int[] values, int index);

    native int callBack(int value);

    int twice(int value) {
        return 2 * value;
    }

    static long calls(String kind) {
        Calls calls = new Calls();
        int[] values = {1, 2, 3, 4};
        long sum = 0;
        switch (kind) {
            case "plain" -> {
                for (int i = 0; i < 2_000_000; i++) {
                    sum += add(i, 1);
                }
            }
            default -> {
                for (int i = 0; i < 200_000; i++) {
                    sum += calls.weigh(values, i & 3) + calls.callBack(i);
                }
            }
        }
        return sum;
    }

    public static void main(String[] args) {
        System.load(args[0]);
        long checksum = 0, best = Long.MAX_VALUE;
        for (int round = 0; round < 8; round++) {
            long start = System.nanoTime();
            checksum = calls(args[1]);
            best = Math.min(best, System.nanoTime() - start);
        }
        System.out.println(checksum);
        System.err.println("steady-ms: " + best / 1e6);
    }
}
