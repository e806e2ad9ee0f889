//! Throwing and catching.

use std::fmt::Display;

use classfile::Bci;
use loader::{ClassRef, LinkError, MethodRef};

use crate::{Handle, Mutator, Ref, Value, vm};

/// Says that an exception is pending in the thread's [`Mutator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Throw;

/// The result of anything that can throw a Java exception.
pub type Result<T> = core::result::Result<T, Throw>;

/// How many exceptions may fail to be constructed, one inside the other, before the VM gives up.
const MAX_NESTED_FAILURES: u8 = 8;

impl Ref<'_> {
    /// A `Throwable`'s own message, without running Java code.
    pub fn exception_message(self) -> Option<String> {
        self.object(vm().known.throwable_message).map(Ref::to_rust_string)
    }

    /// A `Throwable`'s cause, without running Java code.
    pub fn exception_cause(self) -> Option<Self> {
        self.object(vm().known.throwable_cause).filter(|&cause| cause != self)
    }

    /// What `Throwable.toString` gives unless it is overridden, without running Java code.
    pub fn describe_exception(self) -> String {
        let name = self.class().external_name();
        self.exception_message().map_or_else(|| name.clone(), |message| format!("{name}: {message}"))
    }
}

impl Mutator {
    /// Throws a `Throwable`.
    #[inline]
    pub fn throw(&mut self, exception: Handle) -> Throw {
        self.pending.set(Some(self.get(exception).raw()));
        Throw
    }

    /// Catches the pending exception.
    #[inline]
    pub fn take_exception(&mut self) -> Option<Handle> {
        let exception = self.pending.get().map(|raw| self.push_local(raw));
        self.pending.set(None);
        exception
    }

    /// Whether the pending exception is an instance of the boot class with this internal name.
    pub fn pending_is(&self, class: &str) -> bool {
        let thrown = self.read_root(&self.pending).map(Ref::class);
        std::iter::successors(thrown, |class| class.superclass()).any(|it| it.name() == class && it.loader().is_boot())
    }

    /// Throws a new exception of a boot class, by its internal name.
    #[cold]
    pub fn throw_new(&mut self, class: &str, message: impl Display) -> Throw {
        self.throw_caused(class, Some(&message.to_string()), None)
    }

    /// Throws a new exception with no message.
    #[cold]
    pub fn throw_bare(&mut self, class: &str) -> Throw {
        self.throw_caused(class, None, None)
    }

    /// Throws a new exception with a cause. If making it fails, that failure is thrown instead.
    #[cold]
    pub fn throw_caused(&mut self, class: &str, message: Option<&str>, cause: Option<Handle>) -> Throw {
        self.scope(|m| m.new_exception(class, message, cause).map_or(Throw, |exception| m.throw(exception)))
    }

    /// Makes an exception of a boot class. An exception that was pending is dropped.
    pub fn new_exception(&mut self, class: &str, message: Option<&str>, cause: Option<Handle>) -> Result<Handle> {
        self.pending.set(None);
        self.constructing_exceptions += 1;
        // Only a class library that cannot make its own exceptions gets here.
        assert!(
            self.constructing_exceptions <= MAX_NESTED_FAILURES,
            "cannot construct {class}: {}",
            message.unwrap_or_default()
        );
        let exception = self.boot_class(class).and_then(|class| match message {
            Some(message) => {
                let message = self.new_string(message)?;
                self.construct(class, "(Ljava/lang/String;)V", &[message.into()])
            }
            None => self.construct(class, "()V", &[]),
        });
        self.constructing_exceptions -= 1;
        let exception = exception?;
        if cause.is_some() {
            self.set_field(exception, vm().known.throwable_cause, cause);
        }
        Ok(exception)
    }

