//! The method area of a JVM: finding, deriving and linking classes (JVMS 5.3 and 5.4).
//!
//! The crate never runs Java and keeps no global state. Defining a class takes three calls on a [`MethodArea`]:
//! [`parse`](MethodArea::parse) names the supertypes, the caller loads them, [`derive`](MethodArea::derive) builds
//! the [`Class`], and [`record`](MethodArea::record) publishes it.
//!
//! All metadata lies below 2 GB, so its addresses are positive 32-bit numbers. References to it are `'static`, but
//! they last only as long as the class's loader: the caller of [`MethodArea::unload`] vouches that none remain.

/// Gives a type that lives in the method area identity by address.
macro_rules! identified_by_address {
    ($name:ident) => {
        impl $name {
            /// Where this lies in the method area.
            #[inline(always)]
            pub fn address(&self) -> u32 {
                self as *const Self as usize as u32
            }

            /// The inverse of [`address`](Self::address).
            ///
            /// # Safety
            /// `address` came from that method, and the owning loader has not been unloaded.
            #[inline(always)]
            pub unsafe fn from_address(address: u32) -> &'static Self {
                // SAFETY: the caller vouches for the address.
                unsafe { &*(address as usize as *const Self) }
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $name {}

        impl std::hash::Hash for $name {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                state.write_u32(self.address());
            }
        }
    };
}

mod annotation;
mod area;
mod boot;
mod class;
mod derive;
mod error;
mod field;
mod kind;
mod link;
mod loader_data;
mod memory;
mod method;
mod module;
mod origin;
mod pool;
mod subtype;
mod symbol;

pub use area::{Config, InjectedField, MethodArea};
pub use boot::{BootSource, Image, ImageError};
pub use class::{Class, State};
pub use derive::{DefineOptions, Hidden, Parsed, Source};
pub use error::{ErrorKind, LinkError};
pub use field::Field;
pub use kind::Kind;
pub use loader_data::LoaderData;
pub use memory::MemoryUsage;
pub use method::{Method, MethodSlots};
pub use module::{ExportTarget, Module, ModuleDefinition, Package};
pub use origin::{describe_origin, describe_origin_and_parent, describe_origins};
pub use pool::{ConstantPool, MemberRef, Resolved};
pub use symbol::Symbol;

/// A class, interface, array type or primitive type.
pub type ClassRef = &'static Class;
/// A method.
pub type MethodRef = &'static Method;
/// A field.
pub type FieldRef = &'static Field;
/// A class loader.
pub type LoaderRef = &'static LoaderData;
/// A module.
pub type ModuleRef = &'static Module;
