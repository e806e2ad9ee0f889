//! The native side of the Java class library: JNI, the `JVM_*` interface, and the natives that the VM supplies itself.

mod invoke;
mod loading;
mod reflect;
mod stack;
