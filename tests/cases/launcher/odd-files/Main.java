import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

public class Main {
    public static void main(String[] args) throws Exception {
        if (args.length == 2 && args[0].equals("pack")) {
            pack(args[1]);
            return;
        }
        // Code points, so that the result does not depend on how standard output is encoded.
        System.out.println(System.getProperty("word", "").codePoints().boxed().toList());
        for (String argument : args) {
            System.out.println(argument.codePoints().boxed().toList());
        }
    }

    /** A jar whose class comes after 70,000 other entries. */
    static void pack(String name) throws Exception {
        try (var zip = new ZipOutputStream(new BufferedOutputStream(new FileOutputStream(name)))) {
            zip.putNextEntry(new ZipEntry("META-INF/MANIFEST.MF"));
            zip.write("Manifest-Version: 1.0\r\nMain-Class: Ma\r\n in\r\n\r\n".getBytes());
            for (int i = 0; i < 70_000; i++) {
                zip.putNextEntry(new ZipEntry("e" + i));
            }
            zip.putNextEntry(new ZipEntry("Main.class"));
            zip.write(Files.readAllBytes(Path.of("Main.class")));
        }
    }
}
