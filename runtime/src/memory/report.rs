//! The record of collections, for the log, the observer and the management beans.

use std::time::{Duration, Instant};

use gc::{Cause, Extent, Pool, Report};

use super::Memory;
use crate::vm;

/// The name of the method area's pool, which follows those of the heap.
pub const METASPACE: &str = "Metaspace";

/// One collection.
#[derive(Clone, Debug)]
pub struct Collection {
    /// What it did.
    pub report: Report,
    /// How many collections of its extent there have been, itself included.
    pub count: u64,
    /// When it ended, since the VM was created.
    pub end: Duration,
    /// [`Memory::pools`] before it.
    pub before: Vec<Pool>,
    /// [`Memory::pools`] after it.
    pub after: Vec<Pool>,
}

#[derive(Default)]
pub(super) struct History {
    /// By extent.
    last: [Option<Collection>; 2],
    peaks: Vec<Pool>,
}

impl Memory {
    /// The spaces of the heap, and then the method area, whose maximum is `usize::MAX` if it has none.
    pub fn pools(&self) -> Vec<Pool> {
        let (mut pools, area) = (vm().heap.usage().pools, vm().area.usage());
        let maximum = area.maximum.map_or(usize::MAX, |maximum| maximum.max(area.used));
        pools.push(Pool { name: METASPACE, used: area.used, committed: area.committed.min(maximum), maximum });
        let peaks = &mut self.history.lock().peaks;
        peaks.extend_from_slice(&pools[peaks.len()..]);
        for (peak, pool) in peaks.iter_mut().zip(&pools) {
            (peak.used, peak.committed) = (peak.used.max(pool.used), peak.committed.max(pool.committed));
            peak.maximum = peak.maximum.max(pool.maximum);
        }
        pools
    }

    /// The most that the pool at `index` has held. With `reset`, that is first set to what it holds now.
    pub fn peak(&self, index: usize, reset: bool) -> Pool {
        let now = self.pools()[index];
        let peak = &mut self.history.lock().peaks[index];
        if reset {
            *peak = now;
        }
        *peak
    }

    /// The last collection of one extent.
    pub fn last_collection(&self, extent: Extent) -> Option<Collection> {
        self.history.lock().last[extent as usize].clone()
    }

    /// Has `listener` called after each collection, with the world still stopped. Only the first call counts.
    pub fn observe(&self, listener: fn(&Collection)) {
        self.listener.get_or_init(|| listener);
    }
}

/// What HotSpot's logs and beans call a cause.
pub fn cause_name(cause: Cause) -> &'static str {
    match cause {
        Cause::Explicit => "System.gc()",
        Cause::Owners => "Metadata GC Threshold",
        Cause::LastResort { bytes: 0 } => "Metadata GC Clear Soft References",
        Cause::Allocation { .. } | Cause::LastResort { .. } => "Allocation Failure",
        Cause::Idle => "Periodic Collection",
    }
}

/// A collection in progress.
pub(super) struct Pause {
    number: u64,
    start: Instant,
    before: Vec<Pool>,
    /// [`processor_times`] at the start, if they are to be logged.
    times: Option<[Duration; 2]>,
}

/// The time that the process has spent in user and in system mode.
pub(super) fn processor_times() -> [Duration; 2] {
    // SAFETY: zeros are a valid `rusage`, which the call only fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
}

impl Pause {
    pub(super) fn begin(number: u64) -> Pause {
        let times = vm().log.is_on("gc,cpu").then(processor_times);
        Pause { number, start: Instant::now(), before: vm().memory.pools(), times }
    }

    pub(super) fn end(self, report: Report) {
        let vm = vm();
        let collection = Collection {
            count: vm.heap.totals(report.extent).count,
            before: self.before,
            after: vm.memory.pools(),
            end: vm.started.elapsed(),
            report: Report { duration: self.start.elapsed(), ..report },
        };
        log(self.number, &collection);
        if let Some(before) = self.times {
            let (now, number, real) = (processor_times(), self.number, self.start.elapsed().as_secs_f64());
            let [user, system] = [0, 1].map(|mode| now[mode].saturating_sub(before[mode]).as_secs_f64());
            vm.log.info("gc,cpu", format_args!("GC({number}) User={user:.4}s Sys={system:.4}s Real={real:.4}s"));
        }
        vm.observer().inspect(|observer| observer.collected(&collection.report));
        vm.memory.listener.get().inspect(|listener| listener(&collection));
        vm.memory.history.lock().last[report.extent as usize] = Some(collection);
    }
}

fn log(number: u64, Collection { report, before, after, .. }: &Collection) {
    let log = &vm().log;
    for (before, after) in before.iter().zip(after) {
        let (name, tags) = (before.name, if before.name == METASPACE { "gc,metaspace" } else { "gc,heap" });
        let [a, b, c, d] = [before.used, before.committed, after.used, after.committed].map(|bytes| bytes >> 10);
        log.info(tags, format_args!("GC({number}) {name}: {a}K({b}K)->{c}K({d}K)"));
    }
    let extent = if report.extent == Extent::Young { "Young" } else { "Full" };
    let [before, after, size] = [report.before, report.after, report.committed].map(|bytes| bytes >> 20);
    let (cause, millis) = (cause_name(report.cause), report.duration.as_secs_f64() * 1e3);
    log.info("gc", format_args!("GC({number}) Pause {extent} ({cause}) {before}M->{after}M({size}M) {millis:.3}ms"));
}
