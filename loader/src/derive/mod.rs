//! Making a [`Class`] from a class file (JVMS 5.3.5).

mod array;
mod blueprint;
mod layout;
mod parse;
mod supertypes;
mod vtable;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags};
use smallvec::SmallVec;

use self::blueprint::Blueprint;
pub(crate) use self::layout::Gaps;
pub use self::parse::{DefineOptions, Hidden, Parsed, Source};
use crate::class::Traits;
use crate::error::fail;
use crate::kind::kind_of;
use crate::memory::Arena;
use crate::method::{NO_VTABLE_INDEX, Signature};
use crate::{Class, ClassRef, ConstantPool, Field, Kind, LinkError, LoaderRef, Method, MethodArea, Resolved};

/// A method of the class that is being derived.
struct Declared<'a> {
    signature: Signature<'a>,
    method: Method,
}

impl MethodArea {
    /// The second step of a definition, once the supertypes that `parsed` names are loaded. It checks them, lays out
    /// the fields and builds the virtual method table. No loader finds the class until it is [recorded](Self::record).
    pub fn derive(
        &self,
        parsed: Parsed,
        superclass: Option<ClassRef>,
        interfaces: &[ClassRef],
    ) -> Result<ClassRef, LinkError> {
        let loader = parsed.loader;
        let package =
            loader.package_or_add(loader.intern(crate::boot::package_name(parsed.name.as_bytes())), parsed.module);
        let mut traits = parsed.traits(superclass);
        supertypes::check(&parsed, package, traits, superclass, interfaces)?;

        let file = parsed.contents.file();
        let flags = file.effective_flags();
        let mut declared = self.read_methods(file, parsed.loader.is_boot())?;
        let overrides = vtable::plan(&parsed, flags, package, superclass, &mut declared)?;
        traits |= method_traits(file, flags, superclass, &declared);
        let fields = self.read_fields(&parsed)?;

        // Nothing fails from here on, so a refused class leaves nothing in an arena.
        let hidden = parsed.options.hidden;
        let holder =
            if hidden.is_some_and(|hidden| !hidden.strong) { loader.area().add_loader(Some(loader)) } else { loader };
        if holder != loader {
            holder.object().set(loader.object().get());
        }
        for supertype in superclass.iter().chain(interfaces) {
            holder.keep_alive(supertype);
        }
        let arena = &holder.arena;
        let method_keys = arena.collect(declared.len(), declared.iter().map(|declared| declared.signature.key));
        let methods = arena.collect(declared.len(), declared.into_iter().map(|declared| declared.method));
        let fields = arena.collect(fields.len(), fields);
        let (shape, gaps) = self.lay_out_instance(&parsed, holder, superclass, fields);
        let this_class = file.this_class().0;
        let Parsed { name, contents, .. } = parsed;
        let pool = ConstantPool::create(holder, contents);
        let class = Blueprint {
            traits,
            superclass,
            parent: superclass,
            interfaces: arena.copy(interfaces),
            pool: Some(pool),
            vtable: overrides.table(superclass, methods),
            fields,
            methods,
            method_keys,
            gaps,
            ..Blueprint::new(name, flags, shape, loader, holder, package)
        }
        .build();

        pool.set(this_class, Resolved::Class(class));
        if let Some(hidden) = hidden {
            class.set_nest_host(hidden.nest_host.unwrap_or(class));
            holder.keep_alive(hidden.nest_host.unwrap_or(class));
        }
        overrides.flag_overridden();
        vtable::flag_overridden_defaults(class);
        if loader.is_boot() && class.name() == "java/lang/Class" {
            self.class_class.set(class);
            loader.held_classes().for_each(|early| self.lay_out_statics(early));
        }
        Ok(class)
    }

    /// The last step of a definition, once the class has its mirror; also notes that `loader` initiated the loading
    /// of another loader's class. It returns the class that `loader` has by this name, which differs from `class` if
    /// another thread was first. Hidden classes and arrays enter no table. No collection may run meanwhile.
    pub fn record(&self, loader: LoaderRef, class: ClassRef) -> Result<ClassRef, LinkError> {
        if !class.is_hidden() && !class.is_array() {
            let mut constraints = self.constraints.lock();
            if let Some(first) = loader.find(class.name()) {
                return Ok(first);
            }
            if let Err(other) = constraints.admit(loader, class) {
                let kind = class.kind_name();
                fail!(
                    Linkage,
                    "loader constraint violation: loader {loader} wants to load {kind} {class}. A different {} with the \
                     same name was previously loaded by {}. ({})",
                    other.kind_name(),
                    other.loader(),
                    crate::describe_origin_and_parent(other)
                );
            }
            loader.keep_alive(class);
            loader.classes.insert(&loader.arena, class.name(), class);
        }
        if !class.recorded.swap(true, Relaxed) {
            class.runtime_package().note_class();
            self.loaded.fetch_add(1, Relaxed);
        }
        Ok(class)
    }

