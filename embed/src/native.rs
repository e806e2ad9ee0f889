//! Rust closures as the bodies of Java's `native` methods.
//!
//! Each such method is bound to one JNI function, [`entry`], so compiled code calls it as directly as any other. The
//! thread then counts as stopped, and runs again only to convert an object or to throw.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use classfile::MethodDescriptor;
use runtime::Native;
use runtime::prelude::{Args, ClassRef, Kind, MethodRef, Mutator, Result, Slot, Throw, Value};

use crate::attach::in_java;
use crate::call::{class_of, fit, type_names};
use crate::convert::{from_slot, sealed as convert};
use crate::{Class, Error, FromJava};

/// What a failed closure returns.
type Cause = Box<dyn std::error::Error>;

/// A native method, and the class that it returns unless that is `void`.
#[derive(Clone, Copy)]
pub struct Target {
    method: MethodRef,
    returns: Option<ClassRef>,
}

/// These run inside the VM, so nothing outside can name them. Their results are as JNI returns them.
pub mod sealed {
    use super::*;

    pub trait Returned {
        fn into_java(self, m: &mut Mutator, target: Target) -> Result<Slot>;
    }

    pub trait Function<A>: Send + Sync + 'static {
        const ARITY: usize;
        fn run(&self, m: &mut Mutator, target: Target, args: Args) -> Result<Slot>;
    }
}

/// A closure that can be a native method. It takes up to eight [`FromJava`] values. It returns `()`, a
/// [`ToJava`](crate::ToJava) value, or a `Result` of either.
pub trait NativeFunction<A>: sealed::Function<A> {}
impl<A, F: sealed::Function<A>> NativeFunction<A> for F {}

/// Runs `work`, which may touch objects.
#[inline(never)]
fn running<T>(m: &mut Mutator, work: impl FnOnce(&mut Mutator) -> T) -> T {
    m.leave_native();
    let result = work(m);
    m.enter_native();
    result
}

/// Runs the host's code, which may block or call Java. A panic must not unwind Java's frames.
#[inline(always)]
fn host<T>(m: &mut Mutator, work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|cause| {
        let message = cause.downcast_ref::<String>().map(String::as_str).or(cause.downcast_ref::<&str>().copied());
        let message = format!("Rust code panicked: {}", message.unwrap_or("no message"));
        running(m, |m| m.throw_new("java/lang/Error", message))
    })
}

fn cannot_return(m: &mut Mutator, method: MethodRef, what: &str) -> Throw {
    m.throw_new("java/lang/ClassCastException", format_args!("{method} cannot return {what}"))
}

impl sealed::Returned for () {
    #[inline(always)]
    fn into_java(self, m: &mut Mutator, Target { method, returns }: Target) -> Result<Slot> {
        if returns.is_none() { Ok(0) } else { Err(running(m, |m| cannot_return(m, method, "void"))) }
    }
}

impl<T: convert::To> sealed::Returned for T {
    #[inline(always)]
    fn into_java(self, m: &mut Mutator, Target { method, returns }: Target) -> Result<Slot> {
        let Some(class) = returns else { return Ok(0) };
        if let Some((_, value)) = self.as_primitive().filter(|&(kind, _)| kind == method.return_kind()) {
            return Ok(value.to_slot(m));
        }
        running(m, |m| {
            let result = self.to_java(m)?;
            match fit(m, class, result, true)? {
                Some(Value::Object(Some(object))) => Ok(object.as_ptr().expose_provenance() as Slot),
                Some(value) => Ok(value.to_slot(m)),
                None => Err(cannot_return(m, method, &type_names(m, &[result]))),
            }
        })
    }
}

impl<T: sealed::Returned, E: Into<Cause>> sealed::Returned for std::result::Result<T, E> {
    #[inline(always)]
    fn into_java(self, m: &mut Mutator, target: Target) -> Result<Slot> {
        match self {
            Ok(value) => value.into_java(m, target),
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
    running(m, |m| match described {
        Ok(Ok(exception)) => m.throw(exception.handle()),
        Ok(Err(message)) => m.throw_new("java/lang/RuntimeException", message),
        Err(thrown) => thrown,
    })
}

#[inline(always)]
fn argument<T: FromJava>(m: &mut Mutator, method: MethodRef, args: Args, index: usize) -> Result<T> {
    let kind = method.argument_kinds()[index];
    // A collection may be moving a reference, but never writes a primitive's slot.
    if kind != Kind::Reference
        && let Some(value) = T::from_primitive(m, kind, args.slot(index))
    {
        return Ok(value);
    }
    running(m, |m| {
        from_slot(m, kind, args.slot(index))
            .map_err(|got| m.throw_new("java/lang/IllegalArgumentException", format_args!("{method} got {got}")))
    })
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
            fn run(&self, m: &mut Mutator, target: Target, _args: Args) -> Result<Slot> {
                $(let $name = argument(m, target.method, _args, $index)?;)*
                host(m, || self($($name),*))?.into_java(m, target)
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

type Body = Box<dyn Fn(&mut Mutator, Args) -> Result<Slot> + Send + Sync>;

/// A link of a chain that only grows. A method's last binding is in force.
struct Binding {
    method: usize,
    body: Body,
    next: OnceLock<&'static Binding>,
}

/// The chain that has the bindings of the method at this address.
fn chain(method: usize) -> &'static OnceLock<&'static Binding> {
    static CHAINS: [OnceLock<&Binding>; 1021] = [const { OnceLock::new() }; 1021];
    &CHAINS[method % CHAINS.len()]
}

fn bind(method: MethodRef, body: Body) {
    let address = std::ptr::from_ref(method).addr();
    let binding = &*Box::leak(Box::new(Binding { method: address, body, next: OnceLock::new() }));
    let mut link = chain(address);
    while link.set(binding).is_err() {
        link = &link.wait().next;
    }
    runtime::register_native(method, Some(Native::Foreign(entry as *const _)));
}

/// A result in both of the registers that a C function can return it in.
#[repr(C)]
struct EitherRegister(u64, f64);

/// Serves as a JNI function of any signature, since it takes the arguments from the method's frame.
extern "C" fn entry(m: &mut Mutator) -> EitherRegister {
    let (method, args) = m.newest_native_call(|_| true).expect("a native method is running");
    let address = std::ptr::from_ref(method).addr();
    let bindings = std::iter::successors(chain(address).get(), |binding| binding.next.get());
    let binding = bindings.filter(|binding| binding.method == address).last().expect("only `bind` installs this");
    // After a `Throw` the caller finds the exception pending, and ignores the result.
    let result = (binding.body)(m, args).unwrap_or(0);
    EitherRegister(result, f64::from_bits(result))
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
        bind(method, Box::new(move |m, args| function.run(m, Target { method, returns }, args)));
        Ok(())
    }
}
