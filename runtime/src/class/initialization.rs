//! Linking (JVMS 5.4) and initialisation (JVMS 5.5).

use classfile::{Constant, CpIndex};
use loader::{ClassRef, State};
use parking_lot::{Condvar, Mutex};

use crate::{Handle, Mutator, Result, Throw, Value, Verify, verification, vm};

/// The classes being initialised, each with the address of the mutator that is doing it. Every change of a class's
/// state is made under this lock, which is never held across a safepoint.
static INITIALIZING: Mutex<Vec<(ClassRef, usize)>> = Mutex::new(Vec::new());
static FINISHED: Condvar = Condvar::new();

impl Mutator {
    /// Verifies and prepares a class and its supertypes. A failure is not remembered: it happens again.
    pub fn link(&mut self, class: ClassRef) -> Result<()> {
        if class.state() != State::Loaded {
            return Ok(());
        }
        self.check_native_stack()?;
        for supertype in class.superclass().into_iter().chain(class.interfaces().iter().copied()) {
            self.link(supertype)?;
        }
        let verified = match vm().options.verify {
            Verify::None => false,
            Verify::Remote => !class.loader().is_boot() && !class.is_trusted(),
            Verify::All => true,
        };
        if verified && class.file().is_some() {
            self.scope(|m| verification::verify(m, class))?;
        }
        vm().area.link(class).map_err(|error| self.throw_link(error))?;
        let _guard = INITIALIZING.lock();
        if class.state() == State::Loaded {
            class.set_state(State::Linked);
        }
        Ok(())
    }

    /// Initialises a class. This also succeeds while this thread is in the middle of doing so.
    #[inline]
    pub fn initialize(&mut self, class: ClassRef) -> Result<()> {
        if class.is_initialized() { Ok(()) } else { self.initialize_slowly(class) }
    }

    /// Loads and initialises a boot class.
    pub fn initialize_named(&mut self, name: &str) -> Result<ClassRef> {
        let class = self.boot_class(name)?;
        self.initialize(class).map(|()| class)
    }

    #[cold]
    fn initialize_slowly(&mut self, class: ClassRef) -> Result<()> {
        self.link(class)?;
        let entry = (class, std::ptr::from_mut(self).addr());
        loop {
            let mut initializing = INITIALIZING.lock();
            match class.state() {
                State::Initialized => return Ok(()),
                State::Initializing if initializing.contains(&entry) => return Ok(()),
                State::Initializing => {
                    drop(initializing);
                    self.blocked(|| {
                        FINISHED.wait_while(&mut INITIALIZING.lock(), |_| class.state() == State::Initializing)
                    });
                }
                State::Failed => {
                    drop(initializing);
                    return Err(self.scope(|m| m.throw_earlier_failure(class)));
                }
                State::Loaded | State::Linked => {
                    class.set_state(State::Initializing);
                    initializing.push(entry);
                    break;
                }
            }
        }
        let result = self.scope(|m| m.run_initializers(class));
        let mut initializing = INITIALIZING.lock();
        initializing.retain(|other| *other != entry);
        class.set_state(if result.is_ok() { State::Initialized } else { State::Failed });
        FINISHED.notify_all();
        result
    }

    fn run_initializers(&mut self, class: ClassRef) -> Result<()> {
        let mirror = self.mirror(class)?;
        self.set_constant_fields(class, mirror)?;
        if !class.is_interface() {
            let superclass = class.superclass().map_or(Ok(()), |superclass| self.initialize(superclass));
            superclass
                .and_then(|()| self.initialize_interfaces(class))
                .inspect_err(|_| self.remember_failure(mirror))?;
        }
        let Some(initializer) = class.find_method("<clinit>", "()V").filter(|method| method.is_static()) else {
            return Ok(());
        };
        // SAFETY: a static initialiser has no arguments.
        if unsafe { self.invoke(initializer, [0].as_mut_ptr()) }.is_ok() {
            return Ok(());
        }
        self.remember_failure(mirror);
        if self.pending_is("java/lang/Error") {
            return Err(Throw);
        }
        let cause = self.take_exception();
        let wrapper = self.boot_class("java/lang/ExceptionInInitializerError")?;
        let error = self.construct(wrapper, "(Ljava/lang/Throwable;)V", &[cause.into()])?;
        Err(self.throw(error))
    }

    /// Initialises the superinterfaces that declare default methods, each after its own.
    fn initialize_interfaces(&mut self, class: ClassRef) -> Result<()> {
        for &interface in class.interfaces() {
            self.initialize_interfaces(interface)?;
            if interface.declares_default_methods() {
                self.initialize(interface)?;
            }
        }
        Ok(())
    }

    /// Gives static fields the values of their `ConstantValue` attributes.
    fn set_constant_fields(&mut self, class: ClassRef, mirror: Handle) -> Result<()> {
        let Some(pool) = class.file().map(|file| file.pool()) else { return Ok(()) };
        for field in class.fields().iter().filter(|field| field.is_static()) {
            let Some(index) = field.constant_value().map(CpIndex) else { continue };
            let value = match pool.get(index) {
                Ok(Constant::Integer(value)) => Value::Int(value),
                Ok(Constant::Long(value)) => Value::Long(value),
                Ok(Constant::Float(value)) => Value::Float(value),
                Ok(Constant::Double(value)) => Value::Double(value),
                _ => self.intern_modified_utf8(pool.string(index).unwrap_or_default())?.into(),
            };
            self.get(mirror).set_value_at(self, field.kind(), field.offset(), value);
        }
        Ok(())
    }

    /// Keeps a description of the pending exception, to be the cause of later errors. The exception itself is not kept,
    /// since it can hold on to anything.
    fn remember_failure(&mut self, mirror: Handle) {
        let Some(exception) = self.take_exception() else { return };
        let thread = self.read_root(&self.thread_object).and_then(|thread| thread.object(vm().known.thread_name));
        let thread = thread.map(|name| name.to_rust_string()).unwrap_or_default();
        let message = format!("Exception {} [in thread \"{thread}\"]", self.get(exception).describe_exception());
        // Without stack or heap for the description, later errors simply have no cause.
        if let Ok(error) = self.new_exception("java/lang/ExceptionInInitializerError", Some(&message), None) {
            let _ = self.copy_stack_trace(exception, error);
            self.set_field(mirror, vm().known.class_initialization_error, Some(error));
        }
        self.throw(exception);
    }

    fn copy_stack_trace(&mut self, from: Handle, to: Handle) -> Result<()> {
        let get =
            crate::known_method!(self, "java/lang/Throwable", "getStackTrace", "()[Ljava/lang/StackTraceElement;")?;
        let set =
            crate::known_method!(self, "java/lang/Throwable", "setStackTrace", "([Ljava/lang/StackTraceElement;)V")?;
        let trace = self.call(get, &[from.into()])?;
        self.call(set, &[to.into(), trace]).map(drop)
    }

    fn throw_earlier_failure(&mut self, class: ClassRef) -> Throw {
        let cause =
            self.mirror(class).ok().and_then(|mirror| self.field(mirror, vm().known.class_initialization_error));
        let message = format!("Could not initialize class {}", class.external_name());
        self.throw_caused("java/lang/NoClassDefFoundError", Some(&message), cause)
    }
}