    /// Makes an object and runs the constructor with this descriptor on it.
    pub fn construct(&mut self, class: ClassRef, descriptor: &str, args: &[Value]) -> Result<Handle> {
        let Some(constructor) = class.find_method("<init>", descriptor) else {
            return Err(
                self.throw_new("java/lang/NoSuchMethodError", format_args!("{}.<init>{descriptor}", class.name()))
            );
        };
        self.initialize(class)?;
        let object = self.new_object(class)?;
        let args: smallvec::SmallVec<[Value; 8]> = std::iter::once(object.into()).chain(args.iter().copied()).collect();
        self.call(constructor, &args)?;
        Ok(object)
    }

    /// Throws what the loader has reported.
    #[cold]
    pub fn throw_link(&mut self, error: LinkError) -> Throw {
        self.throw_new(error.kind.class_name(), error.message)
    }

    /// Throws a `NullPointerException`, whose message is worked out when it is asked for.
    #[cold]
    pub fn throw_null_pointer(&mut self) -> Throw {
        self.throw_bare("java/lang/NullPointerException")
    }

    /// Throws what an array access outside its bounds throws.
    #[cold]
    pub fn throw_index(&mut self, index: i32, length: i32) -> Throw {
        self.throw_new(
            "java/lang/ArrayIndexOutOfBoundsException",
            format_args!("Index {index} out of bounds for length {length}"),
        )
    }

    /// Throws what a failed `checkcast` throws.
    #[cold]
    pub fn throw_class_cast(&mut self, from: ClassRef, to: ClassRef) -> Throw {
        let (origins, from, to) = (loader::describe_origins(from, to), from.external_name(), to.external_name());
        self.throw_new(
            "java/lang/ClassCastException",
            format_args!("class {from} cannot be cast to class {to} ({origins})"),
        )
    }

    /// Throws what storing an object of class `stored` in the wrong array throws.
    #[cold]
    pub fn throw_array_store(&mut self, stored: ClassRef) -> Throw {
        self.throw_new("java/lang/ArrayStoreException", stored.external_name())
    }

    /// Throws what an integer division by zero throws.
    #[cold]
    pub fn throw_division_by_zero(&mut self) -> Throw {
        self.throw_new("java/lang/ArithmeticException", "/ by zero")
    }

    /// Throws `StackOverflowError`, which is constructed in the stacks' reserves.
    #[cold]
    pub fn throw_stack_overflow(&mut self) -> Throw {
        let nested = std::mem::take(&mut self.constructing_exceptions);
        let thrown = self.with_reserve(|m| m.throw_bare("java/lang/StackOverflowError"));
        self.constructing_exceptions = nested;
        thrown.unwrap_or_else(|| self.throw_unconstructed("java/lang/StackOverflowError"))
    }

    /// Throws an error with no message and no stack trace, and runs no constructor.
    fn throw_unconstructed(&mut self, class: &str) -> Throw {
        self.scope(|m| m.boot_class(class).and_then(|class| m.new_object(class)).map_or(Throw, |error| m.throw(error)))
    }

    /// The handler in `method` for the pending exception, thrown at `bci`. The exception stays pending. If a
    /// handler's class cannot be resolved, that error replaces it and the search goes on.
    pub fn find_handler(&mut self, method: MethodRef, bci: u16) -> Option<u16> {
        let handlers = method.code()?.exception_table();
        for handler in handlers.into_iter().filter(|handler| handler.covers(Bci(bci))) {
            let Some(catch_type) = handler.catch_type else { return Some(handler.handler.0) };
            let caught = crate::peek::class(method.class(), catch_type.0).or_else(|| {
                self.scope(|m| {
                    let exception = m.take_exception()?;
                    let class = m.resolve_class(method.class(), catch_type.0).ok()?;
                    m.throw(exception);
                    Some(class)
                })
            });
            if caught
                .zip(self.read_root(&self.pending))
                .is_some_and(|(class, exception)| exception.is_instance_of(class))
            {
                return Some(handler.handler.0);
            }
        }
        None
    }
}
