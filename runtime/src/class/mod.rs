//! The life of a class at run time: loading, its mirror, linking and initialisation.
//!
//! `loader` does the work on class files, and never runs Java. This module calls class loaders for it, with no lock
//! of the VM held.

mod initialization;
mod loading;
mod metaspace;
mod mirror;
mod module;
mod nest;

pub use loading::Definition;
pub(crate) use loading::{define_primordial, derive_early, log_load, patch_modules, primitive_kind};
