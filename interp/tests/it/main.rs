//! Tests of the translation, which need no VM. Running the code is tested through the `rjvm` binary.

mod translation;
