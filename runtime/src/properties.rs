//! The system properties that a VM, rather than the library, defines.

use crate::{Mode, Vm};

impl Vm {
    /// The VM's properties and the user's, each key once.
    pub fn system_properties(&self) -> Vec<(String, String)> {
        let home = self.jdk.home.to_string_lossy();
        let mut library_path = std::env::var("LD_LIBRARY_PATH").map_or(String::new(), |path| path + ":");
        library_path.push_str(
            "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:\
             /usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib",
        );
        let mode = match self.options.mode {
            _ if self.compiler().is_none() => "interpreted mode",
            Mode::Compiled => "compiled mode",
            _ => "mixed mode",
        };
        let direct_memory = self.options.max_direct_memory.map_or("-1".into(), |bytes| bytes.to_string());
        let own = [
            ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
            ("java.vm.specification.vendor", "Oracle Corporation".into()),
            ("java.vm.specification.version", self.jdk.release.to_string()),
            ("java.vm.name", "rjvm 64-Bit Server VM".into()),
            ("java.vm.vendor", "rjvm".into()),
            ("java.vm.version", env!("CARGO_PKG_VERSION").into()),
            (
                "java.vm.info",
                format!("{mode}, {} collector, {} layout", self.heap.collector().name(), self.layout.name()),
            ),
            ("jdk.debug", "release".into()),
            ("java.home", home.to_string()),
            ("sun.boot.library.path", format!("{home}/lib")),
            ("java.library.path", library_path),
            ("java.class.path", String::new()),
            ("sun.nio.MaxDirectMemorySize", direct_memory),
        ];
        let mut properties: Vec<(String, String)> = own.into_iter().map(|(key, value)| (key.into(), value)).collect();
        if self.compiler().is_some() {
            properties.push(("sun.management.compiler".into(), "rjvm Optimizing Compiler".into()));
        }
        if let Some(paths) = std::env::join_paths(&self.options.boot_append).ok().filter(|paths| !paths.is_empty()) {
            properties.push(("jdk.boot.class.path.append".into(), paths.to_string_lossy().into()));
        }
        for (key, value) in &self.options.properties {
            match properties.iter_mut().find(|(other, _)| other == key) {
                Some((_, old)) => old.clone_from(value),
                None => properties.push((key.clone(), value.clone())),
            }
        }
        properties
    }
}
