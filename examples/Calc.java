/**
 * The program counter, the local variables and the operand stack of one frame.
 *
 * <pre>rjvm --trace=Calc.calc examples/Calc.java</pre>
 */
public class Calc {
    static int calc() {
        int a = 100, b = 200, c = 300;
        return (a + b) * c;
    }

    public static void main(String[] args) {
        System.out.println(calc());
    }
}
