//! Compiled code and profiles, kept from one run of a program to the next.
//!
//! Each compilation is stored with a [`Tape`] of what the VM told it. A later run that has come far enough builds the
//! graph again from the tape, after only a few calls of the method, and takes the stored machine code if the function
//! that it would give to Cranelift is exactly the same. So nothing that is stored has to be trusted to fit.

mod names;
mod needs;
mod profiles;
mod tape;

use std::cmp::Reverse;
use std::time::Duration;

use foldhash::HashMap;
use heap::LayoutKind;
pub use needs::Event;
use parking_lot::Mutex;
use runtime::cache::{Archive, Changes, Encoder, Key, Label, RecordId, Store};
use runtime::prelude::{ClassRef, LoaderRef, MethodRef, Mutator, Profile, vm};
pub use tape::{Tape, Version};

use crate::compile::{Effort, Unit};

/// The parts of the records about a method, apart from those of its loops, which are their offsets.
const WHOLE: u32 = 1 << 16;
const PROFILE: u32 = WHOLE + 1;
/// How many compilations of a unit are kept. Early ones serve until the classes of later ones have arrived.
const VERSIONS: usize = 3;
/// How often a run tries a tape that turns out not to fit.
const ATTEMPTS: u8 = 3;
/// Writing the archive is not worth less compiling than this, and than this share of the run.
const WORTH_SAVING: Duration = Duration::from_millis(4);
const WORTH_A_SHARE: u32 = 25;

pub struct Cache {
    store: &'static Store,
    key: Key,
    archive: Option<Archive>,
    /// Never held across a safepoint.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    classes: names::Classes,
    /// The stored versions that have been read and not used, those that know most first.
    waiting: HashMap<Label, Vec<Stored>>,
    /// The latest profile that each method was compiled with.
    profiles: HashMap<u64, Encoder>,
    changes: Changes,
    /// The time that the compilations in `changes` took.
    unsaved: Duration,
}

/// A version, and how far this run has come with it.
pub struct Stored {
    pub version: Version,
    origin: Origin,
}

#[derive(Clone, Copy)]
pub struct Origin {
    id: RecordId,
    needs_met: usize,
    attempts: u8,
}

fn label(unit: Unit) -> Label {
    Label { name: names::of_method(unit.method), part: unit.loop_bci.map_or(WHOLE, u32::from) }
}

impl Cache {
    /// Programs with the same main class, module or jar file's name share an archive.
    pub fn open() -> Option<Cache> {
        let (vm, store) = (vm(), vm().cache.as_ref()?);
        let key = Key::new("code")?.with_file(vm.area.image().path())?.with_program(&vm.options);
        let key = key.with(&[(vm.layout == LayoutKind::Direct).into()]);
        Some(Cache { store, archive: Archive::open(store, &key), key, state: Mutex::default() })
    }

    pub fn has_run_before(&self) -> bool {
        self.archive.is_some()
    }

    /// Whether an earlier run compiled the method, or one of its loops.
    pub fn remembers(&self, method: MethodRef) -> bool {
        self.archive.as_ref().is_some_and(|archive| archive.parts(names::of_method(method)).any(|part| part != PROFILE))
    }

    pub fn class_defined(&self, class: ClassRef) {
        if self.has_run_before() {
            self.state.lock().classes.add(class);
        }
    }

    pub fn forget(&self, is_dead: impl Fn(LoaderRef) -> bool) {
        self.state.lock().classes.forget(is_dead);
    }

