//! The `loader` part of rjvm.
