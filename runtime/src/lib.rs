//! The `runtime` part of rjvm.
