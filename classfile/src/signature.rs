//! Generic signatures (JVMS 4.7.9.1), as trees that borrow their names. They display as Java source does.
//!
//! ```
//! # use rjvm_classfile::signature::MethodSignature;
//! let sort = MethodSignature::parse(b"<T::Ljava/lang/Comparable<-TT;>;>(Ljava/util/List<TT;>;)V")?;
//! assert_eq!(sort.type_parameters[0].to_string(), "T extends java.lang.Comparable<? super T>");
//! assert_eq!(sort.parameters[0].to_string(), "java.util.List<T>");
//! # Ok::<(), rjvm_classfile::Error>(())
//! ```

use alloc::{boxed::Box, vec::Vec};
use core::fmt;

use crate::{Error, ErrorKind, FieldType, Result, mutf8::to_str_lossy};

/// How deep type arguments may nest.
pub const MAX_SIGNATURE_DEPTH: usize = 256;

/// The generic type of a field, parameter, result or local.
///
/// ```
/// # use rjvm_classfile::signature::TypeSignature;
/// let entries = TypeSignature::parse(b"[Ljava/util/Map<TK;*>.Entry;")?;
/// assert_eq!(entries.to_string(), "java.util.Map<K, ?>.Entry[]");
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeSignature<'a> {
    /// A primitive type.
    Primitive(FieldType<'a>),
    /// A class or interface: the outermost class with its package, then each inner class.
    Class(Vec<ClassPart<'a>>),
    /// A type variable.
    Variable(&'a [u8]),
    /// An array: its dimensions, and an element that is no array.
    Array(u8, Box<TypeSignature<'a>>),
}

/// One class in a [`TypeSignature::Class`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassPart<'a> {
    /// Its name.
    pub name: &'a [u8],
    /// Its type arguments.
    pub arguments: Vec<TypeArgument<'a>>,
}

/// An argument of a generic class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeArgument<'a> {
    /// `?`.
    Any,
    /// The type itself.
    Exact(TypeSignature<'a>),
    /// `? extends` the type.
    Extends(TypeSignature<'a>),
    /// `? super` the type.
    Super(TypeSignature<'a>),
}

/// The declaration of a type variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeParameter<'a> {
    /// The variable's name.
    pub name: &'a [u8],
    /// Its bound that is not an interface.
    pub class_bound: Option<TypeSignature<'a>>,
    /// Its other bounds.
    pub interface_bounds: Vec<TypeSignature<'a>>,
}

/// The generic signature of a class or interface.
///
/// ```
/// # use rjvm_classfile::signature::ClassSignature;
/// let list = ClassSignature::parse(b"<E:Ljava/lang/Object;>Ljava/lang/Object;Ljava/util/Collection<TE;>;")?;
/// assert_eq!(list.interfaces[0].to_string(), "java.util.Collection<E>");
/// # Ok::<(), rjvm_classfile::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassSignature<'a> {
    /// The type variables that it declares.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// Its superclass.
    pub superclass: TypeSignature<'a>,
    /// Its direct superinterfaces.
    pub interfaces: Vec<TypeSignature<'a>>,
}

/// The generic signature of a method. The [module](self) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodSignature<'a> {
    /// The type variables that it declares.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// The types of the parameters that its source declares.
    pub parameters: Vec<TypeSignature<'a>>,
    /// Its return type, or `None` for `void`.
    pub result: Option<TypeSignature<'a>>,
    /// Its `throws` clause. A compiler may leave this empty if no type variable is thrown.
    pub throws: Vec<TypeSignature<'a>>,
}

impl<'a> TypeSignature<'a> {
    /// Parses a whole signature.
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        Parser::whole(text, Parser::any_type)
    }
}

impl<'a> ClassSignature<'a> {
    /// Parses a whole signature.
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        Parser::whole(text, |parser| {
            let (type_parameters, superclass) = (parser.type_parameters()?, parser.class_type()?);
            let interfaces = parser.repeat(|parser| parser.peek().is_some(), Parser::class_type)?;
            Ok(Self { type_parameters, superclass, interfaces })
        })
    }
}

impl<'a> MethodSignature<'a> {
    /// Parses a whole signature.
    pub fn parse(text: &'a [u8]) -> Result<Self> {
        Parser::whole(text, |parser| {
            let type_parameters = parser.type_parameters()?;
            parser.require(b'(', "'(' in a method signature")?;
            let parameters = parser.repeat(|parser| !parser.eat(b')'), Parser::any_type)?;
            let result = if parser.eat(b'V') { None } else { Some(parser.any_type()?) };
            let throws = parser.repeat(|parser| parser.eat(b'^'), Parser::reference_type)?;
            Ok(Self { type_parameters, parameters, result, throws })
        })
    }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn whole<T>(text: &'a [u8], parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut parser = Self { text, at: 0, depth: 0 };
        let value = parse(&mut parser)?;
        if parser.peek().is_none() { Ok(value) } else { Err(Error::expected(parser.at, "the end of a signature")) }
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn require(&mut self, byte: u8, expected: &'static str) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(Error::expected(self.at, expected)) }
    }

    fn repeat<T>(&mut self, has_more: fn(&mut Self) -> bool, parse: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        core::iter::from_fn(|| has_more(self).then(|| parse(self))).collect()
    }

    /// Parses the list between angle brackets, if one comes next.
    fn bracketed<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if !self.eat(b'<') {
            return Ok(Vec::new());
        }
        if self.depth == MAX_SIGNATURE_DEPTH {
            return Err(Error::new(self.at, ErrorKind::TooLarge("type arguments nested more than 256 deep")));
        }
        self.depth += 1;
        let mut list = alloc::vec![parse(self)?];
        while !self.eat(b'>') {
            list.push(parse(self)?);
        }
        self.depth -= 1;
        Ok(list)
    }

