//! The `Module` attribute (JVMS 4.7.25).

use crate::{
    CpIndex, List, ModuleFlags, Result, Table,
    reader::{Item, Reader, record},
};

/// A module declaration.
#[doc = example!(r##"let info = open("module-info.class")?;
let (pool, attribute) = (info.pool(), info.attributes().get(info.pool(), AttributeKind::Module).unwrap());
let AttributeValue::Module(mut module) = attribute.decode(pool)? else { panic!() };
assert_eq!(pool.module_name(module.name)?, b"sample");
assert!(module.requires.get(1).unwrap().flags.contains(ModuleFlags::TRANSITIVE));
assert_eq!(pool.package_name(module.exports.next().unwrap().package)?, b"sample");
assert_eq!(pool.class_name(module.provides.next().unwrap().service)?, b"java/lang/Runnable");"##)]
#[derive(Clone, Debug)]
pub struct Module<'a> {
    /// The `Module` constant of this module.
    pub name: CpIndex,
    /// Whether it is open, synthetic or mandated.
    pub flags: ModuleFlags,
    /// The `Utf8` constant of its version.
    pub version: Option<CpIndex>,
    /// Its `requires` directives.
    pub requires: Table<'a, Requires>,
    /// Its `exports` directives.
    pub exports: List<'a, PackageAccess<'a>>,
    /// Its `opens` directives.
    pub opens: List<'a, PackageAccess<'a>>,
    /// The `Class` constants of its `uses` directives.
    pub uses: Table<'a, CpIndex>,
    /// Its `provides` directives.
    pub provides: List<'a, Provides<'a>>,
}

impl<'a> Module<'a> {
    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self> {
        // A module starts with the same three fields as a dependence on one.
        let Requires { module: name, flags, version } = reader.record("a module's name, flags and version")?;
        Ok(Self {
            name,
            flags,
            version,
            requires: reader.table("the requires directives")?,
            exports: reader.list("the exports directives")?,
            opens: reader.list("the opens directives")?,
            uses: reader.table("the uses directives")?,
            provides: reader.list("the provides directives")?,
        })
    }
}

record! {
    /// A `requires` directive.
    ///
    /// [`Module`] has an example.
    Requires {
        /// The `Module` constant of the dependency.
        module: CpIndex = CpIndex,
        /// Whether it is transitive, static, synthetic or mandated.
        flags: ModuleFlags = ModuleFlags::from_bits_retain,
        /// The `Utf8` constant of the version that was compiled against.
        version: Option<CpIndex> = CpIndex::optional,
    }
}

/// An `exports` or `opens` directive.
///
/// [`Module`] has an example.
#[derive(Clone, Debug)]
pub struct PackageAccess<'a> {
    /// The `Package` constant.
    pub package: CpIndex,
    /// Whether the directive is synthetic or mandated.
    pub flags: ModuleFlags,
    /// The `Module` constants of its `to` clause; empty for all modules.
    pub to: Table<'a, CpIndex>,
}

impl<'a> Item<'a> for PackageAccess<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let package = reader.index("a package index")?;
        let flags = ModuleFlags::from_bits_retain(reader.u16("a directive's flags")?);
        Ok(Self { package, flags, to: reader.table("a list of modules")? })
    }
}

/// A `provides` directive.
///
/// [`Module`] has an example.
#[derive(Clone, Debug)]
pub struct Provides<'a> {
    /// The `Class` constant of the service.
    pub service: CpIndex,
    /// The `Class` constants of its implementations.
    pub with: Table<'a, CpIndex>,
}

impl<'a> Item<'a> for Provides<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        Ok(Self { service: reader.index("a service index")?, with: reader.table("a list of providers")? })
    }
}
