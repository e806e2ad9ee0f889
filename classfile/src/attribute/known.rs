//! The one table of predefined attributes: name, first version, contents and how to read them.

use alloc::vec::Vec;

use super::{
    Annotation, Attribute, BootstrapMethod, ElementValue, EnclosingMethod, InnerClass, LineNumber, LocalVariable,
    MethodParameter, Module, RecordComponent, StackMapFrames, TypeAnnotation, annotation,
};
use crate::{Code, ConstantPool, CpIndex, List, Result, Table};

macro_rules! attributes {
    ($reader:ident; $($(#[$doc:meta])* $name:ident $since:literal $(($ty:ty) = $read:expr)?;)*) => {
        /// An attribute that the specification defines.
        ///
        /// ```
        /// # use rjvm_classfile::AttributeKind;
        /// let kind = AttributeKind::from_name(b"NestHost").unwrap();
        /// assert_eq!((kind.name(), kind.since()), ("NestHost", 55));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum AttributeKind { $(#[doc = concat!("`", stringify!($name), "`.")] $name,)* }

        impl AttributeKind {
            /// The attribute with this name.
            #[inline]
            #[allow(non_upper_case_globals)]
            pub fn from_name(name: &[u8]) -> Option<Self> {
                $(const $name: &[u8] = stringify!($name).as_bytes();)*
                match name { $($name => Some(Self::$name),)* _ => None }
            }

            /// The attribute's name.
            #[inline]
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            /// The first major version in which a JVM heeds the attribute. In older files it may hold anything.
            #[inline]
            pub const fn since(self) -> u16 {
                match self { $(Self::$name => $since,)* }
            }
        }

        /// The decoded contents of an attribute; see [`Attribute::decode`].
        #[doc = example!(r##"let attribute = class.attributes().get(pool, AttributeKind::SourceFile).unwrap();
let AttributeValue::SourceFile(name) = attribute.decode(pool)? else { panic!() };
assert_eq!(pool.utf8(name)?, b"Sample.java");"##)]
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum AttributeValue<'a> {
            $($(#[$doc])* $name $(($ty))?,)*
            /// The bytes of an attribute that the specification does not define.
            Unknown(&'a [u8]),
        }

        impl<'a> Attribute<'a> {
            /// Decodes the contents as those of `kind`, whatever the attribute's name.
            #[inline]
            pub fn decode_as(&self, kind: AttributeKind) -> Result<AttributeValue<'a>> {
                self.whole(|$reader| Ok(match kind { $(AttributeKind::$name => AttributeValue::$name $(($read))?,)* }))
            }
        }
    };
}

// HotSpot reads type annotations and `MethodParameters` in files older than the version that introduced them.
attributes! { r;
    /// The constant that a static field starts with.
    ConstantValue 45 (CpIndex) = r.index("a constant index")?;
    /// A method's body.
    Code 45 (Code<'a>) = Code::read(r)?;
    /// The types at a body's branch targets.
    StackMapTable 50 (StackMapFrames<'a>) = StackMapFrames::read(r)?;
    /// The `Class` constants of a `throws` clause.
    Exceptions 45 (Table<'a, CpIndex>) = r.table("the exceptions")?;
    /// The nested classes that the constant pool mentions.
    InnerClasses 45 (Table<'a, InnerClass>) = r.table("the inner classes")?;
    /// Where a local or anonymous class is declared.
    EnclosingMethod 49 (EnclosingMethod) = r.record("an enclosing class and method")?;
    /// Marks something that is not in the source.
    Synthetic 45;
    /// The `Utf8` constant of a generic signature.
    Signature 49 (CpIndex) = r.index("a signature index")?;
    /// The `Utf8` constant of the source file's name.
    SourceFile 45 (CpIndex) = r.index("a file name index")?;
    /// Text for debuggers, such as a source map.
    SourceDebugExtension 45 (&'a [u8]) = r.take(r.rest().len(), "text")?;
    /// Source lines.
    LineNumberTable 45 (Table<'a, LineNumber>) = r.table("line numbers")?;
    /// The names and descriptors of locals.
    LocalVariableTable 45 (Table<'a, LocalVariable>) = r.table("local variables")?;
    /// The names and generic signatures of locals.
    LocalVariableTypeTable 49 (Table<'a, LocalVariable>) = r.table("local variables")?;
    /// Marks something as deprecated.
    Deprecated 45;
    /// Annotations that reflection shows.
    RuntimeVisibleAnnotations 49 (Vec<Annotation>) = annotation::annotations(r)?;
    /// Annotations that only tools see.
    RuntimeInvisibleAnnotations 49 (Vec<Annotation>) = annotation::annotations(r)?;
    /// For each parameter, the annotations that reflection shows.
    RuntimeVisibleParameterAnnotations 49 (Vec<Vec<Annotation>>) = annotation::parameter_annotations(r)?;
    /// For each parameter, the annotations that only tools see.
    RuntimeInvisibleParameterAnnotations 49 (Vec<Vec<Annotation>>) = annotation::parameter_annotations(r)?;
    /// Annotations on uses of types that reflection shows.
    RuntimeVisibleTypeAnnotations 49 (Vec<TypeAnnotation>) = annotation::type_annotations(r)?;
    /// Annotations on uses of types that only tools see.
    RuntimeInvisibleTypeAnnotations 49 (Vec<TypeAnnotation>) = annotation::type_annotations(r)?;
    /// The default of an annotation interface's element.
    AnnotationDefault 49 (ElementValue) = annotation::element_value(r, 0)?;
    /// What links call sites and computes dynamic constants.
    BootstrapMethods 51 (List<'a, BootstrapMethod<'a>>) = r.list("the bootstrap methods")?;
    /// The names and flags of parameters.
    MethodParameters 45 (Table<'a, MethodParameter>) = {
        let count = r.u8("the parameter count")?;
        r.records(count.into(), "the parameters")?
    };
    /// A module declaration.
    Module 53 (alloc::boxed::Box<Module<'a>>) = Module::read(r)?.into();
    /// The `Package` constants of a module.
    ModulePackages 53 (Table<'a, CpIndex>) = r.table("the packages")?;
    /// The `Class` constant of a module's main class.
    ModuleMainClass 53 (CpIndex) = r.index("a class index")?;
    /// The `Class` constant of the host of this class's nest.
    NestHost 55 (CpIndex) = r.index("a class index")?;
    /// The `Class` constants of the other members of this class's nest.
    NestMembers 55 (Table<'a, CpIndex>) = r.table("the nest members")?;
    /// The components of a record class.
    Record 60 (List<'a, RecordComponent<'a>>) = r.list("the record components")?;
    /// The `Class` constants of a sealed class's `permits` clause.
    PermittedSubclasses 61 (Table<'a, CpIndex>) = r.table("the permitted subclasses")?;
}

impl<'a> Attribute<'a> {
    /// Which predefined attribute this is, going by its name.
    #[inline]
    pub fn kind(&self, pool: &ConstantPool<'_>) -> Result<Option<AttributeKind>> {
        self.name(pool).map(AttributeKind::from_name)
    }

    /// Decodes the contents according to the attribute's name. An attribute that is newer than its class file is
    /// [`Unknown`](AttributeValue::Unknown), as it is to a JVM.
    #[inline]
    pub fn decode(&self, pool: &ConstantPool<'_>) -> Result<AttributeValue<'a>> {
        match self.kind(pool)? {
            Some(kind) if kind.since() <= pool.major() => self.decode_as(kind),
            _ => Ok(AttributeValue::Unknown(self.data)),
        }
    }
}
