/** Greets, and names the VM that runs it. */
public class Hello {
    public static void main(String[] args) {
        String name = args.length > 0 ? String.join(" ", args) : "world";
        System.out.println("Hello, " + name + "!");
        System.out.println("This is Java " + Runtime.version().feature() + " on " + System.getProperty("java.vm.name")
                + " (" + System.getProperty("java.vm.info") + ").");
    }
}
