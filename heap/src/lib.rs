//! The `heap` part of rjvm.
