//! Why a class could not be loaded or linked.

/// The Java error to throw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum ErrorKind {
    AbstractMethod,
    ClassCircularity,
    ClassFormat,
    IllegalAccess,
    IllegalArgument,
    IllegalState,
    IncompatibleClassChange,
    Linkage,
    NoClassDefFound,
    NoSuchField,
    NoSuchMethod,
    /// The method area is at its limit. Unloading classes may make room.
    OutOfMemory,
    Security,
    UnsupportedClassVersion,
    Verify,
}

impl ErrorKind {
    /// The internal name of the throwable's class.
    pub const fn class_name(self) -> &'static str {
        match self {
            Self::AbstractMethod => "java/lang/AbstractMethodError",
            Self::ClassCircularity => "java/lang/ClassCircularityError",
            Self::ClassFormat => "java/lang/ClassFormatError",
            Self::IllegalAccess => "java/lang/IllegalAccessError",
            Self::IllegalArgument => "java/lang/IllegalArgumentException",
            Self::IllegalState => "java/lang/IllegalStateException",
            Self::IncompatibleClassChange => "java/lang/IncompatibleClassChangeError",
            Self::Linkage => "java/lang/LinkageError",
            Self::NoClassDefFound => "java/lang/NoClassDefFoundError",
            Self::NoSuchField => "java/lang/NoSuchFieldError",
            Self::NoSuchMethod => "java/lang/NoSuchMethodError",
            Self::OutOfMemory => "java/lang/OutOfMemoryError",
            Self::Security => "java/lang/SecurityException",
            Self::UnsupportedClassVersion => "java/lang/UnsupportedClassVersionError",
            Self::Verify => "java/lang/VerifyError",
        }
    }
}

/// A Java error that has not been thrown yet.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", kind.class_name().replace('/', "."))]
pub struct LinkError {
    /// Its class.
    pub kind: ErrorKind,
    /// Its message.
    pub message: String,
}

impl From<classfile::Error> for LinkError {
    #[cold]
    fn from(error: classfile::Error) -> LinkError {
        use classfile::ErrorKind::*;
        let (kind, message) = match error.kind() {
            Format(message) => (ErrorKind::ClassFormat, message.clone()),
            UnsupportedVersion(message) => (ErrorKind::UnsupportedClassVersion, message.clone()),
            NotAClass(message) => (ErrorKind::NoClassDefFound, message.clone()),
            _ => (ErrorKind::ClassFormat, error.to_string()),
        };
        LinkError { kind, message }
    }
}

/// Returns a [`LinkError`] of the given kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)*) => {{
        std::hint::cold_path();
        return Err($crate::LinkError { kind: $crate::ErrorKind::$kind, message: format!($($message)*) });
    }};
}
pub(crate) use fail;
