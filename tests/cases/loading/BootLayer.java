// The boot layer, in full. It is the same whether it was built or taken from the cache.
// flags: -Xshare:off
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.nio.file.spi.FileSystemProvider;
import java.util.Collection;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.TreeSet;

public class BootLayer {
    static Set<String> sorted(Collection<?> items) {
        return new TreeSet<>(items.stream().map(String::valueOf).toList());
    }

    public static void main(String[] args) throws Exception {
        ModuleLayer boot = ModuleLayer.boot();
        Module own = BootLayer.class.getModule();
        for (String name : sorted(boot.modules().stream().map(Module::getName).toList())) {
            Module module = boot.findModule(name).orElseThrow();
            ClassLoader loader = module.getClassLoader();
            ModuleDescriptor descriptor = module.getDescriptor();
            System.out.println(descriptor.toNameAndVersion() + " in " + (loader == null ? "boot" : loader.getName()));
            System.out.println(" reads " + sorted(boot.modules().stream().filter(module::canRead).toList()));
            System.out.println(" exports " + sorted(module.getPackages().stream().filter(module::isExported).toList()));
            System.out.println(" opens " + sorted(module.getPackages().stream().filter(it -> module.isOpen(it, own)).toList()));
            System.out.println(" equal " + descriptor.equals(ModuleFinder.ofSystem().find(name).orElseThrow().descriptor()));
            System.out.println(" mandated " + descriptor.requires().stream()
                .filter(it -> it.modifiers().contains(ModuleDescriptor.Requires.Modifier.MANDATED)).count());
        }
        System.out.println(boot.parents().get(0) == ModuleLayer.empty());
        System.out.println(Object.class.getModule().getName() == "java.base");
        System.out.println(sorted(ServiceLoader.load(FileSystemProvider.class).stream().map(ServiceLoader.Provider::type).toList()));
        System.out.println(Class.forName("java.sql.Date").getModule().getLayer() == boot);
        System.out.println(BootLayer.class.getClassLoader().getParent() == ClassLoader.getPlatformClassLoader());
    }
}
