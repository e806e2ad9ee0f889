//! The `verifier` part of rjvm.
