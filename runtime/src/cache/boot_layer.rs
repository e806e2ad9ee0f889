//! The boot layer of modules, kept between runs.
//!
//! Building it is most of the library's start-up, and the result depends only on the JDK and the main module. The
//! library is made to take it from an archive: it looks for its three loaders in `ArchivedClassLoaders` and for the
//! layer in `ArchivedBootLayer`, and gives the application loader its class path afterwards.

use loader::{ClassRef, ExportTarget, ModuleDefinition, ModuleRef, Symbol};

use super::objects::{self, Graph, Numbering, Rules};
use super::{Decoder, Encoder, Key};
use crate::{Handle, Mutator, Ref, Result, Throw, vm};

const LOADERS: &str = "jdk/internal/loader/ArchivedClassLoaders";
const LOADERS_FIELD: &str = "archivedClassLoaders";
const BUILTIN_LOADER: &str = "jdk/internal/loader/BuiltinClassLoader";

/// The numbers of the two roots.
const LOADERS_ROOT: u32 = 1;
const LAYER_ROOT: u32 = 2;

/// Stand in for the number of a module's object as the target of a relation.
const EVERY_MODULE: u32 = 0;
const EVERY_UNNAMED_MODULE: u32 = u32::MAX;

/// The state that belongs to one run, which the library makes anew.
const OMITTED: [(&str, &str); 2] = [("java/lang/ClassLoader", "classLoaderValueMap"), (BUILTIN_LOADER, "ucp")];

/// The packages and classes whose instances are plain data.
const PLAIN: [&str; 11] = [
    "java/lang/Integer",
    "java/lang/Module",
    "java/lang/ModuleLayer",
    "java/lang/Object",
    "java/lang/String",
    "java/lang/module/",
    "java/net/URI",
    "java/security/",
    "java/util/",
    "jdk/internal/loader/",
    "jdk/internal/module/",
];

/// The key of this run's boot layer, unless a flag bears on it.
fn key() -> Option<Key> {
    let options = &vm().options;
    // With assertions on, the library checks that an archive is used only without a main module.
    let flags = &options.assertions;
    if flags.system || !flags.packages.is_empty() || !flags.classes.is_empty() || !options.boot_append.is_empty() {
        return None;
    }
    let mut key = Key::new("modules")?.with_file(vm().area.image().path())?;
    for (name, value) in &options.properties {
        match name.as_str() {
            "jdk.module.main" => key = key.with(value.as_bytes()),
            "jdk.module.main.class" => {}
            _ if ["jdk.module.", "jdk.system.module.", "jdk.boot."].iter().any(|it| name.starts_with(it)) => {
                return None;
            }
            _ => {}
        }
    }
    Some(key)
}

impl Mutator {
    /// Runs `start`, which starts the module system and says whether that worked, with the boot layer of an earlier
    /// run if there is one. Otherwise the new layer is stored.
    pub(crate) fn with_cached_boot_layer(&mut self, start: impl FnOnce(&mut Mutator) -> Result<bool>) -> Result<bool> {
        let Some((store, key)) = vm().cache.as_ref().and_then(|store| Some((store, key()?))) else {
            return start(self);
        };
        let restored = store.get(&key).and_then(|entry| self.scope(|m| m.restore(Decoder(&entry))));
        if !self.pending.is_null() {
            return Err(Throw);
        }
        let started = start(self)?;
        match restored {
            // Identity hashes go on as they would have without the cache.
            Some(hash_state) => self.hash_state.set(hash_state),
            None if started => store.put(&key, || self.encode_boot_layer()),
            None => {}
        }
        Ok(started)
    }

    fn encode_boot_layer(&self) -> Option<Encoder> {
        let loaders = self.static_object(LOADERS, LOADERS_FIELD)?;
        let layer = self.static_object("java/lang/System", "bootLayer")?;
        let omitted: Option<Vec<_>> = OMITTED.iter().map(|&(class, name)| loaded(class)?.find_field(name)).collect();
        // The library puts these back in its static fields itself.
        let offsets = loaders.class().shape().reference_offsets();
        let copied: Vec<_> = offsets.iter().filter_map(|&offset| loaders.object(offset)).collect();
        let rules = Rules { allows: &may_be_stored, omitted: &omitted?, copied: &copied };

        let mut out = Encoder::default();
        out.number(self.hash_state.get());
        let numbering = objects::encode(self, &[loaders, layer], &rules, &mut out)?;
        self.encode_modules(&numbering, &mut out)?;
        Some(out)
    }

