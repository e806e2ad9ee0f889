//! The `natives` part of rjvm.
