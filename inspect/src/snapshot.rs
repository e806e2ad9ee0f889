//! The state of the VM at one moment.

use std::ops::ControlFlow;
use std::time::Duration;

use runtime::StoppedWorld;
use runtime::prelude::*;
use runtime::thread::Status;

use crate::areas::{self, Area};
use crate::census::Census;
use crate::holders::Holders;
use crate::place_name;

const MOST_THREADS: usize = 500;
const MOST_FRAMES: usize = 100;

pub struct Snapshot {
    pub occasion: String,
    /// Since the VM started.
    pub time: Duration,
    pub areas: Vec<Area>,
    pub heap: Holders,
    pub threads: Vec<Thread>,
    /// How many more threads there are.
    pub other_threads: usize,
}

pub struct Thread {
    pub name: String,
    pub state: &'static str,
    /// Whether this is the thread that made the snapshot happen.
    pub is_current: bool,
    /// The newest first.
    pub frames: Vec<String>,
    /// How many older frames are left out.
    pub other_frames: usize,
}

fn state(status: i32) -> &'static str {
    const STATES: [(Status, &str); 6] = [
        (Status::Sleeping, "sleeping"),
        (Status::Waiting, "waiting"),
        (Status::TimedWaiting, "waiting"),
        (Status::Parked, "parked"),
        (Status::TimedParked, "parked"),
        (Status::Blocked, "blocked on a monitor"),
    ];
    STATES.iter().find(|(known, _)| *known as i32 == status).map_or("runnable", |(_, name)| name)
}

fn describe(m: &Mutator, thread: &Mutator, name: &str) -> Option<Thread> {
    let state = state(m.read_root(&thread.carrier_object)?.thread_status());
    let (mut frames, mut other_frames) = (Vec::new(), 0);
    thread.frames(&mut |Frame { method, bci }| {
        match frames.len() {
            _ if method.is_hidden() => {}
            ..MOST_FRAMES => frames.push(place_name(method, bci)),
            _ => other_frames += 1,
        }
        ControlFlow::Continue(())
    });
    Some(Thread { name: name.into(), state, is_current: std::ptr::eq(m, thread), frames, other_frames })
}

impl Snapshot {
    pub fn take(m: &Mutator, world: &StoppedWorld, occasion: &str) -> Snapshot {
        let name = |thread: &Mutator| {
            Some(m.read_root(&thread.thread_object)?.object(vm().known.thread_name)?.to_rust_string())
        };
        let names: Vec<String> = world.threads().map(|thread| name(thread).unwrap_or_default()).collect();
        let mut threads = world.threads().zip(&names).filter_map(|(thread, name)| describe(m, thread, name));
        Snapshot {
            occasion: occasion.into(),
            time: vm().started.elapsed(),
            areas: areas::measure(m, world),
            heap: Holders::of(&Census::take(m, world), &names),
            threads: threads.by_ref().take(MOST_THREADS).collect(),
            other_threads: threads.count(),
        }
    }
}
