// Java 2D and ImageIO work without a display.
// flags: -Djava.awt.headless=true
import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.RenderingHints;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import javax.imageio.ImageIO;

public class Headless {
    public static void main(String[] args) throws Exception {
        BufferedImage image = new BufferedImage(120, 80, BufferedImage.TYPE_INT_RGB);
        Graphics2D graphics = image.createGraphics();
        graphics.setRenderingHint(RenderingHints.KEY_ANTIALIASING, RenderingHints.VALUE_ANTIALIAS_ON);
        graphics.setColor(Color.ORANGE);
        graphics.fillOval(10, 10, 90, 50);
        graphics.setColor(new Color(0, 0, 255, 128));
        graphics.drawLine(0, 79, 119, 0);
        for (String format : new String[] {"png", "jpg"}) {
            ByteArrayOutputStream file = new ByteArrayOutputStream();
            ImageIO.write(image, format, file);
            BufferedImage read = ImageIO.read(new ByteArrayInputStream(file.toByteArray()));
            System.out.println(format + " " + Arrays.hashCode(read.getRGB(0, 0, 120, 80, null, 0, 120)));
        }
    }
}