    fn name(&mut self) -> Result<&'a [u8]> {
        let rest = &self.text[self.at..];
        let len = rest.iter().take_while(|byte| !b".;[<>:".contains(byte)).count();
        self.at += len;
        if len > 0 { Ok(&rest[..len]) } else { Err(Error::expected(self.at, "a name")) }
    }

    fn any_type(&mut self) -> Result<TypeSignature<'a>> {
        let Some(primitive) = self.peek().and_then(FieldType::primitive) else { return self.reference_type() };
        self.at += 1;
        Ok(TypeSignature::Primitive(primitive))
    }

    fn reference_type(&mut self) -> Result<TypeSignature<'a>> {
        if self.eat(b'T') {
            let name = self.name()?;
            return self.require(b';', "';' after a type variable").map(|()| TypeSignature::Variable(name));
        }
        let start = self.at;
        while self.eat(b'[') {}
        match u8::try_from(self.at - start) {
            Ok(0) => self.class_type(),
            Ok(dimensions) => Ok(TypeSignature::Array(dimensions, Box::new(self.any_type()?))),
            Err(_) => Err(Error::new(start, ErrorKind::TooLarge("an array of more than 255 dimensions"))),
        }
    }

    fn class_type(&mut self) -> Result<TypeSignature<'a>> {
        self.require(b'L', "a type")?;
        let mut parts = Vec::with_capacity(1);
        while parts.is_empty() || self.eat(b'.') {
            parts.push(ClassPart { name: self.name()?, arguments: self.bracketed(Self::type_argument)? });
        }
        self.require(b';', "';' after a class type").map(|()| TypeSignature::Class(parts))
    }

    fn type_argument(&mut self) -> Result<TypeArgument<'a>> {
        Ok(match self.peek() {
            _ if self.eat(b'*') => TypeArgument::Any,
            _ if self.eat(b'+') => TypeArgument::Extends(self.reference_type()?),
            _ if self.eat(b'-') => TypeArgument::Super(self.reference_type()?),
            _ => TypeArgument::Exact(self.reference_type()?),
        })
    }

    fn type_parameters(&mut self) -> Result<Vec<TypeParameter<'a>>> {
        self.bracketed(|parser| {
            let name = parser.name()?;
            parser.require(b':', "':' after the name of a type parameter")?;
            let has_bound = matches!(parser.peek(), Some(b'L' | b'T' | b'['));
            let class_bound = has_bound.then(|| parser.reference_type()).transpose()?;
            let interface_bounds = parser.repeat(|parser| parser.eat(b':'), Self::reference_type)?;
            Ok(TypeParameter { name, class_bound, interface_bounds })
        })
    }
}

/// Writes `items`, if there are any, with `first` before them and `between` between them.
fn list<T: fmt::Display>(
    f: &mut fmt::Formatter<'_>,
    [first, between]: [&str; 2],
    items: impl IntoIterator<Item = T>,
) -> fmt::Result {
    let mut items = items.into_iter().enumerate();
    items.try_for_each(|(position, item)| write!(f, "{}{item}", if position == 0 { first } else { between }))
}

impl fmt::Display for TypeSignature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(primitive) => primitive.fmt(f),
            Self::Class(parts) => list(f, ["", "."], parts),
            Self::Variable(name) => to_str_lossy(name).fmt(f),
            Self::Array(dimensions, element) => write!(f, "{element}{}", "[]".repeat(usize::from(*dimensions))),
        }
    }
}

impl fmt::Display for ClassPart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        FieldType::Object(self.name).fmt(f)?;
        list(f, ["<", ", "], &self.arguments)?;
        if self.arguments.is_empty() { Ok(()) } else { f.write_str(">") }
    }
}

impl fmt::Display for TypeArgument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("?"),
            Self::Exact(ty) => ty.fmt(f),
            Self::Extends(bound) => write!(f, "? extends {bound}"),
            Self::Super(bound) => write!(f, "? super {bound}"),
        }
    }
}

impl fmt::Display for TypeParameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        to_str_lossy(self.name).fmt(f)?;
        list(f, [" extends ", " & "], self.class_bound.iter().chain(&self.interface_bounds))
    }
}
