// JDK 17's security manager sees the domains on the stack, privileged actions and inherited contexts.
// until: 23
// flags: -Djava.security.manager=allow
import java.security.*;
import java.util.PropertyPermission;

@SuppressWarnings("removal")
public class Sandbox {
    static String attempt(String key) {
        try {
            return key + " " + (System.getProperty(key) != null);
        } catch (AccessControlException e) {
            return e.getMessage();
        }
    }

    public static void main(String[] args) throws Exception {
        Policy.setPolicy(new Policy() {
            @Override
            public boolean implies(ProtectionDomain domain, Permission permission) {
                return !permission.equals(new PropertyPermission("user.home", "read"));
            }
        });
        System.setSecurityManager(new SecurityManager());
        System.out.println(attempt("user.home") + ", " + attempt("user.dir"));
        var nothing = new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, new Permissions())});
        System.out.println(AccessController.doPrivileged((PrivilegedAction<String>) () -> attempt("user.dir")
                + ", " + AccessController.doPrivileged((PrivilegedAction<String>) () -> attempt("user.dir")), nothing));
        Thread heir = AccessController.doPrivileged(
                (PrivilegedAction<Thread>) () -> new Thread(() -> System.out.println(attempt("user.dir"))), nothing);
        heir.start();
        heir.join();
    }
}
