//! Linking the call sites that compilers emit, without starting `java.lang.invoke`.
//!
//! Through the library, a program's first lambda loads and runs hundreds of classes. The VM knows what the standard
//! bootstrap methods would return, so it makes the equivalent itself. It declines whatever is unusual or wrong, and the
//! library then links the site or reports the fault.

mod assembler;
mod concat;
mod conversion;
mod lambda;
mod record;
mod type_switch;

use std::sync::LazyLock;

use classfile::{ConstantPool, CpIndex, ReferenceKind};
use loader::{Hidden, State};
use smallvec::SmallVec;

use self::assembler::ClassWriter;
use super::call_site::Link;
use super::constant::Bootstrap;
use crate::prelude::*;

/// Why a shortcut gave no link.
enum Miss {
    /// The site is the library's to link.
    Declined,
    /// An exception is pending that the library's way would have met too.
    Thrown,
}

type Attempt<T> = core::result::Result<T, Miss>;

impl From<Throw> for Miss {
    fn from(_: Throw) -> Miss {
        Miss::Thrown
    }
}

impl From<classfile::Error> for Miss {
    fn from(_: classfile::Error) -> Miss {
        Miss::Declined
    }
}

impl From<LinkError> for Miss {
    fn from(_: LinkError) -> Miss {
        Miss::Declined
    }
}

fn require(condition: bool) -> Attempt<()> {
    if condition { Ok(()) } else { Err(Miss::Declined) }
}

/// An `invokedynamic` to link.
struct Site {
    from: MethodRef,
    pool: &'static ConstantPool<'static>,
    name: &'static [u8],
    descriptor: &'static [u8],
    arguments: SmallVec<[CpIndex; 8]>,
}

type Linker = fn(&mut Mutator, &Site) -> Attempt<Link>;

/// Each bootstrap method's class and name, its descriptor after the lookup and name, and what stands in for it.
const LINKERS: [(&str, &str, &str, Linker); 5] = [
    (
        "java/lang/invoke/LambdaMetafactory",
        "metafactory",
        "Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;\
         Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;",
        |m, site| lambda::link(m, site, false),
    ),
    ("java/lang/invoke/LambdaMetafactory", "altMetafactory", VARIADIC, |m, site| lambda::link(m, site, true)),
    (
        "java/lang/invoke/StringConcatFactory",
        "makeConcatWithConstants",
        "Ljava/lang/invoke/MethodType;Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
        concat::link,
    ),
    (
        "java/lang/runtime/ObjectMethods",
        "bootstrap",
        "Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/invoke/MethodHandle;)\
         Ljava/lang/Object;",
        record::link,
    ),
    ("java/lang/runtime/SwitchBootstraps", "typeSwitch", VARIADIC, type_switch::link),
];
const LOOKUP_AND_NAME: &[u8] = b"(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;";
const VARIADIC: &str = "Ljava/lang/invoke/MethodType;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;";

/// Whether no property asks the library to link in a particular way, or to show what it generates.
static ENABLED: LazyLock<bool> = LazyLock::new(|| {
    let prefixes = ["java.lang.invoke.", "jdk.invoke.", "jdk.internal.lambda."];
    !vm().options.properties.iter().any(|(name, _)| prefixes.iter().any(|prefix| name.starts_with(prefix)))
});

/// Links the call site that is constant `index`, unless it is the library's to link.
pub(super) fn link(m: &mut Mutator, from: MethodRef, index: u16) -> Result<Option<Link>> {
    match attempt(m, from, index) {
        Ok(link) => Ok(Some(link)),
        Err(Miss::Declined) => Ok(None),
        Err(Miss::Thrown) => Err(Throw),
    }
}

fn attempt(m: &mut Mutator, from: MethodRef, index: u16) -> Attempt<Link> {
    require(*ENABLED)?;
    let Bootstrap { entry, name, descriptor } = Bootstrap::of(from.class(), index).ok_or(Miss::Declined)?;
    let pool = from.class().pool().file().pool();
    let (kind, reference) = pool.method_handle(entry.method)?;
    let bootstrap = pool.member_ref(reference)?;
    let rest = bootstrap.descriptor.strip_prefix(LOOKUP_AND_NAME).filter(|_| kind == ReferenceKind::InvokeStatic);
    let wanted = rest.map(|rest| [bootstrap.class, bootstrap.name, rest]);
    let row = LINKERS.iter().find(|&&(class, name, rest, _)| wanted == Some([class, name, rest].map(str::as_bytes)));
    let site = Site { from, pool, name, descriptor, arguments: entry.arguments.collect() };
    row.ok_or(Miss::Declined).and_then(|&(.., linker)| linker(m, &site))
}

impl Site {
    /// The name for a class that serves this site's class, which must be one that others can name.
    fn helper_name(&self, suffix: &str) -> Attempt<Vec<u8>> {
        require(!self.from.class().is_hidden())?;
        Ok([self.from.class().name().as_bytes(), suffix.as_bytes()].concat())
    }

    /// Defines a hidden class in the nest of this site's class, and initialises it.
    fn define_helper(&self, m: &mut Mutator, class: ClassWriter) -> Attempt<ClassRef> {
        let caller = self.from.class();
        let hidden = Hidden { nest_host: Some(m.nest_host(caller)?), strong: true };
        let mirror = m.mirror(caller)?;
        let protection_domain = m.field(mirror, vm().known.class_protection_domain);
        let source = vm().log.is_on("class,load").then(|| caller.external_name());
        let definition = Definition { protection_domain, class_data: None, source: source.as_deref() };
        define(m, caller.loader(), class, Some(hidden), definition)
    }

    /// Defines a helper whose only method is the adapter.
    fn define_adapter(&self, m: &mut Mutator, class: ClassWriter) -> Attempt<Link> {
        Ok((&self.define_helper(m, class)?.methods()[0], None))
    }
}

/// Defines and initialises a class that the VM has written, which needs no verification.
fn define(
    m: &mut Mutator,
    loader: LoaderRef,
    class: ClassWriter,
    hidden: Option<Hidden>,
    definition: Definition<'_>,
) -> Attempt<ClassRef> {
    let options = DefineOptions { trusted: true, hidden, ..DefineOptions::default() };
    let class = m.define_class(loader, &class.finish().ok_or(Miss::Declined)?, options, definition)?;
    class.interfaces().iter().try_for_each(|&interface| m.link(interface))?;
    vm().area.link(class)?;
    if class.is_hidden() {
        class.set_state(State::Linked);
    }
    m.initialize(class)?;
    Ok(class)
}
