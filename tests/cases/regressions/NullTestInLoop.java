// flags: -Xbatch
// A test that is the same in every iteration, and stays in its loop, still protects the reads that follow it.
public class NullTestInLoop {
    static class Holder {
        int amount = 3;
    }

    static int total(Holder holder, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) {
            if (holder != null) {
                sum += holder.amount;
            }
            sum ^= i;
        }
        return sum;
    }

    public static void main(String[] args) {
        Holder holder = new Holder();
        long sum = 0;
        for (int i = 0; i < 20_000; i++) {
            sum += total(i % 2 == 0 ? holder : null, 10);
        }
        System.out.println(sum);
    }
}
