//! The helper threads that share a collection's work.
//!
//! They start on first need. A helper that wakes after the caller has finished takes no part, so a busy machine does
//! not make a pause wait for one.

use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex, MutexGuard};

type Job = &'static (dyn Fn() + Sync);
/// Work for the time between collections, done a step at a time.
type Chore = Box<dyn Iterator<Item = ()> + Send>;

#[derive(Default)]
struct State {
    chore: Option<Chore>,
    job: Option<Job>,
    /// Counts jobs, so that a helper joins each only once.
    serial: u64,
    working: usize,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    posted: Condvar,
    finished: Condvar,
}

pub(crate) struct Gang {
    threads: Option<usize>,
    shared: Arc<Shared>,
    helpers: OnceLock<Vec<JoinHandle<()>>>,
}

impl Gang {
    /// A gang of `threads`, the caller included. The default follows the processors that the process may use.
    pub(crate) fn new(threads: Option<usize>) -> Gang {
        Gang { threads, shared: Arc::default(), helpers: OnceLock::new() }
    }

    /// The number of helpers. If the system refuses to start some, the rest do their work.
    pub(crate) fn helpers(&self) -> usize {
        let start = || {
            let processors = || thread::available_parallelism().map_or(1, usize::from);
            // Past eight, memory bandwidth limits a collection more than processors do.
            let threads = self.threads.unwrap_or_else(|| processors().min(8) + processors().saturating_sub(8) / 2);
            let spawn = |number| {
                let shared = Arc::clone(&self.shared);
                let builder = thread::Builder::new().name(format!("GC Thread#{number}")).stack_size(256 << 10);
                builder.spawn(move || shared.serve()).ok()
            };
            (1..threads).map_while(spawn).collect()
        };
        self.helpers.get_or_init(start).len()
    }

    /// Leaves a chore to a helper, if there is one. It replaces any that is unfinished.
    pub(crate) fn post(&self, chore: Chore) {
        if self.helpers() > 0 {
            self.shared.state.lock().chore = Some(chore);
            self.shared.posted.notify_one();
        }
    }

    /// Runs `lead` here and `help` on every helper that wakes before `lead` returns, then waits for those.
    pub(crate) fn run(&self, help: &(dyn Fn() + Sync), lead: impl FnOnce()) {
        struct Withdraw<'a>(&'a Shared);
        impl Drop for Withdraw<'_> {
            fn drop(&mut self) {
                let mut state = self.0.state.lock();
                state.job = None;
                self.0.finished.wait_while(&mut state, |state| state.working > 0);
            }
        }

        self.helpers();
        let _withdraw = Withdraw(&self.shared);
        let mut state = self.shared.state.lock();
        // SAFETY: `Withdraw` takes the job back and waits for those who have it before this function is left.
        state.job = Some(unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Job>(help) });
        state.serial += 1;
        drop(state);
        self.shared.posted.notify_all();
        lead();
    }
}

impl Shared {
    fn serve(&self) {
        let mut served = 0;
        let mut state = self.state.lock();
        while !state.closed {
            let Some(job) = state.job.filter(|_| state.serial != served) else {
                match state.chore.take() {
                    Some(mut chore) => {
                        if MutexGuard::unlocked(&mut state, || chore.next()).is_some() {
                            state.chore.get_or_insert(chore);
                        }
                    }
                    None => self.posted.wait(&mut state),
                }
                continue;
            };
            served = state.serial;
            state.working += 1;
            MutexGuard::unlocked(&mut state, job);
            state.working -= 1;
            self.finished.notify_one();
        }
    }
}

impl Drop for Gang {
    fn drop(&mut self) {
        self.shared.state.lock().closed = true;
        self.shared.posted.notify_all();
        for helper in self.helpers.take().into_iter().flatten() {
            // A helper's panic has been reported already.
            let _ = helper.join();
        }
    }
}

/// Waits for another worker, which is expected within microseconds unless it has lost its processor.
pub(crate) fn wait_until(mut ready: impl FnMut() -> bool) {
    let mut spins = 0u32;
    while !ready() {
        spins += 1;
        match spins {
            ..500 => std::hint::spin_loop(),
            500..1000 => thread::yield_now(),
            _ => thread::sleep(std::time::Duration::from_micros(20)),
        }
    }
}
