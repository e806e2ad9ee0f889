import java.util.HashMap;
import java.util.Map;

/**
 * The heap holds every object. This program never forgets a session, and so fills it.
 *
 * <pre>rjvm -Xmx64m --inspect=report.html examples/Leak.java</pre>
 */
public class Leak {
    record Session(String user, byte[] cart) {}

    static final Map<Integer, Session> sessions = new HashMap<>();

    static int serve(int id) {
        StringBuilder page = new StringBuilder();
        for (int row = 0; row < 200; row++) {
            page.append("<li>").append(id * row).append("</li>");
        }
        sessions.put(id, new Session("user" + id, new byte[2000]));
        return page.toString().hashCode();
    }

    public static void main(String[] args) {
        try {
            for (int id = 0; ; id++) {
                serve(id);
            }
        } catch (OutOfMemoryError error) {
            int count = sessions.size();
            sessions.clear();
            System.out.println(error + " after " + count + " sessions");
        }
    }
}
