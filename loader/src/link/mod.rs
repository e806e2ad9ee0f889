//! Linking (JVMS 5.4): resolution, access control, method selection and loader constraints.

mod access;
mod constraints;
mod polymorphic;
mod resolve;
mod select;

pub(crate) use access::{Denial, class_access};
pub(crate) use constraints::Constraints;
pub(crate) use polymorphic::PolymorphicInstances;
