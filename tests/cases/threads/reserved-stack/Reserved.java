import jdk.internal.vm.annotation.ReservedStackAccess;

public class Reserved {
    static int begun, ended;

    static int nest(int depth) {
        return depth == 0 ? 1 : nest(depth - 1);
    }

    @ReservedStackAccess
    static void critical() {
        begun++;
        ended += nest(8);
    }

    static void descend() {
        critical();
        descend();
    }

    public static void main(String[] args) {
        for (int round = 0; round < 20; round++) {
            try {
                descend();
            } catch (StackOverflowError e) {
                System.out.println("whole " + (begun == ended));
                begun = ended = 0;
            }
        }
    }
}
