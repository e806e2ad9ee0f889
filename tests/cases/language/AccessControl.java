// The protection domains that privileged actions leave on the stack, and a security manager that acts on them.
// until: 23
// flags: -Djava.security.manager=allow
import java.security.*;
import java.util.*;
import javax.security.auth.Subject;

@SuppressWarnings("removal")
public class AccessControl {
    static class Manager extends SecurityManager {
        List<Class<?>> context() { return List.of(getClassContext()); }
    }

    static String home() {
        try {
            return System.getProperty("user.home") == null ? "absent" : "allowed";
        } catch (AccessControlException e) {
            return e.getMessage();
        }
    }

    public static void main(String[] args) throws Exception {
        Subject subject = new Subject();
        PrivilegedAction<Boolean> isCurrent = () -> Subject.getSubject(AccessController.getContext()) == subject;
        System.out.println(isCurrent.run() + " " + Subject.doAs(subject, isCurrent));
        System.out.println(Subject.doAs(subject, (PrivilegedAction<Boolean>) () -> AccessController.doPrivileged(isCurrent)));
        try {
            AccessController.doPrivileged((PrivilegedExceptionAction<Void>) () -> { throw new java.io.IOException("checked"); });
        } catch (PrivilegedActionException e) {
            e.getCause().printStackTrace(System.out);
        }

        boolean[] granted = {true};
        Policy.setPolicy(new Policy() {
            @Override
            public boolean implies(ProtectionDomain domain, Permission permission) {
                return granted[0] && domain.getCodeSource() != null;
            }
        });
        Manager manager = new Manager();
        System.setSecurityManager(manager);
        System.out.println(manager.context());
        AccessControlContext nothing = new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, null)});
        PrivilegedAction<String> read = AccessControl::home;
        System.out.println(home());
        System.out.println(AccessController.doPrivileged(read, nothing));
        System.out.println(AccessController.doPrivileged((PrivilegedAction<String>) () -> AccessController.doPrivileged(read), nothing));
        Thread heir = AccessController.doPrivileged((PrivilegedAction<Thread>) () -> new Thread(() -> System.out.println(home())), nothing);
        heir.start();
        heir.join();
        granted[0] = false;
        System.out.println(home() + " " + new TreeSet<>(Set.of(1)).stream().map(n -> n + 1).toList());
    }
}
