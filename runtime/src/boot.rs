//! Starting the class library.

use std::sync::OnceLock;

use loader::Kind;

use crate::{BootError, Definition, Global, Handle, Mutator, Result, Value, known_method, vm};

static MAIN_GROUP: OnceLock<Global> = OnceLock::new();

/// The thread group `main`, once there is one.
pub(crate) fn main_group() -> Option<Handle> {
    MAIN_GROUP.get().map(Global::handle)
}

impl Mutator {
    /// Makes this thread `main`, and runs the library's start-up: the core classes, the module system, and the
    /// system class loader.
    pub fn boot(&mut self) -> core::result::Result<(), BootError> {
        self.scope(|m| match m.start_core().and_then(|()| m.start_modules()) {
            Ok(true) => Ok(()),
            Ok(false) => Err(BootError::Reported),
            Err(_) => {
                let causes = std::iter::successors(m.read_root(&m.pending), |exception| exception.exception_cause());
                let lines: Vec<String> = causes.take(16).map(|exception| exception.describe_exception()).collect();
                Err(BootError::Exception(lines.join("\nCaused by: ")))
            }
        })
    }

    fn start_core(&mut self) -> Result<()> {
        let mut primordial = Vec::new();
        vm().area.boot_loader().for_each_class(|class| primordial.push(class));
        for class in primordial.into_iter().rev() {
            crate::class::log_load(class, None);
            self.create_mirror(class, Definition::default())?;
        }
        for kind in [
            Kind::Boolean,
            Kind::Byte,
            Kind::Char,
            Kind::Short,
            Kind::Int,
            Kind::Long,
            Kind::Float,
            Kind::Double,
            Kind::Void,
        ] {
            self.mirror(vm().area.primitive(kind))?;
        }
        self.set_unsafe_constants()?;
        for name in ["java/lang/String", "java/lang/System", "java/lang/Class"] {
            self.initialize_named(name)?;
        }
        self.create_main_thread()?;
        for name in ["java/lang/Module", "java/lang/reflect/Method", "java/lang/ref/Finalizer"] {
            self.initialize_named(name)?;
        }
        let phase1 = known_method!(self, "java/lang/System", "initPhase1", "()V")?;
        self.call(phase1, &[])?;
        // From JDK 18, reflection uses method handles once this class says that it may.
        if vm().jdk.release >= 18 {
            self.initialize_named("java/lang/invoke/MethodHandleNatives")?;
        }
        // These must be ready before there is no room to load them.
        self.initialize_named("java/lang/StackOverflowError")?;
        self.prepare_out_of_memory()
    }

    /// Fills in `UnsafeConstants`, whose initialiser only keeps `javac` from folding its fields.
    fn set_unsafe_constants(&mut self) -> Result<()> {
        let class = self.initialize_named("jdk/internal/misc/UnsafeConstants")?;
        let mirror = self.mirror(class)?;
        let constants = [("ADDRESS_SIZE0", 8), ("PAGE_SIZE", heap::PAGE_SIZE as i32), ("UNALIGNED_ACCESS", 1)];
        for (field, value) in constants.into_iter().filter_map(|(name, value)| Some((class.find_field(name)?, value))) {
            self.get(mirror).set_value_at(self, field.kind(), field.offset(), Value::Int(value));
        }
        Ok(())
    }

    fn create_main_thread(&mut self) -> Result<()> {
        let class = self.boot_class("java/lang/ThreadGroup")?;
        let system = self.construct(class, "()V", &[])?;
        let name = self.new_string("main")?;
        let descriptor = "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        let main = self.construct(class, descriptor, &[system.into(), name.into()])?;
        MAIN_GROUP.get_or_init(|| Global::new(self.get(main)));
        self.construct_own_thread("main", main, false).map(drop)
    }

    /// Returns false if the module system has failed and has printed why.
    fn start_modules(&mut self) -> Result<bool> {
        let phase2 = known_method!(self, "java/lang/System", "initPhase2", "(ZZ)I")?;
        if !self.with_cached_boot_layer(|m| Ok(m.call(phase2, &[false.into(), false.into()])?.int() == 0))? {
            return Ok(false);
        }
        let phase3 = known_method!(self, "java/lang/System", "initPhase3", "()V")?;
        self.call(phase3, &[]).map(|_| true)
    }
}
