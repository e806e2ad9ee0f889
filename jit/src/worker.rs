//! The thread that compiles.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use runtime::prelude::Mutator;

use crate::Jit;
use crate::cache::Tape;
use crate::compile::{self, Bailout, Request};
use crate::lower::Backend;
use crate::machine::Code;
use crate::policy::Ledger;

/// Inlining recurses.
const STACK_SIZE: usize = 16 << 20;

/// After this long with nothing to do, the thread gives back the memory that its largest compilation took.
const PAUSE: Duration = Duration::from_millis(50);
/// A server may never exit, so what has been compiled is also saved after this long with nothing to do.
const IDLE: Duration = Duration::from_secs(3);

/// Whether the thread has started.
pub fn start(jit: &'static Jit) -> bool {
    let thread = std::thread::Builder::new().name("Compiler".into()).stack_size(STACK_SIZE);
    thread.spawn(move || serve(jit, &mut Mutator::attach())).is_ok()
}

fn serve(jit: &'static Jit, m: &mut Mutator) {
    let mut backend = Backend::new(jit.log.verifies);
    loop {
        m.blocked(|| wait_for_work(jit, backend.as_mut()));
        let Some(request) = jit.ledger.lock().take_hottest() else { continue };
        match backend
            .as_mut()
            .map_or(Err(Bailout("Cranelift does not know this processor")), |it| serve_one(jit, m, it, &request))
        {
            Ok(()) => {}
            Err(Bailout::LOST) => jit.ledger.lock().postpone(request.unit),
            Err(bailout) => {
                jit.log.refused(request.unit, bailout);
                jit.ledger.lock().refuse(request.unit, bailout == Bailout::TOO_LARGE);
            }
        }
        jit.compiled.notify_all();
    }
}

fn wait_for_work(jit: &'static Jit, backend: Option<&mut Backend>) {
    let is_idle = |ledger: &mut Ledger| !ledger.has_work();
    if jit.queued.wait_while_for(&mut jit.ledger.lock(), is_idle, PAUSE).timed_out() {
        backend.into_iter().for_each(Backend::release_memory);
    }
    if let Some(cache) = jit.cache().filter(|cache| cache.is_worth_saving()) {
        let waited = jit.queued.wait_while_for(&mut jit.ledger.lock(), is_idle, IDLE);
        if waited.timed_out() {
            cache.save();
        }
    }
    jit.queued.wait_while(&mut jit.ledger.lock(), is_idle);
}

/// Repeats a stored compilation if it can, and otherwise makes a new one if the unit is hot.
fn serve_one(jit: &'static Jit, m: &mut Mutator, backend: &mut Backend, request: &Request) -> Result<(), Bailout> {
    let (unit, started, cache) = (request.unit, Instant::now(), jit.cache());
    // Taking a version is a safepoint, at which the unit's class must not be unloaded.
    let stored = m.scope(|m| {
        let _alive = m.read_root(unit.method.class().mirror()).map(|mirror| m.root(mirror));
        cache?.take(m, unit, request.effort)
    });
    if let Some((cache, (tape, origin))) = cache.zip(stored) {
        let request = Request { is_cautious: tape.version.is_cautious, effort: tape.version.effort, ..*request };
        let tape = RefCell::new(tape);
        let (outcome, version) = (compile(jit, m, backend, &request, &tape), tape.into_inner().version);
        match outcome {
            Ok(Outcome::Fresh) if !version.holds_data => cache.add(unit, &version, Some(origin), started.elapsed()),
            Ok(Outcome::Fresh | Outcome::Reused) => cache.keep(origin),
            Ok(Outcome::Overtaken) => {}
            Err(_) => cache.put_back(unit, version, origin),
        }
        if outcome.is_ok() {
            return Ok(());
        }
    }
    if request.is_early {
        return Err(Bailout::LOST);
    }
    let tape = RefCell::new(Tape::record(cache, request));
    if compile(jit, m, backend, request, &tape)? == Outcome::Fresh {
        cache.inspect(|cache| cache.add(unit, &tape.borrow().version, None, started.elapsed()));
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Fresh,
    /// The machine code came from the cache.
    Reused,
    /// Classes were unloaded meanwhile. The unit itself may be gone.
    Overtaken,
}

fn compile(
    jit: &'static Jit,
    m: &mut Mutator,
    backend: &mut Backend,
    request: &Request,
    tape: &RefCell<Tape>,
) -> Result<Outcome, Bailout> {
    let (unit, started) = (request.unit, Instant::now());
    if jit.log.is_excluded(unit) {
        return Err(Bailout("it is excluded"));
    }
    let draft = compile::draft(m, jit, request, tape)?;
    let (unloadings, reading) = (jit.unloadings.load(Relaxed), jit.reading_classes.lock());
    let product = m.blocked(|| {
        let _reading = reading;
        compile::finish(jit, backend, unit, draft, tape)
    });
    if jit.unloadings.load(Relaxed) != unloadings {
        jit.ledger.lock().retry(unit);
        return Ok(Outcome::Overtaken);
    }
    let (code, is_reused) = product?;
    let code: &Code = Box::leak(Box::new(code));
    code.extents[0].assign(code);
    jit.log.compiled(code, started.elapsed(), is_reused);
    let mut ledger = jit.ledger.lock();
    ledger.total_time += started.elapsed();
    ledger.publish(code);
    Ok(if is_reused { Outcome::Reused } else { Outcome::Fresh })
}
