//! What is compiled, in what order, and when code is given up.
//!
//! Code never becomes wrong, since it leaves through its own guards; it is given up only when that happens often.
//! Recompilation cannot loop: an assumption that has failed is not made again, a unit that has been compiled
//! [`CAUTIOUS_AFTER`] times makes no more guesses, and the code of its last compilation stays.

use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use runtime::prelude::{LoaderRef, MethodRef, Root, vm};

use crate::compile::{Request, Unit};
use crate::ir::Trap;
use crate::machine::{Code, Stub};

const CAUTIOUS_AFTER: u8 = 7;
const MAX_COMPILATIONS: u8 = 40;
/// Failures add to a level that falls by one each millisecond. Code is given up at this level.
const FAILURE_LEVEL: f32 = 24.0;
/// Or when they add up to this, however slowly.
const FAILURE_TOTAL: f32 = 400.0;
/// The time, in seconds, over which a waiting unit's reports fade.
const HEAT_FADING: f32 = 0.1;

#[derive(Clone, Copy, Default)]
pub enum Status {
    #[default]
    Interpreted,
    Queued,
    Compiling,
    Compiled(&'static Code),
    Refused,
}

#[derive(Default)]
pub struct Record {
    pub status: Status,
    /// How often it has been reported hot since its status changed.
    pub reports: u32,
    /// When it was last reported, or its code last failed.
    since: f32,
    compilations: u8,
    is_hasty: bool,
    failure_level: f32,
    failure_total: f32,
}

/// The state of all units. It is never held across a safepoint.
pub struct Ledger {
    started: Instant,
    pub records: HashMap<Unit, Record>,
    queue: Vec<Unit>,
    pub failed: HashSet<Trap>,
    /// The root of each object that has been read from a constant, by that constant's root and the offset.
    pub roots: HashMap<(usize, u32), (&'static Root, LoaderRef)>,
    /// All code that has not been freed.
    pub codes: Vec<&'static Code>,
    pub has_thread: bool,
    pub total_time: Duration,
}

impl Ledger {
    pub fn new() -> Ledger {
        let (records, queue, failed, roots, codes) = Default::default();
        Ledger {
            started: Instant::now(),
            records,
            queue,
            failed,
            roots,
            codes,
            has_thread: false,
            total_time: Duration::ZERO,
        }
    }

    fn now(&self) -> f32 {
        self.started.elapsed().as_secs_f32()
    }

    pub fn status(&self, unit: Unit) -> Status {
        self.records.get(&unit).map_or(Status::Interpreted, |record| record.status)
    }

    /// Counts a report, and gives how many there have been.
    pub fn report(&mut self, unit: Unit) -> u32 {
        let now = self.now();
        let record = self.records.entry(unit).or_default();
        if !matches!(record.status, Status::Compiled(_)) {
            record.since = now;
        }
        record.reports = record.reports.saturating_add(1);
        record.reports
    }

    /// Whether the unit has joined the queue.
    pub fn enqueue(&mut self, unit: Unit) -> bool {
        let record = self.records.entry(unit).or_default();
        let is_new = matches!(record.status, Status::Interpreted);
        if is_new {
            record.status = Status::Queued;
            self.queue.push(unit);
        }
        is_new
    }

    pub fn has_work(&self) -> bool {
        !self.queue.is_empty()
    }

    /// Takes the unit that is being run most.
    pub fn take_hottest(&mut self) -> Option<Request> {
        let now = self.now();
        let heat = |unit: &Unit| {
            let record = &self.records[unit];
            record.reports as f32 / (HEAT_FADING + now - record.since)
        };
        let (index, _) = self.queue.iter().map(heat).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let unit = self.queue.swap_remove(index);
        let record = self.records.get_mut(&unit)?;
        record.status = Status::Compiling;
        Some(Request { unit, is_cautious: record.compilations >= CAUTIOUS_AFTER, is_hasty: record.is_hasty })
    }

    /// A unit that was too large gets one more try, with less inlining.
    pub fn refuse(&mut self, unit: Unit, is_too_large: bool) {
        let record = self.records.entry(unit).or_default();
        record.status = Status::Refused;
        if is_too_large && !std::mem::replace(&mut record.is_hasty, true) {
            self.retry(unit);
        }
    }

    pub fn retry(&mut self, unit: Unit) {
        if let Some(record) = self.records.get_mut(&unit) {
            record.status = Status::Queued;
            self.queue.push(unit);
        }
    }

    pub fn publish(&mut self, code: &'static Code) {
        let record = self.records.entry(code.unit).or_default();
        let (compilations, is_hasty) = (record.compilations + 1, record.is_hasty);
        *record = Record { status: Status::Compiled(code), compilations, is_hasty, ..Record::default() };
        self.codes.push(code);
        let Unit { method, loop_bci } = code.unit;
        if loop_bci.is_none() {
            method.slots.entry.store(code.start, Release);
            method.slots.compiled.store(std::ptr::from_ref(code).cast_mut().cast(), Release);
        }
        vm().interpreter().code_changed(method);
    }

    /// Counts a failure of a guard, and says whether the code has been given up for it.
    pub fn count_failure(&mut self, code: &Code) -> bool {
        let now = self.now();
        let Some(record) = self.records.get_mut(&code.unit) else { return false };
        // Leaving a loop means interpreting the rest of it.
        let weight = match code {
            _ if code.unit.loop_bci.is_some() => FAILURE_LEVEL,
            Code { has_loops: true, .. } => FAILURE_LEVEL / 4.0,
            _ => 1.0,
        };
        record.failure_level = (record.failure_level - 1000.0 * (now - record.since)).max(0.0) + weight;
        record.failure_total += weight;
        record.since = now;
        let is_failing = record.failure_level >= FAILURE_LEVEL || record.failure_total >= FAILURE_TOTAL;
        is_failing && record.compilations < MAX_COMPILATIONS && self.withdraw(code)
    }

    /// Stops new calls from entering the code, if they still do.
    pub fn withdraw(&mut self, code: &Code) -> bool {
        let is_current = |record: &&mut Record| matches!(record.status, Status::Compiled(it) if std::ptr::eq(it, code));
        let Some(record) = self.records.get_mut(&code.unit).filter(is_current) else { return false };
        (record.status, record.reports) = (Status::Interpreted, 0);
        let Unit { method, loop_bci } = code.unit;
        if loop_bci.is_none() {
            method.slots.compiled.store(std::ptr::null_mut(), Release);
            method.slots.entry.store(Stub::CallOut.address(), Release);
        }
        vm().interpreter().code_changed(method);
        true
    }

    /// Forgets all that refers to dead loaders, and gives the code that must be freed.
    pub fn forget(&mut self, dead: &[LoaderRef]) -> Vec<&'static Code> {
        let dead: HashSet<usize> = dead.iter().map(|&loader| std::ptr::from_ref(loader) as usize).collect();
        let is_dead = |holder: LoaderRef| dead.contains(&(std::ptr::from_ref(holder) as usize));
        let is_alive = |method: MethodRef| !is_dead(method.class().holder());
        self.records.retain(|unit, _| is_alive(unit.method));
        self.queue.retain(|unit| is_alive(unit.method));
        self.failed.retain(|trap| is_alive(trap.method));
        // An entry whose key has died is harmless, since a root is used again only for the same object.
        self.roots.retain(|_, &mut (_, holder)| !is_dead(holder));
        let doomed: Vec<_> = self.codes.extract_if(.., |code| code.holders.iter().copied().any(is_dead)).collect();
        for code in &doomed {
            self.withdraw(code);
        }
        doomed
    }
}
