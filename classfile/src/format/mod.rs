//! The format checks of JVMS 4.8, as strict as HotSpot's and no stricter, with its wording.
//!
//! A class that passes has a constant pool whose references are all of the right kind, legal names, descriptors and
//! flags, and well-formed attributes wherever a JVM reads them. Bytecode and stack maps are left to the verifier, and
//! annotations and generic signatures to reflection.

mod attributes;
mod constants;
mod members;
mod names;

use alloc::{borrow::Cow, format, string::String, vec::Vec};
use core::fmt;

use crate::{
    ClassFile, ClassFlags, ConstantPool, CpIndex, Error, ErrorKind, Result, Tag, Version, class::MAGIC,
    mutf8::to_str_lossy as text, reader::be16,
};

/// What the JVM that defines a class supports.
///
/// ```
/// # use rjvm_classfile::{ClassFile, ErrorKind, FormatOptions};
/// let java_17 = FormatOptions { max_major: 61, enable_preview: false };
/// let error = ClassFile::parse_checked(b"\xca\xfe\xba\xbe\0\0\0\x41", Some(b"New"), &java_17).unwrap_err();
/// assert!(matches!(error.kind(), ErrorKind::UnsupportedVersion(_)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatOptions {
    /// The newest major version.
    pub max_major: u16,
    /// Whether classes of that version may use preview features.
    pub enable_preview: bool,
}

/// Java 25, without preview features.
impl Default for FormatOptions {
    fn default() -> Self {
        Self { max_major: Version::java(25).major, enable_preview: false }
    }
}

impl FormatOptions {
    fn check_version(&self, version: Version, name: &str) -> Result<()> {
        let (Version { major, minor }, max) = (version, self.max_major);
        let message = if major < 45 {
            format!("{name} (class file version {version}) was compiled with an invalid major version")
        } else if major > max {
            format!(
                "{name} has been compiled by a more recent version of the Java Runtime (class file version {version}), \
                 this version of the Java Runtime only recognizes class file versions up to {max}.0"
            )
        } else if major < 56 || minor == 0 || (minor == u16::MAX && major == max && self.enable_preview) {
            return Ok(());
        } else if minor != u16::MAX {
            format!("{name} (class file version {version}) was compiled with an invalid non-zero minor version")
        } else if major != max {
            format!(
                "{name} (class file version {version}) was compiled with preview features that are unsupported. This \
                 version of the Java Runtime only recognizes preview features for class file version {max}.65535"
            )
        } else {
            format!(
                "Preview features are not enabled for {name} (class file version {version}). \
                 Try running with '--enable-preview'"
            )
        };
        Err(Error::new(4, ErrorKind::UnsupportedVersion(message)))
    }
}

impl<'a> ClassFile<'a> {
    /// [`parse`](Self::parse) and [`check_format`](Self::check_format) in one, as a JVM needs to define a class.
    ///
    /// Every error is an [`ErrorKind::Format`], [`ErrorKind::UnsupportedVersion`] or [`ErrorKind::NotAClass`].
    /// `expected_name` only appears in messages.
    pub fn parse_checked(bytes: &'a [u8], expected_name: Option<&[u8]>, options: &FormatOptions) -> Result<Self> {
        let name = expected_name.map_or(Cow::Borrowed("<Unknown>"), text);
        if bytes.len() >= 8 && bytes.starts_with(&MAGIC.to_be_bytes()) {
            options.check_version(Version { minor: be16(bytes, 4), major: be16(bytes, 6) }, &name)?;
        }
        let class = Self::parse(bytes).map_err(|error| reword(&error, &name))?;
        class.check_format(options)?;
        Ok(class)
    }

    /// Checks everything that a JVM checks before it defines a class, apart from its supertypes.
    ///
    /// Every error is an [`ErrorKind::Format`], [`ErrorKind::UnsupportedVersion`] or [`ErrorKind::NotAClass`].
    pub fn check_format(&self, options: &FormatOptions) -> Result<()> {
        let name = self.name().map_or(Cow::Borrowed("<Unknown>"), text);
        options.check_version(self.version(), &name)?;
        let seen = alloc::vec![0; self.pool().count().into()];
        let (pool, major) = (self.pool(), self.version().major);
        let mut checker = Checker { class: self, pool, major, max_major: options.max_major, name, seen };
        let bootstrap_count = checker.constants()?;
        checker.header()?;
        checker.fields()?;
        checker.methods()?;
        checker.class_attributes(bootstrap_count)
    }

    /// The access flags as a JVM takes them: without undefined bits, and with an old interface made abstract.
    pub fn effective_flags(&self) -> ClassFlags {
        effective_class_flags(self.flags().bits(), self.version().major)
    }
}

fn effective_class_flags(bits: u16, major: u16) -> ClassFlags {
    let mut flags = ClassFlags::from_bits_truncate(bits);
    if major < 53 {
        flags -= ClassFlags::MODULE;
    }
    if major < 50 && flags.contains(ClassFlags::INTERFACE) {
        flags |= ClassFlags::ABSTRACT;
    }
    flags
}

