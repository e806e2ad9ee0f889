//! A head start on another core: the classes and methods of `java.base` that a program needed in its first run are
//! made ready before it asks for them.
//!
//! The entry lists them in the order of need, each method with its register code. A class that is derived early is
//! not loaded, as far as Java can tell, until it is asked for. So a list that no longer fits the program wastes a
//! little time, and changes nothing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use loader::{ClassRef, MethodRef};
use parking_lot::Mutex;

use super::{Decoder, Encoder, Key};
use crate::{Vm, class};

/// The size at which a list is complete. It covers a program's first tenth of a second or so.
const CAPACITY: usize = 3 << 19;
/// How many steps are left to the program once it has caught up.
const LEAP: usize = 32;
/// A step is a class's number in the high half, and in the low half a method's index or else this.
const CLASS: u16 = u16::MAX;

/// The list that this run makes, from its start until it finds that there is one already.
#[derive(Default)]
pub(crate) struct HeadStart {
    is_listing: AtomicBool,
    list: Mutex<Option<List>>,
}

struct List {
    key: Key,
    classes: indexmap::IndexSet<ClassRef, foldhash::fast::RandomState>,
    steps: Encoder,
}

impl HeadStart {
    fn take(&self) -> Option<List> {
        self.is_listing.store(false, Relaxed);
        self.list.lock().take()
    }
}

impl Vm {
    fn head_start_key(&self) -> Option<Key> {
        let options = &self.options;
        let is_patched = options.properties.iter().any(|(name, _)| name.starts_with("jdk.module.patch."));
        (!is_patched && options.boot_append.is_empty() && options.trace.is_empty()).then_some(())?;
        let key = Key::new("start")?.with_file(self.area.image().path())?.with_program(options);
        Some(key.with(&[self.compiler().is_some().into()]))
    }

    /// Starts the thread that works through the list. Without one, the program does all the work itself.
    pub(crate) fn begin_head_start(&'static self) {
        let Some((store, key)) = self.cache.as_ref().and_then(|store| Some((store, self.head_start_key()?))) else {
            return;
        };
        let (classes, steps) = Default::default();
        *self.head_start.list.lock() = Some(List { key: key.clone(), classes, steps });
        self.head_start.is_listing.store(true, Relaxed);
        let _ = std::thread::Builder::new().name("Head Start".into()).spawn(move || {
            let entry = store.get(&key)?;
            self.head_start.take();
            self.take_steps(Decoder(&entry))
        });
    }

    fn take_steps(&'static self, mut input: Decoder<'_>) -> Option<()> {
        let mut classes: Vec<(&[u8], Option<ClassRef>)> = input.list(|input| Some((input.bytes()?, None)))?;
        let mut input = Decoder(input.bytes()?);
        let mut steps = std::iter::from_fn(|| Some((input.number()?, input.bytes()?)));
        while let Some((step, code)) = steps.next() {
            let (name, class) = classes.get_mut(step as usize >> 16)?;
            if class.is_none() {
                *class = class::derive_early(self.area, self.area.intern(name)).ok();
            }
            let method = class.and_then(|class| class.methods().get(usize::from(step as u16)));
            // SAFETY: the key has this build and the image, and so the code was made by this interpreter for this method.
            if method.is_some_and(|method| !unsafe { self.interpreter().prepare(method, code) }) {
                // The program has caught up. Side by side, both threads would do every step.
                steps.nth(LEAP);
            }
        }
        Some(())
    }

    /// Notes that a class has been loaded.
    pub(crate) fn note_class(&self, class: ClassRef) {
        if self.is_listed(class) {
            self.add_step(class, CLASS, &[]);
        }
    }

    /// Notes that a method is about to run for the first time. `encode` gives what
    /// [`Interpreter::prepare`](crate::Interpreter::prepare) is to get in later runs.
    pub fn note_method(&self, method: MethodRef, encode: impl FnOnce() -> Encoder) {
        if self.is_listed(method.class()) {
            self.add_step(method.class(), method.index(), encode().as_bytes());
        }
    }

    fn is_listed(&self, class: ClassRef) -> bool {
        self.head_start.is_listing.load(Relaxed)
            && class.module() == self.area.java_base()
            && class.file().is_some_and(|file| self.area.image().part(file.bytes()).is_some())
    }

    fn add_step(&self, class: ClassRef, part: u16, code: &[u8]) {
        let is_full = self.head_start.list.lock().as_mut().is_some_and(|list| {
            list.steps.number((list.classes.insert_full(class).0 as u32) << 16 | u32::from(part));
            list.steps.bytes(code);
            list.steps.as_bytes().len() > CAPACITY
        });
        if is_full {
            self.store_head_start();
        }
    }

    /// Stores this run's list, if it is making one.
    pub(crate) fn store_head_start(&self) {
        let Some((list, store)) = self.head_start.take().zip(self.cache.as_ref()) else { return };
        store.put(&list.key, || {
            let mut out = Encoder::default();
            out.list(&Vec::from_iter(list.classes), |out, class| out.bytes(class.name().as_bytes()));
            out.bytes(list.steps.as_bytes());
            Some(out)
        });
    }
}
