// flags: -Xbatch
// A loop that inlining has dissolved leaves no way back to it: what came after it must not run a second time.
public class EffectBetweenLoops {
    static int calls;

    static int spin(boolean wanted, int count) {
        while (wanted) {
            if (--count <= 0) {
                break;
            }
        }
        return count;
    }

    static int work(int[] values, int count) {
        int sum = spin(false, 0);
        calls++;
        for (int i = 0; i < count; i++) {
            sum += values[i];
        }
        return sum;
    }

    public static void main(String[] args) {
        int[] values = {5};
        long sum = 0;
        for (int i = 0; i < 3000; i++) {
            sum += spin(true, 100);
        }
        for (int i = 0; i < 5000; i++) {
            sum += work(values, 1);
        }
        sum += work(null, 0);
        System.out.println(sum + " " + calls);
    }
}
