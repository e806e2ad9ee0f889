//! Rust closures as the bodies of Java's `native` methods.

use std::panic::{AssertUnwindSafe, catch_unwind};

use classfile::MethodDescriptor;
use runtime::Native;
use runtime::prelude::{Args, ClassRef, Kind, MethodRef, Mutator, Result, Slot, Throw, Value};

use crate::attach::in_java;
use crate::call::{class_of, fit, type_names};
use crate::convert::{Typed, from_slot, sealed as convert};
use crate::{Class, Error, FromJava};

/// What a failed closure returns.
type Cause = Box<dyn std::error::Error>;

/// These run inside the VM, so nothing outside can name them.
pub mod sealed {
    use super::*;

    pub trait Returned {
        fn into_java(self, m: &mut Mutator) -> Result<Typed>;
    }

    pub trait Function<A>: Send + Sync + 'static {
        const ARITY: usize;
        fn run(&self, m: &mut Mutator, method: MethodRef, args: Args) -> Result<Typed>;
    }
}

/// A closure that can be a native method. It takes up to eight [`FromJava`] values. It returns `()`, a
/// [`ToJava`](crate::ToJava) value, or a `Result` of either.
pub trait NativeFunction<A>: sealed::Function<A> {}
impl<A, F: sealed::Function<A>> NativeFunction<A> for F {}

impl sealed::Returned for () {
    #[inline]
    fn into_java(self, _: &mut Mutator) -> Result<Typed> {
        Ok((Kind::Void, Value::Void))
    }
}

impl<T: convert::To> sealed::Returned for T {
    #[inline]
    fn into_java(self, m: &mut Mutator) -> Result<Typed> {
        self.to_java(m)
    }
}

impl<T: sealed::Returned, E: Into<Cause>> sealed::Returned for std::result::Result<T, E> {
    #[inline]
    fn into_java(self, m: &mut Mutator) -> Result<Typed> {
        match self {
            Ok(value) => value.into_java(m),
            Err(error) => Err(throw(m, error)),
        }
    }
}

#[cold]
fn throw(m: &mut Mutator, error: impl Into<Cause>) -> Throw {
    // An error's `Display` and `Drop` are the host's code.
    let described = host(m, || match error.into().downcast::<Error>().map(|error| *error) {
        Ok(Error::Exception(exception)) => Ok(exception.object),
        Ok(other) => Err(other.to_string()),
        Err(other) => Err(other.to_string()),
    });
    match described {
        Ok(Ok(exception)) => m.throw(exception.handle()),
        Ok(Err(message)) => m.throw_new("java/lang/RuntimeException", message),
        Err(thrown) => thrown,
    }
}

/// Runs the host's code, which may block or call Java. A panic must not unwind Java's frames.
#[inline(always)]
fn host<T>(m: &mut Mutator, work: impl FnOnce() -> T) -> Result<T> {
    m.blocked(|| catch_unwind(AssertUnwindSafe(work))).map_err(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        m.throw_new("java/lang/Error", format_args!("Rust code panicked: {}", message.unwrap_or("no message")))
    })
}

#[inline(always)]
fn argument<T: FromJava>(m: &mut Mutator, method: MethodRef, args: Args, index: usize) -> Result<T> {
    from_slot(m, method.argument_kinds()[index], args.slot(index))
        .map_err(|got| m.throw_new("java/lang/IllegalArgumentException", format_args!("{method} got {got}")))
}

macro_rules! functions {
    ($(($($type:ident $name:ident $index:tt),*))*) => {$(
        impl<Body, R, $($type),*> sealed::Function<($($type,)*)> for Body
        where
            Body: Fn($($type),*) -> R + Send + Sync + 'static,
            R: sealed::Returned,
            $($type: FromJava,)*
        {
            const ARITY: usize = <[usize]>::len(&[$($index),*]);

            #[inline(always)]
            fn run(&self, m: &mut Mutator, _method: MethodRef, _args: Args) -> Result<Typed> {
                $(let $name = argument(m, _method, _args, $index)?;)*
                host(m, || self($($name),*))?.into_java(m)
            }
        }
    )*};
}

functions! {
    ()
    (A a 0)
    (A a 0, B b 1)
    (A a 0, B b 1, C c 2)
    (A a 0, B b 1, C c 2, D d 3)
    (A a 0, B b 1, C c 2, D d 3, E e 4)
    (A a 0, B b 1, C c 2, D d 3, E e 4, F f 5)
    (A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6)
    (A a 0, B b 1, C c 2, D d 3, E e 4, F f 5, G g 6, H h 7)
}

/// Checks what a closure returned against the method's return type, which is `None` for `void`.
#[inline(never)]
fn checked(m: &mut Mutator, method: MethodRef, returns: Option<ClassRef>, result: Typed) -> Result<Slot> {
    let Some(class) = returns else { return Ok(0) };
    fit(m, class, result, true)?.map(|value| value.to_slot(m)).ok_or_else(|| {
        m.throw_new("java/lang/ClassCastException", format_args!("{method} cannot return {}", type_names(m, &[result])))
    })
}

impl Class {
    /// Makes `function` the body of a `native` method that this class declares. It is never dropped.
    ///
    /// An instance method's receiver is the first argument. The function may block, and may call Java. If it returns
    /// an [`Error::Exception`], that exception is thrown; any other error becomes a `RuntimeException`, and a panic
    /// becomes a `java.lang.Error`.
    pub fn register<A, F: NativeFunction<A>>(
        &self,
        name: &str,
        descriptor: &str,
        function: F,
    ) -> std::result::Result<(), Error> {
        let (method, returns) = in_java(|m| {
            let refuse =
                |problem: &str| Error::Mismatch(format!("{}.{name}{descriptor} {problem}", self.class.external_name()));
            let method = self.class.find_method(name, descriptor).filter(|method| method.is_native());
            let method = method.ok_or_else(|| refuse("is not a native method"))?;
            if self.class.loader().is_privileged() {
                return Err(refuse("is the JDK's, and cannot be replaced").into());
            }
            let count = method.argument_kinds().len();
            if count != F::ARITY {
                return Err(refuse(&format!(
                    "has {count} arguments, any receiver included, but the function takes {}",
                    F::ARITY
                ))
                .into());
            }
            let returns = MethodDescriptor::parse(method.descriptor().as_bytes()).ok().and_then(|it| it.return_type());
            Ok((method, returns.map(|returns| class_of(m, method, returns)).transpose()?))
        })?;
        let closure: runtime::Closure = Box::new(move |m, args| {
            let (kind, value) = function.run(m, method, args)?;
            if kind == method.return_kind() && kind != Kind::Reference {
                return Ok(value.to_slot(m));
            }
            checked(m, method, returns, (kind, value))
        });
        runtime::register_native(method, Some(Native::Closure(Box::leak(Box::new(closure)))));
        Ok(())
    }
}
