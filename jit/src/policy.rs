//! What is compiled, in what order, and when code is given up.
//!
//! Code never becomes wrong, since it leaves through its own guards; it is given up only when that happens often.
//! Recompilation cannot loop: an assumption that has failed is not made again, a unit that has been compiled
//! [`CAUTIOUS_AFTER`] times makes no more guesses, and the code of its last compilation stays.

use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use runtime::prelude::{LoaderRef, MethodRef, Root, vm};

use crate::compile::{Effort, Request, Unit};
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

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Job {
    #[default]
    None,
    /// It is in the queue, or is being compiled.
    Pending,
    Refused,
}

/// Why a unit is asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// An earlier run's code for it can be used by now.
    Stored,
    Hot,
    /// Its lean code has earned more effort.
    Improvement,
}

#[derive(Default)]
struct Record {
    code: Option<&'static Code>,
    job: Job,
    /// How often it has been reported hot since it got or lost code.
    reports: u32,
    /// When it was last reported, and when its code last failed.
    reported: f32,
    failed: f32,
    compilations: u8,
    effort: Effort,
    /// Whether it has been hot, and not only ready for stored code.
    is_hot: bool,
    failure_level: f32,
    failure_total: f32,
}

/// The state of all units. It is never held across a safepoint.
pub struct Ledger {
    started: Instant,
    records: HashMap<Unit, Record>,
    queue: Vec<Unit>,
    pub failed: HashSet<Trap>,
    /// The root of each object that has been read from a constant, by that constant's root and the offset.
    pub roots: HashMap<(usize, u32), (&'static Root, LoaderRef)>,
    /// All code that has not been freed.
    pub codes: Vec<&'static Code>,
    pub has_thread: bool,
    /// How many requests were passed over before the thread started.
    pub passed_over: u32,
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
            passed_over: 0,
            total_time: Duration::ZERO,
        }
    }

    fn now(&self) -> f32 {
        self.started.elapsed().as_secs_f32()
    }

    pub fn code(&self, unit: Unit) -> Option<&'static Code> {
        self.records.get(&unit)?.code
    }

    pub fn is_pending(&self, unit: Unit) -> bool {
        self.records.get(&unit).is_some_and(|record| record.job == Job::Pending)
    }

    /// Counts a report of a hot loop that has no code, and says what to compile for it.
    pub fn choose_for_loop(&mut self, unit: Unit) -> Unit {
        let whole = Unit { loop_bci: None, ..unit };
        let (has_code, job) = self.records.get(&whole).map_or((false, Job::None), |it| (it.code.is_some(), it.job));
        // A method that is called again and again may never need an entry at its loop.
        let is_enough = match (has_code, job) {
            _ if self.is_pending(unit) => false,
            (true, _) => self.report(whole) <= 2,
            (false, Job::None) => vm().interpreter().profile(unit.method).is_some_and(|it| it.invocations > 2),
            (false, job) => job == Job::Pending,
        };
        if is_enough { whole } else { unit }
    }

    /// Counts a report, and gives how many there have been.
    pub fn report(&mut self, unit: Unit) -> u32 {
        let now = self.now();
        let record = self.records.entry(unit).or_default();
        record.reported = now;
        record.reports = record.reports.saturating_add(1);
        record.reports
    }

    /// Whether the unit has joined the queue. One that has code does so only to be compiled with more effort.
    pub fn enqueue(&mut self, unit: Unit, cause: Cause) -> bool {
        let (record, improves) = (self.records.entry(unit).or_default(), cause == Cause::Improvement);
        record.is_hot |= cause != Cause::Stored;
        let is_new = record.job == Job::None && (improves || record.code.is_none());
        if is_new {
            record.job = Job::Pending;
            record.effort = if improves { Effort::Full } else { record.effort };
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
            record.reports as f32 / (HEAT_FADING + now - record.reported)
        };
        let (index, _) = self.queue.iter().map(heat).enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let unit = self.queue.swap_remove(index);
        let record = &self.records[&unit];
        Some(Request {
            unit,
            is_cautious: record.compilations >= CAUTIOUS_AFTER,
            effort: record.effort,
            is_early: !record.is_hot,
        })
    }

    /// A unit that was too large gets one more try, with less inlining.
    pub fn refuse(&mut self, unit: Unit, is_too_large: bool) {
        let record = self.records.entry(unit).or_default();
        if is_too_large && std::mem::replace(&mut record.effort, Effort::Least) != Effort::Least {
            self.queue.push(unit);
        } else {
            record.job = Job::Refused;
        }
    }

    /// Leaves a unit to the interpreter until it is reported again.
    pub fn postpone(&mut self, unit: Unit) {
        self.records.entry(unit).or_default().job = Job::None;
    }

    /// Puts a unit that was taken back in the queue, unless it has been unloaded.
    pub fn retry(&mut self, unit: Unit) {
        self.queue.extend(self.records.contains_key(&unit).then_some(unit));
    }

    pub fn publish(&mut self, code: &'static Code) {
        let record = self.records.entry(code.unit).or_default();
        let (compilations, effort) = (record.compilations.saturating_add(1), record.effort);
        *record = Record { code: Some(code), compilations, effort, ..Record::default() };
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
        let Some(record) = self.record_of(code) else { return false };
        // Leaving a loop means interpreting the rest of it.
        let weight = match code {
            _ if code.unit.loop_bci.is_some() => FAILURE_LEVEL,
            Code { has_loops: true, .. } => FAILURE_LEVEL / 4.0,
            _ => 1.0,
        };
        record.failure_level = (record.failure_level - 1000.0 * (now - record.failed)).max(0.0) + weight;
        record.failure_total += weight;
        record.failed = now;
        let is_failing = record.failure_level >= FAILURE_LEVEL || record.failure_total >= FAILURE_TOTAL;
        is_failing && record.compilations < MAX_COMPILATIONS && self.withdraw(code)
    }

    /// The record whose current code this is.
    fn record_of(&mut self, code: &Code) -> Option<&mut Record> {
        self.records.get_mut(&code.unit).filter(|record| record.code.is_some_and(|it| std::ptr::eq(it, code)))
    }

    /// Stops new calls from entering the code, if they still do.
    pub fn withdraw(&mut self, code: &Code) -> bool {
        let Some(record) = self.record_of(code) else { return false };
        (record.code, record.reports) = (None, 0);
        let Unit { method, loop_bci } = code.unit;
        if loop_bci.is_none() {
            method.slots.compiled.store(std::ptr::null_mut(), Release);
            method.slots.entry.store(Stub::CallOut.address(), Release);
        }
        vm().interpreter().code_changed(method);
        true
    }

    /// Forgets all that refers to dead loaders, and gives the code that must be freed.
    pub fn forget(&mut self, is_dead: impl Fn(LoaderRef) -> bool + Copy) -> Vec<&'static Code> {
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
