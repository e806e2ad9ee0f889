//! Graphs of the library's objects, as bytes.
//!
//! Objects are numbered from 1, in the order in which they are met. The bytes hold the names of their classes, then
//! how to make each object, and then the contents of the copied ones, with numbers in place of references.
//!
//! An object that a `static final` field holds, such as an enum constant, is not copied: it is named by that field.
//! Interned strings are interned again. Identity hashes are kept, since hash tables in the graph depend on them.

use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use heap::{ELEMENTS_OFFSET, ElementType, HEADER_SIZE, mark};
use loader::{ClassRef, FieldRef, Kind};

use super::{Decoder, Encoder};
use crate::{Handle, Mutator, Ref, vm};

/// How an object is made. Any higher number is that of its class, plus `COPY`.
const CONSTANT: u32 = 0;
const INTERNED: u32 = 1;
const COPY: u32 = 2;

/// What may be copied, and what is left out.
pub(super) struct Rules<'a, 'gc> {
    /// Whether this object may be copied. If one that is reached may not, there is no graph.
    pub allows: &'a dyn Fn(Ref<'_>) -> bool,
    /// Fields that are null in the copy. So are those that the VM has injected.
    pub omitted: &'a [FieldRef],
    /// Objects that are copied although a static field holds them.
    pub copied: &'a [Ref<'gc>],
}

/// Numbers objects as they are met.
pub(super) struct Numbering<'gc> {
    numbers: HashMap<u32, u32>,
    objects: Vec<Ref<'gc>>,
}

impl<'gc> Numbering<'gc> {
    fn add(&mut self, object: Ref<'gc>) -> u32 {
        *self.numbers.entry(object.raw().raw()).or_insert_with(|| {
            self.objects.push(object);
            self.objects.len() as u32
        })
    }

    /// The number of an object, if it is in the graph.
    pub fn get(&self, object: Ref<'_>) -> Option<u32> {
        self.numbers.get(&object.raw().raw()).copied()
    }
}

/// Encodes all that `roots` lead to. They get the first numbers.
pub(super) fn encode<'gc>(
    m: &'gc Mutator,
    roots: &[Ref<'gc>],
    rules: &Rules<'_, 'gc>,
    out: &mut Encoder,
) -> Option<Numbering<'gc>> {
    let mut constants = constants(m);
    for object in rules.copied {
        constants.remove(&object.raw().raw());
    }
    let mut graph = Numbering { numbers: HashMap::default(), objects: Vec::new() };
    for &root in roots {
        graph.add(root);
    }

    let mut classes = indexmap::IndexMap::<ClassRef, Vec<FieldRef>, foldhash::fast::RandomState>::default();
    let mut class_number = |class: ClassRef| {
        let entry = classes.entry(class);
        let fields = class.ancestry().flat_map(|class| class.all_fields());
        let is_omitted = |field: &FieldRef| field.is_injected() || rules.omitted.contains(field);
        (entry.index() as u32, entry.or_insert_with(|| fields.filter(is_omitted).collect()).clone())
    };
    let (mut recipes, mut contents, mut body) = (Encoder::default(), Vec::new(), Vec::new());
    let mut done = 0;
    while let Some(&object) = graph.objects.get(done) {
        done += 1;
        let (class, hash) = (object.class(), object.mark().load(Relaxed) >> mark::HASH_SHIFT);
        if class == vm().known.string && hash == 0 && m.is_interned(object) {
            recipes.number(INTERNED);
            recipes.bytes(&object.to_modified_utf8());
            continue;
        }
        if let Some(field) = constants.get(&object.raw().raw()) {
            [CONSTANT, class_number(field.class()).0, field.offset(), hash]
                .into_iter()
                .for_each(|it| recipes.number(it));
            continue;
        }
        (rules.allows)(object).then_some(())?;
        let (number, omitted) = class_number(class);
        recipes.number(COPY + number);
        if class.is_array() {
            recipes.number(object.length() as u32);
        }
        body.clear();
        // SAFETY: the object is that large, and stays put during `'gc`.
        body.extend_from_slice(unsafe { std::slice::from_raw_parts(object.address(), size_of_object(object)) });
        for field in omitted {
            body[field.offset() as usize..][..field.kind().size() as usize].fill(0);
        }
        for_each_reference(object, |offset| {
            let slot = &mut body[offset as usize..][..4];
            if let Some(target) = object.object(offset).filter(|_| slot != [0; 4]) {
                slot.copy_from_slice(&graph.add(target).to_ne_bytes());
            }
        });
        contents.extend_from_slice(&hash.to_ne_bytes());
        contents.extend_from_slice(&body[body_start(class)..]);
    }
    out.list(&classes.keys().collect::<Vec<_>>(), |out, class| out.bytes(class.name().as_bytes()));
    out.number(done as u32);
    out.bytes(recipes.as_bytes());
    out.bytes(&contents);
    Some(graph)
}

