//! Heap dumps in the HPROF 1.0.2 format.
//!
//! Identifiers are four bytes: an object's is its reference, and a class's is that of its mirror. Readers take that to
//! mean eight-byte headers and four-byte references, so the sizes that they show for instances are the true ones.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Instant, SystemTime};

use gc::Cause;
use heap::{ELEMENTS_OFFSET, ObjRef, Owner, REFERENCE_SHIFT};
use loader::{ClassRef, FieldRef, Kind};

use crate::{Frame, Mutator, Ref, StoppedWorld, vm};

// The tags of records.
const TEXT: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1c;
const END: u8 = 0x2c;
// The tags of what a segment holds.
const GLOBAL_ROOT: u8 = 0x01;
const FRAME_ROOT: u8 = 0x03;
const CLASS_ROOT: u8 = 0x05;
const THREAD_ROOT: u8 = 0x08;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;
const OTHER_ROOT: u8 = 0xff;

/// The serial number of the empty trace, which stands for the unknown place where an object was made.
const NO_TRACE: u32 = 1;
const SEGMENT_SIZE: usize = 1 << 20;

fn type_code(kind: Kind) -> u8 {
    match kind {
        Kind::Reference | Kind::Void => 2,
        Kind::Boolean => 4,
        Kind::Char => 5,
        Kind::Float => 6,
        Kind::Double => 7,
        Kind::Byte => 8,
        Kind::Short => 9,
        Kind::Int => 10,
        Kind::Long => 11,
    }
}

/// An array class may have no mirror yet. Its own address is below every object's, so it cannot clash with one.
fn class_id(class: ClassRef) -> u32 {
    class.mirror().get().map_or(class.address() >> REFERENCE_SHIFT, ObjRef::raw)
}

fn put_words(bytes: &mut Vec<u8>, words: &[u32]) {
    bytes.extend(words.iter().flat_map(|word| word.to_be_bytes()));
}

fn put_value(bytes: &mut Vec<u8>, object: Ref<'_>, field: FieldRef) {
    match field.kind().size() {
        1 => bytes.push(object.get(field.offset())),
        2 => bytes.extend(object.get::<u16>(field.offset()).to_be_bytes()),
        4 => bytes.extend(object.get::<u32>(field.offset()).to_be_bytes()),
        _ => bytes.extend(object.get::<u64>(field.offset()).to_be_bytes()),
    }
}

fn instance_fields(class: ClassRef) -> impl Iterator<Item = FieldRef> + Clone {
    class.all_fields().iter().filter(|field| !field.is_static())
}

struct Dump {
    file: BufWriter<File>,
    /// What the next segment will hold.
    segment: Vec<u8>,
    texts: HashMap<Vec<u8>, u32>,
    class_serials: HashMap<u32, u32>,
    frames: u32,
}

impl Dump {
    fn start_record(&mut self, tag: u8, length: usize) -> io::Result<()> {
        self.file.write_all(&[tag, 0, 0, 0, 0])?;
        self.file.write_all(&(length as u32).to_be_bytes())
    }

    fn record(&mut self, tag: u8, words: &[u32]) -> io::Result<()> {
        self.start_record(tag, size_of_val(words))?;
        words.iter().try_for_each(|word| self.file.write_all(&word.to_be_bytes()))
    }

    /// The identifier of a text, which is written the first time.
    fn text(&mut self, text: &[u8]) -> io::Result<u32> {
        if let Some(&id) = self.texts.get(text) {
            return Ok(id);
        }
        let id = self.texts.len() as u32 + 1;
        self.texts.insert(text.to_vec(), id);
        self.start_record(TEXT, size_of::<u32>() + text.len())?;
        self.file.write_all(&id.to_be_bytes())?;
        self.file.write_all(text).map(|()| id)
    }

    fn item(&mut self, tag: u8, words: &[u32]) {
        self.segment.push(tag);
        put_words(&mut self.segment, words);
    }

    /// Writes the segment so far, and says that `more` bytes of it follow.
    fn write_segment(&mut self, more: usize) -> io::Result<()> {
        self.start_record(SEGMENT, self.segment.len() + more)?;
        self.write_buffered()
    }

    fn write_buffered(&mut self) -> io::Result<()> {
        self.file.write_all(&self.segment).map(|()| self.segment.clear())
    }

