//! What profiling code counts, and how the compiler reads it. Counts are not exact when threads race.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use loader::{Class, ClassRef};
use runtime::{Profile, Site};
use smallvec::SmallVec;

use crate::code::{self, Code};
use crate::isa::{Control, Instruction, Op, Word};
use crate::weak;

/// Adds one to a counter, with no lock.
#[inline(always)]
pub(crate) fn bump(counter: &AtomicU32) -> u32 {
    let count = counter.load(Relaxed).wrapping_add(1);
    counter.store(count, Relaxed);
    count
}

/// The classes that an instruction has met.
#[derive(Default)]
pub(crate) struct Types {
    classes: [AtomicU32; 2],
    counts: [AtomicU32; 2],
    others: AtomicU32,
    pub null_seen: AtomicU32,
}

impl Types {
    /// The record whose address a counter holds.
    #[inline(always)]
    pub fn at(counter: &AtomicU32) -> Option<&'static Types> {
        // SAFETY: such a counter is zero until `attach` stores the address of a record that lives as long as it.
        unsafe { (counter.load(Relaxed) as usize as *const Types).as_ref() }
    }

    /// Makes sure that a counter of `code` has a record.
    pub fn attach(code: &Code, counter: &AtomicU32) -> &'static Types {
        if counter.load(Relaxed) == 0 {
            let fresh = code::put(code.method().class().holder(), Types::default());
            let _ = counter.compare_exchange(0, fresh, Relaxed, Relaxed);
        }
        Types::at(counter).expect("it was just attached")
    }

    /// Counts a class, unless there is room for it, in which case it needs [`Types::add`] first.
    #[inline(always)]
    pub fn count(&self, class: u32) -> bool {
        if self.classes[0].load(Relaxed) == class {
            bump(&self.counts[0]);
        } else if self.classes[1].load(Relaxed) == class {
            bump(&self.counts[1]);
        } else if self.classes[1].load(Relaxed) != 0 {
            bump(&self.others);
        } else {
            return false;
        }
        true
    }

    pub fn add(&'static self, code: &Code, class: ClassRef) {
        if self.classes.iter().any(|cell| cell.load(Relaxed) == class.address()) {
            return;
        }
        let claim = |cell: &&AtomicU32| cell.compare_exchange(0, class.address(), Relaxed, Relaxed).is_ok();
        if let Some(cell) = self.classes.iter().find(claim) {
            weak::watch(code, class, cell, 0);
        }
    }
}

/// A [`Site::Types`] of an inline cache's class and count, and a record.
fn types(cached: Option<(u32, u32)>, record: Option<&Types>) -> Site {
    let listed = record.into_iter().flat_map(|record| record.classes.iter().zip(&record.counts));
    let listed = listed.map(|(class, count)| (class.load(Relaxed), count.load(Relaxed)));
    let known = cached.into_iter().chain(listed).filter(|&(class, _)| class != 0);
    let mut site = Site::Types {
        seen: SmallVec::new(),
        others: record.map_or(0, |record| record.others.load(Relaxed)),
        null_seen: record.is_some_and(|record| record.null_seen.load(Relaxed) != 0),
    };
    // SAFETY: a class is forgotten before it is unloaded.
    let seen = known.map(|(class, count)| (unsafe { Class::from_address(class) }, count.max(1))).collect();
    site.merge(Site::Types { seen, others: 0, null_seen: false });
    site
}

/// What an instruction has seen. It is `None` for one that links and has run, and for one that has no profile.
fn site(instruction: Instruction<'_>) -> Option<Site> {
    let format = instruction.format();
    let count = |index| instruction.counter(index).load(Relaxed);
    let is_linked = !instruction.opcode.is_unlinked();
    Some(match instruction.op() {
        Op::CheckCast | Op::CheckCastSecondary | Op::InstanceOf | Op::InstanceOfSecondary if count(0) != 0 => {
            types(None, Types::at(instruction.counter(0)))
        }
        // An instruction whose class is being initialised runs with its links written and its opcode unchanged.
        _ if !is_linked && instruction.word(0) == 0 => Site::Unreached,
        Op::CallVirtual | Op::CallInterface | Op::VirtualGetter | Op::InterfaceGetter => {
            types(is_linked.then(|| (instruction.word(1), count(0))), Types::at(instruction.counter(1)))
        }
        Op::TableSwitch | Op::LookupSwitch => Site::Switch(instruction.switch_counts().collect()),
        _ if format.control == Control::Calls => Site::Count(count(0)),
        _ if format.counters == 2 && format.words.first() == Some(&Word::Target) => {
            Site::Branch { taken: count(0), not_taken: count(1) }
        }
        _ => return None,
    })
}

/// What a method's code, and the code that its deoptimised frames ran, have seen.
pub(crate) fn of(code: &'static Code) -> Option<Profile> {
    if !code.is_profiling() || code.words().is_empty() || code.invocations() == 0 {
        return None;
    }
    let mut sites: BTreeMap<u16, Option<Site>> = BTreeMap::new();
    for code in std::iter::once(code).chain(code.existing_resumable()) {
        for instruction in code.instructions() {
            let site = site(instruction);
            if site.is_none() && !instruction.format().links {
                continue;
            }
            let known = sites.entry(code.bci(code.pc(instruction.offset)).0).or_insert(Some(Site::Unreached));
            match (known.as_mut(), site) {
                (Some(known), Some(site)) => known.merge(site),
                _ => *known = None,
            }
        }
    }
    let sites = sites.into_iter().filter_map(|(bci, site)| Some((bci, site?))).collect();
    Some(Profile { invocations: code.invocations(), sites })
}
