//! The optimising compiler of rjvm.

pub mod ir;
pub mod passes;
