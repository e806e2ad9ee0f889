// Helpful NullPointerException messages without a table of local variables.
import java.util.List;

public class NullPaths {
    NullPaths next;
    NullPaths[] all = new NullPaths[3];
    int[] indices = {1};
    long count;

    static void show(Runnable action) {
        try {
            action.run();
        } catch (NullPointerException e) {
            System.out.println(e.getMessage());
        }
    }

    static NullPaths make(Object a, StringBuilder b, List<String> c, String[] d) { return null; }
    static int index() { return 2; }
    static void parameter(long first, String second) { second.length(); }
    static void assigned(String text) { text = null; text.length(); }
    static void sometimes(String text, boolean clear) { if (clear) text = null; text.length(); }
    void instance(double first, NullPaths other) { other.count += 1; }
    void own() { next.next = this; }
    void deep() { next.next.next.next.next.next.all[0].count++; }
    void handler() {
        try {
            throw new IllegalStateException();
        } catch (IllegalStateException e) {
            e.getCause().toString();
        }
    }
    void loop() {
        for (NullPaths at = this; ; at = at.next) at.count++;
    }

    public static void main(String[] args) {
        NullPaths one = new NullPaths(), ring = new NullPaths();
        ring.next = ring;
        show(() -> parameter(1, null));
        show(() -> assigned(""));
        show(() -> sometimes("", true));
        show(() -> one.instance(1, null));
        show(one::own);
        show(ring::deep);
        show(one::handler);
        show(one::loop);
        show(() -> one.all[one.indices[0]].count = 1);
        show(() -> one.all[index()].own());
        show(() -> one.all[index() - 1].own());
        show(() -> make(null, null, null, null).all[0] = null);
        show(() -> ((String) (Object) one.next).length());
        show(() -> (args.length == 0 ? one.next : one).own());
        show(() -> ((long[]) null)[0] = 1);
        show(() -> System.out.println(((boolean[]) null)[0]));
        show(() -> System.arraycopy(null, 0, args, 0, 0));
    }
}
