//! The `interp` part of rjvm.