    /// The place among the waiting versions of the best one whose needs are met, and that had at least this effort.
    fn ready(&self, state: &mut State, label: Label, effort: Effort) -> Option<usize> {
        let archive = self.archive.as_ref()?;
        let versions = state.waiting.entry(label).or_insert_with(|| {
            let stored = |(id, bytes): (RecordId, Vec<u8>)| {
                Some(Stored { version: Version::decode(&bytes)?, origin: Origin { id, needs_met: 0, attempts: 0 } })
            };
            let mut versions: Vec<Stored> = archive.records(label).filter_map(stored).collect();
            versions.sort_by_key(|stored| (stored.version.effort == Effort::Lean, Reverse(stored.version.needs.len())));
            versions
        });
        versions.iter_mut().position(|Stored { version, origin }| {
            let needs = version.needs[origin.needs_met..].iter();
            origin.needs_met += needs.take_while(|need| need.is_met(&mut state.classes)).count();
            origin.needs_met == version.needs.len() && (effort == Effort::Lean || version.effort == effort)
        })
    }

    pub fn has_ready(&self, unit: Unit) -> bool {
        self.ready(&mut self.state.lock(), label(unit), Effort::Lean).is_some()
    }

    /// Takes a stored version that this run is ready for. This is a safepoint.
    pub fn take(&'static self, m: &mut Mutator, unit: Unit, effort: Effort) -> Option<(Tape, Origin)> {
        let label = label(unit);
        let Stored { version, origin } = {
            let state = &mut *self.state.lock();
            let place = self.ready(state, label, effort)?;
            state.waiting.get_mut(&label)?.remove(place)
        };
        for need in version.needs.iter().filter(|need| matches!(need.event, Event::Resolved(_))) {
            let class = self.state.lock().classes.find(need.class);
            class.inspect(|&class| need.meet(m, class));
        }
        Some((Tape::play(self, version), origin))
    }

    /// Gives back a version whose tape was lost.
    pub fn put_back(&self, unit: Unit, version: Version, origin: Origin) {
        let origin = Origin { attempts: origin.attempts + 1, ..origin };
        if origin.attempts < ATTEMPTS {
            self.state.lock().waiting.entry(label(unit)).or_default().push(Stored { version, origin });
        }
    }

    /// Notes that a stored version has served as it is.
    pub fn keep(&self, origin: Origin) {
        self.state.lock().changes.keep(origin.id);
    }

    /// Stores a compilation, in place of the version that it was made from.
    pub fn add(&self, unit: Unit, version: &Version, origin: Option<Origin>, took: Duration) {
        let (label, record, mut state) = (label(unit), version.encode(), self.state.lock());
        origin.inspect(|origin| state.changes.remove(origin.id));
        state.changes.add(label, record);
        state.unsaved += took;
    }

    /// What earlier runs saw of a method. In this one its callers may have been compiled before it had run much.
    fn earlier_profile(&self, name: u64) -> Option<Profile> {
        let (_, bytes) = self.archive.as_ref()?.records(Label { name, part: PROFILE }).next()?;
        let classes = &mut self.state.lock().classes;
        profiles::decode(&bytes, |name| classes.find(name))
    }

    /// Reads the profile of a tape, which keeps the method's own record of its profile in use.
    fn decode_profile(&self, name: u64, bytes: &[u8]) -> Option<Profile> {
        let state = &mut *self.state.lock();
        let own = self.archive.iter().flat_map(|archive| archive.ids(Label { name, part: PROFILE }));
        own.for_each(|id| state.changes.keep(id));
        profiles::decode(bytes, |name| state.classes.find(name))
    }

    fn note_profile(&self, name: u64, profile: Encoder) {
        self.state.lock().profiles.insert(name, profile);
    }

    pub fn is_worth_saving(&self) -> bool {
        self.state.lock().unsaved
            >= WORTH_SAVING.max(vm().started.elapsed().min(Duration::from_secs(5)) / WORTH_A_SHARE)
    }

    pub fn save(&self) {
        if self.is_worth_saving() {
            let State { profiles, changes, unsaved, .. } = &mut *self.state.lock();
            profiles.drain().for_each(|(name, profile)| changes.add(Label { name, part: PROFILE }, profile));
            changes.save(self.store, &self.key, |part| if part == PROFILE { 1 } else { VERSIONS });
            *unsaved = Duration::ZERO;
        }
    }
}
