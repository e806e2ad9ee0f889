//! The `jit` part of rjvm.
