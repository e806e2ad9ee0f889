//! Telling the log, the observer and the management beans about a collection.

use std::time::Instant;

use gc::{Cause, Extent, Report, Usage};

use super::Memory;
use crate::vm;

/// Hears of each collection, with the heap's usage before it. The world is stopped.
pub type Listener = fn(&Report, &Usage);

impl Memory {
    /// Sets the listener. Only the first call counts.
    pub fn observe(&self, listener: Listener) {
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
    /// The heap and the method area, if anyone will ask.
    before: Option<(Usage, loader::MemoryUsage)>,
}

impl Pause {
    pub(super) fn begin(number: u64) -> Pause {
        let vm = vm();
        let is_wanted = vm.memory.listener.get().is_some() || vm.log.is_on("gc,heap") || vm.log.is_on("gc,metaspace");
        Pause { number, start: Instant::now(), before: is_wanted.then(|| (vm.heap.usage(), vm.area.usage())) }
    }

    pub(super) fn end(self, report: Report) {
        let (vm, number) = (vm(), self.number);
        let report = Report { duration: self.start.elapsed(), ..report };
        if let Some((heap, area)) = &self.before {
            let change = |tags, name, sizes: [usize; 4]| {
                let [used, committed, used_after, committed_after] = sizes.map(|bytes| bytes >> 10);
                let text =
                    format_args!("GC({number}) {name}: {used}K({committed}K)->{used_after}K({committed_after}K)");
                vm.log.info(tags, text);
            };
            for (before, after) in heap.pools.iter().zip(vm.heap.usage().pools) {
                change("gc,heap", before.name, [before.used, before.committed, after.used, after.committed]);
            }
            let after = vm.area.usage();
            change("gc,metaspace", "Metaspace", [area.used, area.committed, after.used, after.committed]);
            vm.memory.listener.get().inspect(|listener| listener(&report, heap));
        }
        let extent = if report.extent == Extent::Young { "Young" } else { "Full" };
        let [before, after, committed] = [report.before, report.after, report.committed].map(|bytes| bytes >> 20);
        let (cause, millis) = (cause_name(report.cause), report.duration.as_secs_f64() * 1e3);
        let text =
            format_args!("GC({number}) Pause {extent} ({cause}) {before}M->{after}M({committed}M) {millis:.3}ms");
        vm.log.info("gc", text);
        vm.observer().inspect(|observer| observer.collected(&report));
    }
}
