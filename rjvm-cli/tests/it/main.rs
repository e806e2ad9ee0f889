//! Tests that start the binaries. They need a JDK.

mod inspect;
mod launcher;
mod support;
