import java.io.ByteArrayInputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.constant.ClassDesc;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;

// Prints the nanoseconds that the best round of ClassFile.verify takes. Arguments: a folder and a number of rounds.
public class Verify {
    public static void main(String[] args) throws Exception {
        var classes = new HashMap<ClassDesc, byte[]>();
        try (var paths = Files.walk(Path.of(args[0]))) {
            for (Path path : paths.filter(Files::isRegularFile).toList()) {
                byte[] bytes = Files.readAllBytes(path);
                classes.put(ClassFile.of().parse(bytes).thisClass().asSymbol(), bytes);
            }
        }
        var resolver = ClassHierarchyResolver.ofResourceParsing(name -> new ByteArrayInputStream(classes.get(name)));
        var verifier = ClassFile.of(ClassFile.ClassHierarchyResolverOption.of(resolver.cached()));
        var clock = ManagementFactory.getThreadMXBean();
        long best = Long.MAX_VALUE;
        for (int round = 0; round < Integer.parseInt(args[1]); round++) {
            long start = clock.getCurrentThreadCpuTime();
            for (byte[] bytes : classes.values()) {
                for (VerifyError error : verifier.verify(bytes)) {
                    throw error;
                }
            }
            best = Math.min(best, clock.getCurrentThreadCpuTime() - start);
        }
        System.out.println(best);
    }
}