/// Turns an error of the reader into the `ClassFormatError` that it stands for.
#[cold]
fn reword(error: &Error, name: &str) -> Error {
    let message = match error.kind() {
        ErrorKind::BadMagic(magic) => format!("Incompatible magic value {magic} in class file {name}"),
        ErrorKind::Truncated(_) => "Truncated class file".into(),
        ErrorKind::TrailingBytes(_) => format!("Extra bytes at the end of class file {name}"),
        ErrorKind::UnknownTag(tag) => format!("Unknown constant tag {tag} in class file {name}"),
        _ => format!("Malformed class file {name}: {error}"),
    };
    Error::new(error.offset(), ErrorKind::Format(message))
}

struct Checker<'c, 'a> {
    class: &'c ClassFile<'a>,
    pool: &'c ConstantPool<'a>,
    major: u16,
    max_major: u16,
    name: Cow<'a, str>,
    /// For each `Utf8` constant, the roles in which it has been found legal, so that long text is scanned only once.
    seen: Vec<u8>,
}

/// Returns a `ClassFormatError` for the byte at `$at` unless `$condition` holds.
macro_rules! ensure {
    ($self:ident, $condition:expr, $at:expr, $($message:tt)*) => {
        if !$condition {
            return Err($self.fail($at as usize, format_args!($($message)*)));
        }
    };
}
use ensure;

impl<'a> Checker<'_, 'a> {
    /// The error for a message that ends by naming the class file.
    #[cold]
    #[inline(never)]
    fn fail(&self, at: usize, message: fmt::Arguments<'_>) -> Error {
        Self::refuse(at, format!("{message} in class file {}", self.name))
    }

    #[cold]
    fn refuse(at: usize, message: String) -> Error {
        Error::new(at, ErrorKind::Format(message))
    }

    fn is(&self, index: CpIndex, tag: Tag) -> bool {
        self.pool.tag(index) == Some(tag)
    }

    fn header(&mut self) -> Result<()> {
        let (class, at) = (self.class, self.class.header_offset());
        self.class_flags(class.flags().bits(), at)?;
        let Ok(name) = class.name() else {
            let index = class.this_class().0;
            return Err(self.fail(at + 2, format_args!("Invalid this class index {index} in constant pool")));
        };
        ensure!(self, !name.starts_with(b"["), at + 2, "Bad class name");
        let super_name = class.super_name().ok().flatten();
        let is_root = class.super_class().is_none() && name == b"java/lang/Object";
        let index = class.super_class().unwrap_or_default().0;
        ensure!(self, super_name.is_some() || is_root, at + 4, "Invalid superclass index {index}");
        ensure!(self, !super_name.is_some_and(|name| name.starts_with(b"[")), at + 4, "Bad superclass name");
        let fits = !class.flags().contains(ClassFlags::INTERFACE) || super_name == Some(b"java/lang/Object");
        ensure!(self, fits, at + 4, "Interfaces must have java.lang.Object as superclass");

        let mut names = Vec::with_capacity(class.interfaces().len());
        for index in class.interfaces() {
            let Ok(name) = self.pool.class_name(index) else {
                return Err(self.fail(at + 6, format_args!("Interface name has bad constant pool index {}", index.0)));
            };
            ensure!(self, !name.starts_with(b"["), at + 6, "Bad interface name");
            names.push((name.len(), name));
        }
        match duplicate(&mut names) {
            Some((_, name)) => Err(self.fail(at + 6, format_args!("Duplicate interface name \"{}\"", text(name)))),
            None => Ok(()),
        }
    }

    /// Checks the flags of this class or of an entry of `InnerClasses`.
    fn class_flags(&self, bits: u16, at: usize) -> Result<()> {
        use ClassFlags as F;
        let (flags, name) = (effective_class_flags(bits, self.major), &self.name);
        if flags.contains(F::MODULE) {
            let message = format!("{name} is not a class because access_flag ACC_MODULE is set");
            return Err(Error::new(at, ErrorKind::NotAClass(message)));
        }
        let illegal = if flags.contains(F::INTERFACE) {
            !flags.contains(F::ABSTRACT) || self.major >= 49 && flags.intersects(F::SUPER | F::ENUM)
        } else {
            self.major >= 49 && flags.contains(F::ANNOTATION)
        };
        if illegal || flags.contains(F::ABSTRACT | F::FINAL) {
            return Err(Self::refuse(at, format!("Illegal class modifiers in class {name}: 0x{:X}", flags.bits())));
        }
        Ok(())
    }
}

/// Sorts `keys`, and returns one that occurs twice.
fn duplicate<T: Ord + Copy>(keys: &mut [T]) -> Option<T> {
    keys.sort_unstable();
    keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
