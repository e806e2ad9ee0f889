//! The `gc` part of rjvm.
