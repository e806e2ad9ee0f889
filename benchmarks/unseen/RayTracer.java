import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Immutable vectors and a few kinds of shape, with recursive reflection. */
public class RayTracer {
    record Vec(double x, double y, double z) {
        Vec plus(Vec o) { return new Vec(x + o.x, y + o.y, z + o.z); }
        Vec minus(Vec o) { return new Vec(x - o.x, y - o.y, z - o.z); }
        Vec times(double k) { return new Vec(x * k, y * k, z * k); }
        double dot(Vec o) { return x * o.x + y * o.y + z * o.z; }
        Vec unit() { return times(1 / Math.sqrt(dot(this))); }
    }

    interface Shape {
        double distance(Vec origin, Vec direction);
        Vec normal(Vec at);
    }

    record Sphere(Vec centre, double radius) implements Shape {
        public double distance(Vec origin, Vec direction) {
            Vec to = centre.minus(origin);
            double along = to.dot(direction), rest = radius * radius - to.dot(to) + along * along;
            return rest < 0 ? -1 : along - Math.sqrt(rest);
        }
        public Vec normal(Vec at) { return at.minus(centre).unit(); }
    }

    record Floor(double height) implements Shape {
        public double distance(Vec origin, Vec direction) { return (height - origin.y) / direction.y; }
        public Vec normal(Vec at) { return new Vec(0, 1, 0); }
    }

    private final List<Shape> shapes = new ArrayList<>(List.of(new Floor(-1)));
    private final Vec light = new Vec(1, 2, -1).unit();

    RayTracer() {
        for (int i = 0; i < 9; i++) shapes.add(new Sphere(new Vec(i % 3 * 2 - 2, i * 0.1, 4 + i / 3 * 2), 0.7));
    }

    Vec trace(Vec origin, Vec direction, int depth) {
        Shape nearest = null;
        double best = 1e9;
        for (Shape shape : shapes) {
            double distance = shape.distance(origin, direction);
            if (distance > 1e-6 && distance < best) { best = distance; nearest = shape; }
        }
        if (nearest == null) return new Vec(0.2, 0.3, 0.5 + direction.y / 2);
        Vec at = origin.plus(direction.times(best)), normal = nearest.normal(at);
        Vec colour = new Vec(1, 0.8, 0.6).times(Math.max(0, normal.dot(light)));
        return depth == 0 ? colour : colour.plus(trace(at, direction.minus(normal.times(2 * normal.dot(direction))), depth - 1).times(0.5));
    }

    long round(int round) {
        Vec total = new Vec(0, 0, 0), eye = new Vec(round * 0.01, 0.5, 0);
        for (int y = -150; y < 150; y++) {
            for (int x = -150; x < 150; x++) total = total.plus(trace(eye, new Vec(x / 200.0, y / 200.0 + 1e-3, 1).unit(), 3));
        }
        return (long) total.dot(new Vec(1, 2, 3));
    }

    public static void main(String[] args) throws Exception {
        int rounds = (int) Math.max(1, 4 * (args.length > 0 ? Double.parseDouble(args[0]) : 1));
        RayTracer benchmark = new RayTracer();
        long checksum = 0;
        long[] nanos = new long[16];
        for (int i = 0; i < nanos.length; i++) {
            long start = System.nanoTime();
            for (int round = 0; round < rounds; round++) {
                checksum = checksum * 31 + benchmark.round(round);
            }
            nanos[i] = System.nanoTime() - start;
        }
        System.out.println("checksum: " + checksum);
        Arrays.sort(nanos, 8, 16);
        System.err.println("steady-ms: " + (nanos[11] + nanos[12]) / 20_000 / 100.0);
    }
}