    fn class(&mut self, m: &Mutator, class: ClassRef) -> io::Result<()> {
        let (id, serial) = (class_id(class), self.class_serials.len() as u32 + 1);
        self.class_serials.insert(class.address(), serial);
        let name = self.text(class.name().as_bytes())?;
        self.record(LOAD_CLASS, &[serial, id, NO_TRACE, name])?;

        let (mirror, known) = (m.read_root(class.mirror()), &vm().known);
        let linked = |offset| ObjRef::bits(mirror.and_then(|mirror| mirror.object(offset)).map(Ref::raw));
        let superclass = class.superclass().map_or(0, class_id);
        let loader = ObjRef::bits(class.loader().object().get());
        let (signers, domain) = (linked(known.class_signers), linked(known.class_protection_domain));
        let size = class.ancestry().flat_map(instance_fields).map(|field| field.kind().size()).sum();
        self.item(CLASS, &[id, NO_TRACE, superclass, loader, signers, domain, 0, 0, size]);
        // No constant-pool entries.
        self.segment.extend(0_u16.to_be_bytes());

        // What the mirror holds for itself, such as reflection data, is shown among the statics in angle brackets.
        let own = instance_fields(known.class).filter(|field| field.kind() == Kind::Reference);
        let statics = class.all_fields().iter().filter(|field| field.is_static());
        let statics: Vec<_> = mirror.map_or_else(Vec::new, |mirror| {
            statics.chain(own.filter(|field| linked(field.offset()) != 0)).map(|field| (mirror, field)).collect()
        });
        self.segment.extend((statics.len() as u16).to_be_bytes());
        for (mirror, field) in statics.into_iter().take(u16::MAX.into()) {
            let name = field.name_bytes();
            self.field(&if field.is_static() { name.to_vec() } else { [b"<", name, b">"].concat() }, field)?;
            put_value(&mut self.segment, mirror, field);
        }
        self.segment.extend((instance_fields(class).count() as u16).to_be_bytes());
        instance_fields(class).try_for_each(|field| self.field(field.name_bytes(), field))?;
        if class.holder().owner() == Owner::NONE {
            self.item(CLASS_ROOT, &[id]);
        }
        Ok(())
    }

    fn field(&mut self, name: &[u8], field: FieldRef) -> io::Result<()> {
        let name = self.text(name)?;
        put_words(&mut self.segment, &[name]);
        self.segment.push(type_code(field.kind()));
        Ok(())
    }

    fn frame(&mut self, Frame { method, bci }: Frame) -> io::Result<u32> {
        let class = method.class();
        let source = class.file().and_then(|file| file.source_file().ok()?).unwrap_or(b"Unknown Source");
        let texts = [self.text(method.name_bytes())?, self.text(method.descriptor_bytes())?, self.text(source)?];
        let line = if method.is_native() { -3 } else { method.line_number(bci).map_or(-1, i32::from) };
        let class = self.class_serials.get(&class.address()).copied().unwrap_or(0);
        self.frames += 1;
        self.record(FRAME, &[self.frames, texts[0], texts[1], texts[2], class, line as u32])?;
        Ok(self.frames)
    }

    fn thread(&mut self, thread: &Mutator, serial: u32) -> io::Result<()> {
        let Some(object) = thread.thread_object.get() else { return Ok(()) };
        let mut frames = Vec::new();
        thread.frames(&mut |frame| {
            frames.push(frame);
            ControlFlow::Continue(())
        });
        let mut trace = vec![NO_TRACE + serial, serial, frames.len() as u32];
        for frame in frames {
            trace.push(self.frame(frame)?);
        }
        self.record(TRACE, &trace)?;
        self.item(THREAD_ROOT, &[object.raw(), serial, NO_TRACE + serial]);
        // SAFETY: the world is stopped. Which frame holds a root is not known, and the format has a number for that.
        unsafe { thread.for_each_root(&mut |slot| self.root(FRAME_ROOT, *slot, &[serial, u32::MAX])) };
        Ok(())
    }

    fn root(&mut self, tag: u8, id: u32, details: &[u32]) {
        if id != 0 {
            self.item(tag, &[id]);
            put_words(&mut self.segment, details);
        }
    }

    fn object(&mut self, object: Ref<'_>) -> io::Result<()> {
        let (id, class) = (object.raw().raw(), object.class());
        if let Some(component) = class.component() {
            return self.array(object, component.kind());
        } else if class == vm().known.class && self.class_serials.contains_key(&object.as_class().address()) {
            return Ok(());
        }
        self.item(INSTANCE, &[id, NO_TRACE, class_id(class), 0]);
        let start = self.segment.len();
        class.ancestry().flat_map(instance_fields).for_each(|field| put_value(&mut self.segment, object, field));
        let size = (self.segment.len() - start) as u32;
        self.segment[start - size_of::<u32>()..start].copy_from_slice(&size.to_be_bytes());
        Ok(())
    }

