//! Access flags. Undefined bits are kept, so that a class is written back unchanged.

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident { $($flag:ident = $bit:literal),* })*) => {$(
        bitflags::bitflags! {
            $(#[$doc])*
            ///
            /// ```
            #[doc = concat!("let flags = rjvm_classfile::", stringify!($name), "::from_bits_retain(0x1000);")]
            #[doc = concat!("assert_eq!(flags, rjvm_classfile::", stringify!($name), "::SYNTHETIC);")]
            /// ```
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u16 {
                $(#[doc = concat!("`ACC_", stringify!($flag), "`.")] const $flag = $bit;)*
            }
        }

        impl crate::build::Encode for $name {
            #[inline]
            fn encode(&self, out: &mut alloc::vec::Vec<u8>) -> crate::Result<()> {
                self.bits().encode(out)
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_u16(self.bits())
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                u16::deserialize(deserializer).map(Self::from_bits_retain)
            }
        }
    )*};
}

flags! {
    /// The flags of a class (JVMS 4.1).
    ClassFlags {
        PUBLIC = 0x0001, FINAL = 0x0010, SUPER = 0x0020, INTERFACE = 0x0200, ABSTRACT = 0x0400, SYNTHETIC = 0x1000,
        ANNOTATION = 0x2000, ENUM = 0x4000, MODULE = 0x8000
    }
    /// The flags of a field (JVMS 4.5).
    FieldFlags {
        PUBLIC = 0x0001, PRIVATE = 0x0002, PROTECTED = 0x0004, STATIC = 0x0008, FINAL = 0x0010, VOLATILE = 0x0040,
        TRANSIENT = 0x0080, SYNTHETIC = 0x1000, ENUM = 0x4000
    }
    /// The flags of a method (JVMS 4.6).
    MethodFlags {
        PUBLIC = 0x0001, PRIVATE = 0x0002, PROTECTED = 0x0004, STATIC = 0x0008, FINAL = 0x0010, SYNCHRONIZED = 0x0020,
        BRIDGE = 0x0040, VARARGS = 0x0080, NATIVE = 0x0100, ABSTRACT = 0x0400, STRICT = 0x0800, SYNTHETIC = 0x1000
    }
    /// The flags of a nested class, as its source declared them (JVMS 4.7.6).
    InnerClassFlags {
        PUBLIC = 0x0001, PRIVATE = 0x0002, PROTECTED = 0x0004, STATIC = 0x0008, FINAL = 0x0010, INTERFACE = 0x0200,
        ABSTRACT = 0x0400, SYNTHETIC = 0x1000, ANNOTATION = 0x2000, ENUM = 0x4000
    }
    /// The flags of a method parameter (JVMS 4.7.24).
    ParameterFlags { FINAL = 0x0010, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
    /// The flags of a module and of its directives (JVMS 4.7.25). `OPEN` and `TRANSITIVE` share a bit.
    ModuleFlags { OPEN = 0x0020, TRANSITIVE = 0x0020, STATIC_PHASE = 0x0040, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
}