/// The objects in static fields that are final or `@Stable`, of boot classes, each with the field of the earliest class that has it.
fn constants(m: &Mutator) -> HashMap<u32, FieldRef> {
    let mut constants = HashMap::default();
    vm().area.boot_loader().for_each_class(|class| {
        let Some(mirror) = m.read_root(class.mirror()).filter(|_| class.is_initialized()) else { return };
        for field in class
            .fields()
            .iter()
            .filter(|it| it.is_static() && (it.is_final() || it.is_stable()) && it.kind() == Kind::Reference)
        {
            // Small boxes are shared by chance, and their holder need not be initialised for that.
            let value = mirror.object(field.offset()).filter(|object| object.class().name() != "java/lang/Integer");
            constants.extend(value.map(|object| (object.raw().raw(), field)));
        }
    });
    constants
}

/// A graph that has been made again.
pub(super) struct Graph {
    objects: Vec<Handle>,
    /// The classes of the objects. Their initialisers are the caller's to run.
    pub classes: Vec<ClassRef>,
}

impl Graph {
    /// The object with this number.
    pub fn get(&self, number: u32) -> Option<Handle> {
        self.objects.get(number.checked_sub(1)? as usize).copied()
    }
}

/// Makes the objects again, as local handles. It initialises the classes that hold constants, and no others. If it
/// gives `None`, an exception may be pending.
///
/// # Safety
/// `encode` wrote the input, in this build of rjvm and for this JDK.
pub(super) unsafe fn decode(m: &mut Mutator, input: &mut Decoder<'_>) -> Option<Graph> {
    let area = vm().area;
    let classes = input.list(|input| m.load_class(area.boot_loader(), area.intern(input.bytes()?)).ok())?;
    let count = input.number()? as usize;
    let (mut recipes, mut contents) = (Decoder(input.bytes()?), Decoder(input.bytes()?));
    let (mut objects, mut is_copy) = (Vec::with_capacity(count), Vec::with_capacity(count));
    for _ in 0..count {
        let recipe = recipes.number()?;
        is_copy.push(recipe >= COPY);
        objects.push(match recipe {
            CONSTANT => {
                let (class, offset, hash) = (classes[recipes.number()? as usize], recipes.number()?, recipes.number()?);
                m.initialize(class).ok()?;
                let constant = m.read_root(class.mirror())?.object(offset)?;
                (hash == 0 || constant.propose_hash(hash) == hash).then(|| m.root(constant))?
            }
            INTERNED => m.intern_modified_utf8(recipes.bytes()?).ok()?,
            _ => match classes[(recipe - COPY) as usize] {
                class if class.is_array() => m.new_array(class, recipes.number()? as i32).ok()?,
                class => m.new_object(class).ok()?,
            },
        });
    }
    // There is no safepoint from here on, so the collector never sees a number in place of a reference.
    for (&handle, _) in objects.iter().zip(is_copy).filter(|&(_, is_copy)| is_copy) {
        let (object, hash) = (m.get(handle), contents.number()?);
        if hash != 0 {
            object.propose_hash(hash);
        }
        let start = body_start(object.class());
        let body = contents.0.split_off(..size_of_object(object) - start)?;
        // SAFETY: the body is as long as the rest of the object, which no other thread knows of.
        unsafe { object.address().add(start).copy_from_nonoverlapping(body.as_ptr(), body.len()) };
        for_each_reference(object, |offset| {
            if let Some(index) = object.get::<u32>(offset).checked_sub(1) {
                object.set_object(offset, Some(m.get(objects[index as usize])));
            }
        });
    }
    Some(Graph { objects, classes })
}

fn body_start(class: ClassRef) -> usize {
    if class.is_array() { ELEMENTS_OFFSET } else { HEADER_SIZE }
}

fn size_of_object(object: Ref<'_>) -> usize {
    // SAFETY: a `Ref` is the address of a live object.
    unsafe { heap::object_size(object.address()) }
}

#[inline]
fn for_each_reference(object: Ref<'_>, mut visit: impl FnMut(u32)) {
    let shape = object.class().shape();
    match shape.element() {
        None => shape.reference_offsets().iter().copied().for_each(visit),
        Some(ElementType::Reference) => {
            (0..object.length() as u32).for_each(|it| visit(ELEMENTS_OFFSET as u32 + 4 * it))
        }
        Some(_) => {}
    }
}
