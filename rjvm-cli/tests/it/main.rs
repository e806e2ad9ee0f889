//! Tests that start the binaries. They need a JDK.

mod cache;
mod inspect;
mod launcher;
mod support;
