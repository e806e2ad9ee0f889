//! Watches a running rjvm, and writes one self-contained page that shows where its memory and time went.
//!
//! An [`Inspector`] is the VM's [`Observer`]. It keeps bounded records while the program runs, and looks at the heap
//! only when it writes the page. The page holds sizes, counts and names, and never an object's contents.

#![warn(missing_docs)]

mod areas;
mod census;
mod chart;
mod compilations;
mod holders;
mod page;
mod profile;
mod snapshot;
mod system;
mod timeline;
mod tree;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, io, thread};

use parking_lot::Mutex;
use runtime::prelude::*;
use runtime::{Observer, StoppedWorld};

use crate::compilations::Compilations;
use crate::profile::Profile;
use crate::snapshot::Snapshot;
use crate::timeline::Timeline;

/// The shortest time between two samples.
const INTERVAL: Duration = Duration::from_millis(10);
/// The program runs at least this many times as long as a sample holds it up.
const REST_PER_SAMPLE: u32 = 100;
/// The longest time between two samples, which is also how long a request for the page can wait.
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);

/// Records what a VM does, and writes the page.
pub struct Inspector {
    path: PathBuf,
    records: Mutex<Records>,
    /// The state at the first `OutOfMemoryError`. What filled the heap is often gone by the time the program ends.
    failure: Mutex<Option<Snapshot>>,
}

/// What is gathered while the program runs.
#[derive(Default)]
struct Records {
    timeline: Timeline,
    profile: Profile,
    compilations: Compilations,
}

impl fmt::Debug for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inspector").field("path", &self.path).finish_non_exhaustive()
    }
}

impl Inspector {
    /// An inspector to put in [`Options::observer`]. Fails if it could not write to `path`.
    pub fn new(path: &Path) -> io::Result<Inspector> {
        fs::File::options().append(true).create(true).open(path)?;
        Ok(Inspector { path: path.to_owned(), records: Mutex::default(), failure: Mutex::default() })
    }

    /// Starts to take samples of the VM, which has been created. From now on SIGUSR1 writes the page, unless the
    /// VM must leave signals alone.
    pub fn start(&'static self) -> io::Result<()> {
        if !vm().options.reduce_signals {
            system::listen_for_requests();
        }
        thread::Builder::new().name("rjvm inspector".into()).spawn(|| self.watch()).map(drop)
    }

    fn watch(&self) -> ! {
        let mut m = Mutator::attach();
        loop {
            let took = m.stop_the_world(|m, world| {
                if system::take_request() {
                    self.complain(self.write(m, world, "on SIGUSR1"));
                }
                let clock = || system::processor_time(m.os_id).unwrap_or_default();
                let (started, records) = (clock(), &mut *self.records.lock());
                records.profile.sample(world, m.os_id);
                records.timeline.sample();
                clock().saturating_sub(started)
            });
            m.blocked(|| thread::sleep((took * REST_PER_SAMPLE).clamp(INTERVAL, LONGEST_INTERVAL)));
        }
    }

    /// Writes the page now. `occasion` completes the words "Taken", as in "at exit".
    pub fn write(&self, m: &Mutator, world: &StoppedWorld, occasion: &str) -> io::Result<()> {
        self.write_snapshot(&Snapshot::take(m, world, occasion))
    }

    fn write_snapshot(&self, snapshot: &Snapshot) -> io::Result<()> {
        let records = &mut *self.records.lock();
        records.timeline.sample();
        fs::write(&self.path, page::render(snapshot, records)?)
    }

    /// The program's own outcome must not depend on the page, so a failure is only mentioned.
    fn complain(&self, outcome: io::Result<()>) {
        use io::Write;
        if let Err(error) = outcome {
            let _ = writeln!(io::stderr(), "rjvm: could not write the report {}: {error}", self.path.display());
        }
    }
}

impl Observer for Inspector {
    fn collected(&self, report: &gc::Report) {
        let records = &mut *self.records.lock();
        records.timeline.collected(report);
        if report.extent == gc::Extent::Full {
            records.profile.forget_methods();
        }
    }

    fn out_of_memory(&self, m: &Mutator, world: &StoppedWorld, message: &str) {
        let failure = &mut *self.failure.lock();
        if failure.is_none() {
            let snapshot = Snapshot::take(m, world, &format!("at the first OutOfMemoryError ({message})"));
            self.complain(self.write_snapshot(failure.insert(snapshot)));
        }
    }

    fn halting(&self, m: &Mutator, world: &StoppedWorld) {
        self.complain(match &*self.failure.lock() {
            Some(snapshot) => self.write_snapshot(snapshot),
            None => self.write(m, world, "at exit"),
        });
    }

    fn compiled(&self, method: MethodRef, loop_bci: Option<u16>, bytes: usize, took: Duration) {
        self.records.lock().compilations.compiled(method, loop_bci.is_some(), bytes, took);
    }

    fn deoptimised(&self, method: MethodRef, bci: u16, reason: &str) {
        self.records.lock().compilations.deoptimised(method, bci, reason);
    }
}

/// A method's class and name, as in a stack trace.
fn method_name(method: MethodRef) -> String {
    format!("{}.{}", method.class().external_name(), method.name())
}

/// The same, with the source line of an instruction if the class file has it.
fn place_name(method: MethodRef, bci: u16) -> String {
    match method.line_number(bci) {
        _ if method.is_native() => format!("{} (native)", method_name(method)),
        Some(line) => format!("{}:{line}", method_name(method)),
        None => method_name(method),
    }
}