    fn read_methods<'a>(&self, file: &ClassFile<'a>, is_boot: bool) -> Result<Vec<Declared<'a>>, LinkError> {
        let is_interface = file.flags().contains(ClassFlags::INTERFACE);
        let mut methods = Vec::with_capacity(file.methods().size_hint().0);
        let own_name = file.name()?;
        let replaced = self.config.replaced.iter().filter(|(class, _)| is_boot && class.as_bytes() == own_name);
        let replaced: Vec<&[u8]> = replaced.map(|(_, method)| method.as_bytes()).collect();
        for info in file.methods() {
            let signature = Signature::new(info.name(file.pool())?, info.descriptor(file.pool())?);
            let mut flags = info.effective_flags(file.pool());
            if replaced.contains(&signature.name) {
                flags |= MethodFlags::NATIVE;
            }
            let mut method = self.new_method(flags, info.name_index.0, info.offset());
            *method.slots.overridden.get_mut() = u8::from(is_interface && method.is_abstract());
            methods.push(Declared { signature, method });
        }
        Ok(methods)
    }

    pub(crate) fn new_method(&self, flags: MethodFlags, name_index: u16, position: u32) -> Method {
        Method {
            slots: crate::MethodSlots { entry: self.config.initial_entry.into(), ..Default::default() },
            class: None,
            position,
            descriptor: Default::default(),
            kinds: Default::default(),
            flags,
            name_index,
            vtable_index: NO_VTABLE_INDEX,
            annotations: Default::default(),
            is_instance: false,
        }
    }

    fn read_fields(&self, parsed: &Parsed) -> Result<SmallVec<[Field; 16]>, LinkError> {
        let file = parsed.contents.file();
        let new = |flags, name_index, descriptor_index, kind: Kind, position| {
            let (offset, annotations) = (AtomicU32::new(0), Default::default());
            Field { class: None, offset, position, flags, name_index, descriptor_index, kind, annotations }
        };
        let mut fields = SmallVec::new();
        for info in file.fields() {
            info.name(file.pool())?;
            let (flags, kind) = (info.flags & FieldFlags::all(), kind_of(info.descriptor(file.pool())?));
            fields.push(new(flags, info.name_index.0, info.descriptor_index.0, kind, info.offset()));
        }
        if parsed.loader.is_boot() && parsed.options.hidden.is_none() {
            let injected = (0..).zip(self.config.injected).filter(|(_, field)| parsed.name == field.class);
            fields.extend(injected.map(|(index, field)| new(FieldFlags::PRIVATE, index, 0, field.kind, 0)));
        }
        Ok(fields)
    }
}

fn method_traits(
    file: &ClassFile<'_>,
    flags: ClassFlags,
    superclass: Option<ClassRef>,
    declared: &[Declared<'_>],
) -> Traits {
    const RETURN: u8 = 0xb1;
    let mut instance_methods = declared.iter().filter(|declared| !declared.method.is_static());
    let mut traits = Traits::empty();
    if flags.contains(ClassFlags::INTERFACE) {
        traits.set(Traits::DEFAULT_METHODS, instance_methods.any(|declared| !declared.method.is_abstract()));
        return traits;
    }
    let own = instance_methods.find(|own| own.signature.name == b"finalize" && own.signature.descriptor == b"()V");
    let does_something = |own: &Declared<'_>| {
        let code = file.method_at(own.method.position).and_then(|info| info.code(file.pool()));
        !matches!(code, Ok(Some(code)) if code.bytes == [RETURN])
    };
    traits.set(Traits::FINALIZER, own.map_or(superclass.is_some_and(Class::has_finalizer), does_something));
    traits
}

/// The offsets of the reference fields among `fields`, after the inherited ones.
fn reference_offsets<'a>(
    arena: &Arena,
    inherited: &'static [u32],
    fields: impl Iterator<Item = &'a Field>,
) -> &'static [u32] {
    let mut own = fields.filter(|field| field.kind == Kind::Reference).map(Field::offset).peekable();
    if own.peek().is_none() {
        return inherited;
    }
    let mut all: SmallVec<[u32; 32]> = inherited.iter().copied().chain(own).collect();
    all.sort_unstable();
    arena.copy(&all)
}