    fn static_object(&self, class: &str, field: &str) -> Option<Ref<'_>> {
        let class = loaded(class)?;
        self.read_root(class.mirror())?.object(class.find_field(field)?.offset())
    }

    /// Encodes what the library has told the VM about modules: first their definitions, then their relations.
    fn encode_modules(&self, numbering: &Numbering<'_>, out: &mut Encoder) -> Option<()> {
        let number = |module: ModuleRef| numbering.get(self.read_root(module.object())?);
        let with_packages = |module: ModuleRef| (module, module.packages().map(|it| it.name()).collect::<Vec<_>>());
        let modules: Vec<_> = vm().area.named_modules().into_iter().map(with_packages).collect();
        out.number(modules.len() as u32);
        for (module, packages) in &modules {
            out.number(number(module)?);
            out.number(module.is_open().into());
            for text in [module.name(), module.version(), module.location()] {
                out.list(text.as_slice(), |out, text| out.bytes(text.as_bytes()));
            }
            out.list(packages, |out, package| out.bytes(package.as_bytes()));
        }
        for (module, names) in &modules {
            let reads = module.read_modules().into_iter().map(|to| to.map_or(Some(EVERY_UNNAMED_MODULE), number));
            out.list(&reads.collect::<Option<Vec<_>>>()?, |out, &to| out.number(to));
            let exports = module.exports().into_iter().map(|(name, to)| {
                let to = match to {
                    ExportTarget::All => EVERY_MODULE,
                    ExportTarget::AllUnnamed => EVERY_UNNAMED_MODULE,
                    ExportTarget::Module(to) => number(to)?,
                };
                Some([names.iter().position(|&it| it == name)? as u32, to])
            });
            out.list(&exports.collect::<Option<Vec<_>>>()?, |out, pair| pair.iter().for_each(|&it| out.number(it)));
        }
        Some(())
    }

    /// Hands the library a stored boot layer, and returns the state of identity hashes that goes with it. With `None`,
    /// the library has been handed nothing, or an exception is pending.
    fn restore(&mut self, mut input: Decoder<'_>) -> Option<u32> {
        let hash_state = input.number()?;
        // SAFETY: the entry's key has the build and the JDK, and its checksum holds.
        let graph = unsafe { objects::decode(self, &mut input) }?;
        // Once this class is initialised, the library has made tables of its own.
        if loaded(BUILTIN_LOADER)?.is_initialized() {
            return None;
        }
        let result = self.hand_over(&graph, input);
        if result.is_none() && self.pending.is_null() {
            self.throw_new("java/lang/InternalError", "the cached module graph is unusable: try --cache=clear");
        }
        result.map(|()| hash_state)
    }

    fn hand_over(&mut self, graph: &Graph, input: Decoder<'_>) -> Option<()> {
        let roots = [
            (LOADERS, LOADERS_FIELD, LOADERS_ROOT, None),
            (
                "jdk/internal/module/ArchivedBootLayer",
                "archivedBootLayer",
                LAYER_ROOT,
                Some("(Ljava/lang/ModuleLayer;)V"),
            ),
        ];
        for (class, field, root, wrapper) in roots {
            let (class, root) = (self.initialize_named(class).ok()?, graph.get(root)?);
            let value =
                wrapper.map_or(Ok(root), |descriptor| self.construct(class, descriptor, &[root.into()])).ok()?;
            let mirror = self.mirror(class).ok()?;
            self.set_field(mirror, class.find_field(field)?.offset(), Some(value));
        }
        self.define_modules(graph, input)?;
        graph.classes.iter().try_for_each(|&class| self.initialize(class).ok())
    }

    fn define_modules(&mut self, graph: &Graph, mut input: Decoder<'_>) -> Option<()> {
        let symbols = |input: &mut Decoder<'_>| input.list(|input| Some(vm().area.intern(input.bytes()?)));
        let modules: Vec<(ModuleRef, Vec<Symbol>)> = input.list(|input| {
            let (object, is_open): (Handle, _) = (graph.get(input.number()?)?, input.number()? != 0);
            let (name, version, location) = (symbols(input)?.pop()?, symbols(input)?.pop(), symbols(input)?.pop());
            let packages = symbols(input)?;
            let definition = ModuleDefinition { name, version, location, is_open, packages: &packages };
            Some((self.define_module(object, definition).ok()?, packages))
        })?;
        let mut target = |number| match number {
            EVERY_MODULE => Some(ExportTarget::All),
            EVERY_UNNAMED_MODULE => Some(ExportTarget::AllUnnamed),
            _ => self.module_of(graph.get(number)?).ok().map(ExportTarget::Module),
        };
        for (module, packages) in modules {
            input.list(|input| {
                module.add_reads(if let ExportTarget::Module(to) = target(input.number()?)? { Some(to) } else { None });
                Some(())
            })?;
            input.list(|input| {
                let package = *packages.get(input.number()? as usize)?;
                module.add_exports(package, target(input.number()?)?).ok()
            })?;
        }
        Some(())
    }
}

fn loaded(name: &str) -> Option<ClassRef> {
    vm().area.boot_loader().find(vm().area.existing_symbol(name.as_bytes())?)
}

fn may_be_stored(object: Ref<'_>) -> bool {
    /// The flags of a `ModuleResolution` that ask for a warning, which the library prints as it builds the layer.
    const WARNINGS: i32 = 0xe;
    let class = object.class();
    let name = class.name().as_bytes();
    if name == b"jdk/internal/module/ModuleResolution" {
        return class.find_field("value").is_some_and(|field| object.get::<i32>(field.offset()) & WARNINGS == 0);
    }
    let is_listed = |it: &&str| if it.ends_with('/') { name.starts_with(it.as_bytes()) } else { name == it.as_bytes() };
    class.loader().is_boot()
        && (class.is_array() || PLAIN.iter().any(is_listed))
        && !(class.element().is_hidden() || class.has_finalizer() || class.is_subtype_of(vm().known.reference))
}
