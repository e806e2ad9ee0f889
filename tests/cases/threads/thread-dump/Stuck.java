public class Stuck {
    static final Object LOCK = new Object();

    static void enter() {
        synchronized (LOCK) {
            System.out.println("entered");
        }
    }

    public static void main(String[] args) throws Exception {
        Thread worker = new Thread(Stuck::enter, "worker");
        synchronized (LOCK) {
            worker.start();
            while (worker.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            new ProcessBuilder("sh", "-c", "kill -QUIT " + ProcessHandle.current().pid()).start().waitFor();
            for (var log = java.nio.file.Path.of("out"); !java.nio.file.Files.readString(log).contains("Stuck.enter"); ) {
                Thread.sleep(10);
            }
        }
    }
}