    fn array(&mut self, array: Ref<'_>, kind: Kind) -> io::Result<()> {
        let size = kind.size() as usize;
        // A record's length has 32 bits, so the largest arrays are cut short.
        let length = (array.length() as usize).min((u32::MAX as usize - 2 * SEGMENT_SIZE) / size);
        let start = [array.raw().raw(), NO_TRACE, length as u32];
        if kind == Kind::Reference {
            self.item(OBJECT_ARRAY, &start);
            put_words(&mut self.segment, &[class_id(array.class())]);
        } else {
            self.item(PRIMITIVE_ARRAY, &start);
            self.segment.push(type_code(kind));
        }
        // SAFETY: the array has at least this many elements, and the world is stopped.
        let bytes = unsafe { std::slice::from_raw_parts(array.address().add(ELEMENTS_OFFSET), length * size) };
        let is_long = bytes.len() > SEGMENT_SIZE;
        if is_long {
            self.write_segment(bytes.len())?;
        }
        for part in bytes.chunks(SEGMENT_SIZE) {
            let start = self.segment.len();
            self.segment.extend(part);
            self.segment[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
            if is_long {
                self.write_buffered()?;
            }
        }
        Ok(())
    }

    fn write(mut self, m: &Mutator, world: &StoppedWorld) -> io::Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        self.file.write_all(&[b"JAVA PROFILE 1.0.2\0", &4_u32.to_be_bytes()[..], &now.to_be_bytes()].concat())?;
        self.record(TRACE, &[NO_TRACE, 0, 0])?;
        let mut loaders = Vec::new();
        vm().area.for_each_loader(|loader| loaders.push(loader));
        let mut classes = Vec::new();
        loaders.iter().for_each(|loader| loader.for_each_class(|class| classes.push(class)));
        classes.into_iter().filter(|class| !class.is_primitive()).try_for_each(|class| self.class(m, class))?;
        world
            .threads()
            .flat_map(Mutator::stacks)
            .zip(1..)
            .try_for_each(|(thread, serial)| self.thread(thread, serial))?;
        // SAFETY: roots are readable while the world is stopped.
        let read = |slot: *mut u32| unsafe { *slot };
        vm().globals.for_each_root(&mut |slot| self.root(GLOBAL_ROOT, read(slot), &[0]));
        for loader in loaders.into_iter().filter(|loader| loader.owner() == Owner::NONE) {
            loader.for_each_root(&mut |slot| self.root(OTHER_ROOT, read(slot), &[]));
        }
        let mut result = self.write_segment(0);
        m.for_each_object(world, &mut |object| {
            if result.is_ok() {
                let room = if self.segment.len() < SEGMENT_SIZE { Ok(()) } else { self.write_segment(0) };
                result = room.and_then(|()| self.object(object));
            }
        });
        result?;
        self.write_segment(0)?;
        self.record(END, &[])?;
        self.file.flush()
    }
}

impl Mutator {
    /// Writes the reachable objects to a new file that only its owner can read, and returns its size. With `collect`,
    /// objects that are only weakly reachable are freed first.
    ///
    /// # Errors
    /// If the file exists already, or cannot be written.
    pub fn dump_heap(&mut self, path: &Path, collect: bool) -> io::Result<u64> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        if collect {
            self.collect_for(Cause::Explicit);
        }
        let (texts, class_serials) = Default::default();
        let dump =
            Dump { file: BufWriter::new(file.try_clone()?), segment: Vec::new(), texts, class_serials, frames: 0 };
        self.stop_the_world(|m, world| dump.write(m, world))?;
        Ok(file.metadata()?.len())
    }

    /// `-XX:+HeapDumpOnOutOfMemoryError`, which acts on the first error only.
    pub(crate) fn dump_heap_on_out_of_memory(&mut self, message: &str) {
        static DONE: AtomicBool = AtomicBool::new(false);
        let options = &vm().options;
        if !options.heap_dump_on_out_of_memory || DONE.swap(true, Relaxed) {
            return;
        }
        let id = std::process::id().to_string();
        let name = format!("java_pid{id}.hprof");
        let path = match &options.heap_dump_path {
            Some(folder) if folder.is_dir() => folder.join(name),
            Some(file) => file.to_string_lossy().replace("%p", &id).into(),
            None => name.into(),
        };
        let (start, mut out) = (Instant::now(), io::stdout());
        let _ = writeln!(out, "java.lang.OutOfMemoryError: {message}\nDumping heap to {} ...", path.display());
        let _ = match self.dump_heap(&path, false) {
            Ok(size) => {
                writeln!(out, "Heap dump file created [{size} bytes in {:.3} secs]", start.elapsed().as_secs_f64())
            }
            Err(error) => writeln!(out, "Unable to create {}: {error}", path.display()),
        };
    }
}
