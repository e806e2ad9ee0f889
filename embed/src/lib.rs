//! The `embed` part of rjvm.
