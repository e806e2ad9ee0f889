//! The `classfile` part of rjvm.
