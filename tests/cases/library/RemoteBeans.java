// A JMX connector over RMI on the loopback interface reads every attribute of the platform's beans.
// flags: -Djava.rmi.server.hostname=127.0.0.1
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.rmi.server.RMIServerSocketFactory;
import java.util.Map;
import java.util.TreeSet;
import javax.management.MBeanAttributeInfo;
import javax.management.ObjectName;
import javax.management.remote.*;

public class RemoteBeans {
    public static void main(String[] args) throws Exception {
        RMIServerSocketFactory loopback = port -> new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
        JMXConnectorServer server = JMXConnectorServerFactory.newJMXConnectorServer(
                new JMXServiceURL("service:jmx:rmi://127.0.0.1"),
                Map.of("jmx.remote.rmi.server.socket.factory", loopback), ManagementFactory.getPlatformMBeanServer());
        server.start();
        try (JMXConnector client = JMXConnectorFactory.connect(server.getAddress())) {
            var beans = client.getMBeanServerConnection();
            for (ObjectName name : new TreeSet<>(beans.queryNames(new ObjectName("java.lang:type=*"), null))) {
                TreeSet<String> refused = new TreeSet<>();
                for (MBeanAttributeInfo attribute : beans.getMBeanInfo(name).getAttributes()) {
                    try {
                        beans.getAttribute(name, attribute.getName());
                    } catch (RuntimeException e) {
                        refused.add(attribute.getName());
                    }
                }
                System.out.println(name + " refuses " + refused);
            }
        } finally {
            server.stop();
        }
    }
}
