//! A head start on another core: the library's classes and methods that a program needed last time are derived and
//! translated before it asks for them.
//!
//! The entry is only a list of names. All work is done afresh from the JDK's image, and a class that is derived early
//! is not loaded, as far as Java can tell, until it is asked for. So a stale list wastes time and changes nothing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use loader::{ClassRef, Symbol};

use super::{Decoder, Encoder, Key};
use crate::{Vm, class};

/// The most steps in a list, which covers a program's first tenth of a second or so.
const MAX_STEPS: usize = 6000;
/// How many steps are left to the program once it has caught up.
const LEAP: usize = 32;
/// In place of a method's index: the step is the class itself.
const CLASS: u32 = 0xffff;

/// Whether this run has found that there is no list yet.
static IS_MISSING: AtomicBool = AtomicBool::new(false);

impl Vm {
    fn head_start_key(&self) -> Option<Key> {
        let is_patched = self.options.properties.iter().any(|(name, _)| name.starts_with("jdk.module.patch."));
        (!is_patched && self.options.boot_append.is_empty()).then_some(())?;
        Some(Key::new("start")?.with_file(self.area.image().path())?.with_program(&self.options))
    }

    /// Starts the thread that works through the list. Without one, the program does all the work itself.
    pub(crate) fn begin_head_start(&'static self) {
        let Some(store) = &self.cache else { return };
        let _ = std::thread::Builder::new().name("Head Start".into()).spawn(move || {
            let entry = store.get(&self.head_start_key()?);
            IS_MISSING.store(entry.is_none(), Relaxed);
            self.take_steps(Decoder(&entry?))
        });
    }

    fn take_steps(&'static self, mut input: Decoder<'_>) -> Option<()> {
        let mut classes: Vec<(&[u8], Option<ClassRef>)> = input.list(|input| Some((input.bytes()?, None)))?;
        while let Some(step) = input.number() {
            let (name, class) = classes.get_mut(step as usize >> 16)?;
            if class.is_none() {
                *class = class::derive_early(self.area, self.area.intern(name)).ok();
            }
            let method = class.and_then(|class| class.methods().get((step & CLASS) as usize));
            if method.is_some_and(|method| !self.interpreter().prepare(method)) {
                // The program has caught up. Side by side, both threads would do every step.
                (0..LEAP).try_for_each(|_| input.number().map(drop))?;
            }
        }
        Some(())
    }

    /// Stores this run's list, unless there is one.
    pub(crate) fn record_head_start(&self) {
        if let Some((store, key)) = self.cache.as_ref().filter(|_| IS_MISSING.load(Relaxed)).zip(self.head_start_key())
        {
            store.put(&key, || Some(self.list_steps()));
        }
    }

    fn list_steps(&self) -> Encoder {
        // The loader's arena is filled from the bottom up, so addresses tell the order in which things were made.
        let mut steps: Vec<(usize, Symbol, u32)> = Vec::new();
        self.area.boot_loader().for_each_class(|class| {
            let is_in_image = class.file().is_some_and(|file| self.area.image().part(file.bytes()).is_some());
            if is_in_image && class.module() == self.area.java_base() {
                steps.push((class.address() as usize, class.name(), CLASS));
                let code = (0..).zip(class.methods()).map(|(index, it)| (it.slots.interpreted.load(Relaxed), index));
                steps.extend(code.filter(|(it, _)| !it.is_null()).map(|(it, index)| (it.addr(), class.name(), index)));
            }
        });
        steps.sort_unstable_by_key(|step| step.0);
        steps.truncate(MAX_STEPS);

        let mut names = indexmap::IndexSet::<Symbol, foldhash::fast::RandomState>::default();
        let steps: Vec<u32> =
            steps.iter().map(|&(_, name, part)| (names.insert_full(name).0 as u32) << 16 | part).collect();
        let mut out = Encoder::default();
        out.list(&Vec::from_iter(names), |out, name| out.bytes(name.as_bytes()));
        steps.into_iter().for_each(|step| out.number(step));
        out
    }
}
